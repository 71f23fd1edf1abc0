"""The probe's synced writes against fio's, taking turns on the same volume. It needs fio."""

import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness.cluster import is_finished
from benchmarks.harness.labs import real_lab
from benchmarks.harness.table import Row, Scale
from seatrial.kube.objects import uid_of
from seatrial.model.attach import Io
from seatrial.model.stats import percentile
from seatrial_lab.api import named
from seatrial_lab.errors import LabError
from seatrial_lab.fixtures.volumes import DRIVER, volume_folder

# A turn takes about 4 s. One turn's p99 is mostly noise, so the writes of all turns are pooled.
PODS, IO = 40, Io()
TOLERANCE = 0.2


def run_fio(folder: Path, writes: Counter[float], syncs: Counter[float]) -> None:
    """Add how many writes, and how many syncs, took each time in milliseconds."""
    options = {
        "name": "fio",
        "directory": folder,
        "rw": "write",
        "ioengine": "sync",
        "fdatasync": 1,
        "bs": IO.write_bytes,
        "size": IO.writes * IO.write_bytes,
        "unlink": 1,
        "output-format": "json+",
    }
    printed = subprocess.check_output(["fio", *(f"--{key}={it}" for key, it in options.items())])
    (job,) = json.loads(printed)["jobs"]
    for counts, times in ((writes, job["write"]["clat_ns"]), (syncs, job["sync"]["lat_ns"])):
        counts.update({int(ns) / 1e6: count for ns, count in times["bins"].items()})


def run(scale: Scale) -> Iterator[Row]:
    if not shutil.which("fio"):
        raise LabError("it needs fio")
    writes, syncs = Counter[float](), Counter[float]()
    with real_lab(nodes=1) as (lab, _):
        api, seen = lab.api(), set[str]()
        # fio runs while the next pod waits for its volume.
        knobs = {"provisioner": DRIVER, "parameters": {"attachDelay": "2s"}}
        storage_class = api.create({**named("StorageClass", "fio"), **knobs})
        spec = {"storageClassName": "fio", "iterations": scale(PODS), "spread": "0s", "io": {}}
        probe = api.create({**named("AttachLatencyProbe", "fio", "seatrial"), "spec": spec})
        for _change, each in api.watch("VolumeAttachment", seconds=900):
            if uid_of(each) not in seen:
                seen.add(uid_of(each))
                volume = each["spec"]["source"]["persistentVolumeName"]
                run_fio(volume_folder(lab, volume), writes, syncs)
            if len(seen) == scale(PODS):
                break
        results = api.wait(probe, is_finished, 300)["status"]["results"]["io"]
        api.delete(probe)
        api.delete(storage_class)
    for percent in (50, 99):
        ours = results[f"p{percent}Ms"]
        # fio times a write and its sync apart, so the median write is added.
        theirs = percentile(writes, 50) + percentile(syncs, percent)
        yield Row(
            f"p{percent} of a synced write, pooled over {scale(PODS)} turns",
            f"{ours:.3f} ms, {ours / theirs:.2f} times fio's {theirs:.3f} ms",
            f"within {TOLERANCE:.0%}",
            abs(ours / theirs - 1) <= TOLERANCE,
        )
