{{- $name := include "revkeeper.name" . }}
{{- $lease := include "revkeeper.lease" . }}

{{- if .Values.admission.enabled }}
{{- $rules := list (dict "apiGroups" (list "apps") "resources" (list "deployments" "replicasets") "verbs" (list "get")) }}
{{- include "revkeeper.grant" (dict "root" . "name" (printf "%s-admission" $name) "account" .Values.admission.serviceAccount "namespaces" .Values.namespaces "rules" $rules) }}
{{- end }}

{{- if .Values.sidecar.enabled }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "revkeeper.metadata" . | nindent 2 }}
  {{- with .Values.sidecar.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}

{{- $sidecar := dict "root" . "account" (dict "namespace" .Release.Namespace "name" $name) }}
{{- /* Nodes are in no namespace, so no Role can grant them. An install for some namespaces gets no ClusterRole for a report. */}}
{{- $rules := list }}
{{- $onNodes := list }}
{{- $drains := and .Values.enforce (has "enforce" (include "revkeeper.inUse" . | fromJson).drain) }}
{{- range include "revkeeper.sidecarRules" . | fromYamlArray }}
{{- if not (has "nodes" .resources) }}
{{- $rules = append $rules . }}
{{- else if or $drains (not $.Values.namespaces) (not (has "watch" .verbs)) }}
{{- $onNodes = append $onNodes . }}
{{- end }}
{{- end }}
{{- with $onNodes }}
{{- include "revkeeper.grant" (merge (dict "name" (printf "%s-nodes" $name) "rules" .) $sidecar) }}
{{- end }}
{{- include "revkeeper.grant" (merge (dict "name" $name "namespaces" .Values.namespaces "rules" $rules) $sidecar) }}

{{- if and .Values.configTracking.enabled (not .Values.configTracking.existingSecret) }}
{{- /* The sidecar makes its digest key's Secret by a server-side apply, for which RBAC can limit `create` to a name. */}}
{{- $verbs := ternary (list "get" "create" "patch") (list "get") .Values.enforce }}
{{- $rules = list (dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list $lease) "verbs" $verbs) }}
{{- include "revkeeper.grant" (merge (dict "name" (printf "%s-digest-key" $name) "namespaces" (list .Release.Namespace) "rules" $rules) $sidecar) }}
{{- end }}

{{- if or .Values.enforce (include "revkeeper.publish" .) }}
{{- /* RBAC cannot limit a plain `create` to a name. */}}
{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $rules = list (merge (dict "verbs" (list "create")) $leases) (merge (dict "verbs" (list "get" "update") "resourceNames" (list $lease)) $leases) }}
{{- include "revkeeper.grant" (merge (dict "name" (printf "%s-lease" $name) "namespaces" (list .Release.Namespace) "rules" $rules) $sidecar) }}

{{- if and .Values.enforce .Values.enforceNamespaceLabel }}
{{- $rules = list (dict "apiGroups" (list "") "resources" (list "namespaces") "verbs" (list "list" "watch")) }}
{{- include "revkeeper.grant" (merge (dict "name" (printf "%s-namespaces" $name) "rules" $rules) $sidecar) }}
{{- end }}
{{- end }}
{{- end }}
