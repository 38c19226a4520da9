alsoRuns: [outdated-pods]
defaults:
  objects:
    statefulset/db: {onDelete: true, updated: 0}
    pod/db-0: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "1"}}
    pod/db-1: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "1"}}
cases:
  one finding for the workload:
    plan: [outdated-pods report statefulset/db | 2 pods | kubectl delete pod/db-1 -n shop]
  all have been replaced, though the status names an older current revision:
    objects:
      pod/db-0: {labels: {controller-revision-hash: "2"}}
      pod/db-1: {labels: {controller-revision-hash: "2"}}
    plan: []
  a rolling update replaces them by itself:
    objects: {statefulset/db: {onDelete: false}}
    plan: []
  kept:
    objects: {statefulset/db: {keep: true}}
    plan: [outdated-pods keep statefulset/db]
  a namespace that a pattern excludes:
    settings: {excludeNamespaces: ["sh*"]}
    plan: []
