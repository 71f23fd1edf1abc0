"""The health checks for the Couchbase operator's backups, restores, buckets and users.

A GatedDatabaseCluster's steps create these objects and wait until they are ready. Only backups and
restores have a status. The others are ready once the CouchbaseCluster's status lists them.
"""

from collections.abc import Callable

from seatrial.gate.profiles.fields import at, listed
from seatrial.gate.profiles.profile import Profile, Reading, exists
from seatrial.kube.objects import name_of
from seatrial.model.base import Json
from seatrial.model.gate import Health
from seatrial.model.selector import matches

_RBAC = "spec.security.rbac"


def _job(obj: Json) -> Reading:
    """The health of a restore, or of a one-off backup."""
    if at(obj, "status.running"):
        return Reading(Health.PROGRESSING, "it is running")
    if at(obj, "status.failed"):
        # The status describes one attempt, and does not say whether the Job will try again.
        if at(obj, "spec.backoffLimit") == 0:
            return Reading(Health.FAILED, "it has failed")
        return Reading(Health.PROGRESSING, "an attempt has failed, and its Job may try again")
    if at(obj, "status.completed") is True or at(obj, "status.lastSuccess"):
        return Reading(Health.READY, "it has succeeded")
    return Reading(
        Health.PROGRESSING, "it has not started; the cluster's spec.backup must manage it"
    )


def _is_immediate(backup: Json) -> bool:
    """Whether the backup runs once. Every other strategy is a schedule."""
    return str(at(backup, "spec.strategy")).startswith("immediate_")


def _backup(obj: Json) -> Reading:
    return _job(obj) if _is_immediate(obj) else exists(obj)


def _restore_when_gone(obj: Json) -> Reading:
    """Judge a deleted restore.

    The operator deletes a successful one, but so may a user any other.
    """
    if at(obj, "status.failed") and not at(obj, "status.running"):
        return Reading(Health.FAILED, "it had failed when it was deleted")
    if (reading := _job(obj)).health is Health.READY:
        return reading
    return Reading(Health.PROGRESSING, "it was deleted before it reported success")


def _listing(what: str, name: object, names: list[object]) -> Reading:
    if name in names:
        return Reading(Health.READY, f"the cluster lists the {what}")
    return Reading(Health.PROGRESSING, f"the cluster does not list the {what} yet")


def _bucket(obj: Json, cluster: Json) -> Reading:
    names = [at(each, "name") for each in listed(cluster, "status.buckets")]
    return _listing("bucket", at(obj, "spec.name") or name_of(obj), names)


def _group(obj: Json, cluster: Json) -> Reading:
    return _listing("group", name_of(obj), listed(cluster, "status.groups"))


def _user(_: Json, __: Json) -> Reading:
    """A user is always ready: Couchbase creates it only once it is bound, so the binding waits."""
    return Reading(Health.READY, "the cluster will make the user once it is bound to a group")


def _binding(obj: Json, cluster: Json) -> Reading:
    if at(obj, "spec.roleRef.name") not in listed(cluster, "status.groups"):
        return Reading(Health.PROGRESSING, "the cluster does not list its group, which comes first")
    subjects = filter(None, (at(each, "name") for each in listed(obj, "spec.subjects")))
    if all(each in listed(cluster, "status.users") for each in subjects):
        return Reading(Health.READY, "the cluster lists its group and its users")
    message = "the cluster does not list all its users yet; if one has a spec.name, set readyWhen"
    return Reading(Health.PROGRESSING, message)


def _managed(
    settings: str, confirm: Callable[[Json, Json], Reading], *, selected: bool = True
) -> Profile:
    """The profile of a kind that the cluster ignores unless its spec, at `settings`, manages it."""

    def confirmed_by(obj: Json, cluster: Json) -> Reading:
        if cluster.get("kind") != "CouchbaseCluster":
            return exists(obj)
        if not at(cluster, f"{settings}.managed"):
            return Reading(Health.PROGRESSING, f"the cluster needs {settings}.managed to be true")
        selector = at(cluster, f"{settings}.selector", {}) if selected else {}
        if not matches(selector, at(obj, "metadata.labels", {})):
            return Reading(
                Health.PROGRESSING, f"the cluster's {settings}.selector does not match it"
            )
        return confirm(obj, cluster)

    return Profile(exists, confirmed_by=confirmed_by)


PROFILES = {
    ("couchbase.com", kind): profile
    for kind, profile in {
        "CouchbaseBackupRestore": Profile(
            _job, may_delete_itself=lambda _: True, health_when_gone=_restore_when_gone
        ),
        "CouchbaseBackup": Profile(_backup, runs_once=_is_immediate),
        "CouchbaseBucket": _managed("spec.buckets", _bucket),
        "CouchbaseEphemeralBucket": _managed("spec.buckets", _bucket),
        "CouchbaseMemcachedBucket": _managed("spec.buckets", _bucket),
        "CouchbaseUser": _managed(_RBAC, _user),
        "CouchbaseGroup": _managed(_RBAC, _group),
        "CouchbaseRoleBinding": _managed(_RBAC, _binding, selected=False),
    }.items()
}
