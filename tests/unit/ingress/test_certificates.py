"""The throwaway CA, checked by an independent library, and the prober's check of a certificate."""

import asyncio
import ssl
from dataclasses import replace
from unittest.mock import AsyncMock, Mock

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from seatrial.ingress.judge import judge
from seatrial.ingress.measuring.route_secrets import issues_certificates
from seatrial.ingress.pod.config import Replica
from seatrial.ingress.pod.prober.http_request import send_request
from seatrial.ingress.pod.prober.issuer import Issuer
from seatrial.ingress.pod.records import Ended, Sample, StopReason
from seatrial.model.ingress import IngressSpec
from seatrial.runtime.errors import Blocked
from tests.support.ingress import NGINX, NOT_FOUND, ROUTES, facts_of, good_answer

OWN = replace(ROUTES, tls=True, secret_per_route=True, checks_certificates=True)
F5, CONTOUR = "nginx.org/ingress-controller", "projectcontour.io/ingress-controller"
ISTIO = "istio.io/ingress-controller"


def test_each_certificate_is_valid_for_its_host_and_has_a_key_of_its_own():
    issuer, keys = Issuer(replace(OWN, domain="d" * 60 + "." + "e" * 39)), set()
    for number in range(40):
        data = issuer.secret_data(f"load-{number}")
        leaf, authority = x509.load_pem_x509_certificates(data["tls.crt"].encode())
        leaf.verify_directly_issued_by(authority)
        authority.verify_directly_issued_by(authority)
        key = load_pem_private_key(data["tls.key"].encode(), None)
        assert leaf.public_key() == key.public_key() != authority.public_key()
        names = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        assert [each.value.split(".")[0] for each in names] == [f"load-{number}-0a1b"]
        assert "PRIVATE" not in data["tls.crt"]
        keys.add(data["tls.key"])
    assert len(keys) == 40
    assert authority.extensions.get_extension_for_class(x509.BasicConstraints).value.ca


@pytest.mark.parametrize(
    ("routes", "presented", "reply", "expected"),
    [
        (OWN, ("a", 0), good_answer("a"), "Served"),
        (OWN, ("a", 1), good_answer("a"), "Rotated"),
        (OWN, ("a", 2), good_answer("a"), "Served"),
        (OWN, ("b", 0), good_answer("a"), "WrongCertificate"),
        (OWN, ("b", 0), NOT_FOUND, "Http404"),
        (replace(OWN, checks_certificates=False), ("b", 0), good_answer("a"), "Served"),
    ],
)
async def test_a_route_is_served_only_under_its_own_certificate(
    tmp_path, routes, presented, reply, expected
):
    (file := tmp_path / "tls.pem").write_text("".join(Issuer(OWN).secret_data(*presented).values()))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)

    async def handle(reader, writer):
        await reader.read(4096)
        writer.write(reply)
        writer.close()

    async with await asyncio.start_server(handle, "127.0.0.1", 0, ssl=context) as server:
        replica = Replica("a", "127.0.0.1", server.sockets[0].getsockname()[1])
        assert await send_request(routes, replica, "a") == expected


@pytest.mark.parametrize(
    ("controller", "routes", "granted", "expected"),
    [
        (NGINX, {"tls": True}, True, False),
        (NGINX, {"certificates": "PerRoute"}, True, True),
        (NGINX, {"certificates": "PerRoute"}, False, "seatrial grant team --certificates"),
        (CONTOUR, {}, False, False),
        (CONTOUR, {"tls": True}, True, True),
        (CONTOUR, {"tls": True}, False, "seatrial grant team --certificates"),
        (CONTOUR, {"tls": True, "secretName": "own"}, False, False),
        (F5, {"tls": True}, True, True),
        (F5, {"tls": True}, False, False),  # It may have a wildcard Secret.
        (ISTIO, {"tls": True}, True, "to a Secret in edge"),
    ],
)
async def test_who_gets_certificates(controller, routes, granted, expected):
    facts = facts_of(controller)
    owner = Mock(namespace="team", runner=Mock(may=AsyncMock(return_value=granted)))
    run = Mock(spec=["spec", "owner"], owner=owner)
    run.spec = IngressSpec.model_validate({"routes": routes})
    if isinstance(expected, bool):
        assert await issues_certificates(run, facts.profile, facts.controller) is expected
        return
    with pytest.raises(Blocked) as blocked:
        await issues_certificates(run, facts.profile, facts.controller)
    assert expected in blocked.value.finding.remedy


def test_a_rotation_is_judged_apart_from_the_route_changes():
    spec = {"routes": {"certificates": "PerRoute", "rotations": 1}, "samples": 1, "steps": [5]}
    limits = {"propagationP95": "1s", "certificateRotationP95": "2s"}
    facts = facts_of()
    facts.begin_step(5, ["a", "b"])
    facts.current.add(Sample(5, [100, 200]))
    facts.current.add(Sample(5, [100, 3000], "Rotate", errors={"WrongCertificate": 2}, error_ms=30))

    verdict = judge(IngressSpec.model_validate({**spec, "thresholds": limits}), facts)

    (step,) = verdict.results.steps
    assert (step.propagation.max_ms, step.certificate_rotation.max_ms) == (200, 3000)
    assert [each.subject for each in verdict.findings if each.severity == "Error"] == [
        "thresholds.certificateRotationP95 at 5 routes"
    ]
    assert "RotationLostRequests" in [each.code for each in verdict.findings]


def test_a_missing_default_certificate_is_suspected():
    facts = facts_of(F5)
    facts.record_end(Ended(StopReason.CANARY_NOT_SERVED, "a answers TlsError for steady."))

    verdict = judge(IngressSpec.model_validate({"routes": {"tls": True}}), facts)

    (hint,) = [each for each in verdict.findings if each.code == "CertificateNotServed"]
    assert "--certificates" in hint.remedy
