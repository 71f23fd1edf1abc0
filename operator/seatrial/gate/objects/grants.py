"""The flags of `seatrial grant` that give the runner what a gate needs."""

from seatrial.kube.resources import Resource

IN_PLAIN_GRANT = {"configmaps", "jobs.batch", "services", "statefulsets.apps"}


def grant_flag(resource: Resource, namespace: str | None, home: str) -> str:
    """Empty if a plain grant is enough. `namespace` is None for a cluster-scoped kind."""
    name = f"{resource.plural}.{resource.group}".rstrip(".")
    if namespace is None:
        return f"--cluster-resource {name}"
    if namespace != home:
        return f"--resource-in {namespace}/{name}"
    return "" if name in IN_PLAIN_GRANT else f"--resource {name}"
