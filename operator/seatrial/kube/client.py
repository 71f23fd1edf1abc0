"""The operator's API client. It works for any kind, and takes and returns plain dicts."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial

import aiohttp
import tenacity
from kubernetes.aio.client import ApiClient

from seatrial.kube.discovery import Discovery
from seatrial.kube.errors import Conflict, NotFound, Unavailable, UnknownKind
from seatrial.kube.login import CONNECT_SECONDS, Login
from seatrial.kube.objects import name_of, trimmed, uid_of
from seatrial.kube.resources import ACCESS_REVIEWS, CRDS, NAMESPACES, PODS, Resource
from seatrial.kube.session import open_session
from seatrial.kube.single_flight import SingleFlight
from seatrial.kube.transport import JSON, REQUEST_SECONDS, Params, Transport, lines_of, retried
from seatrial.model.base import Json

MANAGER = "seatrial"
_JSON_PATCH = {"Content-Type": "application/json-patch+json"}
_PAGE_SIZE = 500
_METADATA = JSON + ";as={};g=meta.k8s.io;v=v1"


@dataclass(frozen=True)
class Query:
    """Which objects to list or watch."""

    resource: Resource
    namespace: str | None = None
    labels: str | None = None
    fields: str | None = None
    metadata_only: bool = False
    transform: Callable[[Json], Json] = trimmed
    """Applied to each object as it arrives, to drop the fields that are not needed."""
    changes_only: bool = False
    """If set, an informer caches nothing, and only reports the changes after it has opened."""

    @property
    def params(self) -> Params:
        return {"labelSelector": self.labels, "fieldSelector": self.fields}


@dataclass(frozen=True)
class Client:
    _http: Transport
    kinds: Discovery
    _reviews: SingleFlight[Json] = field(default_factory=SingleFlight, compare=False)

    @property
    def user(self) -> str | None:
        return self._http.user

    def acting_as(self, namespace: str, account: str) -> "Client":
        """A client that impersonates that ServiceAccount, over the same connections."""
        user = f"system:serviceaccount:{namespace}:{account}"
        return replace(self, _http=replace(self._http, user=user))

    async def server_version(self) -> str:
        return str((await self._http.call("GET", "/version"))["gitVersion"])

    async def server_time(self) -> datetime:
        """The API server's clock, to the second. This machine's stands in if a proxy hides it."""
        limit = aiohttp.ClientTimeout(total=REQUEST_SECONDS, sock_connect=CONNECT_SECONDS)

        async def attempt() -> Json:
            async with self._http.open("GET", "/version", None, None, None, limit) as response:
                return {"date": response.headers.get("Date", "")}

        try:
            return parsedate_to_datetime((await retried(attempt))["date"]).replace(tzinfo=UTC)
        except ValueError:
            return datetime.now(UTC).replace(microsecond=0)

    async def may(
        self, verb: str, resource: Resource, namespace: str | None, subresource: str = ""
    ) -> bool:
        """Whether RBAC allows the request, like `kubectl auth can-i`."""
        attributes = {
            "verb": verb,
            "group": resource.group,
            "resource": resource.plural,
            "subresource": subresource,
            "namespace": namespace or "",
        }
        ask = partial(
            self.create, ACCESS_REVIEWS, None, {"spec": {"resourceAttributes": attributes}}
        )
        # Resources that start together all ask for the same rights.
        review = await self._reviews.join((self.user, *attributes.values()), ask)
        return bool(review["status"]["allowed"])

    async def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        try:
            return await self._http.call("GET", resource.path(namespace, name))
        except NotFound as problem:
            # Cleanup is skipped when a CRD or a namespace is gone, so only the API server's own 404
            # may count as that, and not a proxy's.
            if isinstance(problem, UnknownKind) and resource in (CRDS, NAMESPACES):
                raise Unavailable(str(problem)) from None
            return None

    async def list_all(self, query: Query) -> tuple[list[Json], str]:
        """The objects, read in pages, and the resource version to watch from."""
        items: list[Json] = []
        async for page in self.pages(query):
            items.extend(map(query.transform, page["items"] or []))
        return items, page["metadata"]["resourceVersion"]

    async def list_cached(self, query: Query, not_older_than: str) -> list[Json]:
        """List from the API server's cache, which can find the pods of one node cheaply.

        For a paged or fully current list, servers before 1.31 read all the objects from etcd.
        """
        freshness = {"resourceVersion": not_older_than, "resourceVersionMatch": "NotOlderThan"}
        path = query.resource.path(query.namespace)
        reply = await self._http.call("GET", path, {**query.params, **freshness})
        return [query.transform(item) for item in reply["items"] or []]

    async def pages(self, query: Query) -> AsyncIterator[Json]:
        """Yield a list page by page. Raises Expired if the caller takes minutes between pages."""
        path = query.resource.path(query.namespace)
        accept = _METADATA.format("PartialObjectMetadataList") if query.metadata_only else JSON
        cursor = None
        while True:
            params = {**query.params, "limit": _PAGE_SIZE, "continue": cursor}
            page = await self._http.call("GET", path, params, headers={"Accept": accept})
            yield page
            if not (cursor := page["metadata"].get("continue")):
                return

    async def create(
        self, resource: Resource, namespace: str | None, body: Json, *, dry_run: bool = False
    ) -> Json:
        """POST. If a reply is lost, the retry raises AlreadyExists: see `runtime.owner`."""
        body = {"apiVersion": resource.api_version, "kind": resource.kind, **body}
        return await self._http.call(
            "POST", resource.path(namespace), _write_options(dry_run), body
        )

    async def create_at_most_once(
        self, resource: Resource, namespace: str | None, body: Json
    ) -> Json:
        """A POST that is not retried if the server may have carried it out.

        This is for an object that may delete itself, like a Job, which a retry would run twice.
        """
        path, options = resource.path(namespace), _write_options(dry_run=False)
        return await self._http.call("POST", path, options, body, at_most_once=True)

    async def update(self, resource: Resource, obj: Json) -> Json:
        """PUT, which raises Conflict unless `obj` has the current resource version."""
        path = resource.path(obj["metadata"].get("namespace"), name_of(obj))
        return await self._http.call("PUT", path, body=obj)

    async def patch(
        self,
        resource: Resource,
        obj: Json,
        changes: Json,
        *,
        manager: str = MANAGER,
        dry_run: bool = False,
    ) -> Json:
        """A merge patch. It names the UID, so it cannot change a newer object of that name."""
        path = resource.path(obj["metadata"].get("namespace"), name_of(obj))
        changes = {**changes, "metadata": {**changes.get("metadata", {}), "uid": uid_of(obj)}}
        headers = {"Content-Type": "application/merge-patch+json"}
        params = {**_write_options(dry_run), "fieldManager": manager}
        return await self._http.call("PATCH", path, params, changes, headers)

    async def apply(
        self, resource: Resource, existing: Json, body: Json, *, dry_run: bool = False
    ) -> Json:
        """Server-side apply. It names the UID, so it raises Conflict if `existing` is gone."""
        path = resource.path(existing["metadata"].get("namespace"), name_of(existing))
        body = {**body, "metadata": {**body["metadata"], "uid": uid_of(existing)}}
        params = {**_write_options(dry_run), "force": "true"}
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return await self._http.call("PATCH", path, params, body, headers)

    async def json_patch(self, resource: Resource, obj: Json, operations: list[Json]) -> Json:
        """With no operations it sends nothing."""
        if not operations:
            return obj
        path = resource.path(obj["metadata"].get("namespace"), name_of(obj))
        return await self._http.call(
            "PATCH", path, {"fieldManager": MANAGER}, operations, _JSON_PATCH
        )

    async def replace_status(self, resource: Resource, obj: Json, status: Json) -> str:
        """Returns the new resource version. Raises NotFound if the object with this UID is gone.

        Each request names the version that it replaces, so a delayed request, such as that of a
        leader that was frozen, cannot overwrite a later status.
        """
        path = resource.path(obj["metadata"].get("namespace"), name_of(obj)) + "/status"
        version = obj["metadata"]["resourceVersion"]

        async def attempt() -> Json:
            nonlocal version
            patch = [
                {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
                {"op": "add", "path": "/status", "value": status},
            ]
            try:
                return await self._http.call(
                    "PATCH", path, {"fieldManager": MANAGER}, patch, _JSON_PATCH
                )
            except Conflict:
                if (version := await self.version_of(resource, obj)) is None:
                    raise NotFound(f"{resource.kind} {name_of(obj)} has been deleted") from None
                raise

        on_conflict = tenacity.AsyncRetrying(retry=tenacity.retry_if_exception_type(Conflict))
        stored: Json = await on_conflict(attempt)
        return str(stored["metadata"]["resourceVersion"])

    async def version_of(self, resource: Resource, obj: Json) -> str | None:
        """None if the object with this UID is gone. It needs only the right to list."""
        namespace, name = obj["metadata"].get("namespace"), f"metadata.name={name_of(obj)}"
        found, _ = await self.list_all(Query(resource, namespace, fields=name, metadata_only=True))
        same = (each for each in found if uid_of(each) == uid_of(obj))
        return next((each["metadata"]["resourceVersion"] for each in same), None)

    async def delete(
        self,
        resource: Resource,
        obj: Json,
        *,
        propagation: str = "Background",
        grace_seconds: int | None = None,
        dry_run: bool = False,
    ) -> None:
        """Delete the object with this UID, never a newer one. It may already be gone."""
        path = resource.path(obj["metadata"].get("namespace"), name_of(obj))
        options = {
            "preconditions": {"uid": uid_of(obj)},
            "propagationPolicy": propagation,
            **({} if grace_seconds is None else {"gracePeriodSeconds": grace_seconds}),
            **({"dryRun": ["All"]} if dry_run else {}),
        }
        try:
            # The server reads dryRun from the body. The parameter makes it show in the audit log.
            await self._http.call("DELETE", path, {"dryRun": "All" if dry_run else None}, options)
        except (NotFound, Conflict):
            return

    @asynccontextmanager
    async def watch(
        self, query: Query, version: str, seconds: int
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """One watch request, as raw lines. `kube.informer` builds on it and resumes it."""
        params = {
            **query.params,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
            "timeoutSeconds": seconds,
        }
        accept = _METADATA.format("PartialObjectMetadata") if query.metadata_only else JSON
        path = query.resource.path(query.namespace)
        # The server ends the watch after `seconds`, so a connection that lasts longer is dead.
        timeout = aiohttp.ClientTimeout(total=seconds + 10, sock_connect=CONNECT_SECONDS)
        async with self._http.open(
            "GET", path, params, None, {"Accept": accept}, timeout
        ) as response:
            yield lines_of(response)

    @asynccontextmanager
    async def logs(
        self,
        namespace: str,
        pod: str,
        params: Params | None = None,
        *,
        quiet_seconds: float | None = None,
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """Follow a pod's log, as lines. `params` are PodLogOptions. It is not retried.

        A quiet log looks like a dead connection, so `quiet_seconds` of silence raise Unavailable.
        """
        path = PODS.path(namespace, pod) + "/log"
        params = {"follow": "true", **(params or {})}
        timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=quiet_seconds)
        async with self._http.open(
            "GET", path, params, None, {"Accept": "*/*"}, timeout
        ) as response:
            yield lines_of(response)


def _write_options(dry_run: bool) -> Params:
    # A dry run is as strict as kubectl, since a real write drops a misspelt field silently.
    options = {"dryRun": "All", "fieldValidation": "Strict"} if dry_run else {}
    return {"fieldManager": MANAGER, **options}


@asynccontextmanager
async def connect(
    login: Login, may_write: Callable[[], bool] = lambda: True
) -> AsyncIterator[Client]:
    """A client with a connection pool of its own."""
    async with ApiClient() as api:
        api.rest_client.pool_manager = open_session(login)  # the client closes it
        http = Transport(api, login, may_write)
        yield Client(http, Discovery(http))
