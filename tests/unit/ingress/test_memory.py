"""From the kubelet's pages and the controller's log to findings and advice about memory."""

import asyncio
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from seatrial.ingress.facts import Usage
from seatrial.ingress.judge import judge
from seatrial.ingress.measuring.readings import add_record
from seatrial.ingress.measuring.scrape_targets import scrape_targets
from seatrial.ingress.measuring.workers import inspect_line
from seatrial.ingress.pod.config import KUBELET, ScrapeTarget
from seatrial.ingress.pod.prober import scraper
from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.records import (
    HeldBack,
    HoldReason,
    Reading,
    Sample,
    TrafficCounts,
    Unreadable,
)
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.tasks import background
from tests.support.ingress import TRAEFIK, facts_of

MI = 2**20
ALERT = b"2026/03/01 10:00:00 [alert] 25#25: worker process 31 exited "


def one_step(*readings):
    facts = facts_of(replicas=["a"])
    facts.begin_step(1000, ["a"])
    for at, values in enumerate(readings):
        add_record(facts, facts.controller, Reading("a", KUBELET, at, values))
    step = facts.current
    step.loaded = step.finished = facts.complete = True
    step.samples, step.traffic = [Sample(5, [100])], TrafficCounts(requests=9)
    step.generation_bytes = 200 * MI
    return facts


def judged(facts, **thresholds):
    spec = {"steps": [1000], "samples": 1, "thresholds": thresholds}
    return judge(IngressSpec.model_validate(spec), facts)


async def first_record(target, pages):
    async def serve(_):
        return web.Response(text=pages.pop(0) if len(pages) > 1 else pages[0])

    app, records = web.Application(), asyncio.Queue()
    app.router.add_get("/{path:.*}", serve)
    async with TestServer(app) as server:
        targets = [replace(target, url=str(server.make_url("")), verify_tls=False)]
        reader = scraper.Scraper(targets, Api(None, str, None), records.put_nowait)
        async with background(reader.run()):
            return await records.get()


@pytest.mark.parametrize(
    ("line", "phase", "oom_kills"),
    [
        (ALERT + b"on signal 9", "Failed", 1),
        (ALERT + b"on signal 11 (core dumped)", "Failed", 0),
        (ALERT + b"with fatal code 2 and cannot be respawned", "Failed", 0),
        (ALERT.replace(b"alert", b"notice") + b"with code 0", "Passed", 0),
        (b'10.0.0.1 - - "GET /' + ALERT + b'on signal 9"', "Passed", 0),
    ],
)
def test_a_worker_that_dies_fails_the_run(line, phase, oom_kills):
    facts = one_step()

    inspect_line(facts, "a", line)

    verdict = judged(facts)
    assert (verdict.phase, verdict.results.steps[0].controller.oom_kills) == (phase, oom_kills)
    assert ("worker process 31 exited" in verdict.summary) == (phase == "Failed")


@pytest.mark.parametrize(("counts", "phase"), [((2, 2), "Passed"), ((2, 3), "Failed")])
def test_only_an_oom_kill_during_the_run_fails_it(counts, phase):
    facts = one_step(*({"memory": MI, "oom_kills": count} for count in counts))

    assert judged(facts).phase == phase


@pytest.mark.parametrize(
    ("peaks", "advised", "extrapolated"),
    [((157, 640), ("800Mi", "1440Mi"), False), ((900, 900), ("928Mi", "1552Mi"), True)],
)
def test_the_advice_covers_the_peak_that_readings_miss(peaks, advised, extrapolated):
    facts = one_step(*({"memory": 492 * MI, "peak": p * MI, "cache": 10 * MI} for p in peaks))

    verdict = judged(facts, memory="500Mi")

    advice = verdict.results.capacity.recommended
    assert (advice.memory_request, advice.memory_limit) == advised
    assert (advice.old_worker_generations, verdict.phase) == (4, "Passed")
    assert ("memoryLimit" in advice.extrapolated) == extrapolated
    assert ("BriefMemoryPeak" in [each.code for each in verdict.findings]) != extrapolated


def test_the_control_plane_is_sized_apart_from_the_proxies():
    facts = one_step({"memory": 100 * MI})
    facts.control_plane = facts_of(replicas=["istiod"]).controller
    facts.current.usage["istiod", KUBELET] = Usage(1024 * MI, cpu_seconds=4, seconds=10)

    results = judged(facts).results

    assert results.steps[0].peak_memory_bytes == 100 * MI
    assert results.capacity.recommended.control_plane.to_json() == {
        "memoryRequest": "1280Mi",
        "memoryLimit": "2048Mi",
        "cpuRequest": "500m",
    }


async def test_the_zeros_of_a_young_pod_are_no_reading(monkeypatch):
    monkeypatch.setattr(scraper, "_SECONDS", 0)
    page = (
        'container_cpu_usage_seconds_total{{pod="a"}} {0} {1}\n'
        'container_memory_working_set_bytes{{pod="a"}} {0} {1}\n'
        "node_memory_working_set_bytes 99 5000\n"
    )
    target = ScrapeTarget("a", KUBELET, "", labels='pod="a"')

    record = await first_record(target, [page.format(0, 1000), page.format(7, 2000)])

    assert record == Reading("a", KUBELET, 2, {"node": 99, "cpu": 7, "memory": 7})


@pytest.mark.parametrize(
    ("own_series", "kind"),
    [("traefik_config_reloads_total 3", Reading), ("node_load1 3", Unreadable)],
)
async def test_another_programs_memory_is_not_taken_for_the_controllers(own_series, kind):
    facts = facts_of(TRAEFIK)
    (target,) = scrape_targets(IngressSpec(), facts, facts.controller.pods[0], {})

    record = await first_record(target, [f"go_memstats_sys_bytes 2e7\n{own_series}\n"])

    assert isinstance(record, kind)


def test_a_load_that_ingress_nginx_admits_slowly_names_the_flag_that_helps():
    facts = one_step()
    facts.held_back[HoldReason.ADMISSION] = HeldBack(HoldReason.ADMISSION, "It took 1.5 s.", 1500)

    (finding,) = (each for each in judged(facts).findings if each.code == "LoadSlowed")

    assert finding.remedy.endswith("--disable-full-test.")
