{{- $name := include "revkeeper.name" . }}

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

{{- $sidecar := dict "root" . "account" (dict "namespace" .Release.Namespace "name" $name) }}
{{- $rules := include "revkeeper.sidecarRules" . | fromYamlArray }}
{{- include "revkeeper.grant" (merge (dict "name" $name "namespaces" .Values.namespaces "rules" $rules) $sidecar) }}

{{- if .Values.enforce }}
{{- /* RBAC cannot limit `create` to a name. */}}
{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $rules = list (merge (dict "verbs" (list "create")) $leases) (merge (dict "verbs" (list "get" "update") "resourceNames" (list $name)) $leases) }}
{{- include "revkeeper.grant" (merge (dict "name" (printf "%s-lease" $name) "namespaces" (list .Release.Namespace) "rules" $rules) $sidecar) }}

{{- if .Values.enforceNamespaceLabel }}
{{- $rules = list (dict "apiGroups" (list "") "resources" (list "namespaces") "verbs" (list "list" "watch")) }}
{{- include "revkeeper.grant" (merge (dict "name" (printf "%s-namespaces" $name) "rules" $rules) $sidecar) }}
{{- end }}
{{- end }}
{{- end }}
