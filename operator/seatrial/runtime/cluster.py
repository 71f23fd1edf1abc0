"""The API client, informers and settings that the controllers of all resources share."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from seatrial.kube.client import Client, Query
from seatrial.kube.informer import Informer
from seatrial.kube.resources import Resource
from seatrial.kube.shapes import shared_transform
from seatrial.kube.watches import Watches
from seatrial.runtime.rate_limits import LoopThrottle
from seatrial.runtime.retries import MAX_BACKOFF_SECONDS


@dataclass(frozen=True)
class Cluster:
    client: Client
    """Acts as the operator. Whatever a spec asks for goes through `Owner.runner` instead."""
    namespace: str
    """Where the operator and its Lease live."""
    image: str
    """Seatrial's own image, which every pod of a trial runs."""
    pull_secrets: Sequence[str] = ()
    """The names of the Secrets that pull it, in whichever namespace a pod runs."""
    prober_reads_kubelets: bool = True
    """Whether a prober's account may read the kubelets' metrics whenever the runner may."""
    watches: Watches = field(default_factory=Watches)
    loop_throttle: LoopThrottle = field(default_factory=LoopThrottle)
    """Staggers the work of resources that start together, as they all do after a restart."""

    def watch(self, resource: Resource) -> AbstractAsyncContextManager[Informer]:
        """Open the informer of a cluster-scoped kind, which all resources share."""
        # It stays open for longer than a backoff, so a blocked resource retries without a request.
        query = Query(resource, transform=shared_transform(resource))
        return self.watches.open(self.client, query, linger=2 * MAX_BACKOFF_SECONDS)
