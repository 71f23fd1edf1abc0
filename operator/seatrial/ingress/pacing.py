"""How many samples a run takes when it cannot read memory, and so must space its changes out."""

from seatrial.model.ingress import IngressSpec

_PACED_SAMPLES = 5


def paced_samples(spec: IngressSpec) -> int | None:
    """Return the fewer samples with which a paced run ends in time. A threshold needs them all."""
    limits = spec.thresholds
    if limits.propagation_p95 or limits.reload_p95 or spec.samples <= _PACED_SAMPLES:
        return None
    return _PACED_SAMPLES
