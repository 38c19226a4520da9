excludeNamespaces: [kube-system]
rules:
  dead-pod: {after: 1h30m, keepNewest: 0}
  orphan-replicaset:
    mode: enforce
    requireSuccessor: false
