alsoRuns: [failing-revision]
defaults:
  objects:
    deployment/web:
      available: 1
      patch: {status: {conditions: [{type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}}
    replicaset/web-2: {replicas: 2, available: 1}
    pod/web-2-a: {}
    pod/web-2-b: {waiting: CrashLoopBackOff, readyFor: 11m}
cases:
  a pod of a finished rollout crashes:
    plan: [failing-revision report deployment/web | CrashLoopBackOff | 1 of 2 | kubectl logs web-2-b -c app]
    never: [rollout undo]
  a fault shows while the wait runs:
    objects: {pod/web-2-b: {readyFor: 4m}}
    plan: [failing-revision report deployment/web in 6m]
  a pod that is only starting does not:
    objects: {pod/web-2-b: {waiting: ContainerCreating, age: 1m, readyFor: 1m}}
    plan: []
    lookAgain: 9m
  an outage shows at once, whatever its cause:
    objects:
      deployment/web: {available: 0}
      pod/web-2-a: {unready: true, readyFor: 1m}
      pod/web-2-b: {waiting: null, unready: true, readyFor: 1m}
    plan: [failing-revision report deployment/web in 9m | 0 of 2]
  a paused Deployment can fail too:
    objects: {deployment/web: {paused: true}}
    plan: [failing-revision report deployment/web]
  a rollout that has not finished is another rule's:
    objects: {deployment/web: {pastDeadline: true, patch: null}}
    plan: []
  all pods are available:
    objects: {deployment/web: {available: 2}, pod/web-2-b: {waiting: null}}
    plan: []
  a status that is out of date:
    objects: {deployment/web: {unobserved: true}}
    plan: []
  kept:
    objects: {deployment/web: {keep: true}}
    plan: [failing-revision keep deployment/web]
  a broken canary has a way back:
    objects:
      deployment/web: null
      replicaset/web-2: null
      pod/web-2-a: null
      pod/web-2-b: null
      statefulset/db: {available: 1, updated: 1, rollingUpdate: {partition: 1}}
      pod/db-0: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "1"}}
      pod/db-1: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "2"}, waiting: ErrImagePull, readyFor: 11m}
    plan: [failing-revision report statefulset/db | rollout undo | kubectl delete pod/db-1]
  a broken pod below the partition:
    objects:
      deployment/web: null
      replicaset/web-2: null
      pod/web-2-a: null
      pod/web-2-b: null
      statefulset/db: {available: 1, updated: 1, rollingUpdate: {partition: 1}}
      pod/db-0: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "1"}, waiting: ErrImagePull, readyFor: 11m}
      pod/db-1: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "2"}}
    plan: [failing-revision report statefulset/db | lower the partition]
  a broken old pod under OnDelete:
    objects:
      deployment/web: null
      replicaset/web-2: null
      pod/web-2-a: null
      pod/web-2-b: null
      statefulset/db: {available: 1, updated: 1, onDelete: true}
      pod/db-0: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "1"}, waiting: ErrImagePull, readyFor: 11m}
      pod/db-1: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "2"}}
    plan: [failing-revision report statefulset/db | OnDelete does not replace it | kubectl delete pod/db-0]
  nobody is told to delete an old pod whose database runs:
    objects:
      deployment/web: null
      replicaset/web-2: null
      pod/web-2-a: null
      pod/web-2-b: null
      statefulset/db: {available: 1, updated: 1, onDelete: true}
      pod/db-0:
        owners: [apps/v1 StatefulSet db]
        labels: {controller-revision-hash: "1"}
        unready: true
        readyFor: 11m
        patch:
          status:
            containerStatuses:
              - {name: exporter, state: {waiting: {reason: CrashLoopBackOff}}}
              - {name: postgres, state: {running: {}}}
      pod/db-1: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "2"}}
    plan: [failing-revision report statefulset/db | container postgres runs | kubectl logs db-0 -c exporter]
    never: [kubectl delete]
  a pod restarted 20 days ago, and was killed again a second ago:
    objects:
      pod/web-2-b:
        readyFor: 1s
        patch:
          status:
            containerStatuses:
              - name: app
                restartCount: 9
                state: {terminated: {exitCode: 137, startedAt: "2026-05-12T12:00:10Z", finishedAt: "2026-06-01T11:59:59Z"}}
                lastState: {terminated: {exitCode: 1, startedAt: "2026-05-12T11:59:58Z", finishedAt: "2026-05-12T12:00:00Z"}}
    plan: []
    lookAgain: 9m59s
  restarts of long ago do not backdate the loop of a pod that is Ready again:
    objects:
      deployment/web: {available: 2}
      pod/web-2-b:
        waiting: null
        readyFor: 1s
        patch:
          status:
            containerStatuses:
              - name: app
                restartCount: 9
                state: {running: {startedAt: "2026-06-01T11:59:59Z"}}
                lastState:
                  terminated: {exitCode: 1, message: no vault, startedAt: "2026-06-01T11:59:47Z", finishedAt: "2026-06-01T11:59:49Z"}
    plan: [failing-revision report deployment/web in 9m49s | running again]
    never: [no vault]
    lookAgain: 7s
  every pod crashes soon after a rollout has completed:
    objects:
      deployment/web: {available: 0}
      replicaset/web-1: {}
      replicaset/web-2: {age: 12m, available: 0}
      pod/web-2-a: null
      pod/web-2-b: {age: 12m}
    plan: [failing-revision report deployment/web | app:1 -> app:2 | --to-revision=1]
  the same long after it is not the rollout's doing:
    objects: {deployment/web: {available: 0}, replicaset/web-1: {}, pod/web-2-a: null}
    plan: [failing-revision report deployment/web | nothing in its template since]
    never: [go back]
  a pod that waited long for a node has never been ready, so it is no outage:
    objects:
      deployment/web: {available: 0}
      pod/web-2-a: null
      pod/web-2-b: {waiting: null, unready: true, age: 5m, readyFor: 10s, patch: {status: {startTime: "2026-06-01T11:59:49Z"}}}
    plan: []
    lookAgain: 9m50s
  pods that one event has killed together are no pattern:
    objects: {deployment/web: {available: 2}, pod/web-2-b: {waiting: null}, pod/web-2-dead: {died: 20m, count: 4}}
    rules: {dead-pod: {mode: off}}
    plan: []
