"""`seatrial why` on starts that have happened, with known delays and faults."""

import json

import pytest

from seatrial.kube.objects import is_ready
from tests.support.attach import Storage
from tests.support.check import kubeconfig_as

pytestmark = [pytest.mark.real_nodes, pytest.mark.slow]


def test_each_start_gets_the_cause_that_was_injected(cluster, namespace, tmp_path):
    storage = Storage(cluster, namespace)
    classes = {
        "attach": storage.storage_class(attachDelay="8s"),
        "mount": storage.storage_class(stageDelay="26s"),
        "refused": storage.storage_class(attachErrors="1000"),
        "unprovisioned": storage.storage_class("absent.example.com"),
        "held": "lab",
    }
    for name, storage_class in classes.items():
        storage.claim(name, storage_class)
    storage.running("holder", "held", nodeSelector={"kubernetes.io/hostname": "node-1"})
    on_other = {"nodeSelector": {"kubernetes.io/hostname": "node-2"}}
    pods = {name: storage.workload(name, name, **on_other) for name in classes}
    cluster.api.wait(pods["mount"], is_ready)

    def why(*arguments):
        result = cluster.seatrial("why", "-n", namespace, "--slower-than=5s", "-ojson", *arguments)
        assert result.returncode == 0, result.stderr
        return {each["pod"]: each for each in json.loads(result.stdout)["starts"]}

    starts, tenants = why(), why("--kubeconfig", kubeconfig_as(cluster, tmp_path, namespace))

    expected = {
        "attach": "SlowAttach",
        "mount": "SlowMount",
        "refused": "AttachError",
        "unprovisioned": "ProvisionerUnresponsive",
        "held": "MultiAttach",
    }
    assert {name: starts[name].get("cause") for name in classes} == expected
    # Without VolumeAttachments, a slow driver cannot be told from a queue.
    assert {name: tenants[name].get("cause") for name in classes} == expected | {"attach": None}
    assert 7 <= starts["attach"]["phaseSeconds"]["attach"] <= 10
    assert why("pod/attach") == {"attach": starts["attach"]}
