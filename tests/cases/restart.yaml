# The cases are judged at 1780315200.
defaults:
  objects:
    deployment/web: {patch: {metadata: {labels: {revkeeper/restart-before: "1780315100"}}}}
    replicaset/web-2: {replicas: 2}
    pod/web-2-a: {}
    pod/web-2-b: {}
cases:
  one old pod goes at a time:
    plan: [restart evict pod/web-2-b]
  a replacement is never a target:
    objects:
      pod/web-2-b: {age: 10s}
    plan: [restart evict pod/web-2-a]
