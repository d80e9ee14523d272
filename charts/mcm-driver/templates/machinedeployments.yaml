{{- range $name, $pool := .Values.machineDeployments }}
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
spec:
  {{- if hasKey $pool "replicas" }}
  replicas: {{ int $pool.replicas }}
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
      creationTimeout: {{ quote . }}
      {{- end }}
      {{- with $pool.nodeTemplate }}
      nodeTemplate: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
