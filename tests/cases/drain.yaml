# Pod a is on node-1, which was cordoned 100 seconds ago.
alsoRuns: [drain]
defaults:
  objects:
    deployment/web: {replicas: 1}
    replicaset/web-2: {replicas: 1}
    pod/web-2-a: {readyFor: 1d}
  cordons: {node-1: 100s}
  rules: {drain: {mode: enforce}}
  found:
    - &tight
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: &one {minAvailable: 1, selector: {}}
      status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}
cases:
  # Which pods a budget holds for good
  by default it only reports:
    rules: {drain: {mode: report}}
    plan: [drain report pod/web-2-a would patch | which is cordoned | wants 1 of 1 pod available | revkeeper restart --node node-1 -n shop]
    severity: warning
  enforced, it surges:
    plan: [drain patch pod/web-2-a move]
    claims: drain 10
  not on a node that is not cordoned:
    cordons: {node-1: "no", node-2: 100s}
    plan: []
  not without a budget:
    found: []
    plan: []
  not before the budget is counted:
    found: [{<<: *tight, status: {disruptionsAllowed: 0}}]
    plan: []
  not where the budget only waits for another pod:
    objects: {deployment/web: {replicas: 2, available: 1}, replicaset/web-2: {replicas: 2, available: 1}, pod/web-2-b: {unready: true, age: 5s, node: node-2}}
    found: [{<<: *tight, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 2}}]
    plan: []
  nor where it waits for another workload's pod:
    found: [{<<: *tight, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 2}}]
    plan: []
  a terminating pod, which the budget counts, is no spare one:
    objects: {pod/web-2-gone: {deleted: -20s, node: node-2}}
    found: [{<<: *tight, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 2}}]
    plan: [drain patch pod/web-2-a move]
    lookAgain: 20s
  maxUnavailable 0 holds each of several, and one surges at a time:
    objects: &three {deployment/web: {replicas: 3}, replicaset/web-2: {replicas: 3}, pod/web-2-b: {readyFor: 1d}, pod/web-2-c: {readyFor: 1d, node: node-2}}
    found: &none-to-spare [{<<: *tight, spec: {maxUnavailable: 0, selector: {}}, status: {disruptionsAllowed: 0, currentHealthy: 3, desiredHealthy: 3, expectedPods: 3}}]
    plan: [drain patch pod/web-2-b move | wants 3 of 3 pods]
  a budget for one pod of several counts only that one:
    objects: {<<: *three, pod/web-2-a: {labels: {role: primary}}}
    found: [{<<: *tight, spec: {minAvailable: 1, selector: {matchLabels: {role: primary}}}}]
    plan: [drain patch pod/web-2-a move]
  a broken pod that its budget refuses is surged, and never evicted:
    objects: &broken {deployment/web: {available: 0}, replicaset/web-2: {available: 0}, pod/web-2-a: {waiting: CrashLoopBackOff}}
    found: [{<<: *tight, spec: {maxUnavailable: 1, selector: {}}, status: {disruptionsAllowed: 0, expectedPods: 1}}]
    plan: [drain patch pod/web-2-a move | it is not ready]
  one that its budget lets go is left to the drain:
    objects: *broken
    found: [{<<: *tight, spec: {<<: *one, unhealthyPodEvictionPolicy: AlwaysAllow}}]
    plan: []

  # What cannot surge is reported
  Recreate:
    objects: {deployment/web: {recreate: true}}
    plan: [drain report deployment/web | its strategy is Recreate | kubectl delete pod/web-2-a -n shop]
    severity: warning
  Recreate with a broken pod:
    objects: {<<: *broken, deployment/web: {recreate: true, available: 0}}
    found: [{<<: *tight, status: {disruptionsAllowed: 0, desiredHealthy: 1, expectedPods: 1}}]
    plan: [drain report deployment/web | its strategy is Recreate | AlwaysAllow]
  a StatefulSet:
    objects: &stateful
      deployment/web: null
      replicaset/web-2: null
      pod/web-2-a: null
      statefulset/db: {replicas: 1}
      pod/db-0: {owners: [apps/v1 StatefulSet db], labels: {controller-revision-hash: "2"}, readyFor: 1d}
    plan: [drain report statefulset/db | only a Deployment can]
  a DaemonSet is not drained:
    objects: &daemon
      deployment/web: null
      replicaset/web-2: null
      pod/web-2-a: null
      daemonset/agent: {replicas: 1}
      pod/agent-a: {owners: [apps/v1 DaemonSet agent], readyFor: 1d}
    plan: []
  a workload that has chosen evictions:
    objects: {deployment/web: {annotations: {revkeeper/restart-strategy: evict}}}
    plan: [drain report deployment/web | its annotation revkeeper/restart-strategy is evict]
  two budgets:
    found: [*tight, {<<: *tight, metadata: {name: all}}]
    plan: [drain report deployment/web | more than one PodDisruptionBudget | one more pod would not let it go]
  a budget that wants more pods than there are:
    found: [{<<: *tight, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 2, expectedPods: 1}}]
    plan: [drain report deployment/web | wants 2 pods | covers only 1 | lower PodDisruptionBudget web]
  a budget that is shared, since a drain could spend its room on another workload's only pod:
    found: &shared [{<<: *tight, status: {disruptionsAllowed: 0, currentHealthy: 2, desiredHealthy: 2, expectedPods: 2}}]
    plan: [drain report deployment/web | covers other workloads too | revkeeper restart --node node-1]
  also one that counts replicas:
    found: [{<<: *tight, spec: {maxUnavailable: 0, selector: {}}, status: {disruptionsAllowed: 0, currentHealthy: 2, desiredHealthy: 2, expectedPods: 2}}]
    plan: [drain report deployment/web | covers other workloads too]
  a paused Deployment:
    objects: {deployment/web: {paused: true}}
    plan: [drain report deployment/web | it is paused]
  the keep label:
    objects: {pod/web-2-a: {keep: true}}
    plan: [drain keep pod/web-2-a]
  it waits for its turn:
    turn: none
    plan: [drain report deployment/web | maxWorkloads is 10]

  # In the middle of the surge
  it goes on although the budget now has room:
    objects: &surging
      deployment/web: {available: 0}
      replicaset/web-2: {available: 0}
      pod/web-2-a: {moved: drain 20s}
      pod/web-2-b: {age: 19s, unready: true, node: node-2}
    found: []
    plan: [drain report pod/web-2-a | web-2-b is not ready]
    claims: drain 10 under way
    lookAgain: 1s
  and although the nodes have not been read:
    objects: *surging
    cordons: {node-1: null}
    plan: [drain report pod/web-2-a | web-2-b is not ready]
    lookAgain: 1s
  an uncordon hands it back:
    objects: *surging
    cordons: {node-1: "no"}
    plan: [drain patch pod/web-2-a back to web-2 removing web-2-b | its node is no longer cordoned]
  a proven replacement ends it:
    objects: &proven {pod/web-2-a: {moved: drain 40s}, pod/web-2-b: {age: 39s, readyFor: 30s, node: node-2}}
    plan: [drain evict pod/web-2-a]
  an old pod on another node proves nothing:
    objects:
      <<: *three
      pod/web-2-a: {moved: drain 20s}
      pod/web-2-b: {readyFor: 1d, node: node-2}
      pod/web-2-d: {age: 19s, readyFor: 10s, node: node-2}
    cordons: {node-1: 200d}
    plan: [drain report pod/web-2-a | web-2-d has not stayed up for 30s]
    lookAgain: 20s
  the drain has evicted it:
    objects: {<<: *proven, pod/web-2-a: {moved: drain 40s, deleted: -20s}}
    plan: []
    lookAgain: 20s
  a replacement on the same node fails it:
    objects: {<<: *surging, pod/web-2-b: {age: 19s, unready: true}}
    plan: [drain patch pod/web-2-a back to web-2 removing web-2-b | its replacement was put on node node-1]
    lookAgain: 1s
  one whose node was cordoned afterwards does not:
    objects: *proven
    cordons: {node-2: 5s}
    plan: [drain evict pod/web-2-a]
  one that cannot start is a warning:
    objects: {<<: *surging, pod/web-2-b: {age: 19s, waiting: ImagePullBackOff, node: node-2}}
    plan: [drain report pod/web-2-a | it is to leave node node-1 | ImagePullBackOff]
    severity: warning
    lookAgain: 9m40s
  a surge that found no node is tried again within a minute:
    objects: {pod/web-2-a: {annotations: {revkeeper/surge: unplaced/1780315110/1780315170/no node}}}
    plan: [drain report deployment/web | no node | make room for it on another node]
    lookAgain: 30s
  one whose replacement failed is not, until the next cordon:
    objects: &failed {pod/web-2-a: {annotations: {revkeeper/surge: failed/1780315110/1780315170/it crashed}}}
    plan: [drain report deployment/web | it crashed]
    lookAgain: 59m30s
  which tries it at once:
    objects: *failed
    cordons: {node-1: 10s}
    plan: [drain patch pod/web-2-a move]

  # Beside other demands
  it goes before a restart whose evictions the same budget refuses:
    objects: {<<: *three, deployment/web: {replicas: 3, restartBefore: 100s}}
    found: *none-to-spare
    plan: [drain patch pod/web-2-b move]
  it starts no pod that is known to fail on changed config, since the drain would evict the one that works:
    objects:
      deployment/web: {secrets: [db], configBefore: 5m, stage: 290s failed, annotations: {revkeeper/on-config-change: evict}}
    config: {Secret db: {record: v1-k.old.1, changed: 5m}}
    plan: [config-change report deployment/web, drain report deployment/web | new pods fail on its changed config]
  a replacement that is the first with changed config takes as long to be proven as any:
    objects:
      deployment/web: {secrets: [db], configBefore: 5m, stage: 290s, annotations: {revkeeper/on-config-change: evict}}
      pod/web-2-a: {moved: drain 20s}
      pod/web-2-b: {age: 19s, readyFor: 10s, node: node-2}
    rules: {drain: {settle: 4s}}
    config: {Secret db: {record: v1-k.old.1, changed: 5m}}
    plan: [drain report pod/web-2-a | has not stayed up for 30s]
    lookAgain: 20s

  # restart --node
  a request surges a single replica that has no budget, whatever the rule's mode:
    nodeRequest: node-1 10s
    rules: {drain: {mode: "off"}}
    found: []
    plan: [restart patch pod/web-2-a move]
  also under a shared budget:
    nodeRequest: node-1 10s
    rules: {drain: {mode: "off"}}
    found: *shared
    plan: [restart patch pod/web-2-a move]
  and one that allows downtime:
    nodeRequest: node-1 10s
    objects: {deployment/web: {annotations: {revkeeper/allow-downtime: "true"}}}
    found: []
    plan: [restart patch pod/web-2-a move]
  and one of several whose replacement could come back to the node:
    nodeRequest: node-1 10s
    objects: {<<: *three, deployment/web: {replicas: 3, patch: &anywhere {spec: {template: {spec: {tolerations: [{operator: Exists}]}}}}}, replicaset/web-2: {replicas: 3, patch: *anywhere}, pod/web-2-b: {readyFor: 1d, notice: 12s}}
    firstSeen: 12s
    found: []
    plan: [restart patch pod/web-2-b move]
  it gives notice before it evicts one of several:
    nodeRequest: node-1 10s
    objects: *three
    found: []
    plan: [restart patch pod/web-2-b notice]
  and waits from when it has seen that, however old the time in it:
    nodeRequest: node-1 40s
    objects: &noticed {<<: *three, pod/web-2-b: {readyFor: 1d, notice: 20s}}
    found: []
    firstSeen: 11s
    plan: [restart report deployment/web | web-2-b has a notice of 12s]
    lookAgain: 1s
  then it evicts:
    nodeRequest: node-1 40s
    objects: *noticed
    found: []
    firstSeen: 12s
    plan: [restart evict pod/web-2-b]
  only that pod, whatever room there is:
    nodeRequest: node-1 40s
    objects: {<<: *noticed, deployment/web: {replicas: 3, annotations: {revkeeper/max-unavailable: "2"}}}
    found: []
    firstSeen: 12s
    plan: [restart evict pod/web-2-b]
  a notice that could lapse before the eviction lands is given again:
    nodeRequest: node-1 100s
    objects: {<<: *three, pod/web-2-b: {readyFor: 1d, notice: 48s}}
    found: []
    firstSeen: 40s
    plan: [restart patch pod/web-2-b notice]
  an earlier notice on another node goes first:
    nodeRequest: node-1 40s
    objects: {<<: *noticed, pod/web-2-c: {readyFor: 1d, node: node-2, notice: 21s}}
    found: []
    firstSeen: 12s
    plan: [restart report deployment/web | notice on pod web-2-c]
    lookAgain: 39s
  a later one does not:
    nodeRequest: node-1 40s
    objects: {<<: *noticed, pod/web-2-c: {readyFor: 1d, node: node-2, notice: 19s}}
    found: []
    firstSeen: 12s
    plan: [restart evict pod/web-2-b]
  a sidecar takes no pod while a notice stands:
    objects: *noticed
    found: *none-to-spare
    plan: [drain report deployment/web | notice on pod web-2-b]
    lookAgain: 40s
  and goes on once it has lapsed:
    objects: {<<: *three, pod/web-2-b: {readyFor: 1d, notice: 60s}}
    found: *none-to-spare
    plan: [drain patch pod/web-2-b move]
  a notice from the future holds nothing up:
    objects: {<<: *three, pod/web-2-b: {readyFor: 1d, notice: -1h}}
    found: *none-to-spare
    plan: [drain patch pod/web-2-b move]
  nor does one on a pod that has gained the keep label:
    nodeRequest: node-1 40s
    objects: {<<: *three, pod/web-2-b: {readyFor: 1d, notice: 20s, keep: true}}
    found: []
    plan: [restart patch pod/web-2-a notice, restart keep pod/web-2-b]
  a pod that is not ready needs none:
    nodeRequest: node-1 10s
    objects: {<<: *three, pod/web-2-b: {waiting: CrashLoopBackOff}}
    found: []
    plan: [restart evict pod/web-2-b]
  it gives notice before it surges one of several too:
    nodeRequest: node-1 10s
    rules: {drain: {mode: "off"}}
    objects: *three
    found: *none-to-spare
    plan: [restart patch pod/web-2-b notice]
  it surges a pod once its eviction is refused:
    nodeRequest: node-1 40s
    objects: *noticed
    found: []
    firstSeen: 13s
    refused: [evict web-2-b 1s]
    plan: [restart patch pod/web-2-b move]
  the next waits until the first replacement is proven:
    nodeRequest: node-1 10s
    objects: {<<: *three, pod/web-2-b: {age: 8s, readyFor: 5s, node: node-2}}
    found: []
    plan: [restart report deployment/web | web-2-b has not stayed up for 30s]
    lookAgain: 25s
  and so does a second run, which takes the latest pod for the first one's replacement:
    nodeRequest: node-1 2s
    objects: {<<: *three, pod/web-2-b: {age: 8s, readyFor: 5s, node: node-2}}
    found: []
    plan: [restart report deployment/web | web-2-b has not stayed up for 30s]
    lookAgain: 25s
  it gives up if that is in a crash loop:
    nodeRequest: node-1 2s
    objects: {<<: *three, pod/web-2-b: {age: 89s, readyFor: 1s, crashed: 3 2s, node: node-2}}
    found: []
    restart: {refused: true}
  and goes on if it is proven:
    nodeRequest: node-1 2s
    objects: {<<: *three, pod/web-2-b: {age: 89s, readyFor: 80s, node: node-2}}
    found: []
    plan: [restart patch pod/web-2-a notice]
  it waits for the proof of a sidecar's replacement, by the labels alone:
    nodeRequest: node-1 2s
    objects:
      deployment/web: {replicas: 2, container: {readinessProbe: {}}, secrets: [db], configBefore: 30s, stage: 18s, annotations: {revkeeper/on-config-change: evict}}
      replicaset/web-2: {replicas: 2}
      pod/web-2-b: {age: 17s, readyFor: 15s, node: node-2}
    config: {Secret db: {record: v1-k.old.1, changed: 30s, keyless: true}}
    found: []
    restart: {waiting: replacement web-2-b has not stayed up for 30s yet}
  a replacement that came to the same node is not replaced in its turn:
    nodeRequest: node-1 100s
    objects: {pod/web-2-a: {age: 50s, readyFor: 45s}}
    found: []
    plan: [restart report deployment/web | in spite of the cordon]
  a request takes no only pod down:
    nodeRequest: node-1 10s
    objects: *stateful
    found: []
    plan: [restart report statefulset/db | evicting its only pod means downtime]
  nor does it stamp a Recreate singleton:
    nodeRequest: node-1 10s
    objects: {deployment/web: {recreate: true, annotations: {revkeeper/allow-downtime: "true"}}}
    found: []
    plan: [restart keep pod/web-2-a | under Recreate]
  it waits for a replacement that has crashed once:
    nodeRequest: node-1 100s
    objects: {<<: *surging, pod/web-2-a: {moved: restart.node 90s}, pod/web-2-b: {age: 89s, readyFor: 1s, crashed: 1 2s, node: node-2}}
    restart: {refused: false}
  and gives up on one in a crash loop:
    nodeRequest: node-1 100s
    objects: {<<: *surging, pod/web-2-a: {moved: restart.node 90s}, pod/web-2-b: {age: 89s, readyFor: 1s, crashed: 3 2s, node: node-2}}
    restart: {refused: true}
  and on a paused Deployment:
    nodeRequest: node-1 10s
    objects: {deployment/web: {paused: true}}
    restart: {refused: true, waiting: it is paused}
  and after ten minutes without progress:
    nodeRequest: node-1 11m
    objects: {deployment/web: {available: 0}, pod/web-2-a: {age: 10m, waiting: ImagePullBackOff, node: node-2}}
    firstSeen: 10m
    restart: {refused: true, outdated: 0}
  it ends with the cordon:
    nodeRequest: node-1 10s
    cordons: {node-1: "no"}
    plan: []
  anyone finishes its surge:
    objects: {<<: *proven, pod/web-2-a: {moved: restart.node 40s}}
    rules: {drain: {mode: report}}
    cordons: {node-1: null}
    plan: [restart evict pod/web-2-a]

  # status --node
  a budget blocks the drain:
    rules: {drain: {mode: report}}
    cordons: {node-1: "no"}
    forecast: node-1 held | wants 1 of 1 pod | kubectl cordon node-1 && revkeeper restart --node node-1
  a single replica without one goes down:
    found: []
    forecast: "node-1 down | start its replacement first: revkeeper restart --node node-1"
  so does one under a budget that others meet:
    found: [{<<: *tight, status: {disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2}}]
    forecast: node-1 down
  and several that are all on the node:
    objects: &pair {deployment/web: {replicas: 2}, replicaset/web-2: {replicas: 2}, pod/web-2-b: {readyFor: 1d}}
    found: []
    forecast: node-1 down | replace them one at a time
  a pod elsewhere that is Ready between crashes meets the budget, and serves nothing:
    objects: {<<: *pair, pod/web-2-b: {readyFor: 1s, crashed: 3 2s, node: node-2}}
    found: [{<<: *tight, status: {disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2}}]
    forecast: node-1 down
  several go down unless their budget keeps one:
    objects: *pair
    found: [{<<: *tight, status: {disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2}}]
    forecast: node-1 evicted | nothing to fix
  which it also does while the other is not ready:
    objects: {<<: *pair, pod/web-2-b: {waiting: ImagePullBackOff, node: node-2}}
    found: [{<<: *tight, status: {disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1, expectedPods: 2}}]
    forecast: node-1 waits | pod web-2-b is not ready
  a paused Deployment is to be resumed, and not taken down:
    objects: {deployment/web: {paused: true}}
    forecast: node-1 held | kubectl rollout resume deployment/web -n shop
  a pod under the keep label is not to be deleted:
    objects: {pod/web-2-a: {keep: true}}
    forecast: node-1 held | remove that label
  a surge that has failed is told of:
    objects: *failed
    forecast: node-1 held | it crashed | once that is mended
  a pod is deleted only from a cordoned node:
    objects: *stateful
    cordons: {node-1: "no"}
    forecast: node-1 held | kubectl cordon node-1 && kubectl delete pod/db-0 -n shop
  pods on other nodes serve on:
    objects: *three
    found: []
    forecast: node-1 evicted | 1 ready pod on other nodes
  a StatefulSet's only pod gets no advice to surge:
    objects: *stateful
    found: []
    forecast: node-1 down | only a Deployment can | drain when it can be down
  a DaemonSet's stays:
    objects: *daemon
    forecast: node-1 stays
  a pod that no budget can count blocks it:
    found: [{<<: *tight, status: {disruptionsAllowed: 0, conditions: [{reason: SyncFailed}]}}]
    forecast: node-1 held | a whole number as minAvailable
  an excluded namespace is left to a rollout:
    settings: {excludeNamespaces: [shop]}
    forecast: node-1 held | excludeNamespaces | kubectl rollout restart deployment/web -n shop
  budgets that were not read make it unknown:
    coverage: partial
    found: []
    forecast: node-1 unknown | if none does, it goes down
