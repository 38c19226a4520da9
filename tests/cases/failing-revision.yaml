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
