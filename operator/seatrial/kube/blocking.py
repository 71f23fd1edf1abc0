"""The command line's synchronous calls."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from seatrial.kube.connection import Connection
from seatrial.kube.errors import Expired, NotFound, Unavailable, error_from
from seatrial.kube.objects import name_of, uid_of
from seatrial.kube.resources import Resource, api_root
from seatrial.model.base import Json

_PAGE_SIZE = 500
_WATCH_SECONDS = 60
_RECONNECTS = 60
_AS_SEATRIAL = {"fieldManager": "seatrial"}
_ONLY_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


class BlockingClient:
    def __init__(
        self,
        kubeconfig: Path | None = None,
        context: str | None = None,
        unattended_seconds: float | None = None,
    ) -> None:
        self._connection = Connection(kubeconfig, context, unattended_seconds)
        self.namespace = self._connection.access.namespace

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json:
        return self._json("GET", resource.path(namespace, name))

    def items(
        self,
        resource: Resource,
        namespace: str | None = None,
        *,
        labels: str | None = None,
        metadata_only: bool = False,
    ) -> list[Json]:
        """With no namespace, those of all."""
        found: list[Json] = []
        params = {"labelSelector": labels, "limit": _PAGE_SIZE}
        headers = {"Accept": _ONLY_METADATA} if metadata_only else {}
        while True:
            page = self._json("GET", resource.path(namespace), params=params, headers=headers)
            found += page["items"] or []
            if not (token := page["metadata"].get("continue")):
                return found
            params["continue"] = token

    def is_namespaced(self, group: str, plural: str) -> bool | None:
        """None if the cluster has no such resource."""
        try:
            listed = self._json("GET", f"/apis/{group}")["versions"] if group else []
        except NotFound:
            return None
        roots = [api_root(each["groupVersion"]) for each in listed] or [api_root("v1")]
        served = (each for root in roots for each in self._json("GET", root)["resources"] or [])
        return next((bool(each["namespaced"]) for each in served if each["name"] == plural), None)

    def apply(self, resource: Resource, obj: Json) -> None:
        self._patch(resource, obj, obj, "application/apply-patch+yaml")

    def patch(self, resource: Resource, obj: Json, changes: Json) -> Json:
        return self._patch(resource, obj, changes, "application/merge-patch+json")

    def delete(self, resource: Resource, obj: Json) -> None:
        """Only as it was read: raises Conflict if it has changed. One that is gone is fine."""
        as_read = {"uid": uid_of(obj), "resourceVersion": obj["metadata"]["resourceVersion"]}
        with suppress(NotFound):
            self._json("DELETE", _path(resource, obj), json={"preconditions": as_read})

    def follow(self, resource: Resource, namespace: str | None, name: str) -> Iterator[Json]:
        """The object now, and after each change. Raises NotFound once it is deleted."""
        failures = 0
        while True:
            try:
                for obj in self._changes(resource, namespace, name):
                    failures = 0
                    yield obj
            except (Unavailable, Expired):
                if (failures := failures + 1) > _RECONNECTS:
                    raise
            time.sleep(1)

    def _changes(self, resource: Resource, namespace: str | None, name: str) -> Iterator[Json]:
        path, named = resource.path(namespace), {"fieldSelector": f"metadata.name={name}"}
        # A watch with no version begins from a cache, which may hold the verdict before an edit.
        listed = self._json("GET", path, params=named)
        if not listed["items"]:
            raise NotFound(f"{resource.kind} {name} was deleted")
        yield listed["items"][0]
        version = listed["metadata"]["resourceVersion"]
        params = {**named, "watch": "true", "resourceVersion": version}
        params["timeoutSeconds"] = str(_WATCH_SECONDS)
        response = self._connection.request("GET", path, _WATCH_SECONDS, params=params, stream=True)
        # A proxy may end the stream within a line, even within a character.
        cut_short = suppress(json.JSONDecodeError, UnicodeDecodeError)
        with response, self._connection.explaining(), cut_short:
            for line in response.iter_lines(chunk_size=None):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise error_from(event["object"].get("code", 500), json.dumps(event["object"]))
                if event["type"] == "DELETED":
                    raise NotFound(f"{resource.kind} {name} was deleted")
                yield event["object"]

    def _patch(self, resource: Resource, obj: Json, body: Json, content_type: str) -> Json:
        path, headers = _path(resource, obj), {"Content-Type": content_type}
        return self._json("PATCH", path, params=_AS_SEATRIAL, headers=headers, json=body)

    def _json(self, method: str, path: str, **options: Any) -> Json:
        response = self._connection.request(method, path, **options)
        with suppress(ValueError):
            reply = response.json()
            # All that the server itself sends has a kind, unlike what it passes on from a kubelet.
            if isinstance(reply, dict) and ("kind" in reply or "/proxy/" in path):
                return reply
        raise Unavailable(f"{self._connection.address} does not answer as a Kubernetes API server")


def _path(resource: Resource, obj: Json) -> str:
    return resource.path(obj["metadata"].get("namespace"), name_of(obj))
