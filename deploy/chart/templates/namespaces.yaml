{{- if .Values.createNamespace }}
# It holds the Events about what a deletion left behind, so uninstalling keeps it.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace }}
  {{- include "seatrial.kept" . | nindent 2 }}
    pod-security.kubernetes.io/enforce: restricted
{{- end }}
{{- if has "seatrial" .Values.grantedNamespaces }}
---
# For a first trial. It may come to hold a database, so uninstalling keeps it.
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial
  {{- include "seatrial.kept" . | nindent 2 }}
    pod-security.kubernetes.io/enforce: restricted
{{- end }}
---
# The reservations and holders of all gates, which count against no tenant's quota here.
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial-reservations
  labels:
    {{- include "seatrial.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
{{- if .Values.audit.enabled }}
---
# An audit's pods. Its node agents read the host, so let nobody else create pods here.
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial-audit
  labels:
    {{- include "seatrial.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: privileged
{{- end }}
