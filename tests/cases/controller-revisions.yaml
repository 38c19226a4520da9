# The way back from ControllerRevisions. The only pod is broken on revision "2", which has the number 6.
alsoRuns: [stalled-rollout]
defaults:
  objects:
    statefulset/db: {replicas: 1, available: 0, patch: {status: {currentRevision: "1"}}}
    pod/db-0: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "2"}, waiting: ErrImagePull, readyFor: 11m}
  found:
    - kind: ControllerRevision
      metadata: {name: "1", ownerReferences: &owner [{uid: uid-statefulset/db, controller: true}]}
      revision: 4
      data: {spec: {template: {spec: {volumes: [{secret: {secretName: old}}]}}}}
    - {kind: ControllerRevision, metadata: {name: "3", ownerReferences: *owner}, revision: 5}
    - {kind: ControllerRevision, metadata: {name: "2", ownerReferences: *owner}, revision: 6}
    - {kind: ControllerRevision, metadata: {name: other, ownerReferences: [{uid: other, controller: true}]}, revision: 9}
cases:
  the last that was rolled out in full comes before a later one:
    plan: [stalled-rollout report statefulset/db | there is also revision 5 (3) | --to-revision=4 && kubectl delete pod/db-0]
    never: [controllerrevision/, revision 9, revision 6]
  one whose Secret is gone is passed over:
    config: {Secret old: {fault: missing}}
    plan: [stalled-rollout report statefulset/db | unverified | --to-revision=5]
  without them a command shows the number:
    found: []
    plan: [stalled-rollout report statefulset/db | kubectl get controllerrevision/1 -n shop | kubectl delete pod/db-0]
  a pod whose database runs is not deleted by the command:
    objects:
      pod/db-0:
        patch:
          status:
            containerStatuses:
              - {name: exporter, state: {waiting: {reason: ErrImagePull}}}
              - {name: postgres, state: {running: {}}}
    plan: [stalled-rollout report statefulset/db | rollout undo | once its container postgres can be stopped]
    never: [kubectl delete]
  a DaemonSet's earlier revision has no pod left:
    objects:
      statefulset/db: null
      pod/db-0: null
      daemonset/agent: {replicas: 1, available: 0}
      pod/agent-a:
        {owners: [apps/v1 DaemonSet agent], labels: {controller-revision-hash: z}, waiting: ErrImagePull, age: 11m, readyFor: 11m}
    found:
      - {kind: ControllerRevision, metadata: {name: agent-x, ownerReferences: &agent [{uid: uid-daemonset/agent, controller: true}]}, revision: 1}
      - {kind: ControllerRevision, metadata: {name: agent-z, ownerReferences: *agent}, revision: 2}
    plan: [stalled-rollout report daemonset/agent | unverified | rollout undo daemonset/agent -n shop --to-revision=1]
  where all pods have failed on a change of config, a revision from before that is not to blame:
    objects:
      statefulset/db:
        secrets: [db]
        configBefore: 12m
        stage: 12m failed
        annotations: {revkeeper/on-config-change: evict}
        patch: {status: {currentRevision: "2"}}
      pod/db-0: {waiting: CrashLoopBackOff, age: 11m}
    config: {Secret db: {record: v1-k.old.1, changed: 12m}}
    found: [{kind: ControllerRevision, metadata: {name: "2", ownerReferences: *owner, creationTimestamp: "2026-05-01T00:00:00Z"}, revision: 6}]
    plan: [stalled-rollout report statefulset/db | correct Secret db]
