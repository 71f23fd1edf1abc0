import json

import pytest

from hack.unused_rights import NEEDED_UNSEEN, Right, chart_rights, main, used

RIGHTS = chart_rights()


def entry(right):
    """As the API server records a request that this right allowed."""
    name, _, subresource = right.resource.partition("/")
    plural, _, group = name.partition(".")
    target = {"resource": plural, "apiGroup": group, "subresource": subresource}
    reason = (
        f'RBAC: allowed by RoleBinding "binding/home" of ClusterRole "{right.role}"'
        ' to ServiceAccount "seatrial-runner/home"'
    )
    return {
        "verb": right.verb,
        "objectRef": {key: value for key, value in target.items() if value},
        "annotations": {"authorization.k8s.io/reason": reason},
    }


def log(path, rights):
    path.write_text("".join(f"{json.dumps(entry(each))}\n" for each in rights) + '{"kind":"Ev')
    return str(path)


def test_the_charts_rights_are_read_less_those_of_people():
    assert Right("seatrial-controller-scaler", "patch", "deployments.apps/scale") in RIGHTS
    assert Right("seatrial-lease", "update", "leases.coordination.k8s.io") in RIGHTS
    assert not {"seatrial-view", "seatrial-edit"} & {each.role for each in RIGHTS}


def test_the_chart_grants_no_secret_no_wildcard_and_no_proxy():
    banned = ("*", "secrets", "/proxy", "/exec", "/token")

    assert {each.verb for each in RIGHTS}.isdisjoint({"escalate", "bind"})
    assert [each for each in RIGHTS if any(word in str(each) for word in banned)] == []


def test_only_granted_rights_are_excused():
    assert NEEDED_UNSEEN.keys() <= RIGHTS


def test_a_refused_request_uses_only_the_impersonation():
    refused = {"verb": "get", "objectRef": {"resource": "pods"}, "impersonatedUser": {}}

    assert list(used([refused])) == [
        Right("seatrial-impersonator", "impersonate", "serviceaccounts")
    ]


def test_a_right_is_unused_though_another_role_has_given_the_same(tmp_path, capsys):
    idle = Right("seatrial-observer", "watch", "pods")

    assert main([log(tmp_path / "log", RIGHTS - {idle})]) == 1

    assert capsys.readouterr().out.splitlines() == [
        "UNUSED  seatrial-observer: watch pods",
        f"{len(RIGHTS) - 1} of {len(RIGHTS)} rights were used.",
    ]


def test_logs_add_up_and_what_is_excused_is_no_failure(tmp_path, capsys):
    seen = sorted(RIGHTS - NEEDED_UNSEEN.keys())

    assert main([log(tmp_path / "one", seen[:10]), log(tmp_path / "other", seen[10:])]) == 0

    assert capsys.readouterr().out.count("needed  ") == len(NEEDED_UNSEEN)


def test_a_missing_log_is_named(capsys):
    with pytest.raises(SystemExit):
        main(["absent.jsonl"])

    assert "there is no file absent.jsonl" in capsys.readouterr().err
