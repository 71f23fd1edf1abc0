{{- if eq .Release.Namespace "seatrial-audit" }}
{{- fail "seatrial-audit is for an audit's pods alone. Install with --namespace seatrial-system." }}
{{- end }}
{{- if eq .Release.Namespace "seatrial-reservations" }}
{{- fail "seatrial-reservations is for the gates' reservations alone. Install with --namespace seatrial-system." }}
{{- end }}
{{- range .Values.grantedNamespaces }}
{{- if eq . $.Release.Namespace }}
{{- fail (printf "grantedNamespaces holds %s, where the operator would run: its runner could then act as the operator. Install with --namespace seatrial-system, and do not grant that." .) }}
{{- end }}
{{- if eq . "seatrial-audit" }}
{{- fail "grantedNamespaces holds seatrial-audit, which is privileged and is deleted on uninstall. Take it out." }}
{{- end }}
{{- if eq . "seatrial-reservations" }}
{{- fail "grantedNamespaces holds seatrial-reservations, which is for the gates' reservations alone and is deleted on uninstall. Take it out." }}
{{- end }}
---
{{ include "seatrial.grant" (dict "namespace" . "role" "seatrial-runner" "operator" $.Release.Namespace) }}
{{- end }}
