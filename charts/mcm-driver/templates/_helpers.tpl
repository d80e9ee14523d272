{{- define "mcm-driver.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mcm-driver.labels" -}}
{{ include "mcm-driver.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The autoscaler's pod has a different name label, so that selectors for the controller's pod do not match it. */}}
{{- define "mcm-driver.autoscalerSelector" -}}
app.kubernetes.io/name: cluster-autoscaler
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* "true" if the autoscaler is enabled, or else empty. The key is absent after `helm upgrade --reuse-values` from an older chart. */}}
{{- define "mcm-driver.autoscaling" -}}
{{ if dig "autoscaler" "enabled" false .Values.AsMap }}true{{ end }}
{{- end }}

{{- define "mcm-driver.autoscalerAccount" -}}
{{ .Release.Name }}-autoscaler
{{- end }}

{{/* "true" if the machines join the cluster that the chart is rendered for, or else empty. */}}
{{- define "mcm-driver.isTarget" -}}
{{ if and .Values.target.enabled (not .Values.target.kubeconfigSecret.name) }}true{{ end }}
{{- end }}

{{/*
The name for an object outside the release's namespace. It includes that namespace, because releases in different
namespaces can have the same name.
*/}}
{{- define "mcm-driver.sharedName" -}}
{{ printf "%s:%s:%s" .Chart.Name .Release.Namespace .Release.Name | quote }}
{{- end }}

{{/*
The roleRef and subjects of a RoleBinding or ClusterRoleBinding. Takes the root context, the role's kind and quoted
name, and optionally a list of service accounts. The default is the controller's account.
*/}}
{{- define "mcm-driver.binding" -}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  {{- range .accounts | default (list .root.Release.Name) }}
  - kind: ServiceAccount
    name: {{ quote . }}
    namespace: {{ $.root.Release.Namespace | quote }}
  {{- end }}
{{- end }}

{{/* A Deployment without its containers. Takes the root context, and the name, selector and service account. */}}
{{- define "mcm-driver.deployment" -}}
{{- $labels := merge (fromYaml .selector) (include "mcm-driver.labels" .root | fromYaml) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- .selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge $labels .root.Values.podLabels | toYaml | nindent 8 }}
      {{- with .root.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote .account }}
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.root.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
{{- end }}

{{/*
The fields that all containers share. Takes the root context, the image's values, and the liveness probe's port and
optional path (default /healthz).
*/}}
{{- define "mcm-driver.container" -}}
{{- $tag := .image.tag | default .root.Chart.AppVersion -}}
image: {{ printf "%s%s%s" .image.repository (hasPrefix "sha256:" $tag | ternary "@" ":") $tag | quote }}
imagePullPolicy: {{ .image.pullPolicy }}
livenessProbe:
  httpGet: { path: {{ .path | default "/healthz" }}, port: {{ .port }} }
  initialDelaySeconds: 30
  timeoutSeconds: 5
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* The path at which a pod finds the kubeconfig of a separate target cluster. */}}
{{- define "mcm-driver.targetKubeconfig" -}}
/var/run/secrets/target/{{ .Values.target.kubeconfigSecret.key }}
{{- end }}

{{- define "mcm-driver.clusterArgs" -}}
- --control-kubeconfig=inClusterConfig
- --namespace={{ .Release.Namespace }}
{{- if not .Values.target.enabled }}
{{- if .Values.target.kubeconfigSecret.name }}
{{- fail "target.kubeconfigSecret.name is set, but target.enabled is false" }}
{{- end }}
- --target-kubeconfig=none
{{- else if .Values.target.kubeconfigSecret.name }}
- {{ printf "--target-kubeconfig=%s" (include "mcm-driver.targetKubeconfig" .) | quote }}
{{- end }}
{{- end }}

{{/* The namespace that a new installation creates for the request Secrets of the `external` provider. */}}
{{- define "mcm-driver.ownRequestNamespace" -}}
{{- $name := .Release.Namespace }}
{{- if gt (len $name) 54 }}{{ $name = printf "%s-%s" (trunc 45 $name) (sha256sum $name | trunc 8) }}{{ end }}
{{- $name }}-requests
{{- end }}

{{/*
The namespace of the `external` provider's request Secrets, or empty if that provider is disabled. An existing
installation keeps its namespace: the user's service watches only that one, and would miss deletions in another.
*/}}
{{- define "mcm-driver.requestNamespace" -}}
{{- $namespace := .Values.external.namespace }}
{{- if and .Values.external.enabled (not $namespace) }}
{{- $namespace = include "mcm-driver.ownRequestNamespace" . }}
{{- $selector := include "mcm-driver.selector" . | fromYaml }}
{{- range (lookup "apps/v1" "Deployment" .Release.Namespace "").items }}
{{- if deepEqual $selector .spec.selector.matchLabels }}
{{- range .spec.template.spec.containers }}
{{- range .env }}{{ if eq .name "MCM_DRIVER_EXTERNAL_NAMESPACE" }}{{ $namespace = .value | default $namespace }}{{ end }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
{{- if lookup "rbac.authorization.k8s.io/v1" "Role" .Release.Namespace (include "mcm-driver.requestRole" .) }}
{{- $namespace = .Release.Namespace }}
{{- end }}
{{- /* Requests survive an uninstall, so look for those of an earlier installation too. */}}
{{- range (lookup "v1" "Secret" .Release.Namespace "").items }}
{{- if hasPrefix "external.mcm-driver/" .type }}{{ $namespace = $.Release.Namespace }}{{ end }}
{{- end }}
{{- end }}
{{- $namespace }}
{{- end }}

{{- define "mcm-driver.requestRole" -}}
{{ printf "%s:%s:%s:requests" .Chart.Name .Release.Namespace .Release.Name }}
{{- end }}

{{/* The metadata of an object that another program selects by label. Takes the root context, the name and the labels. */}}
{{- define "mcm-driver.selectedMetadata" -}}
metadata:
  name: {{ .name | quote }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{- merge (dict) (.labels | default dict) (include "mcm-driver.labels" .root | fromYaml) | toYaml | nindent 4 }}
{{- end }}
