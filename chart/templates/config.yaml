{{- if not (or .Values.admission.enabled .Values.sidecar.enabled) }}
{{- fail "admission.enabled and sidecar.enabled are both false, which leaves nothing to install" }}
{{- end }}
{{- if .Values.sidecar.enabled }}
{{- $settings := include "revkeeper.settings" . | fromJson }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "revkeeper.metadata" . | nindent 2 }}
data:
  {{- if eq .Values.sidecar.evaluator "policy-server" }}
  {{- $module := include "revkeeper.module" . }}
  # With no hostCapabilities, the module can reach nothing outside itself.
  policies.yml: |
    {{- dict "revkeeper" (dict "module" $module "settings" $settings) | toPrettyJson | nindent 4 }}
  sources.yml: |
    {{- $host := trimPrefix "registry://" $module | splitList "/" | first }}
    insecure_sources: {{ ternary (list $host) (list) .Values.sidecar.registry.plainHttp | toJson }}
  {{- else }}
  settings.json: |
    {{- toPrettyJson $settings | nindent 4 }}
  {{- end }}

{{- /*
The sidecar makes its own digest key, in a Secret that has its Lease's name. Where an earlier chart generated that Secret, it stays
in the release, because Helm deletes what leaves the manifest.
*/}}
{{- $generated := lookup "v1" "Secret" .Release.Namespace (include "revkeeper.lease" .) }}
{{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $generated) .Release.Name }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $generated.metadata.name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "revkeeper.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
data: {{ toJson $generated.data }}
{{- end }}
{{- end }}
