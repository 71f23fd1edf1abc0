"""From a controller's page of metrics to reloads, memory and CPU."""

import re
import ssl

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from seatrial.ingress.facts import Reloads
from seatrial.ingress.measuring.guards import inspect_memory
from seatrial.ingress.measuring.readings import add_record
from seatrial.ingress.pod.config import KUBELET, METRICS, ScrapeTarget
from seatrial.ingress.pod.prober.api import Api
from seatrial.ingress.pod.prober.scraper import Scraper, pick
from seatrial.ingress.pod.records import Loaded, Reading, StepBegan, Unreadable
from seatrial.ingress.profiles import profile_of
from seatrial.runtime.tasks import background
from tests.support.ingress import TRAEFIK, facts_of

F5 = """\
nginx_ingress_controller_nginx_reloads_total{{class="nginx",reason="endpoints"}} {0}
nginx_ingress_controller_nginx_reloads_total{{class="nginx",reason="other"}} {1}
nginx_ingress_controller_nginx_reload_errors_total{{class="nginx"}} {2}
nginx_ingress_controller_nginx_last_reload_milliseconds{{class="nginx"}} {3}"""
HAPROXY = """\
haproxyingress_updates_total{{status="dynamic"}} 99
haproxyingress_updates_total{{status="full"}} {0}
haproxyingress_controller_processing_time_seconds_sum{{task="write_config"}} 99
haproxyingress_controller_processing_time_seconds_sum{{task="reload_haproxy"}} {1}
haproxyingress_controller_processing_count{{task="reload_haproxy"}} {0}"""
ENVOY = """\
# TYPE envoy_http_rds_config_reload counter
envoy_http_rds_config_reload{{TABLE}} {0}
# TYPE envoy_http_rds_update_rejected counter
envoy_http_rds_update_rejected{{TABLE}} {1}
# TYPE envoy_http_rds_update_success counter
envoy_http_rds_update_success{{TABLE}} {0}00
# TYPE envoy_http_rds_config_reload_time_ms gauge
envoy_http_rds_config_reload_time_ms{{TABLE}} 177348041{0}000""".replace(
    "TABLE", 'envoy_http_conn_manager_prefix="http-10080",envoy_rds_route_config="team/front/http"'
)
GO = """\
traefik_config_reloads_total {0}
go_memstats_sys_bytes {1}
go_memstats_heap_released_bytes {2}
process_cpu_seconds_total {3}"""


def step_after(controller, page, *figures):
    facts = facts_of(controller)
    for record in (StepBegan(10), Loaded(1)):
        add_record(facts, facts.controller, record)
    for second, each in enumerate(figures):
        values, _ = pick(facts.profile.metrics.series, page.format(*each).splitlines())
        add_record(facts, facts.controller, Reading("a", METRICS, second, values))
    return facts.steps[0]


@pytest.mark.parametrize(
    ("controller", "page", "figures", "expected"),
    [
        (
            "nginx.org/ingress-controller",
            F5,
            [(4, 5, 1, 9), (5, 6, 2, 70), (5, 6, 2, 70)],
            Reloads(2, 1, [70]),
        ),
        (
            "haproxy-ingress.github.io/controller/a",
            HAPROXY,
            [(3, 1), (4, 1.25), (6, 9)],
            Reloads(3, 0, [250]),
        ),
        ("projectcontour.io/gateway-controller", ENVOY, [(1, 0), (4, 1)], Reloads(3, 1)),
        (
            "gateway.envoyproxy.io/gatewayclass-controller",
            ENVOY,
            [(9, 0), (1, 0), (2, 0)],
            Reloads(1),
        ),
        (TRAEFIK, GO, [(7, 0, 0, 0), (9, 0, 0, 0)], Reloads(2)),
    ],
)
def test_reloads_are_the_growth_of_a_profiles_counters(controller, page, figures, expected):
    assert step_after(controller, page, *figures).reloads == {"a": expected}


@pytest.mark.parametrize(
    ("controller", "page"),
    [
        ("projectcontour.io/gateway-controller", "envoy_http_rds_config_reload{{}} {0}"),
        ("projectcontour.io/gateway-controller", "envoy_http_rds_update_rejected{{}} {0}"),
        (TRAEFIK, "process_cpu_seconds_total {0}"),
    ],
)
def test_a_missing_counter_is_not_a_count_of_zero(controller, page):
    assert step_after(controller, page, [1], [2]).reloads == {}


@pytest.mark.parametrize(
    ("stat", "asked"),
    [
        ("http.ingress_http.rds.ingress_http.config_reload", True),
        ("http.http-10080.rds.team/front/http.update_rejected", True),
        ("http.ingress_https.rds.https/a.example.com.update_attempt", False),
        ("cluster.shop_cards_80.upstream_rq_total", False),
    ],
)
def test_envoy_is_asked_for_the_counters_of_its_route_tables_alone(stat, asked):
    path = profile_of("projectcontour.io/gateway-controller").metrics.path

    assert bool(re.search(URL(path).query["filter"], stat)) == asked


def test_memory_is_the_peak_and_cpu_the_growth():
    step = step_after(TRAEFIK, GO, (0, "1e+03", 100, 5), (0, 2000, 500, 5.5), (0, 2000, 900, 5.75))

    usage = step.usage["a", METRICS]
    assert (usage.peak_memory, usage.peak_cores, usage.cpu_seconds, usage.seconds) == (
        1500,
        0.5,
        0.75,
        2,
    )


def test_a_kubelets_series_is_picked_by_its_labels_with_its_own_time():
    lines = [f'used{{container="proxy",pod="{pod}"}} {n}e+06 {n}500' for n, pod in enumerate("ba")]

    assert pick({"memory": 'used{pod="a"}', "cpu": "other"}, lines) == ({"memory": 1e6}, 1.5)


@pytest.mark.parametrize(
    ("used", "limit", "violates"), [(90, 100, False), (91, 100, True), (91, None, False)]
)
def test_the_memory_guard(used, limit, violates):
    reading = Reading("b", KUBELET, 0, {"memory": used})

    assert bool(inspect_memory(facts_of(memory_limit=limit).controller, reading, 90)) == violates


@pytest.mark.parametrize(
    ("status", "text", "outcome"),
    [
        (200, "other 1\n" * 20_000 + "updates 3\n", {"reloads": 3}),
        (200, "<html>\n", "lacks the usual series"),
        (200, "updates three\n", "three"),
        (403, "", "403"),
    ],
    ids=["long", "another page", "garbled", "forbidden"],
)
async def test_a_page_is_read_without_the_token_or_said_to_be_unreadable(status, text, outcome):
    records, headers = [], []

    async def page(request):
        headers.extend(request.headers)
        return web.Response(status=status, text=text)

    async with RawTestServer(page) as server, aiohttp.ClientSession() as http:
        meter = ScrapeTarget("a", METRICS, str(server.make_url("/metrics")), {"reloads": "updates"})
        meters = Scraper(
            [meter],
            Api(http, lambda: "secret", ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)),
            records.append,
        )
        async with background(meters.run()):
            await meters.wait_for_fresh_readings()

    record = records[0]
    assert (
        outcome in record.evidence if isinstance(record, Unreadable) else record.values == outcome
    )
    assert "Authorization" not in headers
