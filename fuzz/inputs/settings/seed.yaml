excludeNamespaces: [kube-system]
rules:
  dead-pod: {after: 1h30m, keepNewest: 0}
  orphan-replicaset:
    mode: enforce
    requireSuccessor: false
  config-change:
    minInterval: 10m
    maxWorkloads: 5
    maxUnavailable: 25%
    window: {from: "22:00", to: "06:00", timeZone: Europe/Berlin}
overrides:
  - namespaces: ["preview-*"]
    selector: {tier: database}
    rules: {config-change: {window: none}}
