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
    lookAgain: 9m40s
  it is evicted once that is available:
    objects: {deployment/web: {available: 1}, replicaset/web-2: {available: 1}, pod/web-2-b: {unready: false, readyFor: 1s}}
    plan: [restart evict pod/web-2-a | its replacement is available]
    lookAgain: 10m
  but not on the word of a status:
    objects: {deployment/web: {available: 1}, replicaset/web-2: {available: 1}}
    plan: [restart report pod/web-2-a]
    lookAgain: 9m40s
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
    lookAgain: 9m40s

  # It is handed back
  after the timeout:
    objects: {pod/web-2-a: {moved: restart 10m}, deployment/web: {restartBefore: 11m}}
    plan: [restart patch pod/web-2-a back to web-2 | no replacement was available within 10m]
  when the restart is cancelled:
    objects: {deployment/web: {restartBefore: null}}
    plan: [restart patch pod/web-2-a back to web-2 | cancelled]
  when the rule is turned off:
    rules: {restart: {mode: "off"}}
    plan: [restart patch pod/web-2-a back to web-2 | not enforced]
  when its namespace is excluded:
    settings: {excludeNamespaces: [shop]}
    plan: [restart patch pod/web-2-a back to web-2 | not enforced]
  under the keep label:
    objects: {deployment/web: {keep: true}}
    plan: [restart keep deployment/web, restart patch pod/web-2-a back to web-2 | revkeeper/keep]
  when the command ends:
    isEnding: true
    plan: [restart patch pod/web-2-a back to web-2 | has ended]
  when a rollout begins:
    objects: {deployment/web: {template: 3}, replicaset/web-3: {replicas: 1, available: 0}}
    plan: [restart patch pod/web-2-a back to web-2 | a rollout has begun]
  when its annotation is gone:
    objects: {pod/web-2-a: {annotations: {revkeeper/surge: null}}}
    plan: [restart patch pod/web-2-a back to web-2 | cannot be read]

  # Its ReplicaSet no longer wants it
  scaled to zero, it is evicted:
    objects: {deployment/web: {replicas: 0}, replicaset/web-2: {replicas: 0}, pod/web-2-b: null}
    plan: [restart evict pod/web-2-a | scaled to zero]
    lookAgain: 15s
  it stays while it is all that serves:
    objects:
      deployment/web: {template: 3}
      replicaset/web-2: {replicas: 0}
      replicaset/web-3: {replicas: 1, available: 0}
      pod/web-2-b: null
      pod/web-3-a: {age: 5s, unready: true}
    plan: [restart report pod/web-2-a | but it serves]
  and goes once the new revision does:
    objects:
      deployment/web: {template: 3, available: 1}
      replicaset/web-2: {replicas: 0}
      replicaset/web-3: {replicas: 1}
      pod/web-2-b: null
      pod/web-3-a: {age: 5s, readyFor: 2s}
    plan: [restart evict pod/web-2-a | all its pods without it]
    lookAgain: 15s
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
