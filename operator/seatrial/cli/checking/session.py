"""A check from start to end: it logs in, plans, asks the user, runs the plans and sums up."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path

from seatrial.cli.checking.clusters import PodImage, run_plans
from seatrial.cli.checking.plan import Check, Plan, plan_for
from seatrial.cli.options import UsageError
from seatrial.cli.streams import print_text
from seatrial.kube.blocking import BlockingClient
from seatrial.kube.errors import Denied, KubeError, NotFound
from seatrial.kube.login import Login
from seatrial.kube.resources import NAMESPACES
from seatrial.report.comparison import Entry
from seatrial.report.summary import NotChecked, Summary


def check_clusters(
    kubeconfig: Path | None,
    contexts: Sequence[str | None],
    namespace: str | None,
    given: Sequence[Check],
    image: PodImage,
    timeout: float | None,
    *,
    confirmed: bool,
) -> Summary:
    """With several contexts, one that cannot be reached does not stop the others."""
    unreachable: list[NotChecked] = []

    def give_up(context: str | None, problem: KubeError) -> None:
        if len(contexts) == 1:
            raise problem
        unreachable.append(NotChecked("the cluster", f"{problem}.", None, context, is_error=True))

    def plan(client: BlockingClient) -> Plan:
        _check_reachable(client, namespace)
        return plan_for(client, namespace, deepcopy(given), timeout)

    clients = {}
    for context in contexts:  # One at a time, because a credential plugin may prompt.
        try:
            clients[context] = BlockingClient(kubeconfig, context)
        except KubeError as problem:
            give_up(context, problem)
    plans: list[tuple[Login, Plan]] = []
    with ThreadPoolExecutor() as pool:
        for context, future in [(it, pool.submit(plan, clients[it])) for it in clients]:
            try:
                plans.append((clients[context].login, future.result()))
            except KubeError as problem:
                give_up(context, problem)
    _show_and_ask([each for _, each in plans], confirmed=confirmed)
    reports = run_plans(plans, image)
    left_out = [each for _, it in plans for each in it.not_checked]
    return Summary(list(map(Entry, reports)), [*left_out, *unreachable])


def _check_reachable(client: BlockingClient, namespace: str | None) -> None:
    """Fail now and not after minutes of retries, if there is no server or no such namespace."""
    try:
        client.get(NAMESPACES, None, namespace or "default")
    except Denied:
        return
    except NotFound:
        if namespace:
            raise NotFound(f"there is no namespace {namespace}") from None


def _show_and_ask(plans: Sequence[Plan], *, confirmed: bool) -> None:
    for plan in plans:
        for line in plan.lines() if plan.checks else ():
            print_text(line, sys.stderr)
    if confirmed or not any(each.needs_consent for plan in plans for each in plan.checks):
        return
    if sys.stdin is None or not sys.stdin.isatty():
        raise UsageError("nothing was run, since there is no terminal to ask on. Agree with --yes")
    print("Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UsageError("nothing was run")
