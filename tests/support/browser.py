"""Chromium, from PATH or else unpacked from Debian, driven over its DevTools pipe."""

import base64
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

from seatrial_lab.cache import cached
from seatrial_lab.packages import unpack_debian

_PACKAGES = ["chromium", "fonts-liberation"]
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--log-level=3",
    "--remote-debugging-pipe",
]


class Tab:
    def __init__(self, process):
        self._process, self._last_id, self._session, self._unread = process, 0, {}, b""
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._last_id += 1
        message = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != self._last_id:
            self.events.append(reply)
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path, *, width=1100, scheme="light", media="screen"):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", media=media, features=[preference])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        loaded = f"location.href == {path.as_uri()!r} && document.readyState == 'complete'"
        while not self.evaluate(loaded):
            self.events.append(self._receive())

    def seen(self, method):
        return [each["params"] for each in self.events if each.get("method") == method]

    def evaluate(self, script):
        result = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@contextmanager
def browser(profile):
    program, environment = _chromium(profile)
    flags = [*_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    # It takes orders on descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", program, *flags]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env={**os.environ, **environment}, **pipes) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


def _chromium(scratch):
    if program := shutil.which("chromium"):
        return program, {}
    root = cached("chromium", _PACKAGES, _unpack)
    fonts = scratch / "fonts.conf"
    fonts.write_text(
        f"<fontconfig><dir>{root}/usr/share/fonts</dir><cachedir>{scratch}</cachedir>"
        "<match><edit name='family' mode='append_last'><string>Liberation Sans</string></edit>"
        "</match></fontconfig>"
    )
    patterns = ("lib/*-linux-gnu", "usr/lib/*-linux-gnu", "usr/lib/*-linux-gnu/pulseaudio")
    libraries = ":".join(str(each) for pattern in patterns for each in root.glob(pattern))
    environment = {"LD_LIBRARY_PATH": libraries, "FONTCONFIG_FILE": str(fonts)}
    return str(root / "usr/lib/chromium/chromium"), environment


def _unpack(root):
    """Unpack Chromium.

    It starts copies of itself with the host's loader, so it must use the host's C library.
    """
    unpack_debian(_PACKAGES, root, with_libraries=True)
    for name in ("c", "m", "dl", "pthread", "rt", "resolv"):
        for path in root.glob(f"**/*-linux-gnu/lib{name}.so.*"):
            path.unlink()
