{{- /*
Kubewarden's monitor mode is the only way to rule out a denial, since it turns a policy's timeout into one. It refuses
to take a policy back from protect to monitor, so each mode is an object of its own. While `enforceNamespaceLabel` is
set there are both, and every namespace belongs to exactly one.
*/}}
{{- if .Values.admission.enabled }}
{{- /* Helm knows kinds only from a cluster, so `helm template` renders the policy in any case. */}}
{{- $served := .Capabilities.APIVersions }}
{{- if and ($served.Has "apps/v1/Deployment") (not ($served.Has "policies.kubewarden.io/v1")) }}
  {{- fail "this cluster has no ClusterAdmissionPolicy, so Kubewarden is not installed. Install it, or set admission.enabled=false: cleanup and restarts do not need it" }}
{{- end }}
{{- $policy := include "revkeeper.policy" . | fromJson }}
{{- $label := ternary .Values.enforceNamespaceLabel "" .Values.enforce }}
{{- $setsTimeout := .Values.admission.setEvaluationTimeout }}
{{- if $setsTimeout }}
  {{- /* An older Kubewarden has no such field, and Helm would refuse it. */}}
  {{- $definition := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "clusteradmissionpolicies.policies.kubewarden.io" }}
  {{- range dig "spec" "versions" list $definition }}
    {{- $fields := dig "schema" "openAPIV3Schema" "properties" "spec" "properties" dict . }}
    {{- if and (eq .name "v1") $fields }}{{ $setsTimeout = hasKey $fields "timeoutEvalSeconds" }}{{ end }}
  {{- end }}
{{- end }}
{{- range $stage := ternary (list "enforce" "report") (list (ternary "enforce" "report" .Values.enforce)) (ne $label "") }}
{{- $settings := include "revkeeper.settings" $ | fromJson }}
{{- /* Monitor mode would keep a denial from the user. A rule in report mode warns. */}}
{{- range $rule, $known := $policy.settings }}
  {{- if and (eq $stage "report") $known.admission }}
    {{- if eq (dig $rule "mode" $known.mode $settings.rules) "enforce" }}
      {{- $_ := mergeOverwrite $settings.rules (dict $rule (dict "mode" "report")) }}
    {{- end }}
    {{- range $settings.overrides }}
      {{- if eq (dig $rule "mode" "" .rules) "enforce" }}{{ $_ := set (get .rules $rule) "mode" "report" }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $selector := list }}
{{- /* A selector has no patterns, so those namespaces' requests reach the policy, which accepts them. */}}
{{- $excluded := list }}
{{- range dig "excludeNamespaces" $policy.excludeNamespaces $settings }}
  {{- if not (contains "*" .) }}{{ $excluded = append $excluded . }}{{ end }}
{{- end }}
{{- with $excluded }}
  {{- $selector = append $selector (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" .) }}
{{- end }}
{{- with $.Values.namespaces }}
  {{- $selector = append $selector (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" .) }}
{{- end }}
{{- with $label }}
  {{- $pair := splitList "=" . }}
  {{- $selector = append $selector (dict "key" (first $pair) "operator" (ternary "In" "NotIn" (eq $stage "enforce")) "values" (rest $pair)) }}
{{- end }}
---
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: {{ include "revkeeper.name" $ }}-{{ $stage }}
  labels:
    {{- include "revkeeper.labels" $ | nindent 4 }}
  annotations:
    {{- pick $policy.annotations "io.kubewarden.policy.title" "io.kubewarden.policy.category" "io.kubewarden.policy.severity" | toYaml | nindent 4 }}
spec:
  module: {{ include "revkeeper.module" $ | quote }}
  policyServer: {{ quote $.Values.admission.policyServer }}
  mode: {{ ternary "protect" "monitor" (eq $stage "enforce") }}
  mutating: false
  failurePolicy: Ignore
  timeoutSeconds: {{ int $.Values.admission.timeoutSeconds }}
  {{- if $setsTimeout }}
  # Kubewarden allows no more than timeoutSeconds.
  timeoutEvalSeconds: {{ int $.Values.admission.timeoutSeconds }}
  {{- end }}
  backgroundAudit: {{ $.Values.admission.backgroundAudit }}
  settings: {{ toJson $settings }}
  rules:
    {{- toYaml $policy.rules | nindent 4 }}
  contextAwareResources:
    {{- toYaml $policy.contextAwareResources | nindent 4 }}
  {{- with $selector }}
  namespaceSelector:
    matchExpressions:
      {{- toYaml . | nindent 6 }}
  {{- end }}
  matchConditions:
    # No rule concerns the pods of Jobs, StatefulSets, DaemonSets or nobody.
    - name: only-pods-of-replicasets
      expression: >-
        request.resource.resource != 'pods' ||
        (has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(o, o.kind == 'ReplicaSet'))
    # The last name is every controller's where the controller manager runs without service account credentials.
    - name: skip-collectors
      expression: >-
        request.operation != 'DELETE' || !(request.userInfo.username in
        ['system:serviceaccount:kube-system:namespace-controller',
        'system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager'])
    {{- if not $.Values.admission.checkControllers }}
    - name: skip-replicaset-controller-pods
      expression: >-
        request.resource.resource != 'pods' || !(request.userInfo.username in
        ['system:serviceaccount:kube-system:replicaset-controller', 'system:kube-controller-manager'])
    - name: skip-deployment-controller-updates
      expression: >-
        request.operation == 'CREATE' || !(request.userInfo.username in
        ['system:serviceaccount:kube-system:deployment-controller', 'system:kube-controller-manager'])
    {{- end }}
{{- end }}
{{- end }}
