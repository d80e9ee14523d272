apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
rules:
  - apiGroups: [machine.sapcloud.io]
    resources: [machines, machinesets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [machine.sapcloud.io]
    resources: [machineclasses]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [machine.sapcloud.io]
    resources: [machinedeployments]
    verbs: [get, list, watch, update]
  - apiGroups: [machine.sapcloud.io]
    resources: [machines/status, machinesets/status, machinedeployments/status]
    verbs: [update]
  # Needed to set owner references that block deletion, if the API server checks that permission, as OpenShift's does.
  - apiGroups: [machine.sapcloud.io]
    resources: [machinesets/finalizers, machinedeployments/finalizers]
    verbs: [update]
  # The controller puts a finalizer on each class's Secrets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [machine-controller, machine-controller-manager]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
{{ include "mcm-driver.binding" (dict "root" . "kind" "Role" "name" (quote .Release.Name)) }}
