{{- $name := include "mcm-driver.ownRequestNamespace" . }}
{{- if and (not .Values.external.namespace) (eq $name (include "mcm-driver.requestNamespace" .)) }}
{{- /* Helm refuses to take over a namespace that somebody else has made. */}}
{{- if not (lookup "v1" "Namespace" "" $name) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $name }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
  annotations:
    # The requests stand for running instances.
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
