{{/* Fails for a pool whose values do not go together. Takes the root, and the pool's name and values. */}}
{{- define "mcm-driver.checkPool" -}}
{{- $pool := .pool }}
{{- $at := printf "machineDeployments.%s" .name }}
{{- range $key, $_ := $pool.annotations }}
{{- /* Helm's own could have it delete the pool: through the keep policy, or as a hook. */}}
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
A pool's replicas, or nothing to leave the field out. Takes the root, and the pool's name and values.

Helm removes a field that it has rendered before and renders no more, and no replicas means 0. So a pool whose values
have none keeps the live number, unless its annotation says that Helm has never set one.
*/}}
{{- define "mcm-driver.replicas" -}}
{{- if hasKey .pool "replicas" }}
{{- int .pool.replicas }}
{{- else }}
{{- /* Without a cluster there is not even an empty list. No pool counts as new then, or each sync would reset it. */}}
{{- with lookup "machine.sapcloud.io/v1alpha1" "MachineDeployment" .root.Release.Namespace "" }}
{{- $live := dict }}
{{- range .items }}{{ if eq .metadata.name $.name }}{{ $live = . }}{{ end }}{{ end }}
{{- $size := dig "spec" "replicas" 0 $live }}
{{- /* An empty pool cannot wait for the autoscaler, which may have no node to run on, or none to learn its size from. */}}
{{- if and (not $size) (int $.pool.min) }}
{{- int $.pool.min }}
{{- else if and $live (not (dig "metadata" "annotations" "mcm-driver/replicas-left-out" "" $live)) }}
{{- int $size }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
