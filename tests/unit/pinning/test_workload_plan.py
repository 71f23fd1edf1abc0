"""What `seatrial plan` says of a workload's exclusive CPUs."""

import json

import pytest

from seatrial.cli.commands.plan import plan
from seatrial.cli.options import TextOrJson, UsageError
from seatrial.pinning.plan import plan_containers


def container(name="app", requests=None, **limits):
    return {"name": name, "resources": {"limits": limits, "requests": requests}}


def pod(*containers, **spec):
    spec["containers"] = list(containers)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec}


PINNED = container(cpu=2, memory="1Gi")


@pytest.mark.parametrize(
    ("manifest", "cpus", "reason"),
    [
        (pod(PINNED), 2, None),
        (
            pod(container(requests={"cpu": "2000m", "memory": "1024Mi"}, cpu=2, memory="1Gi")),
            2,
            None,
        ),
        (pod(container("proxy", cpu="100m", memory="1Gi"), PINNED), 2, None),
        (pod(container(cpu=1.5, memory="1Gi")), 0, "1500m, is not a whole number"),
        (pod(container(cpu="500m", memory="1Gi")), 0, "500m, is not a whole number"),
        (pod(container(cpu=2)), 0, "Burstable, not Guaranteed, because in the container app the m"),
        (pod(container(requests={"cpu": 0}, cpu=2, memory="1Gi")), 0, "cpu limit differs"),
        (pod(PINNED, initContainers=[{"name": "setup"}]), 0, "container setup the cpu limit is m"),
        (pod({"name": "app"}), 0, "BestEffort"),
        (pod(PINNED, resources={"limits": {"cpu": 4}}), 0, "PodLevelResourceManagers"),
    ],
)
def test_whether_a_container_would_get_exclusive_cpus(manifest, cpus, reason):
    app = plan_containers(manifest)[-1]

    assert app.exclusive_cpus == cpus
    assert reason in app.why_not if reason else app.why_not is None


@pytest.fixture
def planned(tmp_path, capsys):
    def run(manifest, output):
        (file := tmp_path / "file").write_text(json.dumps(manifest))
        plan([str(file)], output)
        return capsys.readouterr().out

    return run


def test_a_workload_for_which_a_gate_has_no_profile(planned):
    template = pod(PINNED, container("proxy", cpu="100m", memory="1Gi"))
    daemon = {
        **template,
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "spec": {"template": template},
    }

    assert planned(daemon, TextOrJson.TEXT).splitlines() == [
        "DaemonSet/p: exclusive CPUs of each container, under the static policy",
        "  app: 2",
        "  proxy: none; its CPU request, 100m, is not a whole number",
    ]
    (workload,) = json.loads(planned(daemon, TextOrJson.JSON))["workloads"]
    assert workload["containers"][0] == {"name": "app", "exclusiveCpus": 2}


def test_a_manifest_that_was_never_applied_is_given_no_state(planned):
    manifest = {**pod(), "apiVersion": "apps/v1", "kind": "Deployment"}
    manifest["spec"] = {"template": {"spec": {"containers": [PINNED]}}}
    assert planned(manifest, TextOrJson.TEXT).startswith("Deployment/p: its pods\n")

    manifest["spec"]["template"]["spec"]["containers"] = {"name": "app"}
    with pytest.raises(UsageError, match="containers must be a list"):
        planned(manifest, TextOrJson.TEXT)


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (
            pod(container(cpu="2 cores")),
            "spec.containers[0].resources.limits.cpu is not a quantity",
        ),
        (pod(container(cpu=-2)), "limits.cpu is negative"),
        (pod({"name": "app", "resources": []}), "spec.containers[0].resources must be a mapping"),
        (pod({"name": "app", "resources": {"request": {}}}), "has the unknown field request"),
        (
            pod({"name": "app", "resources": {"requests": {"cpu": 4}, "limits": {"cpu": 2}}}),
            "spec.containers[0] requests more cpu than its limit",
        ),
        (pod({"image": "app"}), "spec.containers[0] needs a name"),
        (pod(PINNED, initContainers="setup"), "spec.initContainers must be a list"),
    ],
)
def test_a_malformed_field_is_named(planned, manifest, words):
    with pytest.raises(UsageError) as refusal:
        planned(manifest, TextOrJson.TEXT)
    assert words in str(refusal.value)
