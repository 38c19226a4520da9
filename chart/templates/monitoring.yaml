{{- if .Values.sidecar.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "revkeeper.metadata" . | nindent 2 }}
spec:
  # Each replica has metrics of its own, which matter most when it is not ready.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "revkeeper.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}

{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "revkeeper.metadataWith" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "revkeeper.selector" . | nindent 6 }}
  endpoints:
    - {port: http, path: /metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}

{{- if .Values.alerts.enabled }}
{{- /* The operator names the job after the Service. */}}
{{- $series := printf "job=%q, namespace=%q" (include "revkeeper.name" .) .Release.Namespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "revkeeper.metadataWith" (list . .Values.alerts.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "job=\"revkeeper\"" $series | fromYaml | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $metadata := include "revkeeper.metadataWith" (list . .Values.dashboard.labels) | fromYaml }}
  {{- set $metadata "name" (print $metadata.name "-dashboard") | toYaml | nindent 2 }}
data:
  revkeeper.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
{{- end }}
