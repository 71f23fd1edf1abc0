"""Reads a user's credential from files or from an exec plugin, and builds the TLS context."""

import json
import math
import os
import ssl
import subprocess
import sys
import tempfile
import time
from base64 import b64encode
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from pydantic import AwareDatetime, ValidationError
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from seatrial.kube.errors import NoLogin
from seatrial.kube.kubeconfig import Access, Plugin, Server, User
from seatrial.model.base import Json, Model

_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


@dataclass(frozen=True)
class Credential:
    authorization: str | None = field(default=None, repr=False)
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
    seconds: float | None = None
    """How long a plugin's credential is valid. None for one that was read from a file."""


class _PluginStatus(Model):
    token: str | None = None
    client_certificate_data: bytes | None = None
    client_key_data: bytes | None = None
    expiration_timestamp: AwareDatetime | None = None


class _ExecCredential(Model):
    status: _PluginStatus


def credential_of(
    access: Access, plugin_seconds: float | None = None, *, quiet: bool = False
) -> Credential:
    """Like kubectl, run the user's plugin only if the kubeconfig gives no other credential."""
    user = access.user
    from_files = Credential(
        _authorization(user),
        user.client_certificate_data or _content(user.client_certificate),
        user.client_key_data or _content(user.client_key),
    )
    if user.exec is None or from_files.authorization or from_files.certificate:
        return from_files
    issued = _run_plugin(user.exec, access.server, plugin_seconds, quiet)
    expiry = issued.expiration_timestamp
    return Credential(
        _bearer(issued.token),
        issued.client_certificate_data,
        issued.client_key_data,
        expiry.timestamp() - time.time() if expiry else math.inf,
    )


def tls_context(server: Server, credential: Credential) -> ssl.SSLContext:
    """It trusts only the kubeconfig's certificate authority, if that names one."""
    insecure = server.insecure_skip_tls_verify
    return _tls_context(_authority(server), insecure, credential.certificate, credential.key)


@lru_cache(maxsize=1)  # connections are pooled by context, so a renewed token keeps them
def _tls_context(
    authority: bytes | None, insecure: bool, certificate: bytes | None, key: bytes | None
) -> ssl.SSLContext:
    try:
        # ssl takes only ASCII, and a bundle's comments may have other characters.
        context = ssl.create_default_context(
            cadata=authority.decode("ascii", errors="ignore") if authority else None
        )
    except (ssl.SSLError, ValueError):
        raise NoLogin("the login's certificate authority is not a PEM certificate") from None
    if not authority:  # Python on a Mac does not see the system's authorities
        context.load_verify_locations(DEFAULT_CA_BUNDLE_PATH)
    # Python 3.13 rejects the CA certificates of many older clusters, which kubectl accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if certificate:
        try:
            with tempfile.TemporaryDirectory() as private:  # ssl loads a key only from a file
                pair = Path(private, "pair.pem")
                pair.write_bytes(b"\n".join([certificate, key or b""]))
                context.load_cert_chain(pair, password="")
        except ssl.SSLError:
            raise NoLogin("the login's client certificate and key are no PEM pair") from None
        except OSError as problem:
            raise NoLogin(f"cannot load the login's client certificate: {problem}") from None
    return context


def _authority(server: Server) -> bytes | None:
    return server.certificate_authority_data or _content(server.certificate_authority)


def _authorization(user: User) -> str | None:
    try:
        if token := _content(user.token_file):
            return _bearer(token.decode("latin-1"))
    except NoLogin:
        if not user.token:  # like kubectl, use `token` when `tokenFile` cannot be read
            raise
    if user.token:
        return _bearer(user.token)
    if user.username:
        return "Basic " + b64encode(f"{user.username}:{user.password}".encode()).decode()
    if provider := user.auth_provider:
        if provider.name != "oidc":  # the only one that kubectl still has
            raise NoLogin(f"the auth-provider {provider.name} is retired. Use its exec plugin")
        return _bearer(provider.config.get("id-token"))
    return None


def _bearer(token: object) -> str | None:
    text = str(token or "").strip()
    if not (text.isascii() and text.isprintable()):  # the HTTP library's error would quote it
        raise NoLogin("the login's token has a line break or another character that no token has")
    return f"Bearer {text}" if text else None


def _content(file: str | None) -> bytes | None:
    try:
        return Path(file).read_bytes() if file else None
    except OSError as problem:
        raise NoLogin(f"cannot read {file}, which the login needs: {problem.strerror}") from None


def _run_plugin(
    plugin: Plugin, server: Server, seconds: float | None, quiet: bool
) -> _PluginStatus:
    subject = f"the kubeconfig's credential plugin {plugin.command}"
    has_terminal = not quiet and sys.stdin is not None and sys.stdin.isatty()
    if plugin.interactive_mode == "Always" and not has_terminal:
        raise NoLogin(f"{subject} needs a terminal as standard input")
    interactive = has_terminal and plugin.interactive_mode != "Never"
    cluster = {"cluster": _cluster_info(server)} if plugin.provide_cluster_info else {}
    spec = {"interactive": interactive, **cluster}
    request = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    variables = {each.name: each.value for each in plugin.env}
    try:
        reply = subprocess.run(
            [plugin.command, *plugin.args],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            timeout=seconds,
            check=True,
        )
        issued = _ExecCredential.model_validate_json(reply.stdout).status
    except OSError as problem:
        message = f"cannot run {subject}: {problem.strerror}. {plugin.install_hint}"
        raise NoLogin(message.rstrip()) from None
    except subprocess.CalledProcessError as problem:
        raise NoLogin(f"{subject} failed with exit code {problem.returncode}") from None
    except subprocess.TimeoutExpired:
        raise NoLogin(f"{subject} did not answer in time") from None
    except ValidationError:
        raise NoLogin(f"{subject} printed no ExecCredential") from None
    except ValueError as problem:
        raise NoLogin(f"cannot run {subject}: {problem}") from None
    if not issued.token and not (issued.client_certificate_data and issued.client_key_data):
        raise NoLogin(f"{subject} gave neither a token nor a certificate with its key")
    return issued


def _cluster_info(server: Server) -> Json:
    """What a plugin with `provideClusterInfo` is told about the cluster."""
    shared = {"server", "tls_server_name", "insecure_skip_tls_verify", "proxy_url"}
    info = server.model_dump(by_alias=True, include=shared, exclude_defaults=True)
    if authority := _authority(server):
        info["certificate-authority-data"] = b64encode(authority).decode()
    for each in server.extensions:
        if each.get("name") == _PLUGIN_EXTENSION:
            info["config"] = each.get("extension")
    return info
