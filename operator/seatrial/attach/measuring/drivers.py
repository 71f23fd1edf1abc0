"""Finds a CSI driver's version. The API has no field for it, but many installs note it."""

from seatrial.kube.objects import dig
from seatrial.model.base import Json

_MAX_LENGTH = 128
# Where a CSIDriver may have it, the most exact first.
_PLACES = (
    ("annotations", "csiDriver"),  # Azure Disk and Azure Files
    ("annotations", "driver.longhorn.io/version"),
    ("labels", "app.kubernetes.io/version"),
    ("labels", "helm.sh/chart"),
)


def version_of_driver(csi_driver: Json | None) -> str | None:
    noted = (dig(csi_driver, "metadata", *place) for place in _PLACES)
    return next((str(each)[:_MAX_LENGTH] for each in noted if each), None)
