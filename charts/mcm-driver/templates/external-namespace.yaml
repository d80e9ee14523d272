{{- $name := include "mcm-driver.ownRequestNamespace" . }}
{{- if and (not .Values.external.namespace) (eq $name (include "mcm-driver.requestNamespace" .)) }}
{{- /* Render the namespace only if it is missing: Helm refuses to adopt one that someone else created. */}}
{{- if not (lookup "v1" "Namespace" "" $name) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $name }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
  annotations:
    # Keep the namespace on uninstall, because its request Secrets represent running instances.
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
