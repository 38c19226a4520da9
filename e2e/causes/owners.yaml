# StatefulSets, DaemonSets, Jobs and Services, and the tools that keep a manifest.
statefulset-crashes:
  kind: StatefulSet
  good: [{spec: {replicas: 2}}]
  bad: {run: echo unknown flag --foo; exit 2}
  shows: ['"restartCount":1']
  says: [unknown flag --foo, delete pod/web-1]
  wayBack: true
statefulset-has-two-broken-pods:
  kind: StatefulSet
  good: [{spec: {replicas: 2}}]
  bad: {run: 'serve & sleep 25; echo index is corrupt; exit 1'}
  after: k rollout status statefulset/web --timeout=110s
  shows: ['"restartCount":2']
  says: [index is corrupt, delete pod/web-0 pod/web-1]
  wayBack: true
parallel-statefulset-crashes:
  kind: StatefulSet
  good: [{spec: {replicas: 2, podManagementPolicy: Parallel}}]
  bad: {run: echo bad schema; exit 1}
  shows: ['"restartCount":1']
  says: [bad schema]
  never: [kubectl delete]
  wayBack: true
statefulset-stays-broken-after-a-fix:
  kind: StatefulSet
  good: [{}]
  bad: {container: {image: "web:broken"}}
  after: until k get pods | grep -q Image; do sleep 2; done; k set image statefulset/web app=web:3; sleep 3
  says: [keeps its StatefulSet from going on, kubectl delete pod/web-0]
  wayBack: false
daemonset-crashes:
  kind: DaemonSet
  good: [{run: '[ -d "$STATE" ] || { echo "STATE is no directory"; exit 1; }; exec serve', container: {env: [{name: STATE, value: /bin}]}}]
  bad: {container: {env: [{name: STATE, value: /var/agent}]}}
  shows: ['"restartCount":1']
  says: [STATE is no directory, env STATE was changed, correct env STATE]
  never: [/var/agent]
  wayBack: true
daemonset-matches-no-node:
  kind: DaemonSet
  bad: {pod: {nodeSelector: {pool: gpu}}}
  after: k wait daemonset/web --for=jsonpath={.status.observedGeneration}=1
  says: [matches no node]
daemonset-selector-is-misspelt:
  kind: DaemonSet
  good: [{}]
  bad: {pod: {nodeSelector: {rol: typo}}}
  after: k wait daemonset/web --for=jsonpath={.status.desiredNumberScheduled}=0
  says: [matches no node, nodeSelector]
  wayBack: true
daemonset-breaks-after-a-rollback:
  kind: DaemonSet
  good: [{}]
  before: >-
    sleep 2; k set image daemonset/web app=other:broken; sleep 5; k rollout undo daemonset/web; k rollout status daemonset/web --timeout=100s
  after: k set image daemonset/web app=web:broken
  shows: ['pulling image \"web:broken']
  says: ["web:1 -> web:broken", --to-revision=3]
  wayBack: true
config-breaks-after-a-rollback:
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: good}}]
  good: [{run: '[ $MODE = good ] || { echo "unknown mode $MODE"; exit 1; }; exec serve', container: {envFrom: [{configMapRef: {name: settings}}]}}]
  before: >-
    sleep 2; k set image deployment/web app=web:2; k rollout status deployment/web; k rollout undo deployment/web; k rollout status deployment/web
  after: sleep 6; k patch configmap settings -p '{"data":{"MODE":"bad"}}'; k delete pods --all
  shows: ['"restartCount":2']
  says: [ConfigMap settings was written]
  wayBack: false
undone-revision-holds-the-quota:
  objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "2"}}}]
  good: [{}]
  bad: {container: {image: "web:broken"}}
  after: sleep 5; k scale deployment/web --replicas=2; sleep 3; k rollout undo deployment/web; sleep 3
  waits: ImagePullBackOff
  shows: [exceeded quota]
  says: [broken pods of revision 2]
job-fails:
  kind: Job
  bad: {run: 'echo "relation orders does not exist"; exit 1', metadata: {annotations: {helm.sh/hook: pre-upgrade}}}
  shows: [BackoffLimitExceeded]
  says: [BackoffLimitExceeded, relation orders does not exist, pre-upgrade hook]
job-runs-out-of-memory:
  kind: Job
  bad: {run: exec dd if=/dev/zero of=/dev/null bs=100M, container: {resources: {limits: {memory: 24Mi}}}}
  shows: [BackoffLimitExceeded]
  says: [memory limit of 24Mi]
job-misses-its-deadline:
  kind: Job
  bad: {run: sleep 999, spec: {activeDeadlineSeconds: 10}}
  shows: [DeadlineExceeded]
  says: [activeDeadlineSeconds of 10s]
job-cannot-pull:
  kind: Job
  bad: {container: {image: "migrate:broken"}}
  waits: ImagePullBackOff
  says: ["migrate:broken", not found]
cron-job-fails:
  kind: CronJob
  bad: {run: 'echo "bucket backups: access denied"; exit 1'}
  shows: [BackoffLimitExceeded]
  says: [access denied, cronjob/web]
service-port-is-wrong:
  objects: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}]
  good: [{}]
  after: k patch service web --type=json -p '[{"op":"replace","path":"/spec/ports/0/targetPort","value":8080}]'
  says: [Service web, targetPort 8080]
service-port-was-renamed:
  objects: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}]
  good: [{}, {container: {ports: [{containerPort: 80, name: web}]}}]
  says: [targetPort http, "80 (web)"]
service-selector-is-misspelt:
  objects: [{apiVersion: v1, kind: Service, metadata: {name: web-svc}, spec: {selector: {app: wbe}, ports: [{port: 80}]}}]
  good: [{}]
  says: [Service web-svc selects none, app=wbe, app=web]
service-lost-its-label:
  objects: [{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {selector: {app: web, tier: front}, ports: [{port: 80}]}}]
  good: [{spec: {template: {metadata: {labels: {tier: front}}}}}, {spec: {template: {metadata: {labels: {tier: null}}}}}]
  says: [Service front selects none, tier=front]
service-selects-a-worker-too:
  objects:
    - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {shop: "yes"}, ports: [{port: 80}]}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: worker}
      spec:
        selector: {matchLabels: {app: worker}}
        template: {metadata: {labels: {app: worker, shop: "yes"}}, spec: {terminationGracePeriodSeconds: 0, containers: [{name: a, image: "worker:1", command: [sleep, "999"]}]}}
  good: [{spec: {template: {metadata: {labels: {shop: "yes"}}}}}]
  says: [Service web also selects, deployment/worker]
helm-upgrade-breaks:
  helm: true
  good: [{}, {container: {image: "web:2"}}]
  before: sleep 2
  bad: {container: {image: "web:broken"}}
  waits: ImagePullBackOff
  says: [helm rollback shop 2]
  never: [rollout undo]
helm-upgrade-breaks-twice:
  helm: true
  good: [{}]
  before: sleep 2
  bad: {run: exit 1}
  after: >-
    sleep 2; chart=$(mktemp -d); mkdir $chart/templates; echo '{apiVersion: v2, name: shop, version: 1.0.0}' >$chart/Chart.yaml;
    helm get manifest shop -n $NS | sed s/web:1/web:2/ >$chart/templates/all.yaml; helm upgrade shop $chart -n $NS; rm -r $chart
  shows: ['"web:2"', '"restartCount":2']
  says: [helm rollback shop 1]
  never: [rollout undo]
helm-upgrade-breaks-the-config:
  helm: true
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: good}}]
  good: [{run: '[ $MODE = good ] || { echo "unknown mode $MODE"; exit 1; }; exec serve', container: {envFrom: [{configMapRef: {name: settings}}]}}]
  after: >-
    sleep 6; chart=$(mktemp -d); mkdir $chart/templates; echo '{apiVersion: v2, name: shop, version: 1.0.0}' >$chart/Chart.yaml;
    helm get manifest shop -n $NS | sed 's/MODE: good/MODE: bad/' >$chart/templates/all.yaml; helm upgrade shop $chart -n $NS; rm -r $chart;
    k delete pods --all
  shows: ['"restartCount":2']
  says: [ConfigMap settings was written, helm rollback shop 1]
helm-upgrade-breaks-the-config-and-the-next-rolls-the-pods:
  helm: true
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: good}}]
  good: [{run: '[ $MODE = good ] || { echo "unknown mode $MODE"; exit 1; }; exec serve', container: {envFrom: [{configMapRef: {name: settings}}]}}]
  after: >-
    chart=$(mktemp -d); mkdir $chart/templates; echo '{apiVersion: v2, name: shop, version: 1.0.0}' >$chart/Chart.yaml;
    for edit in 's/MODE: good/MODE: bad/' s/web:1/web:2/; do
    sleep 6; helm get manifest shop -n $NS | sed "$edit" >$chart/templates/all.yaml; helm upgrade shop $chart -n $NS; done; rm -r $chart
  shows: ['"restartCount":2']
  says: [ConfigMap settings was written, helm rollback shop 1]
  never: [image without this fault, does not undo it]
helm-has-rolled-back:
  helm: true
  good: [{}]
  before: sleep 2
  bad: {container: {image: "web:broken"}}
  after: sleep 5; helm rollback shop 1 -n $NS; k rollout status deployment/web --timeout=100s
  says: [was rolled back, "web:broken"]
argo-cd-has-synced-a-fault:
  good: [{metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:apps/Deployment:shop/web"}}}]
  bad: {container: {image: "web:broken"}}
  waits: ImagePullBackOff
  says: [revert the change in Git, Argo CD]
  never: [rollout undo]
flux-has-synced-a-fault:
  good: [{metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps}}}]
  bad: {run: exit 1}
  shows: ['"restartCount":1']
  says: [revert the change in Git, Kustomization apps]
  never: [rollout undo]
