# Releases that `wait` has to fail. `Release` in ../src/gate.rs has the form.
dies-after-1s-without-a-probe:
  new: {run: 'sleep 1; echo "panic: nil map"; exit 2', container: {readinessProbe: null}}
  says: ["panic: nil map", helm rollback shop]
  isCrashLoop: true
dies-after-8s-without-a-probe:
  new: {run: 'sleep 8; echo "panic: nil map"; exit 2', container: {readinessProbe: null}}
  says: ["panic: nil map", helm rollback shop]
  isCrashLoop: true
  isQuick: true
dies-after-16s-without-a-probe:
  new: {run: 'sleep 16; echo "panic: nil map"; exit 2', container: {readinessProbe: null}}
  says: ["panic: nil map", helm rollback shop]
  isCrashLoop: true
dies-after-25s-without-a-probe:
  new: {run: 'sleep 25; echo "panic: nil map"; exit 2', container: {readinessProbe: null}}
  says: ["panic: nil map", helm rollback shop]
  isCrashLoop: true
crashes-at-once:
  old: {run: '[ -n "$QUEUE_URL" ] || { echo "fatal: QUEUE_URL is not set"; exit 2; }; exec serve', container: {env: [{name: QUEUE_URL, value: queue}]}}
  new: {container: {env: null}}
  by: kubectl
  says: ["fatal: QUEUE_URL is not set", env QUEUE_URL was removed, --to-revision=1]
  isCrashLoop: true
dies-just-after-its-probe-has-passed:
  new: {run: 'serve & sleep 2; echo "cannot open the index"; exit 1', container: {readinessProbe: {periodSeconds: 1}}}
  says: [cannot open the index]
  isCrashLoop: true
is-killed-by-its-liveness-probe:
  new: {container: {livenessProbe: {httpGet: {path: /healthz, port: 80}, initialDelaySeconds: 5, periodSeconds: 3}}}
  says: [failed after, "liveness probe (GET :80/healthz)"]
  isCrashLoop: true
runs-out-of-memory:
  new: {run: exec dd if=/dev/zero of=/dev/null bs=100M, container: {resources: {limits: {memory: 24Mi}}}}
  says: [OOMKilled, 24Mi]
  isCrashLoop: true
init-container-fails:
  new: {pod: {initContainers: [{name: migrate, image: "migrate:1", command: [sh, -c, "echo no such table; exit 7"]}]}}
  says: [init container migrate, no such table]
  isCrashLoop: true
statefulset-crashes:
  kind: StatefulSet
  new: {run: echo index is corrupt; exit 1}
  says: [index is corrupt]
  isCrashLoop: true
image-is-missing:
  new: {container: {image: "web:broken"}}
  says: [failed after, "web:broken", not found]
image-name-is-invalid:
  new: {container: {image: "Web Shop"}}
  says: [failed after, no valid image name]
  isQuick: true
secret-never-comes:
  new: {container: {envFrom: [{secretRef: {name: db-login}}]}}
  says: [failed after, create Secret db-login, --grace]
pod-security-refuses:
  before: kubectl label namespace $NS pod-security.kubernetes.io/enforce=baseline
  new: {pod: {hostPID: true}}
  says: [failed after, PodSecurity]
quota-has-no-room:
  oldObjects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "1"}}}]
  objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "1"}}}]
  says: [failed after, exceeded quota]
probe-path-is-wrong:
  new: {container: {readinessProbe: {httpGet: {path: /health}}}}
  says: [timed out, "404"]
daemonset-selector-is-misspelt:
  kind: DaemonSet
  new: {pod: {nodeSelector: {rol: edge}}}
  says: [failed after, matches no node, nodeSelector]
is-never-applied:
  by: nobody
  says: [timed out, "image is web:1, and not web:2"]
removal-is-never-applied:
  by: nobody
  old: {container: {env: [{name: DEBUG, value: "1"}]}}
  new: {container: {env: null}}
  keepsImage: true
  says: [timed out, env is still there]
migration-fails:
  objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: "migrate:1", command: [sh, -c, 'echo "relation orders does not exist"; exit 1']}]}}}}]
  unapplied: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: canary}}]
  says: [relation orders does not exist, "does not judge that kind: rollout/canary"]
  isQuick: true
hook-fails:
  objects: [{apiVersion: batch/v1, kind: Job, metadata: {name: shop-migrate, annotations: {helm.sh/hook: pre-upgrade}}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: "migrate:1", command: [sh, -c, 'echo "lock timeout"; exit 1']}]}}}}]
  byRelease: true
  says: [job/shop-migrate, lock timeout, pre-upgrade hook]
  isQuick: true
service-selects-nothing:
  objects: [{apiVersion: v1, kind: Service, metadata: {name: frontend}, spec: {selector: {app: wbe}, ports: [{port: 80, targetPort: http}]}}]
  says: [failed after, Service frontend selects none of its pods]
  isQuick: true
service-port-is-renamed:
  oldObjects: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}]
  objects: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}]
  new: {container: {ports: [{containerPort: 80, name: web}]}}
  byRelease: true
  says: [failed after, targetPort http]
config-breaks-the-restart:
  hasSidecar: true
  by: kubectl
  old: {metadata: {annotations: {revkeeper/on-config-change: rollout}}, container: {envFrom: [{configMapRef: {name: settings}}]}, run: '[ $MODE != bad ] || { echo "unknown mode $MODE"; exit 1; }; exec serve'}
  oldObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: good}}]
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: bad}}]
  keepsImage: true
  says: [failed after, unknown mode bad]
config-and-image-are-rolled-back:
  hasSidecar: true
  by: kubectl
  old: {metadata: {annotations: {revkeeper/on-config-change: rollout}}, container: {envFrom: [{configMapRef: {name: settings}}]}, run: '[ $MODE != bad ] || { echo "unknown mode $MODE"; exit 1; }; exec serve'}
  oldObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: good}}]
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: better}}]
  new: {container: {image: "web:broken"}}
  during: sleep 18; k rollout undo deployment/web --to-revision=1
  says: [superseded after, "web:broken", not found]
