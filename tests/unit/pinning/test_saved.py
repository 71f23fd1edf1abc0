"""Saved snapshots.

Each file in `snapshots/` is of one constructed node, in the format of the release that it is named
for. Users keep such files, so never edit one: add another when the format changes.
"""

import json
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from seatrial.pinning.facts import Node, Observation
from seatrial.pinning.measuring.offline import pods_in
from seatrial.pinning.pod.saved import from_document, to_document
from tests.support.pinning import OTHER_POD, codes_by_pod, json_values, judged

STORED = sorted(Path(__file__).with_name("snapshots").glob("*.json"))
LATEST = STORED[-1].read_text()


def judgement_of(snapshot):
    return judged(
        Node("a", observations=[Observation(pods_in(snapshot), snapshot)], from_saved_snapshot=True)
    )


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[key], (*path, key))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_snapshot_of_any_release_gets_the_same_verdict(path):
    judgement = judgement_of(from_document(json.loads(path.read_text())))

    sandbox = {OTHER_POD: ["Unverifiable"]}  # only its pod's spec says which containers it has
    assert codes_by_pod(judgement) == {"web": ["ExclusiveCpusShared"], **sandbox}
    assert (judgement.phase, judgement.results.totals.workloads.total) == ("Failed", 3)
    assert judgement.results.nodes[0].options == ["full-pcpus-only"]


def test_the_latest_is_in_todays_format():
    document = json.loads(LATEST)
    assert json.loads(json.dumps(to_document(from_document(document)))) == document


@given(st.text(), st.integers(1, 10**6), st.sampled_from([None, "", "0-3,8"]))
@settings(max_examples=30)
def test_what_is_saved_reads_back(name, count, cpuset):
    stored = from_document(json.loads(LATEST))
    threads = replace(stored.threads[0], name=name, count=count, cpuset=cpuset)
    snapshot = replace(stored, threads=(threads,))

    assert from_document(json.loads(json.dumps(to_document(snapshot)))) == snapshot


@example(("takenNs",), 10**400)
@example(("kubelet", "writtenNs"), 10**400)
@example(("topology", "cpus", 0, "id"), -1)
@given(st.sampled_from(list(paths_in(json.loads(LATEST)))[1:]), json_values)
def test_damage_anywhere_is_refused_in_one_line_or_still_gets_a_verdict(path, damage):
    document = json.loads(LATEST)
    reduce(getitem, path[:-1], document)[path[-1]] = damage

    try:
        snapshot = from_document(document)
    except ValueError as problem:
        refusal = str(problem)
        assert refusal.startswith((path[0], "the document"))
        assert "\n" not in refusal
    else:
        assert judgement_of(snapshot).results.totals.nodes.total == 1
