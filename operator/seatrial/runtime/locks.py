"""Named locks that keep two runs from using the same thing at once, such as one ingress controller.

Tenants share these locks, so no namespace may starve the others:

- Namespaces get a lock round-robin, however many runs each has queued.
- A run may hold a lock for as long as it likes while no other namespace waits. Once one has waited
  for `MAX_WAIT_SECONDS`, the run is asked to stop, and it loses the lock a little later.

The locks live in memory, because only the operator's leader runs trials.
"""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

log = logging.getLogger(__name__)

MAX_WAIT_SECONDS = 3600
"""It equals the default of spec.timeout, so only a run with a longer timeout is cut short."""
_CLEANUP_SECONDS = 900  # the spec sets the pace of the cleanup, so that needs a bound too
_FINALIZER_SECONDS = 30


@dataclass(eq=False)
class LockRequest:
    """One run's place in the queue for a lock."""

    name: str
    """The lock's name."""
    uid: str
    """The UID of the run's resource."""
    namespace: str
    granted: asyncio.Event = field(default_factory=asyncio.Event)
    preempted: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when the run must stop, because another namespace has waited too long."""
    timer: asyncio.TimerHandle | None = None
    """Counts down to the preemption, and after that to the forced release."""


class RunLocks:
    def __init__(self) -> None:
        self._queues: dict[str, list[LockRequest]] = {}
        """The requests for each lock. The first one holds it."""
        self._requests: dict[str, LockRequest] = {}
        self._delayed_releases: dict[str, asyncio.TimerHandle] = {}

    def request(self, name: str, uid: str, namespace: str) -> LockRequest:
        """Join the queue for a lock. Call this inside `releasing`, and wait for `granted`."""
        self.release(uid)
        request = self._requests[uid] = LockRequest(name, uid, namespace)
        self._queues.setdefault(name, []).append(request)
        self._grant(name)
        return request

    def release(self, uid: str) -> None:
        """Give up the resource's lock, or its place in the queue, if it has either."""
        self._cancel_delayed_release(uid)
        if (request := self._requests.pop(uid, None)) is None:
            return
        if request.timer:
            request.timer.cancel()
        queue = self._queues[request.name]
        queue.remove(request)
        if request.granted.is_set():  # its namespace goes to the back of the queue
            queue.sort(key=lambda waiting: waiting.namespace == request.namespace)
        if queue:
            self._grant(request.name)
        else:
            del self._queues[request.name]

    @contextmanager
    def releasing(self, uid: str) -> Iterator[None]:
        """Release the resource's lock when this block ends.

        Deleting a resource cancels its run, and the finalizer then removes the run's objects. So a
        cancelled run keeps its lock briefly, until the finalizer enters its own `releasing` block.
        """
        self._cancel_delayed_release(uid)
        try:
            yield
        except asyncio.CancelledError:
            if (request := self._requests.get(uid)) and request.granted.is_set():
                loop = asyncio.get_running_loop()
                self._delayed_releases[uid] = loop.call_later(_FINALIZER_SECONDS, self.release, uid)
            raise
        finally:
            if uid not in self._delayed_releases:
                self.release(uid)

    def _grant(self, name: str) -> None:
        """Give the lock to the first in the queue, and time it while another namespace waits."""
        holder, *waiting = self._queues[name]
        holder.granted.set()
        is_contended = any(each.namespace != holder.namespace for each in waiting)
        if is_contended and not holder.timer:
            loop = asyncio.get_running_loop()
            holder.timer = loop.call_later(MAX_WAIT_SECONDS, self._preempt, holder)
        elif not is_contended and holder.timer:
            holder.timer.cancel()
            holder.timer = None

    def _preempt(self, holder: LockRequest) -> None:
        log.info(
            "Stopping the run in %s that uses %s: another namespace has waited too long",
            holder.namespace,
            holder.name,
        )
        holder.preempted.set()
        loop = asyncio.get_running_loop()
        holder.timer = loop.call_later(_CLEANUP_SECONDS, self.release, holder.uid)

    def _cancel_delayed_release(self, uid: str) -> None:
        if timer := self._delayed_releases.pop(uid, None):
            timer.cancel()
