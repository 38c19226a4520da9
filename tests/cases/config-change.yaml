# The Secret is as recorded unless a case says otherwise. Pods are 98 days old, at resourceVersion 7.
defaults:
  objects:
    deployment/web: {secrets: [db], annotations: {revkeeper/on-config-change: evict}}
    replicaset/web-2: {replicas: 2}
    pod/web-2-a: {}
    pod/web-2-b: {}
  config:
    Secret db: {record: v1-k.old.1}
  firstSeen: 11s
cases:
  # Records
  unchanged config gives nothing:
    configReads: [Secret db]
    plan: []
  first observed, it records, and sets no cutoff:
    config: {Secret db: {record: null, written: 200d, version: 1}}
    plan: [config-change patch deployment/web | first observed Secret db]
    patch: {Secret db: v1-k.old.1}
  but not before its controller has had the chance to adopt pods:
    objects: {deployment/web: {unobserved: true}}
    config: {Secret db: {record: null, written: 200d, version: 1}}
    plan: []
  nor while its status counts pods that the watch has yet to show:
    objects: {deployment/web: {total: 3}}
    config: {Secret db: {record: null, written: 200d, version: 1}}
    plan: []
  another key counts as first observed:
    config: {Secret db: {record: v1-other.xyz.1, written: 200d, version: 1}}
    plan: [config-change patch deployment/web | first observed]
    patch: {Secret db: v1-k.old.1}
  so is another version of the digest:
    config: {Secret db: {record: v2, written: 200d, version: 1}}
    plan: [config-change patch deployment/web | first observed]
    patch: {Secret db: v1-k.old.1}
  a new reference hides no change in another:
    objects: {deployment/web: {secrets: [db, tls]}}
    config: {Secret db: {digest: new, written: 20s}, Secret tls: {written: 200d, version: 1}}
    plan: [config-change patch deployment/web | Secret db changed]
    patch: {Secret db: v1-k.new.1, Secret tls: v1-k.old.1, cutoff: 20s}
  a reference that has gone is dropped:
    objects: {deployment/web: {labels: {revkeeper/config.00000000aa: v1-k.old.1}}}
    plan: [config-change patch deployment/web | no longer uses]
    patch: {revkeeper/config.00000000aa: removed}
  opting out drops every record, and reads nothing:
    objects:
      deployment/web: {annotations: null, configBefore: 20s, labels: {revkeeper/config.00000000aa: v1-k.old.1}}
    configReads: []
    plan: [config-change patch deployment/web | opted out]
    patch: {revkeeper/config.00000000aa: removed, revkeeper/config-before: removed}
  but a command drops none, since a sidecar may have other settings:
    observed: once
    objects:
      deployment/web: {annotations: {revkeeper/on-config-change: null, reloader.stakater.com/auto: "true"}, labels: {revkeeper/config.00000000aa: v1-k.old.1}}
    plan: []
  a rollback to before the opt-in is a warning:
    objects: &undone
      deployment/web: {annotations: null, template: 2, revision: 4}
      replicaset/web-2: {revision: 4}
      replicaset/web-3: {annotations: {revkeeper/on-config-change: evict}}
    plan: [config-change report deployment/web | rollback from revision 3 | revkeeper/on-config-change]
    severity: warning
  an opt-out by hand after a rollback is not:
    objects: {<<: *undone, replicaset/web-2: {revision: 4, annotations: {revkeeper/on-config-change: evict}}}
    plan: []
  without an opt-in nothing is read:
    objects: {deployment/web: {annotations: null}}
    configReads: []
    plan: []
  nor for a kept workload:
    objects: {deployment/web: {keep: true}}
    configReads: []
    plan: [config-change keep deployment/web]
  other people's labels are left alone, whatever they start with:
    objects:
      deployment/web: {annotations: null, labels: {revkeeper/configured-by: platform, revkeeper/config.owner: shop}}
    plan: []
  also while it has opted in:
    objects: {deployment/web: {labels: {revkeeper/configured-by: platform, revkeeper/config.owner: shop}}}
    plan: []
  a single look does not replace a record that was made with another key:
    observed: once
    config: {Secret db: {record: v1-other.xyz.1}}
    plan: [config-change keep deployment/web | --digest-key-file]
    patch: {}
  but it carries on a restart that is recorded:
    observed: once
    objects: {deployment/web: {configBefore: 20s}}
    config: {Secret db: {record: v1-other.xyz.1}}
    plan: [config-change evict pod/web-2-b, config-change keep deployment/web | digest key]
  a sidecar without its key does not, since it would miss a further change:
    objects: {deployment/web: {configBefore: 20s}}
    config: {Secret db: {record: v1-k.old.1, keyless: true}}
    plan: [config-change keep deployment/web | digest key]
  a dump cannot tell:
    config: null
    plan: [config-change keep deployment/web | only a cluster]

  # With no record
  pods that are older than the last write are reported, and not restarted:
    objects: {pod/web-2-a: {age: 50s}, pod/web-2-b: {age: 9s, version: 9}}
    config: {Secret db: {record: null, written: 20s}}
    plan:
      - config-change patch deployment/web | first observed
      - config-change report deployment/web | 1 pod may have outdated config (web-2-a) | revkeeper restart deployment/web -n shop
    patch: {Secret db: v1-k.old.1, unknownBefore: 49s}
  the report lasts until they have gone:
    objects: {deployment/web: {labels: {revkeeper/config-unknown-before: "1780315000"}}, pod/web-2-b: {age: 9s}}
    plan: [config-change report deployment/web | 1 pod may have outdated config (web-2-a)]
  a write that left no time shows in the resourceVersions:
    config: {Secret db: {record: null, written: 200d}}
    plan: [config-change patch deployment/web, config-change report deployment/web | 2 pods may have outdated config]
  a later write to its metadata is no reason to doubt:
    config: {Secret db: {record: null, written: 200d, touched: 20s}}
    plan: [config-change patch deployment/web | first observed]
  nor is a required object that the pods have waited for:
    objects: {pod/web-2-a: {readyFor: 19s, version: 9}, pod/web-2-b: {unready: true}}
    config: {Secret db: {record: null, written: 20s, created: 20s}}
    plan: [config-change patch deployment/web | first observed]
  unless they ran before it was made, with one that it replaced:
    objects: {pod/web-2-a: {readyFor: 1h, version: 9}, pod/web-2-b: {unready: true}}
    config: {Secret db: {record: null, written: 20s, created: 20s}}
    plan: [config-change patch deployment/web, config-change report deployment/web | (web-2-a)]
    patch: {Secret db: v1-k.old.1, pod/web-2-a: unknown}

  # A record that another tool wrote
  it still shows a change, to the pods from before that:
    objects: {deployment/web: {copied: 1d}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | will be evicted]
    patch: {Secret db: v1-k.new.1, cutoff: 20s}
  a removed key is not taken as removed just now:
    objects: {deployment/web: {copied: 1h}, pod/web-2-a: {age: 50m, version: 9}, pod/web-2-b: {age: 50m, version: 9}}
    config: {Secret db: {record: v1-k.old.2, digest: new, written: 9d}}
    plan: [config-change patch deployment/web | nothing is restarted]
    patch: {Secret db: v1-k.new.1, cutoff: 9d, unknownBefore: 49m59s}

  # Gathering changes
  a change waits for the debounce, plus the second that times are cut to:
    config: {Secret db: {digest: new, written: 20s}}
    firstSeen: 10s
    plan: [config-change report deployment/web would patch in 1s | being gathered]
  a sidecar notes it at once, for those who cannot read the config:
    config: {Secret db: {digest: new, written: 1s}}
    firstSeen: null
    turn: none
    plan: [config-change patch deployment/web | is changing, config-change report deployment/web would patch in 11s]
    patch: {changing: true}
  that note outlasts the timers, which a broken watch loses:
    rules: {config-change: {waveAndReloader: true}}
    objects: {deployment/web: {annotations: {deployment.reloader.stakater.com/pause-period: 75s}}}
    config: {Secret db: {digest: new, written: 70s, changing: 70s}}
    firstSeen: null
    plan: [config-change report deployment/web would patch in 6s]
  a note from before the last write still lets that write date the change:
    config: {Secret db: {digest: new, written: 50s, changing: 70s, labelled: 30s}}
    plan: [config-change patch deployment/web | will be evicted]
    patch: {Secret db: v1-k.new.1, cutoff: 50s, revkeeper/config-changing.20f7494def: removed}
  a note from after it does not:
    config: {Secret db: {digest: new, written: 50s, changing: 40s, labelled: 30s}}
    plan: [config-change patch deployment/web | will be evicted]
    patch: {Secret db: v1-k.new.1, cutoff: 11s, revkeeper/config-changing.20f7494def: removed}
  then it is recorded with the time of the change:
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | will be evicted]
    patch: {Secret db: v1-k.new.1, cutoff: 20s}
  a further change starts the wait again:
    config: {Secret db: {earlierDigest: mid, digest: new, written: 0s}}
    plan: [config-change report deployment/web would patch in 11s]
  but only up to six times the debounce:
    config: {Secret db: {earlierDigest: mid, digest: new, written: 0s}}
    firstSeen: 60s
    plan: [config-change report deployment/web would patch in 1s]
  two changes make one patch, with the later time:
    objects: {deployment/web: {secrets: [db, tls], annotations: {revkeeper/on-config-change: rollout}}}
    config: {Secret db: {digest: new, written: 20s}, Secret tls: {record: v1-k.old.1, digest: new, written: 15s}}
    plan: ["config-change patch deployment/web | Secret db, Secret tls changed | stamped"]
    patch: {Secret db: v1-k.new.1, Secret tls: v1-k.new.1, cutoff: 15s, stamp: true}
  a single look goes by the time of the change, or it would be gathering for ever:
    observed: once
    firstSeen: null
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | will be evicted]
  what blocks a rollout is said while changes are gathered:
    firstSeen: null
    objects: {deployment/web: {paused: true, annotations: {revkeeper/on-config-change: rollout}}}
    config: {Secret db: {digest: new, written: 0s}}
    plan: ["config-change report deployment/web would patch in 11s | will wait: it is paused"]
  so is what blocks an eviction:
    rules: {config-change: {strategy: evict}}
    firstSeen: null
    objects: {deployment/web: {replicas: 1}, pod/web-2-b: null}
    config: {Secret db: {digest: new, written: 0s}}
    plan: [config-change report deployment/web would patch in 11s | evicting its only pod means downtime]
  report mode records nothing:
    rules: {config-change: {mode: report}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change report deployment/web would patch]
    patch: {}

  # The cutoff
  a rollout that has the change is not followed by another:
    objects:
      deployment/web: {annotations: {revkeeper/on-config-change: rollout}}
      pod/web-2-a: {age: 19s, version: 9}
      pod/web-2-b: {age: 19s, version: 9}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | nothing is restarted]
    patch: {Secret db: v1-k.new.1, cutoff: 20s}
    lookAgain: 11s
  nor if its metadata was written to since:
    objects: {pod/web-2-a: {age: 19s}, pod/web-2-b: {age: 19s}}
    config: {Secret db: {digest: new, written: 20s, touched: 15s}}
    plan: [config-change patch deployment/web | nothing is restarted]
    lookAgain: 11s
  but a later write that left no time may have changed the data:
    objects: {pod/web-2-a: {age: 19s}, pod/web-2-b: {age: 9s, version: 9}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | nothing is restarted]
    patch: {Secret db: v1-k.new.1, cutoff: 20s, unknownBefore: 18s}
    lookAgain: 21s
  pods in an etcd of their own, with higher resourceVersions, are still older than the change:
    objects: {pod/web-2-a: {version: 9000}, pod/web-2-b: {version: 9001}}
    createdVersions: true
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | will be evicted | 2 pods]
  and with lower ones, a replacement is not outdated in its turn:
    objects: {pod/web-2-a: {age: 9s}, pod/web-2-b: {age: 8s}}
    createdVersions: true
    config: {Secret db: {digest: new, written: 20s, version: 9000}}
    plan: [config-change patch deployment/web | nothing is restarted]
    patch: {Secret db: v1-k.new.1, cutoff: 20s}
    lookAgain: 21s
  of a pod from the same second that was written to since, nothing can be known:
    objects: {pod/web-2-a: {age: 19s, version: 9}, pod/web-2-b: {age: 20s, version: 9}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | nothing is restarted]
    patch: {Secret db: v1-k.new.1, cutoff: 20s, unknownBefore: 19s}
    lookAgain: 11s
  a pod that was up earlier in the same second is old, and waits while one that may be new could still fail:
    objects: {pod/web-2-a: {age: 20s, version: 9}, pod/web-2-b: {age: 20s}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | 1 pod | web-2-a has not stayed up for 30s]
    patch: {Secret db: v1-k.new.1, cutoff: 20s, unknownBefore: 19s, pod/web-2-b: outdated}
    lookAgain: 10s
  unless pods have an etcd of their own, whose resourceVersions say nothing of the config's:
    objects: {pod/web-2-a: {age: 20s, version: 9001}, pod/web-2-b: {age: 20s}}
    createdVersions: true
    config: {Secret db: {digest: new, written: 20s, version: 9000, separateEtcd: true}}
    plan: [config-change patch deployment/web | nothing is restarted]
    patch: {Secret db: v1-k.new.1, cutoff: 20s, unknownBefore: 19s}
    lookAgain: 10s
  with too many such pods to name, the cutoff takes them:
    objects: {pod/web-2-a: {age: 20s, count: 21}, pod/web-2-b: null, deployment/web: {replicas: 21}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | will be evicted]
    patch: {Secret db: v1-k.new.1, cutoff: 19s}
  no cutoff is written that has not passed:
    rules: {config-change: {debounce: 0s}}
    objects: {pod/web-2-b: {age: 0s}}
    config: {Secret db: {digest: new, written: 0s}}
    firstSeen: 0s
    plan: [config-change patch deployment/web]
    patch: {Secret db: v1-k.new.1, cutoff: 0s, pod/web-2-b: outdated}
  removing a key leaves no time, so it is that of noticing:
    config: {Secret db: {record: v1-k.old.2, digest: new, written: 9d}}
    plan: [config-change patch deployment/web]
    patch: {Secret db: v1-k.new.1, cutoff: 11s}
  a pod that a watch has shown to be older is outdated, though our clock is two seconds behind:
    objects: {pod/web-2-b: {age: 9s}}
    createdVersions: true
    config: {Secret db: {record: v1-k.old.2, digest: new, written: 9d}}
    plan: [config-change patch deployment/web | 2 pods]
    patch: {Secret db: v1-k.new.1, cutoff: 11s, pod/web-2-b: outdated}
  an optional object that goes leaves no time either:
    objects: {deployment/web: {secrets: ["db?"]}}
    config: {Secret db: {fault: missing, digest: nil, keys: 0}}
    plan: [config-change patch deployment/web | will be evicted]
    patch: {Secret db: v1-k.nil.0, cutoff: 11s}
  a cutoff never moves back:
    objects: {deployment/web: {configBefore: 15s}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web]
    patch: {Secret db: v1-k.new.1}

  # Replacing
  pods from before the cutoff are evicted in turn:
    objects: {deployment/web: {configBefore: 20s}}
    plan: [config-change evict pod/web-2-b | when its config changed]
  so is one that a label names:
    objects: {deployment/web: {labels: {revkeeper/config-pod.uid-pod/web-2-a: outdated}}}
    plan: [config-change evict pod/web-2-a | started before its config changed]
  the oldest goes first, so that config that keeps changing reaches every pod:
    objects: {deployment/web: {configBefore: 20s}, pod/web-2-b: {age: 30s}}
    plan: [config-change evict pod/web-2-a]
  those that a reverted stamp leaves surge, since the stamp may have been undone for failing:
    objects: {deployment/web: {configBefore: 20s, annotations: {revkeeper/on-config-change: rollout}}}
    plan: [config-change patch pod/web-2-b move]
  but not while the stamp rolls out:
    objects: {deployment/web: {configBefore: 20s, template: 3, annotations: {revkeeper/on-config-change: rollout}}}
    plan: [config-change report deployment/web | middle of a rollout]
  no stamp replaces again the half of the pods that have the change:
    objects:
      deployment/web: {annotations: {revkeeper/on-config-change: rollout}}
      pod/web-2-a: {age: 50s, readyFor: 45s, version: 9}
    config: {Secret db: {digest: new, written: 60s}}
    plan: [config-change patch deployment/web | 1 pod]
    never: [stamped]
  the correction of config that has stalled a rollout is rolled out:
    objects: &stalled
      deployment/web: {template: 3, total: 3, updated: 1, annotations: {revkeeper/on-config-change: rollout}}
      replicaset/web-3: {replicas: 1, available: 0}
      pod/web-3-a: {age: 5m, unready: true}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | stamped]
  a rollout whose pods have the correction is left to finish:
    objects: {<<: *stalled, pod/web-3-a: {age: 9s, unready: true, version: 9}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | middle of a rollout]
    patch: {Secret db: v1-k.new.1, cutoff: 20s}
    lookAgain: 11s
  under evict, the pod that holds the rollout up goes:
    objects: {<<: *stalled, deployment/web: {template: 3, total: 3, updated: 1, configBefore: 20s}}
    plan: [config-change evict pod/web-3-a]
  but not while the Deployment is paused:
    objects: {<<: *stalled, deployment/web: {template: 3, total: 3, updated: 1, configBefore: 20s, paused: true}}
    plan: [config-change report deployment/web | paused]
  nothing is evicted while another change is being gathered:
    objects: {deployment/web: {configBefore: 20s}}
    config: {Secret db: {digest: new, written: 0s}}
    firstSeen: 0s
    plan: [config-change report deployment/web would patch in 11s]
  a requested restart goes first, so that the limit is not taken twice:
    objects: {deployment/web: {configBefore: 20s, restartBefore: 50s}, pod/web-2-b: {age: 30s}}
    plan: [restart evict pod/web-2-a]
  one that is scheduled for later does not:
    objects: {deployment/web: {configBefore: 20s, restartBefore: -1h}}
    plan: [restart report deployment/web in 1h, config-change evict pod/web-2-b]
  a paused workload is not stamped:
    objects: {deployment/web: {paused: true, annotations: {revkeeper/on-config-change: rollout}}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | paused]
    patch: {Secret db: v1-k.new.1, cutoff: 20s}
  nor one with a kept pod, which a rollout would take too:
    objects: {deployment/web: {annotations: {revkeeper/on-config-change: rollout}}, pod/web-2-a: {keep: true}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change keep pod/web-2-a, config-change patch deployment/web | revkeeper/keep | opt in with evict]
    patch: {Secret db: v1-k.new.1, cutoff: 20s}
  a single replica is stamped:
    objects: {deployment/web: {replicas: 1, annotations: {revkeeper/on-config-change: rollout}}, pod/web-2-b: null}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | stamped]
  and it surges where it would be evicted:
    objects: {deployment/web: {replicas: 1, configBefore: 20s}, pod/web-2-b: null}
    plan: [config-change patch pod/web-2-a move]

  # Missing and unreadable
  a required object that is missing keeps its record, and stops evictions:
    objects: {deployment/web: {configBefore: 20s}}
    config: {Secret db: {fault: missing, digest: nil, keys: 0}}
    plan: [config-change report deployment/web | Secret db is required and missing]
  so does a required key:
    config: {Secret db: {digest: new, lacking: [password]}}
    plan: [config-change report deployment/web | lacks required key password]
  a change in one waits while another is missing:
    objects: {deployment/web: {secrets: [db, tls]}}
    config: {Secret db: {digest: new, written: 20s}, Secret tls: {fault: missing}}
    plan: [config-change report deployment/web | Secret tls is required and missing]
  a refusal is not an absence:
    objects: {deployment/web: {secrets: ["db?"]}}
    config: {Secret db: {fault: forbidden}}
    plan: [config-change report deployment/web | could not be read]
  nor is a watch that is starting:
    config: {Secret db: {fault: pending}}
    plan: [config-change keep deployment/web | has not been read]
  an unreadable opt-in is reported:
    objects: {deployment/web: {annotations: {revkeeper/on-config-change: "yes"}}}
    configReads: []
    plan: [config-change report deployment/web | not rollout or evict]
  so is an unreadable record:
    config: {Secret db: {record: garbage}}
    plan: [config-change report deployment/web | not a record]
  and a truncated one:
    config: {Secret db: {record: v1-k.ol.1}}
    plan: [config-change report deployment/web | not a record]
  and an unreadable cutoff:
    objects: {deployment/web: {labels: {revkeeper/config-before: soon}}}
    plan: [config-change report deployment/web | not a time]

  # Extras, Wave and Reloader
  extras are followed:
    objects: {deployment/web: {annotations: {revkeeper/extra-configmaps: "a, shop/b,", revkeeper/extra-secrets: c}}}
    config: {ConfigMap a: {version: 1}, ConfigMap b: {version: 1}, Secret c: {fault: missing, digest: nil, keys: 0, version: 1}}
    plan: [config-change patch deployment/web | first observed]
    patch: {ConfigMap a: v1-k.old.1, ConfigMap b: v1-k.old.1, Secret c: v1-k.nil.0}
  an extra in another namespace restarts nothing:
    objects: {deployment/web: {annotations: {revkeeper/extra-secrets: bank/db}}}
    configReads: []
    plan: [config-change report deployment/web | not a name in this namespace]
  an extra may widen a reference to one key:
    objects:
      deployment/web:
        secrets: null
        configBefore: 20s
        annotations: {revkeeper/extra-secrets: db}
        patch: {spec: {template: {spec: {volumes: [{secret: {secretName: db, items: [{key: a}]}}]}}}}
      replicaset/web-2: {patch: {spec: {template: {spec: {volumes: [{secret: {secretName: db, items: [{key: a}]}}]}}}}}
    configReads: [Secret db, Secret db exists]
    plan: [config-change evict pod/web-2-b]
  their opt-ins are only reported by default:
    objects: {deployment/web: {annotations: {revkeeper/on-config-change: null, wave.pusher.com/update-on-config-change: "true"}}}
    configReads: []
    plan: [config-change report deployment/web | not honoured | waveAndReloader]
  with the setting they mean rollout:
    rules: {config-change: {waveAndReloader: true}}
    objects: {deployment/web: {annotations: {revkeeper/on-config-change: null, reloader.stakater.com/auto: "true"}}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | stamped]
  but not when they are false:
    rules: {config-change: {waveAndReloader: true}}
    objects: {deployment/web: {annotations: {revkeeper/on-config-change: null, reloader.stakater.com/auto: "false"}}}
    configReads: []
    plan: []
  revkeeper's own opt-in wins:
    rules: {config-change: {waveAndReloader: true}}
    objects: {deployment/web: {annotations: {reloader.stakater.com/auto: "true"}}}
    config: {Secret db: {digest: new, written: 20s}}
    plan: [config-change patch deployment/web | will be evicted]
  what is not honoured is reported, and the rest is followed:
    rules: {config-change: {waveAndReloader: true}}
    objects:
      deployment/web: {annotations: {secretproviderclass.reloader.stakater.com/reload: x, wave.pusher.com/extra-secrets: "bank/db,tls"}}
    config: {Secret tls: {record: v1-k.old.1}}
    configReads: [Secret db, Secret tls]
    plan: [config-change report deployment/web | secretproviderclass.reloader.stakater.com/reload | wave.pusher.com/extra-secrets]

  # A replacement whose config is in doubt
  one that has crashed holds the restart up, whatever room there is:
    rules: {config-change: {maxUnavailable: 2}}
    objects:
      deployment/web: {replicas: 4, configBefore: 2m, stage: 110s, labels: {revkeeper/config-unknown-before: "1780315120"}}
      replicaset/web-2: {replicas: 4}
      pod/web-2-c: {}
      pod/web-2-d: {age: 89s, readyFor: 1s, crashed: 2 2s}
    plan:
      - config-change report deployment/web | may have outdated config
      - config-change report deployment/web | replacement web-2-d has crashed
    lookAgain: 7s
