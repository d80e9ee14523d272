{{- $values := dig "monitoring" "prometheusRule" dict .Values.AsMap }}
{{- if $values.enabled }}
{{- /* Limit the rules to this namespace. Otherwise each release would also raise the alerts of all other releases. */}}
{{- $spec := .Files.Get "monitoring/alerts.yaml" | replace `namespace=~".*"` (printf "namespace=%q" .Release.Namespace) | fromYaml }}
{{- range $spec.groups }}
{{- range .rules }}{{ $_ := mergeOverwrite .labels ($values.alertLabels | default dict) }}{{ end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "mcm-driver.selectedMetadata" (dict "root" . "name" .Release.Name "labels" $values.labels) }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
