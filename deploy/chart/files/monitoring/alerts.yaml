# A plain rule file, which the chart wraps in a PrometheusRule.
#
# An alert about a resource drops the replica's labels and looks back 3 minutes, so that it stays
# one alert, pending or firing, while the leader changes.
groups:
  - name: seatrial
    rules:
      # The last verdict stays while a trial waits for its turn and runs again, unlike its phase.
      - alert: SeatrialTrialFailed
        expr: >-
          max without (instance, pod, verdict)
          (max_over_time(seatrial_trial_verdict{verdict="Failed"}[3m]))
        labels: {severity: warning}
        annotations:
          summary: A trial failed.
          description: >-
            {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} failed.
            Its status.findings say why, and what to do; during the next run, see status.history.

      - alert: SeatrialTrialInconclusive
        expr: >-
          max without (instance, pod, verdict)
          (max_over_time(seatrial_trial_verdict{verdict="Inconclusive"}[3m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A trial could not measure what it should.
          description: >-
            {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} is
            inconclusive. Its status.findings say why, and what to do; during the next run, see
            status.history.

      - alert: SeatrialResourceBlocked
        expr: >-
          max without (instance, pod) (
            max_over_time(seatrial_resource_stalled{reason!~"Failed|Inconclusive"}[3m])
            unless ignoring (reason, phase)
            max_over_time(seatrial_resource_phase{phase=~"Failed|Degraded|Expired"}[3m])
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A trial or a gate cannot go on until someone acts.
          description: >-
            {{ $labels.kind }} {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.name }} is
            blocked by {{ $labels.reason }}. Its status.summary has the remedy.

      - alert: SeatrialGateFailed
        expr: >-
          max without (instance, pod, phase)
          (max_over_time(seatrial_resource_phase{kind="GatedDatabaseCluster", phase="Failed"}[3m]))
        labels: {severity: warning}
        annotations:
          summary: A gate has given up, or has lost its database.
          description: >-
            The gate {{ $labels.namespace }}/{{ $labels.name }} failed. Its status.findings say why,
            and what to do.

      - alert: SeatrialGateDegraded
        expr: >-
          max without (instance, pod, phase)
          (max_over_time(seatrial_resource_phase{kind="GatedDatabaseCluster", phase="Degraded"}[3m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A database that was ready no longer is.
          description: >-
            The gate {{ $labels.namespace }}/{{ $labels.name }} is degraded. Its status.summary has
            the evidence.

      # Half of the default spec.capacity.timeout, so that there is time to act.
      - alert: SeatrialGateWaitingForNodes
        expr: >-
          max without (instance, pod, stage) (max_over_time(
            (time() - seatrial_gate_stage_started_timestamp_seconds{stage=~"WaitingForNodes|Growing"})[3m:1m]
          )) > 15 * 60
        labels: {severity: warning}
        annotations:
          summary: A gate has long been waiting for capacity.
          description: >-
            The gate {{ $labels.namespace }}/{{ $labels.name }} has waited for room for
            {{ $value | humanizeDuration }}. Its status.capacity says what is missing.

      - alert: SeatrialNoLeader
        expr: absent(seatrial_leader == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Seatrial is not running, or is not scraped.
          description: >-
            No replica is seen to lead. Meanwhile no trial runs, no gate moves, and the alerts about
            them cannot fire.

      - alert: SeatrialReconcileErrors
        expr: sum without (instance, pod) (rate(seatrial_reconcile_errors_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Seatrial keeps failing at its work.
          description: >-
            Work on a {{ $labels.kind }} keeps failing. Look for "will be tried again" in the
            operator's log.

      - alert: SeatrialApiErrors
        expr: >-
          sum without (instance, pod, method, code) (rate(seatrial_api_requests_total{code=~"429|5.."}[5m]))
          / sum without (instance, pod, method, code) (rate(seatrial_api_requests_total[5m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server fails or throttles Seatrial's requests.
          description: >-
            {{ $value | humanizePercentage }} of the operator's requests get a 429 or a 5xx.

      - alert: SeatrialTeardownSkipped
        expr: sum without (instance, pod) (increase(seatrial_teardowns_skipped_total[30m])) > 0
        labels: {severity: info}
        annotations:
          summary: A deletion may have left something behind.
          description: >-
            A {{ $labels.kind }} was released with its cleanup undone. The TeardownSkipped Event in
            {{ or $labels.namespace "the operator's namespace" }} names what is left.
