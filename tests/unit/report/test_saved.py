"""The saved format, and what a status may be taken for."""

import json
import re
from collections import Counter
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest

from seatrial.cli.following import state_of
from seatrial.cli.targets import target_named
from seatrial.model.crd import crd
from seatrial.model.gate_spec import StepStage
from seatrial.model.ingress import IngressSpec
from seatrial.model.kinds import KINDS
from seatrial.report.junit import as_junit
from seatrial.report.page import as_html
from seatrial.report.saved import DIGEST_FIELDS, Unreadable, as_json
from seatrial.report.text import as_text
from tests.support.reports import (
    SAVED,
    entries,
    in_phase,
    report_of,
    sample,
    samples,
    with_digests_hidden,
)
from tests.support.states import every_state

FORMATS = [as_text, as_json, as_junit, as_html]


def test_what_the_first_release_saved_opens_and_is_saved_again_without_its_digests():
    saved = json.loads(SAVED.read_text())

    again = json.loads(as_json(entries(*saved["items"])))

    assert again["items"] == with_digests_hidden(saved["items"]) != saved["items"]
    assert [it["report"]["verdict"] for it in again["items"]] == ["Passed"] * 3 + ["Failed"]


def test_a_status_is_kept_whole_with_fields_of_a_later_operator():
    obj = sample("alp", novelty={"depth": [1.5]})
    obj["spec"]["pods"] = {"labels": {"template": "web"}}

    (item,) = json.loads(as_json(entries(obj)))["items"]

    assert (item["status"], item["spec"]) == (with_digests_hidden(obj["status"]), obj["spec"])


@pytest.mark.parametrize("render", FORMATS)
def test_nothing_secret_is_written(render):
    def secretive(word):
        metadata = {"name": "login", "labels": {"a": word}, "annotations": {"a": word}}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"a": word}}
        objects = [sample("gdc"), sample("ist")]
        gate, test = (each["spec"] for each in objects)
        gate["database"].update(template=secret, companions=[secret])
        for stage in StepStage:
            gate[stage] = [{"name": "login", "resource": secret}]
        test["routes"]["annotations"] = {"auth-snippet": word}
        test["pods"] = {"annotations": {"token": word}}
        for each in objects:
            last_applied = {"kubectl.kubernetes.io/last-applied-configuration": word}
            each["metadata"].update(annotations=last_applied, managedFields=[{"f": word}])
        return objects

    written = render(entries(*secretive("hunter2"), baseline=secretive("hunter1")))

    assert "hunter" not in written


@pytest.mark.parametrize("render", FORMATS)
def test_no_digest_is_written_of_a_resource_or_of_its_baseline(render):
    def with_digests(digest):
        text = re.sub(r'"[0-9a-f]{16}"', f'"{digest}"', json.dumps(samples()))
        objects = json.loads(text)
        (status,) = [it["status"] for it in objects if it["kind"] == "GatedDatabaseCluster"]
        status["database"].update(readySpec=digest, statedPools=digest)
        status["companions"] = [{**status["steps"][0]["resource"], "content": digest}]
        status["steps"][0]["revision"] = digest
        return objects

    written = render(entries(*with_digests("c0ffee01"), baseline=with_digests("c0ffee02")))

    assert "c0ffee" not in written


def test_every_field_that_is_described_as_a_digest_is_hidden():
    def digests(schema, path):
        if re.search(r"\b(digest|hash)", schema.get("description", ""), re.IGNORECASE):
            yield path
        elif "items" in schema:
            yield from digests(schema["items"], f"{path}[]")
        else:
            for name, each in schema.get("properties", {}).items():
                yield from digests(each, f"{path}.{name}")

    for kind in KINDS:
        schema = crd(kind)["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        found = set(digests(schema["properties"]["status"], "status"))
        assert found
        assert found <= DIGEST_FIELDS


def test_a_file_with_digests_and_one_without_compare_as_the_same_run():
    saved_again = json.loads(as_json(entries(*samples())))["items"]

    for entry in entries(*saved_again, baseline=samples()):
        compared = entry.comparison.to_json()
        assert compared["caveats"] == ["Nothing has run since the baseline was saved."]
        assert compared["settings"] == []


@pytest.mark.parametrize(
    ("deletes", "changes"), [(False, []), (True, [("spec.deleteClaims", "false", "true")])]
)
def test_a_baseline_from_before_delete_claims_has_its_default(deletes, changes):
    obj = sample("gdc")
    obj["spec"]["deleteClaims"] = deletes

    (entry,) = entries(obj, baseline=[sample("gdc")])

    assert entry.comparison.settings == changes
    assert "spec.deleteClaims" in as_html([entry])


def test_a_baseline_from_before_rollouts_has_their_defaults():
    obj, defaults = sample("ist"), IngressSpec().to_json()
    for name in ("guards", "rollouts", "routes"):
        obj["spec"][name] = defaults[name] | obj["spec"].get(name, {})

    (entry,) = entries(obj, baseline=[sample("ist")])

    assert entry.comparison.settings == []


def test_an_edit_of_a_manifest_shows_in_the_generation():
    edited = with_metadata(sample("gdc", observedGeneration=2), generation=2)

    (entry,) = entries(edited, baseline=[sample("gdc")])

    assert entry.comparison.settings == [("Generation of the spec", "1", "2")]


def test_a_manifest_keeps_what_says_which_object_it_is():
    (item,) = json.loads(as_json(entries(sample("gdc"))))["items"]

    assert item["spec"]["database"]["template"] == {
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"name": "orders"},
    }


def with_metadata(obj, **fields):
    obj["metadata"].update(fields)
    return obj


RERUN = {"seatrial.dev/rerun": "again"}
NO_PASSES = {
    "edited": (with_metadata(sample("alp"), generation=2), "Stale", "Stale"),
    "rerun asked": (with_metadata(sample("alp"), annotations=RERUN), "Stale", "Stale"),
    "gate asked": (with_metadata(sample("gdc"), annotations=RERUN), "Stale", "Stale"),
    "deleted": (
        with_metadata(sample("gdc"), generation=2, deletionTimestamp="x"),
        "Stale",
        "Stale",
    ),
    "repeating": (in_phase(sample("alp"), "Running", Ready=True), "Unfinished", "Running"),
    "held up": (in_phase(sample("ist"), "Pending", Stalled=True), "Unfinished", "Pending"),
    "unseen": ({**sample("cpa"), "status": {"observedGeneration": -1}}, "Unfinished", "Unfinished"),
    "only a phase": (in_phase(sample("alp"), "Passed"), "Unfinished", "Unfinished"),
    "not ready": (in_phase(sample("alp"), "Passed", Finished=True), "Inconclusive", "Inconclusive"),
    "blind": (in_phase(sample("alp"), "Inconclusive", Finished=True), *["Inconclusive"] * 2),
    "degraded": (in_phase(sample("gdc"), "Degraded", Finished=True), "Failed", "Degraded"),
}


@pytest.mark.parametrize(("obj", "verdict", "word"), NO_PASSES.values(), ids=NO_PASSES)
def test_only_a_finished_and_current_pass_is_shown_as_one(obj, verdict, word):
    (saved,) = json.loads(as_json(entries(obj)))["items"]
    reopened = entries(saved)

    assert saved["report"]["verdict"] == verdict
    assert as_text(reopened).splitlines()[0].endswith(f": {word}")
    assert f": {word}</title>" in as_html(reopened)
    (problem,) = ElementTree.fromstring(as_junit(reopened)).find(".//testcase")
    assert problem.tag == ("failure" if verdict == "Failed" else "error")


def test_every_state_has_the_verdict_with_which_wait_exits():
    verdicts = {0: {"Passed"}, 1: {"Failed"}, 2: {"Inconclusive"}, None: {"Unfinished", "Stale"}}

    for story, obj, _ in every_state():
        code = state_of(target_named(f"{obj['kind']}/a", None), obj).exit_code
        assert report_of(obj).verdict.outcome in verdicts[code], story


@pytest.mark.slow
@pytest.mark.parametrize("render", FORMATS)
def test_every_state_is_shown_in_every_format(render):
    objects = [obj for _, obj, _ in every_state()]

    written = render(entries(*objects))

    for kind, count in Counter(obj["kind"] for obj in objects).items():
        assert written.count(kind) >= count


def test_a_rerun_that_was_answered_stands():
    obj = with_metadata(sample("alp"), annotations=RERUN)
    obj["status"]["run"]["trigger"] = "again"

    assert report_of(obj).verdict.outcome == "Passed"


def test_the_verdict_in_a_file_is_not_taken_on_trust():
    obj = {**sample("cpa"), "report": {"formatVersion": 1, "verdict": "Passed"}}

    assert report_of(obj).verdict.outcome == "Failed"


@pytest.mark.parametrize(
    ("spec", "hour", "verdict"),
    [
        ({"interval": "1h"}, 1, "Passed"),
        ({"interval": "1h"}, 2, "Stale"),
        ({"interval": "1h", "suspend": True}, 2, "Passed"),
        ({}, 2, "Passed"),
    ],
)
def test_a_standing_check_that_has_stopped_running_is_stale(spec, hour, verdict):
    obj = {**sample("alp"), "spec": spec}
    obj["status"]["run"]["finishedAt"] = "2026-01-01T00:00:00Z"

    report = report_of(obj, datetime(2026, 1, 1, hour, 5, tzinfo=UTC))

    assert report.verdict.outcome == verdict


def with_bad_cpus():
    obj = sample("cpa")
    obj["status"]["results"]["nodes"][0]["sharedPool"] = "3-1"
    return obj


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        ({**sample("alp"), "report": {"formatVersion": 2}}, "a later release"),
        ({**sample("alp"), "apiVersion": "seatrial.dev/v9"}, "a later release"),
        ({**sample("alp"), "status": "Passed"}, "^status: Input should be a valid dict"),
        (sample("alp", findings=[{"code": "A"}]), r"^status\.findings\.0\.severity: Field req"),
        (sample("alp", novelty=float("nan")), "NaN"),
        (with_bad_cpus(), "'3-1' is not a list of CPUs"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(obj, message):
    with pytest.raises(Unreadable, match=message):
        report_of(obj)


@pytest.mark.slow
@pytest.mark.parametrize("render", FORMATS)
def test_any_part_of_a_status_may_be_absent(render):
    def without_each(obj):
        for part in (obj["status"], obj["status"].get("results", {})):
            for key in [each for each in part if each not in required]:
                value = part.pop(key)
                yield json.loads(json.dumps(obj))
                part[key] = value

    required = ("kubernetesVersion", "controller", "totals")
    for whole in samples():
        objects = list(without_each(whole))

        written = render(entries(*objects, baseline=[whole]))

        assert written.count(whole["metadata"]["name"]) >= len(objects)
