{{- range $name, $class := .Values.machineClasses }}
---
apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineClass
metadata:
  name: {{ quote $name }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "mcm-driver.labels" $ | nindent 4 }}
  annotations:
    # Keep the class on uninstall, because MCM cannot delete a Machine whose class is gone.
    helm.sh/resource-policy: keep
provider: {{ quote $class.provider }}
secretRef: { name: {{ quote $class.secretName }}, namespace: {{ quote $.Release.Namespace }} }
{{- with $class.credentialsSecretName }}
credentialsSecretRef: { name: {{ quote . }}, namespace: {{ quote $.Release.Namespace }} }
{{- end }}
{{- with $class.nodeTemplate }}
nodeTemplate: {{- include "mcm-driver.nodeTemplate" . | nindent 2 }}
{{- end }}
providerSpec: {{- toYaml $class.providerSpec | nindent 2 }}
{{- end }}
