"""Choosing a context, and getting its credential."""

import json
import os
from pathlib import Path

import pytest

from seatrial.kube import kubeconfig
from seatrial.kube.credentials import credential_of
from seatrial.kube.errors import NoLogin
from seatrial.kube.kubeconfig import Kubeconfigs
from tests.support.commands import offline_environment, plugin, write_kubeconfig

SERVER = {"server": "https://a.invalid"}
TOKEN = """echo '{"status": {"token": "issued"}}'"""


@pytest.fixture(autouse=True)
def _nowhere(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", offline_environment(HOME=str(tmp_path), KUBECONFIG=""))
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)


@pytest.fixture
def credential(tmp_path):
    def of(user, cluster=SERVER):
        return credential_of(Kubeconfigs(write_kubeconfig(tmp_path / "c", cluster, user)).access())

    return of


@pytest.fixture
def _in_a_pod(tmp_path):
    (tmp_path / "token").write_text("own")
    (tmp_path / "namespace").write_text("ci\n")
    os.environ.update(KUBERNETES_SERVICE_HOST="::1", KUBERNETES_SERVICE_PORT="443")
    os.environ.pop("POD_NAMESPACE", None)


def test_of_several_files_the_first_to_set_a_name_wins(tmp_path):
    (tmp_path / "empty").write_text("")
    (tmp_path / "nulls").write_text("{clusters: null, users: null, current-context: ''}")
    write_kubeconfig(tmp_path / "first", SERVER, {"token": "1"}, "a", namespace="team")
    write_kubeconfig(tmp_path / "second", SERVER, {"token": "2"}, "a")
    (tmp_path / "far").mkdir()
    write_kubeconfig(tmp_path / "far/third", SERVER, {"tokenFile": "token"}, "b")
    names = ("missing", "empty", "nulls", "first", "second", "far/third")
    os.environ["KUBECONFIG"] = os.pathsep.join(str(tmp_path / each) for each in names)

    current, other = Kubeconfigs().access(), Kubeconfigs().access("b")

    assert (current.context, current.user.token, current.namespace) == ("a", "1", "team")
    assert (other.user.token_file, other.namespace) == (str(tmp_path / "far/token"), "default")
    assert Kubeconfigs(tmp_path / "second").access().user.token == "2"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_at_home_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / ".kube").mkdir()
    file = write_kubeconfig(tmp_path / ".kube/config", SERVER, {})
    file.write_text(file.read_text(), encoding, newline="\r\n")

    assert Kubeconfigs().access().context == "test"


@pytest.mark.parametrize("written", ["a.invalid", "HTTPS://a.invalid/", "https://me:pw@a.invalid"])
def test_the_servers_address_is_fit_to_be_shown(tmp_path, written):
    file = write_kubeconfig(tmp_path / "c", {"server": written}, {})

    assert Kubeconfigs(file).access().server.server == "https://a.invalid"


def test_a_name_that_looks_like_a_date_stays_text(tmp_path):
    file = write_kubeconfig(tmp_path / "c", SERVER, {})
    file.write_text(file.read_text().replace("test", "2026-01-05"))

    assert Kubeconfigs(file).access().context == "2026-01-05"


@pytest.mark.parametrize("path", ["~no-such-user/config", "a" * 300])
def test_a_path_that_leads_nowhere(path):
    with pytest.raises(NoLogin, match="kubeconfig"):
        Kubeconfigs(Path(path)).access()


@pytest.mark.usefixtures("_in_a_pod")
def test_a_pod_uses_its_own_account_unless_told_otherwise(tmp_path):
    access = Kubeconfigs().access()

    assert (access.server.server, access.namespace) == ("https://[::1]:443", "ci")
    assert credential_of(access).authorization == "Bearer own"
    assert Kubeconfigs(write_kubeconfig(tmp_path / "c", SERVER, {})).access().namespace == "ci"
    with pytest.raises(NoLogin, match="no kubeconfig"):
        Kubeconfigs().access("prod")
    os.environ["KUBECONFIG"] = str(tmp_path / "typo")
    with pytest.raises(NoLogin, match="no kubeconfig"):
        Kubeconfigs().access()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("context: test", "context: tset", "no context 'tset'. Did you mean test?"),
        ("current-context: test", "", "no current context. Give --context; it has test"),
        ("    user: test", "    user: other", "no user 'other'"),
        ("server:", "sever:", "the cluster 'test' in .* is not valid: server: Field required"),
        ("token: secret", "token: secret: [", "is not valid YAML at line 14: mapping values"),
        ("token: secret", "token: !secret", "at line 14: .* needs quotes"),
        ("token: secret", 'as: "a\\nsecret"', "as: it has a line break"),
        ("token: secret", 'tokenFile: "\\0"', "tokenFile: it has .* control character"),
        ("//a.invalid", "//me:secret@a.invalid:x", "server: it is not a URL"),
        ("server:", "proxy-url: http://me:secret/1@b\n    server:", "proxy-url: it is not a URL"),
        ("token: secret", "client-key-data: secret", "client-key-data: Base64"),
        ("server:", "certificate-authority-data: …\n    server:", "data: it is not Base64"),
        ("users:", "users:\n- name: test", "has more than one user 'test'"),
        (
            "server:",
            "insecure-skip-tls-verify: true\n    certificate-authority: ca\n    server:",
            "has both a certificate authority and insecure-skip-tls-verify",
        ),
        ("users:", "users: 1\nothers:", "users: Input should be a valid list"),
    ],
)
def test_a_broken_file_is_explained_without_its_secrets(tmp_path, old, new, message):
    file = write_kubeconfig(tmp_path / "c", SERVER, {"token": "secret"})
    file.write_text(file.read_text().replace(old, new))

    with pytest.raises(NoLogin, match=message) as caught:
        Kubeconfigs(file).access()
    assert "secret" not in str(caught.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("user", "authorization"),
    [
        ({"token": "t\n"}, "Bearer t"),
        ({"token": "t", "tokenFile": "gone"}, "Bearer t"),
        ({"username": "a", "password": "b"}, "Basic YTpi"),
        ({"auth-provider": {"name": "oidc", "config": {"id-token": "t"}}}, "Bearer t"),
        (plugin(TOKEN, env=None), "Bearer issued"),
        ({"token": "t", **plugin("exit 1")}, "Bearer t"),
        ({}, None),
    ],
)
def test_ways_to_log_in(credential, user, authorization):
    assert credential(user).authorization == authorization


def test_a_plugin_beside_its_kubeconfig_is_told_of_the_cluster(credential, tmp_path):
    (tmp_path / "login").write_text(f'#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >"$OUT"\n{TOKEN}')
    (tmp_path / "login").chmod(0o700)
    out = [{"name": "OUT", "value": str(tmp_path / "request")}]
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a"}}
    cluster = {**SERVER, "certificate-authority-data": "Q0E="}

    credential(
        plugin("", command="./login", env=out, provideClusterInfo=True, interactiveMode="Never"),
        {**cluster, "extensions": [extension]},
    )

    assert json.loads((tmp_path / "request").read_text()) == {
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "spec": {"interactive": False, "cluster": {**cluster, "config": {"audience": "a"}}},
    }


@pytest.mark.parametrize(
    ("user", "message"),
    [
        (plugin("exit 3"), "plugin sh failed with exit code 3"),
        (plugin("echo Welcome"), "printed no ExecCredential"),
        (plugin("""echo '{"status": {}}'"""), "neither a token nor a certificate"),
        (plugin("", command="no-such-login", installHint="Get it."), "No such file.*. Get it."),
        (plugin(TOKEN, interactiveMode="Always"), "needs a terminal"),
        (plugin(TOKEN, env=[{"name": "A=b"}]), "illegal environment variable name"),
        ({"client-certificate": "gone.crt"}, "cannot read .*/gone.crt"),
        ({"token": "a\nb"}, "has a line break"),
        ({"auth-provider": {"name": "gcp"}}, "Use its exec plugin"),
    ],
)
def test_a_login_that_fails_says_why(credential, monkeypatch, user, message):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(NoLogin, match=message):
        credential(user)
