{{- $values := dig "monitoring" "prometheusRule" dict .Values.AsMap }}
{{- if $values.enabled }}
{{- /* Narrowed to this namespace, or each release would alert for every other too. */}}
{{- $spec := .Files.Get "monitoring/alerts.yaml" | replace `namespace=~".*"` (printf "namespace=%q" .Release.Namespace) | fromYaml }}
{{- range $spec.groups }}
{{- range .rules }}{{ $_ := mergeOverwrite .labels ($values.alertLabels | default dict) }}{{ end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "mcm-driver.selectedMetadata" (dict "root" . "name" .Release.Name "labels" $values.labels) }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
