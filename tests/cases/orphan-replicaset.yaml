# The Deployment was made again with the selector app=new. The Service selects a label that both have.
defaults:
  firstSeen: 1h
  rules: {orphan-replicaset: {mode: enforce}}
  objects:
    deployment/web: {app: new, patch: &front {spec: {template: {metadata: {labels: {tier: front}}}}}}
    replicaset/web-1: {owners: [], replicas: 2, patch: *front}
    pod/web-1-p: {count: 2}
    service/shopfront: {patch: {spec: {selector: {app: null, tier: front}}}}
cases:
  by default it is reported, with the Service (helm/helm#2096):
    rules: null
    plan: [orphan-replicaset report replicaset/web-1 would delete | Service shopfront still sends traffic]
  enforced, it is drained (helm/helm#2096):
    plan: [orphan-replicaset delete replicaset/web-1 draining web-1/2 | one at a time]
  a second earlier it waits:
    firstSeen: 59m59s
    plan: [orphan-replicaset report replicaset/web-1 would delete in 1s]
  a migration orphans it for minutes, so the wait is from when a state was first observed (StackStorm/stackstorm-k8s#412):
    earlier: {replicaset/web-1: {owners: [apps/v1 Deployment web]}}
    plan: [orphan-replicaset report replicaset/web-1 would delete in 1h]
  an empty one needs no drain:
    objects: {replicaset/web-1: {replicas: 0}, pod/web-1-p: null}
    plan: [orphan-replicaset delete replicaset/web-1]

  a Deployment of any name would adopt it:
    objects: {deployment/other: {app: web}}
    plan: [orphan-replicaset keep replicaset/web-1 | Deployment other would adopt]
  a Deployment would adopt it by an expression:
    objects:
      deployment/other:
        patch: {spec: {selector: {matchLabels: null, matchExpressions: [{key: app, operator: In, values: [a, web]}]}}}
    plan: [orphan-replicaset keep replicaset/web-1 | would adopt]
  an expression rules it out:
    objects:
      deployment/other:
        app: web
        patch: {spec: {selector: {matchExpressions: [{key: pod-template-hash, operator: DoesNotExist}]}}}
    plan: [orphan-replicaset delete replicaset/web-1 draining web-1/2]
  a Deployment that is being deleted adopts nothing:
    objects: {deployment/other: {app: web, deleted: 1s}}
    plan: [orphan-replicaset delete replicaset/web-1 draining web-1/2]

  no successor:
    objects: {deployment/web: null}
    plan: [orphan-replicaset report replicaset/web-1 | no Deployment web]
  no successor, and none required:
    rules: {orphan-replicaset: {requireSuccessor: false}}
    objects: {deployment/web: null}
    plan: [orphan-replicaset delete replicaset/web-1 draining web-1/2]
  the successor is one pod short:
    objects: {deployment/web: {available: 1}}
    plan: [orphan-replicaset report replicaset/web-1 | 1 of the 2]
  a successor is counted once, so two orphans need the pods of both:
    objects: &two {replicaset/web-0: {owners: [], replicas: 1, patch: *front}}
    plan:
      - orphan-replicaset report replicaset/web-0 | 2 of the 3 pods | both it and web-1
      - orphan-replicaset report replicaset/web-1 | 2 of the 3 pods | both it and web-0
  with those, both go:
    objects: {<<: *two, deployment/web: {replicas: 3}}
    plan:
      - orphan-replicaset delete replicaset/web-0 draining web-0/1
      - orphan-replicaset delete replicaset/web-1 draining web-1/2
  an orphan that is kept needs no successor:
    objects: {replicaset/web-0: {owners: [], replicas: 1, keep: true}}
    plan: [orphan-replicaset keep replicaset/web-0, orphan-replicaset delete replicaset/web-1 draining web-1/2]
  one that is being drained still does:
    objects: {pod/web-0-a: {owners: [], draining: web-0/1}}
    plan: [orphan-replicaset report pod/web-0-a | 2 of the 3, orphan-replicaset report replicaset/web-1 | 2 of the 3]
  the successor is being scaled down:
    objects: {deployment/web: {replicas: 1, total: 2, updated: 2, available: 2}}
    plan: [orphan-replicaset report replicaset/web-1 | 1 of the 2]
  the successor is being deleted:
    objects: {deployment/web: {deleted: 1s}}
    plan: [orphan-replicaset report replicaset/web-1]
  the successor is in mid-rollout:
    objects: {deployment/web: {total: 3, updated: 1}}
    plan: [orphan-replicaset report replicaset/web-1 | rollout]
  the successor is behind only one of two Services:
    objects: {service/legacy: {app: web}}
    plan: [orphan-replicaset report replicaset/web-1 | not behind Service legacy]
  a Service without a selector sends nothing:
    objects: {service/legacy: {patch: {spec: {selector: null}}}}
    plan: [orphan-replicaset delete replicaset/web-1 draining web-1/2]
  Services that cannot be read are not absent:
    servicesUnreadable: true
    plan: [orphan-replicaset report replicaset/web-1 | could not be read]
  something else owns it:
    objects: {replicaset/web-1: {owners: ["-", v1 ConfigMap anchor]}}
    plan: [orphan-replicaset report replicaset/web-1 | ConfigMap anchor owns it]

  kept:
    objects: {replicaset/web-1: {keep: true}}
    plan: [orphan-replicaset keep replicaset/web-1 | revkeeper/keep]
  a kept pod protects it:
    objects: {pod/web-1-a: {keep: true}}
    plan: [orphan-replicaset keep replicaset/web-1 | one of its pods]
  terminating:
    objects: {replicaset/web-1: {deleted: 1s}}
    plan: []
  mode off:
    rules: {orphan-replicaset: {mode: off}}
    plan: []

  a drain evicts one pod at a time, with no new wait:
    firstSeen: null
    objects: &drain {replicaset/web-1: null, pod/web-1-p: &left {owners: [], draining: web-1/2}}
    plan: [orphan-replicaset evict pod/web-1-p1, orphan-replicaset report pod/web-1-p2 | after web-1-p1]
  a drain waits for the pod that is leaving:
    objects:
      replicaset/web-1: null
      pod/web-1-p: {<<: *left, count: 1}
      pod/web-1-z: {<<: *left, deleted: -30s}
    plan: [orphan-replicaset report pod/web-1-p1 | after web-1-z]
    lookAgain: 30s
  a drain starts only once every pod is released, or two could go at once:
    objects:
      replicaset/web-1: {owners: [], deleted: 1s}
      pod/web-1-p: {<<: *left, count: 1}
      pod/web-1-a: {draining: web-1/2}
    plan: [orphan-replicaset report pod/web-1-p1 | release web-1-a]
  a pod that something else owns too does not hold a drain up:
    objects:
      replicaset/web-1: null
      pod/web-1-p: {<<: *left, count: 1}
      pod/web-1-a: {draining: web-1/2, owners: ["-", v1 ConfigMap anchor]}
    plan: [orphan-replicaset evict pod/web-1-p1, orphan-pod keep pod/web-1-a | ConfigMap anchor]
  a pod that was adopted in mid-drain and then relabelled is not drained:
    objects:
      replicaset/web-1: null
      deployment/api: {template: 1, app: web, replicas: 0}
      replicaset/api-1: {app: web}
      pod/web-1-p: {<<: *left, count: 1, app: debug}
    plan: [orphan-pod report pod/web-1-p1 would evict]
  a drain stops if the successor falters:
    objects: {replicaset/web-1: null, pod/web-1-p: {<<: *left, count: 1}, deployment/web: {available: 1}}
    plan: [orphan-replicaset report pod/web-1-p1 | 1 of the 2]
  a drain deletes dead pods and passes over kept ones:
    objects:
      replicaset/web-1: null
      pod/web-1-a: {<<: *left, keep: true}
      pod/web-1-b: {<<: *left, died: 1s}
      pod/web-1-p: {<<: *left, count: 1}
    plan:
      - orphan-replicaset keep pod/web-1-a
      - orphan-replicaset delete pod/web-1-b
      - orphan-replicaset evict pod/web-1-p1
  a drain stops in report mode:
    rules: null
    objects: *drain
    plan: [orphan-replicaset report pod/web-1-p1 would evict, orphan-replicaset report pod/web-1-p2]
  a drain ends if a ReplicaSet would adopt the pods:
    objects:
      replicaset/web-1: null
      pod/web-1-p: {<<: *left, count: 1}
      replicaset/rescue: {app: web}
    plan: [orphan-pod keep pod/web-1-p1 | would adopt]
  the annotation means nothing on a pod that has an owner:
    rules: {orphan-replicaset: {after: 2h}}
    objects: {pod/web-1-p: {draining: web-1/2}}
    plan: [orphan-replicaset report replicaset/web-1 would delete in 1h]
