"""What a kubeconfig's user shows to the server, from its files or from its exec plugin."""

import json
import os
import subprocess
import sys
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, ValidationError

from seatrial.kube.errors import NoLogin
from seatrial.kube.kubeconfig import Access, Plugin, Server, User
from seatrial.model.base import Json, Model

_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


@dataclass(frozen=True)
class Credential:
    authorization: str | None = field(default=None, repr=False)
    certificate: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
    expires: datetime | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= datetime.now(UTC)


class _Issued(Model):
    token: str | None = None
    client_certificate_data: bytes | None = None
    client_key_data: bytes | None = None
    expiration_timestamp: AwareDatetime | None = None


class _Reply(Model):
    status: _Issued


def credential_of(access: Access, unattended_seconds: float | None = None) -> Credential:
    """With `unattended_seconds`, a plugin gets that long, and may neither ask nor tell."""
    user = access.user
    own = Credential(
        _authorization(user),
        user.client_certificate_data or _content(user.client_certificate),
        user.client_key_data or _content(user.client_key),
    )
    if user.exec is None or own.authorization or own.certificate:
        return own
    issued = _ask(user.exec, access.server, unattended_seconds)
    return Credential(
        _bearer(issued.token),
        issued.client_certificate_data,
        issued.client_key_data,
        issued.expiration_timestamp,
    )


def authority_of(server: Server) -> bytes | None:
    return server.certificate_authority_data or _content(server.certificate_authority)


def _authorization(user: User) -> str | None:
    try:
        if token := _content(user.token_file):
            return _bearer(token.decode(errors="replace"))
    except NoLogin:
        if not user.token:  # kubectl falls back on it
            raise
    if user.token:
        return _bearer(user.token)
    if user.username:
        return "Basic " + b64encode(f"{user.username}:{user.password}".encode()).decode()
    if provider := user.auth_provider:
        if provider.name != "oidc":  # kubectl dropped the others in 1.26
            raise NoLogin(f"the auth-provider {provider.name} is retired. Use its exec plugin")
        return _bearer(provider.config.get("id-token"))
    return None


def _bearer(token: object) -> str | None:
    text = str(token or "").strip()
    if not (text.isascii() and text.isprintable()):  # a library's complaint would quote it
        raise NoLogin("the login's token has a line break or another character that no token has")
    return f"Bearer {text}" if text else None


def _content(file: str | None) -> bytes | None:
    try:
        return Path(file).read_bytes() if file else None
    except OSError as problem:
        raise NoLogin(f"cannot read {file}, which the login needs: {problem.strerror}") from None


def _ask(plugin: Plugin, server: Server, unattended_seconds: float | None) -> _Issued:
    subject = f"the kubeconfig's credential plugin {plugin.command}"
    has_terminal = not unattended_seconds and sys.stdin is not None and sys.stdin.isatty()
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
            stderr=subprocess.DEVNULL if unattended_seconds else None,
            timeout=unattended_seconds,
            check=True,
        )
        issued = _Reply.model_validate_json(reply.stdout).status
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
    shared = {"server", "tls_server_name", "insecure_skip_tls_verify", "proxy_url"}
    info = server.model_dump(by_alias=True, include=shared, exclude_defaults=True)
    if authority := authority_of(server):
        info["certificate-authority-data"] = b64encode(authority).decode()
    for each in server.extensions:
        if each.get("name") == _PLUGIN_EXTENSION:
            info["config"] = each.get("extension")
    return info
