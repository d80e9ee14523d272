{{- /* Decided by the Kubernetes version, because `helm template` cannot discover which kinds a cluster serves. */}}
{{- $served := semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- if and $served (include "mcm-driver.isTarget" .) (dig "admissionPolicy" true .Values.target) }}
{{- /* A policy's name must not contain a colon. */}}
{{- $name := include "mcm-driver.sharedName" . | replace ":" "." }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: { kubernetes.io/metadata.name: kube-system }
    resourceRules:
      - { apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, DELETE] }
  matchConditions:
    - name: by-the-controller
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ .Release.Name }}'
  variables:
    - name: secret
      expression: "request.operation == 'DELETE' ? oldObject : object"
  validations:
    - expression: >-
        variables.secret.type == 'bootstrap.kubernetes.io/token' &&
        variables.secret.metadata.name.matches('^bootstrap-token-[a-z0-9]{6}$')
        {{- if eq (include "mcm-driver.requestNamespace" .) "kube-system" }} ||
        variables.secret.type.startsWith('external.mcm-driver/')
        {{- end }}
      reason: Forbidden
      message: in kube-system, the machine controller may create and delete only bootstrap tokens
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
