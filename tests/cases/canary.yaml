# Secret db changed 100 seconds ago, and other workloads consume it too.
defaults:
  objects:
    deployment/web: {secrets: [db], configBefore: 100s, stage: 90s awaits-canary, annotations: {revkeeper/on-config-change: evict}}
    replicaset/web-2: {replicas: 2}
    pod/web-2-a: {}
    pod/web-2-b: {}
  config:
    Secret db: {record: v1-k.old.1, changed: 100s}
cases:
  # Who goes first
  the one that risks least:
    peers: [deployment/worker surge, deployment/api rollout]
    plan: [config-change report deployment/web | deployment/worker tries the change of Secret db first]
    trial: evict
  of equals, the first by name:
    peers: [deployment/api evict]
    plan: [config-change report deployment/web | deployment/api tries]
  it notes that before any pod goes, and tells the others at once:
    peers: [deployment/worker evict, daemonset/agent downtime]
    plan: [config-change patch deployment/web]
    patch: {stage: canary}
    trial: running
  and then begins:
    objects: {deployment/web: {stage: 90s canary}}
    peers: [deployment/api surge]
    plan: [config-change evict pod/web-2-b]
    trial: running
    lookAgain: 30s
  one that restarts with downtime comes last:
    objects: {deployment/web: {replicas: 1, annotations: {revkeeper/allow-downtime: "true"}}, pod/web-2-b: null}
    peers: [deployment/worker rollout]
    plan: [config-change report deployment/web | deployment/worker tries]
    trial: downtime
  a canary that would take a rollout surges instead, so that it keeps serving:
    objects: {deployment/web: {stage: 90s canary, annotations: {revkeeper/on-config-change: rollout}}}
    peers: [deployment/api rollout]
    plan: [config-change patch pod/web-2-b move]
    lookAgain: 30s
  so it comes after those that need no such exception:
    objects: {deployment/web: {annotations: {revkeeper/on-config-change: rollout}}}
    peers: [deployment/worker evict]
    plan: [config-change report deployment/web | deployment/worker tries]
    trial: inPlaceOfRollout
  one with nobody to share the change with is stamped:
    objects: {deployment/web: {stage: 90s, annotations: {revkeeper/on-config-change: rollout}}}
    peers: []
    plan: [config-change patch deployment/web | stamped]
  a workload that has only an earlier change does not count:
    peers: [deployment/api surge 1h, deployment/cron proven 1h]
    plan: [config-change patch deployment/web]
    patch: {stage: canary}
  nor does one that consumes only other keys:
    objects:
      deployment/web: {secrets: null, container: {env: [{valueFrom: {secretKeyRef: {name: db, key: password}}}]}}
    peers: [deployment/api proven 100s token, deployment/cron running 100s password]
    plan: [config-change report deployment/web | deployment/cron tries]

  a proof covers only the keys that its workload consumes:
    objects: &two-keys
      deployment/web:
        secrets: null
        container: {env: [{valueFrom: {secretKeyRef: {name: db, key: url}}}, {valueFrom: {secretKeyRef: {name: db, key: password}}}]}
    peers: [deployment/api proven 100s url, deployment/cron running]
    plan: [config-change report deployment/web | deployment/cron tries]
  nor does it cover a workload that consumes all keys:
    peers: [deployment/api proven 100s url, deployment/cron running]
    plan: [config-change report deployment/web | deployment/cron tries]
  several proofs add up:
    objects: *two-keys
    peers: [deployment/api proven 100s url, deployment/auth proven 100s password, deployment/cron running]
    plan: [config-change patch deployment/web | the wait is over]
    patch: {}
  and those that have only proven keys in common try theirs side by side:
    objects: *two-keys
    peers: [deployment/api proven 100s url, deployment/cron running 100s url]
    plan: [config-change patch deployment/web]
    patch: {stage: canary}

  # The others
  they wait while it runs:
    peers: [statefulset/db running]
    plan: [config-change report deployment/web | statefulset/db tries]
    severity: info
  and follow once it is proven:
    peers: [statefulset/db proven, deployment/api failed, deployment/cron surge]
    plan: [config-change patch deployment/web | the wait is over]
    patch: {}
  after one failure, one more is tried:
    peers: [deployment/api failed]
    plan: [config-change patch deployment/web]
    patch: {stage: canary}
  after two, the rest are held:
    peers: [deployment/api failed, statefulset/db failed]
    plan:
      - config-change patch deployment/web
      - "config-change report deployment/web | it is held | Secret db has failed in deployment/api, statefulset/db"
    patch: {stage: held}
    trial: unable
    severity: warning
  they stay held when those two are deleted:
    objects: {deployment/web: {stage: 90s held}}
    peers: []
    plan: [config-change report deployment/web | it is held]
  and follow once any workload has proven the change after all:
    objects: {deployment/web: {stage: 90s held}}
    peers: [deployment/api proven, statefulset/db failed]
    plan: [config-change patch deployment/web | the wait is over]
  a command that sees one workload goes by its label:
    objects: {deployment/web: {stage: 90s held}}
    observed: once
    plan: [config-change report deployment/web | (Secret db) | it is held]
  a request overrules that:
    objects: {deployment/web: {stage: 90s held, restartBefore: 5s}}
    peers: [deployment/api failed, statefulset/db failed]
    plan: [restart evict pod/web-2-b, config-change report deployment/web | it is held]
  a broken pod waits for no canary:
    objects: {deployment/web: {available: 1}, pod/web-2-a: {waiting: CrashLoopBackOff}}
    peers: [statefulset/db running]
    plan: [config-change evict pod/web-2-a]
    lookAgain: 30s
  without the canary, none waits:
    rules: {config-change: {canary: false}}
    objects: {deployment/web: {stage: 90s}}
    peers: [deployment/api failed, statefulset/db failed]
    plan: [config-change evict pod/web-2-b]

  # How it fares
  the first of two failures by name has the one critical finding:
    objects: &failed {deployment/web: {available: 1, stage: 90s canary failed}, pod/web-2-b: {age: 80s, waiting: CrashLoopBackOff}}
    peers: [deployment/worker failed, deployment/cron evict, daemonset/agent downtime]
    plan:
      - "config-change report deployment/web | 1 pod from before"
      - "config-change report deployment/web | Secret db changed at 2026-06-01T11:58:20Z | of deployment/web, deployment/worker have failed | held back from daemonset/agent, deployment/cron"
    severity: critical
    trial: failed
  and the second has none:
    objects: *failed
    peers: [deployment/api failed, deployment/cron evict]
    plan: [config-change report deployment/web]
    severity: warning
  it tries the correction too, so that a wrong one reaches no further workload:
    objects: *failed
    config: {Secret db: {digest: new, written: 20s}}
    firstSeen: 11s
    peers: [deployment/worker running 20s, deployment/cron surge 20s]
    plan: [config-change patch deployment/web | will be evicted]
    patch: {Secret db: v1-k.new.1, cutoff: 20s, stage: canary}
    trial: running
    lookAgain: 2m
  but not once another has shown that the fault is its own:
    objects: *failed
    peers: [deployment/worker proven]
    plan: [config-change patch deployment/web, config-change report deployment/web]
    patch: {stage: failed}
  a workload that was not chosen may have been broken before, so its failure does not count:
    objects: {<<: *failed, deployment/web: {available: 1, stage: 90s failed}}
    peers: [deployment/worker failed]
    plan: [config-change report deployment/web]
    trial: unable
  Ready is not proven:
    objects: {deployment/web: {stage: 90s canary}, pod/web-2-b: {age: 29s}}
    peers: [deployment/api evict]
    plan: [config-change report deployment/web]
    trial: running
    lookAgain: 1s
  staying up is:
    objects: {deployment/web: {stage: 90s canary}, pod/web-2-b: {age: 30s}}
    peers: [deployment/api evict]
    plan: [config-change evict pod/web-2-a]
    trial: proven
  a pod that may have the old config proves nothing:
    objects: {deployment/web: {labels: {revkeeper/config-pod.uid-pod/web-2-b: unknown}}, pod/web-2-b: {age: 100s}}
    peers: [deployment/api running]
    plan: [config-change report deployment/web | deployment/api tries, config-change report deployment/web | may have outdated]
    trial: evict

  # It gives way
  when it is paused:
    objects: {deployment/web: {paused: true}}
    peers: [deployment/worker evict]
    plan: [config-change report deployment/web | paused]
    trial: unable
  when its window is closed:
    rules: {config-change: {window: {from: "13:00", to: "14:00"}}}
    objects: {deployment/web: {labels: {revkeeper/config-waiting: "1780315110.1780318800"}}}
    peers: [deployment/worker evict]
    plan: [config-change report deployment/web in 1h]
    trial: unable
  when a budget refuses:
    objects: {deployment/web: {stage: 90s canary}}
    refused: [evict web-2-b 1s]
    peers: [deployment/worker downtime]
    plan: [config-change patch deployment/web, config-change report deployment/web | deployment/worker tries]
    trial: unable
    lookAgain: 30s
  when its replacement finds no node:
    objects:
      deployment/web: {available: 1, stage: 90s canary}
      pod/web-2-b: {age: 15s, patch: {status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}}}
    peers: [deployment/worker evict]
    plan: [config-change report deployment/web]
    trial: unable
  when it has started no pod in two minutes:
    objects: {deployment/web: {available: 1, stage: 120s canary}, pod/web-2-b: null}
    peers: [deployment/worker evict]
    plan: [config-change report deployment/web | yet to be created]
    trial: unable
  when it is scaled to zero:
    objects: {deployment/web: {replicas: 0, stage: 10s canary}, replicaset/web-2: {replicas: 0}, pod/web-2-a: null, pod/web-2-b: null}
    peers: [deployment/worker evict]
    plan: []
    trial: unable

  # Afterwards
  a failure is forgotten once the restart has succeeded, so that a later outage is not blamed on the change:
    objects: {deployment/web: {stage: 90s canary failed}, pod/web-2-a: {age: 40s}, pod/web-2-b: {age: 80s}}
    peers: []
    plan: [config-change patch deployment/web]
    patch: {stage: canary}
    trial: proven
  a change that no sidecar has recorded is not done:
    config: {Secret db: {digest: new, written: 20s}}
    objects: {deployment/web: {stage: 90s}, pod/web-2-a: {age: 40s}, pod/web-2-b: {age: 80s}}
    observed: once
    plan: [config-change patch deployment/web]
    status: {config: {done: false, podsLeft: 2}}
