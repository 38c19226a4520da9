{{/*
Grants `rules` to `account` (namespace and name) in each of `namespaces`, or with none, everywhere.
Also takes `root`, and the `name` for the roles and bindings.
*/}}
{{- define "revkeeper.grant" -}}
{{- range $namespace := .namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (eq $namespace "") }}
{{- range $object := list $kind (printf "%sBinding" $kind) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $object }}
metadata:
  name: {{ $.name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "revkeeper.labels" $.root | nindent 4 }}
{{- if eq $object $kind }}
rules:
  {{- toYaml $.rules | nindent 2 }}
{{- else }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $.name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote $.account.namespace }}, name: {{ quote $.account.name }}}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

{{/* What the rules need. A write is granted only for a rule that is enforced. */}}
{{- define "revkeeper.sidecarRules" -}}
{{- $inUse := include "revkeeper.inUse" . | fromJson -}}
{{- range $permission := .Files.Get "files/permissions.yaml" | fromYamlArray }}
{{- $needed := empty $permission.neededBy }}
{{- range $rule := $permission.neededBy }}
{{- $values := get $inUse $rule }}
{{- $isEnforced := has "enforce" $values }}
{{- $hasStrategy := empty $permission.strategies }}
{{- range $permission.strategies }}{{ $hasStrategy = or $hasStrategy (has . $values) }}{{ end }}
{{- $needed = or $needed (ternary (and $.Values.enforce $isEnforced $hasStrategy) (or $isEnforced (has "report" $values)) $permission.toEnforce) }}
{{- end }}
{{- if $needed }}
- {{ toJson $permission.grant }}
{{- end }}
{{- end }}
{{- if .Values.enforce }}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}
{{- if .Values.publish.events }}
- {apiGroups: [""], resources: [events], verbs: [list, create, patch]}
{{- end }}
{{- if .Values.publish.reports }}
- {apiGroups: [openreports.io], resources: [reports], verbs: [list, create, patch, delete]}
{{- end }}
{{- end -}}

{{/* The value of `--publish`, which is empty if nothing is published. */}}
{{- define "revkeeper.publish" -}}
{{- $outlets := list -}}
{{- if .Values.publish.events }}{{ $outlets = append $outlets "events" }}{{ end -}}
{{- if .Values.publish.reports }}{{ $outlets = append $outlets "reports" }}{{ end -}}
{{- join "," $outlets -}}
{{- end -}}
