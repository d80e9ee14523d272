{{- $targetSecret := .Values.target.kubeconfigSecret.name }}
{{- $caConfigMap := .Values.sidecar.caConfigMap }}
{{- /* As text, so that 0 counts as given. The key is absent after `helm upgrade --reuse-values` from an older chart. */}}
{{- $waitLimit := dig "resourceExhaustedTimeout" "" .Values.AsMap | toString }}
{{- $requests := include "mcm-driver.requestNamespace" . }}
{{- if eq $requests .Release.Namespace }}{{ $requests = "" }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mcm-driver.labels" . | nindent 4 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "mcm-driver.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "mcm-driver.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: manager
          {{- include "mcm-driver.container" (dict "root" . "image" .Values.manager.image "port" 10258) | nindent 10 }}
          args:
            {{- include "mcm-driver.clusterArgs" . | nindent 12 }}
            - --port=10258
            {{- range .Values.manager.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - { name: metrics, containerPort: 10258 }
          resources: {{- toYaml .Values.manager.resources | nindent 12 }}
          {{- if $targetSecret }}
          volumeMounts:
            - { name: target, mountPath: /var/run/secrets/target, readOnly: true }
          {{- end }}
        - name: sidecar
          {{- include "mcm-driver.container" (dict "root" . "image" .Values.image "port" 10259) | nindent 10 }}
          args:
            {{- include "mcm-driver.clusterArgs" . | nindent 12 }}
            - --port=10259
            - --machine-creation-timeout={{ .Values.machineCreationTimeout }}
            {{- with .Values.resourceExhaustedRetry }}
            - --resource-exhausted-retry={{ . }}
            {{- end }}
            {{- range .Values.sidecar.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or $waitLimit $requests $caConfigMap .Values.sidecar.env }}
          env:
            {{- /* A variable, since an older image would refuse the flag. */}}
            {{- with $waitLimit }}
            - { name: MCM_DRIVER_RESOURCE_EXHAUSTED_TIMEOUT, value: {{ quote . }} }
            {{- end }}
            {{- with $requests }}
            - { name: MCM_DRIVER_EXTERNAL_NAMESPACE, value: {{ quote . }} }
            {{- end }}
            {{- if $caConfigMap }}
            - { name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/ssl/private-roots" }
            {{- end }}
            {{- with .Values.sidecar.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - { name: providermetrics, containerPort: 10259 }
          resources: {{- toYaml .Values.sidecar.resources | nindent 12 }}
          {{- if or $targetSecret $caConfigMap }}
          volumeMounts:
            {{- if $targetSecret }}
            - { name: target, mountPath: /var/run/secrets/target, readOnly: true }
            {{- end }}
            {{- if $caConfigMap }}
            - { name: roots, mountPath: /etc/ssl/private-roots, readOnly: true }
            {{- end }}
          {{- end }}
      {{- if or $targetSecret $caConfigMap }}
      volumes:
        {{- with $targetSecret }}
        - { name: target, secret: { secretName: {{ quote . }} } }
        {{- end }}
        {{- with $caConfigMap }}
        - { name: roots, configMap: { name: {{ quote . }} } }
        {{- end }}
      {{- end }}
