# Nothing is wrong in any of these.
scale-up:
  healthy: true
  good: [{container: {readinessProbe: {initialDelaySeconds: 25}}}]
  after: k scale deployment/web --replicas=2; until [ "$(k get pods -o name | wc -l)" = 2 ]; do sleep 1; done
  says: [progressing]
  never: [degraded, "fix:"]
slow-start:
  healthy: true
  good: [{}]
  bad: {run: sleep 70; exec serve}
  shows: [connection refused]
  lasts: 30
  never: ["fix:"]
slow-start-with-a-startup-probe:
  healthy: true
  bad: {run: sleep 170; exec serve, container: {startupProbe: {httpGet: {path: /ready, port: 80}, failureThreshold: 30}}}
  shows: [Startup probe failed]
  lasts: 100
  never: ["fix:"]
blue-green-pair:
  healthy: true
  objects:
    - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web-green}, ports: [{port: 80}]}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web-green}
      spec: &green
        selector: {matchLabels: {app: web-green}}
        template:
          metadata: {labels: {app: web-green, shop: "yes"}}
          spec: {terminationGracePeriodSeconds: 0, containers: [{name: app, image: "web:2", ports: [{containerPort: 80}]}]}
  good: [{}]
  after: k rollout status deployment/web-green --timeout=100s
canary-behind-one-service:
  healthy: true
  objects:
    - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {shop: "yes"}, ports: [{port: 80}]}}
    - {apiVersion: v1, kind: Service, metadata: {name: web-canary}, spec: {selector: {app: web-green}, ports: [{port: 80}]}}
    - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web-canary}, spec: *green}
  good: [{spec: {template: {metadata: {labels: {shop: "yes"}}}}}]
  after: k rollout status deployment/web-canary --timeout=100s
headless-service:
  healthy: true
  kind: StatefulSet
  objects:
    - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, selector: {app: web}, ports: [{port: 7946}]}}
    - {apiVersion: v1, kind: Service, metadata: {name: web-0}, spec: {selector: {statefulset.kubernetes.io/pod-name: web-0}, ports: [{port: 80}]}}
    - {apiVersion: v1, kind: Service, metadata: {name: web-standby}, spec: {selector: {app: web, role: standby}, ports: [{port: 80}]}}
  good: [{}]
port-that-is-not-declared:
  healthy: true
  objects:
    - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: a, port: 80}, {name: b, port: 443, targetPort: https}]}}
    - {apiVersion: v1, kind: Service, metadata: {name: web-metrics}, spec: {selector: {app: web}, ports: [{port: 9102}]}}
  good: [{}]
service-for-a-pod-of-no-workload:
  healthy: true
  objects:
    - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {run: proxy}, ports: [{port: 80}]}}
    - {apiVersion: v1, kind: Pod, metadata: {name: proxy, labels: {run: proxy}}, spec: {terminationGracePeriodSeconds: 0, containers: [{name: a, image: "proxy:1"}]}}
  good: [{}]
scaled-to-zero:
  healthy: true
  objects: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}]
  good: [{}, {spec: {replicas: 0}}]
job-that-completes:
  healthy: true
  kind: Job
  objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: web-green}, spec: *green}]
  bad: {run: "true"}
  after: k wait job/web --for=condition=Complete --timeout=100s
  says: [complete]
one-container-of-a-job-is-done:
  kind: Job
  healthy: true
  bad: {run: sleep 600, pod: {containers: [{name: fetch, image: "web:1", command: ["true"]}]}}
  shows: [Completed]
