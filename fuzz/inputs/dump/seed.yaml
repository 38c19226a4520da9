apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata: &m
    annotations: {revkeeper/draining: web-1/2}
    labels:
      pod-template-hash: 7e12345
    name: "web-1-a"
    uid: a
  status:
    message: |
      text
    phase: Running
kind: List
---
{apiVersion: v1, kind: Secret, metadata: {name: db, uid: b}}
