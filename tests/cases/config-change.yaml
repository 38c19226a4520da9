defaults:
  objects:
    deployment/web: {patch: {metadata: {annotations: {revkeeper/on-config-change: evict}}}}
    replicaset/web-2: {replicas: 2}
    pod/web-2-up: {count: 2}
cases:
  an unreadable opt-in is reported:
    objects:
      deployment/web: {patch: {metadata: {annotations: {revkeeper/on-config-change: "yes"}}}}
    plan: [config-change report deployment/web | not rollout or evict]
