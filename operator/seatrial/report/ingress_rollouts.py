"""The part of an IngressScaleTest's view that shows backend rollouts and certificate rotations."""

from collections.abc import Iterator, Sequence

from seatrial.model.ingress_results import StepResult
from seatrial.model.stats import Distribution
from seatrial.report.view import TIMED_OUT_MARK, Block, Highlighted, Note, Table, Tone, ms

_ROLLOUT_HEADINGS = ["New pod", "Old pod", "Requests", "Lost", "preStop"]
_ROLLOUT_LEGEND = (
    "In the slowest backend rollout, how long the new pod waited for requests, and how long the old"
    " one got them while it terminated. preStop: the sleep that should lose none."
)
_ROTATION_LEGEND = "Rotation: the longest time until every replica had a renewed certificate."


def blocks(steps: Sequence[StepResult]) -> Iterator[Block]:
    rolled = any(step.rollouts for step in steps)
    rotated = any(step.certificate_rotation for step in steps)
    if not (rolled or rotated):
        return
    rows = [
        [
            f"{step.routes:,}",
            *(_rollout_cells(step) if rolled else []),
            *([_slowest(step.certificate_rotation)] if rotated else []),
        ]
        for step in steps
    ]
    yield Table(["Routes", *_ROLLOUT_HEADINGS * rolled, *["Rotation"] * rotated], rows, left=0)
    yield Note(" ".join([_ROLLOUT_LEGEND] * rolled + [_ROTATION_LEGEND] * rotated), "dim")


def _rollout_cells(step: StepResult) -> list[object]:
    if not (rollouts := step.rollouts):
        return [None] * len(_ROLLOUT_HEADINGS)
    lost, delay = rollouts.failed_requests, rollouts.recommended_pre_stop_seconds
    return [
        _slowest(rollouts.new_endpoint),
        _slowest(rollouts.old_endpoint),
        f"{rollouts.requests:,}",
        Highlighted(f"{lost:,}", Tone.BAD) if lost else "0",
        delay and f"{delay} s",
    ]


def _slowest(samples: Distribution | None) -> object:
    return samples and (ms(samples.max_ms) or TIMED_OUT_MARK)
