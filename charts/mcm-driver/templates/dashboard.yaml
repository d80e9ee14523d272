{{- $values := dig "monitoring" "dashboard" dict .Values.AsMap }}
{{- if $values.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "mcm-driver.selectedMetadata" (dict "root" . "name" (printf "%s-dashboard" .Release.Name) "labels" $values.labels) }}
data:
  mcm-driver.json: {{ .Files.Get "monitoring/dashboard.json" | mustFromJson | toJson | quote }}
{{- end }}
