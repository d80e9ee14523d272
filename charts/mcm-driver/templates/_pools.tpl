{{/* Fails the render if a pool's values contradict each other. Takes the root context, and the pool's name and values. */}}
{{- define "mcm-driver.checkPool" -}}
{{- $pool := .pool }}
{{- $at := printf "machineDeployments.%s" .name }}
{{- range $key, $_ := $pool.annotations }}
{{- /* Helm's annotations could make Helm delete the pool, by overriding the keep policy or by making it a hook. */}}
{{- if regexMatch "^((meta\\.)?helm\\.sh|mcm-driver)/" $key }}
{{- fail (printf "%s.annotations has %s, which belongs to Helm or the chart" $at $key) }}
{{- end }}
{{- end }}
{{- if ne (hasKey $pool "min") (hasKey $pool "max") }}
{{- fail (printf "%s.%s is missing: a pool takes min and max together" $at (hasKey $pool "min" | ternary "max" "min")) }}
{{- end }}
{{- if gt (int $pool.min) (int $pool.max) }}
{{- fail (printf "%s.min is %d, which is above its max of %d" $at (int $pool.min) (int $pool.max)) }}
{{- end }}
{{- if and (hasKey $pool "min") (include "mcm-driver.autoscaling" .root) }}
{{- if hasKey $pool "replicas" }}
{{- fail (printf "%s.replicas would undo the autoscaler's work at each upgrade: remove it, or min and max" $at) }}
{{- end }}
{{- if contains "." .name }}
{{- fail (printf "%s has a dot in its name, at which the autoscaler would cut the name off" $at) }}
{{- end }}
{{- $class := get (.root.Values.machineClasses | default dict) $pool.class }}
{{- if and $class (not (int $pool.min)) (not (hasKey ($class | default dict) "nodeTemplate")) }}
{{- fail (printf "%s.min is 0, and to scale from there the autoscaler needs machineClasses.%s.nodeTemplate" $at $pool.class) }}
{{- end }}
{{- end }}
{{- end }}

{{/*
A pool's replicas, or empty if the field should be omitted. Takes the root context, and the pool's name and values.

Helm removes a field that it rendered in the previous revision and no longer renders, and a MachineDeployment without
replicas scales to 0. So if a pool's values have no replicas, this renders the size that the pool has in the cluster.
Omitting the field is safe only if the pool's annotation mcm-driver/replicas-left-out says that Helm never set it.
*/}}
{{- define "mcm-driver.replicas" -}}
{{- if hasKey .pool "replicas" }}
{{- int .pool.replicas }}
{{- else }}
{{- /*
Under `helm template`, lookup returns nothing, not even an empty list. No pool may count as new then, or each sync by
a tool such as Argo CD would reset the pool to its min.
*/}}
{{- with lookup "machine.sapcloud.io/v1alpha1" "MachineDeployment" .root.Release.Namespace "" }}
{{- $live := dict }}
{{- range .items }}{{ if eq .metadata.name $.name }}{{ $live = . }}{{ end }}{{ end }}
{{- $size := dig "spec" "replicas" 0 $live }}
{{- /*
An empty pool starts at its min. It cannot wait for the autoscaler, which may have no node to run on, or no node of
this pool from which to learn the node size.
*/}}
{{- if and (not $size) (int $.pool.min) }}
{{- int $.pool.min }}
{{- else if and $live (not (dig "metadata" "annotations" "mcm-driver/replicas-left-out" "" $live)) }}
{{- int $size }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
