from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest

from seatrial.ingress import workloads
from seatrial.ingress.measuring.guards import inspect_memory
from seatrial.ingress.measuring.scrape_targets import scrape_targets
from seatrial.ingress.pod.prober.__main__ import run_to_end
from seatrial.ingress.pod.prober.scraper import Scraper
from seatrial.ingress.pod.records import Reading, StopReason, Unreadable
from seatrial.model.ingress import IngressSpec
from tests.support.ingress import TRAEFIK, facts_of


@pytest.mark.parametrize(
    "prefix", ["external-dns.alpha.kubernetes.io", "external-dns.kubernetes.io"]
)
def test_external_dns_passes_over_a_route_under_either_default_prefix(prefix):
    run = SimpleNamespace(spec=IngressSpec(), owner=Mock())
    run.owner.name.return_value, run.owner.with_ownership.return_value = "edge-", {"metadata": {}}

    manifest = workloads.route_set(run, facts_of()).manifest("load-0")

    assert manifest["metadata"]["annotations"][f"{prefix}/controller"] == "seatrial"


async def test_the_prober_stops_itself_at_the_reading_that_stops_the_operators_run(monkeypatch):
    facts, reported = facts_of(TRAEFIK, memory_limit=1001), []
    readings = [Reading("a", "Metrics", used, {"memory": used}) for used in (900, 901, 902)]
    monkeypatch.setattr(Scraper, "_read", AsyncMock(side_effect=readings))
    monkeypatch.setattr("seatrial.ingress.pod.prober.scraper._SECONDS", 0)
    targets = list(scrape_targets(IngressSpec(), facts, facts.controller.pods[0], {}))

    ended = await run_to_end(Scraper(targets, None, reported.append).run())

    assert ended.stop is StopReason.NEAR_MEMORY_LIMIT
    assert [bool(inspect_memory(facts.controller, each, 90)) for each in reported] == [False, True]


async def test_a_measurement_that_is_repeated_after_an_error_is_not_taken_for_new(monkeypatch):
    facts, reported = facts_of(TRAEFIK, memory_limit=1000), []
    old, new = (Reading("a", "Metrics", used, {"memory": used}) for used in (1, 999))
    error = Unreadable("a", "Metrics", "timed out")
    monkeypatch.setattr(Scraper, "_read", AsyncMock(side_effect=[old, error, old, new]))
    monkeypatch.setattr("seatrial.ingress.pod.prober.scraper._SECONDS", 0)
    targets = list(scrape_targets(IngressSpec(), facts, facts.controller.pods[0], {}))

    await run_to_end(Scraper(targets, None, reported.append).run())

    assert reported == [old, error, new]
