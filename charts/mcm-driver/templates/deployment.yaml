{{- $targetSecret := .Values.target.kubeconfigSecret.name }}
{{- $caConfigMap := .Values.sidecar.caConfigMap }}
{{- /*
Converted to a string, so that the number 0 counts as set. The key is absent after `helm upgrade --reuse-values` from
an older chart.
*/}}
{{- $waitLimit := dig "resourceExhaustedTimeout" "" .Values.AsMap | toString }}
{{- $requests := include "mcm-driver.requestNamespace" . }}
{{- if eq $requests .Release.Namespace }}{{ $requests = "" }}{{ end }}
{{- /* The autoscaler does nothing unless a Deployment of this name is available. */}}
{{ include "mcm-driver.deployment" (dict "root" . "name" "machine-controller-manager" "selector" (include "mcm-driver.selector" .) "account" .Release.Name) }}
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
            {{- /* Passed as a variable, because an older image would reject the flag. */}}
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
