defaults:
  objects:
    deployment/web: {}
    replicaset/web-1: {}
    replicaset/web-2: {replicas: 2}
  rules: {current-delete: {mode: enforce}}
  request: delete replicaset/web-2
  reply: accept
  reads: 1
cases:
  the current revision:
    reply: reject | current-delete | revision 2 (web-2) | 2 pods at once | kubectl rollout restart deployment/web -n shop
  by default it only warns: {rules: null, reply: warn | current-delete}
  in the foreground: {requestPatch: {options: {propagationPolicy: Foreground}}, reply: reject}
  under a degraded Deployment: {objects: {deployment/web: {available: 1}}, reply: reject}
  under a paused Deployment: {objects: {deployment/web: {paused: true}}, reply: reject}
  after a rollback, the oldest (kubernetes/kubernetes#82570):
    objects: {deployment/web: {template: 1, revision: 2}, replicaset/web-1: {replicas: 2}}
    request: delete replicaset/web-1
    reply: reject

  leaving its pods: {requestPatch: {options: {propagationPolicy: Orphan}}, reads: 0}
  leaving its pods, in the older spelling: {requestPatch: {options: {orphanDependents: true}}, reads: 0}
  without pods: {objects: {replicaset/web-2: {replicas: 0}}, reads: 0}
  already terminating: {objects: {replicaset/web-2: {deleted: 1s}}, reads: 0}
  an old revision with pods: {objects: {replicaset/web-1: {replicas: 1}}, request: delete replicaset/web-1}
  the Deployment is being deleted: {objects: {deployment/web: {deleted: 1s}}}
  the Deployment is gone: {objects: {deployment/web: null}}
  an orphan: {objects: {replicaset/web-2: {owners: []}}, reads: 0}
  the Deployment itself: {request: delete deployment/web, reads: 0}
  the namespace controller:
    requestPatch: {userInfo: {username: "system:serviceaccount:kube-system:namespace-controller"}}
    reads: 0
  the garbage collector:
    requestPatch: {userInfo: {username: "system:serviceaccount:kube-system:generic-garbage-collector"}}
    reads: 0
  a controller manager without service account credentials:
    requestPatch: {userInfo: {username: "system:kube-controller-manager"}}
    reads: 0

  kept: {objects: {replicaset/web-2: {keep: true}}, reads: 0}
  kept through its Deployment: {objects: {deployment/web: {keep: true}}}
  the old object is missing: {requestPatch: {oldObject: null}, reply: warn | unchecked, reads: 0}
  mode off: {rules: {current-delete: {mode: off}}, reads: 0}
