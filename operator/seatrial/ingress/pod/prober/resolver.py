"""Looks up the name in spec.controller.address for the prober, and remembers the answer.

A lookup for each request would add to every measured time, and load the cluster's DNS with
thousands of queries a second.
"""

import asyncio
import ipaddress
import math
import random
import socket
import time
from contextlib import suppress
from functools import cache

_FRESH_SECONDS = 30

_known: dict[str, tuple[float, list[str]]] = {}
"""For each name, when it was last looked up, and its addresses."""


@cache
def is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


async def addresses_of(host: str) -> list[str]:
    """Return the addresses to try in turn. Raise socket.gaierror if the name has never resolved."""
    if is_ip_address(host):
        return [host]
    looked_up, addresses = _known.get(host, (-math.inf, []))
    if time.monotonic() - looked_up > _FRESH_SECONDS:
        if addresses:
            # Other requests use the old answer meanwhile, and all do if the lookup fails. Trouble
            # with DNS is not the controller's.
            _known[host] = time.monotonic(), addresses
            asyncio.get_running_loop().run_in_executor(None, _refresh, host)
        else:
            addresses = await asyncio.to_thread(_look_up, host)
    # The name of a headless Service has an address for each replica, and all must get requests.
    shuffled = random.sample(addresses, len(addresses))
    return sorted(shuffled, key=lambda each: (":" in each) != (":" in addresses[0]))


def _look_up(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = [str(each[4][0]) for each in found]
    _known[host] = time.monotonic(), addresses
    return addresses


def _refresh(host: str) -> None:
    with suppress(OSError):
        _look_up(host)
