"""The programs that `seatrial check` mounts into a stock Python image."""

import io
import subprocess
import sys
import zipfile

import pytest

from seatrial.cli.checking.programs import packed_programs, programs_of
from seatrial.cli.checking.trial_run import TRIALS, adapt_remedies
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.status import Status
from seatrial.model.verdict import warning

CONFIG_MAP_BYTES = 2**20


@pytest.mark.parametrize("package", [package for _, package in TRIALS.values()])
def test_they_fit_a_config_map_and_import_with_python_alone(package, tmp_path):
    packed = packed_programs(package)
    (archive := tmp_path / "programs.zip").write_bytes(packed)
    imports = (
        f"import sys; sys.path.insert(0, sys.argv[1]); import {', '.join(programs_of(package))}"
    )

    result = subprocess.run(
        [sys.executable, "-I", "-S", "-c", imports, archive], capture_output=True
    )

    assert (result.returncode, result.stderr) == (0, b"")
    assert len(packed) < 0.9 * CONFIG_MAP_BYTES, "newer libraries need some room too"
    assert "pydantic/__init__.py" not in zipfile.ZipFile(archive).namelist()


def test_a_library_that_only_a_function_imports_is_packed():
    names = zipfile.ZipFile(io.BytesIO(packed_programs("seatrial.pinning"))).namelist()

    assert {"seatrial/pinning/pod/agent.py", "yaml/__init__.py"} <= set(names)


@pytest.mark.parametrize("mounted", [True, False])
def test_an_overloaded_prober_says_whether_it_was_pure_python(mounted):
    status = Status(findings=[warning(IngressCode.PROBER_OVERLOADED, "a", "Late.", "Ask less.")])

    adapt_remedies(status, mounts_programs=mounted)

    assert ("pure Python" in status.findings[0].remedy) == mounted
