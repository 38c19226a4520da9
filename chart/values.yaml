# false: admission only warns, and the sidecar only reports, with roles that cannot write.
# true: each rule follows its `mode` in `settings`, and the roles gain what the enforced rules need.
enforce: false

# With `enforce`, enforce only in namespaces that have this label, as KEY=VALUE. The others keep reporting.
enforceNamespaceLabel: ""

# Limits the policy and the sidecar, and their roles, to these namespaces, which must exist. Empty means all.
namespaces: []

# The settings of the policy and the sidecar. See docs/reference/settings.md.
settings: {}

# The policy: registry://example.com/team/revkeeper-policy:v0.1.0, or @sha256:DIGEST. A published chart has it set.
# Required for admission, and for a sidecar that does not use the module in its image.
module: ""

# The name of the release's objects. The Lease and the digest key's Secret, which the sidecar makes, keep theirs.
fullnameOverride: ""
# Labels for every object of the release, and for its pods. They do not replace the chart's own.
commonLabels: {}

# The `config-change` rule. It lets the sidecar read every ConfigMap and Secret in its namespaces.
configTracking:
  enabled: false
  # A Secret that holds the digest key. Without one, the sidecar makes a key, in a Secret with the name of its Lease.
  existingSecret: ""
  # The entry of that Secret.
  secretKey: key

# Where the sidecar publishes its findings. Both work without `enforce`, and grant no permission over workloads.
publish:
  # A Warning Event on the workload when a finding opens, and a Normal one when it ends.
  events: false
  # An OpenReports Report in each namespace that has findings. It needs the CRD, which Kubewarden's chart installs.
  reports: false

admission:
  enabled: true
  # Kubewarden refuses to move a policy: to change this, disable admission first.
  policyServer: default
  # That PolicyServer's service account. It is given `get` on Deployments and ReplicaSets.
  serviceAccount:
    namespace: kubewarden
    name: policy-server
  # Also check the ReplicaSet controller's pods and the Deployment controller's updates.
  # A slow policy-server then slows every rollout.
  checkControllers: false
  backgroundAudit: true
  # How long the API server waits for the policy before it admits a request unchecked.
  timeoutSeconds: 3
  # Give the policy as long as that, in place of the PolicyServer's own limit (2 s), at which Kubewarden denies.
  # Turn it off if your PolicyServer's limit is higher still.
  setEvaluationTimeout: true

sidecar:
  enabled: true
  image:
    # Required. A published chart has this and the digest set.
    repository: ""
    # Empty means v and the chart's appVersion.
    tag: ""
    # It takes precedence over the tag, so empty it when you choose another image by tag.
    digest: ""
    pullPolicy: IfNotPresent
  imagePullSecrets: []

  # Where the policy runs. image: the module in the image. registry: `module`, pulled at startup.
  # policy-server: `module`, in a Kubewarden policy-server in the same pod.
  evaluator: image
  registry:
    # A Secret of type kubernetes.io/dockerconfigjson, for pulling `module`.
    pullSecret: ""
    plainHttp: false
  policyServer:
    # Required for that evaluator: the image that your PolicyServer runs.
    image: ""
    resources:
      requests: {cpu: 50m, memory: 128Mi}

  replicas: 2
  # A PodDisruptionBudget, so that drains take one replica at a time. There is none with fewer than two replicas.
  disruptionBudget: true
  # Serve probes and metrics on IPv6 too. Needed where a pod's first address is IPv6.
  ipv6: false
  logFormat: json
  logLevel: info
  # Give the metrics about workloads a `namespace` label, which Prometheus stores as `exported_namespace`.
  # The alerts and the dashboard turn this on.
  metricsByNamespace: false
  maxWritesPerSecond: 20
  maxLiveRemovals: 50
  extraArgs: []
  # Memory follows the number of pods in the cluster, so no limit suits all.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  podAnnotations: {}
  podLabels: {}
  # A constraint without a labelSelector gets that of the sidecar's pods.
  topologySpreadConstraints:
    - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  # For the revkeeper container, such as HTTPS_PROXY.
  env: []
  # The images name their users by number, which leaves OpenShift free to choose others.
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  # For each container.
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  serviceAccount:
    annotations: {}

  # With `enforce`, a ValidatingAdmissionPolicy refuses any patch by the sidecar beyond revkeeper's own fields.
  # That object is in no namespace, so unless you set this to true or false, an install with `namespaces` has none.
  limitPatches: null
  networkPolicy:
    enabled: false
    # The peers that may read the metrics. Empty means any.
    metricsFrom: []
    # It needs the API server, and DNS and the registry if it pulls its module. Add `to` if you know their addresses.
    egress:
      - ports: [{port: 443, protocol: TCP}, {port: 6443, protocol: TCP}, {port: 53, protocol: UDP}, {port: 53, protocol: TCP}]

# Both need the Prometheus Operator. `labels` are those that your Prometheus selects by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
# A ConfigMap with a Grafana dashboard. `labels` are those that Grafana's dashboard sidecar selects by.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
