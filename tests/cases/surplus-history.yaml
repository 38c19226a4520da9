defaults:
  objects:
    deployment/web: {template: 4, historyLimit: 2}
    replicaset/web-1: {}
    replicaset/web-2: {}
    replicaset/web-3: {}
    replicaset/web-4: {replicas: 2}
cases:
  one beyond the limit:
    plan: [surplus-history delete replicaset/web-1 | beyond the 2 | revisionHistoryLimit]
  at the limit:
    objects: {deployment/web: {historyLimit: 3}}
    plan: []
  a limit of zero:
    objects: {deployment/web: {historyLimit: 0}}
    plan:
      - surplus-history delete replicaset/web-1
      - surplus-history delete replicaset/web-2
      - surplus-history delete replicaset/web-3
  without a limit, ten stay:
    objects:
      deployment/web: {historyLimit: null}
      replicaset/web-1: {count: 9}
    plan: [surplus-history delete replicaset/web-2 | beyond the 10]
  failed deploys pile up, and the oldest is the one serving (kubernetes/kubernetes#40068):
    objects:
      deployment/web: {historyLimit: 1, total: 3, updated: 1}
      replicaset/web-1: {replicas: 2}
      replicaset/web-4: {replicas: 1, available: 0}
    plan: [surplus-history delete replicaset/web-2 | revision 1 (web-1) serves]
  newest is by revision, so one that was rolled back to stays (kubernetes/kubernetes#82570):
    objects: {replicaset/web-1: {revision: 9}, replicaset/web-4: {revision: 10}, replicaset/web-2: {revision: 7}}
    plan: [surplus-history delete replicaset/web-3]
  a missing revision is not zero (openshift/oadp-operator#871):
    objects: {replicaset/web-3: {revision: none}}
    plan: [surplus-history keep replicaset/web-3 | no revision annotation]

  ten minutes old:
    objects: {replicaset/web-1: {age: 10m}}
    plan: [surplus-history delete replicaset/web-1]
  a second younger:
    objects: {replicaset/web-1: {age: 9m59s}}
    plan: [surplus-history report replicaset/web-1 would delete in 1s]

  no revision has all replicas available:
    objects: {replicaset/web-4: {available: 1}}
    plan: [surplus-history keep replicaset/web-1 | serving in full]
  a stalled rollout has taken its maxUnavailable from the revision that serves:
    objects: &stalled
      deployment/web: {replicas: 4, historyLimit: 1, rollingUpdate: {maxUnavailable: 25%, maxSurge: 25%}}
      replicaset/web-1: {replicas: 3}
      replicaset/web-4: {replicas: 2, available: 0}
    plan: [surplus-history delete replicaset/web-2 | revision 1 (web-1) serves]
  but no more than that:
    objects: {<<: *stalled, replicaset/web-1: {replicas: 3, available: 2}}
    plan: [surplus-history keep replicaset/web-2 | serving in full]
  a percentage is rounded down:
    objects: {<<: *stalled, deployment/web: {replicas: 4, historyLimit: 1, rollingUpdate: {maxUnavailable: 24%}}}
    plan: [surplus-history keep replicaset/web-2 | serving in full]
  but to one pod if there is no surge either:
    objects:
      <<: *stalled
      deployment/web: {replicas: 4, historyLimit: 1, rollingUpdate: {maxUnavailable: 24%, maxSurge: 0}}
    plan: [surplus-history delete replicaset/web-2]
  a revision with no pod available never serves in full:
    objects: {deployment/web: {rollingUpdate: {maxUnavailable: 100%}}, replicaset/web-4: {available: 0}}
    plan: [surplus-history keep replicaset/web-1 | serving in full]
  two revisions have them only between them:
    objects: {deployment/web: {historyLimit: 1}, replicaset/web-3: {replicas: 1}, replicaset/web-4: {replicas: 1}}
    plan: [surplus-history keep replicaset/web-1 | serving in full]
  parked at zero, it keeps its current ReplicaSet and its history (yonahd/kor#341):
    objects: {deployment/web: {replicas: 0}, replicaset/web-4: {replicas: 0}}
    plan: [surplus-history keep replicaset/web-1]
  a rollback that is not yet observed:
    objects: {deployment/web: {unobserved: true}}
    plan: [surplus-history keep replicaset/web-1]
  the target of a rollback is current while still empty:
    objects: {deployment/web: {template: 1, revision: 4, historyLimit: 1, updated: 0}}
    plan: [surplus-history delete replicaset/web-2]

  one that wants a pod is not empty:
    objects: {replicaset/web-1: {replicas: 1, total: 0, available: 0}}
    plan: []
  one that counts a pod is not empty:
    objects: {replicaset/web-1: {total: 1}}
    plan: []
  one whose scale-down is not observed is not empty:
    objects: {replicaset/web-1: {unobserved: true}}
    plan: []
  one with a pod that it does not count is not empty:
    rules: {lingering-pod: {mode: off}}
    objects: {pod/web-1-a: {}}
    plan: []
  its dead pods go first, by their own rule:
    objects: {pod/web-1-a: {died: 1m}}
    plan: [surplus-history keep replicaset/web-1 | dead, dead-pod report pod/web-1-a would delete in 4m]
  a terminating one is not written to:
    objects: {replicaset/web-1: {deleted: 1m}}
    plan: []

  kept:
    objects: {replicaset/web-1: {keep: true}}
    plan: [surplus-history keep replicaset/web-1 | revkeeper/keep]
  kept through its Deployment:
    objects: {deployment/web: {keep: true}}
    plan: [surplus-history keep replicaset/web-1 | revkeeper/keep]
  a kept pod protects it:
    objects: {pod/web-1-a: {died: 9d, keep: true}}
    plan: [surplus-history keep replicaset/web-1 | one of its pods, dead-pod keep pod/web-1-a]
  report mode:
    rules: {surplus-history: {mode: report}}
    plan: [surplus-history report replicaset/web-1 would delete]
  mode off:
    rules: {surplus-history: {mode: off}}
    plan: []
