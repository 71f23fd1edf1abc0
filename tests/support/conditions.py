"""The rules that every status must keep, so that Flux, Argo CD and kubectl read it correctly."""

import json

from tests.support.health import argo_cd_health, kstatus

MAX_STATUS_BYTES = 256 * 1024

_VERDICTS = {
    "Passed": "Current",
    "Ready": "Current",
    **dict.fromkeys(["Failed", "Inconclusive", "Degraded", "Expired"], "Failed"),
}
_IN_ARGO_CD = {
    "Current": {"Healthy"},
    "Failed": {"Degraded"},
    "InProgress": {"Progressing", "Suspended"},
    "Terminating": {"Progressing"},
}


def violations(obj):
    rules = _rules_of_readings(obj)
    codes = {each["code"] for each in obj["status"].get("findings", [])}
    rules["no run meets an unforeseen exception"] = "InternalError" not in codes
    if obj["status"]["observedGeneration"] != -1:
        rules |= _rules_of_conditions(obj)
    return [rule for rule, kept in rules.items() if not kept]


def _rules_of_readings(obj):
    reading, (health, message) = kstatus(obj), argo_cd_health(obj)
    return {
        f"kstatus reads what the phase says, not {reading}": reading in _right_readings(obj),
        f"Argo CD agrees with {reading}, not {health}": health in _IN_ARGO_CD[reading],
        "only a Pending trial is Suspended": health != "Suspended"
        or obj["status"]["phase"] == "Pending",
        "Argo CD has a message": message,
    }


def _right_readings(obj):
    """The results that kstatus may give.

    They are derived from the phase, the findings and the history, and so independently of the
    conditions that kstatus reads.
    """
    metadata, status = obj["metadata"], obj["status"]
    if "deletionTimestamp" in metadata:
        return {"Terminating"}
    if status["observedGeneration"] != metadata["generation"]:
        return {"InProgress"}
    if status.get("phase") in _VERDICTS:
        return {_VERDICTS[status["phase"]]}
    if any(each["severity"] == "Error" for each in status.get("findings", [])):
        return {"Failed"}
    run = status.get("run")
    if run is None or (run["number"] == 1 and "finishedAt" not in run):
        return {"InProgress"}
    # A repeat run keeps the last verdict. With a historyLimit of 0, that verdict is not known.
    last = {_VERDICTS[each["phase"]] for each in status.get("history", [])[:1]}
    return {"InProgress", *(last or _VERDICTS.values())}


def _rules_of_conditions(obj):
    status = obj["status"]
    conditions = {each["type"]: each for each in status.get("conditions", [])}

    def holds(name):
        return conditions.get(name, {}).get("status") == "True"

    return {
        "Ready and Finished always exist": {"Ready", "Finished"} <= conditions.keys(),
        "Reconciling and Stalled never coexist": not (holds("Reconciling") and holds("Stalled")),
        "Ready excludes Reconciling and Stalled": not (
            holds("Ready") and (holds("Reconciling") or holds("Stalled"))
        ),
        "Reconciling and Stalled are absent unless true": all(
            holds(name) for name in ("Reconciling", "Stalled") if name in conditions
        ),
        "a verdict is Ready or Stalled": not holds("Finished")
        or holds("Ready")
        or holds("Stalled"),
        "the generation observed exists": status["observedGeneration"]
        <= obj["metadata"]["generation"],
        "conditions are of the generation observed": all(
            each["observedGeneration"] == status["observedGeneration"]
            for each in conditions.values()
        ),
        "there is a phase and a summary": status.get("phase") and status.get("summary"),
        "every finding has a subject, evidence and a remedy": all(
            each["subject"] and each["message"] and each["remedy"]
            for each in status.get("findings", [])
        ),
        "a pass has no Error": status.get("phase") != "Passed"
        or all(each["severity"] != "Error" for each in status.get("findings", [])),
        "the status is small": len(json.dumps(status)) < MAX_STATUS_BYTES,
    }
