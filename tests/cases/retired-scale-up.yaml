defaults:
  objects:
    deployment/web: {}
    replicaset/web-1: {}
    replicaset/web-2: {replicas: 2}
  request: update replicaset/web-1 0 1
  reply: accept
  reads: 1
cases:
  directly:
    reply: reject | retired-scale-up | kubectl rollout undo deployment/web -n shop --to-revision=1
  under Helm the way back is Helm's:
    objects: {deployment/web: {annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: shop}}}
    reply: reject | helm rollback | helm history shop -n shop
  through /scale:
    request: scale replicaset/web-1 0 5
    reply: reject | retired-scale-up | --to-revision=1
    reads: 2
  by leaving replicas out, which means one:
    request: update replicaset/web-1 0 unset
    reply: reject
  whoever asks:
    requestPatch: {userInfo: {username: "system:serviceaccount:kube-system:deployment-controller"}}
    reply: reject
  under a Deployment that is parked at zero:
    objects: {deployment/web: {replicas: 0}}
    reply: reject

  a scale-down: {request: update replicaset/web-1 2 1, reads: 0}
  a scale-down to zero through /scale: {request: scale replicaset/web-1 2 0, reads: 0}
  an update that leaves replicas alone: {request: update replicaset/web-1 1 1, reads: 0}
  a status update: {requestPatch: {subResource: status}, reads: 0}
  scaling the Deployment: {request: scale deployment/web 2 5, reads: 0}
  the current revision: {request: update replicaset/web-2 2 3}

  a rollback, before the annotations follow (kubernetes/kubernetes#82570):
    objects: {deployment/web: {template: 1, revision: 2}}
  scaling in mid-rollout (kubernetes/kubernetes#105395):
    objects: {deployment/web: {replicas: 10, total: 3, updated: 1, available: 2}}
  a canary on a paused Deployment (openkruise/rollouts#305):
    objects: {deployment/web: {paused: true, recreate: true}}
  a degraded Deployment:
    objects: {deployment/web: {available: 1}}
  a change that is not yet observed:
    objects: {deployment/web: {unobserved: true}}
  a revision that is not below the Deployment's:
    objects: {replicaset/web-1: {revision: 2}}
  a ReplicaSet without a revision (openshift/oadp-operator#871):
    objects: {replicaset/web-1: {revision: none}}
  a Deployment without a revision (openshift/oadp-operator#871):
    objects: {deployment/web: {revision: none}}
  revisions are numbers, so 9 is below 10:
    objects: {deployment/web: {revision: 10}, replicaset/web-1: {revision: 9}}
    reply: reject
  the Deployment is gone:
    objects: {deployment/web: null}
  an orphan: {objects: {replicaset/web-1: {owners: []}}, reads: 0}
  another controller's: {objects: {replicaset/web-1: {owners: [argoproj.io/v1alpha1 Rollout web]}}, reads: 0}

  kept: {objects: {replicaset/web-1: {keep: true}}, reads: 0}
  kept through its Deployment: {objects: {deployment/web: {keep: true}}}
  report mode:
    rules: {retired-scale-up: {mode: report}}
    reply: warn | retired-scale-up | rollout undo
  mode off: {rules: {retired-scale-up: {mode: off}}, reads: 0}
