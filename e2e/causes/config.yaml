# Images, config and volumes.
image-tag-is-wrong:
  good: [{}]
  bad: {container: {image: "web:broken"}}
  waits: ImagePullBackOff
  says: ["web:broken", not found]
  wayBack: true
image-name-is-invalid:
  good: [{}]
  bad: {container: {image: "Web Shop:2"}}
  waits: InvalidImageName
  says: ["Web Shop:2", no valid image name]
  wayBack: true
image-is-never-pulled:
  bad: {container: {image: "local:7", imagePullPolicy: Never}}
  waits: ErrImageNeverPull
  says: ["local:7", imagePullPolicy]
registry-is-down:
  good: [{}]
  bad: {container: {image: "127.0.0.1:1/shop/web:2"}}
  waits: ImagePullBackOff
  says: ["registry 127.0.0.1:1", connection refused]
  wayBack: true
pull-secret-is-missing:
  bad: {container: {image: "private:broken"}, pod: {imagePullSecrets: [{name: registry-login}]}}
  waits: ImagePullBackOff
  shows: [FailedToRetrieveImagePullSecret]
  says: [pull secret registry-login does not exist]
secret-is-missing:
  good: [{}]
  bad: {container: {envFrom: [{secretRef: {name: db-login}}]}}
  waits: CreateContainerConfigError
  says: [create Secret db-login]
  wayBack: true
secret-was-deleted:
  objects: [{apiVersion: v1, kind: Secret, metadata: {name: db-login}, stringData: {password: a}}, {apiVersion: v1, kind: Secret, metadata: {name: other}}]
  good: [{container: {envFrom: [{secretRef: {name: db-login}}]}}]
  after: k delete secret db-login; k set image deployment/web app=web:2
  waits: CreateContainerConfigError
  says: [create Secret db-login]
  wayBack: false
secret-was-deleted-under-running-pods:
  objects: [{apiVersion: v1, kind: Secret, metadata: {name: db-login}, stringData: {password: a}}, {apiVersion: v1, kind: Secret, metadata: {name: other}}]
  good: [{container: {envFrom: [{secretRef: {name: db-login}}]}}]
  after: k delete secret db-login
  says: [Secret db-login, cannot come back]
  wayBack: false
key-is-misspelt:
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: info}}]
  good: [{container: {env: [{name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: level}}}]}}]
  bad: {container: {env: [{name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: levle}}}]}}
  waits: CreateContainerConfigError
  says: [ConfigMap settings has no key levle, level -> levle]
  wayBack: true
mounted-config-map-is-missing:
  bad: {container: {volumeMounts: [{name: c, mountPath: /config}]}, pod: {volumes: [{name: c, configMap: {name: app-config}}]}}
  shows: [FailedMount]
  says: [ConfigMap app-config does not exist]
mounted-key-is-missing:
  objects: [{apiVersion: v1, kind: Secret, metadata: {name: tls}, stringData: {cert: a}}]
  bad: {container: {volumeMounts: [{name: c, mountPath: /tls}]}, pod: {volumes: [{name: c, secret: {secretName: tls, items: [{key: tls.crt, path: crt}]}}]}}
  shows: [non-existent]
  says: [Secret tls has no key tls.crt]
host-path-is-missing:
  good: [{}]
  bad: {container: {volumeMounts: [{name: h, mountPath: /data}]}, pod: {volumes: [{name: h, hostPath: {path: /no/such, type: Directory}}]}}
  shows: [hostPath type check failed]
  says: [/no/such]
  wayBack: true
image-runs-as-root:
  good: [{}]
  bad: {pod: {securityContext: {runAsNonRoot: true}}}
  waits: CreateContainerConfigError
  says: [runAsNonRoot, runAsUser]
  wayBack: true
runtime-is-not-installed:
  objects: [{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandboxed}, handler: runsc}]
  good: [{}]
  bad: {pod: {runtimeClassName: sandboxed}}
  shows: [FailedCreatePodSandBox]
  lasts: 20
  says: [runsc, runtimeClassName]
  wayBack: true
config-broke-and-pods-were-restarted:
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {MODE: fast}}]
  good:
    - {run: '[ "$MODE" = fast ] || { echo "invalid mode $MODE"; exit 1; }; exec serve', container: {envFrom: [{configMapRef: {name: settings}}]}}
    - {container: {image: "web:2"}}
  after: sleep 2; k patch configmap settings -p '{"data":{"MODE":"fsat"}}'; k rollout restart deployment/web
  shows: ['"restartCount":1']
  says: [invalid mode fsat, ConfigMap settings was written, correct ConfigMap settings]
  wayBack: false
secret-broke-and-a-pod-was-lost:
  objects: [{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {PASSWORD: good}}]
  good:
    - {run: '[ "$PASSWORD" = good ] || { echo login refused; exit 1; }; exec serve', container: {envFrom: [{secretRef: {name: login}}]}}
    - {container: {image: "web:2"}}
  after: sleep 8; k patch secret login -p '{"stringData":{"PASSWORD":"bad"}}'; k delete pods --all
  shows: ['"restartCount":1']
  says: [login refused, Secret login was written]
  wayBack: false
storage-class-is-missing:
  objects:
    - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: fast-ssd, resources: {requests: {storage: 1Gi}}}}
  good: [{}]
  bad: {pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
  shows: [ProvisioningFailed, FailedScheduling]
  says: [StorageClass fast-ssd does not exist]
claim-is-missing:
  bad: {pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: dtaa}}]}}
  shows: [FailedScheduling]
  says: [claim dtaa does not exist]
provisioner-is-not-installed:
  kind: StatefulSet
  objects: [{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: block}, provisioner: csi.example.com}]
  bad:
    spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], storageClassName: block, resources: {requests: {storage: 1Gi}}}}]}
  shows: [ExternalProvisioning, FailedScheduling]
  says: [data-web-0, csi.example.com]
