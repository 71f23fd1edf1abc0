"""A read-only Git server for one commit, which runs in a pod. It needs only Python.

The file that it is given holds the commit's id and then its pack, and may be replaced at any time.
Each new id is printed.
"""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8080
_END = b"0000"


def _line(text):
    return f"{len(text) + 5:04x}{text}\n".encode()


def _stored():
    path = Path(sys.argv[1])
    commit, _, pack = (path.read_bytes() if path.exists() else b"").partition(b"\n")
    return commit.decode(), pack


class _Server(ThreadingHTTPServer):
    announced = ""

    def service_actions(self):
        if (commit := _stored()[0]) != self.announced:
            self.announced = commit
            print(commit, flush=True)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        commit, _ = _stored()
        service = _line("# service=git-upload-pack") + _END
        head = _line(f"{commit} HEAD\0shallow symref=HEAD:refs/heads/main")
        self._reply("advertisement", service + head + _line(f"{commit} refs/heads/main") + _END)

    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        # The commit has no parent, so a shallow clone is told of no cut, and nothing is in common.
        reply = _END if b"deepen" in asked else b""
        if b"have " in asked or b"done" in asked:
            reply += _line("NAK")
        self._reply("result", reply + (_stored()[1] if b"done" in asked else b""))

    def log_message(self, *_):
        pass

    def _reply(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    _Server(("", PORT), _Handler).serve_forever()
