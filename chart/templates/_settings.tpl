{{/* What the policy says of itself. `make generate` writes the file. */}}
{{- define "revkeeper.policy" -}}
{{- .Files.Get "files/policy.json" -}}
{{- end -}}

{{/* A mistake is caught here, where it stops the upgrade, rather than in a policy-server that others share. */}}
{{- define "revkeeper.checkSettings" -}}
{{- $known := (include "revkeeper.policy" . | fromJson).settings -}}
{{- $forms := dict
  "mode" (list "^(\"(off|report|enforce)\"|false)$" "off, report or enforce")
  "duration" (list "^\"([0-9]+ ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?)+\"$" "a duration such as 90s, 1h30m or 7d")
  "count" (list "^[0-9]{1,9}$" "a whole number")
  "positive" (list "^[1-9][0-9]{0,8}$" "a whole number above zero")
  "flag" (list "^(true|false)$" "true or false") -}}
{{- range $rule, $given := .Values.settings.rules -}}
  {{- if not (hasKey $known $rule) -}}
    {{- fail (printf "settings.rules.%s: unknown rule; the rules are %s" $rule (keys $known | sortAlpha | join ", ")) -}}
  {{- end -}}
  {{- $keys := (get $known $rule).keys -}}
  {{- range $key, $value := $given -}}
    {{- if not (hasKey $keys $key) -}}
      {{- fail (printf "settings.rules.%s.%s: unknown key; the keys are %s" $rule $key (keys $keys | sortAlpha | join ", ")) -}}
    {{- end -}}
    {{- $form := get $forms (get $keys $key) -}}
    {{- if not (regexMatch (first $form) (toJson $value)) -}}
      {{- fail (printf "settings.rules.%s.%s: expected %s, not %s" $rule $key (last $form) (toJson $value)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* The settings document as JSON. Without config tracking, the rule that needs it is off. */}}
{{- define "revkeeper.settings" -}}
{{- include "revkeeper.checkSettings" . -}}
{{- $settings := deepCopy (.Values.settings | default dict) -}}
{{- $rules := dict -}}
{{- range $rule, $given := $settings.rules -}}
  {{- $given = $given | default dict -}}
  {{- /* YAML reads a bare `off` as false. */ -}}
  {{- if eq (toJson $given.mode) "false" }}{{ $_ := set $given "mode" "off" }}{{ end -}}
  {{- $_ := set $rules $rule $given -}}
{{- end -}}
{{- if not .Values.configTracking.enabled -}}
  {{- if ne (dig "config-change" "mode" "off" $rules) "off" -}}
    {{- fail "settings.rules.config-change.mode needs configTracking.enabled=true, which grants the permission to read Secrets" -}}
  {{- end -}}
  {{- $rules = mergeOverwrite $rules (dict "config-change" (dict "mode" "off")) -}}
{{- end -}}
{{- set $settings "rules" $rules | toJson -}}
{{- end -}}

{{/* Each rule's mode, given or by default, as JSON. */}}
{{- define "revkeeper.modes" -}}
{{- $settings := include "revkeeper.settings" . | fromJson -}}
{{- $modes := dict -}}
{{- range $rule, $known := (include "revkeeper.policy" . | fromJson).settings -}}
  {{- $_ := set $modes $rule (dig "rules" $rule "mode" $known.mode $settings) -}}
{{- end -}}
{{- toJson $modes -}}
{{- end -}}
