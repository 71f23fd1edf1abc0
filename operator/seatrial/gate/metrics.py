"""The Prometheus gauges that are derived from the status of a GatedDatabaseCluster ("gate")."""

from collections.abc import Iterator

from seatrial.model.gate import GatePhase, GateStatus
from seatrial.runtime.gauges import Sample, gauge

PODS_WANTED = gauge("seatrial_gate_pods_wanted", "Pods for which the gate reserves capacity.")
PODS_PLACED = gauge("seatrial_gate_pods_placed", "Placeholder pods that have a usable node.")
NODES_WANTED = gauge("seatrial_gate_nodes_wanted", "Nodes that spec.capacity.nodes asks for.")
NODES_READY = gauge("seatrial_gate_nodes_ready", "Requested nodes that are ready.")
STARTED = gauge(
    "seatrial_gate_stage_started_timestamp_seconds", "When a stage under way began.", "stage"
)
DURATION = gauge("seatrial_gate_stage_duration_seconds", "How long a finished stage took.", "stage")
HEALTH = gauge("seatrial_gate_database_health", "1 for the database's last health.", "health")

_STOPPED = (GatePhase.FAILED, GatePhase.DELETING, GatePhase.EXPIRED)
"""In these phases an earlier stage may be unfinished although it is no longer running."""


def samples(status: GateStatus) -> Iterator[Sample]:
    if pools := status.capacity and status.capacity.pools:
        yield PODS_WANTED.at(sum(each.wanted for each in pools))
        yield PODS_PLACED.at(sum(each.placed for each in pools))
    if counts := status.capacity and status.capacity.nodes:
        yield NODES_WANTED.at(sum(each.wanted for each in counts))
        # Cap each count, so that extra nodes for one selector do not hide a lack for another.
        yield NODES_READY.at(sum(min(each.ready, each.wanted) for each in counts))
    for stage in status.stages:
        if stage.finished_at:
            yield DURATION.at((stage.finished_at - stage.started_at).total_seconds(), stage.name)
        elif status.phase not in _STOPPED or stage.name == status.phase:
            yield STARTED.at(stage.started_at.timestamp(), stage.name)
    if status.database and status.has_database:
        yield HEALTH.at(1, status.database.health)
