"""Checks that volumes keep their data from one of the probe's pods to the next.

Each pod reports the marker that it found on each volume, and then writes its own name there. The
marker that a pod found must therefore be the name of the previous pod on those volumes.
"""

from collections import defaultdict
from itertools import pairwise

from seatrial.attach.facts import Facts, Start
from seatrial.attach.pod.records import VolumeReport
from seatrial.model.attach import AttachResults, AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.model.verdict import Judgement, counted, error, warning

_REMEDY = "Keep data off this class until the driver's maintainers have explained it."


def integrity_findings(spec: AttachSpec, facts: Facts, judgement: Judgement[AttachResults]) -> None:
    subject = f"StorageClass/{facts.storage_class}"
    volume_sets: defaultdict[int, list[tuple[Start, VolumeReport]]] = defaultdict(list)
    for start in facts.starts:
        if start.report:
            volume_sets[start.volume_set].append((start, start.report))
    checked = [
        (start, report, set(report.found) != {old.pod} or report.files < wrote.files)
        for volume_set in volume_sets.values()
        for (old, wrote), (start, report) in pairwise(volume_set)
        if not wrote.unwritable
    ]
    if lost := [start for start, _, differs in checked if differs]:
        message = (
            f"{len(lost)} of {counted(len(checked), 'pod')} did not find what the previous pod had"
            f" written; the first was {lost[0].pod} on {lost[0].node}."
        )
        judgement.findings.append(error(AttachCode.DATA_LOST, subject, message, _REMEDY))
    if broke := [(start, report) for start, report, _ in checked if report.unwritable]:
        start, report = broke[0]
        message = (
            f"{start.pod} could not write to a volume that the previous pod had written to:"
            f" {report.unwritable}"
        )
        judgement.findings.append(error(AttachCode.VOLUME_UNWRITABLE, subject, message, _REMEDY))
    refusals = [
        volume_set[0][1].unwritable
        for volume_set in volume_sets.values()
        if volume_set[0][1].unwritable
    ]
    if refusals and spec.files:
        message = (
            f"The volumes could not be filled with {counted(spec.files, 'file')}: {refusals[0]}"
        )
        remedy = "Raise spec.size, which sets the number of inodes, or lower spec.files."
        judgement.unmeasured.append(
            warning(AttachCode.FILES_NOT_CREATED, "spec.files", message, remedy)
        )
    elif refusals and not checked:
        message = f"No pod could write, so no data was read back: {refusals[0]}"
        remedy = (
            "Set device_ownership_from_security_context in the container runtime."
            if spec.volume_mode == "Block"
            else "Check the driver's fsGroupPolicy, or the export's permissions."
        )
        judgement.findings.append(warning(AttachCode.DATA_NOT_CHECKED, subject, message, remedy))
