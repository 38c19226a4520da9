{{/* What the policy says of itself. `make generate` writes the file. */}}
{{- define "revkeeper.policy" -}}
{{- .Files.Get "files/policy.json" -}}
{{- end -}}

{{/* A mistake is caught here, where it stops the upgrade, rather than in a policy-server that others share. */}}
{{- define "revkeeper.checkRules" -}}
{{- $known := (include "revkeeper.policy" .root | fromJson).settings -}}
{{- $day := "\"(?i:mon(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|fri(day)?|sat(urday)?|sun(day)?)\"" -}}
{{- $time := "\"(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)\"" -}}
{{- $unit := " ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?) ?" -}}
{{- $part := print "[0-9]+" $unit -}}
{{- $forms := dict
  "mode" (list "^(\"(off|report|enforce)\"|false)$" "off, report or enforce")
  "duration" (list (printf "^\"(%s)+\"$" $part) "a duration such as 90s, 1h30m or 7d")
  "timeout" (list (printf "^\"(%s)*0*[1-9][0-9]*%s(%s)*\"$" $part $unit $part) "a duration above zero, such as 90s or 1h30m")
  "count" (list "^[0-9]{1,9}$" "a whole number")
  "positive" (list "^[1-9][0-9]{0,8}$" "a whole number above zero")
  "share" (list "^([1-9][0-9]{0,8}|\"([1-9][0-9]?|100)%\")$" "a whole number above zero, or a percentage")
  "strategy" (list "^\"(auto|evict|surge|rollout)\"$" "auto, evict, surge or rollout")
  "window" (list (printf "^(null|\"none\"|[{](\"days\":[[]%s(,%s)*],)?\"from\":%s,(\"timeZone\":\"[A-Za-z0-9/_+-]{1,64}\",)?\"to\":%s[}])$" $day $day $time $time) "a window such as {days: [Mon, Tue], from: \"02:00\", to: \"05:00\", timeZone: Europe/Berlin}")
  "flag" (list "^(true|false)$" "true or false") -}}
{{- range $rule, $given := .rules -}}
  {{- if not (hasKey $known $rule) -}}
    {{- fail (printf "%s.%s: unknown rule; the rules are %s" $.path $rule (keys $known | sortAlpha | join ", ")) -}}
  {{- end -}}
  {{- $keys := (get $known $rule).keys -}}
  {{- range $key, $value := $given -}}
    {{- if not (hasKey $keys $key) -}}
      {{- fail (printf "%s.%s.%s: unknown key; the keys are %s" $.path $rule $key (keys $keys | sortAlpha | join ", ")) -}}
    {{- end -}}
    {{- $form := get $forms (get $keys $key) -}}
    {{- if not (regexMatch (first $form) (toJson $value)) -}}
      {{- fail (printf "%s.%s.%s: expected %s, not %s" $.path $rule $key (last $form) (toJson $value)) -}}
    {{- end -}}
    {{- if and (kindIs "map" $value) (eq (trimPrefix "0" $value.from | replace "24:" "0:") (trimPrefix "0" $value.to)) -}}
      {{- fail (printf "%s.%s.%s: from and to are the same time" $.path $rule $key) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* One `rules` of the settings, which are at `path`, as JSON. Also takes `root`. */}}
{{- define "revkeeper.rules" -}}
{{- include "revkeeper.checkRules" . -}}
{{- $rules := dict -}}
{{- range $rule, $given := .rules -}}
  {{- $given = $given | default dict -}}
  {{- /* YAML reads a bare `off` as false. */ -}}
  {{- if eq (toJson $given.mode) "false" }}{{ $_ := set $given "mode" "off" }}{{ end -}}
  {{- $_ := set $rules $rule $given -}}
{{- end -}}
{{- if and (not .root.Values.configTracking.enabled) (ne (dig "config-change" "mode" "off" $rules) "off") -}}
  {{- fail (printf "%s.config-change.mode needs configTracking.enabled=true, which grants the permission to read Secrets" .path) -}}
{{- end -}}
{{- if and (not .root.Values.configTracking.enabled) (dig "config-change" "waveAndReloader" false $rules) (ne (dig "config-change" "mode" "" $rules) "off") -}}
  {{- fail (printf "%s.config-change.waveAndReloader needs configTracking.enabled=true, without which no config change restarts anything" .path) -}}
{{- end -}}
{{- toJson $rules -}}
{{- end -}}

{{/* The settings document as JSON. Without config tracking, the rule that needs it is off. */}}
{{- define "revkeeper.settings" -}}
{{- $settings := deepCopy (.Values.settings | default dict) -}}
{{- $rules := include "revkeeper.rules" (dict "root" . "path" "settings.rules" "rules" $settings.rules) | fromJson -}}
{{- if not .Values.configTracking.enabled -}}
  {{- $rules = mergeOverwrite $rules (dict "config-change" (dict "mode" "off")) -}}
{{- end -}}
{{- range $at, $override := $settings.overrides -}}
  {{- $path := printf "settings.overrides[%d].rules" $at -}}
  {{- $_ := set $override "rules" (include "revkeeper.rules" (dict "root" $ "path" $path "rules" $override.rules) | fromJson) -}}
{{- end -}}
{{- set $settings "rules" $rules | toJson -}}
{{- end -}}

{{/* By rule, as JSON: each `mode` and each `strategy` that it has anywhere, given or by default. */}}
{{- define "revkeeper.inUse" -}}
{{- $settings := include "revkeeper.settings" . | fromJson -}}
{{- $inUse := dict -}}
{{- range $rule, $known := (include "revkeeper.policy" . | fromJson).settings -}}
  {{- $values := list (dig "rules" $rule "mode" $known.mode $settings) (dig "rules" $rule "strategy" "auto" $settings) -}}
  {{- range $settings.overrides -}}
    {{- $values = concat $values (values (pick (get .rules $rule | default dict) "mode" "strategy")) -}}
  {{- end -}}
  {{- $_ := set $inUse $rule $values -}}
{{- end -}}
{{- toJson $inUse -}}
{{- end -}}
