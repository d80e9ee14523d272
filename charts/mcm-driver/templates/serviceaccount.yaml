apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
{{- if include "mcm-driver.autoscaling" . }}
---
# Its own, so that it cannot read the classes' credentials.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "mcm-driver.autoscalerAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
{{- end }}
