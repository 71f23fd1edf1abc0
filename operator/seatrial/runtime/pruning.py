"""Keeps GitOps tools from pruning the objects that Seatrial creates.

A template that was copied from a cluster, or that a chart has labelled, carries the tracking labels
and annotations of such a tool. The tool would take the object for its own, fail to find it in Git,
and delete it.
"""

from seatrial.model.base import Json

_TRACKING_KEYS = frozenset(
    {
        "applyset.kubernetes.io/part-of",
        "argocd.argoproj.io/instance",
        "argocd.argoproj.io/tracking-id",
        "kubectl.kubernetes.io/last-applied-configuration",
    }
)
"""These serve only for tracking. Argo CD can also track by app.kubernetes.io/instance or any other
label, but that cannot be removed, since selectors use it."""

_ARGO_OPTIONS = {
    "argocd.argoproj.io/compare-options": ("IgnoreExtraneous",),
    "argocd.argoproj.io/sync-options": ("Prune=false", "Delete=false"),
}
# Helm and Flux prune by an inventory, which may still list a database that a gate has adopted.
_KEEP = {"helm.sh/resource-policy": "keep", "kustomize.toolkit.fluxcd.io/prune": "disabled"}

LABELS_AND_ANNOTATIONS = ("labels", "annotations")


def without_tracking(values: Json | None) -> Json:
    """Return the labels, or the annotations, without those that are used for tracking."""
    return {key: value for key, value in (values or {}).items() if key not in _TRACKING_KEYS}


def tracking_removal_patch(metadata: Json) -> Json:
    """Return a merge patch of the metadata that removes its tracking keys, if it has any."""
    found = {
        field: _TRACKING_KEYS.intersection(metadata.get(field) or {})
        for field in LABELS_AND_ANNOTATIONS
    }
    return {field: dict.fromkeys(keys) for field, keys in found.items() if keys}


def with_prune_protection(annotations: Json) -> Json:
    """Add the annotations that tell Argo CD, Flux and Helm never to delete the object."""
    options = {key: _merged(annotations.get(key), ours) for key, ours in _ARGO_OPTIONS.items()}
    return annotations | options | _KEEP


def _merged(written: object, ours: tuple[str, ...]) -> str:
    """Merge two lists of Argo CD options. Ours replace any of the same name."""
    names = {each.partition("=")[0] for each in ours}
    theirs = (each.strip() for each in str(written or "").split(","))
    return ",".join([*(e for e in theirs if e and e.partition("=")[0] not in names), *ours])
