"""A model cluster in virtual time, in which the gate's real controller and informers run.

Only the HTTP transport, discovery, CEL and kopf's part are stand-ins. So a gate wakes exactly when
it would in a real cluster, and a lost wake-up or a hot loop fails a test.
"""

import asyncio
import random
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from unittest.mock import patch

from seatrial.gate import controller
from seatrial.gate.judging import expressions
from seatrial.gate.lifecycle import GATE
from seatrial.kube.client import Client
from seatrial.kube.objects import dig, is_deleting, label_of, name_of, uid_of
from seatrial.model.base import API_VERSION, ROLE_LABEL
from seatrial.runtime.cluster import Cluster
from seatrial.runtime.context import ReconcileContext
from seatrial.runtime.tasks import background
from tests.support.conditions import violations
from tests.support.gate_world_api import EPOCH, Kinds, Loop, Network, Store, Transport
from tests.support.gate_world_controllers import Controllers
from tests.support.gate_world_scheduler import HOSTNAME, REQUIRED, Scheduler, add_node

GATES = "gateddatabaseclusters"
DONE = "'done' in data"
"""The model world can evaluate only this expression and `true`."""

_MOST_RECONCILES = 5000


@contextmanager
def model_world(*nodes, seed=0):
    """`nodes` are their CPUs. Every status that is stored must obey the rules for conditions."""
    world, state = World(), random.getstate()
    stand_ins = [
        patch("time.time", lambda: EPOCH + world.now),
        patch("time.monotonic", world.loop.time),
        patch("seatrial.kube.client.lines_of", lambda stream: stream.lines()),
        patch.object(expressions, "_run", _evaluate),
        patch.object(expressions, "_answers", {}),
        patch.object(controller, "reconcile", world.counting(controller.reconcile)),
    ]
    with ExitStack() as stack:
        for each in stand_ins:
            stack.enter_context(each)
        stack.callback(random.setstate, state)
        stack.callback(world.close)
        random.seed(seed)
        world.add_nodes(*nodes)
        yield world


def database(name, pods=3, cpu=1, *, gap=5, parallel=False, spread=False, storage=None, **fields):
    """A StatefulSet, each of whose pods takes `gap` seconds to be ready."""
    labels = {"app": name}
    container = {"name": "db", "image": "db", "resources": {"requests": {"cpu": str(cpu)}}}
    if spread:
        rule = {"labelSelector": {"matchLabels": labels}, "topologyKey": HOSTNAME}
        fields["affinity"] = {"podAntiAffinity": {REQUIRED: [rule]}}
    spec = {
        "replicas": pods,
        "minReadySeconds": gap,
        "podManagementPolicy": "Parallel" if parallel else "OrderedReady",
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container], **fields}},
    }
    if storage:
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}}
        spec["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    metadata = {"name": name}
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": spec}


def config_step(name, **fields):
    resource = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {}}
    return {"name": name, "resource": resource, **fields}


def job_step(name, command="true", **spec):
    container = {"name": "job", "image": "job", "command": [command]}
    spec["template"] = {"spec": {"restartPolicy": "Never", "containers": [container]}}
    resource = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}
    return {"name": name, "resource": resource}


class World:
    def __init__(self):
        self.loop = Loop()
        self.store = Store(self.loop)
        self.network = Network(self.store)
        self.scheduler = Scheduler(self.store)
        self.controllers = Controllers(self.store)
        self.reconciles = Counter()
        self.statuses = defaultdict(list)
        """Every status that has been stored, by gate."""
        self._problems, self._running = [], {}
        self._life = self._cluster = None
        self.loop.set_exception_handler(self._note_problem)
        self.store.listeners[GATES].append(self._hear)
        self.store.create(
            {"kind": "CustomResourceDefinition", "metadata": {"name": GATE.kind.crd_name}}
        )
        default = {"storageclass.kubernetes.io/is-default-class": "true"}
        self.store.create(
            {
                "kind": "StorageClass",
                "metadata": {"name": "standard", "annotations": default},
                "provisioner": "example.com/local",
                "volumeBindingMode": "WaitForFirstConsumer",
            }
        )
        self.start()

    @property
    def now(self):
        return self.loop.time()

    def add_nodes(self, *cpus, **labels):
        for cpu in cpus:
            add_node(self.store, cpu, **labels)

    def add_quota(self, namespace, hard):
        metadata = {"name": "quota", "namespace": namespace}
        quota = {"kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": hard}}
        return self.store.create(quota)

    def add_gate(self, template, namespace=None, **spec):
        """Create a gate named after its database, by default in a namespace of that name too."""
        name = name_of(template)
        if not self.store.get("namespaces", None, namespace := namespace or name):
            self.store.create({"kind": "Namespace", "metadata": {"name": namespace}})
        spec["database"] = {"template": template, **spec.get("database", {})}
        metadata = {"name": name, "namespace": namespace}
        header = {"apiVersion": API_VERSION, "kind": GATE.kind.name, "metadata": metadata}
        return self.store.create(header | {"spec": spec, "status": {"observedGeneration": -1}})

    def gate(self, name):
        return next(each for each in self.store.all(GATES) if name_of(each) == name)

    def edit(self, name, spec):
        self.store.patch(self.gate(name), {"spec": spec})

    def delete(self, name):
        self.store.patch(self.gate(name), {"metadata": {"deletionTimestamp": self.store.stamp()}})

    def status(self, name):
        return self.gate(name)["status"]

    def phases(self):
        return {name_of(it): it["status"].get("phase") for it in self.store.all(GATES)}

    def ready(self):
        return sorted(name for name, phase in self.phases().items() if phase == "Ready")

    def codes(self, name):
        """The codes of every finding that the gate has ever had."""
        return {it["code"] for each in self.statuses[name] for it in each.get("findings", [])}

    def pods(self, *roles):
        """The pods that Seatrial has created: those of the given roles, or all."""
        own = ((label_of(it, ROLE_LABEL), it) for it in self.store.all("pods"))
        return [pod for role, pod in own if role and role in (roles or [role])]

    def unschedulable(self):
        """The database pods that the scheduler has ever refused."""
        return sorted({name_of(it) for it in self.scheduler.refused if label_of(it, "app")})

    def run(self, seconds):
        self.loop.call_later(seconds, self.loop.stop)
        self.loop.run_forever()
        if self._problems:
            raise self._problems[0]

    def run_until(self, condition, seconds=300):
        """Run until the condition holds, and return how long that took."""
        began = self.now
        while not condition():
            summaries = {it: each[-1].get("summary") for it, each in self.statuses.items()}
            assert self.now < began + seconds, summaries
            self.run(0.25)
        return self.now - began

    def start(self, late=()):
        """Start the operator. It takes up the gates in `late` two seconds after the rest."""
        self._life = self.loop.create_future()
        client = Client(Transport(self.network, self._life), Kinds())
        self._cluster = Cluster(client, "seatrial-system", "seatrial")
        gates = self.store.all(GATES)
        for gate in random.sample(gates, len(gates)):
            self.loop.call_later(2 * (name_of(gate) in late), self._dispatch, gate)

    def kill(self):
        """The operator loses its memory, its informers and its registry, and sends nothing more."""
        self._life.cancel()
        self._running.clear()
        for task in asyncio.all_tasks(self.loop):
            task.cancel()

    def close(self):
        while asyncio.all_tasks(self.loop):
            self.kill()
            self.loop.call_later(0.1, self.loop.stop)
            self.loop.run_forever()
        self.loop.close()

    def counting(self, reconcile):
        def counted(snapshot, now):
            self.reconciles[snapshot.gate.name] += 1
            assert self.reconciles[snapshot.gate.name] < _MOST_RECONCILES, "It runs in a hot loop."
            return reconcile(snapshot, now)

        return counted

    def _hear(self, change, gate):
        if change != "DELETED":
            self.statuses[name_of(gate)].append(gate["status"])
            if dig(gate, "status", "phase") and (broken := violations(gate)):
                self._problems.append(AssertionError(broken, gate["status"]))
            self.loop.call_soon(self._dispatch, gate)

    def _dispatch(self, gate):
        """What kopf and the runtime do for a resource."""
        if self._life.done() or (gate := self.store.latest(gate)) is None:
            return
        if uid_of(gate) not in self._running:
            context = ReconcileContext(self._cluster, GATE.kind, deepcopy(gate))
            self._running[uid_of(gate)] = context, asyncio.Event()
            task = self.loop.create_task(self._serve(*self._running[uid_of(gate)]))
            task.add_done_callback(self._note_end)
        context, deleted = self._running[uid_of(gate)]
        context.update(gate | {"metadata": dict(gate["metadata"])})
        if is_deleting(gate):
            deleted.set()

    async def _serve(self, context, deleted):
        async with background(context.status_writer.run()):
            if not deleted.is_set():
                await context.write_first_status()
                async with background(GATE.reconcile(context)) as living:
                    living.add_done_callback(self._note_end)
                    await deleted.wait()
            await GATE.finalize(context)
        self.store.delete(context.body)

    def _note_end(self, task):
        if not task.cancelled() and task.exception():
            self._problems.append(task.exception())

    def _note_problem(self, _, context):
        self._problems.append(context.get("exception") or AssertionError(context["message"]))


async def _evaluate(question):
    is_done = b'"done"' in question
    return expressions.Answer(holds=question.startswith(b'["true"') or is_done)
