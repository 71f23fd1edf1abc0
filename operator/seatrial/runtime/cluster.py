"""What the operator hands to every resource."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from seatrial.kube.client import Client, Query
from seatrial.kube.informer import Informer
from seatrial.kube.resources import Resource
from seatrial.kube.shapes import shared_transform
from seatrial.kube.watches import Watches
from seatrial.runtime.rate_limits import LoopThrottle
from seatrial.runtime.tasks import MAX_BACKOFF_SECONDS


@dataclass(frozen=True)
class Cluster:
    client: Client
    """The operator's own account: for cluster facts, never for what a spec asks."""
    namespace: str
    """Where the operator and its Lease live."""
    image: str
    """Seatrial's image, which serves every role."""
    pull_secrets: Sequence[str] = ()
    """The names of the Secrets that pull it, in whichever namespace a pod runs."""
    watches: Watches = field(default_factory=Watches)
    loop_throttle: LoopThrottle = field(default_factory=LoopThrottle)
    """For resources that start together, as all do after a restart."""

    def watch(self, resource: Resource) -> AbstractAsyncContextManager[Informer]:
        """The one shared watch of a cluster-scoped kind."""
        # It outlasts a backoff, so that a resource that is held up tries again without a request.
        query = Query(resource, transform=shared_transform(resource))
        return self.watches.open(self.client, query, linger=2 * MAX_BACKOFF_SECONDS)
