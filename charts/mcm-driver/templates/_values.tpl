{{/*
These helpers render quantities and durations in canonical form. MCM's controllers write whole objects back, with each
such value in that form. If this changes a field's text, the controller becomes the field's manager, and each later
upgrade with Helm's server-side apply fails with a conflict.
*/}}

{{/* A Kubernetes quantity, such as 0.5 or 4096Mi, in canonical form: 500m, 4Gi. */}}
{{- define "mcm-driver.quantity" -}}
{{- $text := kindIs "string" . | ternary . (toJson .) }}
{{- $form := "^([0-9]+)(?:\\.([0-9]{1,3}))?(m|k|M|G|T|Ki|Mi|Gi|Ti)?$" }}
{{- if regexMatch $form $text }}
{{- $unit := regexReplaceAll $form $text "${3}" }}
{{- $fraction := printf "%s000" (regexReplaceAll $form $text "${2}") | trunc 3 }}
{{- $milli := add (mul (atoi (regexReplaceAll $form $text "${1}")) 1000) (atoi $fraction) }}
{{- $decimal := list "" "k" "M" "G" "T" }}
{{- $binary := list "" "Ki" "Mi" "Gi" "Ti" }}
{{- $base := hasSuffix "i" $unit | ternary 1024 1000 }}
{{- $units := hasSuffix "i" $unit | ternary $binary $decimal }}
{{- $power := 0 }}
{{- range $index, $one := $units }}{{ if eq $one $unit }}{{ $power = $index }}{{ end }}{{ end }}
{{- if eq $unit "m" }}{{ $milli = div $milli 1000 }}{{ end }}
{{- /* Go to smaller units until the number is whole, and then to larger units as long as it stays whole. */}}
{{- range until 4 }}
{{- if and (mod $milli 1000) $power }}{{ $milli = mul $milli $base }}{{ $power = sub $power 1 }}{{ end }}
{{- end }}
{{- range until 4 }}
{{- if and $milli (not (mod $milli (mul $base 1000))) (lt $power 4) }}{{ $milli = div $milli $base }}{{ $power = add1 $power }}{{ end }}
{{- end }}
{{- if mod $milli 1000 }}{{ $text = printf "%dm" $milli }}
{{- else if $milli }}{{ $text = printf "%d%s" (div $milli 1000) (index $units $power) }}
{{- else }}{{ $text = "0" }}
{{- end }}
{{- end }}
{{- $text }}
{{- end }}

{{/* A class's nodeTemplate with each quantity in canonical form. */}}
{{- define "mcm-driver.nodeTemplate" -}}
{{- $template := deepCopy . }}
{{- range $amounts := values (pick $template "capacity" "virtualCapacity") }}
{{- range $name, $amount := $amounts }}{{ $_ := set $amounts $name (include "mcm-driver.quantity" $amount) }}{{ end }}
{{- end }}
{{- toYaml $template }}
{{- end }}

{{/* A duration, such as 2h, in whole seconds and in Go's canonical form: 2h0m0s. */}}
{{- define "mcm-driver.duration" -}}
{{- toDate "2006-01-02T15:04:05Z07:00" "1970-01-01T00:00:00Z" | mustDateModify . | unixEpoch | duration }}
{{- end }}
