"""The finding codes of IngressScaleTest."""

from seatrial.model.codes import Code


class IngressCode(Code):
    """The codes that hold a test up come first, then those of a controller that fell short, then
    the reasons why it could not be measured.
    """

    GATEWAY_NOT_FOUND = "GatewayNotFound"
    """There is no such Gateway. A mistyped namespace gives `MissingGrant`, since the runner may
    not look there.

    Effect: Held up.
    Remedy: Correct `gatewayRef`, or create it.
    """

    LISTENER_NOT_FOUND = "ListenerNotFound"
    """No listener takes the routes' protocol and hosts, or admits HTTPRoutes from the test's
    namespace.

    Effect: Held up.
    Remedy: Fit `routes.tls`, `routes.domain` and `gatewayRef.sectionName` to one, or widen its
    `allowedRoutes`.
    """

    LOAD_BALANCER_PER_ROUTE = "LoadBalancerPerRoute"
    """The controller can buy a load balancer for each route, or the canaries got different
    addresses.

    Effect: Held up; Inconclusive in a run.
    Remedy: Test a class whose routes share their proxies. After a run, check that the load
    balancers are gone.
    """

    CERTIFICATE_PER_ROUTE = "CertificatePerRoute"
    """A Traefik entry point has a certificate resolver and no `tls.domains`.

    Effect: Held up.
    Remedy: Name another in the route annotation
    `traefik.ingress.kubernetes.io/router.entrypoints`.
    """

    CONTROLLER_NOT_FOUND = "ControllerNotFound"
    """No pod matches, the selector is invalid, or there is no profile to find the pods by.

    Effect: Held up.
    Remedy: Set [`controller`](ingress-controllers.md#any-other-controller).
    """

    CONTROLLER_NOT_READY = "ControllerNotReady"
    """A replica runs but is not Ready or has no address, or none runs.

    Effect: Held up.
    Remedy: Repair the controller.
    """

    TOO_MANY_REPLICAS = "TooManyReplicas"
    """There are over 100.

    Effect: Held up.
    Remedy: Set `controller.address`, or test a smaller install.
    """

    CANNOT_SCALE = "CannotScale"
    """The pods are not of one Deployment, or a HorizontalPodAutoscaler sizes it.

    Effect: Held up.
    Remedy: Remove `replicas` and `coldStart`, or the autoscaler.
    """

    CONTROLLER_NOT_RESTORED = "ControllerNotRestored"
    """The runner lost the right to give the controller its size back.

    Effect: A Warning, then held up.
    Remedy: Grant `--scale-controller` again, or run the `kubectl scale` that it gives.
    """

    NODE_PRESSURE = "NodePressure"
    """A replica's node reports memory, disk or PID pressure.

    Effect: Held up; Inconclusive in a run.
    Remedy: Give the controller requests that cover its use, or make room there.
    """

    NEVER_SERVED = "NeverServed"
    """A replica lacked a route or a change after `propagationTimeout`. It names the replicas,
    their answers, what an HTTPRoute's status objects, and the last good step.

    Effect: Failed.
    Remedy: Read that replica's log. If it is only slow, raise `propagationTimeout`.
    """

    TRAFFIC_FAILING = "TrafficFailing"
    """Half of a replica's latest requests failed.

    Effect: Failed.
    Remedy: Check its log, memory and CPU.
    """

    NEAR_MEMORY_LIMIT = "NearMemoryLimit"
    """A replica passed `guards.memoryPercent` of its limit.

    Effect: Failed.
    Remedy: Raise the limit, or plan for fewer routes.
    """

    CONTROLLER_RESTARTED = "ControllerRestarted"
    """A replica's container ended, or its node evicted it. It tells an OOM kill from a liveness
    kill.

    Effect: Failed.
    Remedy: Check its memory limit and liveness probe.
    """

    CONTROLLER_LOST_READINESS = "ControllerLostReadiness"
    """A replica left its Service, even if it still answers the prober.

    Effect: Failed.
    Remedy: Check its Events, CPU and readiness probe.
    """

    READY_BEFORE_SERVING = "ReadyBeforeServing"
    """The added replica was Ready while routes went unserved.

    Effect: Failed.
    Remedy: Delay its readiness probe as `results.capacity` recommends.
    """

    CANARY_NOT_SERVED = "CanaryNotServed"
    """The first two routes were never served.

    Effect: Inconclusive.
    Remedy: Check `controller.port`, the selector, a redirect to HTTPS, NetworkPolicies, and that
    the controller watches this namespace.
    """

    CATCH_ALL = "CatchAll"
    """A route that does not exist reaches the run's backend.

    Effect: Inconclusive.
    Remedy: Give the controller a default backend that is not one of its routes.
    """

    CONTROLLER_CHANGED = "ControllerChanged"
    """A replica was deleted or relabelled, the class or Gateway was deleted, or something else
    scaled the controller between two sizes.

    Effect: Inconclusive.
    Remedy: Pause rollouts, drains and whatever sets its size.
    """

    NODE_LOST = "NodeLost"
    """The node of a replica, the backend or the prober went away, or its kubelet no longer
    answers.

    Effect: Inconclusive.
    Remedy: Find out whether it ran out of memory before you run again.
    """

    ROUTE_LOST = "RouteLost"
    """Something else deleted a route, its CRD or the backend's Service.

    Effect: Inconclusive.
    Remedy: Keep whatever did that away from the namespace.
    """

    BACKEND_UNREACHABLE = "BackendUnreachable"
    """Requests failed, and the run's own backend no longer answers either.

    Effect: Inconclusive.
    Remedy: Check the nodes of the backend and the prober.
    """

    REPLICA_NOT_READY = "ReplicaNotReady"
    """The controller did not reach a size within `propagationTimeout`, or the cold start's replica
    was deleted.

    Effect: Inconclusive.
    Remedy: Make room for the replicas, or raise that timeout.
    """

    PROBER_OVERLOADED = "ProberOverloaded"
    """The prober skipped over 5% of a step's requests, stalled in six changes in a row, or ran out
    of sockets.

    Effect: Inconclusive.
    Remedy: Lower `traffic.requestsPerSecond`, or give it a quieter node with `pods`.
    """

    CONNECTIONS_DROPPED = "ConnectionsDropped"
    """Held connections were cut, within any `thresholds.droppedConnections`.

    Effect: Warning.
    Remedy: Have clients reconnect, or let old workers drain for longer.
    """

    WEB_SOCKETS_NOT_HELD = "WebSocketsNotHeld"
    """No WebSocket lasted through a change.

    Effect: Warning.
    Remedy: Put any annotation that they need in `routes.annotations`.
    """

    WRITES_DELAYED = "WritesDelayed"
    """Writes got a 429, no answer, or a 5xx that was not a webhook's.

    Effect: Warning.
    Remedy: Check the API server, or lower `writesPerSecond`.
    """

    RELOAD_FAILED = "ReloadFailed"
    """The controller reported a failed reload.

    Effect: Warning.
    Remedy: Read that replica's log.
    """

    RELOADED_BUT_NOT_SERVED = "ReloadedButNotServed"
    """A replica reported only good reloads, and left routes unserved.

    Effect: Warning.
    Remedy: Do not take its log or metrics for proof.
    """

    RELOADS_NOT_OBSERVED = "ReloadsNotObserved"
    """Some replica's reloads are unknown. It says why.

    Effect: Warning; Info with no way to see them.
    Remedy: Go by `propagation`, or set `controller.reloadLog`.
    """

    USAGE_NOT_OBSERVED = "UsageNotObserved"
    """Some replica's memory is unknown, and so was not guarded.

    Effect: Warning.
    Remedy: Grant [`--read-usage`](ingress-controllers.md#memory-and-cpu).
    """

    REPLICA_NOT_PROBED = "ReplicaNotProbed"
    """A replica was pending at the start, or came later.

    Effect: Warning.
    Remedy: Run it again while the controller's size is steady.
    """

    NO_RELOADS = "NoReloads"
    """The controller applies changes in place.

    Effect: Info.
    Remedy: Go by `propagation`.
    """

    PROBED_BY_ADDRESS = "ProbedByAddress"
    """Only a load balancer was asked.

    Effect: Info.
    Remedy: Use `controller.selector` if you can.
    """
