"""A synchronous client for fixtures and tests, which names resources by their kind."""

import json
import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pykube
import requests

from seatrial.kube.errors import NotFound, Unavailable, UnknownKind, error_from
from seatrial.kube.resources import Resource, api_root
from seatrial.model.base import Json
from seatrial_lab.errors import LabError

_BUILT_IN = re.compile(r"v1|[a-z]+/.*|(?!gateway\.)[a-z.]+\.k8s\.io/.*")
_built_in_resources: dict[str, list[Resource]] = {}
"""By API version. Only CRDs come and go, so all clients of this process share what they found."""


class Api:
    def __init__(self, kubeconfig: Path, patience: float = 60) -> None:
        """While the API server is unavailable, requests are retried for `patience` seconds."""
        self._patience = patience
        self._http = pykube.HTTPClient(pykube.KubeConfig.from_file(str(kubeconfig)))
        self._http.session.trust_env = False
        self._resources: dict[str, Resource] = {}

    def get(self, kind: str, name: str, namespace: str | None = None) -> Json | None:
        try:
            return self._json("GET", self._resource(kind).path(namespace, name))
        except NotFound:
            return None

    def items(self, kind: str, namespace: str | None = None, **selectors: str) -> list[Json]:
        """`selectors` are labelSelector and fieldSelector."""
        items = self._json("GET", self._resource(kind).path(namespace), params=selectors)["items"]
        return [{"kind": kind, **item} for item in items]

    def create(self, obj: Json) -> Json:
        resource = self._resource(obj["kind"])
        path = resource.path(obj["metadata"].get("namespace"))
        return self._json("POST", path, json={"apiVersion": resource.api_version, **obj})

    def patch(self, obj: Json, changes: Json, subresource: str = "") -> Json:
        """Apply `changes` as a merge patch."""
        path = f"{self._path(obj)}/{subresource}".rstrip("/")
        headers = {"Content-Type": "application/merge-patch+json"}
        return self._json("PATCH", path, json=changes, headers=headers)

    def delete(self, obj: Json, **options: object) -> None:
        """`options` are DeleteOptions. An object that is gone is fine."""
        try:
            self.request("DELETE", self._path(obj), json=options)
        except NotFound:
            return

    def watch(
        self, kind: str, namespace: str | None = None, seconds: float = math.inf, **selectors: str
    ) -> Iterator[tuple[str, Json]]:
        """Yield each object as ADDED, and then each change. A broken watch starts over that way."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            params = {**selectors, "watch": "true", "timeoutSeconds": math.ceil(min(left, 3600))}
            try:
                path = self._resource(kind).path(namespace)
                with self.request(
                    "GET", path, params=params, stream=True, timeout=None
                ) as response:
                    for line in response.iter_lines(chunk_size=None):
                        if (event := json.loads(line))["type"] != "ERROR":
                            yield event["type"], event["object"]
            except (requests.RequestException, Unavailable):
                time.sleep(0.2)

    def wait(self, obj: Json, condition: Callable[[Json], object], seconds: float = 120) -> Json:
        """The object of that kind and name, once it exists and `condition` holds for it."""
        kind, name, latest = obj["kind"], obj["metadata"]["name"], None
        namespace = obj["metadata"].get("namespace")
        # A watch begins from a cache, which may not have the caller's last write yet.
        floor = _version(self.get(kind, name, namespace))
        for change, latest in self.watch(
            kind, namespace, seconds, fieldSelector=f"metadata.name={name}"
        ):
            if change != "DELETED" and _version(latest) >= floor and condition(latest):
                return latest
        state = json.dumps(latest.get("status")) if latest else "it does not exist"
        raise LabError(f"gave up waiting for {kind}/{name} after {seconds:.0f} s: {state}")

    def prefer(self, api_version: str) -> None:
        """Resolve kinds to this API version first. Raises NotFound if it is not served."""
        self._resources |= {each.kind: each for each in self._served_at(api_version)}

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return self._request(method, path, options)
            except (requests.ConnectionError, Unavailable):
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.2)

    def _request(self, method: str, path: str, options: dict[str, Any]) -> requests.Response:
        url = self._http.url + path
        response: requests.Response = self._http.session.request(
            method, url, **{"timeout": 60, **options}
        )
        if not response.ok:
            raise error_from(response.status_code, response.content)
        return response

    def _json(self, method: str, path: str, **options: Any) -> Json:
        reply: Json = self.request(method, path, **options).json()
        return reply

    def _path(self, obj: Json) -> str:
        metadata = obj["metadata"]
        return self._resource(obj["kind"]).path(metadata.get("namespace"), metadata["name"])

    def _resource(self, kind: str) -> Resource:
        if kind not in self._resources:
            for found in self._discover():
                if self._resources.setdefault(found.kind, found).kind == kind:
                    break
            else:
                raise UnknownKind(f"the lab has no kind {kind}")
        return self._resources[kind]

    def _discover(self) -> Iterator[Resource]:
        groups = self._json("GET", "/apis")["groups"]
        for version in ["v1", *(each["preferredVersion"]["groupVersion"] for each in groups)]:
            with suppress(NotFound):  # its last CRD has just been deleted
                yield from self._served_at(version)

    def _served_at(self, version: str) -> list[Resource]:
        resources = _built_in_resources.get(version) or [
            Resource(version, each["kind"], each["name"], each["namespaced"])
            for each in self._json("GET", api_root(version))["resources"]
            if "/" not in each["name"]
        ]
        if _BUILT_IN.fullmatch(version):
            _built_in_resources[version] = resources
        return resources


def _version(obj: Json | None) -> int:
    """Versions are opaque in general, but the lab's come from one etcd."""
    return int(obj["metadata"]["resourceVersion"]) if obj else 0


def named(kind: str, name: str, namespace: str | None = None) -> Json:
    """A minimal object, which is enough for `patch`, `delete` and `wait`."""
    return {
        "kind": kind,
        "metadata": {"name": name, **({"namespace": namespace} if namespace else {})},
    }
