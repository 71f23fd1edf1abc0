"""The finding codes of IngressScaleTest."""

from seatrial.model.codes import Code


class IngressCode(Code):
    """The codes that keep a test from starting come first, then those of a failed test, then
    the reasons why it could not be measured.
    """

    GATEWAY_NOT_FOUND = "GatewayNotFound"
    """There is no such Gateway. A mistyped namespace gives `MissingGrant`, since the runner may
    not look there.

    Effect: Blocked.
    Remedy: Correct `gatewayRef`, or create it.
    """

    LISTENER_NOT_FOUND = "ListenerNotFound"
    """No listener accepts the routes' protocol and hosts, or admits HTTPRoutes from the test's
    namespace.

    Effect: Blocked.
    Remedy: Set `routes.tls`, `routes.domain` and `gatewayRef.sectionName` to match a listener, or
    widen its `allowedRoutes`.
    """

    LOAD_BALANCER_PER_ROUTE = "LoadBalancerPerRoute"
    """The controller can create a load balancer for each route, or the test's first two routes got
    different addresses.

    Effect: Blocked; Inconclusive in a run.
    Remedy: Test a class whose routes share their proxies. After a run, check that the load
    balancers are gone.
    """

    CERTIFICATE_PER_ROUTE = "CertificatePerRoute"
    """A Traefik entry point has a certificate resolver and no `tls.domains`, so it would order a
    certificate for each route.

    Effect: Blocked.
    Remedy: Name another entry point in the route annotation
    `traefik.ingress.kubernetes.io/router.entrypoints`.
    """

    SECRETS_NOT_READ = "SecretsNotRead"
    """The hosts need certificates, but the controller reads Secrets only from its own namespace, as
    Istio does for Ingresses.

    Effect: Blocked.
    Remedy: Set `routes.secretName` to a Secret there, or test a Gateway.
    """

    CONTROLLER_NOT_FOUND = "ControllerNotFound"
    """No pod matches, the selector is invalid, or Seatrial does not know this controller.

    Effect: Blocked.
    Remedy: Set [`controller`](ingress-controllers.md#any-other-controller).
    """

    CONTROLLER_NOT_READY = "ControllerNotReady"
    """A replica of the controller is not Ready or has no IP address, or no replica is running.

    Effect: Blocked.
    Remedy: Repair the controller.
    """

    TOO_MANY_REPLICAS = "TooManyReplicas"
    """The controller has more than 100 replicas.

    Effect: Blocked.
    Remedy: Set `controller.address`, or test a smaller install.
    """

    CANNOT_SCALE = "CannotScale"
    """The controller's pods do not belong to one Deployment, or a HorizontalPodAutoscaler
    scales it.

    Effect: Blocked.
    Remedy: Remove `replicas` and `coldStart`, or the autoscaler.
    """

    CONTROLLER_NOT_RESTORED = "ControllerNotRestored"
    """The runner lost the right to scale the controller back to its original size.

    Effect: A Warning, then blocked.
    Remedy: Grant `--scale-controller` again, or run the `kubectl scale` command in the message.
    """

    NODE_PRESSURE = "NodePressure"
    """A replica's node reports memory, disk or PID pressure.

    Effect: Blocked; Inconclusive in a run.
    Remedy: Give the controller requests that cover its use, or make room there.
    """

    NEVER_SERVED = "NeverServed"
    """A replica still did not serve a route or a change after `propagationTimeout`. The message
    has the replicas, their responses, any error in an HTTPRoute's status, and the last good step.

    Effect: Failed.
    Remedy: Read that replica's log. If it is only slow, raise `propagationTimeout`.
    """

    TRAFFIC_FAILING = "TrafficFailing"
    """Half of a replica's latest requests failed.

    Effect: Failed.
    Remedy: Check its log, memory and CPU.
    """

    NEAR_MEMORY_LIMIT = "NearMemoryLimit"
    """A replica used more than `guards.memoryPercent` of its memory limit.

    Effect: Failed.
    Remedy: Raise the limit, or plan for fewer routes.
    """

    WORKER_DIED = "WorkerDied"
    """A worker process was killed or crashed, and its connections were lost, although its container
    stayed up. The message quotes the replica's log, or the kubelet counted an OOM kill.

    Effect: Failed.
    Remedy: Raise the memory limit or run fewer workers. After a crash, read that replica's log.
    """

    CONTROLLER_RESTARTED = "ControllerRestarted"
    """A replica's container ended or is being killed, or its node evicted it. The message says
    whether it ran out of memory or failed its liveness probe.

    Effect: Failed.
    Remedy: Check its memory limit and liveness probe.
    """

    CONTROLLER_LOST_READINESS = "ControllerLostReadiness"
    """A replica stopped being Ready, and so left its Service, even if it still answers requests.

    Effect: Failed.
    Remedy: Check its Events, CPU and readiness probe.
    """

    READY_BEFORE_SERVING = "ReadyBeforeServing"
    """The replica that `coldStart` added was Ready before it served every route.

    Effect: Failed.
    Remedy: Delay its readiness probe until it serves.
    """

    CANARY_NOT_SERVED = "CanaryNotServed"
    """The first two routes were never served, and nothing shows that the controller is at fault.

    Effect: Inconclusive.
    Remedy: It depends on the response. Check that the controller watches this namespace, and does
    not redirect to HTTPS.
    """

    CONTROLLER_UNREACHABLE = "ControllerUnreachable"
    """For 10 s the prober could not connect to a replica or to `controller.address`. The message
    has the address, the port and the error.

    Effect: Inconclusive.
    Remedy: Check `controller.port`, NetworkPolicies and firewalls. Common EKS setups block ports 80
    and 443 between nodes.
    """

    BACKEND_NOT_REACHED = "BackendNotReached"
    """A replica has the test's first route, but for 20 s got no answer from its backend.

    Effect: Inconclusive.
    Remedy: Allow that traffic in NetworkPolicies and firewalls.
    """

    BACKEND_STALLED = "BackendStalled"
    """The run's own backend gave no answer for a while. The requests and changes that this affected
    are left out.

    Effect: Warning; Inconclusive if a quarter of a step's requests are left out.
    Remedy: Give it more CPU or a quieter node with `pods`.
    """

    NO_ROOM_FOR_RELOAD = "NoRoomForReload"
    """Another generation of workers might not have fitted in a replica's memory limit or on its
    node, and no room came free within `propagationTimeout`.

    Effect: Inconclusive.
    Remedy: Give the controller more memory, or wait for longer than its drain time.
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
    Remedy: Find out what deleted it, and stop that.
    """

    BACKEND_UNREACHABLE = "BackendUnreachable"
    """The run's own backend no longer answers, or stalled in six changes in a row.

    Effect: Inconclusive.
    Remedy: Check the nodes of the backend and the prober.
    """

    REPLICA_NOT_READY = "ReplicaNotReady"
    """The controller did not reach a size within `propagationTimeout`, or the cold start's replica
    was deleted.

    Effect: Inconclusive.
    Remedy: Free capacity for the replicas, or raise that timeout.
    """

    PROBER_OVERLOADED = "ProberOverloaded"
    """The prober skipped over 5% of a step's requests, stalled in six changes in a row, or ran out
    of sockets.

    Effect: Inconclusive.
    Remedy: Lower `traffic.requestsPerSecond`, or give it a quieter node with `pods`.
    """

    CONNECTIONS_DROPPED = "ConnectionsDropped"
    """The controller closed long-lived connections. `thresholds.droppedConnections` is unset, or
    was not exceeded.

    Effect: Warning.
    Remedy: Have clients reconnect, or let old workers drain for longer.
    """

    ROLLOUT_LOST_REQUESTS = "RolloutLostRequests"
    """Requests failed while a backend was rolled out. `thresholds.rolloutFailedRequests` is unset,
    or was not exceeded.

    Effect: Warning.
    Remedy: Give your backends the `preStop` sleep that the finding names.
    """

    ENDPOINTS_NOT_UPDATED = "EndpointsNotUpdated"
    """A replica had not moved to a rollout's new pod after `propagationTimeout`. No more rollouts
    were made.

    Effect: Warning.
    Remedy: Read that replica's log.
    """

    ROLLOUTS_NOT_MEASURED = "RolloutsNotMeasured"
    """Rollouts were left out, for example because a quota refused their pods. The message says why.

    Effect: Warning.
    Remedy: Fix that, or set `rollouts.samples` to 0.
    """

    CERTIFICATE_NOT_SERVED = "CertificateNotServed"
    """A route was not served because of its certificate: the controller presented another one, kept
    an old one, or is suspected to have no default one.

    Effect: Warning, beside the finding that ended the run.
    Remedy: Read its log. If the routes have no Secret, set `routes.certificates`.
    """

    ROTATION_LOST_REQUESTS = "RotationLostRequests"
    """Requests to a route failed, or got a wrong certificate, while its certificate was rotated.

    Effect: Warning.
    Remedy: Read the controller's log for that time.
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

    WAITED_FOR_MEMORY = "WaitedForMemory"
    """The test delayed changes until their reloads were sure to fit. Load times include the wait,
    and the times of single changes do not.

    Effect: Info; Warning if old workers had to exit first.
    Remedy: Give the controller room for more old workers, since other people's changes do not wait.
    """

    CHANGES_PACED = "ChangesPaced"
    """Memory could not be read, so it was not guarded. The test spaced its changes out instead.

    Effect: Warning.
    Remedy: Grant [`--read-usage`](ingress-controllers.md#memory-and-cpu).
    """

    BRIEF_MEMORY_PEAK = "BriefMemoryPeak"
    """Every reading kept to `thresholds.memory`, but the kernel recorded a higher peak.

    Effect: Warning.
    Remedy: Size the controller as `results.capacity` recommends.
    """

    SERIAL_RELOADS = "SerialReloads"
    """ingress-nginx has `enable-serial-reloads`, so one lasting connection blocks every reload. The
    test closed its own held connections.

    Effect: Warning.
    Remedy: Turn that setting off, or shorten `worker-shutdown-timeout`.
    """

    CONTROL_PLANE_NOT_OBSERVED = "ControlPlaneNotObserved"
    """The pods that feed the proxies were not found, or their memory could not be read.

    Effect: Warning.
    Remedy: Grant `--read-controller` for their namespace and `--read-usage`, or set
    `controller.controlPlane`.
    """

    LOAD_SLOWED = "LoadSlowed"
    """The admission of a route took over a second, so the test wrote fewer at a time.

    Effect: Info.
    Remedy: Check the admission webhooks for routes.
    """

    RELOAD_FAILED = "ReloadFailed"
    """The controller reported a failed reload. The message quotes its error.

    Effect: Warning; Failed if that left routes unserved.
    Remedy: Correct the route or setting that it rejects, which may be anyone's.
    """

    OTHER_RELOADS = "OtherReloads"
    """A replica reloaded while the test changed nothing. The message says whether the others did
    so at the same moments.

    Effect: Warning; Info if it was once, or less than once a minute.
    Remedy: Find what keeps changing a route, Secret, Service or ConfigMap.
    """

    RELOADED_BUT_NOT_SERVED = "ReloadedButNotServed"
    """A replica reported only good reloads, and left routes unserved.

    Effect: Warning.
    Remedy: Do not rely on its log or metrics to tell whether routes are served.
    """

    RELOADS_NOT_OBSERVED = "ReloadsNotObserved"
    """Some replica's reloads are unknown. The message says why.

    Effect: Warning; Info with no way to see them.
    Remedy: Use `propagation` instead, or set `controller.reloadLog`.
    """

    USAGE_NOT_OBSERVED = "UsageNotObserved"
    """Some replica's memory is unknown, so the memory guard was not active.

    Effect: Warning.
    Remedy: Grant [`--read-usage`](ingress-controllers.md#memory-and-cpu).
    """

    REPLICA_NOT_PROBED = "ReplicaNotProbed"
    """A replica got no requests, because it was Pending at the start or came later.

    Effect: Warning.
    Remedy: Run it again while the controller's size is steady.
    """

    NO_RELOADS = "NoReloads"
    """The controller applies changes without reloading.

    Effect: Info.
    Remedy: Use `propagation` instead.
    """

    PROBED_BY_ADDRESS = "ProbedByAddress"
    """Requests went only to `controller.address`, so no replica was observed.

    Effect: Info.
    Remedy: Use `controller.selector` if you can.
    """
