defaults:
  firstSeen: 9d
  objects:
    deployment/web: {pastDeadline: true, total: 3, updated: 1}
    replicaset/web-1: {replicas: 2}
    replicaset/web-2: {replicas: 1, available: 0}
    pod/web-1-up: {count: 2}
    pod/web-2-a: {unready: true}
cases:
  the new image cannot be pulled, and the old pods stay (kubernetes/kubernetes#78070):
    objects:
      pod/web-2-a: {patch: {status: {containerStatuses: [{name: app, state: {waiting: {reason: ImagePullBackOff}}}]}}}
    plan:
      - >-
        stalled-rollout report deployment/web | 2 pods of revision 1 | web-2-a | ImagePullBackOff
        | kubectl rollout undo deployment/web -n shop --to-revision=1
  the new pods crash, and the old pods stay (kubernetes/kubernetes#116891):
    objects:
      pod/web-2-a:
        patch:
          status:
            containerStatuses:
              - {name: app, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3}}}
    plan: [stalled-rollout report deployment/web | CrashLoopBackOff | code 3]
  the new pod cannot be scheduled:
    objects:
      pod/web-2-a: {patch: {status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}}}
    plan: [stalled-rollout report deployment/web | Unschedulable]
  a quota stops new pods:
    objects:
      pod/web-2-a: null
      deployment/web:
        patch:
          status:
            conditions:
              - {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}
              - {type: ReplicaFailure, status: "True", reason: FailedCreate, message: exceeded quota}
    plan: [stalled-rollout report deployment/web | exceeded quota]
  the way back is the revision that serves, not the last:
    objects: {deployment/web: {template: 3}, replicaset/web-3: {replicas: 1, available: 0}}
    plan: [stalled-rollout report deployment/web | --to-revision=1]
  within the deadline:
    objects: {deployment/web: {pastDeadline: false}}
    plan: []
  no old revision has pods:
    objects: {replicaset/web-1: {replicas: 0}, pod/web-1-up: null}
    plan: []
  paused:
    objects: {deployment/web: {paused: true}}
    plan: []
  enforced, it still only reports:
    rules: {stalled-rollout: {mode: enforce}}
    plan: [stalled-rollout report deployment/web]
  kept:
    objects: {deployment/web: {keep: true}}
    plan: [stalled-rollout keep deployment/web]
  mode off:
    rules: {stalled-rollout: {mode: off}}
    plan: []
