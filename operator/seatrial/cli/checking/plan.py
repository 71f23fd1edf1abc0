"""Decides what a check will run on one cluster, and what it will leave out. It only reads."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from seatrial.cli.checking.temporary import new_name
from seatrial.cli.checking.validation import validated
from seatrial.cli.options import UsageError
from seatrial.cli.starters import pinning
from seatrial.cli.starters.starter import Skipped
from seatrial.cli.starters.survey import survey
from seatrial.cli.targets import resources_in
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.objects import name_of
from seatrial.model.attach import AttachSpec
from seatrial.model.base import API_VERSION
from seatrial.model.duration import format_duration
from seatrial.model.ingress import IngressSpec
from seatrial.model.kind import Kind
from seatrial.model.pinning import PinningSpec
from seatrial.model.trial import TrialSpec
from seatrial.model.verdict import counted
from seatrial.report.summary import NotChecked
from seatrial.report.view import one_line

log = logging.getLogger(__name__)

RIGHTS_REMEDY = "Ask for that right, or have a cluster admin run the check."
_SAMPLES_WITH_RELOADS = 3
_USE_THE_OPERATOR = "Install the operator, and apply it with kubectl."


@dataclass(frozen=True)
class Check:
    """One trial to run."""

    kind: Kind[Any, Any]
    name: str
    spec: Any
    about: str
    """What it will do to the cluster."""
    is_required: bool = False
    """Whether the user gave its manifest, so that the cluster is not fit without its verdict."""

    def __str__(self) -> str:
        return f"{self.kind.name}/{self.name}"

    @property
    def starts_agent(self) -> bool:
        return isinstance(self.spec, PinningSpec)

    @property
    def needs_consent(self) -> bool:
        return self.starts_agent or isinstance(self.spec, IngressSpec)


@dataclass
class Plan:
    cluster: str
    namespace: str
    is_temporary: bool
    """Whether the check creates that namespace."""
    checks: list[Check] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)

    @property
    def audit_namespace(self) -> str:
        """Node agents need the Pod Security level `privileged`, which no other pod should get."""
        return f"{self.namespace}-audit"

    def leave_out(self, check: Check, reason: str, remedy: str, *, is_error: bool = False) -> None:
        log.debug("Leaving out %s: %s", check, reason)
        is_error = is_error or check.is_required
        self.not_checked.append(NotChecked(str(check), reason, remedy, self.cluster, is_error))

    def lines(self) -> Iterator[str]:
        place = "a temporary namespace" if self.is_temporary else f"the namespace {self.namespace}"
        yield one_line(f"Plan for the cluster {self.cluster}, in {place}:")
        for each in self.checks:
            yield f"  {one_line(f'{each}: {each.about}')}"
        if self.is_temporary and any(isinstance(each.spec, IngressSpec) for each in self.checks):
            yield "  If you may grant it, a prober gets a temporary ClusterRole for nodes/metrics."
        if any(each.starts_agent for each in self.checks):
            yield (
                "  The agent runs as root and sees the node's processes. It gets a temporary"
                " privileged namespace and a temporary PriorityClass."
            )


def plan_for(
    client: BlockingClient,
    namespace: str | None,
    given: Sequence[Check],
    timeout: float | None,
) -> Plan:
    """Plan the given checks, or if there are none, the trials that `init` would propose."""
    plan = Plan(client.cluster_name, namespace or new_name(), is_temporary=not namespace)
    for check in given or list(_proposed(client, plan)):
        if reason := _needs_operator(check.spec):
            plan.leave_out(check, reason, _USE_THE_OPERATOR)
        elif check.spec.suspend:
            plan.leave_out(check, "It is suspended.", "Remove spec.suspend.")
        elif check.starts_agent and not plan.is_temporary:
            reason = "Its node agent needs a privileged namespace of its own."
            plan.leave_out(check, reason, "Run the check without -n.")
        elif plan.is_temporary and (reference := _local_reference(check.spec)):
            reason = f"{reference} names an object that a temporary namespace does not have."
            plan.leave_out(check, reason, "Run the check with -n.")
        else:
            check.spec.timeout = timeout or check.spec.timeout
            check.spec.interval, check.spec.cleanup = None, "Always"
            plan.checks.append(check)
    return plan


def checks_in(files: Sequence[str]) -> list[Check]:
    """Read trials from manifests. Raise UsageError for one that the API server would refuse."""
    checks: dict[str, Check] = {}
    for target, obj in resources_in(files, None):
        kind = target.kind
        if obj["apiVersion"] != API_VERSION:
            raise UsageError(f"{target} needs apiVersion: {API_VERSION}")
        if not issubclass(kind.spec, TrialSpec):
            raise UsageError(f"{target} is a gate, which only the operator can run")
        try:
            spec = validated(kind.spec, obj.get("spec"))
        except ValueError as problem:
            raise UsageError(f"{target}: {problem}") from None
        _refer_to(target.namespace, spec)
        check = Check(kind, target.name, spec, _describe(spec), is_required=True)
        if checks.setdefault(str(check), check) != check:
            raise UsageError(f"two different manifests are both named {target}")
    return list(checks.values())


def _proposed(client: BlockingClient, plan: Plan) -> Iterator[Check]:
    for each in survey(client, plan.namespace, pinning.propose):
        if isinstance(each, Skipped):
            remedy = RIGHTS_REMEDY if each.lacks_right else None
            plan.not_checked.append(NotChecked(each.subject, each.reason, remedy, plan.cluster))
            continue
        manifest = each.manifest
        spec = each.kind.spec.model_validate(manifest["spec"])
        about = each.about
        if each.causes_reloads:
            # Reloads are paced where the controller's memory cannot be read, so cause only a few.
            spec.steps, spec.samples = spec.steps[-1:], _SAMPLES_WITH_RELOADS
            about += " If its memory cannot be read, the reloads are spread over several minutes."
        check = Check(each.kind, name_of(manifest), spec, about)
        if each.caution:
            plan.leave_out(check, each.caution, "Take its manifest from `seatrial init`, for -f.")
        else:
            yield check


def _needs_operator(spec: TrialSpec) -> str | None:
    if isinstance(spec, IngressSpec) and (spec.replicas or spec.cold_start):
        return "It scales the live controller, which only the operator restores after a crash."
    return None


def _local_reference(spec: TrialSpec) -> str | None:
    """Return a field that refers to an object in the trial's own namespace, if there is one."""
    if spec.pods and spec.pods.image_pull_secrets:
        return "spec.pods.imagePullSecrets"
    if isinstance(spec, IngressSpec) and spec.routes.secret_name:
        return "spec.routes.secretName"
    if isinstance(spec, IngressSpec) and spec.gateway_ref and not spec.gateway_ref.namespace:
        return "spec.gatewayRef"
    return None


def _refer_to(namespace: str | None, spec: TrialSpec) -> None:
    """The trial runs elsewhere, but still reads what it would have read in its own namespace."""
    if namespace and isinstance(spec, IngressSpec) and spec.gateway_ref:
        spec.gateway_ref.namespace = spec.gateway_ref.namespace or namespace
    if namespace and isinstance(spec, AttachSpec) and spec.observe:
        spec.observe.namespaces = spec.observe.namespaces or [namespace]


def _further_load(spec: IngressSpec) -> Iterator[str]:
    if spec.rollouts.churn:
        yield "It also adds routes and Services whose endpoints keep changing."
    if spec.routes.certificates or spec.names_no_certificate:
        yield "It may add a Secret for each route."
    if off := [name for name, value in spec.guards.to_json().items() if value is False]:
        yield f"These guards are off: {', '.join(off)}."


def _describe(spec: TrialSpec) -> str:
    if isinstance(spec, IngressSpec):
        target = f"the Gateway {spec.gateway_ref.name}" if spec.gateway_ref else None
        target = target or f"the IngressClass {spec.ingress_class_name or 'that is the default'}"
        return (
            f"Adds up to {counted(spec.steps[-1], 'route')} to the live controller of {target},"
            " then removes them. Any reloads can cut long-lived connections."
        ) + "".join(f" {each}" for each in _further_load(spec))
    if isinstance(spec, AttachSpec) and spec.observe:
        return f"Watches pods start for {format_duration(spec.observe.window)}."
    if isinstance(spec, AttachSpec):
        return (
            f"Starts pods on new volumes of {spec.storage_class_name or 'the default class'}, then"
            " deletes them."
        )
    return "Starts a read-only agent, and any probes, on each node that it selects."
