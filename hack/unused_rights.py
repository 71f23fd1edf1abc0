"""List the rights that the chart grants and that nothing has used.

    SEATRIAL_AUDIT_LOGS=logs make test-all
    python -m hack.unused_rights logs/*

It exits with 1 if there are any.
"""

import argparse
import itertools
import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from seatrial.cli.rights import BASIC_RUNNER, IMPERSONATOR
from seatrial.model.base import RUNNER, Json
from seatrial.runtime.grants import CLEANUP_LABEL

INSTALL = Path(__file__).resolve().parent.parent / "deploy/kustomize/install.yaml"
_ALLOWING_ROLE = re.compile(r' of (?:Cluster)?Role "([^"]+)" to ')


class Right(NamedTuple):
    role: str
    verb: str
    resource: str
    """As kubectl spells it: `deployments.apps/scale`."""

    def __str__(self) -> str:
        return f"{self.role}: {self.verb} {self.resource}"


NEEDED_UNSEEN = {
    Right("seatrial-usage-reader", "get", "nodes/metrics"): (
        "The prober asks kubelets, not the API server."
    ),
    Right("seatrial-audit-runner", "list", "pods"): (
        "The log names seatrial-audit-workloads, which an install may do without."
    ),
    Right("seatrial-audit-runner", "get", "pods"): (
        "Only after a lost reply, or a log that ends early."
    ),
    Right(RUNNER, "get", "persistentvolumeclaims"): "Only after the reply to a creation is lost.",
}
"""Rights that the code needs, and why a log need not show them."""


def granted(objects: Iterable[Json]) -> set[Right]:
    """Without the roles that are for people, or whose rules another role has too."""
    return {
        Right(role["metadata"]["name"], verb, _spelt(group, *resource.split("/")))
        for role in objects
        if role["kind"] in ("Role", "ClusterRole") and not _is_aggregated(role)
        if role["metadata"]["name"] != BASIC_RUNNER
        for rule in role.get("rules", ())
        for group, resource, verb in itertools.product(
            rule["apiGroups"], rule["resources"], rule["verbs"]
        )
    }


def used(entries: Iterable[Json]) -> Iterator[Right]:
    for entry in entries:
        if "impersonatedUser" in entry:  # its reason is then about the one who is impersonated
            yield Right(IMPERSONATOR, "impersonate", "serviceaccounts")
        reason = entry.get("annotations", {}).get("authorization.k8s.io/reason", "")
        if (role := _ALLOWING_ROLE.search(reason)) and (target := entry.get("objectRef")):
            parts = (target.get(key, "") for key in ("apiGroup", "resource", "subresource"))
            yield Right(role[1], entry["verb"], _spelt(*parts))


def chart_rights() -> set[Right]:
    return granted(yaml.load_all(INSTALL.read_text(), yaml.CSafeLoader))


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "python -m hack.unused_rights",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("logs", nargs="+", type=Path, metavar="AUDIT_LOG")
    logs = parser.parse_args(arguments).logs
    if missing := [each for each in logs if not each.is_file()]:
        parser.error(f"there is no file {missing[0]}")
    rights = chart_rights()
    unseen = rights.difference(*(used(_entries(each)) for each in logs))
    for right in sorted(unseen):
        reason = NEEDED_UNSEEN.get(right)
        print(f"needed  {right}. {reason}" if reason else f"UNUSED  {right}")
    print(f"{len(rights) - len(unseen)} of {len(rights)} rights were used.")
    return int(not unseen <= NEEDED_UNSEEN.keys())


def _entries(log: Path) -> Iterator[Json]:
    with log.open("rb") as lines:
        # An API server that is killed leaves half a line, and the next one writes on from there.
        for line in lines:
            with suppress(ValueError):
                yield json.loads(line)


def _is_aggregated(role: Json) -> bool:
    return any(
        "/aggregate-to-" in label or label == CLEANUP_LABEL
        for label in role["metadata"].get("labels", {})
    )


def _spelt(group: str, plural: str, subresource: str = "") -> str:
    return f"{plural}.{group}".rstrip(".") + (f"/{subresource}" if subresource else "")


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
