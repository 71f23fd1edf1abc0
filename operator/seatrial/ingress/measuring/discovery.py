"""Finds the ingress controller's pods for an IngressClass or a Gateway.

The test's ServiceAccount may not list pods across the cluster. So the search tries the namespaces
and labels that the spec gives, or that are usual for this controller.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from seatrial.ingress.facts import Controller, ControllerPod, Target
from seatrial.ingress.measuring.certificates import cert_resolver_entry_points
from seatrial.ingress.pod.config import Replica
from seatrial.ingress.profiles import Profile, profile_of, with_settings
from seatrial.kube.client import Query
from seatrial.kube.objects import dig, has_ended, is_deleting, is_ready, label_of, name_of, uid_of
from seatrial.kube.resources import PODS
from seatrial.model.base import Json
from seatrial.model.codes.ingress import IngressCode
from seatrial.model.ingress import MAX_REPLICAS, IngressSpec
from seatrial.model.quantity import parse_quantity
from seatrial.model.selector import as_text, matches
from seatrial.runtime.errors import Blocked, missing_grant
from seatrial.runtime.owner import Owner

_RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
_INSTANCE = "app.kubernetes.io/instance"
_DEFAULT_CONTROLLER_CLASS = "k8s.io/ingress-nginx"
_PORT_NAMES = (("http", "web"), ("https", "websecure"))


def profile_for(spec: IngressSpec, target: Target) -> Profile:
    return with_settings(profile_of(target.controller, target.metadata), spec.controller)


@dataclass(frozen=True)
class ControllerSearch:
    """Where to look for the controller's pods, and how to recognise them."""

    spec: IngressSpec
    target: Target
    profile: Profile

    @property
    def selectors(self) -> list[Json]:
        """The label selectors to try in each namespace. The first that matches a pod is used."""
        if given := self.spec.controller.selector:
            return [given.to_json()]
        target, profile = self.target, self.profile
        where = {
            "name": target.name,
            "namespace": target.namespace,
            "class_name": target.metadata.get("name", ""),
            "router": target.name.removeprefix("openshift-"),
        }
        return [
            {"matchLabels": {key: text.format(**where) for key, text in labels.items()}}
            for labels in (profile.gateway_labels if self._has_own_pods else profile.labels)
        ]

    @property
    def namespaces(self) -> list[str]:
        """The namespaces to try, the likeliest first."""
        if given := self.spec.controller.namespace:
            return [given]
        release = dig(self.target.metadata, "annotations", _RELEASE_NAMESPACE)
        # The annotation's value appears in a command that users paste, so accept only a plain name.
        hinted = release if release and release.replace("-", "").isalnum() else None
        installed = profile_of(self.target.controller, self.target.metadata)
        if self.profile.title not in (installed.title, "") and installed.namespaces:
            # Another controller's chart made the class, and this one has taken it over.
            hinted = None
        usual, gateway_namespace = self.profile.namespaces, self.target.namespace
        ordered = (
            [gateway_namespace, hinted, *usual]
            if self._has_own_pods
            else [hinted, *usual, gateway_namespace]
        )
        return list(dict.fromkeys(filter(None, ordered)))

    @property
    def _has_own_pods(self) -> bool:
        return self.target.kind == "Gateway" and bool(self.profile.gateway_labels)

    def port_of(self, containers: list[Json]) -> tuple[Json, int]:
        """Return the container that serves the routes, and its port."""
        tls, number = self.spec.routes.tls, self.spec.controller.port
        if listening := not number and self.target.listener.get("port"):
            number = self.profile.port_for_listener(listening)
        unnamed = self.profile.unnamed_ports
        wanted, names = (number, ()) if number else (unnamed and unnamed[tls], _PORT_NAMES[tls])
        declared = (
            (container, each["containerPort"])
            for container in containers
            for each in container.get("ports", [])
            if each["containerPort"] == wanted or each.get("name") in names
        )
        return next(declared, (self._proxy(containers), number or self.profile.ports[tls]))

    def _proxy(self, containers: list[Json]) -> Json:
        fitting = (each for each in containers if self.profile.image in each["image"])
        return next(fitting, containers[0])

    def is_proxy(self, pod: Json) -> bool:
        """Whether the pod runs the controller's image, and serves the class.

        Any pod counts if the spec has a selector.
        """
        proxy = self._proxy(pod["spec"]["containers"])
        return bool(self.spec.controller.selector) or (
            self.profile.image in proxy["image"] and self._serves_class(pod)
        )

    def _serves_class(self, pod: Json) -> bool:
        if not self.profile.class_flag:
            return True
        words = [
            word
            for container in pod["spec"]["containers"]
            for each in (*container.get("command", []), *container.get("args", []))
            for word in each.split("=", 1)
        ]
        flags = dict(pairwise([*words, ""]))
        name = flags.get(self.profile.class_flag, _DEFAULT_CONTROLLER_CLASS)
        by_name = flags.get("--ingress-class-by-name", "false") != "false"
        # The kubelet expands $(NAME), so such a value could be any name.
        return (
            name == self.target.controller
            or "$(" in name
            or (by_name and flags.get("--ingress-class", "nginx") == self.target.name)
        )


async def find_controller(owner: Owner, search: ControllerSearch) -> Controller:
    """Return the controller with its replicas. Raise Blocked if it cannot be found or read."""
    spec, target = search.spec, search.target
    if address := spec.controller.address:
        port = spec.controller.port or target.listener.get("port") or (80, 443)[spec.routes.tls]
        return Controller(None, {}, [], Replica(address, address, port))
    selectors, namespaces = search.selectors, search.namespaces
    remedy = (
        "Set spec.controller.profile if another controller that Seatrial knows serves this class."
        " Otherwise set spec.controller.namespace and spec.controller.selector to find its proxy"
        " pods, or spec.controller.address."
    )
    if not selectors or not namespaces:
        message = f"Seatrial does not know where the controller {target.controller} runs."
        raise Blocked(IngressCode.CONTROLLER_NOT_FOUND, str(target), message, remedy)
    unread = []
    for namespace in namespaces:
        if not await _may_read(owner, namespace):
            unread.append(namespace)
            if namespace == namespaces[0]:
                # Do not try less likely namespaces: they could hold another install of the
                # controller.
                break
        elif found := await _look_in(owner, namespace, search):
            return found
    if unread and (unread[0] == namespaces[0] or target.kind == "Gateway"):
        evidence = f"it may not read the controller's pods and logs in {unread[0]}"
        raise missing_grant(owner.namespace, evidence, controller_flag(spec, unread[0]))
    tried = " or ".join(map(json.dumps, selectors))
    message = f"No pod of {search.profile.title} in {namespaces[0]} matches {tried}"
    flag = not spec.controller.selector and search.profile.class_flag
    message += f" and has {flag}={target.controller}." if flag else "."
    raise Blocked(IngressCode.CONTROLLER_NOT_FOUND, str(target), message, remedy)


def controller_flag(spec: IngressSpec, namespace: str) -> str:
    """Return the `seatrial grant` flag that this spec needs for a controller in `namespace`."""
    return f"--{'scale' if spec.replicas or spec.cold_start else 'read'}-controller {namespace}"


async def _look_in(owner: Owner, namespace: str, search: ControllerSearch) -> Controller | None:
    for selector in search.selectors:
        found, _ = await owner.runner.list_all(pods_query(namespace, selector))
        if pods := list(filter(search.is_proxy, active_pods(found, selector))):
            return _install_of(pods, namespace, selector, search)
    return None


def _install_of(
    pods: list[Json], namespace: str, selector: Json, search: ControllerSearch
) -> Controller:
    instance = dig(search.target.metadata, "labels", _INSTANCE)
    if instance and not search.spec.controller.selector:
        # A namespace can hold several installs, each with a class of its own.
        narrower = {"matchLabels": {**selector["matchLabels"], _INSTANCE: instance}}
        if own := active_pods(pods, narrower):
            pods, selector = own, narrower
    if not search.spec.controller.selector and search.profile.class_flag:
        # Only their flags may have told these pods from those of another install. The selector
        # must do that too, because the prober has nothing else to go by.
        for key in (_INSTANCE, "app"):
            if len(values := {label_of(pod, key) for pod in pods}) == 1 and all(values):
                selector = {"matchLabels": {**selector["matchLabels"], key: values.pop()}}
    return Controller(namespace, selector, replicas(pods, search))


def pods_query(namespace: str, selector: Json) -> Query:
    """Select the pods on the server, because the namespace may be a large cluster's kube-system."""
    try:
        return Query(PODS, namespace, labels=as_text(selector))
    except ValueError as problem:
        subject, remedy = "spec.controller.selector", "Correct the selector."
        raise Blocked(IngressCode.CONTROLLER_NOT_FOUND, subject, f"{problem}.", remedy) from problem


def active_pods(pods: Iterable[Json], selector: Json) -> list[Json]:
    """Return the pods that match the selector, and have neither ended nor been deleted."""
    return [
        pod
        for pod in pods
        if matches(selector, dig(pod, "metadata", "labels") or {})
        and not is_deleting(pod)
        and not has_ended(pod)
    ]


def is_reachable(pod: Json) -> bool:
    """Whether the pod is Ready and has an IP. A kubelet may report the two at different times."""
    return is_ready(pod) and bool(dig(pod, "status", "podIP"))


def replicas(pods: list[Json], search: ControllerSearch) -> list[ControllerPod]:
    """Describe the pods that have started.

    Raise Blocked if one is unready or there are too many.
    """
    started = [pod for pod in pods if dig(pod, "status", "phase") != "Pending"]
    if unready := [pod for pod in started or pods if not is_reachable(pod)]:
        name = name_of(unready[0])
        message = f"The controller's pod {name} is not Ready, so it is not safe to add load."
        for each in dig(unready[0], "status", "containerStatuses") or []:
            if end := not each.get("ready") and dig(each, "lastState", "terminated"):
                message += (
                    f" Its container {each.get('name')} last went down with {end.get('reason')},"
                    f" exit code {end.get('exitCode')}."
                )
        raise Blocked(
            IngressCode.CONTROLLER_NOT_READY, f"Pod/{name}", message, "Repair the controller."
        )
    if len(started) > MAX_REPLICAS:
        message = f"The controller has {len(started)} replicas, and {MAX_REPLICAS} can be probed."
        remedy = "Set spec.controller.address, or test a smaller install under a class of its own."
        raise Blocked(IngressCode.TOO_MANY_REPLICAS, "spec.controller", message, remedy)
    return [_replica(pod, search) for pod in sorted(started, key=name_of)]


def restarts_of(pod: Json) -> int:
    return sum(each["restartCount"] for each in dig(pod, "status", "containerStatuses") or [])


def _replica(pod: Json, search: ControllerSearch) -> ControllerPod:
    container, port = search.port_of(pod["spec"]["containers"])
    # Since Kubernetes 1.34 a pod can have one limit for all its containers.
    limits = (dig(each, "resources", "limits", "memory") for each in (container, pod["spec"]))
    limit = next(filter(None, limits), None)
    ports = {each.get("name"): each["containerPort"] for each in container.get("ports", [])}
    return ControllerPod(
        Replica(name_of(pod), pod["status"]["podIP"], port),
        uid_of(pod),
        container["name"],
        container["image"],
        restarts_of(pod),
        node=pod["spec"].get("nodeName", ""),
        memory_limit=int(parse_quantity(limit or 0)) or None,
        deployment=_deployment_of(pod),
        cert_resolver_entry_points=cert_resolver_entry_points(container),
        host_metrics_port=ports.get("metrics") if pod["spec"].get("hostNetwork") else None,
    )


def _deployment_of(pod: Json) -> str | None:
    """Return the name of the pod's Deployment: its ReplicaSet's name without the template hash."""
    suffix = f"-{label_of(pod, 'pod-template-hash')}"
    for owner in dig(pod, "metadata", "ownerReferences") or []:
        if owner["kind"] == "ReplicaSet" and owner["name"].endswith(suffix):
            return str(owner["name"].removesuffix(suffix))
    return None


async def _may_read(owner: Owner, namespace: str) -> bool:
    rights = [("list", ""), ("watch", ""), ("get", "log")]
    allowed = [await owner.runner.may(verb, PODS, namespace, part) for verb, part in rights]
    return all(allowed)
