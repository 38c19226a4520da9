# Which strategy a restart takes. The Deployment has one replica.
defaults:
  objects:
    deployment/web: {replicas: 1, restartBefore: 100s}
    replicaset/web-2: {replicas: 1}
    pod/web-2-a: {readyFor: 1d}
cases:
  a single replica surges:
    plan: [restart patch pod/web-2-a move | serves until it is replaced]
  several surge one at a time, if asked to:
    rules: {restart: {strategy: surge, maxUnavailable: 2}}
    objects: {deployment/web: {replicas: 2}, replicaset/web-2: {replicas: 2}, pod/web-2-b: {readyFor: 1d}}
    plan: [restart patch pod/web-2-b move]
  no surge begins while required config is missing:
    objects: {deployment/web: {secrets: [db]}}
    config: {Secret db: {fault: missing}}
    plan: [restart report deployment/web | Secret db is required and missing]
    lookAgain: 3s
  nor in report mode:
    rules: {restart: {mode: report}}
    plan: [restart report pod/web-2-a would patch]

  # What cannot surge
  Recreate:
    objects: {deployment/web: {recreate: true}}
    plan: [restart report deployment/web | Recreate | --strategy rollout | downtime of any rollout]
  maxSurge 0:
    objects: {deployment/web: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}
    plan: [restart report deployment/web | maxSurge | --strategy rollout]
  the host network:
    objects:
      deployment/web: {patch: {spec: {template: {spec: {hostNetwork: true}}}}}
      replicaset/web-2: {patch: {spec: {template: {spec: {hostNetwork: true}}}}}
    plan: [restart report deployment/web | host network | --strategy rollout]
  a host port:
    objects:
      deployment/web: {patch: {spec: {template: {spec: {initContainers: [{name: proxy, ports: [{hostPort: 443}]}]}}}}}
      replicaset/web-2: {patch: {spec: {template: {spec: {initContainers: [{name: proxy, ports: [{hostPort: 443}]}]}}}}}
    plan: [restart report deployment/web | host port 443]
  several replicas under a hard spread, which would end uneven:
    rules: {restart: {strategy: surge}}
    objects:
      deployment/web: {replicas: 2, patch: &spread {spec: {template: {spec: {topologySpreadConstraints: [{whenUnsatisfiable: DoNotSchedule}]}}}}}
      replicaset/web-2: {replicas: 2, patch: *spread}
      pod/web-2-b: {readyFor: 1d}
    plan: [restart report deployment/web | hard topology spread | --strategy evict]
  an operator that Operator Lifecycle Manager watches:
    objects: {deployment/web: {owners: ["-", operators.coreos.com/v1alpha1 ClusterServiceVersion etcd]}}
    plan: [restart report deployment/web | Operator Lifecycle Manager | --strategy rollout]
  a claim that could not be read:
    objects:
      deployment/web: {patch: {spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}}}}
      replicaset/web-2: {patch: {spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}}}}
    plan: [restart report deployment/web | claim data could not be read]
  a claim for one node:
    objects:
      deployment/web: {patch: {spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}}}}
      replicaset/web-2: {patch: {spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}}}}
    found: [{kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce]}}]
    plan: [restart report deployment/web | claim data is not ReadWriteMany]
  but a claim for many nodes can:
    objects:
      deployment/web: {patch: {spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}}}}
      replicaset/web-2: {patch: {spec: {template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}}}}}
    found: [{kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteMany]}}]
    plan: [restart patch pod/web-2-a move]

  # Rollout
  it stamps the template, and notes the request:
    rules: {restart: {strategy: rollout}}
    plan: [restart patch deployment/web | stamped to start a rollout]
    patch: {restarted: true, stampedFor: 1m40s}
  once, so that a stamp which is reverted is not made again:
    rules: {restart: {strategy: rollout}}
    objects: {deployment/web: {labels: {revkeeper/restart-stamped: "1780315100"}}}
    plan: [restart patch pod/web-2-a move]
  never over a kept pod:
    rules: {restart: {strategy: rollout}}
    objects: {deployment/web: {replicas: 2}, replicaset/web-2: {replicas: 2}, pod/web-2-b: {readyFor: 1d, keep: true}}
    plan: [restart keep pod/web-2-b, restart report deployment/web | revkeeper/keep | strategy evict]

  # Who chooses
  the annotation comes before the settings:
    rules: {restart: {strategy: rollout}}
    objects: {deployment/web: {annotations: {revkeeper/restart-strategy: surge}}}
    plan: [restart patch pod/web-2-a move]
  the request comes before both:
    objects: {deployment/web: {annotations: {revkeeper/restart-strategy: surge}, labels: {revkeeper/restart-with: rollout.1780315100}}}
    plan: [restart patch deployment/web | stamped]
  but not an earlier request:
    objects: {deployment/web: {labels: {revkeeper/restart-with: rollout.1780000000}}}
    plan: [restart patch pod/web-2-a move]
  a misspelt annotation restarts nothing:
    objects: {deployment/web: {annotations: {revkeeper/restart-strategy: Surge}}}
    plan: ["restart report deployment/web | revkeeper/restart-strategy | not auto, evict, surge or rollout"]

  # Overrides
  one for the namespace:
    settings: {overrides: [{namespaces: ["sh*"], rules: {restart: {mode: report}}}]}
    plan: [restart report pod/web-2-a would patch]
  one for another:
    settings: {overrides: [{namespaces: [blog], rules: {restart: {mode: report}}}]}
    plan: [restart patch pod/web-2-a move]
  the later one wins, key by key:
    settings:
      overrides:
        - {namespaces: [shop], rules: {restart: {mode: report, strategy: rollout}}}
        - {selector: {app: web}, rules: {restart: {mode: enforce}}}
    plan: [restart patch deployment/web | stamped]
  namespaces and selector must both fit:
    settings: {overrides: [{namespaces: [shop], selector: {app: db}, rules: {restart: {mode: report}}}]}
    plan: [restart patch pod/web-2-a move]
