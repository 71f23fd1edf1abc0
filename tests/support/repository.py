"""A Git repository that a test writes, and that Flux or Argo CD reads from a pod in the cluster.

Its pods run Seatrial's own image, since that is the one image that every such cluster can have.
"""

import base64
import json
import os
import subprocess
from pathlib import Path

import yaml

from seatrial.kube.objects import dig, is_ready
from seatrial.model.base import OPERATOR_NAMESPACE
from seatrial_lab.api import named
from seatrial_lab.lab import CHECKOUT
from seatrial_lab.waiting import wait_for
from tests.support import git_server
from tests.support.gates import container, gate, pod_spec, stateful_set

_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
_AUTHOR = ("-c", "user.name=Test", "-c", "user.email=test@seatrial.invalid")


def python_pod(cluster, *arguments, **fields):
    """The spec of a pod that runs Python with these arguments, or else sleeps."""
    operator = cluster.api.get("Deployment", "seatrial", OPERATOR_NAMESPACE)
    image = dig(operator, "spec", "template", "spec", "containers")[0]["image"]
    command = ["python", *(arguments or ("-c", "import signal; signal.pause()"))]
    main = container(image=image, command=command, requests={"cpu": "10m"}, **fields)
    return pod_spec(containers=[main], nodeSelector={})


def sleeping_gate(cluster, namespace, **container_fields):
    """A gate whose database is the StatefulSet `db`, with one pod that sleeps."""
    return gate(namespace, stateful_set(**python_pod(cluster, **container_fields)))


def teardowns_skipped(cluster, namespace):
    events = cluster.api.items("Event", OPERATOR_NAMESPACE, fieldSelector="reason=TeardownSkipped")
    return [each["message"] for each in events if namespace in each["message"]]


class Repository:
    def __init__(self, cluster, namespace, folder):
        self.folder, self._cluster = folder, cluster
        self._git("init", "--quiet")
        files = {"server.py": Path(git_server.__file__).read_text()}
        self._files = cluster.api.create({**named("ConfigMap", "git", namespace), "data": files})
        probe = {"tcpSocket": {"port": git_server.PORT}, "periodSeconds": 1}
        mounts = [{"name": "git", "mountPath": "/git"}]
        arguments = ("/git/server.py", "/git/commit")
        spec = python_pod(cluster, *arguments, volumeMounts=mounts, readinessProbe=probe)
        spec["volumes"] = [{"name": "git", "configMap": {"name": "git"}}]
        self._pod = cluster.api.create({**named("Pod", "git", namespace), "spec": spec})
        address = cluster.api.wait(self._pod, is_ready)["status"]["podIP"]
        self.url = f"http://{address}:{git_server.PORT}/repository.git"

    def write(self, path, *objects):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(yaml.safe_dump_all(json.loads(json.dumps(objects))))

    def read(self, path):
        return list(yaml.safe_load_all((self.folder / path).read_text()))

    def copy(self, folder, renamed=None):
        """A folder of the checkout, with words replaced in its files and in their paths."""

        def rename(text):
            for old, new in (renamed or {}).items():
                text = text.replace(old, new)
            return text

        for source in (CHECKOUT / folder).glob("**/*.yaml"):
            target = self.folder / rename(str(source.relative_to(CHECKOUT)))
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(rename(source.read_text()))

    def copy_examples(self, shop, renamed=None):
        """Copy the examples into the test's namespace, with a database and an app that sleep."""
        renamed = {"shop": shop, "spec/instances": "spec/replicas", **(renamed or {})}
        self.copy("examples/gitops", renamed)
        sleeping = sleeping_gate(self._cluster, shop)["spec"]["database"]["template"]
        paths = ("database/orders.yaml", "app/deployment.yaml", "trials/storage.yaml")
        paths = [f"examples/gitops/{shop}/{each}" for each in paths]
        orders, app, trial = objects = [self.read(each)[0] for each in paths]
        orders["spec"]["database"]["template"] = sleeping
        app["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 0
        app["spec"]["template"]["spec"]["containers"][0] |= python_pod(self._cluster)["containers"][
            0
        ]
        trial["spec"] |= {"iterations": 1, "spread": "0s", "thresholds": {"podReadyP95": "5m"}}
        for path, obj in zip(paths, objects, strict=True):
            self.write(path, obj)

    def push(self):
        """Commits the folder as it is, and returns the commit's id once it is being served."""
        self._git("add", "--all")
        tree = self._git("write-tree").decode().strip()
        commit = self._git(*_AUTHOR, "commit-tree", "-m", "Test", tree)
        pack = self._git("pack-objects", "--quiet", "--revs", "--stdout", stdin=commit)
        stored = {"commit": base64.b64encode(commit + pack).decode()}
        self._cluster.api.patch(self._files, {"binaryData": stored})
        # A change of the pod makes the kubelet refresh the volume now, and not in a minute.
        commit = commit.decode().strip()
        self._cluster.api.patch(self._pod, {"metadata": {"annotations": {"commit": commit}}})
        path = f"/api/v1/namespaces/{self._pod['metadata']['namespace']}/pods/git/log"
        wait_for("the commit", lambda: commit in self._cluster.api.request("GET", path).text, 180)
        return commit

    def _git(self, *arguments, stdin=None):
        environment = {**_GIT, "PATH": os.environ["PATH"]}
        command = ["git", "-C", self.folder, *arguments]
        return subprocess.check_output(command, input=stdin, env=environment)
