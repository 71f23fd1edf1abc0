"""What the audit's end-to-end tests share."""

import uuid

from seatrial.kube.objects import label_of
from seatrial.model.base import ROLE_LABEL
from seatrial_lab.api import named
from seatrial_lab.images.base import SANDBOX_IMAGE
from seatrial_lab.nodes.spec import GROUP_LABEL
from tests.support.cluster import codes

PINNING = {GROUP_LABEL: "pinning"}
OFF = {"enabled": False}
ONE_CPU = {"resources": {"limits": {"cpu": "1", "memory": "128Mi"}}}
_FIND_OWN_CGROUP = """
for procs in $(find /cgroup/ -path "*/pod$POD_UID/*/cgroup.procs" 2>/dev/null); do
    if grep -qsx 1 $procs; then own=kubepods${procs#*kubepods}; own=${own%/*}; fi
done
"""


def own_codes(status):
    """The codes of the findings, without those that depend on the host on which the lab runs."""
    of_the_host = ("HostThreads", "MovableInterrupts", "IsolationMismatch", "SplitCore")
    return [each for each in codes(status) if each not in of_the_host]


def readiness(ready):
    return {"conditions": [{"type": "Ready", "status": ready, "message": "so says the test"}]}


def has_role(role):
    return lambda pod: label_of(pod, ROLE_LABEL) == role


def verdicts(status):
    return {each["name"]: each["verdict"] for each in status["results"]["nodes"]}


def sleeper(namespace, container=None, **spec):
    """A pod on the pinning node that does not belong to Seatrial."""
    main = {"name": "main", "image": SANDBOX_IMAGE, "imagePullPolicy": "Never", **(container or {})}
    placement = {"nodeName": "pinning", "terminationGracePeriodSeconds": 0}
    return {
        **named("Pod", f"unrelated-{uuid.uuid4().hex[:6]}", namespace),
        "spec": {**placement, "containers": [main], **spec},
    }


def self_tuning_pod(node, script):
    """A pinned pod that is Ready once `script` has run. Its cgroup is `$own`, under /cgroup."""
    lines = [_FIND_OWN_CGROUP, script, "exec httpd -f -p 8080"]
    container = {
        **ONE_CPU,
        "command": ["sh", "-ec", "\n".join(lines)],
        "env": [{"name": "POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}}],
        "securityContext": {"runAsUser": 0},
        "volumeMounts": [{"name": "cgroup", "mountPath": "/cgroup"}],
        "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 2, "timeoutSeconds": 10},
    }
    volumes = [{"name": "cgroup", "hostPath": {"path": "/sys/fs/cgroup"}}]
    return sleeper("default", container, volumes=volumes, nodeName=node, restartPolicy="Never")
