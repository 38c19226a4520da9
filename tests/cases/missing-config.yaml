alsoRuns: [missing-config]
defaults:
  allChecks: true
  config: {Secret db: {fault: missing}}
  objects:
    deployment/web: {secrets: [db]}
    replicaset/web-1: {}
    replicaset/web-2: {replicas: 2}
    pod/web-2-up: {count: 2}
cases:
  only the revision that wants pods is reported:
    plan: [missing-config report replicaset/web-2 | Secret db | cannot come back]
  a healthy workload that nobody asks about costs no read:
    allChecks: false
    configReads: []
    plan: []
  one in trouble does:
    allChecks: false
    objects: {pod/web-2-up: {waiting: CreateContainerConfigError}}
    plan: [missing-config report replicaset/web-2]
  optional:
    objects: {deployment/web: {secrets: ["db?"]}}
    plan: []
  it exists:
    config: {Secret db: {fault: null}}
    plan: []
  it may not be read:
    config: {Secret db: {fault: forbidden}}
    plan: []
  a StatefulSet is its own revision:
    objects: {deployment/web: null, replicaset/web-1: null, replicaset/web-2: null, pod/web-2-up: null, statefulset/db: {secrets: [db]}}
    plan: [missing-config report statefulset/db]
