{{/* The CRDs are templates, and not files in crds/, so that `helm upgrade` upgrades them. */}}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
{{- $kept := dict "metadata" (include "seatrial.keptMetadata" $ | fromYaml) }}
---
{{ merge ($.Files.Get $path | fromYaml) $kept | toYaml }}
{{- end }}
