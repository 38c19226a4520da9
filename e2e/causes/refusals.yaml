# What the API server refuses, and old pods that do not go.
quota-is-used-up:
  objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "1"}}}]
  good: [{}]
  bad: {container: {image: "web:2"}}
  shows: [exceeded quota]
  says: ["exceeded quota: team", maxUnavailable 1]
  wayBack: false
quota-wants-limits:
  objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {limits.memory: 1Gi}}}]
  good: [{container: {resources: {limits: {memory: 64Mi}}}}]
  bad: {container: {resources: null}}
  shows: [must specify]
  says: [must specify limits.memory, memory limit was removed]
  wayBack: true
quota-was-raised:
  objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: "0"}}}]
  before: k wait resourcequota/team --for=jsonpath={.status.used.pods}=0
  bad: {}
  after: sleep 45; k patch resourcequota team -p '{"spec":{"hard":{"pods":"5"}}}'
  shows: [exceeded quota]
  says: [quota team has room]
  never: [raise ResourceQuota]
limit-range-default-is-below-the-request:
  objects: [{apiVersion: v1, kind: LimitRange, metadata: {name: defaults}, spec: {limits: [{type: Container, default: {memory: 64Mi}}]}}]
  good: [{}]
  bad: {container: {resources: {requests: {memory: 128Mi}}}}
  shows: [less than or equal]
  says: [LimitRange defaults, 64Mi, 128Mi]
  wayBack: true
limit-range-has-a-maximum:
  kind: DaemonSet
  objects: [{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: Container, max: {memory: 100Mi}}]}}]
  good: [{}]
  bad: {container: {resources: {limits: {memory: 1Gi}}}}
  shows: [maximum memory]
  says: [LimitRange small, 100Mi]
  wayBack: true
pod-security-refuses:
  good: [{}]
  before: kubectl label namespace $NS pod-security.kubernetes.io/enforce=baseline
  bad: {container: {securityContext: {capabilities: {add: [NET_ADMIN]}}}}
  shows: [violates PodSecurity]
  says: [PodSecurity, NET_ADMIN]
  wayBack: true
service-account-is-missing:
  good: [{}]
  bad: {pod: {serviceAccountName: worker}}
  shows: [FailedCreate]
  says: [ServiceAccount worker does not exist]
priority-class-is-missing:
  kind: StatefulSet
  bad: {pod: {priorityClassName: gold}}
  shows: [FailedCreate]
  says: [PriorityClass gold does not exist]
statefulset-name-is-too-long:
  kind: StatefulSet
  bad: {metadata: {name: web-of-the-shop-with-a-very-long-release-name-in-front-x}}
  asks: statefulset/web-of-the-shop-with-a-very-long-release-name-in-front-x
  shows: [FailedCreate]
  says: [name is too long, 52 characters]
  never: [change the template]
webhook-is-down:
  good: [{}]
  before: &injector >-
    k create service clusterip injector --tcp=443;
    echo '{"apiVersion":"admissionregistration.k8s.io/v1","kind":"MutatingWebhookConfiguration","metadata":{"name":"'$NS'"},
    "webhooks":[{"name":"injector.mesh.example.com","clientConfig":{"service":{"namespace":"'$NS'","name":"injector"}},
    "namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"'$NS'"}},"timeoutSeconds":2,
    "rules":[{"apiGroups":[""],"apiVersions":["v1"],"resources":["pods"],"operations":["CREATE"]}],
    "sideEffects":"None","admissionReviewVersions":["v1"]}]}' | kubectl create -f -;
    while k run probe --image=a --dry-run=server; do sleep 1; done
  bad: {container: {image: "web:2"}}
  shows: [failed calling webhook]
  says: [injector.mesh.example.com, Service injector]
  never: [change the template]
  wayBack: false
policy-denies:
  objects:
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata: {name: no-latest}
      spec:
        matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
        validations: [{expression: "!object.spec.containers[0].image.endsWith(':latest')", message: pin the tag}]
    - apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicyBinding
      metadata: {name: no-latest}
      spec: {policyName: no-latest, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}}
  good: [{}]
  before: while k run probe --image=a:latest --dry-run=server; do sleep 1; done
  bad: {container: {image: "web:latest"}}
  shows: [pin the tag]
  says: [no-latest, pin the tag]
  wayBack: true
finalizer-holds-a-pod:
  kind: StatefulSet
  good: [{}]
  before: k patch pod web-0 -p '{"metadata":{"finalizers":["queue.example.com/managed"]}}'
  bad: {container: {image: "web:2"}}
  shows: [deletionTimestamp]
  lasts: 40
  says: [finalizer queue.example.com/managed]
  wayBack: false
pre-stop-hook-is-slow:
  kind: StatefulSet
  good: [{container: {lifecycle: {preStop: {exec: {command: [sleep, "70"]}}}}, pod: {terminationGracePeriodSeconds: 1800}}]
  bad: {container: {image: "web:2"}}
  shows: [deletionTimestamp]
  says: [preStop hook, 30m]
  wayBack: false
two-budgets-hold-a-restart:
  objects:
    - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}
    - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: default-budget}, spec: {minAvailable: 1, selector: {}}}
  good: [{spec: {replicas: 2}}]
  after: sleep 35; k label deployment web revkeeper/restart-before=$(($(date +%s) - 1))
  says: [default-budget]
