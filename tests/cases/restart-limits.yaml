# When the restart for a change may begin. It is Monday, 12:00 UTC, and Secret db changed 20 seconds ago.
defaults:
  objects:
    deployment/web: {secrets: [db], annotations: {revkeeper/on-config-change: rollout}}
    replicaset/web-2: {replicas: 2}
    pod/web-2-up: {count: 2}
  config:
    Secret db: {record: v1-k.old.1, digest: new, written: 20s}
  firstSeen: 11s
cases:
  inside the window it begins:
    rules: {config-change: {window: {days: [Mon], from: "12:00", to: "13:00"}}}
    plan: [config-change patch deployment/web | stamped]
    patch: {Secret db: v1-k.new.1, cutoff: 20s, began: 0s, stamp: true}
  outside it, the change is recorded and waits:
    rules: {config-change: {window: {days: [Mon], from: "11:00", to: "12:00"}}}
    plan: [config-change patch deployment/web | waits until 2026-06-08T11:00:00Z | window is closed]
    patch: {Secret db: v1-k.new.1, cutoff: 20s, waits: 6d23h}
  a window that opened yesterday is still open:
    rules: {config-change: {window: {days: [Sunday], from: "22:00", to: "12:01"}}}
    plan: [config-change patch deployment/web | stamped]
  a zone that the caller does not know restarts nothing:
    rules: {config-change: {window: {from: "00:00", to: "24:00", timeZone: Europe/Berlin}}}
    plan: [config-change patch deployment/web | Europe/Berlin | not known]
  an override lifts a window:
    settings:
      rules: {config-change: {window: {from: "02:00", to: "05:00"}}}
      overrides: [{selector: {app: web}, rules: {config-change: {window: none}}}]
    plan: [config-change patch deployment/web | stamped]
  a change that waits is reported with its time, and no pod goes:
    rules: {config-change: {window: {from: "13:00", to: "14:00"}}}
    objects: {deployment/web: {configBefore: 20s, labels: {revkeeper/config-waiting: "1780315190.1780318800"}}}
    config: {Secret db: {record: v1-k.new.1}}
    plan: [config-change report deployment/web in 1h | window is closed]
  from the labels alone, it begins once the window opens:
    rules: {config-change: {window: {from: "12:00", to: "14:00"}}}
    objects: {deployment/web: {configBefore: 20s, labels: {revkeeper/config-waiting: "1780315190.1780315200"}}}
    config: {Secret db: {record: v1-k.new.1}}
    firstSeen: null
    plan: [config-change patch deployment/web | the wait is over | stamped]
    patch: {revkeeper/config-waiting: removed, began: 0s, stamp: true}

  minInterval counts from the start of the last restart:
    rules: {config-change: {minInterval: 1h}}
    objects: {deployment/web: {labels: {revkeeper/config-began: "1780314600"}}}
    plan: [config-change patch deployment/web | waits until 2026-06-01T12:50:01Z | minInterval is 1h]
  the correction of a stalled one does not wait:
    rules: {config-change: {minInterval: 1h}}
    objects:
      deployment/web: {available: 1, labels: {revkeeper/config-began: "1780314600"}}
      pod/web-2-up: {count: 1}
      pod/web-2-new: {age: 9m, waiting: CrashLoopBackOff}
    plan: [config-change patch deployment/web | stamped]
  a replacement that has only just been created is no sign of a stall:
    rules: {config-change: {minInterval: 1h}}
    config: {Secret db: {written: 11s}}
    objects:
      deployment/web: {available: 1, labels: {revkeeper/config-began: "1780315180"}}
      pod/web-2-up: {count: 1}
      pod/web-2-new: {age: 15s, phase: Pending, unready: true}
    plan: [config-change patch deployment/web | minInterval is 1h]
    lookAgain: 5s

  without its turn, the change is recorded and waits:
    rules: {config-change: {maxWorkloads: 5}}
    turn: none
    claims: config-change 5
    plan: [config-change patch deployment/web | in line for a turn]
    patch: {Secret db: v1-k.new.1, cutoff: 20s, waits: 0s}
  with it, it begins:
    rules: {config-change: {maxWorkloads: 5}}
    turn: config-change
    plan: [config-change patch deployment/web | stamped]
    lookAgain: 10m
  an override's limit is a pool of its own:
    settings: {overrides: [{namespaces: [shop], rules: {config-change: {maxWorkloads: 2}}}]}
    turn: config-change
    claims: config-change/0 2
    plan: [config-change patch deployment/web | in line for a turn]
  a requested restart waits for its turn too:
    rules: {restart: {maxWorkloads: 1}, config-change: {mode: "off"}}
    objects: {deployment/web: {restartBefore: 1m}}
    turn: none
    claims: restart 1
    plan: [restart report deployment/web | in line for a turn]
  a change that lets a request go first keeps its turn, or it would ask for it again without end:
    rules: {config-change: {maxWorkloads: 1}}
    objects: {deployment/web: {restartBefore: 1m, configBefore: 20s, annotations: {revkeeper/on-config-change: evict}}}
    config: {Secret db: {record: v1-k.new.1}}
    turn: config-change
    claims: config-change 1 under way
    plan: [restart evict pod/web-2-up2]
    lookAgain: 9m49s
  a paused workload takes none:
    rules: {restart: {maxWorkloads: 1}, config-change: {mode: "off"}}
    objects: {deployment/web: {restartBefore: 1m, paused: true}}
    turn: none
    claims: none
    plan: [restart report deployment/web | paused]
  one that has not advanced for ten minutes gives its turn up:
    rules: {restart: {maxWorkloads: 1}, config-change: {mode: "off"}}
    objects: {deployment/web: {restartBefore: 1h, available: 1}, pod/web-2-up: {count: 1}, pod/web-2-new: {age: 59m, unready: true}}
    firstSeen: 10m
    turn: restart
    claims: none
    plan: [restart report deployment/web | replacement web-2-new is not ready]
  a turn is good for one restart, so that config which keeps changing does not keep it:
    rules: {config-change: {maxWorkloads: 1}}
    turn: config-change under way
    claims: config-change 1
    plan: [config-change patch deployment/web | in line for a turn]
