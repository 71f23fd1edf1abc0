import os

import pytest
import yaml
from aiohttp.helpers import get_env_proxy_for_url
from yarl import URL

from seatrial.kube import login as login_module
from seatrial.kube.errors import NoLogin
from seatrial.kube.login import load_login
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
async def test_a_running_operator_stays_with_its_cluster(tmp_path, monkeypatch, later, token):
    monkeypatch.setattr(login_module, "_REFRESH_SECONDS", 0)
    (tmp_path / "config").write_text(kubeconfig("stage"))
    login = await load_login(tmp_path / "config")

    (tmp_path / "config").write_text(later)

    assert (await login.token(), login.host) == (token, "https://stage.invalid")


async def test_of_several_files_the_first_chooses_the_context(tmp_path, monkeypatch):
    for name in ("stage", "prod"):
        (tmp_path / name).write_text(kubeconfig(name))
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/stage:{tmp_path}/prod")

    assert (await load_login()).host == "https://stage.invalid"


async def test_a_rejected_token_is_read_again_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(login_module, "_REFRESH_REJECTED_SECONDS", 0)
    (tmp_path / "config").write_text(kubeconfig("stage"))
    login = await load_login(tmp_path / "config")
    (tmp_path / "config").write_text(kubeconfig("stage", "-new"))
    assert await login.token() == "stage"

    await login.rejected()

    assert await login.token() == "stage-new"


async def test_a_token_file_may_end_in_a_line_break(tmp_path):
    (tmp_path / "token").write_text("secret\n")
    file = write_kubeconfig(tmp_path / "config", SERVER, {"tokenFile": "token"})

    assert await (await load_login(file)).token() == "secret"


@pytest.mark.parametrize(
    ("user", "message"),
    [({"token": "t", "as": "reader"}, "impersonates"), (plugin("exit 1"), "plugin sh failed")],
)
async def test_the_operator_never_runs_as_someone_else_than_was_meant(tmp_path, user, message):
    with pytest.raises(NoLogin, match=message):
        await load_login(write_kubeconfig(tmp_path / "config", SERVER, user))


@pytest.mark.parametrize(
    ("host", "exempt", "proxied"),
    [
        ("192.0.2.1", ".svc,192.0.2.0/24", False),
        ("192.0.2.1", ".svc,198.51.100.0/24", True),
        ("192.0.2.1", "*", False),
        ("127.0.0.1", ".svc", False),
    ],
)
async def test_the_proxy_is_chosen_as_in_go(tmp_path, monkeypatch, host, exempt, proxied):
    """Nothing is dialled."""
    monkeypatch.setattr(os, "environ", {"HTTPS_PROXY": "http://proxy.invalid", "NO_PROXY": exempt})

    def has_proxy(url):
        try:
            return bool(get_env_proxy_for_url(URL(url)))
        except LookupError:
            return False

    login = await load_login(write_kubeconfig(tmp_path / "c", {"server": f"https://{host}"}, {}))

    assert (has_proxy(login.host), has_proxy("https://a.svc")) == (proxied, False)
