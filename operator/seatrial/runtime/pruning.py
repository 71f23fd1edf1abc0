"""Keeping tools that prune from taking Seatrial's objects for strays of their own. No I/O.

A manifest that was copied from a cluster, or that a chart has labelled, carries the marks by which
such a tool knows what it applied. Not finding the object in Git, the tool would delete it.
"""

from seatrial.model.base import Json

_CLAIMS = frozenset(
    {
        "applyset.kubernetes.io/part-of",
        "argocd.argoproj.io/instance",
        "argocd.argoproj.io/tracking-id",
        "kubectl.kubernetes.io/last-applied-configuration",
    }
)
"""Labels and annotations with no other use. Argo CD can also go by any label, such as
app.kubernetes.io/instance, and that has to stay, since selectors use it."""

_ARGO_OPTIONS = {
    "argocd.argoproj.io/compare-options": ("IgnoreExtraneous",),
    "argocd.argoproj.io/sync-options": ("Prune=false", "Delete=false"),
}
# These two go by a list of what they applied, which has a database that the gate then adopts.
_KEEP = {"helm.sh/resource-policy": "keep", "kustomize.toolkit.fluxcd.io/prune": "disabled"}

LABELS_AND_ANNOTATIONS = ("labels", "annotations")


def without_tracking(marks: Json | None) -> Json:
    """Those labels, or those annotations, by which no tool claims an object."""
    return {key: value for key, value in (marks or {}).items() if key not in _CLAIMS}


def tracking_removal_patch(metadata: Json) -> Json:
    """A merge patch of this metadata that removes its claims. Empty if it has none."""
    found = {
        field: _CLAIMS.intersection(metadata.get(field) or {}) for field in LABELS_AND_ANNOTATIONS
    }
    return {field: dict.fromkeys(keys) for field, keys in found.items() if keys}


def with_prune_protection(annotations: Json) -> Json:
    """With what tells each tool to spare an object that no owner reference accounts for."""
    options = {key: _with(annotations.get(key), ours) for key, ours in _ARGO_OPTIONS.items()}
    return annotations | options | _KEEP


def _with(written: object, ours: tuple[str, ...]) -> str:
    """A list of Argo CD's options, in which ours replace any of the same name."""
    names = {each.partition("=")[0] for each in ours}
    theirs = (each.strip() for each in str(written or "").split(","))
    return ",".join([*(e for e in theirs if e and e.partition("=")[0] not in names), *ours])
