"""The ways to log in to a real API server."""

import asyncio
import json
import os
import shutil
import tempfile
from base64 import b64encode
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from seatrial.kube import blocking, kubeconfig, login
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.client import connect as connect_operator
from seatrial.kube.errors import KubeError
from seatrial.kube.objects import name_of
from seatrial.kube.resources import NAMESPACES, Resource
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.credentials import write_credentials
from seatrial_lab.install import operator_arguments
from tests.support.cluster import resource
from tests.support.commands import Terminal, cluster_entry, plugin, write_kubeconfig
from tests.support.proxy import Relay
from tests.support.replicas import Replica, without_operator

REVIEWS = Resource("authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews", False)


def user_of(connection):
    reply = connection._api.post(version=REVIEWS.api_version, url=REVIEWS.plural, json={})
    return reply.json()["status"]["userInfo"]


def issuing(token):
    return json.dumps({"status": {"token": token}})


@pytest.fixture
def connect(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", cluster.lab.environment)
    monkeypatch.setattr(login, "_MIN_RENEWAL_SECONDS", 0)

    def to(user, **changes):
        entry = {**cluster_entry(cluster.lab), **changes}
        return BlockingClient(write_kubeconfig(tmp_path / "config", entry, user))

    return to


@pytest.fixture
def token(cluster):
    def mint():
        path = "/api/v1/namespaces/default/serviceaccounts/default/token"
        return cluster.api.request("POST", path, json={"spec": {}}).json()["status"]["token"]

    return mint


@pytest.fixture
def admin(lab):
    files = {"client-certificate-data": "admin.crt", "client-key-data": "admin.key"}
    return {k: b64encode((lab.folder / "pki" / v).read_bytes()).decode() for k, v in files.items()}


def test_a_key_from_the_kubeconfig_is_not_left_on_disk(connect, admin, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    assert user_of(connect(admin))["username"] == "admin"
    assert list(scratch.iterdir()) == []


def test_the_kubeconfigs_impersonation_is_obeyed(connect, admin):
    acting = {"as": "alice", "as-groups": ["a", "b"], "as-user-extra": {"example.com/k": ["v"]}}

    user = user_of(connect({**admin, **acting}))

    assert (user["username"], user["groups"]) == ("alice", ["a", "b", "system:authenticated"])
    assert user["extra"] == {"example.com/k": ["v"]}


async def test_the_operator_impersonates_as_the_kubeconfig_says(cluster, admin, tmp_path):
    acting = {"as": "alice", "as-groups": ["a", "b"]}
    file = write_kubeconfig(tmp_path / "config", cluster_entry(cluster.lab), {**admin, **acting})

    async with connect_operator(login.Login(file)) as client:
        own, runner = [
            (await each.create(REVIEWS, None, {}))["status"]["userInfo"]
            for each in (client, client.acting_as("default", "default"))
        ]

    assert (own["username"], own["groups"]) == ("alice", ["a", "b", "system:authenticated"])
    assert runner["username"] == "system:serviceaccount:default:default"
    assert "a" not in runner["groups"]


@pytest.mark.parametrize(("expiry", "runs"), [("2999", 1), ("2001", 4)])
def test_a_plugin_runs_once_for_as_long_as_its_answer_lasts(connect, lab, tmp_path, expiry, runs):
    status = {
        "clientCertificateData": (lab.folder / "pki/admin.crt").read_text(),
        "clientKeyData": (lab.folder / "pki/admin.key").read_text(),
        "expirationTimestamp": f"{expiry}-01-01T00:00:00Z",
    }
    (tmp_path / "reply").write_text(json.dumps({"status": status}))
    connection = connect(plugin(f"cd {tmp_path}; echo >>runs; cat reply"))

    assert [user_of(connection)["username"] for _ in range(3)] == ["admin"] * 3
    assert len((tmp_path / "runs").read_text()) == runs


def test_a_token_that_stops_working_is_renewed_once(connect, token, tmp_path):
    (tmp_path / "token").write_text(token())
    connection = connect({"tokenFile": "token"})

    def expire():  # the server caches its answer for a token, so no real one expires on cue
        user_of(connection)
        identity = connection.login.identity
        connection.login.identity = replace(identity, authorization="Bearer expired")

    expire()
    assert user_of(connection)["username"] == "system:serviceaccount:default:default"
    expire()
    (tmp_path / "token").write_text("expired")
    with pytest.raises(KubeError, match=r"context test, which may have expired. Log in again"):
        user_of(connection)


def test_a_server_is_trusted_only_as_the_kubeconfig_says(connect, admin, lab, tmp_path):
    write_credentials(tmp_path, "127.0.0.1", 1)
    stranger = {"certificate-authority": str(tmp_path / "pki/ca.crt")}
    nobody = {"certificate-authority": None}

    for changes in (stranger, nobody, {"tls-server-name": "other.invalid"}):
        with pytest.raises(KubeError, match=r"is not trusted: .*Check the kubeconfig's server"):
            user_of(connect(admin, **changes))
    assert user_of(connect(admin, **nobody, **{"insecure-skip-tls-verify": True}))


def test_a_pods_own_account(connect, token, lab, tmp_path, monkeypatch):
    shutil.copy(lab.folder / "pki/ca.crt", tmp_path)
    address = urlsplit(cluster_entry(lab)["server"])
    os.environ.update(KUBECONFIG="", HOME=str(tmp_path), POD_NAMESPACE="")
    os.environ["KUBERNETES_SERVICE_HOST"] = address.hostname
    os.environ["KUBERNETES_SERVICE_PORT"] = str(address.port)
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    (tmp_path / "token").write_text(token())
    (tmp_path / "namespace").write_text("ci")

    connection = BlockingClient()

    assert user_of(connection)["username"] == "system:serviceaccount:default:default"
    assert connection.namespace == "ci"


def test_a_long_list_comes_in_pages(connect, lab, monkeypatch):
    monkeypatch.setattr(blocking, "_PAGE_SIZE", 2)

    names = set(map(name_of, BlockingClient(lab.kubeconfig).items(NAMESPACES, metadata_only=True)))

    assert {"default", "kube-public", "kube-system", "seatrial", "seatrial-system"} <= names


@pytest.mark.slow
def test_a_plugin_may_ask_on_the_terminal(cluster, token, tmp_path):
    asking = plugin(f"printf 'Code? ' >&2; read code; [ $code = 42 ] && echo '{issuing(token())}'")
    file = write_kubeconfig(tmp_path / "config", cluster_entry(cluster.lab), asking)

    with Terminal(cluster.lab, "--kubeconfig", file, "wait", "alp/a") as terminal:
        terminal.read_until(r"Code\?")
        terminal.type("42\n")

        assert terminal.finish() == 2
    assert 'User "system:serviceaccount:default:default" cannot get' in terminal.screen


@pytest.mark.slow
def test_kubectl_runs_and_completes_the_plugin(cluster, admin, ungranted_namespace, tmp_path):
    cluster.create(resource("AttachLatencyProbe", "first", ungranted_namespace, suspend=True))
    entry = cluster_entry(cluster.lab)
    file = write_kubeconfig(tmp_path / "config", entry, admin, namespace=ungranted_namespace)

    def kubectl(*words):
        return cluster.lab.run("env", f"KUBECONFIG={file}", "kubectl", *words, check=False)

    assert kubectl("seatrial", "--help").stdout.startswith("Usage: kubectl seatrial")
    assert "it is suspended" in kubectl("seatrial", "wait", "alp/first").stderr
    assert kubectl("__complete", "seatrial", "wait", "al").stdout == "alp/first\n:4\n"
    assert "alp/first\n" in kubectl("__complete", "seatrial", "wait", "").stdout
    assert kubectl("__complete", "seatrial", "grant", "kube-s").stdout == "kube-system\n:4\n"


@pytest.mark.slow
async def test_the_operator_and_kopf_use_all_that_a_kubeconfig_says(
    cluster, admin, ungranted_namespace
):
    """The relay's address is not in the server's certificate, so each client needs the name."""
    lab, entry = cluster.lab, cluster_entry(cluster.lab)
    relay = Relay(urlsplit(entry["server"]))
    listener = await asyncio.start_server(relay.serve, "127.0.0.2", 0)
    entry["server"] = f"https://127.0.0.2:{listener.sockets[0].getsockname()[1]}"
    entry["tls-server-name"] = "kubernetes.default"
    user = {**admin, "as": f"system:serviceaccount:{OPERATOR_NAMESPACE}:seatrial"}
    command = ["seatrial", *operator_arguments(lab, "relayed")]
    file = write_kubeconfig(lab.folder / "relayed.kubeconfig", entry, user)
    file.write_text(file.read_text(), "utf-16")

    def serve_a_probe():
        with without_operator(cluster), Replica(lab, "relayed", command).running() as replica:
            probe = cluster.create(resource("AttachLatencyProbe", "a", ungranted_namespace))
            cluster.stalled(probe, "MissingGrant")
            cluster.delete(probe)
            return len(replica.lives)

    try:
        assert await asyncio.to_thread(serve_a_probe) == 1
    finally:
        relay.cut()
        listener.close()
