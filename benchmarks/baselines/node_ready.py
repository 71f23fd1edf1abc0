"""The least that a kopf operator could do for a gate: create a ConfigMap when a node is Ready.

python node_ready.py NAMESPACE
"""

import asyncio
import sys
from typing import Any

import kopf

from seatrial.kube.client import connect
from seatrial.kube.login import Login
from seatrial.kube.objects import is_ready
from seatrial.kube.resources import Resource

LABEL = "benchmark/bare"
CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps")


async def main(namespace: str) -> None:
    async with connect(Login(None, None)) as client:
        done: set[str] = set()

        @kopf.on.login()
        def log_in(**context: Any) -> kopf.ConnectionInfo | None:
            return kopf.login_with_kubeconfig(**context)

        @kopf.on.event("nodes", labels={LABEL: kopf.PRESENT})
        async def react(*, event: kopf.RawEvent, name: str | None, **_: Any) -> None:
            made = f"{name}" if is_ready(dict(event["object"])) else f"{name}-seen"
            if made not in done:
                done.add(made)
                await client.create(CONFIG_MAPS, namespace, {"metadata": {"name": made}})

        await kopf.operator(clusterwide=True, standalone=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
