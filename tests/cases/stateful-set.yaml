# A StatefulSet's revisions. It wants revision 2 unless a case says otherwise.
defaults:
  objects:
    statefulset/db: {}
    pod/db-0: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "2"}}
    pod/db-1: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "2"}}
cases:
  pods on the update revision are current:
    standing: {pod/db-0: current, pod/db-1: current}
    plan: []
  in a rollout the others are outgoing:
    objects: {statefulset/db: {updated: 1}, pod/db-0: {labels: {controller-revision-hash: "1"}}}
    standing: {pod/db-0: outgoing, pod/db-1: current}
  after a rollback the two revisions in its status are equal, and a stuck pod is on a third:
    objects: {pod/db-1: {unready: true, labels: {controller-revision-hash: "3"}}}
    standing: {pod/db-0: current, pod/db-1: outgoing}
  under OnDelete the current revision never advances, though every pod has:
    objects: {statefulset/db: {onDelete: true, patch: {status: {currentRevision: "1"}}}}
    standing: {pod/db-0: current, pod/db-1: current}
  until its controller has seen a change, its status names the revision before:
    objects: {statefulset/db: {unobserved: true}}
    standing: {pod/db-0: unknown}
    plan: []
  a pod without a revision label:
    objects: {pod/db-0: {labels: null}}
    standing: {pod/db-0: unknown, pod/db-1: current}
  a pod of an earlier StatefulSet of that name:
    objects: {pod/db-0: {owners: [apps/v1 StatefulSet db uid-earlier]}}
    standing: {pod/db-0: unknown}
  a complete dump need not have StatefulSets, so its pods never dangle:
    rules: {dangling-owner: {mode: enforce, after: 0s}}
    objects: {statefulset/db: null}
    standing: {pod/db-0: unknown}
    plan: []
  a dead pod is left to its controller:
    rules: {dead-pod: {after: 0s, keepNewest: 0}}
    objects: {pod/db-0: {died: 9d}}
    plan: []
  a pod that is stuck terminating holds up its replacement:
    objects: {pod/db-0: {deleted: 10m}}
    plan: [stuck-terminating report pod/db-0 | node-1 | StatefulSet db makes no replacement]
  the keep label on the StatefulSet covers that pod:
    objects: {statefulset/db: {keep: true}, pod/db-0: {deleted: 10m}}
    plan: [stuck-terminating keep pod/db-0]
  it is reported after the StatefulSet has gone too:
    objects: {statefulset/db: null, pod/db-0: {deleted: 10m}}
    plan: [stuck-terminating report pod/db-0]
