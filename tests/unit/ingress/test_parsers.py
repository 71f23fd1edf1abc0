"""Whatever a controller, a kubelet or a prober writes: no exception, and no wrong figure."""

import io
import json
import math
import string
from contextlib import redirect_stdout, suppress
from datetime import datetime, timedelta, timezone
from itertools import accumulate
from typing import get_args

from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from seatrial.ingress.facts import Reloads
from seatrial.ingress.judge import judge
from seatrial.ingress.measuring.readings import add_record
from seatrial.ingress.measuring.reloads import ReloadReader
from seatrial.ingress.pod import records
from seatrial.ingress.pod.config import KUBELET, METRICS
from seatrial.ingress.pod.prober.http_response import Reply, parse_reply
from seatrial.ingress.pod.prober.scraper import pick
from seatrial.inpod import RECORD_KEY, emit
from seatrial.model.ingress import IngressSpec
from tests.support.ingress import NGINX, TRAEFIK, facts_of

ODD = 'a "\\\n\0é\u2028'


def scraps(*pieces):
    """Near misses, which random bytes would never be."""
    return st.lists(
        st.sampled_from(pieces) | st.text(string.printable, max_size=3), max_size=12
    ).map("".join)


@st.composite
def replies(draw):
    """The bytes of a well-formed reply, and what they say."""
    status, chunks = draw(st.sampled_from([200, 404, 503])), draw(st.lists(st.binary(min_size=1)))
    body, space = b"".join(chunks), draw(st.sampled_from([b"", b" ", b"\t"]))
    interim = draw(st.sampled_from([b"", b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"]))
    if draw(st.booleans()):
        framing, payload = b"Content-Length:%s%d%s" % (space, len(body), space), body
    else:
        extension = draw(st.sampled_from([b"", b";a=b"]))
        trailers = draw(st.sampled_from([b"", b"Server-Timing: a\r\n"]))
        framing = b"transfer-encoding:%schunked" % space
        payload = b"".join(b"%X%s\r\n%s\r\n" % (len(each), extension, each) for each in chunks)
        payload += b"0\r\n%s\r\n" % trailers
    head = b"HTTP/1.1 %d Reason\r\nX-Content-Length: 1\r\n%s\r\n\r\n" % (status, framing)
    return interim + head + payload, Reply(status, body, whole=True)


@given(replies())
@example((b"HTTP/1.1 204 No Content\r\n\r\n", Reply(204, b"", whole=True)))
def test_a_reply_is_whole_with_its_last_byte_and_no_sooner(case):
    received, expected = case

    assert parse_reply(received) == expected
    assert not any(parse_reply(received[:end]).whole for end in range(len(received)))


@given(
    scraps("HTTP/1.1 200 ", "HTTP/1.1 100 ", "\r\n", "content-length: ", "9", "0", "f" * 9),
    scraps("\r\ntransfer-encoding: chunked", "\r\n\r\n", "\r\n", "2", ";", "0", "-1"),
)
def test_a_broken_reply_gives_no_status_or_body_that_it_lacks(head, rest):
    received = (head + rest).encode()

    reply = parse_reply(received)

    assert b"%d" % reply.status in received if reply.status else not reply.body
    assert len(reply.body) <= len(received.partition(b"\r\n\r\n")[2])


KLOG = "I0314 09:26:53.589793       7 controller.go:214] "
BEGAN = KLOG + '"Configuration changes detected, backend reload required"'
DONE = KLOG + '"Backend successfully reloaded"'


def reloads_in(lines):
    facts = facts_of()
    facts.begin_step(10, ["a"])
    facts.current.loaded = True
    reader = ReloadReader(facts, "a", facts.profile.log)
    for line in lines:
        reader.read(line.encode())
    return facts.current.reloads["a"], reader.read_up_to


@given(
    durations=st.lists(st.integers(1, 10**6), max_size=5),
    offset=st.integers(-12 * 60, 14 * 60),
    access=st.text(ODD).map(lambda text: f'192.0.2.1 "GET /{text} {DONE}"'),
    cut=st.integers(0, 15),
    again=st.integers(0, 15),
)
def test_reloads_are_exact_among_access_lines_and_across_a_break(
    durations, offset, access, cut, again
):
    start = datetime(2026, 12, 31, 23, 59, 59, tzinfo=timezone(timedelta(minutes=offset)))
    entries = [each for ms in durations for each in ((1, BEGAN), (0, access), (ms, DONE))]
    lines = [
        f"{(start + timedelta(milliseconds=ms)).isoformat()} {text}\n"
        for ms, (_, text) in zip(accumulate(ms for ms, _ in entries), entries, strict=True)
    ]

    found, _ = reloads_in(lines[:cut] + lines[min(again, cut) :])

    assert (found.good, [round(each, 3) for each in found.ms]) == (len(durations), durations)


@given(
    st.from_regex(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{1,12}(Z|[+-][0-9]{2}:00)", fullmatch=True)
)
@example("2026-13-01T00:00:00Z")
def test_a_line_counts_only_with_a_stamp_from_which_the_log_can_go_on(stamp):
    expected = Reloads(), None
    with suppress(ValueError):
        datetime.fromisoformat(stamp)
        expected = Reloads(1), stamp

    assert reloads_in([f"{stamp} {DONE}"]) == expected


def escaped(text):
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "ab"]), st.text('a\\",{}= #\n'), st.integers(0, 2**40))
    )
)
def test_a_series_is_the_sum_of_its_own_samples_whatever_their_other_labels(samples):
    lines = [f'used{{note="{escaped(note)}",pod="{pod}"}} {value}' for pod, note, value in samples]
    lines.append('used_up{pod="a"} 1')
    own = [value for pod, _, value in samples if pod == "a"]

    assert pick({"memory": 'used{pod="a"}'}, lines)[0] == ({"memory": sum(own)} if own else {})


@given(st.lists(scraps("used", " ", "{", "}", '"', "=", ",", "\\", "1e308", "-1", "NaN", "+Inf")))
@example(["used 1e308", 'used{a="b"} 1e308'])
@example(["used -1"])
@example(["used 1 NaN"])
@example(["used 1 " + "9" * 400])
def test_a_broken_page_is_unreadable_or_gives_figures_that_can_be(lines):
    with suppress(ValueError):
        values, stamp = pick(
            {"memory": "used"}, ["used" + line.removeprefix("used") for line in lines]
        )

        assert all(0 <= each < math.inf for each in [*values.values(), stamp or 0])


NAMES, TIMES, COUNTS = st.sampled_from("ab"), st.floats(0, 1e7), st.integers(1, 10**6)
BY_REPLICA = st.dictionaries(NAMES, COUNTS, min_size=1)
SOURCES = st.sampled_from([KUBELET, METRICS])
SERIES = st.sampled_from(["memory", "released", "cpu", "reloads", "failed", "last_ms"])
RECORDS = {
    records.StepBegan: {"routes": st.just(10)},
    records.Loading: {"created": COUNTS},
    records.Written: {"ms": TIMES},
    records.Loaded: {"ms": st.none() | TIMES},
    records.Sample: {
        "admission_ms": TIMES,
        "served_ms": st.lists(st.none() | TIMES, min_size=2, max_size=2),
        "change": st.sampled_from(["Create", "Update", "Delete", "Rotate"]),
        "errors": st.dictionaries(st.just("Http503"), COUNTS),
    },
    records.Rollout: {
        "new_ms": st.lists(st.none() | TIMES, min_size=2, max_size=2),
        "old_ms": st.lists(st.none() | TIMES, min_size=2, max_size=2),
        "requests": COUNTS,
        "failed": st.dictionaries(st.just("Http502"), COUNTS),
    },
    records.NotServed: {"count": COUNTS, "by_replica": BY_REPLICA},
    records.TrafficCounts: {
        "requests": COUNTS,
        "by_cause": st.dictionaries(st.just("Timeout"), COUNTS),
        "by_replica": BY_REPLICA,
        "latencies_ms": st.dictionaries(TIMES, COUNTS),
        "dropped": st.dictionaries(st.just("WebSocket"), COUNTS),
        "dropped_after_ms": st.dictionaries(TIMES, COUNTS),
    },
    records.Reading: {
        "replica": NAMES,
        "source": SOURCES,
        "at": st.integers(0, 9),
        "values": st.dictionaries(SERIES, TIMES),
    },
    records.Unreadable: {"replica": NAMES, "source": SOURCES},
    records.ColdStart: dict.fromkeys(
        ("ready_ms", "serving_ms", "unserved_while_ready_ms"), st.none() | TIMES
    ),
    records.Ended: {
        "stop": st.none() | st.sampled_from(records.StopReason),
        "evidence": st.text(ODD),
    },
}
ANY_RECORD = st.one_of(
    st.builds(kind, **RECORDS.get(kind, {})) for kind in get_args(records.Record)
)
ADAPTERS = {kind.__name__: TypeAdapter(kind) for kind in get_args(records.Record)}


@given(ANY_RECORD)
def test_a_record_survives_the_log(record):
    with redirect_stdout(io.StringIO()) as log:
        emit(record)
    (line,) = log.getvalue().splitlines()
    fields = json.loads(line)

    assert ADAPTERS[fields.pop(RECORD_KEY)].validate_python(fields) == record


@given(st.sampled_from([NGINX, TRAEFIK]), st.lists(ANY_RECORD, max_size=25))
def test_records_in_any_order_are_judged_and_cannot_pass_an_unfinished_run(controller, stream):
    facts, size = facts_of(controller), 0
    for record in (records.StepBegan(10), *stream):
        rising = isinstance(record, records.StepBegan) and records.StepBegan(size := size + 10)
        add_record(facts, facts.controller, rising or record)
    limits = {"propagationP95": "1s", "reloadP95": "1s", "memory": "1Mi", "droppedConnections": 0}

    judgement = judge(IngressSpec(changes=["Create", "Update"], thresholds=limits), facts)

    assert judgement.phase != "Passed"
    assert all(0 <= figure < math.inf for figure in judgement.figures.values())
