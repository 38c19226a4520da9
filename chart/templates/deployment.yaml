{{- if .Values.sidecar.enabled }}
{{- $name := include "revkeeper.name" . }}
{{- $sidecar := .Values.sidecar }}
{{- $served := eq $sidecar.evaluator "policy-server" }}
{{- $pulls := eq $sidecar.evaluator "registry" }}
{{- $login := and (or $served $pulls) $sidecar.registry.pullSecret }}
{{- $mountsKey := and .Values.configTracking.enabled .Values.configTracking.existingSecret }}
{{- $annotations := deepCopy $sidecar.podAnnotations }}
{{- if $served }}
  {{- /* The sidecar reloads its settings, but policy-server reads its own only at start. */}}
  {{- $_ := set $annotations "checksum/policy" (print (include "revkeeper.settings" .) .Values.module $sidecar.registry.plainHttp | sha256sum) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "revkeeper.metadata" . | nindent 2 }}
spec:
  replicas: {{ int $sidecar.replicas }}
  selector:
    matchLabels:
      {{- include "revkeeper.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "revkeeper.labelsWith" (list . $sidecar.podLabels) | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext: {{ toJson $sidecar.podSecurityContext }}
      {{- range $field, $value := pick $sidecar "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- $own := dict "labelSelector" (dict "matchLabels" (include "revkeeper.selector" . | fromYaml)) }}
        {{- range $sidecar.topologySpreadConstraints }}
        - {{ ternary . (merge (deepCopy .) $own) (hasKey . "labelSelector") | toJson }}
        {{- end }}
      {{- if $served }}
      # It starts before revkeeper and stops after it. On loopback no probe can reach it, so revkeeper waits.
      initContainers:
        - name: policy-server
          restartPolicy: Always
          image: {{ required "set `sidecar.policyServer.image` to the image that your PolicyServer runs" $sidecar.policyServer.image | quote }}
          args:
            - --addr=127.0.0.1
            - --port=3000
            - --readiness-probe-port=8081
            - --policies=/etc/revkeeper/config/policies.yml
            - --sources-path=/etc/revkeeper/config/sources.yml
            - --policies-download-dir=/var/cache/revkeeper/policies
            - --sigstore-cache-dir=/var/cache/revkeeper/sigstore
            - --ignore-kubernetes-connection-failure
            - --workers=2
            - --log-level=warn
            - --log-fmt={{ $sidecar.logFormat }}
            {{- if $login }}
            - --docker-config-json-path=/etc/revkeeper/docker
            {{- end }}
          resources: {{ toJson $sidecar.policyServer.resources }}
          securityContext: {{ toJson $sidecar.securityContext }}
          volumeMounts:
            - {name: config, mountPath: /etc/revkeeper/config, readOnly: true}
            - {name: cache, mountPath: /var/cache/revkeeper}
            # A container that has this path mounted is not given the pod's token.
            - {name: no-token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            {{- if $login }}
            - {name: docker, mountPath: /etc/revkeeper/docker, readOnly: true}
            {{- end }}
      {{- end }}
      containers:
        - name: revkeeper
          image: {{ include "revkeeper.image" . | quote }}
          imagePullPolicy: {{ $sidecar.image.pullPolicy }}
          args:
            - run
            - {{ printf "--listen=%s:8080" (ternary "[::]" "0.0.0.0" $sidecar.ipv6) | quote }}
            - --log-format={{ $sidecar.logFormat }}
            - --log-level={{ $sidecar.logLevel }}
            {{- if $served }}
            - --policy=http://127.0.0.1:3000/validate_raw/revkeeper
            - --policy-wait=4m
            {{- else }}
            - --policy={{ if $pulls }}{{ include "revkeeper.module" . }}{{ else }}/policy.wasm{{ end }}
            - --settings=/etc/revkeeper/config/settings.json
            {{- end }}
            {{- if and $pulls $sidecar.registry.plainHttp }}
            - --policy-plain-http
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if $mountsKey }}
            - --digest-key-file=/etc/revkeeper/digest/key
            {{- end }}
            {{- if .Values.enforce }}
            - --enforce
            {{- with .Values.enforceNamespaceLabel }}
            - --enforce-namespace-selector={{ . }}
            {{- end }}
            - --max-writes-per-second={{ int $sidecar.maxWritesPerSecond }}
            - --max-live-removals={{ int $sidecar.maxLiveRemovals }}
            {{- end }}
            {{- if or .Values.enforce (include "revkeeper.publish" .) .Values.configTracking.enabled }}
            - --lease-namespace={{ .Release.Namespace }}
            - --lease-name={{ include "revkeeper.lease" . }}
            {{- end }}
            {{- with include "revkeeper.publish" . }}
            - --publish={{ . }}
            {{- end }}
            {{- if or $sidecar.metricsByNamespace .Values.alerts.enabled .Values.dashboard.enabled }}
            - --metrics-by-namespace
            {{- end }}
            {{- range $sidecar.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or $pulls $sidecar.env }}
          env:
            {{- if $pulls }}
            - {name: REVKEEPER_CACHE, value: /var/cache/revkeeper}
            {{- if $login }}
            - {name: DOCKER_CONFIG, value: /etc/revkeeper/docker}
            {{- end }}
            {{- end }}
            {{- range $sidecar.env }}
            - {{ toJson . }}
            {{- end }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # It listens once it has its policy.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson $sidecar.resources }}
          securityContext: {{ toJson $sidecar.securityContext }}
          volumeMounts:
            # The whole directory, since the kubelet never updates a subPath.
            - {name: config, mountPath: /etc/revkeeper/config, readOnly: true}
            {{- if $mountsKey }}
            - {name: digest, mountPath: /etc/revkeeper/digest, readOnly: true}
            {{- end }}
            {{- if $pulls }}
            - {name: cache, mountPath: /var/cache/revkeeper}
            {{- if $login }}
            - {name: docker, mountPath: /etc/revkeeper/docker, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- if $mountsKey }}
        - name: digest
          secret:
            secretName: {{ .Values.configTracking.existingSecret | quote }}
            items: [{key: {{ quote .Values.configTracking.secretKey }}, path: key}]
        {{- end }}
        {{- if or $served $pulls }}
        - name: cache
          emptyDir: {sizeLimit: 128Mi}
        {{- end }}
        {{- if $served }}
        - name: no-token
          emptyDir: {}
        {{- end }}
        {{- with $login }}
        - name: docker
          secret:
            secretName: {{ quote . }}
            items: [{key: .dockerconfigjson, path: config.json}]
        {{- end }}
{{- end }}
