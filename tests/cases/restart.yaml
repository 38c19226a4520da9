# Objects are 98 days old or more unless they give an age.
defaults:
  objects:
    deployment/web: {replicas: 3, restartBefore: 100s}
    replicaset/web-2: {replicas: 3}
    pod/web-2-a: {readyFor: 1d}
    pod/web-2-b: {readyFor: 1d}
    pod/web-2-c: {readyFor: 1d}
cases:
  # The cutoff
  one old pod goes at a time:
    plan: [restart evict pod/web-2-c | when a restart was asked for]
  without the label nothing goes:
    objects: {deployment/web: {restartBefore: null}}
    plan: []
  a pod from the second of the cutoff is a replacement, and one from the second before is not:
    objects: {pod/web-2-c: {age: 100s}, pod/web-2-b: {age: 101s}, pod/web-2-a: {age: 9s}}
    plan: [restart evict pod/web-2-b]
  the oldest goes first:
    objects: {pod/web-2-a: {age: 200s}, pod/web-2-b: {age: 300s}, pod/web-2-c: {age: 200s}}
    plan: [restart evict pod/web-2-b]
  once all are replaced nothing is left to say:
    objects: {pod/web-2-a: {age: 39s}, pod/web-2-b: {age: 9s}, pod/web-2-c: {age: 9s}}
    plan: []
  a cutoff in the future waits:
    objects: {deployment/web: {restartBefore: -1s}}
    plan: [restart report deployment/web in 1s | 3 pods | has not passed]
  no-wait does not skip that:
    objects: {deployment/web: {restartBefore: -1h}}
    noWait: true
    plan: [restart report deployment/web in 1h]
  a cutoff of this second has passed:
    objects: {deployment/web: {restartBefore: 0s}}
    plan: [restart evict pod/web-2-c]
  a label that is no time is reported:
    objects: {deployment/web: {labels: {revkeeper/restart-before: now}}}
    plan: [restart report deployment/web | "now" | not a time in Unix seconds]
  so is an empty one:
    objects: {deployment/web: {labels: {revkeeper/restart-before: ""}}}
    plan: [restart report deployment/web | not a time in Unix seconds]
  so is one in milliseconds:
    objects: {deployment/web: {labels: {revkeeper/restart-before: "1780315100000"}}}
    plan: [restart report deployment/web | not a time in Unix seconds]

  # Pacing
  a terminating pod is down, although the status still looks complete:
    objects: {pod/web-2-c: {deleted: -30s}}
    plan: [restart report deployment/web | 2 pods | a replacement is yet to be created]
    lookAgain: 30s
  the status is believed when it is the lower:
    objects: {deployment/web: {available: 2}}
    plan: [restart report deployment/web | status does not show enough]
  an unready replacement stops it:
    objects: {pod/web-2-c: {age: 9s, unready: true}}
    plan: [restart report deployment/web | replacement web-2-c is not ready]
  a replacement that cannot be created stops it:
    objects:
      deployment/web: {patch: {status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: quota}]}}}
      pod/web-2-c: null
    plan: [restart report deployment/web | cannot be created | quota]
  an old pod that is down goes first, and alone:
    objects: {pod/web-2-a: {unready: true}}
    plan: [restart evict pod/web-2-a]
  when all are down, they still go one at a time:
    objects: {pod/web-2-a: {unready: true}, pod/web-2-b: {unready: true}, pod/web-2-c: {unready: true}}
    plan: [restart evict pod/web-2-a]
  and the next waits for that one's replacement:
    objects: {pod/web-2-a: {unready: true, age: 9s}, pod/web-2-b: {unready: true}, pod/web-2-c: {unready: true}}
    plan: [restart report deployment/web | replacement web-2-a is not ready]
  maxUnavailable takes more:
    rules: {restart: {maxUnavailable: 2}}
    plan: [restart evict pod/web-2-b, restart evict pod/web-2-c]
  less those that are down:
    rules: {restart: {maxUnavailable: 2}}
    objects: {deployment/web: {replicas: 4}, pod/web-2-c: {age: 9s, unready: true, readyFor: 9s}, pod/web-2-d: {age: 40s}}
    plan: [restart evict pod/web-2-b]
    lookAgain: 11s
  a percentage is rounded down:
    rules: {restart: {maxUnavailable: 67%}}
    plan: [restart evict pod/web-2-b, restart evict pod/web-2-c]
  but not to none:
    rules: {restart: {maxUnavailable: 1%}}
    plan: [restart evict pod/web-2-c]
  the workload's annotation comes first:
    objects: {deployment/web: {annotations: {revkeeper/max-unavailable: "2"}}}
    plan: [restart evict pod/web-2-b, restart evict pod/web-2-c]
  a bad one restarts nothing:
    objects: {deployment/web: {annotations: {revkeeper/max-unavailable: 0%}}}
    plan: [restart report deployment/web | revkeeper/max-unavailable | "0%"]
  but never all:
    rules: {restart: {maxUnavailable: 9}}
    plan: [restart evict pod/web-2-b, restart evict pod/web-2-c]
  unless downtime is allowed:
    rules: {restart: {maxUnavailable: 9}}
    objects: {deployment/web: {annotations: {revkeeper/allow-downtime: "true"}}}
    plan: [restart evict pod/web-2-a, restart evict pod/web-2-b, restart evict pod/web-2-c]
  minReadySeconds may not be over, since the time of readiness is cut to the second:
    objects: {deployment/web: {minReady: 30}, pod/web-2-c: {age: 40s, readyFor: 30s}}
    plan: [restart report deployment/web | replacement web-2-c has not been ready for minReadySeconds]
    lookAgain: 1s
  a second later it is:
    objects: {deployment/web: {minReady: 30}, pod/web-2-c: {age: 40s, readyFor: 31s}}
    plan: [restart evict pod/web-2-b]
  a pod that is newly Ready serves, so the unready one goes:
    objects:
      deployment/web: {replicas: 2, minReady: 60, available: 0}
      pod/web-2-a: {readyFor: 5s}
      pod/web-2-b: {unready: true}
      pod/web-2-c: null
    plan: [restart evict pod/web-2-b]
    lookAgain: 56s
  and the last Ready pod waits for that one's replacement, whatever maxUnavailable says:
    rules: {restart: {maxUnavailable: 9}}
    objects:
      deployment/web: {replicas: 2, minReady: 60, available: 0}
      pod/web-2-a: {readyFor: 5s}
      pod/web-2-b: {unready: true, age: 3s}
      pod/web-2-c: null
    plan: [restart report deployment/web | replacement web-2-b is not ready]
    lookAgain: 56s
  no Ready pod goes while none is available:
    objects:
      deployment/web: {minReady: 60, available: 0}
      pod/web-2-a: {readyFor: 5s}
      pod/web-2-b: {readyFor: 5s}
      pod/web-2-c: {readyFor: 5s}
    plan: [restart report deployment/web | minReadySeconds]
    lookAgain: 56s

  # What it waits for
  paused:
    objects: {deployment/web: {paused: true}}
    plan: [restart report deployment/web | paused]
  a change that the controller has not seen:
    objects: {deployment/web: {unobserved: true}}
    plan: [restart report deployment/web | has not seen its latest change]
  a rollout by its status:
    objects: {deployment/web: {total: 4}}
    plan: [restart report deployment/web | middle of a rollout]
  a rollout by its ReplicaSets:
    objects: {replicaset/web-1: {replicas: 1}}
    plan: [restart report deployment/web | middle of a rollout]
  a rollout that has no ReplicaSet yet:
    objects: {deployment/web: {template: 3}}
    plan: [restart report deployment/web | middle of a rollout]
  a pod that was relabelled and is yet to be released:
    objects: {pod/web-2-a: {app: debug}}
    plan: [restart report deployment/web | no longer matches its selector]
  scaling down:
    objects: {deployment/web: {replicas: 2}}
    plan: [restart report deployment/web | scaling down]
  required config that is missing:
    objects: {deployment/web: {secrets: [db]}}
    config: {Secret db: {fault: missing}}
    configReads: [Secret db exists]
    plan: [restart report deployment/web | Secret db is required and missing]
    lookAgain: 3s
  required config that cannot be read just now:
    objects: {deployment/web: {secrets: [db]}}
    config: {Secret db: {fault: unreadable}}
    plan: [restart report deployment/web | timed out]
    lookAgain: 3s
  but not config that is there:
    objects: {deployment/web: {secrets: [db]}}
    config: {Secret db: {}}
    plan: [restart evict pod/web-2-c]
  nor config that it has no permission to look at:
    objects: {deployment/web: {secrets: [db]}}
    config: {Secret db: {fault: forbidden}}
    plan: [restart evict pod/web-2-c]
  and optional config is not asked about:
    objects: {deployment/web: {secrets: ["db?"]}}
    configReads: []
    plan: [restart evict pod/web-2-c]

  # Refusals and exemptions
  a single replica is not evicted:
    rules: {restart: {strategy: evict}}
    objects: {deployment/web: {replicas: 1}, pod/web-2-b: null, pod/web-2-c: null}
    plan: [restart report deployment/web | means downtime | --strategy surge]
  unless it allows downtime:
    objects:
      deployment/web: {replicas: 1, annotations: {revkeeper/allow-downtime: "true"}}
      pod/web-2-b: null
      pod/web-2-c: null
    plan: [restart evict pod/web-2-a]
  or is down already:
    objects: {deployment/web: {replicas: 1, available: 0}, pod/web-2-a: {unready: true}, pod/web-2-b: null, pod/web-2-c: null}
    plan: [restart evict pod/web-2-a]
  under Recreate it is not evicted, since its replacement would start beside it:
    objects:
      deployment/web: {replicas: 1, recreate: true, annotations: {revkeeper/allow-downtime: "true"}}
      pod/web-2-b: null
      pod/web-2-c: null
    plan: [restart patch deployment/web | two never run at once]
    patch: {restarted: true}
  even if it is down:
    objects:
      deployment/web: {replicas: 1, recreate: true, available: 0}
      pod/web-2-a: {unready: true}
      pod/web-2-b: null
      pod/web-2-c: null
    plan: [restart patch deployment/web]
  an unreadable allow-downtime restarts nothing:
    objects: {deployment/web: {annotations: {revkeeper/allow-downtime: "yes"}}}
    plan: [restart report deployment/web | "yes" | not true or false]
  a kept pod is passed over:
    objects: {pod/web-2-c: {keep: true}}
    plan: [restart keep pod/web-2-c, restart evict pod/web-2-b]
  a kept workload is left alone:
    objects: {deployment/web: {keep: true}}
    plan: [restart keep deployment/web]
  so is one that is being deleted:
    objects: {deployment/web: {deleted: 1s}}
    plan: []
  report mode only says so:
    rules: {restart: {mode: report}}
    plan: [restart report pod/web-2-c would evict]
