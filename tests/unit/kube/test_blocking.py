"""The command line's client, against canned replies on loopback."""

import os
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import KubeError, Throttled, Unavailable
from seatrial.kube.resources import NAMESPACES, ROLE_BINDINGS
from tests.support.commands import BIN, offline_environment, plugin, write_kubeconfig

OK = b"HTTP/1.0 200 OK\r\n\r\n"
LISTED = OK + b'{"kind": "List", "metadata": {"resourceVersion": "1"}, "items": [{"n": 1}]}'
HALF = b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\n{"
BUSY = b"HTTP/1.0 429 Too Many Requests\r\nRetry-After: 1\r\n\r\n"


class Website(BaseHTTPRequestHandler):
    def handle(self):
        self.server.heard.append(self.request.recv(65536))
        self.wfile.write(self.server.first.pop(0) if self.server.first else self.server.reply)


@pytest.fixture
def website():
    with HTTPServer(("127.0.0.1", 0), Website) as server:
        server.heard, server.reply = [], OK + b"<html>"
        server.first = []
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def client(tmp_path, website):
    file = write_kubeconfig(tmp_path / "c", {"server": f"http://{website.address}"}, {"as": "李"})
    return BlockingClient(file)


@pytest.fixture
def complaint(tmp_path):
    def about(server, seconds=None, **settings):
        file = write_kubeconfig(tmp_path / "c", {"server": server, **settings}, {"token": "secret"})
        with pytest.raises(KubeError) as caught:
            BlockingClient(file, None, seconds).items(NAMESPACES)
        return str(caught.value)

    return about


def test_a_closed_port_and_a_silent_one(complaint, monkeypatch):
    monkeypatch.setattr("seatrial.kube.blocking_adapter.MIN_REQUEST_SECONDS", 0.05)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"https://127.0.0.1:{ours.getsockname()[1]}"
        assert complaint(address) == f"cannot reach {address}: Connection refused"
        ours.listen()
        assert complaint(address, seconds=0.05).endswith("timed out")


@pytest.mark.parametrize(
    ("scheme", "user", "message"),
    [("http", {}, "timed out"), ("https", plugin("exec sleep 60"), "did not answer in time")],
    ids=["a silent server", "a plugin that hangs"],
)
def test_wait_ends_with_its_timeout(tmp_path, scheme, user, message):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = {"server": f"{scheme}://127.0.0.1:{silent.getsockname()[1]}"}
        file = write_kubeconfig(tmp_path / "c", server, user)
        command = [BIN / "seatrial", "wait", "alp/a", "--timeout=2s", "--kubeconfig", file]

        # Without the flag it would wait for 30 s. The rest is room for a busy machine.
        result = subprocess.run(
            command, env=offline_environment(), capture_output=True, text=True, timeout=25
        )

    assert (result.returncode, message in result.stderr) == (2, True)


def test_no_pause_outlasts_the_timeout(complaint, website):
    website.reply = BUSY.replace(b"After: 1", b"After: 9")
    began = time.monotonic()

    assert "HTTP 429" in complaint(f"http://{website.address}", seconds=8)
    assert len(website.heard) == 1
    assert time.monotonic() - began < 8


def test_a_server_without_tls(complaint, website):
    assert complaint(f"https://{website.address}").startswith("TLS with https://127.0.0.1")


@pytest.mark.parametrize("page", [b"<html>", b'{"ok": true}', b"[]", b'{"kind": "Status"}', b""])
def test_a_website_is_no_api_server_and_gets_no_token_in_the_clear(complaint, website, page):
    website.reply = OK + page

    assert "does not answer as a Kubernetes API server" in complaint(f"http://{website.address}")
    assert b"secret" not in website.heard[0]


def test_a_login_page_is_not_followed(complaint, website):
    website.reply = b"HTTP/1.0 302 Found\r\nLocation: /login\r\n\r\n"

    assert "redirects elsewhere" in complaint(f"http://{website.address}")
    assert len(website.heard) == 1


def test_the_kubeconfigs_proxy_is_used(complaint, website):
    website.reply = b"HTTP/1.0 403 Forbidden\r\n\r\n"
    server = f"https://{website.address}"

    message = complaint(server, **{"proxy-url": f"http://{website.address}"})

    assert message.startswith(f"cannot reach {server} through the proxy")
    assert website.heard[0].startswith(f"CONNECT {website.address}".encode())


def test_an_authority_that_is_no_certificate(complaint, website):
    settings = {"certificate-authority-data": "Q0E="}
    assert "is not a PEM certificate" in complaint(f"https://{website.address}", **settings)


def test_a_busy_server_is_asked_again_but_not_for_ever(client, website, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    website.first, website.reply = [BUSY, BUSY, LISTED], BUSY

    assert client.items(NAMESPACES) == [{"n": 1}]
    with pytest.raises(Throttled):
        client.items(NAMESPACES)
    assert len(website.heard) == 3 + 11


def test_an_impersonated_name_is_sent_as_utf_8(client, website):
    website.reply = LISTED

    client.items(NAMESPACES)

    assert "Impersonate-User: 李\r\n".encode() in website.heard[0]


@pytest.mark.parametrize(
    "watch",
    [OK + '{"type": "MODIFIED", "object": "…'.encode()[:-1], OK + b"<html>", OK + b"[]", HALF],
    ids=["cut within a character", "a page", "no event", "cut short"],
)
def test_a_broken_watch_begins_again(client, website, monkeypatch, watch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    website.first = [LISTED, watch, LISTED]

    changes = client.follow(NAMESPACES, None, "a")

    assert [next(changes), next(changes)] == [{"n": 1}, {"n": 1}]


def test_a_login_is_renewed_without_a_kubeconfig_that_has_gone(
    client, website, tmp_path, monkeypatch
):
    monkeypatch.setattr("seatrial.kube.login._MIN_RENEWAL_SECONDS", 0)
    website.first = [LISTED, b"HTTP/1.0 401 Unauthorized\r\n\r\n", LISTED]
    client.items(NAMESPACES)
    (tmp_path / "c").unlink()

    assert client.items(NAMESPACES) == [{"n": 1}]


@pytest.mark.parametrize(
    "failure",
    [b"", b"HTTP/1.0 503 Starting\r\nRetry-After: 1\r\n\r\n", HALF],
    ids=["hung up", "starting", "half a reply"],
)
def test_a_read_outlasts_a_transient_failure(client, website, monkeypatch, failure):
    monkeypatch.setattr("time.sleep", lambda _: None)
    website.first = [failure, LISTED]

    assert client.items(NAMESPACES) == [{"n": 1}]


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.0 500 Broken\r\n\r\n"])
def test_a_write_that_may_have_happened_is_not_repeated(client, website, reply):
    website.reply = reply

    with pytest.raises(Unavailable):
        client.patch(NAMESPACES, {"metadata": {"name": "a"}}, {})
    assert len(website.heard) == 1


def test_a_list_is_read_page_by_page_even_past_an_empty_one(client, website):
    empty = OK + b'{"kind": "List", "metadata": {"continue": "a+b="}, "items": null}'
    website.first = [empty, LISTED]

    assert client.items(NAMESPACES) == [{"n": 1}]
    assert b"continue=a%2Bb%3D" in website.heard[1]


def test_a_name_cannot_change_the_path(client, website):
    website.reply = OK + b'{"kind": "RoleBinding", "metadata": {"name": "a"}}'
    metadata = {"namespace": "a/b", "name": "c?d", "uid": "1", "resourceVersion": "1"}

    client.get(ROLE_BINDINGS, "a/b", "c?d")
    client.delete(ROLE_BINDINGS, {"metadata": metadata})

    path = f"/apis/{ROLE_BINDINGS.api_version}/namespaces/a%2Fb/rolebindings/c%3Fd".encode()
    assert [each.split()[1] for each in website.heard] == [path, path]


def test_a_group_may_serve_nothing(client, website):
    website.first = [OK + b'{"kind": "APIGroup", "versions": [{"groupVersion": "a.b/v1"}]}']
    website.reply = OK + b'{"kind": "APIResourceList", "resources": null}'

    assert client.is_namespaced("a.b", "things") is None
