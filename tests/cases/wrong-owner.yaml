defaults:
  objects:
    deployment/web: {}
    replicaset/web-2: {replicas: 2}
    pod/web-2-a: {}
  request: create pod/web-2-a
  reply: accept
  reads: 1
cases:
  a pod with a wrong UID:
    objects: {pod/web-2-a: {owners: [apps/v1 ReplicaSet web-2 copied-uid]}}
    reply: reject | wrong-owner | ReplicaSet web-2 | copied-uid | garbage collector
  a pod whose ReplicaSet is missing:
    objects: {replicaset/web-2: null}
    reply: reject | wrong-owner
  a pod of a ReplicaSet whose Deployment is missing:
    objects: {deployment/web: null}
    reply: reject | wrong-owner | Deployment web
    reads: 2
  a ReplicaSet with a wrong UID:
    objects: {replicaset/web-2: {owners: [apps/v1 Deployment web copied-uid]}}
    request: create replicaset/web-2
    reply: reject | wrong-owner | Deployment web
  a ReplicaSet whose Deployment is missing:
    objects: {deployment/web: null}
    request: create replicaset/web-2
    reply: reject | wrong-owner
  a ReplicaSet with the right owner: {request: create replicaset/web-2}
  a ReplicaSet with no owner: {objects: {replicaset/web-2: {owners: []}}, request: create replicaset/web-2, reads: 0}

  a second owner exists:
    objects: {pod/web-2-a: {owners: [apps/v1 ReplicaSet gone, apps/v1 Deployment web]}}
    reads: 2
  a second owner is gone too:
    objects: {pod/web-2-a: {owners: [apps/v1 ReplicaSet gone, apps/v1 Deployment gone]}}
    reply: reject | wrong-owner
    reads: 2
  a second owner is of a kind that the policy cannot read:
    objects: {pod/web-2-a: {owners: [apps/v1 ReplicaSet gone, v1 ConfigMap anchor]}}
  a third owner would take a third read:
    objects: {pod/web-2-a: {owners: [apps/v1 ReplicaSet gone, apps/v1 ReplicaSet lost, apps/v1 ReplicaSet past]}}
    reads: 2
  a name that no object could have is not looked up:
    objects: {pod/web-2-a: {owners: [apps/v1 ReplicaSet ../web]}}
    reads: 0

  kept: {objects: {replicaset/web-2: null, pod/web-2-a: {keep: true}}, reads: 0}
  report mode:
    rules: {wrong-owner: {mode: report}}
    objects: {replicaset/web-2: null}
    reply: warn | wrong-owner
  mode off:
    rules: {wrong-owner: {mode: off}, replicaset-storm: {mode: off}}
    objects: {deployment/web: null}
    request: create replicaset/web-2
    reads: 0
