"""What a probe tries again, and when it stops trying."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from seatrial.attach.facts import Facts
from seatrial.attach.measuring import catching_up
from seatrial.attach.measuring.sampler import Sampler
from seatrial.attach.measuring.timeouts import SampleTimedOut
from seatrial.model.attach import AttachSpec
from seatrial.runtime.errors import CannotMeasure


def sampler_with(run_round):
    facts = Facts("v1.34.0", planned=1)
    sampler = Sampler(SimpleNamespace(spec=AttachSpec()), facts, None)
    sampler._run_round = run_round
    return sampler, facts


async def test_a_sample_that_is_never_reliable_ends_the_run_after_five_retakes():
    async def unreliable(starts, _):
        starts.add(0)

    sampler, facts = sampler_with(unreliable)
    with pytest.raises(CannotMeasure, match="Start 1 could not be timed in 6 attempts") as raised:
        await sampler.take_sample()

    assert (raised.value.finding.code, facts.retaken) == ("TimingUnreliable", 5)


async def test_a_sample_that_timed_out_is_not_retaken():
    async def timed_out(starts, _):
        starts.add(0)
        raise SampleTimedOut

    sampler, facts = sampler_with(timed_out)
    with pytest.raises(SampleTimedOut):
        await sampler.take_sample()

    assert facts.retaken == 0


@pytest.mark.parametrize(
    ("comparisons", "expected"),
    [([False], False), ([False, False], False), ([False, True], True), ([True, False], True)],
)
async def test_an_informer_is_compared_until_its_watch_holds(monkeypatch, comparisons, expected):
    """The watch disconnects during every comparison but the last."""
    remaining = list(comparisons)

    async def was_behind(*_):
        return remaining.pop(0)

    monkeypatch.setattr(catching_up, "_await_difference", was_behind)
    informer = SimpleNamespace(
        live=True, failure=None, waking=nullcontext, unbroken_since=lambda _: not remaining
    )

    assert (await catching_up.catch_up(None, informer), remaining) == (expected, [])
