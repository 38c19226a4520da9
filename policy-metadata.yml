# `make wasm` writes this into the module, where Kubewarden reads it.
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    operations: [CREATE]
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [replicasets]
    operations: [CREATE, UPDATE, DELETE]
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [replicasets/scale]
    operations: [UPDATE]
mutating: false
backgroundAudit: true
executionMode: kubewarden-wapc
policyType: kubernetes
contextAwareResources:
  - apiVersion: apps/v1
    kind: Deployment
  - apiVersion: apps/v1
    kind: ReplicaSet
hostCapabilities:
  - kubernetes/get_resource
annotations:
  io.artifacthub.displayName: revkeeper
  io.artifacthub.resources: Pod, ReplicaSet
  io.artifacthub.keywords: deployment, replicaset, revision, owner, cleanup
  io.kubewarden.policy.title: revkeeper
  io.kubewarden.policy.version: 0.1.0
  io.kubewarden.policy.description: Keeps retired Deployment revisions from coming back, and finds what they leave behind
  io.kubewarden.policy.license: Apache-2.0
  io.kubewarden.policy.category: Resource validation
  io.kubewarden.policy.severity: medium
