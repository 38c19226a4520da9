defaults:
  firstSeen: 5m
  objects:
    deployment/web: {total: 3, available: 3}
    replicaset/web-1: {total: 1, available: 1}
    replicaset/web-2: {replicas: 2}
    pod/web-1-a: {}
    pod/web-2-up: {count: 2}
cases:
  evicted five minutes after it was first observed:
    plan: [lingering-pod evict pod/web-1-a | revision 1 | wants no pods]
  a second earlier it waits:
    firstSeen: 4m59s
    plan: [lingering-pod report pod/web-1-a would evict in 1s]
  lost memory only delays:
    firstSeen: null
    plan: [lingering-pod report pod/web-1-a would evict in 5m]
  the wait starts again if the ReplicaSet was scaled in between:
    earlier: {replicaset/web-1: {patch: {metadata: {generation: 1}}}}
    plan: [lingering-pod report pod/web-1-a would evict in 5m]
  the wait starts only once the pod is not needed:
    earlier: {deployment/web: {paused: true}}
    plan: [lingering-pod report pod/web-1-a would evict in 5m]
  --no-wait:
    firstSeen: null
    noWait: true
    plan: [lingering-pod evict pod/web-1-a]
  after 0s:
    firstSeen: null
    rules: {lingering-pod: {after: 0s}}
    plan: [lingering-pod evict pod/web-1-a]
  a pod that never started lingers too:
    objects: {pod/web-1-a: {phase: Pending, unready: true}}
    plan: [lingering-pod evict pod/web-1-a]

  its ReplicaSet still wants it:
    objects: {replicaset/web-1: {replicas: 1}}
    plan: []
  it wants one of two, and the Deployment controller scales it no further until the other has gone:
    objects: &surplus {replicaset/web-1: {replicas: 1, total: 2, available: 2}, pod/web-1-b: {}}
    plan: [lingering-pod evict pod/web-1-a | wants only 1 pod]
  the one that is not ready is the one too many:
    objects: {<<: *surplus, pod/web-1-b: {unready: true}}
    plan: [lingering-pod evict pod/web-1-b]
  while the current revision is short it is reported, since the rollout is stuck on it:
    objects: {<<: *surplus, replicaset/web-2: {replicas: 1}}
    plan: [lingering-pod report pod/web-1-a | holds up the rollout | 1 of 2]
  it is already terminating:
    objects: {pod/web-1-a: {deleted: -30s}}
    plan: []
    lookAgain: 30s
  a canary on a paused Deployment set to Recreate (openkruise/rollouts#305):
    objects: {deployment/web: {paused: true, recreate: true}}
    plan: [lingering-pod keep pod/web-1-a | paused]
  the Deployment wants no replicas:
    objects: {deployment/web: {replicas: 0}}
    plan: [lingering-pod keep pod/web-1-a | zero]
  the Deployment has a change that is not observed:
    objects: {deployment/web: {unobserved: true}}
    plan: [lingering-pod keep pod/web-1-a | not seen]
  the current revision is one pod short:
    objects: {replicaset/web-2: {available: 1}}
    plan: [lingering-pod keep pod/web-1-a | 1 of 2]
  the statuses are complete, but a current pod is not ready:
    objects: {pod/web-2-up: {count: 1}, pod/web-2-b: {unready: true}}
    plan: [lingering-pod keep pod/web-1-a | 1 of 2]
  the statuses are complete, but a current pod was just evicted:
    objects: {pod/web-2-up: {count: 1}, pod/web-2-b: {deleted: -30s}}
    plan: [lingering-pod keep pod/web-1-a | 1 of 2]
    lookAgain: 30s
  the current ReplicaSet is being deleted:
    objects: {replicaset/web-2: {deleted: 1s}}
    plan: [lingering-pod keep pod/web-1-a | 0 of 2]
  no revision is current:
    objects: {deployment/web: {template: 3}}
    plan: [lingering-pod keep pod/web-1-a | 0 of 2]
  after a rollback the lower revision's pods stay (kubernetes/kubernetes#82570):
    objects:
      deployment/web: {template: 1, revision: 2, replicas: 1}
      replicaset/web-1: {replicas: 1}
      replicaset/web-2: {replicas: 0, total: 2}
    plan: [lingering-pod evict pod/web-2-up1, lingering-pod evict pod/web-2-up2]

  kept:
    objects: {pod/web-1-a: {keep: true}}
    plan: [lingering-pod keep pod/web-1-a | revkeeper/keep]
  kept through its Deployment:
    objects: {deployment/web: {keep: true}}
    plan: [lingering-pod keep pod/web-1-a | revkeeper/keep]
  report mode:
    rules: {lingering-pod: {mode: report}}
    plan: [lingering-pod report pod/web-1-a would evict]
  mode off:
    rules: {lingering-pod: {mode: off}}
    plan: []
