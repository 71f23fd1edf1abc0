"""The probe's synced writes against fio's, taking turns on the same volume. It needs fio."""

import json
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness.cluster import is_finished
from benchmarks.harness.labs import real_lab
from benchmarks.harness.table import Row, Scale
from seatrial.kube.objects import uid_of
from seatrial_lab.api import named
from seatrial_lab.errors import LabError
from seatrial_lab.fixtures.volumes import DRIVER, volume_folder

# With fewer writes, the p99 is mostly the other work of the moment when a turn begins.
PODS, WRITES, WRITE_BYTES = 15, 10_000, 4096
TOLERANCE = 0.2


def fio_ms(folder: Path) -> dict[int, float]:
    """By percentile. fio times a write and its sync apart, so the median write is added."""
    options = {
        "name": "fio",
        "directory": folder,
        "rw": "write",
        "ioengine": "sync",
        "fdatasync": 1,
        "bs": WRITE_BYTES,
        "size": WRITES * WRITE_BYTES,
        "unlink": 1,
        "output-format": "json",
    }
    printed = subprocess.check_output(["fio", *(f"--{key}={it}" for key, it in options.items())])
    (job,) = json.loads(printed)["jobs"]
    write, syncs = job["write"]["clat_ns"]["percentile"], job["sync"]["lat_ns"]["percentile"]
    return {each: (write["50.000000"] + syncs[f"{each}.000000"]) / 1e6 for each in (50, 99)}


def run(scale: Scale) -> Iterator[Row]:
    if not shutil.which("fio"):
        raise LabError("it needs fio")
    with real_lab(nodes=1) as (lab, _):
        api, by_attachment = lab.api(), {}
        # fio runs while the next pod waits for its volume.
        knobs = {"provisioner": DRIVER, "parameters": {"attachDelay": "4s"}}
        storage_class = api.create({**named("StorageClass", "fio"), **knobs})
        io = {"writes": WRITES, "writeBytes": WRITE_BYTES}
        spec = {"storageClassName": "fio", "iterations": scale(PODS), "spread": "0s", "io": io}
        probe = api.create({**named("AttachLatencyProbe", "fio", "seatrial"), "spec": spec})
        for _change, each in api.watch("VolumeAttachment", seconds=900):
            if uid_of(each) not in by_attachment:
                volume = each["spec"]["source"]["persistentVolumeName"]
                by_attachment[uid_of(each)] = fio_ms(volume_folder(lab, volume))
            if len(by_attachment) == scale(PODS):
                break
        results = api.wait(probe, is_finished, 300)["status"]["results"]["io"]
        api.delete(probe)
        api.delete(storage_class)
    for percent in (50, 99):
        ours = results[f"podP{percent}"]["p50Ms"]
        theirs = statistics.median(each[percent] for each in by_attachment.values())
        yield Row(
            f"p{percent} of a synced write, median of {scale(PODS)} turns",
            f"{ours:.3f} ms, {ours / theirs:.2f} times fio's {theirs:.3f} ms",
            f"within {TOLERANCE:.0%}",
            abs(ours / theirs - 1) <= TOLERANCE,
        )
