"""What the login decides, with no server: the context, the proxy, and when to renew."""

import os

import pytest
import yaml

from seatrial.kube import login as login_module
from seatrial.kube.errors import NoLogin
from seatrial.kube.login import Login
from tests.support.commands import plugin, write_kubeconfig

SERVER = {"server": "https://a.invalid"}


def kubeconfig(current, suffix=""):
    names = ("stage", "prod")
    return yaml.safe_dump(
        {
            "clusters": [
                {"name": each, "cluster": {"server": f"https://{each}.invalid"}} for each in names
            ],
            "users": [{"name": each, "user": {"token": each + suffix}} for each in names],
            "contexts": [
                {"name": each, "context": {"cluster": each, "user": each}} for each in names
            ],
            "current-context": current,
        }
    )


class Clock:
    seconds = 0

    def monotonic(self):
        return self.seconds


@pytest.fixture
def token_at(monkeypatch):
    """The token that a request would carry, that many seconds after logging in."""
    monkeypatch.setattr(login_module, "time", clock := Clock())

    def at(seconds, login):
        clock.seconds = seconds
        login.renew_if_needed()
        return login.identity.authorization.removeprefix("Bearer ")

    return at


@pytest.mark.parametrize(
    ("later", "token"),
    [
        pytest.param(kubeconfig("stage", "-new"), "stage-new", id="token renewed"),
        pytest.param(kubeconfig("prod"), "stage", id="context switched"),
        pytest.param(
            kubeconfig("stage", "-new").replace("stage.invalid", "other.invalid"),
            "stage",
            id="cluster replaced",
        ),
        pytest.param("", "stage", id="being rewritten"),
    ],
)
def test_a_running_program_stays_with_its_cluster(tmp_path, token_at, later, token):
    (tmp_path / "config").write_text(kubeconfig("stage"))
    login = Login(tmp_path / "config")

    (tmp_path / "config").write_text(later)

    assert token_at(59, login) == "stage"
    assert (token_at(60, login), login.address) == (token, "https://stage.invalid")


def test_a_kubeconfig_that_is_a_named_pipe_is_not_read_again(tmp_path, token_at):
    login = Login(file := write_kubeconfig(tmp_path / "config", SERVER, {"token": "t"}))
    file.unlink()
    os.mkfifo(file)

    assert token_at(60, login) == "t"


def test_of_several_files_the_first_chooses_the_context(tmp_path, monkeypatch):
    for name in ("stage", "prod"):
        (tmp_path / name).write_text(kubeconfig(name))
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/stage:{tmp_path}/prod")

    assert Login().address == "https://stage.invalid"


def test_a_rejected_token_is_read_again_but_at_most_once_a_second(tmp_path, token_at):
    (tmp_path / "config").write_text(kubeconfig("stage"))
    login = Login(tmp_path / "config")
    (tmp_path / "config").write_text(kubeconfig("stage", "-new"))

    login.mark_rejected(rejected := login.identity)

    assert [token_at(0.5, login), token_at(1, login)] == ["stage", "stage-new"]
    (tmp_path / "config").write_text(kubeconfig("stage", "-newer"))
    login.mark_rejected(rejected)  # by a request that was sent before the renewal
    assert token_at(2, login) == "stage-new"


def test_a_token_file_is_followed_and_may_vanish_for_a_while(tmp_path, token_at, caplog):
    (tmp_path / "token").write_text("first\n")
    login = Login(write_kubeconfig(tmp_path / "config", SERVER, {"tokenFile": "token"}))
    tls = login.identity.tls

    (tmp_path / "token").unlink()
    assert token_at(60, login) == "first"
    assert "Keeping the old credential, since renewing it failed: cannot read" in caplog.text
    (tmp_path / "token").write_text("second\n")
    assert token_at(120, login) == "second"
    assert login.identity.tls is tls  # so the open connections stay in use


def test_a_plugin_that_fails_at_the_start_is_an_error(tmp_path):
    with pytest.raises(NoLogin, match="plugin sh failed"):
        Login(write_kubeconfig(tmp_path / "config", SERVER, plugin("exit 1")))


@pytest.mark.parametrize(
    ("host", "variables", "exempt", "proxied"),
    [
        ("a.invalid", "HTTPS_PROXY", "", True),
        ("a.invalid", "HTTPS_PROXY", ".invalid", False),
        ("a.invalid", "HTTP_PROXY ALL_PROXY", "", False),
        ("192.0.2.1", "HTTPS_PROXY", ".svc,192.0.2.0/24", False),
        ("192.0.2.1", "HTTPS_PROXY", ".svc,198.51.100.0/24", True),
        ("192.0.2.1", "HTTPS_PROXY", "*", False),
        ("localhost:6443", "HTTPS_PROXY", "", False),
        ("127.0.0.1:6443", "HTTPS_PROXY", ".svc", False),
        ("[::1]:6443", "HTTPS_PROXY", "", False),
    ],
)
def test_the_proxy_is_chosen_as_in_kubectl(tmp_path, monkeypatch, host, variables, exempt, proxied):
    """Nothing is dialled."""
    proxies = dict.fromkeys(variables.split(), "proxy.invalid:3128")
    monkeypatch.setattr(os, "environ", {**proxies, "NO_PROXY": exempt})

    login = Login(write_kubeconfig(tmp_path / "c", {"server": f"https://{host}"}, {}))

    assert login.proxy == ("http://proxy.invalid:3128" if proxied else None)
