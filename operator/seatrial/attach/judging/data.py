"""Whether each pod found, on every volume, what the pod before it had written."""

from collections import defaultdict
from itertools import pairwise

from seatrial.attach.facts import Facts, Start
from seatrial.attach.pod.records import Visit
from seatrial.model.attach import AttachResults, AttachSpec
from seatrial.model.codes.attach import AttachCode
from seatrial.model.verdict import Judgement, counted, error, warning

_DISTRUST = "Keep data off this class until the driver's maintainers have explained it."


def data_findings(spec: AttachSpec, facts: Facts, judgement: Judgement[AttachResults]) -> None:
    subject = f"StorageClass/{facts.storage_class}"
    lanes: defaultdict[int, list[tuple[Start, Visit]]] = defaultdict(list)
    for start in facts.starts:
        if start.visit:
            lanes[start.lane].append((start, start.visit))
    checked = [
        (start, visit, set(visit.found) != {old.pod} or visit.files < wrote.files)
        for lane in lanes.values()
        for (old, wrote), (start, visit) in pairwise(lane)
        if not wrote.unwritable
    ]
    if lost := [start for start, _, differs in checked if differs]:
        message = (
            f"{len(lost)} of {counted(len(checked), 'pod')} did not find what the pod before had"
            f" written; the first was {lost[0].pod} on {lost[0].node}."
        )
        judgement.findings.append(error(AttachCode.DATA_LOST, subject, message, _DISTRUST))
    if broke := [(start, visit) for start, visit, _ in checked if visit.unwritable]:
        start, visit = broke[0]
        message = f"{start.pod} could not write where the pod before it could: {visit.unwritable}"
        judgement.findings.append(error(AttachCode.VOLUME_UNWRITABLE, subject, message, _DISTRUST))
    refusals = [lane[0][1].unwritable for lane in lanes.values() if lane[0][1].unwritable]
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
