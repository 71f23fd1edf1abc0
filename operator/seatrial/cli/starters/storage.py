"""Proposes an AttachLatencyProbe for each StorageClass on which a probe leaves no volume behind."""

from collections import Counter
from collections.abc import Iterator

from seatrial.cli.starters.starter import Proposal, Skipped, Starter
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.objects import dig, name_of
from seatrial.kube.resources import STORAGE_CLASSES
from seatrial.model.attach import ATTACH_LATENCY_PROBE
from seatrial.model.base import Json

_DEFAULT = "storageclass.kubernetes.io/is-default-class"
_STARTS = 5


def propose(client: BlockingClient) -> Iterator[Proposal]:
    return probes_for(client.items(STORAGE_CLASSES))


def probes_for(classes: list[Json]) -> Iterator[Proposal]:
    if not classes:
        yield Skipped("storage", "the cluster has no StorageClass.")
        return
    usual = _usual_driver(classes)
    for each in classes:
        name, driver = name_of(each), each["provisioner"]
        if reason := _reason_to_skip(each):
            yield Skipped(f"the StorageClass {name}", reason)
            continue
        spec = {
            "storageClassName": name,
            "size": "1Gi",
            "iterations": _STARTS,
            "thresholds": {"podReadyP95": "20s"},
        }
        about = f"Starts a pod {_STARTS} times on one new volume of {name}, then deletes both."
        caution = (
            f"{driver} is not the cluster's usual driver. Check what its smallest volume costs."
        )
        yield Starter(
            ATTACH_LATENCY_PROBE, name, spec, about, caution=caution if driver != usual else None
        )


def _reason_to_skip(storage_class: Json) -> str | None:
    if storage_class["provisioner"] == "kubernetes.io/no-provisioner":
        return "it has no provisioner, so a probe would use up prepared volumes."
    if storage_class.get("reclaimPolicy") == "Retain":
        return "it retains volumes, so each run would leave a paid disk behind."
    return None


def _usual_driver(classes: list[Json]) -> str:
    """The driver of the default class, or else of most classes.

    Clouds also ship classes that have no driver, or whose smallest volume is a costly file server.
    """
    counts = Counter(each["provisioner"] for each in classes)

    def rank(each: Json) -> tuple[bool, bool, int]:
        is_default = dig(each, "metadata", "annotations", _DEFAULT) == "true"
        is_built_in = each["provisioner"].startswith("kubernetes.io/")
        return is_default, not is_built_in, counts[each["provisioner"]]

    return str(max(classes, key=rank)["provisioner"])
