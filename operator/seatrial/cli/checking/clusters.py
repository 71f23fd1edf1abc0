"""Carries out the plans of all clusters side by side, and cleans up after an interruption."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field

from seatrial.cli.checking.plan import RIGHTS_REMEDY, Check, Plan
from seatrial.cli.checking.prober_rights import may_share_kubelet_metrics
from seatrial.cli.checking.programs import packed_programs
from seatrial.cli.checking.temporary import TemporaryObjects
from seatrial.cli.checking.trial_run import TRIALS, TrialRunner
from seatrial.cli.progress import Display, progress_display
from seatrial.cli.streams import print_line, print_problem
from seatrial.kube.client import Query, connect
from seatrial.kube.errors import Denied, KubeError
from seatrial.kube.informer import within
from seatrial.kube.login import Login
from seatrial.kube.resources import NAMESPACES, PRIORITY_CLASSES, SERVICE_ACCOUNTS
from seatrial.model.codes.common import CommonCode
from seatrial.model.status import Status, now
from seatrial.report.report import Report
from seatrial.report.saved import read
from seatrial.report.summary import NotChecked
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.errors import Blocked, MissingRight, explain
from seatrial.runtime.gc_tuning import tune_garbage_collector
from seatrial.runtime.locks import RunLocks

log = logging.getLogger(__name__)

_ENFORCE = "pod-security.kubernetes.io/enforce"
_ACCOUNT_SECONDS = 30
_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@dataclass(frozen=True)
class PodImage:
    reference: str
    has_programs: bool
    pull_secrets: Sequence[str]


class Interrupted(Exception):
    """A signal has stopped the checks, and their objects have been removed."""

    def __init__(self, signal_number: int) -> None:
        self.exit_code = 128 + signal_number


def run_plans(plans: Sequence[tuple[Login, Plan]], image: PodImage) -> list[Report]:
    """Return a report for each check that ran. The others join their plan's `not_checked`."""
    # Pack before any trial runs, because a busy event loop would spoil its timing.
    for kind in {each.kind.name for _, plan in plans for each in plan.checks}:
        if not image.has_programs:
            packed_programs(TRIALS[kind][1])
    tune_garbage_collector()
    with progress_display() as display:
        return asyncio.run(_run_all(plans, image, display))


async def _run_all(
    plans: Sequence[tuple[Login, Plan]], image: PodImage, display: Display
) -> list[Report]:
    loop, stop, received = asyncio.get_running_loop(), asyncio.Event(), list[int]()

    def interrupt(number: int) -> None:
        received.append(number)
        if received.count(signal.SIGINT) > 1:
            with display.paused():
                print_problem(
                    "warning", "the cleanup is unfinished. A check in 5 minutes will finish it"
                )
                os._exit(128 + number)
        stop.set()
        with suppress(OSError), display.paused():  # The terminal may have been closed.
            print_problem("interrupted", "cleaning up. Press Ctrl-C again to leave at once")

    # The event loop's own signal handlers do not exist on Windows.
    for each in _SIGNALS:
        if signal.getsignal(each) is not signal.SIG_IGN or each == signal.SIGINT:  # as by nohup
            signal.signal(each, lambda number, _: loop.call_soon_threadsafe(interrupt, number))
    # Two contexts may lead to one server, whose controller must not get two tests at once.
    locks = {login.address: RunLocks() for login, _ in plans}
    runs = [_ClusterRun(plan, locks[it.address], display, len(plans) > 1) for it, plan in plans]
    try:
        await asyncio.gather(
            *(run.execute(login, image, stop) for run, (login, _) in zip(runs, plans, strict=True))
        )
    finally:
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_DFL)
    if received:
        raise Interrupted(received[0])
    return [report for run in runs for report in run.reports]


@dataclass
class _ClusterRun:
    plan: Plan
    locks: RunLocks
    display: Display
    names_cluster: bool
    """Whether each line of progress must say which cluster it is about."""
    _reports: dict[str, Report] = field(default_factory=dict)

    @property
    def reports(self) -> list[Report]:
        return [self._reports[str(it)] for it in self.plan.checks if str(it) in self._reports]

    async def execute(self, login: Login, image: PodImage, stop: asyncio.Event) -> None:
        """A failure here ends the checks of this cluster, and of no other."""
        plan = self.plan
        try:
            async with connect(login) as client:
                cluster = Cluster(
                    client,
                    plan.namespace,
                    image.reference,
                    image.pull_secrets,
                    prober_reads_kubelets=plan.is_temporary
                    and await may_share_kubelet_metrics(client),
                )
                objects = TemporaryObjects(cluster, self._warn)
                await objects.remove_leftovers(None if plan.is_temporary else plan.namespace)
                runner = TrialRunner(objects, not image.has_programs, self.locks, stop)
                await asyncio.gather(*(self._run_group(runner, it) for it in (False, True)))
        except KubeError as problem:
            failure = NotChecked("the cluster", f"{problem}.", None, plan.cluster, is_error=True)
            plan.not_checked.append(failure)

    async def _run_group(self, runner: TrialRunner, with_agents: bool) -> None:
        """Run the checks that share a namespace, all at once, as the operator would."""
        checks = [each for each in self.plan.checks if each.starts_agent == with_agents]
        if not checks or runner.stop.is_set():
            return
        try:
            async with self._namespace(runner.objects, with_agents) as namespace:
                await asyncio.gather(*(self._run(runner, each, namespace) for each in checks))
                if self.plan.is_temporary:
                    self._show(namespace, Status(summary="Deleting the namespace."))
            self.display.remove(self._label(namespace))
        except (Blocked, KubeError) as problem:
            advice = "Or use -n with a namespace of your own." if not with_agents else ""
            for each in checks:
                self._leave_out(each, problem, advice)

    @asynccontextmanager
    async def _namespace(self, objects: TemporaryObjects, with_agents: bool) -> AsyncIterator[str]:
        if not self.plan.is_temporary:
            yield self.plan.namespace
            return
        name = self.plan.audit_namespace if with_agents else self.plan.namespace
        labels = {_ENFORCE: "privileged" if with_agents else "restricted"}
        async with AsyncExitStack() as stack:
            if with_agents:  # As with the install's class, its pods preempt nobody.
                lowly = {"metadata": {"name": name}, "value": -1, "preemptionPolicy": "Never"}
                await stack.enter_async_context(objects.create(PRIORITY_CLASSES, lowly))
            namespace = {"metadata": {"name": name, "labels": labels}}
            await stack.enter_async_context(objects.create(NAMESPACES, namespace))
            # Pods are refused until a controller has given the namespace its default account.
            cluster, query = objects.cluster, Query(SERVICE_ACCOUNTS, name)
            async with cluster.watches.open(cluster.client, query) as accounts:
                await within(_ACCOUNT_SECONDS, lambda: accounts.get("default"), accounts)
            yield name

    async def _run(self, runner: TrialRunner, check: Check, namespace: str) -> None:
        title = f"{check.kind.short_name}/{check.name}"
        self._show(title, Status(summary="Checking what it needs."))
        try:
            if resource := await runner.run(check, namespace, lambda it: self._show(title, it)):
                report = read(check.kind, resource, now(), cluster=self.plan.cluster)
                self._reports[str(check)] = report
                self._announce(title, report.status)
            else:
                self.plan.leave_out(check, "It was stopped.", "Run it again.", is_error=True)
        except Exception as problem:  # The other checks must go on, and clean up.
            self._leave_out(check, problem)
        self.display.remove(self._label(title))

    def _leave_out(self, check: Check, problem: Exception, advice: str = "") -> None:
        if isinstance(problem, MissingRight | Denied):
            evidence = problem.evidence if isinstance(problem, MissingRight) else problem
            remedy = f"{RIGHTS_REMEDY} {advice}".strip()
            self.plan.leave_out(check, f"Your account lacks a right: {evidence}.", remedy)
            return
        if not isinstance(problem, Blocked | KubeError):
            log.error("%s failed", check, exc_info=problem)
        finding = problem.finding if isinstance(problem, Blocked) else explain(problem)
        self.plan.leave_out(check, finding.message, finding.remedy, is_error=True)

    def _label(self, title: str) -> str:
        return f"{self.plan.cluster}: {title}" if self.names_cluster else title

    def _show(self, title: str, status: Status) -> None:
        if not status.holds("Finished"):
            self.display.show(self._label(title), status)

    def _announce(self, title: str, status: Status) -> None:
        """Replace a check's bar with its verdict. The summary would not name a pass's leftovers."""
        with self.display.paused():
            self.display.remove(self._label(title))
            print_line(f"{self._label(title)}: {status.phase}. {status.summary}", sys.stderr)
        for each in status.findings:
            if each.code == CommonCode.CLEANUP_INCOMPLETE:
                self._warn(f"{title}: {each.message}")

    def _warn(self, message: str) -> None:
        with self.display.paused():
            print_problem("warning", self._label(message))
