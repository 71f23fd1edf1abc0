"""Asks the API server which kinds it serves, and whether they have a status."""

import asyncio
from functools import partial

import aiohttp

from seatrial.kube.errors import NotFound, Refused, UnknownKind
from seatrial.kube.replies import parse_reply
from seatrial.kube.resources import Resource, api_root
from seatrial.kube.transport import REQUEST_SECONDS, Transport, retried, transport_errors
from seatrial.model.base import Json

_MAX_SCHEMA_BYTES = 8 * 2**20


class Discovery:
    def __init__(self, http: Transport) -> None:
        self._http = http
        self._discovered: dict[tuple[str, str], Resource] = {}
        self._schemas: dict[str, tuple[Json, dict[str, bool]]] = {}
        """By API version: its entry in the OpenAPI index, and which kinds have a status."""
        self._reading_schema = asyncio.Lock()

    async def find(self, api_version: str, kind: str) -> Resource:
        """Look a kind up. Misses are not cached, so a CRD that is installed later is found."""
        if (api_version, kind) not in self._discovered:
            try:
                served = (await self._http.call("GET", api_root(api_version)))["resources"] or []
            except NotFound:
                served = []
            names = {each["name"] for each in served}
            for each in served:
                if "/" not in (plural := each["name"]):
                    has_status = f"{plural}/status" in names
                    found = Resource(
                        api_version, each["kind"], plural, each["namespaced"], has_status
                    )
                    self._discovered[api_version, found.kind] = found
        try:
            return self._discovered[api_version, kind]
        except KeyError:
            raise UnknownKind(f"the cluster has no kind {kind} in {api_version}") from None

    async def declares_status(self, resource: Resource) -> bool | None:
        """Whether the kind has a status, with or without a subresource. None if it is unknown."""
        if resource.has_status:
            return True
        version, root = resource.api_version, api_root(resource.api_version)
        try:
            # An entry holds a hash of its document, so an upgraded CRD is noticed.
            entry = (await self._http.call("GET", "/openapi/v3"))["paths"].get(root.lstrip("/"))
            if entry is None:
                return None
            async with self._reading_schema:  # one at a time, since parsing takes much memory
                if version not in self._schemas or self._schemas[version][0] != entry:
                    document = await retried(partial(self._openapi, root))
                    self._schemas[version] = entry, _statuses(document, resource)
        except Refused:
            return None
        return self._schemas[version][1].get(resource.kind)

    async def _openapi(self, root: str) -> Json:
        """The OpenAPI document of one API version, or an empty dict if it is too large."""
        path, timeout = f"/openapi/v3{root}", aiohttp.ClientTimeout(total=REQUEST_SECONDS)
        content = bytearray()
        async with self._http.open("GET", path, None, None, None, timeout) as response:
            with transport_errors():
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > _MAX_SCHEMA_BYTES:
                        return {}
        return parse_reply("GET", path, bytes(content))


def _statuses(document: Json, resource: Resource) -> dict[str, bool]:
    """Whether each kind of the group has a status. Kinds that allow any field are left out."""
    found = {}
    for schema in document.get("components", {}).get("schemas", {}).values():
        fields = schema.get("properties", {})
        if "status" in fields or (
            fields and not schema.get("x-kubernetes-preserve-unknown-fields")
        ):
            for each in schema.get("x-kubernetes-group-version-kind", []):
                if each["group"] == resource.group:
                    found[each["kind"]] = "status" in fields
    return found
