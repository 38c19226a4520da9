# The standing table. tests/policy/case.rs has the format, and tests/policy/builder.rs the keys of an object.
defaults:
  objects:
    deployment/web: {}
    replicaset/web-1: {}
    replicaset/web-2: {replicas: 2}
cases:
  a complete Deployment has one current revision, and pods take their ReplicaSet's standing:
    objects: {pod/web-1-a: {}, pod/web-2-a: {}}
    standing: {replicaset/web-1: retired, replicaset/web-2: current, pod/web-1-a: retired, pod/web-2-a: current}
  complete at zero replicas:
    objects: {deployment/web: {replicas: 0}, replicaset/web-2: {replicas: 0}}
    standing: {replicaset/web-1: retired, replicaset/web-2: current}

  outgoing while paused:
    objects: {deployment/web: {paused: true}}
    standing: {replicaset/web-1: outgoing, replicaset/web-2: current}
  outgoing while the Deployment is being deleted:
    objects: {deployment/web: {deleted: 1s}}
    standing: {replicaset/web-1: outgoing}
  outgoing until the generation is observed:
    objects: {deployment/web: {unobserved: true}}
    standing: {replicaset/web-1: outgoing}
  outgoing without a status:
    objects: {deployment/web: {patch: {status: null}}}
    standing: {replicaset/web-1: outgoing}
  outgoing while a pod is not updated:
    objects: {deployment/web: {updated: 1}}
    standing: {replicaset/web-1: outgoing}
  outgoing while a pod is not available:
    objects: {deployment/web: {available: 1}}
    standing: {replicaset/web-1: outgoing}
  outgoing while there is a pod too many:
    objects: {deployment/web: {total: 3}}
    standing: {replicaset/web-1: outgoing}
  outgoing while no ReplicaSet has the template:
    objects: {deployment/web: {template: 3}}
    standing: {replicaset/web-1: outgoing, replicaset/web-2: outgoing}

  after a rollback the oldest is current, whatever the annotations say (kubernetes/kubernetes#82570):
    objects: {deployment/web: {template: 1, revision: 2}}
    standing: {replicaset/web-1: current, replicaset/web-2: retired}
  current needs no revision annotation (openshift/oadp-operator#871):
    objects: {deployment/web: {revision: none}, replicaset/web-2: {revision: none}}
    standing: {replicaset/web-1: retired, replicaset/web-2: current}
  among equal templates the oldest is current:
    objects: {replicaset/web-3: {template: 2, revision: 3, age: 200d}}
    standing: {replicaset/web-2: retired, replicaset/web-3: current}
  among equal templates of one age the first name is current:
    objects: {replicaset/web-2: {age: 1d}, replicaset/web-3: {template: 2, age: 1d}}
    standing: {replicaset/web-2: current, replicaset/web-3: retired}
  equal quantities are one template:
    objects:
      deployment/web: {patch: {spec: {template: {spec: {overhead: {memory: "1073741824"}}}}}}
      replicaset/web-2: {patch: {spec: {template: {spec: {overhead: {memory: 1Gi}}}}}}
    standing: {replicaset/web-2: current}
  a field newer than this code counts:
    objects: {deployment/web: {patch: {spec: {template: {spec: {fromTheFuture: true}}}}}}
    standing: {replicaset/web-2: outgoing}
  adding an empty securityContext starts a rollout, so the younger twin is current:
    objects:
      deployment/web: &context {patch: {spec: {template: {spec: {securityContext: {}}}}}}
      replicaset/web-1: {template: 2}
      replicaset/web-2: *context
    standing: {replicaset/web-1: retired, replicaset/web-2: current}
  without a twin, an empty object is the same as none:
    objects: {deployment/web: *context}
    standing: {replicaset/web-2: current}

  foreign under Argo Rollouts:
    objects: {replicaset/web-1: {owners: [argoproj.io/v1alpha1 Rollout web]}, pod/web-1-a: {died: 9d}}
    standing: {replicaset/web-1: foreign, pod/web-1-a: foreign}
    plan: []
  foreign under a Deployment of another group, even with the same name and UID:
    objects: {replicaset/web-1: {owners: [example.com/v1 Deployment web]}}
    standing: {replicaset/web-1: foreign}
  foreign without a hash label:
    objects: {replicaset/solo: {replicas: 1}, pod/solo-x: {died: 9d, owners: [apps/v1 ReplicaSet solo]}}
    standing: {replicaset/solo: foreign, pod/solo-x: foreign}
    plan: []
  foreign without a controller or a revision annotation:
    objects: {replicaset/web-1: {owners: [], revision: none}}
    standing: {replicaset/web-1: foreign}
  a Job's pod and a bare pod are not touched:
    objects: {pod/web-1-a: {died: 9d, owners: [batch/v1 Job web]}, pod/bare: {died: 9d}}
    plan: []

  orphaned without a controller:
    objects: {replicaset/web-1: {owners: []}, pod/web-1-a: {}, pod/web-7-a: {owners: []}}
    standing: {replicaset/web-1: orphaned, pod/web-1-a: orphaned, pod/web-7-a: orphaned}
  an owner that is not the controller is not followed:
    objects: {replicaset/web-1: {owners: ["-", apps/v1 Deployment web]}}
    standing: {replicaset/web-1: orphaned}
  a Deployment of the same name and another UID is not the owner:
    objects: {replicaset/web-2: {owners: [apps/v1 Deployment web earlier-uid]}}
    standing: {replicaset/web-1: outgoing, replicaset/web-2: dangling}
  the right UID under another name is not the owner:
    objects: {pod/web-2-a: {owners: [apps/v1 ReplicaSet web-9 uid-replicaset/web-2]}}
    standing: {pod/web-2-a: dangling}
  dangling once a live read shows the owner gone:
    objects: {deployment/web: null, pod/web-2-a: {}}
    coverage: cluster
    absent: [web]
    standing: {replicaset/web-2: dangling, pod/web-2-a: dangling}

  a watch cannot prove absence:
    objects: {deployment/web: null, replicaset/web-1: null}
    coverage: cluster
    plan: [unknown replicaset/web-2 | no live read]
  a dump cannot prove an owner absent:
    objects: {deployment/web: null, replicaset/web-1: null, pod/web-1-a: {died: 9d}, pod/web-2-a: {died: 9d}}
    coverage: partial
    plan: [unknown replicaset/web-2 | --complete, unknown pod/web-1-a | --complete]
  a dump cannot prove an adopter absent:
    objects: {replicaset/web-1: {owners: [], app: old}, pod/web-7-a: {owners: []}}
    coverage: partial
    plan: [unknown replicaset/web-1 | --complete, unknown pod/web-7-a | --complete]
  a dump is enough for a family that is all there:
    coverage: partial
    standing: {replicaset/web-1: retired, replicaset/web-2: current}
  unknown without a template:
    objects: {replicaset/web-1: {patch: {spec: {template: null}}}, pod/web-1-a: {died: 9d}}
    plan: [unknown replicaset/web-1 | template]
  an empty string tells two templates apart, as it does for Kubernetes:
    objects:
      deployment/web: {patch: &no-class {spec: {template: {spec: {volumes: [{ephemeral: {mode: a, storageClassName: ""}}]}}}}}
      replicaset/web-1: {template: 2, patch: {spec: {template: {spec: {volumes: [{ephemeral: {mode: a}}]}}}}}
      replicaset/web-2: {replicas: 2, patch: *no-class}
    standing: {replicaset/web-1: retired, replicaset/web-2: current}
