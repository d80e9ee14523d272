{{- if and (include "mcm-driver.autoscaling" .) (include "mcm-driver.isTarget" .) }}
{{- $name := printf "%s:%s:%s:autoscaler" .Chart.Name .Release.Namespace .Release.Name | quote }}
{{- /* In a separate target cluster, the autoscaler uses the controller's kubeconfig, so both accounts are bound. */}}
{{- $accounts := list (include "mcm-driver.autoscalerAccount" .) .Release.Name }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
rules:
  # The autoscaler taints and drains a Node before it asks MCM to delete the Machine.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # The autoscaler reads the rest to simulate the scheduler, and to decide whether a pod may be moved.
  - apiGroups: [""]
    resources: [pods, namespaces, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [get, list, watch]
  # Older autoscalers, such as 1.30, look for the controller's Deployment in every namespace.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceslices]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
{{ include "mcm-driver.binding" (dict "root" . "kind" "ClusterRole" "name" $name "accounts" $accounts) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
rules:
  # The autoscaler writes its status to one ConfigMap, and reads the priority expander's settings from another.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [update, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cluster-autoscaler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
{{ include "mcm-driver.binding" (dict "root" . "kind" "Role" "name" $name "accounts" $accounts) }}
{{- end }}
