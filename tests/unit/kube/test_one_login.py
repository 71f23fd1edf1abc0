"""The operator's client, kopf's session and the command line, against a TLS server on loopback."""

import asyncio
import json
import ssl
from base64 import b64encode
from contextlib import AsyncExitStack
from types import SimpleNamespace
from unittest.mock import Mock

import aiohttp
import pytest
from aiohttp import web

from seatrial.cli.controllers import controllers
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.client import Query, connect
from seatrial.kube.errors import KubeError, NoLogin
from seatrial.kube.login import Login
from seatrial.kube.resources import NAMESPACES
from seatrial.runtime.kopf_setup import kopf_session, run_kopf
from seatrial.runtime.tasks import background
from seatrial_lab.credentials import write_credentials
from tests.support.commands import plugin, write_kubeconfig

NAMESPACE = {"kind": "Namespace", "metadata": {"name": "a", "uid": "1", "resourceVersion": "2"}}
FAILURES = (KubeError, aiohttp.ClientConnectionError)
"""What Seatrial's callers handle, and what kopf retries."""
WRONG_REPLIES = [
    b"<html>",
    b"",
    b"\xff",
    b"[]",
    b"null",
    b"{}",
    b'{"kind": "Status", "metadata": {}}',
]


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """The server's certificate is not valid for 127.0.0.1, so it needs a `tls-server-name`."""
    folder = tmp_path_factory.mktemp("credentials")
    write_credentials(folder, "192.0.2.1", 1)
    return folder / "pki"


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr("seatrial.kube.login._MIN_RENEWAL_SECONDS", 0)
    monkeypatch.setattr("seatrial.kube.transport._RETRY_SECONDS", 0)


@pytest.fixture
async def server(pki):
    """It sends what is in `replies`, then NAMESPACE, and records each request in `heard`."""
    state = SimpleNamespace(heard=[], replies=[], exhausted=asyncio.Event())

    async def handle(request):
        certificate = request.transport.get_extra_info("peercert")
        state.heard.append(
            SimpleNamespace(path=request.path, headers=request.headers, certificate=certificate)
        )
        if not state.replies:
            state.exhausted.set()
        return state.replies.pop(0) if state.replies else web.json_response(NAMESPACE)

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pki / "ca.crt")
    tls.verify_mode = ssl.CERT_OPTIONAL
    tls.load_cert_chain(pki / "server.crt", pki / "server.key")
    runner = web.ServerRunner(web.Server(handle), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    state.port = runner.addresses[0][1]
    state.entry = {
        "server": f"https://127.0.0.1:{state.port}/prefix",
        "certificate-authority": str(pki / "ca.crt"),
        "tls-server-name": "kubernetes.default",
    }
    yield state
    await runner.cleanup()


@pytest.fixture(params=["operator", "kopf", "command line"])
async def log_in(request, server, tmp_path):
    """Gives a function that gets a namespace through one of the three clients."""

    async def log_in(user, encoding="utf-8", **cluster):
        file = write_kubeconfig(tmp_path / "config", {**server.entry, **cluster}, user)
        file.write_text(file.read_text(), encoding)
        if request.param == "command line":
            blocking = BlockingClient(file)
            return lambda: asyncio.to_thread(blocking.get, NAMESPACES, None, "a")
        login = Login(file)
        if request.param == "operator":
            client = await stack.enter_async_context(connect(login))
            return lambda: client.get(NAMESPACES, None, "a")
        session = await stack.enter_async_context(kopf_session(login))

        async def get():
            async with session.get(login.address + NAMESPACES.path(None, "a")) as response:
                return await response.json() if response.ok else None

        return get

    async with AsyncExitStack() as stack:
        yield log_in


@pytest.fixture
async def proxy(server):
    """It tunnels to the test's server, whatever is asked for, if the password is right."""
    heard = []

    async def copy(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def serve(reader, writer):
        heard.append(head := await reader.readuntil(b"\r\n\r\n"))
        if b64encode(b"me:right") not in head:
            writer.write(b"HTTP/1.0 407 Who\r\n\r\n")
            writer.close()
            return
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n")
        await asyncio.gather(
            copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True
        )

    listener = await asyncio.start_server(serve, "127.0.0.1", 0)
    yield SimpleNamespace(heard=heard, address=f"127.0.0.1:{listener.sockets[0].getsockname()[1]}")
    listener.close()


async def test_a_utf_16_kubeconfig_with_a_server_name_and_impersonation(log_in, server):
    get = await log_in({"token": "t", "as": "李", "as-groups": ["a", "b"]}, "utf-16")

    assert await get() == NAMESPACE

    (request,) = server.heard
    assert request.path == "/prefix/api/v1/namespaces/a"
    assert request.headers["User-Agent"] == "seatrial"
    assert request.headers["Authorization"] == "Bearer t"
    assert request.headers["Impersonate-User"] == "李"
    assert request.headers.getall("Impersonate-Group") == ["a", "b"]


@pytest.mark.parametrize("missing", ["tls-server-name", "certificate-authority"])
async def test_a_server_that_is_not_trusted_gets_no_request(log_in, server, missing):
    get = await log_in({"token": "t"}, **{missing: None})

    with pytest.raises(FAILURES, match="certificate"):
        await get()
    assert server.heard == []


async def test_a_rejected_token_is_replaced(log_in, server, tmp_path):
    (tmp_path / "token").write_text("old")
    get = await log_in({"tokenFile": "token"})
    (tmp_path / "token").write_text("new")
    server.replies = [web.Response(status=401)]

    await asyncio.gather(get(), return_exceptions=True)  # only the command line repeats it at once

    assert await get() == NAMESPACE
    tokens = [each.headers["Authorization"] for each in server.heard]
    assert (tokens[0], set(tokens[1:])) == ("Bearer old", {"Bearer new"})


async def test_a_renewed_client_certificate_is_used_at_once(log_in, server, pki, tmp_path):
    """This fails if aiohttp stops reading `ClientRequest._ssl`, which `kube.session` sets."""

    def issue(name):
        status = {
            "clientCertificateData": (pki / f"{name}.crt").read_text(),
            "clientKeyData": (pki / f"{name}.key").read_text(),
            "expirationTimestamp": "2001-01-01T00:00:00Z",
        }
        (tmp_path / "reply").write_text(json.dumps({"status": status}))

    issue("admin")
    get = await log_in(plugin(f"cat {tmp_path}/reply"))
    await get()
    issue("server")
    await get()

    names = [dict(it for (it,) in each.certificate["subject"]) for each in server.heard]
    assert [each["commonName"] for each in names] == ["admin", "kubernetes"]


async def test_a_redirect_is_not_followed(log_in, server):
    get = await log_in({"token": "t"})
    server.replies = [web.Response(status=302, headers={"Location": "/login"})]

    with pytest.raises(FAILURES, match="redirects elsewhere"):
        await get()
    assert len(server.heard) == 1


async def test_the_proxy_gets_its_password_and_never_the_token(log_in, proxy):
    get = await log_in({"token": "secret"}, **{"proxy-url": f"http://me:right@{proxy.address}"})

    assert await get() == NAMESPACE
    assert proxy.heard[0].startswith(b"CONNECT 127.0.0.1:")
    assert b"secret" not in proxy.heard[0]


async def test_an_error_never_quotes_the_proxys_password(log_in, proxy):
    get = await log_in({}, **{"proxy-url": f"http://me:wrong@{proxy.address}"})

    with pytest.raises(FAILURES, match="407") as caught:
        await get()
    assert "wrong" not in repr(caught.value)


async def test_a_200_that_is_not_the_object_is_a_transient_error(log_in, server):
    get = await log_in({})

    for body in WRONG_REPLIES:
        server.replies = [web.Response(body=body, content_type="application/json")]
        with pytest.raises(FAILURES, match="does not answer as a Kubernetes API server"):
            await get()
    assert await get() == NAMESPACE


async def test_the_operator_repeats_a_request_after_a_wrong_reply(server, tmp_path, monkeypatch):
    monkeypatch.setattr("seatrial.kube.transport._RETRY_SECONDS", 60)
    monkeypatch.setattr("seatrial.kube.transport._BACKOFF", lambda _: 0)
    listed = {"items": [NAMESPACE], "metadata": {"resourceVersion": "3"}}

    async with connect(Login(write_kubeconfig(tmp_path / "c", server.entry, {}))) as client:
        server.replies = [web.Response(body=each) for each in WRONG_REPLIES]
        assert await client.replace_status(NAMESPACES, NAMESPACE, {}) == "2"
        server.replies = [web.json_response(NAMESPACE), web.json_response(listed)]
        assert await client.list_all(Query(NAMESPACES)) == ([NAMESPACE], "3")


@pytest.mark.parametrize("content_type", ["text/html", "application/json"])
async def test_kopf_gets_no_page_in_place_of_a_watch(server, tmp_path, content_type):
    login = Login(write_kubeconfig(tmp_path / "c", server.entry, {}))
    server.replies = [web.Response(body=b"<html>", content_type=content_type)]

    async with kopf_session(login) as session:
        with pytest.raises(aiohttp.ClientConnectionError):
            await session.get(f"{login.address}{NAMESPACES.path()}?watch=true")


async def test_kopf_outlasts_a_page_and_a_rejected_token(server, tmp_path, monkeypatch):
    """This fails if kopf stops taking our session, or stops retrying its errors."""
    monkeypatch.setattr("seatrial.runtime.kopf_setup.backoff", lambda _: 0)
    login = Login(write_kubeconfig(tmp_path / "c", server.entry, {"token": "t"}))
    for _ in range(3):  # kopf sends two requests at a time, so the third 401 follows a new login
        server.replies += [
            web.Response(text="<p>"),
            web.json_response({}),
            web.Response(status=401),
        ]

    async with background(run_kopf(controllers(audit=True), Mock(), login)) as running:
        async with asyncio.timeout(60):
            await server.exhausted.wait()
        assert not running.done()

    assert {each.headers["Authorization"] for each in server.heard} == {"Bearer t"}


async def test_a_runner_does_not_gain_the_kubeconfigs_groups(server, tmp_path):
    user = {"as": "alice", "as-groups": ["system:masters"]}

    async with connect(Login(write_kubeconfig(tmp_path / "c", server.entry, user))) as client:
        await client.acting_as("shop", "runner").get(NAMESPACES, None, "a")

    sent = [each for each in server.heard[0].headers.items() if "Impersonate" in each[0]]
    assert sent == [("Impersonate-User", "system:serviceaccount:shop:runner")]


async def test_the_operator_refuses_a_socks_proxy(server, tmp_path):
    entry = {**server.entry, "proxy-url": f"socks5://127.0.0.1:{server.port}"}

    with pytest.raises(NoLogin, match="cannot use a socks5 proxy"):
        async with connect(Login(write_kubeconfig(tmp_path / "c", entry, {}))):
            pass
