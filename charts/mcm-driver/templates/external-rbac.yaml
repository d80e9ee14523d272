{{- if or .Values.external.enabled .Values.external.namespace }}
{{- $name := printf "%s:%s:%s:requests" .Chart.Name .Release.Namespace .Release.Name | quote }}
{{- $namespace := .Values.external.namespace | default .Release.Namespace | quote }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
{{ include "mcm-driver.binding" (dict "root" . "kind" "Role" "name" $name) }}
{{- end }}
