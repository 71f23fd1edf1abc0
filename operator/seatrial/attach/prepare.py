"""Checks that an AttachLatencyProbe can run, and looks up its StorageClass. Creates nothing.

A check that fails raises Blocked, which puts the reason and the remedy in the probe's status.
"""

import logging

from seatrial.attach.facts import Facts
from seatrial.kube.objects import name_of
from seatrial.kube.resources import PODS, STORAGE_CLASSES
from seatrial.model.attach import AttachSpec, Observe
from seatrial.model.base import ROLE_LABEL, Json
from seatrial.model.codes.attach import AttachCode
from seatrial.model.codes.common import CommonCode
from seatrial.model.quantity import parse_quantity
from seatrial.model.selector import as_text
from seatrial.model.verdict import counted
from seatrial.runtime.classes import find_class
from seatrial.runtime.errors import Blocked, missing_grant
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)

_MIN_BYTES = 2**20
# ext4 needs 16 KiB per file by default. Refuse only far less, since other filesystems are denser.
_MIN_BYTES_PER_FILE = 1024


async def prepare(run: Run[AttachSpec]) -> Facts:
    spec = run.spec
    if spec.observe:
        await _check_observable(run, spec.observe)
        facts = await _facts(run, await _find_class(run) if spec.storage_class_name else None)
        if spec.interval is not None and (last := run.status.run):
            # An interrupted run has lost what it saw, so its whole duration counts as unwatched.
            facts.unwatched_since = last.finished_at or last.started_at
        return facts
    _check_size(spec)
    storage_class = await _find_class(run)
    _check_disposable(spec, storage_class)
    facts = await _facts(run, storage_class)
    facts.planned = spec.iterations * spec.concurrency
    facts.retains = storage_class.get("reclaimPolicy") == "Retain"
    log.debug("Probing the StorageClass %s, of the driver %s", facts.storage_class, facts.driver)
    return facts


def observed_namespaces(run: Run[AttachSpec], observe: Observe) -> list[str]:
    return list(dict.fromkeys(observe.namespaces or [run.owner.namespace]))


def observed_selector(observe: Observe) -> str:
    """The label selector for observed pods. It leaves out the pods that Seatrial creates."""
    asked = as_text(observe.selector.to_json()) if observe.selector else ""
    return ",".join(filter(None, [asked, f"!{ROLE_LABEL}"]))


def missing_observer_grant(run: Run[AttachSpec], namespaces: list[str], why: object) -> Blocked:
    flags = " ".join(f"--observe {each}" for each in namespaces if each != run.owner.namespace)
    return missing_grant(run.owner.namespace, why, flags)


async def _find_class(run: Run[AttachSpec]) -> Json:
    name = run.spec.storage_class_name
    return await find_class(run.cluster, STORAGE_CLASSES, name, field="spec.storageClassName")


async def _facts(run: Run[AttachSpec], storage_class: Json | None) -> Facts:
    version = await run.cluster.client.server_version()
    if storage_class is None:
        return Facts(version)
    binding_mode = storage_class.get("volumeBindingMode")
    return Facts(version, name_of(storage_class), storage_class["provisioner"], binding_mode)


async def _check_observable(run: Run[AttachSpec], observe: Observe) -> None:
    try:
        observed_selector(observe)
    except ValueError as problem:
        field = "spec.observe.selector"
        raise Blocked(
            CommonCode.INVALID_SPEC, field, f"{field}: {problem}.", "Correct it."
        ) from None
    namespaces = observed_namespaces(run, observe)
    if closed := [it for it in namespaces if not await run.owner.runner.may("watch", PODS, it)]:
        raise missing_observer_grant(run, closed, f"it may not watch pods in {', '.join(closed)}")


def _check_size(spec: AttachSpec) -> None:
    size = parse_quantity(spec.size)
    if size < _MIN_BYTES:
        raise Blocked(
            AttachCode.VOLUME_TOO_SMALL,
            "spec.size",
            f"A size of {spec.size} is less than 1Mi.",
            "Set spec.size to a value such as 100Mi or 1Gi. The suffix m means thousandths of a"
            " byte.",
        )
    if spec.files and spec.files * _MIN_BYTES_PER_FILE > size:
        raise Blocked(
            AttachCode.VOLUME_TOO_SMALL,
            "spec.files",
            f"A volume of {spec.size} is too small for {counted(spec.files, 'file')}.",
            "Raise spec.size or lower spec.files: ext4 has room for about 65,000 files per GiB.",
        )
    # The filesystem needs room of its own.
    if spec.io and 2 * spec.io.writes * spec.io.write_bytes > size:
        raise Blocked(
            AttachCode.VOLUME_TOO_SMALL,
            "spec.io",
            f"A volume of {spec.size} is too small for {counted(spec.io.writes, 'write')} of"
            f" {spec.io.write_bytes:,} bytes.",
            "Raise spec.size, or lower spec.io.writes.",
        )


def _check_disposable(spec: AttachSpec, storage_class: Json) -> None:
    """Refuse a StorageClass whose volumes cannot be created and deleted freely."""
    name = name_of(storage_class)
    if storage_class["provisioner"] == "kubernetes.io/no-provisioner":
        raise Blocked(
            AttachCode.CLASS_CANNOT_PROVISION,
            f"StorageClass/{name}",
            f"The class {name} has no provisioner, so a probe would use up PersistentVolumes that"
            " were created by hand.",
            "Set spec.storageClassName to a class that provisions volumes dynamically.",
        )
    if storage_class.get("reclaimPolicy") == "Retain" and not spec.allow_retain:
        raise Blocked(
            AttachCode.CLASS_RETAINS_VOLUMES,
            f"StorageClass/{name}",
            f"The class {name} retains volumes, so each run would leave paid disks behind.",
            "Use a class with reclaimPolicy Delete, or set spec.allowRetain.",
        )
