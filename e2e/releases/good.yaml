# Releases that `wait` has to pass. `Release` in ../src/gate.rs has the form.
has-no-probe:
  new: {container: {readinessProbe: null}}
  takesLonger: true
starts-in-45s:
  new: {run: sleep 45; exec serve}
crashes-once:
  new: {run: '[ -e /state/ran ] || { touch /state/ran; exit 1; }; exec serve', container: {volumeMounts: [{name: state, mountPath: /state}]}, pod: {volumes: [{name: state, emptyDir: {}}]}}
  isQuick: true
crashes-twice:
  new: {run: 'echo >>/state/runs; [ $(wc -l </state/runs) -gt 2 ] || exit 1; exec serve', container: {volumeMounts: [{name: state, mountPath: /state}]}, pod: {volumes: [{name: state, emptyDir: {}}]}}
secret-is-45s-late:
  new: {container: {envFrom: [{secretRef: {name: db-login}}]}}
  during: sleep 45; k create secret generic db-login --from-literal=password=x
mount-fails-and-the-pull-is-slow:
  new:
    container: {image: "mounting:slow", volumeMounts: [{name: tls, mountPath: /tls}]}
    pod: {volumes: [{name: tls, secret: {secretName: tls}}]}
  during: sleep 20; k create secret generic tls --from-literal=key=x
pull-is-slow:
  new: {container: {image: "large:slow"}, pod: {initContainers: [{name: fetch, image: "larger:slow", command: ["true"]}]}}
service-account-comes-after:
  kind: StatefulSet
  isFirst: true
  new: {pod: {serviceAccountName: db}, run: sleep 35; exec serve}
  during: sleep 1; k create serviceaccount db
has-evicted-pods-and-min-ready-seconds:
  before: >-
    set=$(k get replicaset -o jsonpath='{.items[0].metadata.name}'); uid=$(k get replicaset $set -o jsonpath='{.metadata.uid}');
    for pod in a b c; do
    k run $set-$pod --image=web:1 --labels=pod-template-hash=${set#web-} --overrides='{"spec":{"schedulerName":"none"}}';
    k patch pod $set-$pod --subresource=status -p '{"status":{"phase":"Failed","reason":"Evicted","message":"The node was low on memory."}}';
    k patch pod $set-$pod -p '{"metadata":{"labels":{"app":"web"},"ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"'$set'","uid":"'$uid'","controller":true}]}}';
    done
  new: {spec: {replicas: 3, minReadySeconds: 45}}
  keepsImage: true
quota-has-no-room-for-a-surge:
  old: {spec: {replicas: 2, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 1}}}}
  oldObjects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "2"}}}]
  objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "2"}}}]
  new: {run: sleep 35; exec serve}
  # A ReplicaSet that was refused often tries again only minutes later, unless something touches it.
  during: for round in $(seq 14); do sleep 4; k annotate --overwrite replicasets --all round=$round; done
is-scaled-by-an-autoscaler:
  by: nobody
  new: {spec: {replicas: 1}}
  objects:
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: web}
      spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 3, maxReplicas: 4}
  before: k apply --server-side -f $MANIFEST; k wait deployment/web --for=jsonpath={.spec.replicas}=3 --timeout=100s
webhook-adds-a-container:
  mutatesPods: {op: add, path: /spec/containers/-, value: {name: proxy, image: "proxy:1", command: [sleep, "9999"]}}
webhook-moves-the-image:
  mutatesDeployment: {op: replace, path: /spec/template/spec/containers/0/image, value: "mirror/web:2"}
  isFirst: true
  isQuick: true
webhook-rewrites-a-request:
  mutatesDeployment: {op: add, path: /spec/template/spec/containers/0/resources, value: {requests: {cpu: 5m}}}
  by: kubectl
  new: {container: {resources: {requests: {cpu: 20m}}}}
api-server-restarts:
  new: {run: sleep 20; exec serve}
  restartsApiServer: true
only-its-config-changes:
  hasSidecar: true
  by: kubectl
  old: {metadata: {annotations: {revkeeper/on-config-change: rollout}}, container: {envFrom: [{configMapRef: {name: settings}}]}, run: '[ $MODE != bad ] || { echo "unknown mode $MODE"; exit 1; }; exec serve'}
  oldObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: good}}]
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: better}}]
  keepsImage: true
  says: [revision 2 has 1 of 1 ready]
  takesLonger: true
is-applied-later-from-git:
  by: nobody
  new: {container: {resources: {requests: {cpu: 0.01, memory: 0.5Mi}}, env: [{name: EMPTY, value: ""}]}}
  objects: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}]
  during: sleep 10; k apply --server-side -f $MANIFEST
  says: [not applied yet, revision 2 has 1 of 1 ready]
  takesLonger: true
  isQuick: true
migration-works-the-second-time:
  objects:
    - apiVersion: batch/v1
      kind: Job
      metadata: {name: migrate}
      spec:
        template:
          spec:
            restartPolicy: OnFailure
            volumes: [{name: state, emptyDir: {}}]
            containers:
              - name: app
                image: migrate:1
                command: [sh, -c, 'echo >>/state/runs; [ $(wc -l </state/runs) -gt 2 ]']
                volumeMounts: [{name: state, mountPath: /state}]
  says: [1 of 1 completions]
  takesLonger: true
hook-and-job-delete-themselves:
  objects:
    - {apiVersion: batch/v1, kind: Job, metadata: {name: seed}, spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: "seed:1", command: [sleep, "2"]}]}}}}
    - {apiVersion: batch/v1, kind: Job, metadata: {name: shop-migrate, annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: "migrate:1", command: [sh, -c, 'true']}]}}}}
mends-a-crash-loop:
  old: {run: exit 1}
  isOldBroken: true
  before: k wait pod --all --for=jsonpath={.status.containerStatuses[0].restartCount}=2 --timeout=100s || true
  new: {run: sleep 35; exec serve}
recreates-after-a-slow-shutdown:
  old: {spec: {strategy: {type: Recreate}}, pod: {terminationGracePeriodSeconds: 60}, container: {env: [{name: DRAIN, value: "40"}]}}
statefulset-stops-at-its-partition:
  kind: StatefulSet
  old: {spec: {replicas: 2}}
  new: {spec: {updateStrategy: {rollingUpdate: {partition: 1}}}}
daemonset-waits-in-an-init-container:
  kind: DaemonSet
  new: {pod: {initContainers: [{name: await-db, image: "web:1", command: [sleep, "40"]}]}}
has-idle-services:
  objects:
    - {apiVersion: v1, kind: Service, metadata: {name: web-headless}, spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80, targetPort: 7946}]}}
    - {apiVersion: v1, kind: Service, metadata: {name: preview}, spec: {selector: {app: green}, ports: [{port: 80, targetPort: 80}]}}
    - {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {type: ExternalName, externalName: db.example.com}}
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: green}
      spec:
        replicas: 0
        selector: {matchLabels: {app: green}}
        template: {metadata: {labels: {app: green}}, spec: {containers: [{name: app, image: "web:1"}]}}
  isQuick: true
changes-nothing:
  before: sleep 32
  keepsImage: true
  says: [Nothing was rolled out]
