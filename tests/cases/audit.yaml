# The reply for a stored object, as Kubewarden's audit scanner asks. It has no clock and sees no siblings.
alsoRuns: [stalled-rollout]
defaults:
  objects:
    deployment/web: {}
    replicaset/web-1: {}
    replicaset/web-2: {replicas: 2}
  request: stored pod/web-1-a
  reply: accept
  reads: 2
cases:
  a healthy pod: {objects: {pod/web-2-a: {}}, request: stored pod/web-2-a}
  the current ReplicaSet: {request: stored replicaset/web-2, reads: 1}
  an old ReplicaSet, which only its siblings could show to be surplus: {request: stored replicaset/web-1, reads: 1}
  a dead pod of an old revision:
    objects: {pod/web-1-a: {died: 1s}}
    reply: "reject | dead-pod: delete pod/web-1-a | code 137"
  a dead pod of the current revision may be among the newest:
    objects: {pod/web-2-a: {died: 9d}}
    request: stored pod/web-2-a
  unless none are spared:
    rules: {dead-pod: {keepNewest: 0}}
    objects: {pod/web-2-a: {died: 9d}}
    request: stored pod/web-2-a
    reply: "reject | dead-pod: delete pod/web-2-a"
  a lingering pod:
    objects: {deployment/web: {total: 3, available: 3}, replicaset/web-1: {total: 1, available: 1}, pod/web-1-a: {}}
    reply: "reject | lingering-pod: evict pod/web-1-a"
  an old pod that makes up the Deployment's numbers:
    objects: {deployment/web: {total: 3}, replicaset/web-1: {total: 1, available: 1}, pod/web-1-a: {}}
  a pod that serves in a stalled rollout passes:
    objects: &stalled
      deployment/web: {pastDeadline: true, total: 3, updated: 1}
      replicaset/web-1: {replicas: 2}
      pod/web-1-a: {}
  the stalled rollout is given for the ReplicaSet:
    objects: *stalled
    request: stored replicaset/web-1
    reply: "reject | stalled-rollout: report deployment/web"
    reads: 1
  an orphaned ReplicaSet:
    objects: {replicaset/web-1: {owners: [], replicas: 2}}
    request: stored replicaset/web-1
    reply: "reject | orphan-replicaset: report replicaset/web-1"
    reads: 0
  an orphaned pod:
    objects: {pod/web-1-a: {owners: []}}
    reply: "reject | orphan-pod: report pod/web-1-a"
    reads: 0
  a dangling pod:
    objects: {replicaset/web-1: null, pod/web-1-a: {}}
    reply: "reject | dangling-owner: report pod/web-1-a"
    reads: 1
  a terminating pod, which only a clock could show to be stuck:
    objects: {pod/web-1-a: {deleted: 9d}}
  a Job's dead pod: {objects: {pod/web-1-a: {died: 9d, owners: [batch/v1 Job web]}}, reads: 0}
  kept: {objects: {deployment/web: {keep: true}, pod/web-1-a: {died: 9d}}}
  report mode:
    rules: {dead-pod: {mode: report}}
    objects: {pod/web-1-a: {died: 9d}}
    reply: "reject | dead-pod: report pod/web-1-a"
  mode off: {rules: {dead-pod: {mode: off}}, objects: {pod/web-1-a: {died: 9d}}}
  a failed read:
    objects: {pod/web-1-a: {died: 9d}}
    hostErrors: {deployment/web: forbidden}
    reply: warn | forbidden
