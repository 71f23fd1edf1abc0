"""Decides whether a scale test's hosts get certificates of their own, and removes their Secrets."""

import logging

from seatrial.ingress.facts import Controller
from seatrial.ingress.profiles import Profile
from seatrial.kube.resources import SECRETS
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import Blocked, missing_grant
from seatrial.runtime.owner import Owner
from seatrial.runtime.run import Run

log = logging.getLogger(__name__)


async def issues_certificates(
    run: Run[IngressSpec], profile: Profile, controller: Controller
) -> bool:
    """Return whether every host gets a Secret. Raise Blocked if it must, but cannot."""
    routes, namespace = run.spec.routes, run.owner.namespace
    lacks_one = run.spec.names_no_certificate and profile.default_certificate != "Always"
    if not (routes.certificates or lacks_one):
        return False
    if profile.secrets_beside_pods and controller.namespace not in (None, namespace):
        raise Blocked(
            IngressCode.SECRETS_NOT_READ,
            "spec.routes",
            f"{profile.title} reads the Secrets of Ingresses only from {controller.namespace},"
            f" and this test would create them in {namespace}.",
            f"Set spec.routes.secretName to a Secret in {controller.namespace} instead of"
            " spec.routes.certificates, or test a Gateway.",
        )
    verbs = ("create", "patch", "list", "delete")
    missing = [verb for verb in verbs if not await run.owner.runner.may(verb, SECRETS, namespace)]
    if missing and (routes.certificates or profile.default_certificate == "Never"):
        why = "" if routes.certificates else f", and {profile.title} has no default certificate"
        raise missing_grant(namespace, f"it may not {missing[0]} Secrets{why}", "--certificates")
    log.debug("Each host needs a certificate. The runner lacks these verbs for it: %s", missing)
    return not missing


async def delete_secrets(owner: Owner, per_second: float) -> list[str]:
    """Delete a test's Secrets, and return the names of those that remain.

    The spec may have changed since they were created, so only the grant tells if there can be any.
    """
    if not await owner.runner.may("list", SECRETS, owner.namespace):
        return []
    return await owner.delete_dependents([SECRETS], per_second=per_second)
