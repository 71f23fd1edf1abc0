"""The enums of finding codes, from which docs/findings.md is generated, hold what is emitted."""

import re
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

import seatrial
from hack.findings_reference import SECTIONS
from seatrial.ingress.judging.causes import code_of
from seatrial.ingress.pod.records import StopReason
from seatrial.model.codes.pinning import PinningCode
from seatrial.model.pinning import Ignorable

SOURCE = "".join(path.read_text() for path in Path(seatrial.__file__).parent.rglob("*.py"))


@pytest.mark.parametrize("codes", SECTIONS.values())
def test_the_source_uses_every_documented_code(codes):
    named = set(re.findall(rf"{codes.__name__}\.(\w+)", SOURCE))
    from_the_prober = {code_of(stop).name for stop in StopReason}
    assert set(codes.__members__) - named - from_the_prober == set()


def test_no_code_has_two_meanings():
    counts = Counter(code.value for codes in SECTIONS.values() for code in codes)
    assert [code for code, count in counts.items() if count > 1] == []


def test_the_audits_codes_up_to_not_eligible_can_be_ignored():
    codes = list(PinningCode)
    assert set(codes[: codes.index(PinningCode.NOT_ELIGIBLE) + 1]) == set(get_args(Ignorable))
