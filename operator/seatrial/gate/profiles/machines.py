"""The health checks for kinds that create nodes: Cluster API's and Karpenter's.

A GatedDatabaseCluster's provision steps create such objects, and wait until they are ready.
"""

from seatrial.gate.profiles.checks import (
    MinimumCount,
    NotReadyCondition,
    Paused,
    RequiredCondition,
    ready_unless,
)
from seatrial.gate.profiles.fields import at, number
from seatrial.gate.profiles.profile import Profile, Reading
from seatrial.model.base import Json
from seatrial.model.gate import Health


def _machines(obj: Json) -> int:
    """How many machines must be ready.

    It is zero for a group that an autoscaler grows from zero.
    """
    return number(obj, "spec.replicas", number(obj, "status.replicas", 1))


def _unseen_or_failed(obj: Json) -> Reading | None:
    if not number(obj, "status.observedGeneration"):
        return Reading(Health.PROGRESSING, "its controller has not seen it yet")
    if at(obj, "status.phase") == "Failed":
        return Reading(Health.FAILED, "its machines have failed")
    return None


def _outdated(obj: Json) -> Reading | None:
    field = "updatedReplicas" if obj["apiVersion"].endswith("/v1beta1") else "upToDateReplicas"
    return MinimumCount(field, _machines, "machines up to date")(obj)


MACHINES = {
    ("cluster.x-k8s.io", "MachineDeployment"): Profile(
        ready_unless(
            Paused("it is paused", "spec.paused"),
            _unseen_or_failed,
            MinimumCount("readyReplicas", _machines, "machines ready"),
            _outdated,
            message="all the machines that it asks for are ready",
        )
    ),
    # A NodePool is ready without nodes. Karpenter starts them later, for pending pods.
    ("karpenter.sh", "NodePool"): Profile(
        ready_unless(
            NotReadyCondition(
                "ValidationSucceeded", "Karpenter refuses it", Health.FAILED, "False"
            ),
            RequiredCondition("Ready"),
            message="Karpenter can start nodes from it",
        )
    ),
}
