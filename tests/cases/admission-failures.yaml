# Each request would be rejected if nothing went wrong. No reply may quote "hunter2".
defaults:
  objects:
    deployment/web: {}
    replicaset/web-1: {}
    pod/web-1-a: {patch: {spec: {containers: [{env: [{name: PASSWORD, value: hunter2}]}]}}}
  request: create pod/web-1-a
  reads: 0
cases:
  nothing goes wrong: {reply: reject, reads: 2}
  the ReplicaSet is forbidden:
    hostErrors: {replicaset/web-1: "replicasets.apps is forbidden"}
    reply: warn | unchecked | ReplicaSet web-1 | forbidden
    reads: 1
  reading the Deployment times out:
    hostErrors: {deployment/web: deadline has elapsed}
    reply: warn | Deployment web | deadline
    reads: 2
  a failed discovery is not absence:
    hostErrors: {replicaset/web-1: Cannot find resource apps/v1/ReplicaSet}
    reply: warn
    reads: 1
  another object's absence is not this one's:
    hostErrors: {replicaset/web-1: "Cannot find apps/v1/ReplicaSet named 'web-10'"}
    reply: warn
    reads: 1
  the host's error stays text:
    hostErrors: {replicaset/web-1: "a\e[2J\nb"}
    reply: warn | a\u{1b}[2J\nb
    reads: 1
  an owner is unreadable:
    objects: {deployment/web: {patch: {spec: {replicas: hunter2}}}}
    reply: warn | Deployment web | mistyped
    reads: 2
  an owner comes without a UID:
    objects: {replicaset/web-1: {patch: {metadata: {uid: null}}}}
    reply: warn | without a UID
    reads: 1
  the object is unreadable: {requestPatch: {object: {metadata: hunter2}}, reply: warn | the object}
  the object is missing: {requestPatch: {object: null}, reply: warn | no object}
  the operation is missing: {requestPatch: {operation: null}, reply: warn}
  the old object is missing:
    request: update replicaset/web-1 0 1
    requestPatch: {oldObject: null}
    reply: warn | old object
  the settings are invalid:
    rules: {retired-pod: {mode: always}}
    reply: warn | rules.retired-pod.mode
  a kind that no rule concerns: {request: create deployment/web, reply: accept}
  a Pod of another group: {requestPatch: {kind: {group: example.com}}, reply: accept}
