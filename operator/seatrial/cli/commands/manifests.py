"""`seatrial manifests`."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Annotated, Any

import typer

from seatrial.cli.options import PullSecrets, check_image

# Deleting a CRD deletes its resources, and deleting a granted namespace its databases.
_KEEP = "seatrial.dev/keep"


def manifests(
    image: Annotated[str | None, typer.Option(help="The image that you built and pushed.")] = None,
    pull_secrets: PullSecrets = None,
    uninstall: Annotated[
        bool, typer.Option("--uninstall", help="Print only the part that is safe to delete.")
    ] = False,
) -> None:
    """Print the whole install, for `kubectl apply -f -`."""
    import yaml

    check_image(image, pull_secrets or [])
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    objects = list(yaml.load_all(files("seatrial").joinpath("install.yaml").read_bytes(), loader))
    if uninstall:
        objects = [each for each in objects if _KEEP not in each["metadata"].get("labels", {})]
    (pod,) = [each["spec"]["template"] for each in objects if each["kind"] == "Deployment"]
    if image:
        _set_image(pod, image)
    if pull_secrets:
        _set_pull_secrets(pod["spec"], list(dict.fromkeys(pull_secrets)))
    print(yaml.safe_dump_all(objects, sort_keys=False, width=100), end="")


def _set_image(pod: dict[str, Any], image: str) -> None:
    pod["spec"]["containers"][0]["image"] = image
    pod["metadata"]["annotations"]["seatrial.dev/image"] = image  # for the pods that it creates


def _set_pull_secrets(pod: dict[str, Any], names: Sequence[str]) -> None:
    pod["imagePullSecrets"] = [{"name": name} for name in names]
    pod["containers"][0]["args"] += [f"--image-pull-secret={name}" for name in names]
