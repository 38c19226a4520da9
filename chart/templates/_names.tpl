{{/* Short enough for a suffix. `revkeeper doctor` finds the policy by "revkeeper" in its name or its module's. */}}
{{- define "revkeeper.name" -}}
{{- .Values.fullnameOverride | default (include "revkeeper.lease" .) -}}
{{- end -}}

{{/* Also the name of the digest key's Secret. No value changes it, or an upgrade would lose that key and the stop switch. */}}
{{- define "revkeeper.lease" -}}
{{- $name := .Release.Name | replace "." "-" | trunc 40 | trimSuffix "-" -}}
{{- ternary $name (printf "revkeeper-%s" $name) (hasPrefix "revkeeper" $name) -}}
{{- end -}}

{{- define "revkeeper.selector" -}}
app.kubernetes.io/name: revkeeper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "revkeeper.labels" -}}
{{ include "revkeeper.labelsWith" (list . dict) }}
{{- end -}}

{{/* Takes the root, and one object's own labels. Selectors and commands rest on the chart's, so nothing overrides those. */}}
{{- define "revkeeper.labelsWith" -}}
{{- $root := first . -}}
{{- $release := dict "app.kubernetes.io/version" $root.Chart.AppVersion "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- merge (include "revkeeper.selector" $root | fromYaml) $release (last .) $root.Values.commonLabels | toYaml -}}
{{- end -}}

{{/* The metadata of an object in the release's namespace. */}}
{{- define "revkeeper.metadata" -}}
{{ include "revkeeper.metadataWith" (list . dict) }}
{{- end -}}

{{- define "revkeeper.metadataWith" -}}
name: {{ include "revkeeper.name" (first .) }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "revkeeper.labelsWith" . | nindent 2 }}
{{- end -}}

{{- define "revkeeper.module" -}}
{{- required "set `module` to where `make push` put the policy, such as registry://example.com/team/revkeeper-policy:v0.1.0. Only admission and a sidecar.evaluator other than `image` need it" .Values.module -}}
{{- end -}}

{{- define "revkeeper.image" -}}
{{- $image := .Values.sidecar.image -}}
{{- required "set `sidecar.image.repository` to where you pushed the image, such as example.com/team/revkeeper, or set sidecar.enabled=false" $image.repository -}}
:{{ $image.tag | default (printf "v%s" .Chart.AppVersion) }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end -}}
