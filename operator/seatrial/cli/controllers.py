"""The controllers that the operator runs: one for each of Seatrial's four kinds."""

from seatrial.attach.trial import ATTACH
from seatrial.gate.lifecycle import GATE
from seatrial.ingress.trial import INGRESS
from seatrial.pinning.trial import DISABLED_PINNING, PINNING
from seatrial.runtime.context import Controller
from seatrial.runtime.lifecycle import trial_controller
from seatrial.runtime.run import AnyTrial


def controllers(*, audit: bool) -> list[Controller]:
    trials: list[AnyTrial] = [ATTACH, INGRESS, PINNING if audit else DISABLED_PINNING]
    return [*map(trial_controller, trials), GATE]
