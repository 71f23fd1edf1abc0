{{- with .Values.dockerConfigJson }}
{{- if not (fromJson .).auths }}
{{- fail "dockerConfigJson is not JSON with an \"auths\" object. Give the file's content: --set-file dockerConfigJson=config.json" }}
{{- end }}
{{- $namespaces := concat (list $.Release.Namespace "seatrial-reservations") ($.Values.grantedNamespaces | default list) }}
{{- if $.Values.audit.enabled }}
{{- $namespaces = append $namespaces "seatrial-audit" }}
{{- end }}
{{- range $namespaces }}
---
apiVersion: v1
kind: Secret
metadata:
  name: seatrial-registry
  namespace: {{ quote . }}
  labels: {{- include "seatrial.labels" $ | nindent 4 }}
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: {{ b64enc $.Values.dockerConfigJson }}
{{- end }}
{{- end }}
