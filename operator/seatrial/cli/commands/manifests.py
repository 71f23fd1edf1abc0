"""`seatrial manifests`: prints the YAML that installs Seatrial."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Annotated, Any

import typer

from seatrial.cli.options import PullSecrets, UsageError, check_image

# The label of what an uninstall keeps, since it may hold databases or results.
_KEEP_LABEL = "seatrial.dev/keep"


def manifests(
    image: Annotated[
        str | None,
        typer.Option(help="The image that you built and pushed. A released package knows its own."),
    ] = None,
    pull_secrets: PullSecrets = None,
    uninstall: Annotated[
        bool, typer.Option("--uninstall", help="Print only what an uninstall should delete.")
    ] = False,
) -> None:
    """Print the whole install, for `kubectl apply -f -`."""
    import yaml

    check_image(image, pull_secrets or [])
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    objects = list(yaml.load_all(files("seatrial").joinpath("install.yaml").read_bytes(), loader))
    (pod,) = [each["spec"]["template"] for each in objects if each["kind"] == "Deployment"]
    if uninstall:
        objects = [it for it in objects if _KEEP_LABEL not in it["metadata"].get("labels", {})]
    # A checkout has the chart's default, seatrial:VERSION, which is in no registry.
    elif not image and pod["spec"]["containers"][0]["image"].startswith("seatrial:"):
        raise UsageError(
            "no image is published for this build. Build and push one with `make image`, and give"
            " --image IMAGE. To remove Seatrial, give --uninstall"
        )
    if image:
        _set_image(pod, image)
    if pull_secrets:
        _set_pull_secrets(pod["spec"], list(dict.fromkeys(pull_secrets)))
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    print(yaml.dump_all(objects, Dumper=dumper, sort_keys=False, width=100), end="")


def _set_image(pod: dict[str, Any], image: str) -> None:
    pod["spec"]["containers"][0]["image"] = image
    pod["metadata"]["annotations"]["seatrial.dev/image"] = image  # for the pods of trials and gates


def _set_pull_secrets(pod: dict[str, Any], names: Sequence[str]) -> None:
    pod["imagePullSecrets"] = [{"name": name} for name in names]
    pod["containers"][0]["args"] += [f"--image-pull-secret={name}" for name in names]
