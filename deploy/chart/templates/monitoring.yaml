{{- $own := include "seatrial.labels" . | fromYaml }}
{{- $monitoring := .Values.monitoring }}

{{- if or $monitoring.service.enabled $monitoring.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: seatrial-metrics
  namespace: {{ .Release.Namespace }}
  labels: {{- toYaml $own | nindent 4 }}
spec:
  clusterIP: None  # each replica is scraped by itself, since only the leader has results
  selector: {{- toYaml $own | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: http}
{{- end }}

{{- with $monitoring.serviceMonitor }}{{ if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: seatrial
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge (dict) $own (.labels | default dict) | toYaml | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- toYaml $own | nindent 6 }}
  endpoints:
    - port: metrics
      honorLabels: true  # otherwise the operator's namespace replaces each resource's `namespace` label
      {{- with .interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}{{ end }}

{{- with $monitoring.rules }}{{ if .enabled }}
{{- $disabled := .disabled | default list }}
{{- $alertLabels := .alertLabels | default dict }}
{{- $group := first ($.Files.Get "files/monitoring/alerts.yaml" | fromYaml).groups }}
{{- $known := list }}
{{- $rules := list }}
{{- range $group.rules }}
  {{- $known = append $known .alert }}
  {{- if not (has .alert $disabled) }}
    {{- $rules = append $rules (set . "labels" (merge (dict) $alertLabels .labels)) }}
  {{- end }}
{{- end }}
{{- range $disabled }}
  {{- if not (has . $known) }}
    {{- fail (printf "monitoring.rules.disabled: %q is none of %s" . (join ", " $known)) }}
  {{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: seatrial
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge (dict) $own (.labels | default dict) | toYaml | nindent 4 }}
spec:
  groups: {{- set $group "rules" $rules | list | toYaml | nindent 4 }}
{{- end }}{{ end }}

{{- with $monitoring.dashboard }}{{ if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: seatrial-dashboard
  namespace: {{ .namespace | default $.Release.Namespace | quote }}
  labels: {{- merge (dict) $own (.labels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  seatrial.json: {{- $.Files.Get "files/monitoring/dashboard.json" | toYaml | indent 2 | trimPrefix " " }}
{{- end }}{{ end }}
