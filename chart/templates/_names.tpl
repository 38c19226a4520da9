{{/* Short enough for a suffix. Always has "revkeeper" in it, by which `revkeeper doctor` finds the policy. */}}
{{- define "revkeeper.name" -}}
{{- $name := .Release.Name | replace "." "-" | trunc 40 | trimSuffix "-" -}}
{{- ternary $name (printf "revkeeper-%s" $name) (hasPrefix "revkeeper" $name) -}}
{{- end -}}

{{- define "revkeeper.selector" -}}
app.kubernetes.io/name: revkeeper
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "revkeeper.labels" -}}
{{ include "revkeeper.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The metadata of an object in the release's namespace. `labels` comes last, so that a caller can add some. */}}
{{- define "revkeeper.metadata" -}}
name: {{ include "revkeeper.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "revkeeper.labels" . | nindent 2 }}
{{- end -}}

{{- define "revkeeper.module" -}}
{{- required "set `module` to where `make push` put the policy, such as registry://example.com/team/revkeeper-policy:v0.1.0. Only admission and a sidecar.evaluator other than `image` need it" .Values.module -}}
{{- end -}}

{{- define "revkeeper.image" -}}
{{- $image := .Values.sidecar.image -}}
{{- required "set `sidecar.image.repository` to where you pushed the image, such as example.com/team/revkeeper, or set sidecar.enabled=false" $image.repository -}}
:{{ $image.tag | default (printf "v%s" .Chart.AppVersion) }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end -}}
