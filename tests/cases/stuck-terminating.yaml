defaults:
  objects:
    deployment/web: {}
    replicaset/web-1: {}
    replicaset/web-2: {replicas: 2}
    pod/web-1-a: {deleted: 10m}
cases:
  ten minutes past its deadline, on a silent node (kubernetes/kubernetes#51835):
    plan: [stuck-terminating report pod/web-1-a | kubelet | node-1]
  enforced, it is still never forced (kubernetes/kubernetes#51835):
    rules: {stuck-terminating: {mode: enforce, after: 0s}}
    plan: [stuck-terminating report pod/web-1-a]
  a second earlier it waits:
    objects: {pod/web-1-a: {deleted: 9m59s}}
    plan: [stuck-terminating report pod/web-1-a in 1s]
  within its grace period it is no finding:
    objects: {pod/web-1-a: {deleted: -1s}}
    plan: []
    lookAgain: 1s
  a finalizer holds it, and being dead does not get it deleted again:
    objects: {pod/web-1-a: {died: 9d, patch: {metadata: {finalizers: [example.com/backup]}}}}
    plan: [stuck-terminating report pod/web-1-a | finalizer example.com/backup]
  it blocks a Recreate:
    objects: {deployment/web: {recreate: true, total: 0, updated: 0, available: 0}, replicaset/web-2: null}
    plan: [stuck-terminating report pod/web-1-a | holds up a Recreate]
  it blocks a foreground deletion:
    objects: {deployment/web: {deleted: 11m}, replicaset/web-1: {deleted: 11m}}
    plan: [stuck-terminating report pod/web-1-a | holds up the deletion of revision 1]
  its kubelet is given a moment to report the end:
    objects: {pod/web-1-a: {deleted: 10s}}
    plan: []
    lookAgain: 20s
  its ReplicaSet is gone:
    objects: {replicaset/web-1: null}
    plan: [stuck-terminating report pod/web-1-a]
  another controller's pod is not ours:
    objects: {replicaset/web-1: {owners: [argoproj.io/v1alpha1 Rollout web]}}
    plan: []
  kept:
    objects: {deployment/web: {keep: true}}
    plan: [stuck-terminating keep pod/web-1-a]
  mode off:
    rules: {stuck-terminating: {mode: off}}
    plan: []
