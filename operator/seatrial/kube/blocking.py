"""The command line's synchronous API client, built on pykube-ng's objects and queries."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pykube
import tenacity
from pykube.exceptions import HTTPError

from seatrial.kube.blocking_adapter import MIN_REQUEST_SECONDS, LoginAdapter
from seatrial.kube.errors import Expired, NotFound, Unavailable
from seatrial.kube.login import Login
from seatrial.kube.objects import name_of, uid_of, version_of
from seatrial.kube.replies import error_in
from seatrial.kube.resources import Resource
from seatrial.model.base import Json

_PAGE_SIZE = 500
_REPLY_SECONDS = 30
_WATCH_SECONDS = 60
_RECONNECTS = 60
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
# A lost connection is an OSError. pykube-ng raises the last four for a line that is no event.
_BROKEN_WATCH = (Unavailable, Expired, OSError, ValueError, KeyError, AttributeError, HTTPError)


class BlockingClient:
    """Threads may share one. `timeout` limits the login and all requests together, in seconds.

    With `quiet`, a credential plugin may neither prompt nor print.
    """

    def __init__(
        self,
        kubeconfig: Path | None = None,
        context: str | None = None,
        timeout: float | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        plugin_seconds = None if timeout is None else max(timeout, MIN_REQUEST_SECONDS)
        self.login = Login(kubeconfig, context, plugin_seconds=plugin_seconds, quiet=quiet)
        self.namespace = self.login.namespace
        self.cluster_name = self.login.cluster_name
        self._adapter = LoginAdapter(self.login, self.seconds_left)
        self._api = self._pykube(_REPLY_SECONDS)

    def seconds_left(self) -> float:
        """What remains of the timeout. It is infinite if there is none."""
        return max(self._deadline - time.monotonic(), 0)

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json:
        path = f"{quote(name, safe='')}/{resource.subresource}"
        found: Json = _query(self._api, resource, namespace).get_by_name(path).obj
        return found

    def items(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: str | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> list[Json]:
        """List the objects of one namespace, or of all namespaces if none is given."""
        query = _query(self._api, resource, namespace).filter(
            selector=labels, field_selector=fields
        )
        headers = {"Accept": _ONLY_METADATA} if metadata_only else {}
        params = {"limit": _PAGE_SIZE}
        found: list[Json] = []
        while True:
            page = query.execute(params=params, headers=headers).json()
            found += page["items"] or []
            if not (token := page["metadata"].get("continue")):
                return found
            params["continue"] = token

    def is_namespaced(self, group: str, plural: str) -> bool | None:
        """None if the cluster has no such resource."""
        try:
            listed = self._api.get(version="/apis", url=group).json()["versions"] if group else []
        except NotFound:
            return None
        versions = [each["groupVersion"] for each in listed] or ["v1"]
        served = (
            it for each in versions for it in self._api.resource_list(each)["resources"] or []
        )
        return next((bool(each["namespaced"]) for each in served if each["name"] == plural), None)

    def apply(self, resource: Resource, obj: Json) -> None:
        """Server-side apply, for which pykube-ng has no method."""
        target = _class_for(resource)(self._api, obj).api_kwargs(
            params={"fieldManager": "seatrial"}
        )
        self._api.patch(
            **target, headers={"Content-Type": "application/apply-patch+yaml"}, json=obj
        )

    def patch(self, resource: Resource, obj: Json, changes: Json) -> Json:
        """A merge patch. The server takes the field manager's name from the User-Agent."""
        target = _class_for(resource)(self._api, obj)
        target.patch(changes)
        patched: Json = target.obj
        return patched

    def delete(self, resource: Resource, obj: Json) -> None:
        """Raises Conflict if the object has changed since it was read. It may already be gone."""
        target = _class_for(resource)(self._api, obj).api_kwargs()
        preconditions = {"uid": uid_of(obj), "resourceVersion": version_of(obj)}
        with suppress(NotFound):
            self._api.delete(**target, json={"preconditions": preconditions})

    def follow(self, resource: Resource, namespace: str | None, name: str) -> Iterator[Json]:
        """Yield the object now, and after each change. Raises NotFound once it is deleted."""
        api = self._pykube(_WATCH_SECONDS + _REPLY_SECONDS)
        named = _query(api, resource, namespace).filter(field_selector=f"metadata.name={name}")
        reconnecting = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            wait=tenacity.wait_fixed(1),
            stop=tenacity.stop_after_attempt(1 + _RECONNECTS),
            reraise=True,
        )
        deleted = NotFound(f"{resource.kind} {name} was deleted")
        while True:
            # A watch without a version starts from a cache, which may still hold the verdict from
            # before an edit. So list first.
            listed = reconnecting(lambda: named.execute(timeout=_REPLY_SECONDS).json())
            if not listed["items"]:
                raise deleted
            yield listed["items"][0]
            watch = named.watch(version_of(listed), params={"timeoutSeconds": _WATCH_SECONDS})
            with suppress(*_BROKEN_WATCH):
                for event in watch:
                    if event.type == "ERROR":
                        raise error_in(event.object.obj)
                    if event.type == "DELETED":
                        raise deleted
                    yield event.object.obj
            time.sleep(1)

    def _pykube(self, reply_seconds: float) -> Any:
        """A pykube-ng client. It is told only the address, and the adapter does the rest."""
        config = pykube.KubeConfig.from_url(self.login.address)
        api = pykube.HTTPClient(config, reply_seconds, http_adapter=self._adapter)
        api.session.trust_env = False  # or requests would send a password from ~/.netrc
        api.session.headers["Accept"] = "application/json"
        return api


class _Object(pykube.objects.APIObject):  # type: ignore[misc]
    """pykube-ng puts `name` and `namespace` into URLs as they are, so these are escaped."""

    @property
    def name(self) -> str:
        return quote(name_of(self.obj), safe="")

    @property
    def namespace(self) -> str | None:
        return _escaped(self.resource, self.metadata.get("namespace"))

    def set_obj(self, obj: Json) -> None:
        self.obj = obj  # without the deep copy, which fails for a deeply nested gate


def _class_for(resource: Resource) -> Any:
    """Like `pykube.object_factory`, but without its request for discovery."""
    place = {"version": resource.api_version, "endpoint": resource.plural, "resource": resource}
    return type(resource.kind, (_Object,), {"kind": resource.kind, **place})


def _query(api: Any, resource: Resource, namespace: str | None) -> Any:
    return _class_for(resource).objects(api, _escaped(resource, namespace))


def _escaped(resource: Resource, namespace: str | None) -> str | None:
    return quote(namespace, safe="") if resource.namespaced and namespace else None
