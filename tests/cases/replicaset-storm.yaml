defaults:
  objects:
    deployment/web: {patch: {status: {collisionCount: 5}}}
    replicaset/web-2: {patch: {spec: {template: {spec: {containers: [{name: app, image: "app@sha256:1"}]}}}}}
  request: create replicaset/web-2
  reply: accept
  reads: 1
cases:
  a webhook pins the image (notaryproject/ratify#1593):
    reply: reject | replicaset-storm | Deployment web in spec.containers[app].image | 5 collisions
  a webhook adds an empty object, which Kubernetes tells from none:
    objects:
      replicaset/web-2:
        patch: {spec: {template: {spec: {containers: [{name: app, image: "app:2", securityContext: {}}]}}}}
    reply: reject | spec.containers[app].securityContext
  a webhook adds a password, which is not quoted:
    objects:
      replicaset/web-2:
        patch: {spec: {template: {spec: {containers: [{name: app, image: "app:2", env: [{name: KEY, value: hunter2}]}]}}}}
    reply: reject | spec.containers[app].env[KEY]

  below the count: {objects: {deployment/web: {patch: {status: {collisionCount: 4}}}}}
  no collision at all: {objects: {deployment/web: {patch: null}}}
  a count of one's own: {rules: {replicaset-storm: {collisions: 6}}}
  the webhook is fixed, though the count stays: {objects: {replicaset/web-2: {patch: null}}}
  another spelling of the same quantity:
    objects:
      deployment/web: {patch: {spec: {template: {spec: {overhead: {memory: 1Gi}}}}}}
      replicaset/web-2:
        patch: {spec: {template: {spec: {containers: [{name: app, image: "app:2"}], overhead: {memory: 1024Mi}}}}}
  one that is stored already: {request: stored replicaset/web-2}
  one without an owner: {objects: {replicaset/web-2: {owners: []}}, reads: 0}

  kept through its Deployment: {objects: {deployment/web: {keep: true}}}
  report mode: {rules: {replicaset-storm: {mode: report}}, reply: warn | replicaset-storm}
  mode off: {rules: {replicaset-storm: {mode: off}}}
