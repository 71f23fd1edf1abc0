"""Runs one trial with the operator's own code, but with no resource of its kind in the cluster.

A ConfigMap stands in for that resource: it owns the run's objects, and holds the heartbeat that the
prober watches. The status stays in memory, and every request is made as the user.
"""

import asyncio
import base64
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from seatrial.attach.trial import ATTACH
from seatrial.cli.checking.plan import Check
from seatrial.cli.checking.prober_rights import cluster_rights, namespaced_rights
from seatrial.cli.checking.programs import packed_programs
from seatrial.cli.checking.temporary import TemporaryObjects, new_name
from seatrial.ingress.judging.coverage import USAGE_REMEDY
from seatrial.ingress.measure import kinds_in_use
from seatrial.ingress.trial import INGRESS
from seatrial.kube.client import Client
from seatrial.kube.objects import name_of, uid_of
from seatrial.kube.resources import (
    CONFIG_MAPS,
    Resource,
)
from seatrial.model.base import API_VERSION, RUNNER, Json
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import IngressSpec
from seatrial.model.status import Status
from seatrial.pinning.trial import PINNING
from seatrial.pinning.workloads import PRIORITY_CLASS
from seatrial.runtime.cleanup import clean_up
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.lifecycle import run_once
from seatrial.runtime.locks import RunLocks
from seatrial.runtime.owner import Owner
from seatrial.runtime.pod_identity import DEFAULT_ID
from seatrial.runtime.run import AnyTrial, Run, TrialContext
from seatrial.runtime.status import StatusWriter
from seatrial.runtime.tasks import background, first_of

TRIALS: dict[str, tuple[AnyTrial, str]] = {
    ATTACH.model.name: (ATTACH, "seatrial.attach"),
    INGRESS.model.name: (INGRESS, "seatrial.ingress"),
    PINNING.model.name: (PINNING, "seatrial.pinning"),
}
"""By kind, the trial and the package that has its pods' programs."""

_VOLUME, _MOUNT, _ARCHIVE = "seatrial-programs", "/seatrial", "programs.zip"
_HEARTBEAT = "heartbeatAt"
_USAGE_REMEDY = (
    "If the kubelets sign their own certificates, give the check a manifest with"
    " spec.controller.insecureKubeletTLS. Otherwise run it as a cluster admin and without -n."
)


@dataclass(frozen=True)
class TrialRunner:
    """Runs the trials of one cluster."""

    objects: TemporaryObjects
    mounts_programs: bool
    """Whether the pods' image has only Python, and not Seatrial."""
    locks: RunLocks
    stop: asyncio.Event

    async def run(
        self, check: Check, namespace: str, show: Callable[[Status], None]
    ) -> Json | None:
        """Return the trial as a resource with its verdict, or None if `stop` was set first.

        Raises Blocked or KubeError if it cannot run. Either way, its objects are removed.
        """
        cluster, (trial, package) = self.objects.cluster, TRIALS[check.kind.name]
        if isinstance(check.spec, IngressSpec):
            trial = replace(trial, creates=kinds_in_use(check.spec))
        stand_in = {"metadata": {"name": new_name(), "namespace": namespace}}
        async with self.objects.create(CONFIG_MAPS, stand_in) as config_map:
            adapt = partial(adapt_pod, config_map, mounts_programs=self.mounts_programs)
            owner = Owner(cluster, config_map, check.kind.short_name, cluster.client, adapt)
            body = _as_resource(check, config_map)
            writer = _StatusInMemory(cluster.client, check, body, config_map, show)
            context = ReconcileContext(cluster, check.kind, body, owner=owner, status_writer=writer)
            async with (
                self._providing(trial, package, context, config_map),
                background(writer.run()),
            ):
                async with (
                    background(run_once(trial, self.locks, context)) as running,
                    background(self.stop.wait()) as stopped,
                ):
                    await first_of(running, stopped)
                if not writer.status.holds("Finished"):
                    for each in await clean_up(trial, context) if writer.status.run else []:
                        self.objects.warn(f"{each.message} {each.remedy}")
                    return None
        adapt_remedies(writer.status, mounts_programs=self.mounts_programs)
        return {**body, "status": writer.status.to_json()}

    @asynccontextmanager
    async def _providing(
        self, trial: AnyTrial, package: str, context: TrialContext, config_map: Json
    ) -> AsyncIterator[None]:
        """Create what an install would have provided, for the length of the block."""
        owner, spec = context.owner, context.spec
        owned = [_programs(config_map, package)] if self.mounts_programs else []
        outside: list[tuple[Resource, Json]] = []
        if isinstance(spec, IngressSpec):
            facts = await trial.prepare(Run(context))  # It tells which rights the prober needs.
            owned += namespaced_rights(config_map, trial, writes_secrets=facts.issues_certificates)
            outside = cluster_rights(config_map) if facts.reads_kubelets else []
        async with AsyncExitStack() as stack:
            for resource, obj in owned:
                await self.objects.require(resource, owner.namespace, "create", "delete")
                created = await owner.create(resource, obj)
                stack.push_async_callback(self.objects.delete, resource, created)
            for resource, obj in outside:
                await stack.enter_async_context(self.objects.create(resource, obj))
            yield


class _StatusInMemory(StatusWriter[Any]):
    """Shows each status to the user, stores only its heartbeat, and posts no Events."""

    def __init__(
        self,
        client: Client,
        check: Check,
        body: Json,
        config_map: Json,
        show: Callable[[Status], None],
    ) -> None:
        super().__init__(client, check.kind, body, lambda _: ())
        self._config_map, self._show = config_map, show
        self._heartbeat: str | None = None

    async def _send(self, document: Json) -> None:
        self._show(self.status)
        if (heartbeat := document.get(_HEARTBEAT)) not in (None, self._heartbeat):
            changes = {"data": {_HEARTBEAT: heartbeat}}
            await self._client.patch(CONFIG_MAPS, self._config_map, changes)
            self._heartbeat = heartbeat

    async def _announce(self, stored: Status) -> None:
        return


def adapt_pod(config_map: Json, pod: Json, *, mounts_programs: bool) -> Json:
    """Return a copy that uses the run's own objects in place of those of an install."""
    pod = deepcopy(pod)
    spec = pod["spec"]
    if spec.get("serviceAccountName") == RUNNER:
        spec["serviceAccountName"] = name_of(config_map)
    if spec.get("priorityClassName") == PRIORITY_CLASS:
        spec["priorityClassName"] = config_map["metadata"]["namespace"]
    if mounts_programs:
        source = {"name": _programs_name(config_map)}
        spec.setdefault("volumes", []).append({"name": _VOLUME, "configMap": source})
        spec["securityContext"] = {
            "runAsUser": DEFAULT_ID,  # A stock image would run as root.
            "runAsGroup": DEFAULT_ID,
            **spec["securityContext"],
        }
        for container in spec["containers"]:
            mount = {"name": _VOLUME, "mountPath": _MOUNT, "readOnly": True}
            container.setdefault("volumeMounts", []).append(mount)
            path = {"name": "PYTHONPATH", "value": f"{_MOUNT}/{_ARCHIVE}"}
            container.setdefault("env", []).append(path)
    return pod


def adapt_remedies(status: Status, *, mounts_programs: bool) -> None:
    """Say where the command, and not the cluster, may be the reason for a finding."""
    for each in status.findings:
        if each.code == IngressCode.PROBER_OVERLOADED and mounts_programs:
            each.remedy = (
                "The limit may be the prober itself, which ran as pure Python. Use --image for its"
                f" faster, compiled libraries. {each.remedy}"
            )
        elif USAGE_REMEDY in each.remedy:
            each.remedy = each.remedy.replace(USAGE_REMEDY, _USAGE_REMEDY)
        elif "seatrial grant" in each.remedy:
            each.remedy = f"This needs the operator. {each.remedy}"


def _as_resource(check: Check, config_map: Json) -> Json:
    """It has no namespace, so that a report can be the baseline of a later check."""
    metadata = {"name": check.name, "uid": uid_of(config_map), "generation": 1}
    return {
        "apiVersion": API_VERSION,
        "kind": check.kind.name,
        "metadata": {**metadata, "resourceVersion": "0"},
        "spec": check.spec.to_json(),
    }


def _programs_name(config_map: Json) -> str:
    return f"{name_of(config_map)}-programs"


def _programs(config_map: Json, package: str) -> tuple[Resource, Json]:
    """They have a ConfigMap of their own, or each heartbeat would store and send them again."""
    return CONFIG_MAPS, {
        "metadata": {"name": _programs_name(config_map)},
        "immutable": True,
        "binaryData": {_ARCHIVE: base64.b64encode(packed_programs(package)).decode()},
    }
