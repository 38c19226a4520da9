# The sidecar's rights to write. Each is granted if `enforce` is on and one of its rules is in enforce mode.
- grant: {apiGroups: [""], resources: [pods], verbs: [delete]}
  neededBy: [dead-pod, orphan-replicaset, dangling-owner]
- grant: {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  neededBy: [lingering-pod, orphan-pod, orphan-replicaset, dangling-owner, restart, config-change]
- grant: {apiGroups: [""], resources: [pods], verbs: [patch]}
  neededBy: [orphan-replicaset]
- grant: {apiGroups: [apps], resources: [replicasets], verbs: [delete]}
  neededBy: [surplus-history, orphan-replicaset, dangling-owner]
- grant: {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [patch]}
  neededBy: [config-change]
