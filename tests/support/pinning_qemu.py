"""A pod with real QEMU, as a stand-in for Kata and KubeVirt. Its guest stays paused."""

import hashlib
import shlex

from seatrial.kube.objects import is_ready, name_of
from seatrial_lab.api import named
from seatrial_lab.images.base import SANDBOX_IMAGE
from seatrial_lab.nodes import machine
from seatrial_lab.packages import with_own_libraries

INTO_KATAS_CGROUP = "move $$ kubepods/pod$POD_UID/kata_$SANDBOX_ID $cpus"
HELPER_IN_OVERHEAD = "sleep inf & move $! kata_overhead/$SANDBOX_ID"
MAIN_THREAD_OUT_ON_V1 = "echo $qemu >/cgroup/cpuset/tasks"

_SCRIPT = """
move() {{ # a process, to a new cgroup in each hierarchy, with the given CPUs or its parent's
    for at in /cgroup /cgroup/*; do
        [ -d $at/kubepods ] || continue
        for part in $(echo $2 | tr / ' '); do
            if mkdir $at/$part 2>/dev/null && [ -f $at/cpuset.effective_cpus ]; then
                for file in cpuset.cpus cpuset.mems; do cat $at/$file >$at/$part/$file; done
            fi
            at=$at/$part
        done
        if [ "$3" ] && [ -f $at/cpuset.cpus ]; then echo $3 >$at/cpuset.cpus; fi
        echo $1 >$at/cgroup.procs
    done
}}
cpus=$(awk '/^Cpus_allowed_list/ {{print $2}}' /proc/self/status)
first=${{cpus%%[-,]*}} last=${{cpus##*[-,]}}
{before}
{qemu} -name guest,debug-threads=on -accel tcg,thread=multi,tb-size=1 -machine microvm \
    -smp {count} -m 16 -S -nodefaults -display none &
qemu=$! vcpu=0
for cpu in {pins}; do
    until comm=$(grep -l "^CPU $vcpu/" /proc/$qemu/task/*/comm); do kill -0 $qemu; sleep 1; done
    taskset -p $(printf %x $((1 << cpu))) $(echo $comm | cut -d/ -f5)
    vcpu=$((vcpu + 1))
done
{after}
httpd -p 8080
wait
"""


def qemu_pod(name, node, pins, cpus=None, before="", after=""):
    """A QEMU pod with one vCPU per entry of `pins`, pinned to the pod's `first` or `last` CPU."""
    root = machine.packages()
    qemu = [
        *("env", f"QEMU_MODULE_DIR={root}/usr/lib/x86_64-linux-gnu/qemu"),
        *with_own_libraries(root, "usr/bin/qemu-system-x86_64"),
        *("-L", f"{root}/usr/share/qemu", "-L", f"{root}/usr/share/seabios"),
    ]
    variables = " ".join(f"${each}" for each in pins)
    script = _SCRIPT.format(
        qemu=shlex.join(qemu), count=len(pins), pins=variables, before=before, after=after
    )
    # QEMU is mounted, since every node would have to import an image.
    mounts = {"qemu": (str(root), str(root)), "cgroup": ("/sys/fs/cgroup", "/cgroup")}
    container = {
        "name": "main",
        "image": SANDBOX_IMAGE,
        "imagePullPolicy": "Never",
        "command": ["sh", "-ec", script.replace("$", "$$")],
        "env": [
            {"name": "POD_UID", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}},
            {"name": "SANDBOX_ID", "value": hashlib.sha256(name.encode()).hexdigest()},
        ],
        "resources": {"limits": {"cpu": str(cpus), "memory": "256Mi"}} if cpus else {},
        "securityContext": {"runAsUser": 0},
        "volumeMounts": [{"name": key, "mountPath": to} for key, (_, to) in mounts.items()],
        "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 2, "timeoutSeconds": 10},
    }
    spec = {
        "nodeName": node,
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "containers": [container],
        "volumes": [{"name": key, "hostPath": {"path": path}} for key, (path, _) in mounts.items()],
    }
    return {**named("Pod", name, "default"), "spec": spec}


def start_all(cluster, pods, seconds=240):
    def is_settled(pod):
        return is_ready(pod) or pod["status"]["phase"] == "Failed"

    for pod in [cluster.create(each) for each in pods]:
        ready = is_ready(cluster.api.wait(pod, is_settled, seconds))
        assert ready, cluster.lab.run("kubectl", "logs", name_of(pod)).stdout


def hypervisors_in(status):
    workloads = (it for node in status["results"]["nodes"] for it in node["workloads"])
    return {it["pod"]: (it["sandbox"], it["vcpus"], it["codes"]) for it in workloads}
