{{- define "mcm-driver.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mcm-driver.labels" -}}
{{ include "mcm-driver.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The name of an object outside the release's namespace, where a release of the same name may have one too. */}}
{{- define "mcm-driver.sharedName" -}}
{{ printf "%s:%s:%s" .Chart.Name .Release.Namespace .Release.Name | quote }}
{{- end }}

{{/* The rest of a binding, after its metadata. Takes the root, and the role's kind and quoted name. */}}
{{- define "mcm-driver.binding" -}}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .root.Release.Name | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{/* What both containers have in common. Takes the root, the image's values and the port. */}}
{{- define "mcm-driver.container" -}}
{{- $tag := .image.tag | default .root.Chart.AppVersion -}}
image: {{ printf "%s%s%s" .image.repository (hasPrefix "sha256:" $tag | ternary "@" ":") $tag | quote }}
imagePullPolicy: {{ .image.pullPolicy }}
livenessProbe:
  httpGet: { path: /healthz, port: {{ .port }} }
  initialDelaySeconds: 30
  timeoutSeconds: 5
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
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
- {{ printf "--target-kubeconfig=/var/run/secrets/target/%s" .Values.target.kubeconfigSecret.key | quote }}
{{- end }}
{{- end }}

{{/* The namespace that a new installation makes for its requests. */}}
{{- define "mcm-driver.ownRequestNamespace" -}}
{{- $name := .Release.Namespace }}
{{- if gt (len $name) 54 }}{{ $name = printf "%s-%s" (trunc 45 $name) (sha256sum $name | trunc 8) }}{{ end }}
{{- $name }}-requests
{{- end }}

{{/*
The namespace of `external`'s requests, or nothing if they are off. An installation that has one keeps it, since its
service would hear of no deletion elsewhere.
*/}}
{{- define "mcm-driver.requestNamespace" -}}
{{- $namespace := .Values.external.namespace }}
{{- if and .Values.external.enabled (not $namespace) }}
{{- $namespace = include "mcm-driver.ownRequestNamespace" . }}
{{- $live := lookup "apps/v1" "Deployment" .Release.Namespace .Release.Name }}
{{- range dig "spec" "template" "spec" "containers" list $live }}
{{- range .env }}{{ if eq .name "MCM_DRIVER_EXTERNAL_NAMESPACE" }}{{ $namespace = .value | default $namespace }}{{ end }}{{ end }}
{{- end }}
{{- if lookup "rbac.authorization.k8s.io/v1" "Role" .Release.Namespace (include "mcm-driver.requestRole" .) }}
{{- $namespace = .Release.Namespace }}
{{- end }}
{{- /* Requests outlive an uninstall. */}}
{{- range (lookup "v1" "Secret" .Release.Namespace "").items }}
{{- if hasPrefix "external.mcm-driver/" .type }}{{ $namespace = $.Release.Namespace }}{{ end }}
{{- end }}
{{- end }}
{{- $namespace }}
{{- end }}

{{- define "mcm-driver.requestRole" -}}
{{ printf "%s:%s:%s:requests" .Chart.Name .Release.Namespace .Release.Name }}
{{- end }}

{{/* The metadata of an object that another program selects by its labels. Takes the root, the name and those labels. */}}
{{- define "mcm-driver.selectedMetadata" -}}
metadata:
  name: {{ .name | quote }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels: {{- merge (dict) (.labels | default dict) (include "mcm-driver.labels" .root | fromYaml) | toYaml | nindent 4 }}
{{- end }}
