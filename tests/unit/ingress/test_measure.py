"""Routes that may be doing harm are removed at once, whatever else goes wrong."""

from contextlib import asynccontextmanager
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.ingress import measure
from seatrial.ingress.pod.records import Ended, StopReason
from seatrial.kube.errors import Denied, Unavailable
from seatrial.model.ingress import IngressSpec, IngressStatus, ScaledController
from tests.support.ingress import facts_of

CREATED = {"Pod", "Ingress", "Service"}


class Namespace:
    """Stands in for the run's owner, and knows which kinds of object are left."""

    namespace = "team"

    def __init__(self, scale_error):
        self.kinds = set(CREATED)
        self.runner = SimpleNamespace(get=AsyncMock(side_effect=scale_error))

    async def delete_dependents(self, resources, per_second):
        self.kinds -= {resource.kind for resource in resources}


@pytest.mark.parametrize("scale_error", [Unavailable("down"), Denied("revoked")])
@pytest.mark.parametrize(("stop", "left"), [(StopReason.TRAFFIC_FAILING, set()), (None, CREATED)])
async def test_harmful_routes_go_even_if_the_run_and_the_scaling_back_both_fail(
    monkeypatch, scale_error, stop, left
):
    @asynccontextmanager
    async def first_round(run, facts):
        facts.ended = Ended(stop)
        yield Mock(execute=AsyncMock(side_effect=Unavailable("cut short")))

    monkeypatch.setattr(measure, "_first_round", first_round)
    scaled = ScaledController(namespace="edge", name="proxy", uid="u", original_replicas=2)
    run = Mock(owner=Namespace(scale_error), status=IngressStatus(scaled=scaled))
    run.spec = IngressSpec(cleanup="OnSuccess")

    with pytest.raises(Unavailable, match="cut short"):
        await measure.measure(run, facts_of())

    assert (run.owner.kinds, run.status.scaled) == (left, scaled)
