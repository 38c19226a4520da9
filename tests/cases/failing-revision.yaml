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
