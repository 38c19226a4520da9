defaults:
  objects:
    deployment/web: {}
    replicaset/web-1: {}
    replicaset/web-2: {replicas: 2}
    pod/web-2-up: {count: 2}
cases:
  evicted pods stay for weeks under old and current revisions (kubernetes/kubernetes#55051):
    objects:
      pod/web-1-a: {died: 21d, patch: {status: {reason: Evicted, message: The node was low on memory}}}
      pod/web-2-dead: {died: 14d, count: 3}
    plan:
      - dead-pod delete pod/web-1-a | old revision 1 | Evicted | low on memory | code 137 (OOMKilled)
      - dead-pod keep pod/web-2-dead1 | latest 2
      - dead-pod keep pod/web-2-dead2
      - dead-pod delete pod/web-2-dead3 | current revision 2
  a node shutdown leaves Succeeded pods, whatever the reason (kubernetes/kubernetes#122122):
    objects:
      pod/web-1-a: {died: 1d, phase: Succeeded, patch: {status: {reason: Terminated}}}
      pod/web-1-b: {died: 1d, phase: Succeeded, patch: {status: {reason: NodeShutdown}}}
      pod/web-1-c: {died: 1d, phase: Succeeded}
    plan: [dead-pod delete pod/web-1-a, dead-pod delete pod/web-1-b, dead-pod delete pod/web-1-c]
  no other phase is dead, whatever the reason:
    rules: {dead-pod: {keepNewest: 0}}
    objects:
      pod/web-2-a: {died: 1d, phase: Running, patch: {status: {reason: Evicted}}}
      pod/web-2-b: {died: 1d, phase: Pending}
      pod/web-2-c: {died: 1d, phase: Unknown}
      pod/web-2-d: {died: 1d, phase: Hibernating}
    plan: []

  an old revision's pod goes after five minutes:
    objects: {pod/web-1-a: {died: 5m}, pod/web-1-b: {died: 4m59s}}
    plan: [dead-pod delete pod/web-1-a, dead-pod report pod/web-1-b would delete in 1s]
  so does an outgoing revision's:
    objects: {deployment/web: {available: 1}, replicaset/web-1: {replicas: 1}, pod/web-1-a: {died: 5m}}
    plan: [dead-pod delete pod/web-1-a]
  the current revision's pod goes after an hour:
    rules: {dead-pod: {keepNewest: 0}}
    objects: {pod/web-2-a: {died: 1h}, pod/web-2-b: {died: 59m59s}}
    plan: [dead-pod delete pod/web-2-a, dead-pod report pod/web-2-b would delete in 1s]
  the two waits are set apart:
    rules: {dead-pod: {keepNewest: 0, after: 1m, supersededAfter: 1d}}
    objects: {pod/web-1-a: {died: 2h}, pod/web-2-a: {died: 1m}}
    plan: [dead-pod report pod/web-1-a would delete in 22h, dead-pod delete pod/web-2-a]
  0s acts at once, even if the node's clock is ahead:
    rules: {dead-pod: {supersededAfter: 0s}}
    objects: {pod/web-1-a: {died: -30s}}
    plan: [dead-pod delete pod/web-1-a]
  no pod has died later than its kubelet reported it:
    objects:
      pod/web-1-a:
        died: 6m
        patch:
          metadata: {managedFields: [{manager: kubelet, subresource: status, time: "2026-06-01T11:54:00Z"}]}
          status: {conditions: [{type: DisruptionTarget, status: "True", lastTransitionTime: "2026-06-01T11:59:00Z"}]}
    plan: [dead-pod delete pod/web-1-a]
  --no-wait does not skip a wait that counts from death:
    noWait: true
    objects: {pod/web-1-a: {died: 1m}}
    plan: [dead-pod report pod/web-1-a would delete in 4m]

  newest is by death, not by creation:
    rules: {dead-pod: {keepNewest: 1}}
    objects: {pod/web-2-a: {age: 30d, died: 2h}, pod/web-2-b: {age: 4h, died: 3h}}
    plan: [dead-pod keep pod/web-2-a, dead-pod delete pod/web-2-b]
  death is the latest time in the status:
    objects:
      pod/web-1-a:
        died: 1d
        patch: {status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-06-01T11:58:00Z"}]}}
    plan: [dead-pod report pod/web-1-a would delete in 3m]
  without a real time in the status, death is creation:
    objects:
      pod/web-1-a: {age: 1m, phase: Failed}
      pod/web-1-b:
        age: 2m
        phase: Failed
        patch: {status: {containerStatuses: [{state: {terminated: {finishedAt: "1970-01-01T00:00:00Z"}}}]}}
    plan: [dead-pod report pod/web-1-a would delete in 4m, dead-pod report pod/web-1-b would delete in 3m]
  without any time it stays:
    objects: {pod/web-1-a: {phase: Failed, patch: {metadata: {creationTimestamp: null}}}}
    plan: [dead-pod keep pod/web-1-a | when it died]

  at the cap all wait:
    rules: {dead-pod: {maxPerOwner: 2}}
    objects: {pod/web-1-a: {died: 1m}, pod/web-1-b: {died: 2m}}
    plan: [dead-pod report pod/web-1-a would delete in 4m, dead-pod report pod/web-1-b would delete in 3m]
  above the cap the oldest of all revisions goes at once (kubernetes/kubernetes#72593):
    rules: {dead-pod: {maxPerOwner: 2, keepNewest: 0}}
    objects: {pod/web-1-a: {died: 1m}, pod/web-1-b: {died: 2m}, pod/web-2-a: {died: 3m}}
    plan:
      - dead-pod report pod/web-1-a would delete in 4m
      - dead-pod report pod/web-1-b would delete in 3m
      - dead-pod delete pod/web-2-a | beyond the 2
  the cap does not take the newest that are spared:
    rules: {dead-pod: {maxPerOwner: 0, keepNewest: 1}}
    objects: {pod/web-2-a: {died: 1m}, pod/web-2-b: {died: 2m}}
    plan: [dead-pod keep pod/web-2-a, dead-pod delete pod/web-2-b]

  a dead pod that holds up a Recreate goes at once (kubernetes/kubernetes#128798):
    objects:
      deployment/web: {recreate: true, total: 0, updated: 0, available: 0}
      replicaset/web-2: null
      pod/web-2-up: null
      pod/web-1-a: {died: 1s}
    plan: [dead-pod delete pod/web-1-a | Recreate]
  once the Recreate has new pods, it waits as usual:
    objects: {deployment/web: {recreate: true}, pod/web-1-a: {died: 1m}}
    plan: [dead-pod report pod/web-1-a would delete in 4m]
  a paused Recreate is not held up (openkruise/rollouts#305):
    objects:
      deployment/web: {recreate: true, paused: true, template: 3, updated: 0}
      pod/web-1-a: {died: 1m}
    plan: [dead-pod report pod/web-1-a would delete in 4m]
  a rolling update is not held up:
    objects: {deployment/web: {template: 3, updated: 0}, pod/web-1-a: {died: 1m}}
    plan: [dead-pod report pod/web-1-a would delete in 4m]

  a terminating pod is not written to:
    objects: {pod/web-1-a: {died: 1d, deleted: -30s}}
    plan: []
    lookAgain: 30s
  a Deployment that is being deleted is left to the garbage collector:
    objects: {deployment/web: {deleted: 1s}, pod/web-1-a: {died: 1d}}
    plan: []
  a kept pod stays, and takes no other's place:
    rules: {dead-pod: {keepNewest: 1}}
    objects: {pod/web-2-a: {died: 1d, keep: true}, pod/web-2-b: {died: 2d}}
    plan: [dead-pod keep pod/web-2-a | revkeeper/keep, dead-pod keep pod/web-2-b | latest 1]
  a kept ReplicaSet keeps its pods:
    objects: {replicaset/web-1: {keep: true}, pod/web-1-a: {died: 1d}}
    plan: [dead-pod keep pod/web-1-a | its owner has the label]
  a kept Deployment keeps its pods:
    objects: {deployment/web: {keep: true}, pod/web-1-a: {died: 1d}}
    plan: [dead-pod keep pod/web-1-a | its owner has the label]
  the keep label with the value false keeps nothing:
    objects: {pod/web-1-a: {died: 1d, patch: {metadata: {labels: {revkeeper/keep: "false"}}}}}
    plan: [dead-pod delete pod/web-1-a]
  report mode:
    rules: {dead-pod: {mode: report}}
    objects: {pod/web-1-a: {died: 1d}}
    plan: [dead-pod report pod/web-1-a would delete]
  mode off:
    rules: {dead-pod: {mode: off}}
    objects: {pod/web-1-a: {died: 1d}}
    plan: []
