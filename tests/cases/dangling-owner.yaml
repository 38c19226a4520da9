defaults:
  coverage: cluster
  absent: [web, web-1]
  firstSeen: 10m
  rules: {dangling-owner: {mode: enforce}}
  objects:
    replicaset/web-2: {replicas: 1}
    pod/web-2-a: {}
cases:
  by default it is reported:
    rules: null
    plan: [dangling-owner report replicaset/web-2 would delete | Deployment web | garbage collector]
  enforced, the ReplicaSet goes before its pods, ten minutes after it was first observed:
    plan: [dangling-owner delete replicaset/web-2]
  a second earlier it waits:
    firstSeen: 9m59s
    plan: [dangling-owner report replicaset/web-2 would delete in 1s]
  a live pod leaves by eviction, and a dead one by deletion:
    objects: {replicaset/web-2: null, pod/web-2-a: null, pod/web-1-a: {}, pod/web-1-b: {died: 1s}}
    plan: [dangling-owner evict pod/web-1-a, dangling-owner delete pod/web-1-b]
  the owner was made again with another UID:
    objects: {deployment/web: {patch: {metadata: {uid: new}}}}
    plan: [dangling-owner delete replicaset/web-2]
  no live read, no finding:
    absent: []
    plan: [unknown replicaset/web-2]
  a complete dump stands in for the read:
    coverage: complete
    absent: []
    plan: [dangling-owner delete replicaset/web-2]
  a second owner may still exist:
    objects: {replicaset/web-2: {owners: [apps/v1 Deployment web, v1 ConfigMap anchor]}}
    plan: [unknown replicaset/web-2 | ConfigMap anchor]
  a complete dump does not vouch for a second owner:
    coverage: complete
    absent: []
    objects: {replicaset/web-2: {owners: [apps/v1 Deployment web, v1 ConfigMap anchor]}}
    plan: [unknown replicaset/web-2 | ConfigMap anchor]
  both owners are gone:
    absent: [web, other]
    objects: {replicaset/web-2: {owners: [apps/v1 Deployment web, apps/v1 Deployment other]}}
    plan: [dangling-owner delete replicaset/web-2]
  a pod that no Deployment made is only reported:
    objects: {replicaset/web-2: null, pod/web-2-a: null, pod/solo: {owners: [apps/v1 ReplicaSet web-1]}}
    plan: [dangling-owner report pod/solo]
  terminating:
    objects: {replicaset/web-2: {deleted: 1s}, pod/web-1-a: {deleted: -30s}}
    plan: []
    lookAgain: 30s
  kept:
    objects: {replicaset/web-2: {keep: true}, pod/web-1-a: {keep: true}}
    plan: [dangling-owner keep replicaset/web-2, dangling-owner keep pod/web-1-a]
  a kept pod protects its ReplicaSet:
    objects: {pod/web-2-a: {keep: true}}
    plan: [dangling-owner keep replicaset/web-2 | one of its pods]
  mode off:
    rules: {dangling-owner: {mode: off}}
    plan: []
