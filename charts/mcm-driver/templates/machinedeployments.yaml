{{- range $name, $pool := .Values.machineDeployments }}
{{- $named := dict "root" $ "name" $name "pool" $pool }}
{{- include "mcm-driver.checkPool" $named }}
{{- $replicas := include "mcm-driver.replicas" $named }}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "mcm-driver.labels" $ | nindent 4 }}
  annotations:
    # Keep the pool on uninstall, because deleting it would start to delete its servers.
    helm.sh/resource-policy: keep
    {{- if not $replicas }}
    mcm-driver/replicas-left-out: "true"
    {{- end }}
    {{- range $key, $text := $pool.annotations }}
    {{ quote $key }}: {{ quote $text }}
    {{- end }}
spec:
  {{- with $replicas }}
  replicas: {{ . }}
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
      {{- range $field, $duration := pick $pool "creationTimeout" "healthTimeout" "drainTimeout" }}
      {{ $field }}: {{ include "mcm-driver.duration" $duration | quote }}
      {{- end }}
      {{- with $pool.nodeTemplate }}
      nodeTemplate: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
