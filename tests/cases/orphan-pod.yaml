defaults:
  firstSeen: 1h
  rules: {orphan-pod: {mode: enforce}}
  objects:
    deployment/web: {}
    replicaset/web-2: {replicas: 2}
    pod/web-2-a: {owners: [], app: debug}
cases:
  a pod relabelled for debugging is only reported (kubernetes/website#22006):
    rules: null
    plan: [orphan-pod report pod/web-2-a would evict | kubectl label pod/web-2-a -n shop revkeeper/keep=true]
  enforced, it is evicted an hour after it was first observed:
    plan: [orphan-pod evict pod/web-2-a]
  a second earlier it waits:
    firstSeen: 59m59s
    plan: [orphan-pod report pod/web-2-a would evict in 1s]
  a restored pod that a ReplicaSet would adopt stays (velero-io/velero#5242):
    objects: {pod/web-2-a: {app: web}}
    plan: [orphan-pod keep pod/web-2-a | ReplicaSet web-2 would adopt]
  a dead one is never adopted, so it goes:
    objects: {pod/web-2-a: {app: web, died: 2h}}
    plan: [orphan-pod evict pod/web-2-a]
  a pod restored before its ReplicaSet waits, however old it looks (velero-io/velero#5242):
    firstSeen: null
    objects: {deployment/web: null, replicaset/web-2: null, pod/web-2-a: {app: web}}
    plan: [orphan-pod report pod/web-2-a would evict in 1h]
  a ReplicaSet with another hash would not adopt it:
    objects: {pod/web-2-a: null, pod/web-1-a: {owners: []}}
    plan: [orphan-pod evict pod/web-1-a]
  a ReplicaSet that is being deleted adopts nothing:
    objects: {replicaset/web-2: {deleted: 1s}, pod/web-2-a: {app: web}}
    plan: [orphan-pod evict pod/web-2-a]
  without a hash label it is not a Deployment's:
    objects: {pod/web-2-a: {patch: {metadata: {labels: {pod-template-hash: null}}}}}
    plan: []
  any owner keeps it:
    objects: {pod/web-2-a: {owners: ["-", v1 ConfigMap anchor]}}
    plan: [orphan-pod keep pod/web-2-a | ConfigMap anchor owns it]
  terminating:
    objects: {pod/web-2-a: {deleted: -30s}}
    plan: []
    lookAgain: 30s
  kept:
    objects: {pod/web-2-a: {keep: true}}
    plan: [orphan-pod keep pod/web-2-a | revkeeper/keep]
  mode off:
    rules: {orphan-pod: {mode: off}}
    plan: []
