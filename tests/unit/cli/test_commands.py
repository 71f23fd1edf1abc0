"""What the command does without a cluster."""

import os
import subprocess
import sys

import pytest
import yaml


def seatrial(*arguments):
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith("KUBERNETES_")
    }
    environment["KUBECONFIG"] = "/nonexistent"
    command = [sys.executable, "-m", "seatrial", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def printed(*arguments):
    return list(yaml.load_all(seatrial(*arguments).stdout, yaml.CSafeLoader))


def test_the_image_is_set_for_the_operator_and_for_its_pods():
    (deployment,) = [
        each
        for each in printed("manifests", "--image", "a.example/b:1")
        if each["kind"] == "Deployment"
    ]
    pod = deployment["spec"]["template"]

    assert pod["spec"]["containers"][0]["image"] == "a.example/b:1"
    assert pod["metadata"]["annotations"] == {"seatrial.dev/image": "a.example/b:1"}


def test_uninstalling_keeps_the_crds_and_the_granted_namespace():
    doomed = [
        (each["kind"], each["metadata"]["name"]) for each in printed("manifests", "--uninstall")
    ]

    assert ("Deployment", "seatrial") in doomed
    assert [each for each in doomed if each[0] in ("Namespace", "CustomResourceDefinition")] == [
        ("Namespace", "seatrial-reservations"),
        ("Namespace", "seatrial-audit"),
    ]


def test_a_plain_grant_is_what_the_chart_gives_its_own_namespace():
    from_chart = [
        each
        for each in printed("manifests", "--image=a")
        if each["metadata"].get("namespace") == "seatrial"
    ]
    granted = printed("grant", "seatrial", "--dry-run")

    assert len(granted) == len(from_chart) == 3
    assert all(each in from_chart for each in granted)


def test_further_rights_are_separate_flags():
    objects = printed(
        "grant", "a", "--dry-run", "--resource=clusters.postgresql.cnpg.io", "--read-controller=b"
    )

    ((rule,),) = [each["rules"] for each in objects if each["kind"] == "Role"]
    (outside,) = [each for each in objects if each["metadata"].get("namespace", "a") != "a"]
    assert (rule["apiGroups"], rule["resources"]) == (["postgresql.cnpg.io"], ["clusters"])
    assert (outside["metadata"]["namespace"], outside["roleRef"]["name"]) == (
        "b",
        "seatrial-controller-reader",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["wait"], "either KIND/NAME or -f"),
        (["wait", "alp"], "not KIND/NAME"),
        (["wait", "alpp/a"], "no kind 'alpp'"),
        (["wait", "alp/a", "--timeout", "5 minutes"], "--timeout '5 minutes' must be a duration"),
        (["wait", "-f", "missing.yaml"], "cannot read missing.yaml"),
        (["wait", "alp/a"], "no kubeconfig at /nonexistent"),
        (["grant", "Not A Name"], "not the name of a namespace"),
        (["grant", "a", "--resource", "*"], "not PLURAL.GROUP"),
        (["grant", "a", "--repair"], "--repair covers all namespaces"),
        (["manifests"], "give --image IMAGE"),
        (["manifests", "--image", "a b"], "not an image reference"),
        (["run", "--image", "a"], "there is no kubeconfig at"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_code_2(arguments, message):
    result = seatrial(*arguments)

    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert message in line


ALIASES = "a0: &a0 [x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("command", "content", "message"),
    [
        ("plan -f", ALIASES, "has aliases that expand to over 1 MiB"),
        ("report -f", "&a [*a]", "is nested too deeply"),
        ("wait -f", None, "is larger than 64 MiB"),
        ("cpus judge", None, "is larger than 64 MiB"),
    ],
    ids=["aliases", "a list in itself", "an endless manifest", "an endless snapshot"],
)
def test_input_beyond_a_limit_is_refused(tmp_path, command, content, message):
    (file := tmp_path / "input").write_text(content or "")

    result = seatrial(*command.split(), file if content else "/dev/zero")

    assert (result.returncode, result.stderr.endswith(f"{message}\n")) == (2, True), result.stderr
