"""A Secret's values in a gate hold up a new one, and are a Warning on any other."""

import json

import pytest

from seatrial_lab.api import named
from tests.support.cluster import codes, finding
from tests.support.gate_steps import edit
from tests.support.gates import config_names, manifest, podless_gate

VALUE = "correct-horse"
SECRET = manifest("v1", "Secret", "login", stringData={"password": VALUE})


def grant(cluster, namespace):
    assert cluster.seatrial("grant", namespace, "--resource", "secrets").returncode == 0


def with_secret(namespace, **database):
    written = podless_gate(namespace)
    written["spec"]["database"] |= {"companions": [SECRET], **database}
    return written


def assert_works_with_a_warning(cluster, obj):
    status = cluster.verdict(obj)
    assert (status["phase"], codes(status, "Warning")) == ("Ready", ["SecretInGate"])
    assert VALUE not in json.dumps(status)
    assert cluster.api.get("Secret", "login", obj["metadata"]["namespace"])


def test_a_new_gate_is_held_until_the_values_are_out(cluster, namespace):
    grant(cluster, namespace)
    obj = cluster.create(with_secret(namespace))

    status = cluster.stalled(obj, "SecretInGate")

    assert "outside the gate" in finding(status, "SecretInGate")["remedy"]
    assert VALUE not in json.dumps(status)
    edit(cluster, obj, database={"companions": []}, teardown=[{"name": "a", "resource": SECRET}])
    cluster.stalled(obj, "SecretInGate")
    assert (config_names(cluster, namespace), cluster.api.items("Secret", namespace)) == (set(), [])
    edit(cluster, obj, teardown=None)
    status = cluster.verdict(obj)
    assert (status["phase"], codes(status)) == ("Ready", [])


@pytest.mark.parametrize("adopt", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_wait_for_its_grant_does_not_let_a_new_gate_pass(cluster, ungranted_namespace, adopt):
    obj = cluster.create(with_secret(ungranted_namespace, adopt=adopt))
    cluster.api.wait(obj, lambda each: codes(each["status"], "Error"))

    grant(cluster, ungranted_namespace)

    cluster.stalled(obj, "SecretInGate", 20)
    assert config_names(cluster, ungranted_namespace) == set()


@pytest.mark.touches("configmaps")
def test_a_gate_that_adopts_is_warned(cluster, namespace):
    grant(cluster, namespace)
    cluster.create(named("ConfigMap", "db", namespace) | {"data": {"state": "up"}})

    assert_works_with_a_warning(cluster, cluster.create(with_secret(namespace, adopt=True)))


@pytest.mark.slow
def test_a_gate_that_exists_is_warned(cluster, namespace):
    grant(cluster, namespace)
    obj = cluster.create(podless_gate(namespace))
    assert cluster.verdict(obj)["phase"] == "Ready"

    edit(cluster, obj, database={"companions": [SECRET]})

    assert_works_with_a_warning(cluster, obj)
