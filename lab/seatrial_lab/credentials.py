"""The lab's certificate authority, keys and kubeconfigs."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from seatrial.model.base import Json
from seatrial_lab.lab import CLUSTER_DOMAIN

_AUTHORITY = "CN=seatrial-lab"
# How pods reach the API server.
_SERVICE_ADDRESS = "10.96.0.1"
_SERVICE_NAMES = (
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    f"kubernetes.default.svc.{CLUSTER_DOMAIN}",
)


def write_credentials(folder: Path, address: str, port: int) -> None:
    """Writes pki/{ca,server,admin}.{crt,key}, pki/tokens.key and kubeconfig."""
    pki = folder / "pki"
    pki.mkdir()
    _write_key(pki / "tokens.key")
    authority = _write_key(pki / "ca.key")
    addresses = [
        *(x509.IPAddress(ipaddress.ip_address(each)) for each in (address, _SERVICE_ADDRESS)),
        *map(x509.DNSName, _SERVICE_NAMES),
    ]
    for name, subject, extension in (
        ("ca", _AUTHORITY, x509.BasicConstraints(ca=True, path_length=None)),
        ("server", "CN=kubernetes", x509.SubjectAlternativeName(addresses)),
        ("admin", "CN=admin,O=system:masters", x509.BasicConstraints(ca=False, path_length=None)),
    ):
        key = authority if name == "ca" else _write_key(pki / f"{name}.key")
        (pki / f"{name}.crt").write_bytes(_certificate(subject, key, authority, extension))
    cluster = {"server": f"https://{address}:{port}", "certificate-authority": str(pki / "ca.crt")}
    admin = {"client-certificate": str(pki / "admin.crt"), "client-key": str(pki / "admin.key")}
    (folder / "kubeconfig").write_text(_kubeconfig(cluster, admin))


def kubeconfig_with_token(admin_kubeconfig: Path, token: str, server: str | None = None) -> str:
    cluster = yaml.safe_load(admin_kubeconfig.read_text())["clusters"][0]["cluster"]
    return _kubeconfig({**cluster, "server": server or cluster["server"]}, {"token": token})


def _kubeconfig(cluster: Json, user: Json) -> str:
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": user}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "current-context": "lab",
        }
    )


def _write_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.PrivateFormat.TraditionalOpenSSL
    path.write_bytes(
        key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())
    )
    return key


def _certificate(
    subject: str,
    key: ec.EllipticCurvePrivateKey,
    authority: ec.EllipticCurvePrivateKey,
    extension: x509.ExtensionType,
) -> bytes:
    builder = (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(subject))
        .issuer_name(x509.Name.from_rfc4514_string(_AUTHORITY))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime.now(UTC) - timedelta(days=1))
        .not_valid_after(datetime.now(UTC) + timedelta(days=365))
        .add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        # Strict verifiers, such as Python 3.13, ask for these three.
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()), False
        )
        .add_extension(_key_usage(signs_certificates=key is authority), True)
    )
    return builder.sign(authority, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _key_usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(True, False, False, False, False, signs_certificates, False, False, False)
