"""Steps whose outcome a test decides, and what became of a gate's steps."""

from seatrial.kube.objects import uid_of
from tests.support.gates import config_step


def staged_step(name, state):
    """A step that runs until `settle` or its manifest gives it the state `done` or `bad`."""
    rules = {"readyWhen": "data.state == 'done'", "failedWhen": "data.state == 'bad'"}
    return config_step(name, {"state": state}, **rules)


def settle(cluster, namespace, name, state):
    obj = {"kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}}
    cluster.api.patch(cluster.api.wait(obj, bool), {"data": {"state": state}})


def edit(cluster, obj, **spec):
    return cluster.api.patch(obj, {"spec": spec})


def states(status):
    return {each["name"]: each["state"] for each in status.get("steps", [])}


def await_step(cluster, obj, name, state):
    return cluster.api.wait(obj, lambda each: states(each["status"]).get(name) == state)["status"]


def await_finding(cluster, obj, code, seconds=60):
    def found(latest):
        return [each for each in latest["status"].get("findings", []) if each["code"] == code]

    return found(cluster.api.wait(obj, found, seconds))[0]


def times_created(cluster, namespace, plural, name):
    """How often Seatrial created the object during the test, according to the audit log."""
    wanted = {"resource": plural, "namespace": namespace, "name": name}
    return sum(
        each["verb"] == "create"
        and each["responseStatus"]["code"] == 201
        and "dryRun" not in each["requestURI"]
        and wanted.items() <= each["objectRef"].items()
        for each in cluster.audit.replies()
    )


def is_intact(cluster, obj):
    """Whether this very object exists, and is not being deleted."""
    metadata = obj["metadata"]
    now = cluster.api.get(obj["kind"], metadata["name"], metadata.get("namespace"))
    return bool(now) and uid_of(now) == uid_of(obj) and "deletionTimestamp" not in now["metadata"]
