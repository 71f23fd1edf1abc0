"""How far three ways of timing an attach are from the driver's own record, in one run."""

import json
import random
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from benchmarks.harness.cluster import is_finished
from benchmarks.harness.labs import real_lab
from benchmarks.harness.table import Row, Scale
from seatrial.kube.objects import dig, uid_of
from seatrial.model.base import Json
from seatrial_lab.api import named
from seatrial_lab.fixtures.volumes import DRIVER
from seatrial_lab.lab import Lab

SAMPLES = 15
TARGET_RATIO = 20
PROBE = "Seatrial"


def poll(lab: Lab, took: dict[str, float], stop: threading.Event) -> None:
    """`while sleep 1; do kubectl get volumeattachments; done`, with a stopwatch."""
    first_seen: dict[str, float] = {}
    while not stop.wait(1):
        listing = lab.run("kubectl", "get", "volumeattachments", "--output=json").stdout
        now = time.monotonic()
        for each in json.loads(listing)["items"]:
            began = first_seen.setdefault(uid_of(each), now)
            if dig(each, "status", "attached"):
                took.setdefault(uid_of(each), now - began)


def read_timestamps(lab: Lab, took: dict[str, float]) -> None:
    """The only time that the API gives an attach is that of the write to its status."""
    with suppress(OSError):  # the lab's certificates go with the lab
        for _, each in lab.api().watch("VolumeAttachment"):
            if dig(each, "status", "attached") and uid_of(each) not in took:
                metadata = each["metadata"]
                written = max(
                    it["time"] for it in metadata["managedFields"] if it.get("subresource")
                )
                created = datetime.fromisoformat(metadata["creationTimestamp"])
                took[uid_of(each)] = (datetime.fromisoformat(written) - created).total_seconds()


def run_probe(lab: Lab, samples: int) -> list[Json]:
    # Delays of whole seconds would flatter the methods that count in whole seconds.
    rng = random.Random(1)
    delays = ",".join(["0s", *(f"{rng.randint(200, 5000)}ms" for _ in range(samples))])
    api = lab.api()
    knobs = {"provisioner": DRIVER, "parameters": {"attachDelay": delays}}
    api.create({**named("StorageClass", "known"), **knobs})
    spec = {"storageClassName": "known", "iterations": samples, "spread": "500ms"}
    probe = api.create({**named("AttachLatencyProbe", "accuracy", "seatrial"), "spec": spec})
    probe = api.wait(probe, is_finished, 900)
    return list(probe["status"]["results"]["iterations"])


def errors_ms(lab: Lab, samples: int) -> dict[str, list[float]]:
    polled: dict[str, float] = {}
    stamped: dict[str, float] = {}
    stop = threading.Event()
    poller = threading.Thread(target=poll, args=(lab, polled, stop), daemon=True)
    poller.start()
    threading.Thread(target=read_timestamps, args=(lab, stamped), daemon=True).start()
    starts = run_probe(lab, samples)
    stop.set()
    poller.join()
    # A pod's name ends in its place among the starts, and each start has one attachment.
    attaches = [it for it in lab.notes("storage") if it["operation"] == "attach"]
    uids = list(stamped)
    errors: dict[str, list[float]] = {
        PROBE: [],
        "`kubectl get` each second": [],
        "API timestamps": [],
    }
    for start in starts:
        serial = int(start["pod"].rpartition("-")[2])
        truth, uid = attaches[serial]["ended"] - attaches[serial]["began"], uids[serial]
        figures = (start["phasesMs"]["attach"] / 1000, polled.get(uid), stamped[uid])
        for found, seconds in zip(errors.values(), figures, strict=True):
            if seconds is not None:  # the loop can miss an attachment altogether
                found.append(abs(seconds - truth) * 1000)
    return errors


def run(scale: Scale) -> Iterator[Row]:
    with real_lab(nodes=1) as (lab, _):
        errors = errors_ms(lab, scale(SAMPLES))
    ours = statistics.fmean(errors[PROBE])
    for method, found in errors.items():
        what, mean = f"Mean error of {len(found)} attaches, by {method}", statistics.fmean(found)
        measured = f"{mean:.1f} ms (largest {max(found):.1f})"
        if method == PROBE:
            yield Row(what, measured)
        else:
            measured += f", {mean / ours:.0f} times Seatrial's"
            yield Row(what, measured, f"at least {TARGET_RATIO} times", mean >= TARGET_RATIO * ours)
