{{- if .Values.createNamespace }}
# The operator's namespace. Uninstalling keeps it, because its Events name the objects that
# Seatrial could not clean up.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace }}
  {{- include "seatrial.keptMetadata" . | nindent 2 }}
    pod-security.kubernetes.io/enforce: restricted
{{- end }}
{{- if has "seatrial" .Values.grantedNamespaces }}
---
# A granted namespace for first trials. Uninstalling keeps it, because it may hold a database.
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial
  {{- include "seatrial.keptMetadata" . | nindent 2 }}
    pod-security.kubernetes.io/enforce: restricted
{{- end }}
---
# For the pods that reserve capacity for gates. Here they count against no tenant's quota.
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial-reservations
  labels:
    {{- include "seatrial.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
{{- if .Values.audit.enabled }}
---
# For the pods of a CpuPinningAudit. Its node agents read the host, so let nobody else create pods here.
apiVersion: v1
kind: Namespace
metadata:
  name: seatrial-audit
  labels:
    {{- include "seatrial.labels" . | nindent 4 }}
    pod-security.kubernetes.io/enforce: privileged
{{- end }}
