import asyncio
from contextlib import asynccontextmanager

import pytest

from seatrial.ingress.facts import Reloads
from seatrial.ingress.measuring.reloads import ReloadReader, follow_reloads
from seatrial.ingress.profiles import profile_of, with_settings
from seatrial.model.ingress import ControllerTarget, ReloadLog
from seatrial.runtime.tasks import background
from tests.support.ingress import NGINX, facts_of

HEADER = "0314 09:26:53.589793       7 controller.go:214]"
BEGAN = f'I{HEADER} "Configuration changes detected, backend reload required"'
DONE = f'I{HEADER} "Backend successfully reloaded"'
FAILED = f"E{HEADER} Unexpected failure reloading the backend:"
ACCESS = f'192.0.2.1 - - "GET / HTTP/1.1" 200 "{DONE}"'


def read(facts, lines, controller=NGINX, log=None):
    reader = ReloadReader(
        facts, "a", with_settings(profile_of(controller), ControllerTarget(reload_log=log)).log
    )
    for second, text in lines:
        reader.read(f"2026-03-14T09:26:{second:012.9f}Z {text}\n".encode())


def reloads(lines, controller=NGINX, log=None, *, loaded=True):
    facts = facts_of()
    facts.begin_step(10, ["a"])
    facts.current.loaded = loaded
    read(facts, lines, controller, log)
    return facts.steps[0].reloads["a"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        pytest.param([(1, BEGAN), (1.25, DONE)], Reloads(1, 0, [250]), id="a pair"),
        pytest.param([(1, DONE)], Reloads(1), id="its start was missed"),
        pytest.param([(1, BEGAN)], Reloads(), id="still under way"),
        pytest.param(
            [(1, BEGAN), (2, ACCESS), (3, DONE)], Reloads(1, 0, [2000]), id="an access line"
        ),
        pytest.param([(1, BEGAN), (2, DONE)] * 2, Reloads(1, 0, [1000]), id="read again"),
        pytest.param(
            [(1, BEGAN), (2, FAILED), (5, BEGAN), (6, DONE)],
            Reloads(1, 1, [1000]),
            id="a failure",
        ),
    ],
)
def test_reloads_are_read_from_the_log(lines, expected):
    assert reloads(lines) == expected


def test_a_reload_during_the_load_is_counted_but_not_timed():
    assert reloads([(1, BEGAN), (2, DONE)], loaded=False) == Reloads(1)


SYNC = "controller/controller.go:230 [transactionID=0a-1b]"


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([f"INFO    {SYNC} HAProxy reloaded"], Reloads(1)),
        (["INFO    controller/controller.go:230  HAProxy reloaded"], Reloads(1)),
        (["INFO    controller.go:171 HAProxy reloaded"], Reloads(1)),
        ([f'GET "2026/03/14 09:26:53 INFO    {SYNC} HAProxy reloaded"'], Reloads()),
        (
            [f"ERROR   {SYNC} unable to Sync HAProxy configuration !!", f"ERROR   {SYNC} invalid"],
            Reloads(0, 1),
        ),
        (
            [
                "ERROR   haproxy/process/s6-overlay.go:67 [transactionID=0a-1b] failed to reload",
                f"ERROR   {SYNC} failed to reload",
            ],
            Reloads(0, 1),
        ),
        ([f"ERROR   {SYNC} cannot reload: EOF"], Reloads(0, 1)),
        ([f"ERROR   {SYNC} reload: unknown status: x"], Reloads(0, 1)),
    ],
)
def test_haproxy_technologies_log_gives_counts_alone(texts, expected):
    lines = enumerate(f"2026/03/14 09:26:53 {text}" for text in texts)

    assert reloads(lines, "haproxy.org/ingress-controller/haproxy") == expected


EMERG = '[emerg] 46#46: too long parameter "/aaa..." started in /tmp/nginx/nginx-cfg1:412'
REJECTED = [FAILED, "-" * 79, "Error: exit status 1", f"2026/03/14 09:26:53 {EMERG}", "-" * 79]
ROUTER = "openshift.io/ingress-to-route"


@pytest.mark.parametrize(
    ("controller", "texts", "is_failing", "quote"),
    [
        (NGINX, [BEGAN, *REJECTED], True, EMERG),
        (NGINX, [BEGAN, *REJECTED, BEGAN], True, EMERG),
        (NGINX, [BEGAN, *REJECTED, BEGAN, DONE], False, EMERG),
        (NGINX, [BEGAN, DONE, f"2026/03/14 09:26:53 {EMERG}", f"nginx: {EMERG}"], False, None),
        (
            NGINX,
            [FAILED, ACCESS, "write: no space left", "other words"],
            True,
            "Unexpected failure reloading the backend: write: no space left",
        ),
        (
            ROUTER,
            [f"E{HEADER} error reloading router: exit status 1", "[ALERT] (47) : Fatal errors"],
            True,
            "[ALERT] (47) : Fatal errors",
        ),
    ],
)
def test_a_failure_is_quoted_even_before_the_first_step(controller, texts, is_failing, quote):
    facts = facts_of()

    read(facts, [(number / 1000, text) for number, text in enumerate(texts)], controller)

    assert ("a" in facts.failing_reloads, facts.reload_errors.get("a")) == (is_failing, quote)


@pytest.mark.parametrize(
    "text",
    [
        'template "msg"="router reloaded" "output"=" - Health check ok"',
        '"msg"="router reloaded" "logger"="template" "output"=" - Health check ok"',
    ],
)
def test_openshifts_log_gives_counts_alone(text):
    assert reloads([(1, f"I{HEADER} {text}")], ROUTER) == Reloads(1)


def test_a_users_patterns_are_plain_text():
    log = ReloadLog(began="(a+)+ [", succeeded="done.", failed="oh no")
    lines = [(1, "x (a+)+ [ y"), (2, "done!"), (3, "all done."), (4, "oh no")]

    assert reloads(lines, "example.com/own", log) == Reloads(1, 1, [2000])


async def test_a_broken_log_goes_on_from_its_last_stamp(monkeypatch):
    monkeypatch.setattr("seatrial.ingress.measuring.reloads.backoff", lambda _: 0)
    asked = asyncio.Queue()
    stamp = "2026-03-14T09:26:01.500000000Z"

    async def lines():
        yield f"2026-03-14T09:26:00.000000000Z {BEGAN}\n".encode()
        yield f"{stamp} {ACCESS}\n".encode()
        yield b"failed to create fsnotify watcher: too many open files"

    class Client:
        @asynccontextmanager
        async def logs(self, namespace, pod, params):
            asked.put_nowait(params)
            yield lines()

    facts = facts_of()
    pod, patterns = facts.controller.pods[0], profile_of(NGINX).log
    async with (
        background(follow_reloads(Client(), facts, "edge", pod, patterns)),
        asyncio.timeout(30),
    ):
        first, second = await asked.get(), await asked.get()

    assert "sinceSeconds" in first
    assert second == {"container": "proxy", "timestamps": "true", "sinceTime": stamp}


@pytest.mark.parametrize(
    ("opens", "read_errors"), [(True, []), (False, ["the request got no answer"])]
)
async def test_a_silent_log_is_asked_for_again(monkeypatch, opens, read_errors):
    monkeypatch.setattr("seatrial.ingress.measuring.reloads.backoff", lambda _: 0)
    monkeypatch.setattr("seatrial.ingress.measuring.reloads._SILENCE_SECONDS", 0.01)
    facts, troubles = facts_of(), asyncio.Queue()

    async def silence():
        yield await asyncio.Event().wait()

    class Client:
        @asynccontextmanager
        async def logs(self, namespace, pod, params):
            troubles.put_nowait(list(facts.read_errors.values()))
            yield silence() if opens else await asyncio.Event().wait()

    following = follow_reloads(Client(), facts, "edge", facts.controller.pods[0], facts.profile.log)
    async with background(following), asyncio.timeout(30):
        assert [await troubles.get(), await troubles.get()] == [[], read_errors]
