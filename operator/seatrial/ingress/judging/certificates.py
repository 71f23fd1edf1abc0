"""Judges the certificates of a scale test's hosts, and their rotations."""

from collections.abc import Iterator

from seatrial.ingress.facts import Facts, Step
from seatrial.ingress.judging.coverage import describe_step
from seatrial.ingress.judging.results import errors_of, propagation_ms
from seatrial.ingress.pod.records import WRONG_CERTIFICATE, StopReason
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.duration import format_ms
from seatrial.model.ingress import IngressSpec
from seatrial.model.ingress_results import IngressResults
from seatrial.model.status import Finding
from seatrial.model.verdict import Judgement, counted, warning


def check_rotations(spec: IngressSpec, step: Step, verdict: Judgement[IngressResults]) -> None:
    if (limit := spec.thresholds.certificate_rotation_p95) is not None and not step.sweep_size:
        verdict.check_p95(
            f"certificateRotationP95 at {describe_step(step)}",
            propagation_ms(step.rotations),
            planned=spec.routes.rotations,
            limit=limit,
            remedy="Check the controller's CPU, and for how long it batches changes. Hosts can also"
            " share a wildcard certificate.",
        )


def certificate_findings(spec: IngressSpec, facts: Facts, steps: list[Step]) -> Iterator[Finding]:
    subject, rotations = str(facts.target), [each for step in steps for each in step.rotations]
    if errors := errors_of(rotations):
        message = (
            f"{counted(errors.total(), 'request')} failed while a certificate was rotated, most"
            f" with {errors.most_common(1)[0][0]}, for up to"
            f" {format_ms(max(each.error_ms for each in rotations))}."
        )
        remedy = "Read the controller's log for that time. A renewal should drop no request."
        yield warning(IngressCode.ROTATION_LOST_REQUESTS, subject, message, remedy)
    if not facts.ended or not facts.ended.stop:
        return
    stuck = any(None in each.served_ms for each in rotations)
    if stuck or WRONG_CERTIFICATE in facts.ended.answers.values():
        message = "The controller forwards requests, but " + (
            "did not present a renewed certificate."
            if stuck
            else "not under the certificate from the route's Secret."
        )
        remedy = (
            "Read its log. Check that it may watch Secrets in the test's namespace, that its"
            " certificate store is not full, and that nothing in front of it ends TLS."
        )
        yield warning(IngressCode.CERTIFICATE_NOT_SERVED, subject, message, remedy)
    elif facts.ended.stop is StopReason.CANARY_NOT_SERVED and _relies_on_default(spec, facts):
        message = (
            "The routes name no Secret. A missing default certificate is suspected, because"
            f" {facts.profile.title} may have none."
        )
        remedy = (
            "Set spec.routes.certificates to PerRoute, and add --certificates to the namespace's"
            " `seatrial grant`."
        )
        yield warning(IngressCode.CERTIFICATE_NOT_SERVED, subject, message, remedy)


def _relies_on_default(spec: IngressSpec, facts: Facts) -> bool:
    failed_handshake = facts.ended is not None and "TlsError" in facts.ended.answers.values()
    may_lack_one = failed_handshake or facts.profile.default_certificate != "Always"
    return spec.names_no_certificate and not facts.issues_certificates and may_lack_one
