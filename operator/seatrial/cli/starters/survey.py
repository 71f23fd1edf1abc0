"""Looks at a cluster, and gathers the proposals for every kind of trial. It only reads."""

from collections.abc import Callable, Iterable

from seatrial.cli.starters import routes, storage
from seatrial.cli.starters.starter import Proposal, Skipped
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import Denied


def survey(
    client: BlockingClient,
    namespace: str,
    propose_audit: Callable[[BlockingClient], Iterable[Proposal]],
) -> list[Proposal]:
    """`namespace` is where the trials will run. Whatever the user may not read is left out."""
    sources: dict[str, Callable[[], Iterable[Proposal]]] = {
        "storage": lambda: storage.propose(client),
        "Ingresses": lambda: routes.propose_for_classes(client),
        "Gateways": lambda: routes.propose_for_gateways(client, namespace),
        "CPU pinning": lambda: propose_audit(client),
    }
    proposals: list[Proposal] = []
    for subject, propose in sources.items():
        try:
            proposals += propose()
        except Denied as problem:
            proposals.append(Skipped(subject, f"{problem}.", lacks_right=True))
    return proposals
