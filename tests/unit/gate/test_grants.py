import pytest
import yaml

from seatrial.gate.errors import IN_PLAIN_GRANT, grant_flag
from seatrial.kube.resources import Resource
from seatrial.model.base import RUNNER
from seatrial_lab.lab import CHECKOUT


def test_the_kinds_that_need_no_flag_are_in_the_charts_grant():
    install = yaml.load_all(
        (CHECKOUT / "deploy/kustomize/install.yaml").read_text(), yaml.CSafeLoader
    )
    (rules,) = [
        each["rules"]
        for each in install
        if (each["kind"], each["metadata"]["name"]) == ("ClusterRole", RUNNER)
    ]

    assert {
        f"{plural}.{rule['apiGroups'][0]}".rstrip(".")
        for rule in rules
        for plural in rule["resources"]
        if {"get", "list", "watch", "create", "patch", "delete"} <= set(rule["verbs"])
    } >= IN_PLAIN_GRANT


@pytest.mark.parametrize(
    ("version", "plural", "namespace", "flag"),
    [
        ("batch/v1", "jobs", "home", ""),
        ("v1", "secrets", "home", "--resource secrets"),
        ("batch/v1", "jobs", "other", "--resource-in other/jobs.batch"),
        ("karpenter.sh/v1", "nodepools", None, "--cluster-resource nodepools.karpenter.sh"),
    ],
)
def test_the_flag_for_a_kind(version, plural, namespace, flag):
    assert grant_flag(Resource(version, "Kind", plural), namespace, "home") == flag
