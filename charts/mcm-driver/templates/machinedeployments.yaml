{{- range $name, $pool := .Values.machineDeployments }}
{{- /*
Helm removes a field that it has rendered before and renders no more, and no replicas means 0. So a pool whose values
have none keeps the live number, unless its annotation says that Helm has never set one.
*/}}
{{- $replicas := get $pool "replicas" }}
{{- if not (hasKey $pool "replicas") }}
{{- $live := lookup "machine.sapcloud.io/v1alpha1" "MachineDeployment" $.Release.Namespace $name }}
{{- if and $live (not (dig "metadata" "annotations" "mcm-driver/replicas-left-out" "" $live)) }}
{{- $replicas = dig "spec" "replicas" 0 $live }}
{{- end }}
{{- end }}
{{- $leftOut := kindIs "string" $replicas }}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "mcm-driver.labels" $ | nindent 4 }}
  annotations:
    # Uninstalling the controller must not begin to delete the servers that it runs.
    helm.sh/resource-policy: keep
    {{- if $leftOut }}
    mcm-driver/replicas-left-out: "true"
    {{- end }}
spec:
  {{- if not $leftOut }}
  replicas: {{ int $replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: {{ dig "maxSurge" 1 $pool | toJson }}
      maxUnavailable: {{ dig "maxUnavailable" 0 $pool | toJson }}
  selector:
    matchLabels: { name: {{ quote $name }} }
  template:
    metadata:
      labels: { name: {{ quote $name }} }
    spec:
      class: { kind: MachineClass, name: {{ quote $pool.class }} }
      {{- with $pool.creationTimeout }}
      creationTimeout: {{ include "mcm-driver.duration" . | quote }}
      {{- end }}
      {{- with $pool.nodeTemplate }}
      nodeTemplate: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
