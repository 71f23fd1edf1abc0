{{- $pullSecrets := include "seatrial.pullSecrets" . | splitList " " | compact | uniq -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: seatrial
  namespace: {{ .Release.Namespace }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "seatrial.labels" . | nindent 6 }}
  template:
    metadata:
      {{- $labels := merge (include "seatrial.labels" . | fromYaml) (.Values.podLabels | default dict) }}
      labels: {{- toYaml $labels | nindent 8 }}
      {{- $annotations := merge (dict "seatrial.dev/image" .Values.image) (.Values.podAnnotations | default dict) }}
      annotations: {{- toYaml $annotations | nindent 8 }}
    spec:
      serviceAccountName: seatrial
      {{- with $pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      enableServiceLinks: false
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ .Values.image | quote }}
          imagePullPolicy: IfNotPresent
          command: [python, -m, seatrial, run, --host=, --namespace={{ .Release.Namespace }}]
          args:
            - --log-format={{ .Values.logFormat }}
            {{- range $pullSecrets }}
            - --image-pull-secret={{ . }}
            {{- end }}
            {{- if not .Values.audit.enabled }}
            - --no-audit
            {{- end }}
          env:
            # The value comes from an annotation, because Kustomize's `images` can rewrite one
            # annotation, but not one variable.
            - name: SEATRIAL_IMAGE
              valueFrom:
                # The default apiVersion is written out, or a server-side apply would conflict with it.
                fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['seatrial.dev/image']"}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
