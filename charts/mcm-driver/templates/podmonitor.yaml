{{- $values := dig "monitoring" "podMonitor" dict .Values.AsMap }}
{{- if $values.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "mcm-driver.selectedMetadata" (dict "root" . "name" .Release.Name "labels" $values.labels) }}
spec:
  selector:
    matchLabels: {{- include "mcm-driver.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
    - port: providermetrics
{{- end }}
