"""What must hold after every end-to-end test, whatever the test did to Seatrial.

It goes by what the API server saw: every status, through watches, and every write, through the
audit log. A test that makes Seatrial break a rule on purpose says so with a marker.
"""

import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

from seatrial.kube.errors import NotFound, UnknownKind
from seatrial.kube.objects import dig, is_deleting, label_of, name_of, owners_of, uid_of
from seatrial.kube.resources import Resource
from seatrial.model.base import GROUP, OWNER_LABEL, RERUN_ANNOTATION, RESERVATION_NAMESPACE, RUNNER
from seatrial.model.kinds import KINDS
from seatrial_lab.api import Api
from seatrial_lab.audit import OPERATOR_USER, AuditLog
from seatrial_lab.errors import LabError
from seatrial_lab.waiting import wait_for
from tests.support.conditions import violations

_WRITES = ("create", "update", "patch", "delete", "deletecollection")
_GARBAGE_COLLECTOR_SECONDS = 60


class Target(NamedTuple):
    group: str
    plural: str
    namespace: str | None
    name: str

    def __str__(self):
        return f"{self.plural} {self.namespace}/{self.name}"


class Write(NamedTuple):
    verb: str
    target: Target
    body: dict | None
    """The request's body. The audit log has it only for the operator's creates."""


def _is_dependent(obj):
    """Whether the object must be deleted with its owner.

    That includes a reservation, although an owner reference cannot cross namespaces.
    """
    is_reserved = obj["metadata"].get("namespace") == RESERVATION_NAMESPACE
    return is_reserved or label_of(obj, OWNER_LABEL) in owners_of(obj)


class Invariants:
    """Checks one lab. Create it inside the lab's network."""

    def __init__(self, lab):
        self._api, self._lab = lab.api(), lab
        self._audit = AuditLog(lab, from_start=True)
        self._seatrials = {write.target for write in self._new_writes() if write.verb == "create"}
        self._broken_rules = []
        self._triggers = defaultdict(set)
        for kind in KINDS:
            threading.Thread(target=self._watch, args=(kind.name,), daemon=True).start()

    def violations(self, *, touches=(), recreates=()):
        """The violations since the last call. The arguments are plurals that a rule excuses."""
        writes = list(self._new_writes())
        broken, self._broken_rules[:] = self._broken_rules[:], []
        return [
            *broken,
            *self._foreign_objects_touched(writes, touches),
            *self._run_twice(writes, recreates),
            *self._left_behind(writes),
        ]

    def _watch(self, kind):
        with suppress(OSError):  # the lab's certificates go with the lab
            api = Api(self._lab.kubeconfig, patience=0)
            while True:
                with suppress(UnknownKind):  # a test may remove a CRD
                    for _, obj in api.watch(kind):
                        if trigger := dig(obj, "metadata", "annotations", RERUN_ANNOTATION):
                            self._triggers[uid_of(obj)].add(trigger)
                        self._broken_rules += [f"{rule}: {obj}" for rule in violations(obj)]
                time.sleep(0.5)

    def _new_writes(self):
        for entry in self._audit.take_replies():
            user = entry["user"]["username"]
            is_ours = user == OPERATOR_USER or user.endswith(f":{RUNNER}")
            landed = entry["responseStatus"]["code"] < 300 and "dryRun" not in entry["requestURI"]
            if is_ours and landed and entry["verb"] in _WRITES:
                ref = entry["objectRef"]
                target = Target(
                    ref.get("apiGroup", ""), ref["resource"], ref.get("namespace"), ref.get("name")
                )
                yield Write(entry["verb"], target, entry.get("requestObject"))

    def _foreign_objects_touched(self, writes, excused):
        self._seatrials |= {write.target for write in writes if write.verb == "create"}
        return {
            f"a foreign object was touched: {verb} {target}"
            for verb, target, _ in writes
            if target not in self._seatrials
            and target.group != GROUP
            and target.plural not in ("leases", *excused)
        }

    def _run_twice(self, writes, excused):
        """Report databases and step objects that a gate created more often than it was asked to.

        They have an owner label and no owner reference. So do reservations, but a gate creates
        those again whenever it needs capacity.
        """
        created = Counter(
            (label_of(body, OWNER_LABEL), target)
            for _, target, body in writes
            if body and label_of(body, OWNER_LABEL) and not owners_of(body)
            if target.namespace != RESERVATION_NAMESPACE
        )
        return [
            f"{target} was created {count} times"
            for (owner, target), count in created.items()
            if count > 1 + len(self._triggers[owner]) and target.plural not in excused
        ]

    def _left_behind(self, writes):
        """Report dependents whose owner is gone, after giving the garbage collector time.

        `Cluster.verdict` makes the stricter check that a trial has deleted its own objects.
        """
        kinds = {
            Resource(body["apiVersion"], body["kind"], target.plural)
            for _, target, body in writes
            if body and label_of(body, OWNER_LABEL)
        }

        def orphans():
            owners = {uid_of(each) for kind in KINDS for each in self._items(kind.name)}
            return [
                f"{each['kind']}/{name_of(each)} was left behind"
                for kind in kinds
                for each in self._items(kind.kind, labelSelector=OWNER_LABEL)
                if _is_dependent(each) and label_of(each, OWNER_LABEL) not in owners
                if not is_deleting(each)
            ]

        with suppress(LabError):
            wait_for("them to go", lambda: not kinds or not orphans(), _GARBAGE_COLLECTOR_SECONDS)
            return []
        return orphans()

    def _items(self, kind, **selectors):
        try:
            return self._api.items(kind, **selectors)
        except NotFound:
            return []
