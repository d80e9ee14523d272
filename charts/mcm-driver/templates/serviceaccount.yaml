apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
{{- if include "mcm-driver.autoscaling" . }}
---
# The autoscaler has its own account, so that it cannot read the cloud credentials of the MachineClasses.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "mcm-driver.autoscalerAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
{{- end }}
