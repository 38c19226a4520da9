# The StatefulSet wants revision 2 again, and db-1 is broken on revision 3.
alsoRuns: [blocking-pod]
defaults:
  rules: {blocking-pod: {mode: enforce}}
  objects:
    statefulset/db: {available: 1, updated: 1, rollingUpdate: {partition: 0}, patch: {status: {currentRevision: "2"}}}
    pod/db-0: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "2"}}
    pod/db-1:
      {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "3"}, waiting: ImagePullBackOff, readyFor: 6m}
cases:
  after a rollback (kubernetes/kubernetes#67250):
    plan: [blocking-pod evict pod/db-1 | ImagePullBackOff | revision 3]
  it only reports unless it is enforced:
    rules: {blocking-pod: null}
    plan: [blocking-pod report pod/db-1 would evict | kubectl delete pod/db-1 -n shop]
  it waits:
    objects: {pod/db-1: {readyFor: 1m}}
    plan: [blocking-pod report pod/db-1 would evict in 4m]
  one at a time, from the lowest ordinal:
    objects: {pod/db-0: {labels: {controller-revision-hash: "3"}, waiting: CrashLoopBackOff, readyFor: 6m}}
    plan: [blocking-pod evict pod/db-0]
  a pod that runs may be replaying a log:
    objects: {pod/db-1: {waiting: null, unready: true, patch: {status: {containerStatuses: [{state: {running: {}}}]}}}}
    plan: []
  the template is still the broken one:
    objects: {pod/db-1: {labels: {controller-revision-hash: "2"}}}
    plan: []
  a pod of the wanted revision fails too:
    objects: {pod/db-0: {waiting: CrashLoopBackOff}}
    plan: [blocking-pod keep pod/db-1 | db-0 | not ready either]
  another pod is on its way out:
    objects: {pod/db-0: {deleted: -20s}}
    rules: {stuck-terminating: {mode: off}}
    plan: [blocking-pod keep pod/db-1 | terminating]
  below the partition:
    objects: {statefulset/db: {rollingUpdate: {partition: 2}}}
    plan: []
  the partition counts from the first ordinal:
    objects: {statefulset/db: {rollingUpdate: {partition: 1}, patch: {spec: {ordinals: {start: 1}}}}}
    plan: []
  without a rollingUpdate block the current replicas are the partition:
    objects: {statefulset/db: {rollingUpdate: null, patch: {status: {currentRevision: "3", currentReplicas: 2}}}}
    plan: []
  a pod beyond the replicas would not come back:
    objects: {statefulset/db: {replicas: 1}}
    plan: []
  OnDelete:
    objects: {statefulset/db: {onDelete: true}}
    plan: []
  Recreate:
    objects: {statefulset/db: {recreate: true}}
    plan: []
  its node is not ready:
    found: [{kind: Node, metadata: {name: node-1}, status: {conditions: [{type: Ready, status: Unknown}]}}]
    plan: [blocking-pod keep pod/db-1 | node-1 is not ready]
  on a cluster its node has to be seen:
    coverage: cluster
    plan: [blocking-pod report pod/db-1 | until it can get node node-1]
    lookAgain: 10s
  but not for a report:
    coverage: cluster
    rules: {blocking-pod: null}
    plan: [blocking-pod report pod/db-1 would evict]
    never: [permission]
  its node is seen to be ready:
    coverage: cluster
    found: [{kind: Node, metadata: {name: node-1}, status: {conditions: [{type: Ready, status: "True"}]}}]
    plan: [blocking-pod evict pod/db-1]
  its replacement could not start:
    objects: {statefulset/db: {secrets: [password]}}
    config: {Secret password: {fault: missing}}
    plan: [blocking-pod keep pod/db-1 | Secret password is missing]
  a budget refuses an unready pod:
    observed: once
    found:
      - kind: PodDisruptionBudget
        metadata: {name: db}
        spec: {selector: {matchLabels: {app: db}}}
        status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 2}
    plan: [blocking-pod evict pod/db-1 | PodDisruptionBudget db | unhealthyPodEvictionPolicy]
  a status that is out of date:
    objects: {statefulset/db: {unobserved: true}}
    plan: []
  kept:
    objects: {statefulset/db: {keep: true}}
    plan: [blocking-pod keep pod/db-1]
  a claim that is not bound would hold up its replacement too:
    objects:
      pod/db-1:
        patch:
          status:
            conditions: [{type: PodScheduled, status: "False", message: pod has unbound immediate PersistentVolumeClaims}]
    plan: [blocking-pod keep pod/db-1 | claim]
  a database runs and replays its log, while its exporter crash-loops:
    objects:
      pod/db-1:
        patch:
          status:
            containerStatuses:
              - {name: exporter, restartCount: 6, state: {waiting: {reason: CrashLoopBackOff}}}
              - {name: postgres, state: {running: {}}}
    plan: [blocking-pod keep pod/db-1 | container postgres runs]
  or while a native sidecar cannot be pulled:
    objects:
      pod/db-1:
        patch:
          spec: {initContainers: [{name: mesh, restartPolicy: Always}]}
          status:
            initContainerStatuses: [{name: mesh, state: {waiting: {reason: ImagePullBackOff}}}]
            containerStatuses: [{name: postgres, state: {running: {}}}]
    plan: [blocking-pod keep pod/db-1 | container postgres runs]
  a native sidecar that runs alone is no reason to stay:
    objects:
      pod/db-1:
        patch:
          spec: {initContainers: [{name: mesh, restartPolicy: Always}]}
          status: {initContainerStatuses: [{name: mesh, ready: true, state: {running: {}}}]}
    plan: [blocking-pod evict pod/db-1]
  it restarted 20 days ago, and was killed again a second ago:
    objects:
      pod/db-1:
        readyFor: 1s
        patch:
          status:
            containerStatuses:
              - name: app
                restartCount: 9
                state: {terminated: {exitCode: 137, startedAt: "2026-05-12T12:00:10Z", finishedAt: "2026-06-01T11:59:59Z"}}
                lastState: {terminated: {exitCode: 1, startedAt: "2026-05-12T11:59:58Z", finishedAt: "2026-05-12T12:00:00Z"}}
    plan: []
  restarts of long ago do not backdate a loop that has just begun:
    objects:
      pod/db-1:
        readyFor: 1s
        patch:
          status:
            containerStatuses:
              - name: app
                restartCount: 9
                state: {waiting: {reason: CrashLoopBackOff, message: back-off 20s restarting failed container=app}}
                lastState: {terminated: {exitCode: 1, startedAt: "2026-06-01T11:59:57Z", finishedAt: "2026-06-01T11:59:59Z"}}
    plan: [blocking-pod report pod/db-1 would evict in 4m49s]
  a loop at its longest back-off is old, although the pod was Ready a moment ago:
    objects:
      pod/db-1:
        readyFor: 1s
        patch:
          status:
            containerStatuses:
              - name: app
                restartCount: 9
                state: {waiting: {reason: CrashLoopBackOff, message: back-off 5m0s restarting failed container=app}}
                lastState: {terminated: {exitCode: 1, startedAt: "2026-06-01T11:59:57Z", finishedAt: "2026-06-01T11:59:59Z"}}
    plan: [blocking-pod evict pod/db-1]
  a budget that wants no healthy pod refuses an unready one:
    observed: once
    found:
      - kind: PodDisruptionBudget
        metadata: {name: db}
        spec: {selector: {matchLabels: {app: db}}}
        status: {disruptionsAllowed: 0, currentHealthy: 0, desiredHealthy: 0}
    plan: [blocking-pod evict pod/db-1 | PodDisruptionBudget db allows no disruption]
  unless it has a disruption to spare:
    observed: once
    found:
      - &spare
        kind: PodDisruptionBudget
        metadata: {name: db}
        spec: {selector: {matchLabels: {app: db}}}
        status: {disruptionsAllowed: 1, currentHealthy: 1, desiredHealthy: 0}
    plan: [blocking-pod evict pod/db-1]
    never: [PodDisruptionBudget]
  a pod under two budgets cannot be evicted at all:
    observed: once
    found:
      - *spare
      - {kind: PodDisruptionBudget, metadata: {name: all}, spec: {selector: {}}, status: {disruptionsAllowed: 1}}
    plan: ["blocking-pod evict pod/db-1 | more than one PodDisruptionBudget (db, all)"]
