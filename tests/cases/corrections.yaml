# A change that fails, and its correction. Secret db changed five minutes ago, and pod c is the first replacement.
defaults:
  objects:
    deployment/web: {replicas: 3, available: 2, secrets: [db], configBefore: 5m, stage: 290s, annotations: {revkeeper/on-config-change: evict}}
    replicaset/web-2: {replicas: 3, available: 2}
    pod/web-2-a: {readyFor: 1d}
    pod/web-2-b: {readyFor: 1d}
    pod/web-2-c: {age: 4m, waiting: CrashLoopBackOff}
  config:
    Secret db: {record: v1-k.old.1, changed: 5m}
cases:
  # The failure
  it is noted on the workload, and the finding names the Secret:
    plan:
      - config-change patch deployment/web | Secret db changed, and replacement web-2-c is not ready
      - config-change report deployment/web | (Secret db) | web-2-c is not ready | correct Secret db
    patch: {stage: failed}
    severity: warning
  a replacement that runs and never becomes Ready has failed too:
    objects: {pod/web-2-a: {age: 1d, readyFor: 23h59m}, pod/web-2-c: {waiting: null, unready: true}}
    plan: [config-change patch deployment/web, config-change report deployment/web]
    patch: {stage: failed}
  unless the old pods were slow to start as well:
    objects: {pod/web-2-a: {age: 1d, readyFor: 23h57m}, pod/web-2-c: {waiting: null, unready: true}}
    plan: [config-change report deployment/web]
    lookAgain: 2m
  one that finds no node has not:
    objects: {pod/web-2-c: {waiting: null, patch: {status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}}}}
    plan: [config-change report deployment/web | web-2-c is not ready]
  nor has the change, if the pod is of a template that someone is rolling out:
    objects:
      deployment/web: {template: 3, total: 4, updated: 1}
      replicaset/web-3: {replicas: 1, available: 0}
      pod/web-2-c: {age: 9d, waiting: null}
      pod/web-3-a: {age: 1m, waiting: CrashLoopBackOff}
    plan: [config-change report deployment/web | web-3-a is not ready]
  it outlasts the pod, which a scale-down has removed:
    objects: {deployment/web: {replicas: 2, stage: 290s failed}, pod/web-2-c: null}
    plan: [config-change report deployment/web | a new pod has failed | revkeeper restart deployment/web -n shop]
  and a rollout that is undone:
    objects:
      deployment/web: {replicas: 2, stage: 290s stamped failed, annotations: {revkeeper/on-config-change: rollout}}
      pod/web-2-c: null
    plan: [config-change report deployment/web | a new pod has failed]
  and an old pod that is unready for a while:
    objects: {deployment/web: {replicas: 2, available: 1, stage: 290s failed}, pod/web-2-a: {unready: true, readyFor: 1m}, pod/web-2-c: null}
    plan: [config-change report deployment/web | a new pod has failed]
  a rollout that was undone unseen takes no pod where it cannot surge:
    objects:
      deployment/web: {replicas: 2, stage: 290s stamped, rollingUpdate: {maxSurge: 0}, annotations: {revkeeper/on-config-change: rollout}}
      pod/web-2-c: null
    plan: [config-change report deployment/web | undone before a new pod was proven]

  # What lifts it
  a proven replacement:
    objects: {deployment/web: {available: 3, stage: 290s failed}, pod/web-2-c: {waiting: null}}
    plan: [config-change evict pod/web-2-b]
  a new request:
    objects: {deployment/web: {replicas: 2, stage: 290s failed, restartBefore: 5s}, pod/web-2-c: null}
    plan: [restart evict pod/web-2-b, config-change report deployment/web]
  new content:
    objects: {deployment/web: {stage: 290s failed}}
    config: {Secret db: {digest: new, written: 20s}}
    firstSeen: 11s
    plan: [config-change patch deployment/web | will be evicted]
    patch: {Secret db: v1-k.new.1, cutoff: 20s}

  # The correction has been recorded
  the broken pod goes first:
    objects: {deployment/web: &corrected {configBefore: 20s, stage: 9s}}
    plan: [config-change evict pod/web-2-c]
  also if it has stalled a requested restart:
    objects: {deployment/web: {<<: *corrected, restartBefore: 5m}}
    plan: [config-change evict pod/web-2-c, restart report deployment/web | web-2-c is not ready]
  and outside the window, though no serving pod follows it there:
    rules: {config-change: {window: {from: "02:00", to: "03:00"}}}
    objects: {deployment/web: {<<: *corrected, labels: {revkeeper/config-began: "1780314910", revkeeper/config-waiting: "1780315191.1780365600"}}}
    plan: [config-change evict pod/web-2-c]
  if a budget refuses that, it surges:
    objects: {deployment/web: {<<: *corrected, replicas: 1, available: 0}, pod/web-2-a: null, pod/web-2-b: null}
    refused: [evict web-2-c 0s]
    plan: [config-change patch pod/web-2-c move]
  a command sees that from the budget:
    objects: {deployment/web: {<<: *corrected, replicas: 1, available: 0}, pod/web-2-a: null, pod/web-2-b: null}
    observed: once
    found: [{kind: PodDisruptionBudget, metadata: {name: web}, spec: {selector: {}}, status: {disruptionsAllowed: 0}}]
    plan: [config-change patch pod/web-2-c move]
  a surge's replacement that runs unready goes at once:
    objects:
      deployment/web: {configBefore: 2s, stage: 1s, replicas: 1, available: 0}
      replicaset/web-2: {replicas: 1, available: 0}
      pod/web-2-a: {moved: config-change 6s}
      pod/web-2-b: null
      pod/web-2-c: {age: 5s, waiting: null, unready: true}
    plan: [config-change evict pod/web-2-c, config-change report pod/web-2-a]
    lookAgain: 15s
  but not once a rollout has begun, which ends the surge:
    objects:
      deployment/web: {configBefore: 2s, stage: 1s, replicas: 1, available: 0, template: 3}
      replicaset/web-2: {replicas: 1, available: 0}
      replicaset/web-3: {replicas: 1, available: 0}
      pod/web-2-a: {moved: config-change 6s}
      pod/web-2-b: null
      pod/web-2-c: {age: 5s, waiting: null, unready: true}
    plan: [config-change patch pod/web-2-a back to web-2 removing web-2-c | a rollout has begun]
    lookAgain: 15s
  an only pod that is unready for a moment is waited for:
    objects:
      deployment/web: {<<: *corrected, replicas: 1, available: 0}
      pod/web-2-a: {unready: true, readyFor: 2s}
      pod/web-2-b: null
      pod/web-2-c: null
    plan: [config-change report deployment/web | pod web-2-a is not ready]
    lookAgain: 18s

  # A change that cannot land
  after a surge that found no node, it names the strategy that would work:
    objects: &unplaced
      deployment/web: {replicas: 1, available: 1}
      pod/web-2-a: {annotations: {revkeeper/surge: unplaced/1780315110/1780315140/no node}}
      pod/web-2-b: null
      pod/web-2-c: null
    plan: [config-change report deployment/web | no node | revkeeper/restart-strategy=rollout]
    lookAgain: 59m
  under Reloader's opt-in it falls back to a rollout:
    rules: &auto {config-change: {waveAndReloader: true, strategy: auto}}
    objects:
      <<: *unplaced
      deployment/web: &reloader {replicas: 1, available: 1, annotations: {revkeeper/on-config-change: null, reloader.stakater.com/auto: "true"}}
    plan: [config-change patch deployment/web | stamped]
    patch: {stamp: true}
  but not after one whose replacement ran and failed:
    rules: *auto
    objects:
      <<: *unplaced
      deployment/web: *reloader
      pod/web-2-a: {annotations: {revkeeper/surge: failed/1780315110/1780315140/it crashed}}
    plan: [config-change report deployment/web | it crashed]
    lookAgain: 59m
  a move that is refused is a failed surge:
    objects: {<<: *unplaced, pod/web-2-a: {}}
    refused: [patch web-2-a 0s]
    plan: [config-change report deployment/web | moving its pod was refused (it says no)]
    lookAgain: 1m
