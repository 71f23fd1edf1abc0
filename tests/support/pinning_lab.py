"""What the audit's end-to-end tests share."""

import uuid

from seatrial.kube.objects import label_of
from seatrial.model.base import ROLE_LABEL
from seatrial_lab.api import named
from seatrial_lab.images.base import SANDBOX_IMAGE
from seatrial_lab.nodes.spec import GROUP_LABEL

PINNING = {GROUP_LABEL: "pinning"}
OFF = {"enabled": False}
ONE_CPU = {"resources": {"limits": {"cpu": "1", "memory": "128Mi"}}}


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
