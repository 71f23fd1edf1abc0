import pytest
import yaml

from seatrial.kube import login as login_module
from seatrial.kube.login import load_login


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
