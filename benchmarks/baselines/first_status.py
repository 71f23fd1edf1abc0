"""A bare kopf operator of Seatrial's four kinds, which gives each resource a status.

    python first_status.py KUBECONFIG [--alone]

kopf imports the Kubernetes clients that it finds installed. With --alone it finds none.
"""

import asyncio
import os
import sys
from typing import Any

if "--alone" in sys.argv:
    sys.modules.update(dict.fromkeys(["kubernetes", "pykube"]))  # type: ignore[arg-type]

import kopf

PLURALS = ("attachlatencyprobes", "ingressscaletests", "cpupinningaudits", "gateddatabaseclusters")


@kopf.on.login()
def log_in(**context: Any) -> kopf.ConnectionInfo | None:
    return kopf.login_with_kubeconfig(**context)


async def acknowledge(*, meta: kopf.Meta, patch: kopf.Patch, **_: Any) -> None:
    patch.status.update(observedGeneration=meta["generation"], phase="Pending")


if __name__ == "__main__":
    os.environ["KUBECONFIG"] = sys.argv[1]
    for plural in PLURALS:
        kopf.on.create("seatrial.dev", plural)(acknowledge)
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True  # it has Seatrial's rights, which do not allow that
    settings.posting.enabled = False
    asyncio.run(kopf.operator(settings=settings, clusterwide=True, standalone=True))
