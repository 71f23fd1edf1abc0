"""Reads kubeconfig files, and chooses the cluster, user and namespace as kubectl does."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel
from urllib3.util import parse_url

from seatrial.kube.errors import NoLogin
from seatrial.kube.parsing import MAX_BYTES, Malformed, decoded, documents_in
from seatrial.model.base import Json
from seatrial.model.spelling import did_you_mean

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_STOCK_CONTEXTS = ("default", "kubernetes-admin@kubernetes")
"""The names that k3s and kubeadm give to the context of every cluster."""
_SCHEMES = ("http", "https", "socks5")


def _relative_to_kubeconfig(path: str, info: ValidationInfo) -> str:
    return str(info.context / path) if info.context else path


def _command_path(command: str, info: ValidationInfo) -> str:
    """A command with a slash is relative to the kubeconfig. Any other is looked up in PATH."""
    return _relative_to_kubeconfig(command, info) if os.sep in command else command


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("it has a line break or another control character")
    return text


def _url(text: str) -> str:
    """Checked here, since an HTTP library's error would quote the URL with any password in it."""
    url = text.strip() if "://" in text else f"https://{text.strip()}"
    with suppress(ValueError):
        if (parsed := parse_url(url)).host and parsed.scheme in _SCHEMES:
            return parsed.url
    raise ValueError("it is not a URL such as https://example.com:6443")


def _server_url(text: str) -> str:
    """Messages name the server, so a password in its URL is dropped."""
    return parse_url(_url(text))._replace(auth=None).url.rstrip("/")


def _proxy_url(text: str) -> str:
    return _url(text if "://" in text else f"http://{text}")


def _not_empty(data: bytes) -> bytes:
    """The decoder skips what is not Base64. An empty authority would mean the public ones."""
    if not data:
        raise ValueError("it is not Base64")
    return data


_Data = Annotated[Base64Bytes, AfterValidator(_not_empty)]
_Line = Annotated[str, AfterValidator(_printable)]
_File = Annotated[_Line, AfterValidator(_relative_to_kubeconfig)]


class _Entry(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"),
        validate_by_name=True,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: Any) -> Any:
        """Go writes what is unset as null or as an empty string."""
        if not isinstance(fields, dict):
            return fields
        return {key: value for key, value in fields.items() if value not in (None, "")}


class Variable(_Entry):
    name: str
    value: str = ""


class Plugin(_Entry):
    model_config = ConfigDict(alias_generator=to_camel)

    api_version: str
    command: Annotated[str, AfterValidator(_command_path)]
    args: list[str] = []
    env: list[Variable] = []
    install_hint: str = ""
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"
    provide_cluster_info: bool = False


class AuthProvider(_Entry):
    name: str
    config: Json = {}


class User(_Entry):
    token: str | None = None
    token_file: _File | None = Field(default=None, alias="tokenFile")
    client_certificate: _File | None = None
    client_certificate_data: _Data | None = None
    client_key: _File | None = None
    client_key_data: _Data | None = None
    username: str | None = None
    password: str = ""
    exec: Plugin | None = None
    auth_provider: AuthProvider | None = None
    acts_as: _Line | None = Field(default=None, alias="as")
    as_uid: _Line | None = None
    as_groups: list[_Line] = []
    as_user_extra: dict[str, list[_Line]] = {}


class Server(_Entry):
    server: Annotated[str, AfterValidator(_server_url)]
    certificate_authority: _File | None = None
    certificate_authority_data: _Data | None = None
    insecure_skip_tls_verify: bool = False
    tls_server_name: _Line | None = None
    proxy_url: Annotated[str, AfterValidator(_proxy_url)] | None = None
    extensions: list[Json] = []

    @model_validator(mode="after")
    def _is_either_verified_or_not(self) -> Self:
        authority = self.certificate_authority or self.certificate_authority_data
        if authority and self.insecure_skip_tls_verify:
            raise ValueError("it has both a certificate authority and insecure-skip-tls-verify")
        return self


class _Context(_Entry):
    cluster: str
    user: str | None = None
    namespace: str | None = None


class _Named(_Entry):
    """An entry of a list. It is validated only when used, so a broken one affects no other."""

    model_config = ConfigDict(extra="allow")

    name: str = ""


class _Document(_Entry):
    current_context: str | None = None
    clusters: list[_Named] = []
    contexts: list[_Named] = []
    users: list[_Named] = []


_EntryT = TypeVar("_EntryT", bound=_Entry)


@dataclass(frozen=True)
class Access:
    """A context with its cluster and user looked up."""

    server: Server
    user: User
    namespace: str
    context: str | None = None
    """None when the pod's own ServiceAccount is used."""

    @property
    def cluster_name(self) -> str:
        """What reports call the cluster: the context, or the server if that says more."""
        if self.context and self.context not in _STOCK_CONTEXTS:
            return self.context
        return self.server.server.partition("://")[2]


class Kubeconfigs:
    """The file of --kubeconfig, or else the files of $KUBECONFIG, or else ~/.kube/config.

    Of several files, the first that defines a name wins.
    """

    def __init__(self, flag: Path | None = None, *, skip_pipes: bool = False) -> None:
        """`skip_pipes` is for a second reading, which would wait for ever on a named pipe."""
        listed = [Path(each) for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]
        self._chosen = [flag] if flag else listed
        wanted = self._chosen or [Path("~/.kube/config")]
        # Path.expanduser raises for a user with no home directory, as in many containers.
        self._paths = [Path(os.path.expanduser(each)) for each in wanted]  # noqa: PTH111
        readable = filter(os.path.isfile, self._paths) if skip_pipes else self._paths
        self._documents = {path: found for path in readable if (found := _read(path))}

    @property
    def current_context(self) -> str | None:
        return next(filter(None, (it.current_context for it in self._documents.values())), None)

    def names(self, section: str) -> Mapping[str, tuple[Path, object]]:
        """The entries for `cluster`, `context` or `user`, each with its file."""
        return {
            entry.name: (path, getattr(entry, section, {}))
            for path, document in reversed(self._documents.items())
            for entry in getattr(document, f"{section}s")
        }

    def access(self, context: str | None = None) -> Access:
        name = context or self.current_context
        # Unlike kubectl, a mistyped $KUBECONFIG does not lead to the cluster that a CI job runs in.
        if not name and not self._chosen and _in_pod():
            return _pod_access()
        if not self._documents:
            places = " or ".join(map(str, self._paths))
            raise NoLogin(f"there is no kubeconfig at {places}. Set KUBECONFIG or --kubeconfig")
        if not name:
            known = ", ".join(sorted(self.names("context"))) or "none"
            raise NoLogin(f"the kubeconfig has no current context. Give --context; it has {known}")
        chosen = self._entry("context", name, _Context)
        return Access(
            self._entry("cluster", chosen.cluster, Server),
            self._entry("user", chosen.user, User) if chosen.user else User(),
            chosen.namespace or _default_namespace(),
            name,
        )

    def _entry(self, section: str, name: str, model: type[_EntryT]) -> _EntryT:
        entries = self.names(section)
        if name not in entries:
            raise NoLogin(f"the kubeconfig has no {section} {name!r}{did_you_mean(name, entries)}")
        path, body = entries[name]
        if sum(each.name == name for each in getattr(self._documents[path], f"{section}s")) > 1:
            raise NoLogin(f"the kubeconfig {path} has more than one {section} {name!r}")
        return _validated(model, body, path, f"the {section} {name!r} in {path}")


def _read(path: Path) -> _Document | None:
    try:
        with path.open("rb") as file:
            content = next(iter(documents_in(decoded(file.read(MAX_BYTES + 1)))), None)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as problem:
        raise NoLogin(f"cannot read the kubeconfig {path}: {problem.strerror}") from None
    except Malformed as problem:
        raise NoLogin(f"the kubeconfig {path} {problem}") from None
    return _validated(_Document, content or {}, path, f"the kubeconfig {path}")


def _validated(model: type[_EntryT], body: object, path: Path, subject: str) -> _EntryT:
    try:
        return model.model_validate(body, context=path.absolute().parent)
    except ValidationError as problem:
        first = problem.errors()[0]
        reason = "it is not a mapping" if first["type"] == "model_type" else first["msg"]
        reason = reason.removeprefix("Value error, ")
        parts = (f"{subject} is not valid", ".".join(map(str, first["loc"])), reason)
        raise NoLogin(": ".join(filter(None, parts))) from None


def _in_pod() -> bool:
    variables = ("KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")
    return all(map(os.environ.get, variables)) and (SERVICE_ACCOUNT / "token").is_file()


def _pod_access() -> Access:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    address = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    server = Server(server=address, certificate_authority=str(SERVICE_ACCOUNT / "ca.crt"))
    return Access(server, User(token_file=str(SERVICE_ACCOUNT / "token")), _default_namespace())


def _default_namespace() -> str:
    """In a pod, kubectl defaults to the pod's namespace even when it has a kubeconfig."""
    if not _in_pod():
        return "default"
    file = SERVICE_ACCOUNT / "namespace"
    own = file.read_text().strip() if file.is_file() else ""
    return os.environ.get("POD_NAMESPACE") or own or "default"
