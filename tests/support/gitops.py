"""What GitOps tools do to a cluster."""

import json
import subprocess

import yaml

from seatrial_lab import tools

INSTANCE = "app.kubernetes.io/instance"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_TRACKING_ID = "argocd.argoproj.io/tracking-id"
_TRACKING_LABELS = (INSTANCE, "argocd.argoproj.io/instance")

WAYS_TO_APPLY = {
    "client-side": (),
    "server-side": ("--server-side",),
    "as Flux": ("--server-side", "--field-manager=kustomize-controller", "--force-conflicts"),
}


def as_list(objects):
    return {"apiVersion": "v1", "kind": "List", "items": list(objects)}


def kustomize(folder):
    command = [tools.control_plane() / "kubectl", "kustomize", folder]
    return list(yaml.load_all(subprocess.check_output(command), yaml.CSafeLoader))


def tracked(obj):
    """The object with the labels and annotations that Argo CD adds for the Application `shop`."""
    metadata = obj["metadata"]
    identity = f"shop:/{obj['kind']}:{metadata.get('namespace', '')}/{metadata['name']}"
    marks = {
        "labels": dict.fromkeys(_TRACKING_LABELS, "shop"),
        "annotations": {_TRACKING_ID: identity, LAST_APPLIED: json.dumps(obj)},
    }
    return {**obj, "metadata": metadata | marks}


def argo_cd_would(obj):
    """What Argo CD would do about an object that is not in Git, by any tracking method."""
    metadata = obj["metadata"]
    labels, annotations = metadata.get("labels", {}), metadata.get("annotations", {})
    by_label = "shop" in map(labels.get, _TRACKING_LABELS)
    by_annotation = annotations.get(_TRACKING_ID, "").startswith("shop:")
    if metadata.get("ownerReferences") or not (by_label or by_annotation):
        return set()
    unless = {
        "prune": ("sync-options", "Prune=false"),
        "delete": ("sync-options", "Delete=false"),
        "be OutOfSync": ("compare-options", "IgnoreExtraneous"),
    }
    return {
        deed
        for deed, (key, option) in unless.items()
        if option not in annotations.get(f"argocd.argoproj.io/{key}", "").split(",")
    }
