defaults:
  objects:
    deployment/web: {}
    replicaset/web-1: {}
    replicaset/web-2: {replicas: 2}
    pod/web-1-a: {}
    pod/web-2-a: {}
  request: create pod/web-1-a
  reply: accept
  reads: 2
cases:
  a pod of a retired revision:
    reply: reject | retired-pod | revision 1 | kubectl rollout undo deployment/web -n shop --to-revision=1
  as the ReplicaSet controller sends it, with no name yet:
    objects: {pod/web-1-a: {patch: {metadata: {name: null, uid: null, generateName: web-1-}, status: null}}}
    requestPatch: {name: null, userInfo: {username: "system:serviceaccount:kube-system:replicaset-controller"}}
    reply: reject | retired-pod
  a user cannot pass for the audit scanner by giving a resourceVersion:
    requestPatch: {object: {metadata: {resourceVersion: "7"}}}
    reply: reject | retired-pod
  a pod of the current revision: {request: create pod/web-2-a}

  a stalled rollout replaces a lost old pod (kubernetes/kubernetes#78070, kubernetes/kubernetes#116891):
    objects: {deployment/web: {pastDeadline: true, updated: 1, available: 1}, replicaset/web-1: {replicas: 2}}
  scaling in mid-rollout creates old pods (kubernetes/kubernetes#105395):
    objects: {deployment/web: {replicas: 10, total: 3, updated: 1, available: 2}, replicaset/web-1: {replicas: 8}}
  the first pod of a rollback, before the annotations follow (kubernetes/kubernetes#82570):
    objects: {deployment/web: {template: 1, revision: 2}}
  a canary on a paused Deployment (openkruise/rollouts#305):
    objects: {deployment/web: {paused: true, recreate: true}}
  a missing revision is not zero (openshift/oadp-operator#871):
    objects: {replicaset/web-1: {revision: none}}
  a restore makes ownerless pods (velero-io/velero#5242):
    objects: {pod/web-1-a: {owners: []}}
    reads: 0
  a Deployment that is being deleted:
    objects: {deployment/web: {deleted: 1s}}
  a Job's pod: {objects: {pod/web-1-a: {owners: [batch/v1 Job web]}}, reads: 0}
  an orphan's pod: {objects: {replicaset/web-1: {owners: []}}, reads: 1}
  an update: {request: update pod/web-1-a 0 1, reads: 0}
  a deletion: {request: delete pod/web-1-a, reads: 0}
  an eviction: {requestPatch: {subResource: eviction}, reads: 0}

  kept: {objects: {pod/web-1-a: {keep: true}}, reads: 0}
  kept through its ReplicaSet: {objects: {replicaset/web-1: {keep: true}}, reads: 1}
  kept through its Deployment: {objects: {deployment/web: {keep: true}}}
  report mode:
    rules: {retired-pod: {mode: report}}
    reply: warn | retired-pod
  mode off, while wrong-owner still reads: {rules: {retired-pod: {mode: off}}}
  both rules for pods off: {rules: {retired-pod: {mode: off}, wrong-owner: {mode: off}}, reads: 0}
