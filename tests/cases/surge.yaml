# A surge that has begun. Pod a was moved 20 seconds ago, and b is its replacement.
defaults:
  objects:
    deployment/web: {replicas: 1, available: 0, restartBefore: 100s}
    replicaset/web-2: {replicas: 1, available: 0}
    pod/web-2-a: {readyFor: 1d, moved: restart 20s}
    pod/web-2-b: {age: 19s, unready: true}
cases:
  the moved pod serves while its replacement starts:
    standing: {pod/web-2-a: current}
    plan: [restart report pod/web-2-a | replacement web-2-b is not ready]
    lookAgain: 1s
  it is evicted once that is proven:
    objects: &proven
      deployment/web: {available: 1}
      replicaset/web-2: {available: 1}
      pod/web-2-a: {moved: restart 40s}
      pod/web-2-b: {age: 39s, unready: false, readyFor: 30s}
    plan: [restart evict pod/web-2-a | its replacement is proven]
  the status names a budget that refuses it:
    objects: *proven
    observed: once
    found:
      - {kind: PodDisruptionBudget, metadata: {name: all}, spec: {selector: {}}, status: {disruptionsAllowed: 0}}
    plan: [restart evict pod/web-2-a]
    status:
      obstacle:
        cause: "a surge has moved pod web-2-a, which cannot be evicted: PodDisruptionBudget all allows no disruption now"
  Ready is not enough:
    objects: {<<: *proven, pod/web-2-b: {age: 39s, unready: false, readyFor: 29s}}
    plan: [restart report pod/web-2-a | web-2-b has not stayed up for 30s]
    lookAgain: 1s
  if the eviction is refused for as long as the timeout, the surge has failed:
    objects: *proven
    refused: [evict web-2-a 10m]
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | could not be evicted within 10m]
  but not on the word of a status:
    objects: {deployment/web: {available: 1}, replicaset/web-2: {available: 1}}
    plan: [restart report pod/web-2-a]
    lookAgain: 1s
  nor for a replacement that was relabelled:
    objects: {deployment/web: {available: 1}, replicaset/web-2: {available: 1}, pod/web-2-b: {unready: false, readyFor: 1s, app: debug}}
    plan: [restart report pod/web-2-a | web-2-b no longer matches the selector]
    lookAgain: 9m40s
  nor before minReadySeconds:
    objects: {deployment/web: {minReady: 30}, pod/web-2-b: {unready: false, readyFor: 1s}}
    plan: [restart report pod/web-2-a | minReadySeconds]
    lookAgain: 30s
  no other rule takes it for garbage:
    rules: {orphan-pod: {mode: enforce, after: 0s}, dangling-owner: {after: 0s}, lingering-pod: {after: 0s}}
    noWait: true
    plan: [restart report pod/web-2-a]
    lookAgain: 1s

  # It is handed back
  after the timeout:
    objects: {pod/web-2-a: {moved: restart 10m}, deployment/web: {restartBefore: 11m}}
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | no replacement was available within 10m]
    lookAgain: 1s
  when the restart is cancelled:
    objects: {deployment/web: {restartBefore: null}}
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | cancelled]
  when the rule is turned off:
    rules: {restart: {mode: "off"}}
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | not enforced]
  when its namespace is excluded:
    settings: {excludeNamespaces: [shop]}
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | not enforced]
  under the keep label:
    objects: {deployment/web: {keep: true}}
    plan: [restart keep deployment/web, restart patch pod/web-2-a back to web-2 removing web-2-b | revkeeper/keep]
  when the command ends:
    turn: withdrawn
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | has ended]
    lookAgain: 1s
  when a scale-down has taken its replacement and left an old pod:
    objects:
      deployment/web: {available: 1}
      replicaset/web-2: {available: 1}
      pod/web-2-b: {age: 1d, unready: false, readyFor: 1d}
    plan: [restart patch pod/web-2-a back to web-2 | scaled down]
  when a rollout begins:
    objects: {deployment/web: {template: 3}, replicaset/web-3: {replicas: 1, available: 0}}
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | a rollout has begun]
    lookAgain: 1s
  when its annotation is gone:
    objects: {pod/web-2-a: {annotations: {revkeeper/surge: null}}}
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | cannot be read]
    lookAgain: 1s
  when its strategy becomes Recreate, before any rollout can begin:
    objects: {deployment/web: {recreate: true}}
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | now Recreate]
    lookAgain: 1s
  the replacement is singled out, although it is Ready and others share a node:
    objects:
      deployment/web: {replicas: 3, available: 2, minReady: 300, restartBefore: null}
      replicaset/web-2: {replicas: 3, available: 2}
      pod/web-2-b: {unready: false, readyFor: 15s}
      pod/web-2-up: {count: 2, readyFor: 1d}
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-b | cancelled]
  but not while the ReplicaSet would remove a pod that is unready for a moment:
    objects: {deployment/web: {restartBefore: null}, pod/web-2-a: {unready: true, readyFor: 2s}, pod/web-2-b: {unready: false, readyFor: 15s}}
    plan: [restart report pod/web-2-a | would now remove pod web-2-a]
    lookAgain: 18s
  no other pod is singled out where no replacement was created:
    objects:
      deployment/web: {replicas: 2, restartBefore: null}
      replicaset/web-2: {replicas: 2}
      pod/web-2-b: {age: 1d, unready: false}
    plan: [restart patch pod/web-2-a back to web-2 | cancelled]
  a minReadySeconds that is longer than the timeout counts instead:
    objects:
      deployment/web: {minReady: 900, restartBefore: 12m}
      pod/web-2-a: {moved: restart 11m}
      pod/web-2-b: {age: 11m, unready: false, readyFor: 10m}
    plan: [restart report pod/web-2-a | minReadySeconds]
    lookAgain: 5m1s

  # It was relabelled
  it is released, as its ReplicaSet would release it:
    objects: {<<: *proven, pod/web-2-a: {moved: restart 40s, app: debug}}
    plan: [restart patch pod/web-2-a release]
  also if only its hash label is gone:
    objects: {<<: *proven, pod/web-2-a: {moved: restart 40s, labels: {pod-template-hash: null}}}
    plan: [restart patch pod/web-2-a release]

  # It was moved because a budget refused to let it go unready
  it is evicted once its replacement is proven:
    objects: &broken {<<: *proven, pod/web-2-a: {moved: restart 40s, waiting: CrashLoopBackOff}}
    plan: [restart evict pod/web-2-a | does not serve]
  if the budget still refuses, its ReplicaSet removes it:
    objects: *broken
    refused: [evict web-2-a 0s]
    plan: [restart patch pod/web-2-a back to web-2 removing web-2-a | without asking a disruption budget]

  # Its ReplicaSet no longer wants it
  scaled to zero, it is evicted:
    objects: {deployment/web: {replicas: 0}, replicaset/web-2: {replicas: 0}, pod/web-2-b: null}
    plan: [restart evict pod/web-2-a | scaled to zero]
  if a budget refuses that, it is tried for a while:
    objects: &zero {deployment/web: {replicas: 0}, replicaset/web-2: {replicas: 0}, pod/web-2-b: null}
    refused: [evict web-2-a 14s]
    plan: [restart evict pod/web-2-a | scaled to zero]
    lookAgain: 1s
  and then it goes as Kubernetes would have removed it, which is said:
    objects: *zero
    refused: [evict web-2-a 15s]
    plan: [restart patch pod/web-2-a back to web-2 | scaled to zero | without asking a disruption budget]
  under a Recreate rollout it waits for no budget:
    objects: {deployment/web: {recreate: true, template: 3}, replicaset/web-2: {replicas: 0}, pod/web-2-b: null}
    plan: [restart patch pod/web-2-a back to web-2 | Recreate | without asking a disruption budget]
  it stays while it is all that serves:
    objects:
      deployment/web: {template: 3}
      replicaset/web-2: {replicas: 0}
      replicaset/web-3: {replicas: 1, available: 0}
      pod/web-2-b: null
      pod/web-3-a: {age: 5s, unready: true}
    plan: [restart report pod/web-2-a | but it serves]
    lookAgain: 15s
  also while it is unready for a moment:
    objects:
      deployment/web: {template: 3}
      replicaset/web-2: {replicas: 0}
      replicaset/web-3: {replicas: 1, available: 0}
      pod/web-2-a: {unready: true, readyFor: 2s}
      pod/web-2-b: null
      pod/web-3-a: {age: 5s, unready: true}
    refused: [evict web-2-a 15s]
    plan: [restart report pod/web-2-a | no ReplicaSet wants it]
    lookAgain: 15s
  and goes once the new revision does:
    objects:
      deployment/web: {template: 3, available: 1}
      replicaset/web-2: {replicas: 0}
      replicaset/web-3: {replicas: 1}
      pod/web-2-b: null
      pod/web-3-a: {age: 35s, readyFor: 30s}
    plan: [restart evict pod/web-2-a | all its pods without it]
  its rule's settle holds for that, even once its request is gone:
    rules: {restart: {settle: 1m}}
    objects:
      deployment/web: {template: 3, available: 1, restartBefore: null}
      replicaset/web-2: {replicas: 0}
      replicaset/web-3: {replicas: 1}
      pod/web-2-b: null
      pod/web-3-a: {age: 35s, readyFor: 30s}
    plan: [restart report pod/web-2-a | 0 of 1 others are proven]
    lookAgain: 30s
  the garbage collector sees to a Deployment that is being deleted:
    objects: {deployment/web: {deleted: 1s}}
    plan: []

  # After a failure
  it is not tried again at once:
    objects:
      deployment/web: {available: 1}
      replicaset/web-2: {available: 1}
      pod/web-2-a: {moved: null, annotations: {revkeeper/surge: failed/1780315110/1780315140/it never started}}
      pod/web-2-b: null
    plan: [restart report deployment/web | it never started | tried again]
    lookAgain: 59m
  nor is the pod that it spared evicted while that is unready:
    objects:
      pod/web-2-a: {moved: null, unready: true, readyFor: 1m, annotations: {revkeeper/surge: failed/1780315110/1780315140/it never started}}
      pod/web-2-b: null
    plan: [restart report deployment/web | it never started | tried again]
    lookAgain: 59m
  but it is for a new request:
    objects:
      deployment/web: {available: 1, restartBefore: 5s}
      replicaset/web-2: {available: 1}
      pod/web-2-a: {moved: null, annotations: {revkeeper/surge: failed/1780315110/1780315140/it never started}}
      pod/web-2-b: null
    plan: [restart patch pod/web-2-a move]
  and for one that came while it was under way:
    objects:
      deployment/web: {available: 1, restartBefore: 70s}
      replicaset/web-2: {available: 1}
      pod/web-2-a: {moved: null, annotations: {revkeeper/surge: failed/1780315110/1780315140/it never started}}
      pod/web-2-b: null
    plan: [restart patch pod/web-2-a move]
