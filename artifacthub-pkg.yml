# Generated from policy-metadata.yml.
# `make push` leaves a copy in dist/ that says where to pull from.
annotations:
  kubewarden/contextAwareResources: |
    - apiVersion: apps/v1
      kind: Deployment
    - apiVersion: apps/v1
      kind: ReplicaSet
  kubewarden/mutation: "false"
  kubewarden/resources: Pod, ReplicaSet
  kubewarden/rules: |
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
    - apiGroups:
      - apps
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - replicasets
    - apiGroups:
      - apps
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - replicasets/scale
createdAt: "2026-12-25T07:31:58Z"
description: >-
  Keeps retired Deployment revisions from coming back, and finds what they leave
  behind
displayName: revkeeper
keywords:
- deployment
- replicaset
- revision
- owner
- cleanup
license: Apache-2.0
name: revkeeper
version: "0.1.0"
