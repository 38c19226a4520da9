# StatefulSets and DaemonSets own their pods directly. Each case gives the label to one of the two.
defaults:
  objects:
    statefulset/db: {replicas: 3}
    pod/db-0: {owners: [apps/v1 StatefulSet db]}
    pod/db-9: {owners: [apps/v1 StatefulSet db]}
    pod/db-10: {owners: [apps/v1 StatefulSet db]}
    daemonset/agent: {}
    pod/agent-a: {owners: [apps/v1 DaemonSet agent]}
    pod/agent-b: {owners: [apps/v1 DaemonSet agent]}
cases:
  a StatefulSet starts at its highest ordinal:
    objects: {statefulset/db: {restartBefore: 100s}}
    plan: [restart evict pod/db-10]
  but with the pod that a config change would take, since another process may be acting on that:
    objects:
      statefulset/db: {restartBefore: 100s, configBefore: 1h, secrets: [db], annotations: {revkeeper/on-config-change: evict}}
      pod/db-9: {age: 200d}
      pod/db-10: {age: 10m}
    config: {Secret db: {record: v1-k.old.1}}
    plan: [restart evict pod/db-9]
  a new pod under the old name is a replacement:
    objects: {statefulset/db: {restartBefore: 100s}, pod/db-10: {age: 30s}}
    plan: [restart evict pod/db-9]
  of those that are down the lowest goes first, since the others wait for it:
    objects: {statefulset/db: {restartBefore: 100s}, pod/db-9: {unready: true}, pod/db-10: {unready: true}}
    plan: [restart evict pod/db-9]
  no replacement comes while the old pod terminates:
    objects: {statefulset/db: {restartBefore: 100s}, pod/db-10: {deleted: -30s}}
    plan: [restart report statefulset/db | pod db-10 is still terminating]
    lookAgain: 30s
  a pod of an earlier StatefulSet of that name is not its own:
    objects: {statefulset/db: {restartBefore: 100s, replicas: 2}, pod/db-10: {owners: [apps/v1 StatefulSet db uid-earlier]}}
    plan: [restart evict pod/db-9]
  a StatefulSet in a rollout, or behind a partition, waits:
    objects: {statefulset/db: {restartBefore: 100s, updated: 1}}
    plan: [restart report statefulset/db | middle of a rollout]
  OnDelete with a template change waits, since an eviction would deploy that:
    objects: {statefulset/db: {restartBefore: 100s, updated: 0, onDelete: true}}
    plan: [restart report statefulset/db | OnDelete]
  so does OnDelete whose template was set back, although its two revisions are equal:
    objects:
      statefulset/db: {restartBefore: 100s, onDelete: true, patch: {status: {updatedReplicas: null}}}
      pod/db-0: &third {labels: {controller-revision-hash: "3"}}
      pod/db-9: *third
      pod/db-10: *third
    plan: [restart report statefulset/db | OnDelete]
  one pod on another revision is enough, whatever the status says:
    objects: {statefulset/db: {restartBefore: 100s, onDelete: true}, pod/db-0: *third}
    plan: [restart report statefulset/db | OnDelete]
  below a partition, an updated pod would come back on the old revision:
    objects:
      statefulset/db: {restartBefore: 100s, rollingUpdate: {partition: 20}, patch: {status: {currentRevision: "1"}}}
    plan: [restart report statefulset/db | middle of a rollout | lower its partition]
  a pod that outdated config keeps from starting goes, since its StatefulSet would wait for it for ever:
    objects:
      statefulset/db: &stuck {updated: 0, secrets: [db], configBefore: 20s, annotations: {revkeeper/on-config-change: rollout}}
      pod/db-10: &down {unready: true, labels: {controller-revision-hash: "3"}}
    config: &recorded {Secret db: {record: v1-k.old.1}}
    plan: [config-change evict pod/db-10]
  but not under a partition:
    objects: {statefulset/db: {<<: *stuck, rollingUpdate: {partition: 1}}, pod/db-10: *down}
    config: *recorded
    plan: [config-change report statefulset/db | middle of a rollout]
  nor under OnDelete:
    objects: {statefulset/db: {<<: *stuck, onDelete: true}, pod/db-10: *down}
    config: *recorded
    plan: [config-change report statefulset/db | OnDelete]
  unless it would come back on the same revision:
    objects:
      statefulset/db: {<<: *stuck, onDelete: true, annotations: {revkeeper/on-config-change: evict}}
      pod/db-10: {unready: true, labels: {controller-revision-hash: "2"}}
      pod/db-9: {labels: {controller-revision-hash: "1"}}
    config: *recorded
    plan: [config-change evict pod/db-10]
  one that the rollout has not reached goes too, since that stops at any unready pod:
    objects: {statefulset/db: *stuck, pod/db-10: {unready: true, labels: {controller-revision-hash: "1"}}}
    config: *recorded
    plan: [config-change evict pod/db-10]
  the pods that a StatefulSet does not make while an earlier one is broken do not keep that one:
    objects:
      statefulset/db: {available: 1, total: 2, updated: 2, secrets: [db], configBefore: 20s, annotations: {revkeeper/on-config-change: evict}}
      pod/db-9: {waiting: CrashLoopBackOff}
      pod/db-10: null
    config: *recorded
    plan: [config-change evict pod/db-9]
  a change stays a finding of its own when a request is refused for the same reason:
    objects:
      statefulset/db: {replicas: 1, restartBefore: 10s, secrets: [db], configBefore: 20s, annotations: {revkeeper/on-config-change: evict}}
      pod/db-9: null
      pod/db-10: null
    config: *recorded
    plan: [restart report statefulset/db | means downtime, config-change report statefulset/db | means downtime]
  a negative history limit is read:
    objects: {statefulset/db: {restartBefore: 100s, patch: {spec: {revisionHistoryLimit: -1}}}}
    plan: [restart evict pod/db-10]
  OnDelete without a template change does not wait:
    objects: {statefulset/db: {restartBefore: 100s, onDelete: true}}
    plan: [restart evict pod/db-10]
  a DaemonSet goes one node at a time:
    objects: {daemonset/agent: {restartBefore: 100s}}
    plan: [restart evict pod/agent-b]
  its unready replacement stops it:
    objects: {daemonset/agent: {restartBefore: 100s}, pod/agent-b: {age: 9s, unready: true}}
    plan: [restart report daemonset/agent | replacement agent-b is not ready]
    lookAgain: 11s
  a DaemonSet in a rollout waits:
    objects: {daemonset/agent: {restartBefore: 100s, updated: 1}}
    plan: [restart report daemonset/agent | middle of a rollout]
  a pod on a node that it no longer wants would not come back:
    objects: {daemonset/agent: {restartBefore: 100s}, pod/agent-c: {owners: [apps/v1 DaemonSet agent]}}
    plan: [restart report daemonset/agent | nodes where it would not replace them]
  a DaemonSet on one node is a single replica:
    objects: {daemonset/agent: {restartBefore: 100s, replicas: 1}, pod/agent-b: null}
    plan: [restart report daemonset/agent | --strategy rollout]
  under OnDelete a rollout is no way round that:
    objects: {daemonset/agent: {restartBefore: 100s, replicas: 1, onDelete: true}, pod/agent-b: null}
    plan: ["restart report daemonset/agent | to accept downtime, annotate it"]
  a config change would not roll out under OnDelete:
    objects: {statefulset/db: {onDelete: true, secrets: [db], annotations: {revkeeper/on-config-change: rollout}}}
    config: {Secret db: {record: v1-k.old.1, digest: new, written: 20s}}
    noWait: true
    plan: [config-change patch statefulset/db | opt in with evict instead]
  nor reach the pods below a partition, so they are evicted instead:
    objects:
      statefulset/db: {rollingUpdate: {partition: 5}, secrets: [db], configBefore: 20s, stage: 9s, annotations: {revkeeper/on-config-change: rollout}}
      pod/db-0: {age: 200d}
    config: *recorded
    plan: [config-change evict pod/db-0]
