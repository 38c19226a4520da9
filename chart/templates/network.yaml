{{- if and .Values.sidecar.enabled .Values.sidecar.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "revkeeper.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "revkeeper.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: http, protocol: TCP}]
      {{- with .Values.sidecar.networkPolicy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  egress: {{ toJson .Values.sidecar.networkPolicy.egress }}
{{- end }}
