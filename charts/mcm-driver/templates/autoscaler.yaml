{{- if include "mcm-driver.autoscaling" . }}
{{- if not .Values.target.enabled }}
{{- fail "autoscaler.enabled is true, but target.enabled is false: there are no pods to scale for" }}
{{- end }}
{{- $pools := list }}
{{- range $name, $pool := .Values.machineDeployments }}
{{- if or (hasKey $pool "min") (hasKey $pool "max") }}
{{- $pools = append $pools (printf "%d:%d:%s.%s" (int $pool.min) (int $pool.max) $.Release.Namespace $name) }}
{{- end }}
{{- end }}
{{- if not $pools }}
{{- fail "autoscaler.enabled is true, but no pool in machineDeployments has min and max" }}
{{- end }}
{{- $targetSecret := .Values.target.kubeconfigSecret.name }}
{{- $kubeconfig := include "mcm-driver.targetKubeconfig" . }}
{{ include "mcm-driver.deployment" (dict "root" . "name" "cluster-autoscaler" "selector" (include "mcm-driver.autoscalerSelector" .) "account" (include "mcm-driver.autoscalerAccount" .)) }}
      containers:
        - name: autoscaler
          {{- include "mcm-driver.container" (dict "root" . "image" .Values.autoscaler.image "port" 8085 "path" "/health-check") | nindent 10 }}
          command: [./cluster-autoscaler]
          args:
            - --cloud-provider=mcm
            {{- /* The namespace of the autoscaler's Lease and status ConfigMap, in the target cluster. */}}
            - --namespace={{ .Release.Namespace }}
            {{- if $targetSecret }}
            - {{ printf "--kubeconfig=%s" $kubeconfig | quote }}
            {{- end }}
            - --max-node-provision-time={{ .Values.machineCreationTimeout }}
            - --enforce-node-group-min-size=true
            {{- range $pools }}
            - --nodes={{ . }}
            {{- end }}
            {{- range .Values.autoscaler.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - { name: CONTROL_NAMESPACE, value: {{ quote .Release.Namespace }} }
            {{- if $targetSecret }}
            - { name: TARGET_KUBECONFIG, value: {{ quote $kubeconfig }} }
            {{- end }}
          ports:
            - { name: metrics, containerPort: 8085 }
          resources: {{- toYaml .Values.autoscaler.resources | nindent 12 }}
          {{- with $targetSecret }}
          volumeMounts:
            - { name: target, mountPath: /var/run/secrets/target, readOnly: true }
      volumes:
        - { name: target, secret: { secretName: {{ quote . }} } }
          {{- end }}
{{- end }}
