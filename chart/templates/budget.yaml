{{- if and .Values.sidecar.enabled .Values.sidecar.disruptionBudget (gt (int .Values.sidecar.replicas) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "revkeeper.metadata" . | nindent 2 }}
spec:
  # Unlike minAvailable, this holds no drain up after the Deployment is scaled to one by hand.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "revkeeper.selector" . | nindent 6 }}
{{- end }}
