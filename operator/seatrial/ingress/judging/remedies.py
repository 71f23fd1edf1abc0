"""Chooses the remedy for a run that stopped from what was seen, and not from the finding's code."""

from seatrial.ingress.facts import Facts, GuardViolation
from seatrial.ingress.pod.records import NO_UPSTREAM, REFUSED, STALE, UNRESOLVED, Ended
from seatrial.model.ingress import IngressSpec

UPSTREAM_REMEDY = (
    "Let the controller's pods reach the test's backend pod, in NetworkPolicies and in any firewall"
    " or security group between their nodes."
)
# Every error has the webhook's URL, which ends with ?timeout=10s.
_TIMEOUTS = ("deadline exceeded", "Timeout", " timeout")
SERIAL_RELOADS_REMEDY = "Turn enable-serial-reloads off, or shorten worker-shutdown-timeout."


def connection_remedy(spec: IngressSpec, facts: Facts, ended: Ended) -> str:
    """Return the remedy for replicas that take no connection from the prober."""
    cause, port = next(iter(ended.answers.values()), ""), facts.controller.replicas[0].port
    if cause == UNRESOLVED:
        return (
            "Correct spec.controller.address, and let the prober reach the cluster's DNS. A Service"
            " is named NAME.NAMESPACE.svc."
        )
    allow = (
        f"Allow TCP port {port} from the prober's pod, in NetworkPolicies and in any firewall or"
        " security group between the nodes."
    )
    if cause != REFUSED:
        eks = " Common EKS setups block ports 80 and 443 between nodes." if port < 1024 else ""
        return allow + eks
    if spec.controller.address or len(ended.answers) == len(facts.controller.replicas):
        return (
            "Set spec.controller.port to the port on which the controller serves routes. If it is"
            f" {port}, a NetworkPolicy or firewall may be rejecting the connections."
        )
    return f"Other replicas take connections on that port, so check that this one listens. {allow}"


def first_routes_remedy(spec: IngressSpec, facts: Facts, ended: Ended) -> str:
    """Return the remedy for the first routes, from what the replicas answered instead."""
    name, answer = next(iter(ended.answers.items()), ("", ""))
    if answer.startswith("Http3"):
        return "The controller redirects the routes, probably to HTTPS. Set spec.routes.tls."
    if answer in ("Http401", "Http403"):
        return "The controller denies the requests. Exempt the test's routes or the prober's pod."
    if answer in ("TlsError", "Reset", "Http400", REFUSED):
        return (
            f"Set spec.controller.port to the controller's {'HTTPS' if spec.routes.tls else 'HTTP'}"
            " port. If that requires the PROXY protocol, set spec.controller.address to its load"
            " balancer."
        )
    ignored = "Check that the controller takes routes of this class from this namespace."
    if spec.controller.selector:
        ignored += " spec.controller.selector must select only its pods."
    elif not spec.controller.address:
        ignored += " If these pods belong to another install, set spec.controller.selector."
    if answer in NO_UPSTREAM:
        # Some controllers also answer 503 for a route that they do not have.
        return f"{UPSTREAM_REMEDY} {ignored}" if answer == "Http503" else UPSTREAM_REMEDY
    if (reloads := facts.reloads_outside_steps.get(name)) and reloads.good:
        return f"It did reload, so read its log for a word on the test's routes. {ignored}"
    return ignored


def headroom_remedy(spec: IngressSpec, facts: Facts, ended: Ended) -> str:
    """Return the remedy for a run that could not make sure that another reload fits."""
    if STALE in ended.answers.values():
        return "Check the kubelet of that replica's node, and that the prober can still reach it."
    return (
        "Give the controller more memory, or plan for fewer routes. If old workers hold the memory,"
        " let spec.propagationTimeout exceed the drain time. To reload regardless, set"
        " spec.guards.reloadHeadroom to false."
    )


def webhook_remedy(error: str) -> str:
    """Return the remedy for an admission webhook, from the API server's error about it."""
    if any(words in error for words in _TIMEOUTS):
        return "Give that webhook more CPU or replicas, or plan for fewer routes."
    return "Fix that error. Check the webhook's pods, its Service and its certificate."


def lacks_memory_limit(facts: Facts, replica: str) -> bool:
    pods = [*facts.controller.pods, *(facts.control_plane.pods if facts.control_plane else ())]
    return any(pod.replica.name == replica and not pod.memory_limit for pod in pods)


def restart_remedy(facts: Facts, violation: GuardViolation) -> str:
    """Return the remedy for a replica that went down, or that ran short of memory."""
    if violation.by_liveness_probe:
        return (
            "Give the controller more CPU, or raise its liveness probe's timeoutSeconds and"
            " failureThreshold."
        )
    if not violation.short_of_memory:
        return "Read the pod's Events, and the log of its last container (kubectl logs --previous)."
    if lacks_memory_limit(facts, violation.replica):
        return (
            "It has no memory limit, so its node ran short. Give it a memory request that covers"
            " its use, or plan for fewer routes."
        )
    return "Raise the controller's memory limit, or plan for fewer routes."
