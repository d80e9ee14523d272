{{- if include "mcm-driver.autoscaling" . }}
{{- $account := include "mcm-driver.autoscalerAccount" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
rules:
  - apiGroups: [machine.sapcloud.io]
    resources: [machinedeployments, machines]
    verbs: [get, list, watch, update]
  - apiGroups: [machine.sapcloud.io]
    resources: [machinesets, machineclasses]
    verbs: [get, list, watch]
  # The autoscaler checks that the controller's Deployment is available.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
{{ include "mcm-driver.binding" (dict "root" . "kind" "Role" "name" (quote $account) "accounts" (list $account)) }}
{{- end }}
