"""The lab is a polite guest, runs the best tier that it can, and has what real operators need."""

import base64
import io
import json
import os
import subprocess
import sys
import tarfile
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from seatrial.kube.errors import KubeError
from seatrial.kube.objects import is_ready, name_of
from seatrial_lab import cgroups, tools
from seatrial_lab.api import Api, named
from seatrial_lab.images.base import OPERATOR_IMAGE, sandbox_image
from seatrial_lab.images.oci import write_archive
from seatrial_lab.lab import Lab, Settings
from seatrial_lab.lifecycle import down, temporary
from seatrial_lab.nodes.spec import GROUP_LABEL
from seatrial_lab.processes import recall, remember
from seatrial_lab.waiting import wait_for
from tests.support.cluster import Cluster, example
from tests.support.gates import container, pod_spec

OWNER = """
from seatrial_lab.lab import Settings
from seatrial_lab.lifecycle import temporary
with temporary("doomed", Settings(nodes=1)) as lab:
    print(lab.name, flush=True)
    input()
"""
REFUSING_WEBHOOK = """
import json, os, pathlib, ssl
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        refusal = {"allowed": False, "status": {"message": "the pod says no"}}
        review["response"] = {"uid": review.pop("request")["uid"], **refusal}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

pathlib.Path("/tmp/tls.pem").write_text(os.environ["TLS"])
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("/tmp/tls.pem")
server = HTTPServer(("", 8443), Handler)
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""
MACHINE_WIDE = ["vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops"]


def host_state():
    return {
        "settings": [Path("/proc/sys", each).read_text() for each in MACHINE_WIDE],
        "links": sorted(psutil.net_if_addrs()),
        "mounts": Path("/proc/self/mounts").read_text(),
    }


def traces_of(lab):
    found = [path for each in cgroups.hierarchies() for path in each.own.glob(f"*{lab.name}*")]
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found += [process] if lab.name in " ".join(process.cmdline()) else []
    return found + [lab.folder] * lab.folder.exists()


def serve(cluster, namespace, server, port, **service):
    """A pod and a Service, both named `server`. Returns the pod once it is ready."""
    labels = {"app": "server"}
    spec = {"selector": labels, "ports": [{"port": 443, "targetPort": port}], **service}
    cluster.create({**named("Service", "server", namespace), "spec": spec})
    server["readinessProbe"] = {"tcpSocket": {"port": port}, "periodSeconds": 1}
    pod = {**named("Pod", "server", namespace), "spec": pod_spec(containers=[server])}
    pod["metadata"]["labels"] = labels
    pod["spec"] |= {"hostname": "one", "subdomain": "server"}
    return cluster.api.wait(cluster.create(pod), is_ready)


def self_signed(host):
    """A certificate and its key, as PEM."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    day, now, pem = timedelta(days=1), datetime.now(UTC), serialization.Encoding.PEM
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False)
    form, plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return builder.sign(key, hashes.SHA256()).public_bytes(pem), key.private_bytes(pem, form, plain)


def tar_of(path, files):
    with tarfile.open(path, "w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def oci_archive(lab, path, name):
    with path.open("wb") as file:
        write_archive([replace(sandbox_image(lab), name=name)], file, set())


def docker_archive(lab, path, name):
    image = sandbox_image(lab)
    (layer,) = image.layers
    config = {
        "os": "linux",
        "architecture": cluster_architecture(lab),
        "config": image.config,
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{layer.name}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["0/layer.tar"]}]
    documents = {"manifest.json": manifest, "config.json": config}
    files = {name: json.dumps(each).encode() for name, each in documents.items()}
    tar_of(path, {**files, "0/layer.tar": layer.read_bytes()})


def cluster_architecture(lab):
    return lab.api().get("Node", "node-1")["status"]["nodeInfo"]["architecture"]


def load(lab, archive):
    return lab.run("seatrial-lab", "image", "load", "--name", lab.name, archive, check=False)


@pytest.mark.real_nodes
@pytest.mark.parametrize(
    ("service", "url"),
    [({}, "server:443"), ({"clusterIP": "None"}, "one.server.{}.svc.cluster.local:8080")],
    ids=["a Service", "a pod of a headless Service"],
)
def test_pods_reach_each_other_by_name(cluster, ungranted_namespace, service, url):
    if not tools.coredns():
        pytest.skip("conda-forge has no CoreDNS for this machine")
    namespace = ungranted_namespace
    script = "echo hello >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"
    serve(cluster, namespace, container(command=["sh", "-c", script]), 8080, **service)
    client = {**named("Pod", "client", namespace), "spec": pod_spec()}
    cluster.api.wait(cluster.create(client), is_ready)

    def run(*command):
        inside = ["kubectl", "exec", "--namespace", namespace, "client", "--"]
        return cluster.lab.run(*inside, *command, check=False).stdout

    fetch = ["timeout", "5", "wget", "-qO-", f"http://{url.format(namespace)}"]
    assert wait_for("the server to answer", lambda: run(*fetch), 60) == "hello\n"
    assert "REFUSED" in run("nslookup", "-type=a", "elsewhere.invalid.")


@pytest.mark.real_nodes
def test_the_api_server_reaches_a_webhook_behind_a_service(cluster, ungranted_namespace):
    namespace = ungranted_namespace
    certificate, key = self_signed(f"server.{namespace}.svc")
    server = container(
        image=OPERATOR_IMAGE,
        command=["python", "-c", REFUSING_WEBHOOK],
        env=[{"name": "TLS", "value": (certificate + key).decode()}],
    )
    pod = serve(cluster, namespace, server, 8443)
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"]}
    webhook = {
        "name": "refusing.seatrial.test",
        "clientConfig": {
            "service": {"namespace": namespace, "name": "server"},
            "caBundle": base64.b64encode(certificate).decode(),
        },
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [{**rule, "operations": ["CREATE"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
    }
    cluster.create({**named("ValidatingWebhookConfiguration", namespace), "webhooks": [webhook]})

    def refusal():
        path, secret = f"/api/v1/namespaces/{namespace}/secrets", named("Secret", "probe")
        try:
            impatient.request("POST", path, json=secret, params={"dryRun": "All"})
        except KubeError as problem:
            return str(problem)
        return ""

    impatient = Api(cluster.lab.kubeconfig, patience=0)
    wait_for("the webhook's answer", lambda: "the pod says no" in refusal(), 60)
    cluster.delete(pod)
    wait_for("the webhook to be down", lambda: "no endpoints available" in refusal(), 60)


@pytest.mark.real_nodes
def test_a_loaded_image_reaches_present_and_later_nodes(cluster, ungranted_namespace, tmp_path):
    lab, containers = cluster.lab, []
    for form, write in {"oci": oci_archive, "docker": docker_archive}.items():
        image = f"lab.invalid/{ungranted_namespace}:{form}"
        write(lab, tmp_path / form, image)
        assert load(lab, tmp_path / form).stdout == f"Loaded {image}\n"
        containers.append(container(form, image=image, imagePullPolicy="Never"))
    # An archive that containerd refuses must not be kept for the later node, which it would stop.
    broken = [{"Config": "missing.json", "RepoTags": ["lab.invalid/broken:1"], "Layers": []}]
    refused = load(lab, tar_of(tmp_path / "broken", {"manifest.json": json.dumps(broken).encode()}))
    assert "could not import the images" in refused.stderr
    assert "missing.json" in refused.stderr
    later = f"{GROUP_LABEL}=database"
    cluster.await_none("Node", labelSelector=later)

    for group in ("workers", "database"):
        spec = pod_spec(containers=containers, nodeSelector={GROUP_LABEL: group})
        pod = cluster.create({**named("Pod", group, ungranted_namespace), "spec": spec})
        cluster.api.wait(pod, is_ready)

    cluster.delete(pod)
    cluster.await_none("Node", labelSelector=later)


@pytest.mark.real_nodes
@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"notes.txt": b"hello"}, "is not an uncompressed archive of images"),
        ({"manifest.json": b'[{"RepoTags": null}]'}, "names no image"),
        ({"index.json": b'{"manifests": [{}]}'}, "names no image"),
    ],
)
def test_what_is_no_named_image_is_not_loaded(lab, tmp_path, files, complaint):
    result = load(lab, tar_of(tmp_path / "archive", files))
    assert result.returncode == 1
    assert complaint in result.stderr


def test_only_what_the_lab_has_can_be_left_out(lab):
    result = lab.run("seatrial-lab", "up", "--name=never", "--without=etcd", check=False)
    assert "--without takes one of storage, " in result.stderr
    assert not Lab("never").folder.exists()


@pytest.mark.slow
def test_a_part_that_is_left_out_is_absent():
    settings = Settings(nodes=1, without=("couchbase", "nginx", "storage", "pinning"))
    with temporary("without", settings) as lab, lab.network():
        api = lab.api()
        groups = {each["spec"]["group"] for each in api.items("CustomResourceDefinition")}

        assert groups == {"seatrial.dev", "gateway.networking.k8s.io"}
        assert list(map(name_of, api.items("IngressClass"))) == ["traefik"]
        assert api.items("StorageClass") == []
        assert list(map(name_of, api.items("Node"))) == ["node-1"]


@pytest.mark.real_nodes
def test_the_labs_network_has_no_route_out(lab):
    routes = lab.run("ip", "route").stdout.splitlines()
    assert routes
    assert [each for each in routes if not each.startswith(("10.200.", "10.201."))] == []


def test_a_recorded_pid_is_not_trusted_once_it_belongs_to_another_process(tmp_path):
    remember(os.getpid(), tmp_path / "pid")
    assert recall(tmp_path / "pid").pid == os.getpid()

    (tmp_path / "pid").write_text((tmp_path / "pid").read_text() + "0")
    assert recall(tmp_path / "pid") is None


@pytest.mark.slow
@pytest.mark.real_nodes
@pytest.mark.parametrize("victim", ["owner", "supervisor"])
def test_nothing_is_left_after_a_crash(victim):
    before = host_state()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER], **pipes) as owner:
        lab = Lab(owner.stdout.readline().strip())
        assert len(traces_of(lab)) > 10
        assert host_state() == before

        if victim == "supervisor":
            recall(lab.pid_file("supervisor")).kill()
        owner.kill()
    if victim == "supervisor":
        down(lab)

    wait_for("the lab to vanish", lambda: not traces_of(lab))
    assert host_state() == before


@pytest.mark.slow
def test_the_gate_runs_on_simulated_nodes(monkeypatch):
    monkeypatch.setenv("SEATRIAL_LAB_SIMULATE", "1")
    with temporary("simulated", Settings()) as lab:
        cluster = Cluster(lab, lab.api())
        assert cluster.verdict(cluster.create(example("gate")))["phase"] == "Ready"
    assert traces_of(lab) == []


@pytest.mark.slow
@pytest.mark.real_nodes
@pytest.mark.timeout(1200)
def test_the_emulated_node_pins_more_cpus_than_the_host_may_have():
    container = {
        "name": "pinned",
        "image": "lab.invalid/busybox",
        "imagePullPolicy": "Never",
        "command": ["grep", "Cpus_allowed_list", "/proc/self/status"],
        "resources": {"limits": {"cpu": "4", "memory": "64Mi"}},
    }
    spec = {"nodeName": "vm", "restartPolicy": "Never", "containers": [container]}
    with temporary("vm", Settings(nodes=1, vm=True)) as lab, lab.network():
        pod = lab.api().create({**named("Pod", "pinned", "default"), "spec": spec})
        lab.api().wait(pod, lambda latest: latest["status"]["phase"] == "Succeeded")

        assert lab.run("kubectl", "logs", "pinned").stdout.split()[-1] == "2-5"


@pytest.mark.real_nodes
def test_no_client_is_made_outside_the_labs_network(lab):
    outside = f"--net=/proc/{recall(lab.pid_file('supervisor')).pid}/ns/net"
    script = f"from seatrial_lab.lab import Lab; Lab({lab.name!r}).api()"

    result = lab.run("nsenter", outside, sys.executable, "-c", script, check=False)

    assert "outside the lab's network" in result.stderr
