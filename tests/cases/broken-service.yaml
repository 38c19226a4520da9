alsoRuns: [broken-service]
defaults:
  firstSeen: 3m
  objects:
    deployment/web: {container: {ports: [{containerPort: 8080, name: http}]}}
    replicaset/web-2: {replicas: 2}
    pod/web-2-a: {count: 2}
    service/web: {patch: {spec: {ports: [{port: 80, targetPort: 8080}]}}}
cases:
  a Service that fits:
    plan: []
  its selector is misspelt:
    objects: {service/web: {app: wbe}}
    plan: [broken-service report deployment/web | Service web selects none of its pods | app=wbe | app=web]
  it waits, since the two are applied one after the other:
    firstSeen: null
    objects: {service/web: {app: wbe}}
    plan: [broken-service report deployment/web in 2m]
  a dump that may lack pods does not show that it selects none:
    coverage: partial
    objects: {service/web: {app: wbe}}
    plan: []
  it selects the other half of a blue-green pair:
    objects: {service/web: {app: green}, deployment/green: {replicas: 0}}
    plan: []
  it selects pods of no workload:
    objects: {service/web: {app: proxy}, pod/proxy: {}}
    plan: []
  one with another name and no pods is not this workload's:
    objects: {service/cache: {}}
    plan: []
  a workload without pods needs no Service:
    objects: {service/web: {app: wbe}, deployment/web: {replicas: 0}, replicaset/web-2: {replicas: 0}, pod/web-2-a: null}
    plan: []
  its target port is not declared:
    objects: {service/web: {patch: {spec: {ports: [{port: 80}]}}}}
    plan: [broken-service report deployment/web | targetPort 80 | 8080 (http) | kubectl patch service/web]
  its main port was renamed, and another still fits:
    objects:
      deployment/web: {container: {ports: [{containerPort: 8080, name: web}, {containerPort: 9090, name: metrics}]}}
      service/web: {patch: {spec: {ports: [{port: 80, targetPort: http}, {port: 9090, targetPort: metrics}]}}}
    plan: [broken-service report deployment/web | targetPort http | targetPort to 8080]
  the only port that is declared is for metrics:
    objects: {deployment/web: {container: {ports: [{containerPort: 9090, name: http-metrics}]}}}
    plan: []
  but an argument names it:
    objects: {deployment/web: {container: {args: ["--listen=:80"]}}, service/web: {patch: {spec: {ports: [{port: 80}]}}}}
    plan: []
  or the pods declare no port at all:
    objects: {deployment/web: {container: null}}
    plan: []
  a port's name has to be declared:
    objects: {deployment/web: {container: null}, service/web: {patch: {spec: {ports: [{port: 80, targetPort: http}]}}}}
    plan: [broken-service report deployment/web | targetPort http | declare no port]
  a headless Service's ports do not matter:
    objects: {service/web: {patch: {spec: {clusterIP: None, ports: [{port: 7946}]}}}}
    plan: []
  under Helm the fix is no command:
    objects:
      deployment/web: {annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: shop}}
      service/web: {app: wbe}
    plan: [broken-service report deployment/web | Helm release shop]
    never: [kubectl]
  it also selects a workload without the port:
    objects: {deployment/worker: {app: web}}
    plan: [broken-service report deployment/web | also selects the pods of deployment/worker | no port 8080]
  which does no harm where the port goes by its name:
    objects: {deployment/worker: {app: web}, service/web: {patch: {spec: {ports: [{port: 80, targetPort: http}]}}}}
    plan: []
  a canary has the port:
    objects: {deployment/canary: {app: web, container: {ports: [{containerPort: 8080}]}}}
    plan: []
  the keep label on the Service silences it:
    objects: {service/web: {app: wbe, keep: true}}
    plan: []
  mode off:
    objects: {service/web: {app: wbe}}
    rules: {broken-service: {mode: off}}
    plan: []
