# The Job of job.yaml, for a Rollout's analysis step or a Kargo Stage's verification. The Job must
# run in the trial's cluster, and in the namespace of its account. Set the image to the operator's.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: rollout-check
  namespace: seatrial
spec:
  metrics:
    - name: seatrial
      provider:
        job:
          spec:
            backoffLimit: 0 # a retry could turn a failure into a pass
            activeDeadlineSeconds: 1800
            template:
              spec:
                serviceAccountName: rollout-check
                restartPolicy: Never
                containers:
                  - name: check
                    image: seatrial:0.1.0
                    imagePullPolicy: IfNotPresent
                    command: [python, -m, seatrial]
                    args: [rerun, alp/rollout-storage, --wait, --timeout=25m]
                    resources:
                      requests: {cpu: 50m, memory: 128Mi}
                      limits: {memory: 256Mi}
                    securityContext:
                      runAsNonRoot: true
                      allowPrivilegeEscalation: false
                      readOnlyRootFilesystem: true
                      capabilities: {drop: [ALL]}
                      seccompProfile: {type: RuntimeDefault}
