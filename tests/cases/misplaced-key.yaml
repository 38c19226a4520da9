alsoRuns: [misplaced-key]
defaults:
  objects:
    deployment/web: {}
    replicaset/web-1: {}
    replicaset/web-2: {replicas: 2}
    pod/web-2-up: {count: 2}
cases:
  a label where an annotation belongs:
    objects: {deployment/web: {labels: {revkeeper/allow-downtime: "true"}}}
    plan: [misplaced-key report deployment/web | no effect | set revkeeper/allow-downtime as an annotation]
  on the pod template:
    objects: {deployment/web: {patch: {spec: {template: {metadata: {annotations: {revkeeper/on-config-change: evict}}}}}}}
    plan: [misplaced-key report deployment/web | annotation of the pod template]
  misspelt:
    objects: {deployment/web: {annotations: {revkeeper/on-config-chnage: evict}}}
    plan: [misplaced-key report deployment/web | misspelling | revkeeper/on-config-change]
  a misplaced keep still protects:
    rules: {config-change: {mode: off}}
    objects: {deployment/web: {annotations: {revkeeper/keep: "true"}}, pod/web-1-a: {died: 1d}}
    plan: [misplaced-key report deployment/web | still protects, dead-pod keep pod/web-1-a]
  so does a misspelt one on a pod:
    objects: {pod/web-1-a: {died: 1d, labels: {revkeeper.io/keep: "true"}}}
    plan: [misplaced-key report pod/web-1-a | kubectl label pod/web-1-a, dead-pod keep pod/web-1-a]
  keys in their places, and those of others:
    objects: {deployment/web: {labels: {review/keep: "true"}, annotations: {revkeeper/allow-downtime: "true"}}}
    plan: []
