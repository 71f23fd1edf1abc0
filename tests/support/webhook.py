"""Admission webhooks: one that the test serves inside the lab's network, and one that is down."""

import base64
import json
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from seatrial.kube.errors import Refused
from seatrial_lab.api import named
from seatrial_lab.waiting import wait_for
from tests.support.commands import cluster_entry
from tests.support.gates import pod_spec

ASSIGNED_ID = 1_000_680_000


def injecting(cluster, namespace, sidecar):
    """Every pod that is created in the namespace meanwhile gets that container."""
    return admitting(cluster, namespace, lambda _: {"/spec/containers/-": sidecar})


def assigning_ids(cluster, namespace):
    """A stand-in for what OpenShift's policy restricted-v2 does with users and groups."""

    def decide(pod):
        context = pod["spec"]["securityContext"]
        if {context.get(it, ASSIGNED_ID) for it in ("runAsUser", "fsGroup")} != {ASSIGNED_ID}:
            return "unable to validate against any security context constraint"
        own = pod["spec"]["containers"][0].get("securityContext", {})
        return {
            "/spec/securityContext/fsGroup": ASSIGNED_ID,
            "/spec/containers/0/securityContext": {**own, "runAsUser": ASSIGNED_ID},
        }

    return admitting(cluster, namespace, decide)


@contextmanager
def admitting(cluster, namespace, decide):
    """For each new pod, `decide` returns the values to add by JSON path, or a refusal."""
    called = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            review["response"] = {"uid": request["uid"], **_response(decide(request["object"]))}
            called.set()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(review).encode())

    # The API server's own address and certificate serve for the webhook too.
    pki, host = cluster.lab.folder / "pki", urlsplit(cluster_entry(cluster.lab)["server"]).hostname
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pki / "server.crt", pki / "server.key")
    with ThreadingHTTPServer((host, 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://{host}:{server.server_port}"
        configuration = cluster.create(_configuration(namespace, url, pki / "ca.crt"))
        try:
            wait_for("admission to call the webhook", lambda: _try_pod(cluster, namespace, called))
            yield
        finally:
            cluster.api.delete(configuration)
            server.shutdown()


@contextmanager
def broken_webhook(cluster, namespace, resource, operation):
    """Make that operation on a core resource fail, through a webhook whose Service is missing."""
    webhook = {
        "name": "vendor.seatrial.test",
        "clientConfig": {"service": {"namespace": namespace, "name": "gone"}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": [resource],
                "operations": [operation],
            },
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": ["limitranges"],
                "operations": ["CREATE"],
            },
        ],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
    }
    written = {**named("ValidatingWebhookConfiguration", namespace), "webhooks": [webhook]}
    configuration = cluster.create(written)
    probe = named("LimitRange", "probe", namespace) | {"apiVersion": "v1", "spec": {"limits": []}}
    try:
        wait_for(
            "admission to call the webhook",
            lambda: (
                "vendor.seatrial.test" in cluster.kubectl_apply(probe, "--dry-run=server").stderr
            ),
        )
        yield
    finally:
        cluster.api.delete(configuration)


def _configuration(namespace, url, authority):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    webhook = {
        "name": "sidecar.seatrial.test",
        "clientConfig": {"url": url, "caBundle": base64.b64encode(authority.read_bytes()).decode()},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [{**rule, "operations": ["CREATE"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
    }
    return {**named("MutatingWebhookConfiguration", namespace), "webhooks": [webhook]}


def _response(decision):
    if isinstance(decision, str):
        return {"allowed": False, "status": {"code": 403, "message": decision}}
    patch = [{"op": "add", "path": path, "value": value} for path, value in decision.items()]
    encoded = base64.b64encode(json.dumps(patch).encode()).decode()
    return {"allowed": True, "patchType": "JSONPatch", "patch": encoded}


def _try_pod(cluster, namespace, called):
    pod = {"metadata": {"name": "probe"}, "spec": pod_spec()}
    path = f"/api/v1/namespaces/{namespace}/pods"
    with suppress(Refused):
        cluster.api.request("POST", path, json=pod, params={"dryRun": "All"})
    return called.is_set()
