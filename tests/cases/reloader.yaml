# Reloader's annotations under config-change. The pods mount Secret db, which changed 20 seconds ago.
defaults:
  rules: {config-change: {waveAndReloader: true}}
  objects:
    deployment/web: {secrets: [db]}
    replicaset/web-2: {replicas: 2}
    pod/web-2-up: {count: 2}
  config:
    Secret db: {record: v1-k.old.1, digest: new, written: 20s}
  firstSeen: 11s
cases:
  a named list:
    objects:
      deployment/web: {annotations: {secret.reloader.stakater.com/reload: " db ,"}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  a named object need not be referenced, and other references are not followed:
    objects:
      deployment/web: {annotations: {configmap.reloader.stakater.com/reload: flags}}
    config: {ConfigMap flags: {record: v1-k.old.1}}
    configReads: [ConfigMap flags]
    plan: []
  a pattern stands for the names that it matches:
    objects:
      deployment/web: {annotations: {secret.reloader.stakater.com/reload: "d.*"}}
    config: {"Secret d.*": {names: [db]}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  an exclusion beats a pattern:
    objects:
      deployment/web: {annotations: {secret.reloader.stakater.com/reload: "d.*", secrets.exclude.reloader.stakater.com/reload: db}}
    config: {"Secret d.*": {names: [db]}}
    configReads: []
    plan: []
  a bad pattern restarts nothing, not even for the name beside it:
    objects:
      deployment/web: {annotations: {secret.reloader.stakater.com/reload: "tls-(,db"}}
    config: {"Secret tls-(": {fault: unclosed group}}
    plan: [config-change report deployment/web | secret.reloader.stakater.com/reload | tls-( | unclosed group]
  no record is touched until a pattern is answered:
    objects:
      deployment/web: {annotations: {secret.reloader.stakater.com/reload: "tls-.*,db"}}
    plan: [config-change keep deployment/web | tls-.*]
  with the strategy auto the template is left alone:
    rules: {config-change: {strategy: auto}}
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "true"}}
    plan: [config-change patch deployment/web | will be evicted]
  unless nothing else can restart it:
    rules: {config-change: {strategy: auto}}
    objects:
      deployment/web: {replicas: 1, recreate: true, annotations: {reloader.stakater.com/auto: "true"}}
      replicaset/web-2: {replicas: 1}
      pod/web-2-up: {count: 1}
    plan: [config-change patch deployment/web | stamped]
  auto is a Go boolean:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "1"}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  and yes is none:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "yes"}}
    configReads: []
    plan: [config-change report deployment/web | neither true nor false]
  the strategy is named by another annotation:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/rollout-strategy: restart}}
    plan: [config-change report deployment/web | not honoured | revkeeper/restart-strategy]
  typed auto:
    objects:
      deployment/web: {annotations: {secret.reloader.stakater.com/auto: "True"}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  typed auto of the other kind:
    objects:
      deployment/web: {annotations: {configmap.reloader.stakater.com/auto: "true"}}
    configReads: []
    plan: []
  the ways add up:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "false", secret.reloader.stakater.com/reload: db}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  search follows an object that matches:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/search: "true"}}
    config: {Secret db: {matches: true}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  and no other:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/search: "true"}}
    config: {Secret db: {record: null}}
    configReads: [Secret db]
    plan: []
  ignore beats a match:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/search: "true"}}
    config: {Secret db: {record: null, matches: true, ignored: true}}
    plan: []
  ignore beats a name:
    objects:
      deployment/web: {annotations: {secret.reloader.stakater.com/reload: db}}
    config: {Secret db: {record: null, ignored: true}}
    plan: []
  an object that turns to ignore is dropped from the record:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "true"}}
    config: {Secret db: {ignored: true}}
    plan: [config-change patch deployment/web | dropped from its record]
  ignore does not touch revkeeper's own opt-in:
    objects:
      deployment/web: {annotations: {revkeeper/on-config-change: rollout}}
    config: {Secret db: {ignored: true}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  an exclusion beats auto and a name:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "true", secret.reloader.stakater.com/reload: db, secrets.exclude.reloader.stakater.com/reload: "a, db"}}
    configReads: []
    plan: []
  an exclusion is of one kind:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "true", configmaps.exclude.reloader.stakater.com/reload: db}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  the pod template is the fallback:
    objects:
      deployment/web: {annotations: {}, patch: {spec: {template: {metadata: {annotations: {reloader.stakater.com/auto: "true"}}}}}}
      replicaset/web-2: {patch: {spec: {template: {metadata: {annotations: {reloader.stakater.com/auto: "true"}}}}}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  an opt-in on the workload hides it:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "false"}, patch: {spec: {template: {metadata: {annotations: {reloader.stakater.com/auto: "true"}}}}}}
      replicaset/web-2: {patch: {spec: {template: {metadata: {annotations: {reloader.stakater.com/auto: "true"}}}}}}
    configReads: []
    plan: []
  but only for its own kind:
    objects:
      deployment/web: {annotations: {configmap.reloader.stakater.com/auto: "true"}, patch: {spec: {template: {metadata: {annotations: {secret.reloader.stakater.com/reload: db}}}}}}
      replicaset/web-2: {patch: {spec: {template: {metadata: {annotations: {secret.reloader.stakater.com/reload: db}}}}}}
    plan: [config-change patch deployment/web | Secret db changed | stamped]
  a pause period gathers changes from the first:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "true", deployment.reloader.stakater.com/pause-period: 70s}}
    plan: [config-change report deployment/web would patch in 1m | gathered]
  a bad one restarts nothing:
    objects:
      deployment/web: {annotations: {reloader.stakater.com/auto: "true", deployment.reloader.stakater.com/pause-period: soon}}
    plan: [config-change report deployment/web | not a duration]
  without the setting, each form is reported:
    objects:
      deployment/web: {annotations: {secret.reloader.stakater.com/reload: db}}
    rules: {config-change: {waveAndReloader: false}}
    configReads: []
    plan: [config-change report deployment/web | not honoured | waveAndReloader]
  a Deployment that Reloader left paused:
    objects: {deployment/web: {paused: true, annotations: {deployment.reloader.stakater.com/paused-at: "2026-06-01T11:00:00Z"}}}
    plan: [config-change report deployment/web | Reloader has paused it | kubectl rollout resume deployment/web -n shop]
  a pattern that is listed many times is one:
    objects:
      deployment/web: {annotations: {secret.reloader.stakater.com/reload: "d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*,d.*"}}
    config: {"Secret d.*": {names: [db]}}
    plan: [config-change patch deployment/web | Secret db changed]
  the patterns of both kinds count towards the cap:
    objects:
      deployment/web:
        annotations:
          secret.reloader.stakater.com/reload: "a+,b+,c+,d+,e+,f+,g+,h+,i+,j+,k+,l+,m+,n+,o+,p+,q+"
          configmap.reloader.stakater.com/reload: "a+,b+,c+,d+,e+,f+,g+,h+,i+,j+,k+,l+,m+,n+,o+,p+"
    configReads: []
    plan: [config-change report deployment/web | 33 patterns | can have 32 | nothing is restarted]
  auto does not follow a secrets-store volume:
    objects:
      deployment/web:
        secrets: []
        annotations: {reloader.stakater.com/auto: "true"}
        patch: &vault {spec: {template: {spec: {volumes: [{name: v, csi: {volumeAttributes: {secretProviderClass: vault}}}]}}}}
      replicaset/web-2: {patch: *vault}
    plan: [config-change report deployment/web | SecretProviderClass vault | revkeeper does not]
  unless it is excluded, which leaves nothing to report:
    objects:
      deployment/web:
        secrets: []
        annotations: {reloader.stakater.com/auto: "true", secretproviderclasses.exclude.reloader.stakater.com/reload: vault}
        patch: *vault
      replicaset/web-2: {patch: *vault}
    plan: []
  a SecretProviderClass that the pod template names is reported:
    objects:
      deployment/web:
        patch: &named {spec: {template: {metadata: {annotations: {secretproviderclass.reloader.stakater.com/reload: vault}}}}}
      replicaset/web-2: {patch: *named}
    plan: [config-change report deployment/web | secretproviderclass.reloader.stakater.com/reload is not honoured]
