"""Builds the sentence that tells a user why a database is still waiting for capacity. No I/O.

It shortens the messages of the scheduler and of autoscalers, and quotes any that it does not know.
"""

import re
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from seatrial.gate.capacity.demand import excess
from seatrial.gate.capacity.pools import Amounts
from seatrial.model.gate import MAX_AHEAD, CapacityStatus
from seatrial.model.quantity import format_quantity
from seatrial.model.verdict import counted

_ELSEWHERE = "outside the node selector"
# Patterns in the scheduler's message, and the shorter text for one node.
_SCHEDULER = {
    r"node\(s\) had untolerated taint.*": "has an untolerated taint",
    r"node\(s\) were unschedulable": "is cordoned",
    r"Insufficient (\S+)": r"has too little \1",
    r"Too many pods": "has no free pod slot",
    r"node\(s\) didn't (match pod|satisfy existing pods) anti-affinity rules": (
        "is ruled out by anti-affinity"
    ),
    r"node\(s\) didn't match pod affinity rules": "is ruled out by pod affinity",
    r"node\(s\) didn't match pod topology spread constraints.*": "is ruled out by spread",
    r"node\(s\) didn't have free ports.*": "has a host port in use",
    r"node\(s\) didn't match Pod's node affinity/selector": f"is {_ELSEWHERE}",
    r"node\(s\) didn't satisfy plugin\(s\) \[NodeAffinity\]": f"is {_ELSEWHERE}",
}
_PLURALS = {"has": "have", "is": "are"}
# The first that matches counts, since cluster-autoscaler gives a reason for each of its groups.
_AUTOSCALER = {
    "max node group size reached": "the autoscaler's group is at its maximum",
    "max total nodes|max cluster .*limit": "the autoscaler is at its limit for the cluster",
    "in backoff after failed scale-up": "the autoscaler is backing off after a failed scale-up",
    "not ready for scale-up": "the autoscaler's group is not ready to grow",
    "exceed limits for nodepool|limits have been exhausted": "Karpenter's NodePool is at its limit",
    "^pod triggered scale-up|^pod should schedule on": "the autoscaler is adding nodes",
}


def shortfall_message(capacity: CapacityStatus) -> str | None:
    """A sentence about what is still missing, or None if the database can be created."""
    if capacity.obstacle:
        lead = _behind(capacity) or "There is not enough capacity"
        return f"{sentence(lead)[:-1]}: {capacity.obstacle}."
    if short := [each for each in capacity.pools if each.placed < each.wanted]:
        placed = sum(each.placed for each in capacity.pools)
        wanted = sum(each.wanted for each in capacity.pools)
        pool = next((each for each in short if each.reason), short[0])
        lack = [pool.avoided, pool.reason and _scheduler(pool.reason), pool.size]
        return _with_reasons(
            f"{placed} of {wanted} placed",
            *([behind] if (behind := _behind(capacity)) else lack),
            pool.autoscaler and _autoscaler(pool.autoscaler),
        )
    for index, each in enumerate(capacity.nodes):
        if each.ready < each.wanted:
            figures = f"{each.ready} of {counted(each.wanted, 'node')} ready"
            return _with_reasons(f"{figures} for capacity.nodes[{index}]", each.reason)
    return None


def insufficient_resources(message: str) -> list[str]:
    """The resources of which the scheduler says that nodes have too little."""
    return re.findall(r"Insufficient (\S+?)[,.]?(?= |$)", message)


def is_lack_of_capacity(message: str) -> bool:
    """Whether the scheduler refused the pod for a reason that deleting other pods could fix."""
    return bool(re.search("Insufficient |Too many pods|free ports", message))


def size_comparison(requests: Amounts, nodes: Sequence[Amounts], resources: Sequence[str]) -> str:
    """Compare a pod's requests with the largest node, to tell full nodes from too small ones."""
    figures = ", ".join(
        f"a pod requests {format_quantity(requests[name])} of {name} and the largest node has"
        f" {format_quantity(max(each.get(name, Fraction(0)) for each in nodes))}"
        for name in resources
    )
    fits = any(not excess(requests, each) for each in nodes)
    return f"{figures}, so {'the nodes are full' if fits else 'it can never fit on these nodes'}"


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _behind(capacity: CapacityStatus) -> str | None:
    if not capacity.ahead:
        return None
    at_least = "at least " if capacity.ahead == MAX_AHEAD else ""
    return f"waiting behind {at_least}{counted(capacity.ahead, 'other gate')}"


def _scheduler(message: str) -> str:
    """Shorten the scheduler's message, or return it unchanged if any part is not recognized."""
    match = re.fullmatch(r"0/\d+ nodes are available: (.*?)\.?", message)
    counts: Counter[str] = Counter()
    for part in re.split(r", (?=\d+ )", match[1]) if match else []:
        count, _, theirs = part.partition(" ")
        found = ((re.fullmatch(pattern, theirs), ours) for pattern, ours in _SCHEDULER.items())
        ours = next((each.expand(ours) for each, ours in found if each), None)
        if ours is None or not count.isdigit():
            return message
        counts[ours] += int(count)
    # Nodes outside the node selector matter least, so they come last.
    ordered = sorted(counts.items(), key=lambda each: (_ELSEWHERE in each[0], -each[1]))
    return ", ".join(_about_nodes(count, words) for words, count in ordered) or message


def _about_nodes(count: int, words: str) -> str:
    verb, _, rest = words.partition(" ")
    return f"{counted(count, 'node')} {verb if count == 1 else _PLURALS[verb]} {rest}"


def _autoscaler(message: str) -> str:
    known = (ours for theirs, ours in _AUTOSCALER.items() if re.search(theirs, message, re.I))
    return next(known, f"the autoscaler says: {message}")


def _with_reasons(figures: str, *reasons: str | None) -> str:
    given = "; ".join(each.rstrip(".: ") for each in reasons if each)
    return f"{figures}: {given}." if given else f"{figures}."
