"""Checks, by the leader's Lease, that an operator is running and so keeps the gates up to date.

A trial's verdict is about a run that has ended, so it stays true. A gate's status says how its
database is now, and nothing changes that status while the operator is down.
"""

import time
from datetime import UTC, datetime, timedelta

from seatrial.cli.rights import OPERATOR, find_operator_namespace
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import Denied, NotFound
from seatrial.kube.resources import LEASES
from seatrial.model.base import OPERATOR_NAMESPACE, Json

_POLL_SECONDS = 0.25
_STARTUP = timedelta(seconds=10)
"""How long a new leader may need before it has looked at every gate."""
_WAIT_SECONDS = 30
"""Long enough for a standby to take over an expired Lease, and then to start up."""
_RECENT = timedelta(seconds=3)
"""The leader renews its Lease every 2 s."""


class NoOperator(Exception):
    """No operator leads. The message says where to look."""


class LeaseUnreadable(Exception):
    """The user cannot find out whether an operator leads. The message says why."""


def require_operator(client: BlockingClient, deadline: float) -> None:
    """Return once the leader is seen to renew its Lease. `deadline` is by `time.monotonic`.

    Waiting for a renewal needs no agreement between clocks, and also notices an operator that
    was killed a moment ago.
    """
    known_namespace = find_operator_namespace(client)
    namespace = known_namespace or OPERATOR_NAMESPACE

    def read() -> Json:
        try:
            return dict(client.get(LEASES, namespace, OPERATOR).get("spec") or {})
        except Denied:
            raise LeaseUnreadable(f"you may not get the Lease {namespace}/{OPERATOR}") from None
        except NotFound:
            if known_namespace:
                return {}
            # The operator may run in a namespace that this user cannot find.
            raise LeaseUnreadable(f"there is no Lease {namespace}/{OPERATOR}") from None

    give_up_at = min(deadline, time.monotonic() + _WAIT_SECONDS)
    first = latest = read()
    while time.monotonic() + _POLL_SECONDS < give_up_at:
        time.sleep(_POLL_SECONDS)
        latest = read()
        if _last_renewal(latest) and latest["renewTime"] != first.get("renewTime"):
            return
    # A short --timeout can end between two renewals. Only then does the local clock decide.
    if not ((renewed := _last_renewal(latest)) and abs(datetime.now(UTC) - renewed) < _RECENT):
        raise NoOperator(f"Is it running? See: kubectl get pods -n {namespace}")


def _last_renewal(lease: Json) -> datetime | None:
    """None if the Lease has no holder, or if its holder is still starting up."""
    if not all(map(lease.get, ("holderIdentity", "acquireTime", "renewTime"))):
        return None
    acquired, renewed = (datetime.fromisoformat(lease[it]) for it in ("acquireTime", "renewTime"))
    return renewed if renewed - acquired >= _STARTUP else None
