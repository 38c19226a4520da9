# Pods that find no node.
request-is-larger-than-any-node:
  good: [{}]
  bad: {container: {resources: {requests: {memory: 900Gi}}}}
  shows: [Insufficient memory]
  says: [900Gi, the largest node has]
  never: [preemption, deallocate]
  wayBack: true
no-node-has-the-device:
  bad: {container: {resources: {limits: {example.com/fpga: 1}}}}
  shows: [Insufficient example.com/fpga]
  says: [example.com/fpga, no node has]
node-selector-is-wrong:
  good: [{}]
  bad: {pod: {nodeSelector: {kubernetes.io/os: linus}}}
  shows: [FailedScheduling]
  says: [kubernetes.io/os=linus, they have linux]
  wayBack: true
node-affinity-matches-nothing:
  bad: {pod: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In, values: [ssd]}]}]}}}}}
  shows: [FailedScheduling]
  says: [disk=ssd]
pod-affinity-matches-nothing:
  bad: {pod: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}]}}}}
  shows: [FailedScheduling]
  says: [pod affinity]
scheduler-does-not-exist:
  good: [{}]
  bad: {pod: {schedulerName: volcano}}
  shows: [volcano]
  says: [no scheduler named volcano]
  wayBack: true
scheduling-gate-stays:
  bad: {pod: {schedulingGates: [{name: example.com/quota}]}}
  shows: [SchedulingGated]
  says: [scheduling gate example.com/quota]
old-pod-holds-host-port:
  good: [{container: {ports: [{containerPort: 80, hostPort: 18080}]}}]
  bad: {container: {image: "web:2"}}
  shows: [free ports]
  says: [old pod web-, host port 18080, maxUnavailable 1]
  wayBack: false
old-pod-repels-the-new-one:
  good: [{pod: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}}]
  bad: {container: {image: "web:2"}}
  shows: [anti-affinity]
  says: [old pod web-, anti-affinity, maxUnavailable 1]
  wayBack: false
old-pod-holds-host-network:
  good: [{run: 'mkdir -p /www; touch /www/ready; exec httpd -f -p 18181 -h /www', container: {ports: null, readinessProbe: {httpGet: {port: 18181}, initialDelaySeconds: 8}}, pod: {hostNetwork: true}}]
  bad: {container: {image: "web:2"}}
  shows: ['"restartCount":1']
  says: [old pod web-, host network, Address already in use]
  wayBack: false
old-pod-holds-the-device:
  before: kubectl patch node node-1 --subresource=status -p '{"status":{"capacity":{"example.com/gpu":"1"},"allocatable":{"example.com/gpu":"1"}}}'
  bad: {container: {resources: {limits: {example.com/gpu: 1}}}}
  after: k rollout status deployment/web --timeout=100s; k set image deployment/web app=web:2
  shows: ['"web:2"', Insufficient example.com/gpu]
  says: [old pod web-, example.com/gpu]
  wayBack: false
old-pod-holds-the-claim:
  objects:
    - {apiVersion: v1, kind: PersistentVolume, metadata: {name: single}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOncePod], storageClassName: single, hostPath: {path: /run/single, type: DirectoryOrCreate}}}
    - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOncePod], storageClassName: single, resources: {requests: {storage: 1Gi}}}}
  good: [{pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}]
  bad: {container: {image: "web:2"}}
  shows: [ReadWriteOncePod]
  says: [old pod web-, claim data]
  wayBack: false
pod-was-preempted:
  objects: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}]
  before: kubectl patch node node-1 --subresource=status -p '{"status":{"capacity":{"example.com/seat":"1"},"allocatable":{"example.com/seat":"1"}}}'
  bad: {container: {resources: {limits: {example.com/seat: 1}}}}
  after: >-
    k rollout status deployment/web --timeout=100s;
    k run batch --image=batch:1 --overrides='{"spec":{"priorityClassName":"urgent","containers":[{"name":"a","image":"batch:1","resources":{"limits":{"example.com/seat":1}}}]}}';
    k wait --for=condition=Ready pod/batch --timeout=100s
  shows: [Preempted]
  says: [was preempted by pod batch]
  wayBack: false
node-is-tainted:
  good: [{}]
  before: kubectl taint node node-1 maintenance=true:NoSchedule
  bad: {container: {image: "web:2"}}
  shows: [untolerated taint]
  says: ["maintenance=true:NoSchedule"]
  wayBack: false
  restore: kubectl taint node node-1 maintenance-
node-is-cordoned:
  good: [{}]
  before: kubectl cordon node-1
  bad: {container: {image: "web:2"}}
  shows: [were unschedulable]
  says: [cordoned, node-1]
  wayBack: false
  restore: kubectl uncordon node-1
node-is-down:
  objects: [{apiVersion: v1, kind: Node, metadata: {name: node-2}}]
  before: >-
    kubectl patch node node-2 --subresource=status
    -p '{"status":{"conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":"'$(date -u +%FT%TZ)'"}]}}'
  bad: {pod: {nodeName: node-2, tolerations: [{operator: Exists}]}}
  after: >-
    until pod=$(k get pods -o name | grep .); do sleep 1; done;
    k patch $pod --subresource=status
    -p '{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"},{"type":"ContainersReady","status":"True"}]}}';
    kubectl wait node/node-2 --for=condition=Ready=Unknown --timeout=110s
  shows: [NodeNotReady]
  says: [node node-2 has stopped reporting]
  wayBack: false
  restore: kubectl delete node node-2; k delete deployment web; k delete pods --all --force
