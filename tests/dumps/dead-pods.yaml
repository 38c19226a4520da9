apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "2"
    creationTimestamp: "2026-12-25T05:38:43Z"
    generation: 2
    name: web
    namespace: dead-pods
    resourceVersion: "443"
    uid: 3af41cbe-bfc9-43a9-afd6-bac727ab83bd
  spec:
    progressDeadlineSeconds: 600
    replicas: 3
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: app:2
          imagePullPolicy: IfNotPresent
          name: app
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    conditions:
    - lastTransitionTime: "2026-12-25T05:38:43Z"
      lastUpdateTime: "2026-12-25T05:38:44Z"
      message: ReplicaSet "web-f856c7bb" has successfully progressed.
      reason: NewReplicaSetAvailable
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-25T05:38:45Z"
      lastUpdateTime: "2026-12-25T05:38:45Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    observedGeneration: 2
    readyReplicas: 3
    replicas: 3
    updatedReplicas: 3
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "3"
      deployment.kubernetes.io/max-replicas: "4"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T05:38:43Z"
    generation: 4
    labels:
      app: web
      pod-template-hash: 56f8bf5dcc
    name: web-56f8bf5dcc
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 3af41cbe-bfc9-43a9-afd6-bac727ab83bd
    resourceVersion: "400"
    uid: 6e4a9740-7887-4918-9141-1d8da8bddb87
  spec:
    replicas: 0
    selector:
      matchLabels:
        app: web
        pod-template-hash: 56f8bf5dcc
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: 56f8bf5dcc
      spec:
        containers:
        - image: app:1
          imagePullPolicy: IfNotPresent
          name: app
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    observedGeneration: 4
    replicas: 0
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "3"
      deployment.kubernetes.io/max-replicas: "4"
      deployment.kubernetes.io/revision: "2"
    creationTimestamp: "2026-12-25T05:38:44Z"
    generation: 3
    labels:
      app: web
      pod-template-hash: f856c7bb
    name: web-f856c7bb
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 3af41cbe-bfc9-43a9-afd6-bac727ab83bd
    resourceVersion: "441"
    uid: 6b7e76e2-4221-404f-b475-d3df0658c8fd
  spec:
    replicas: 3
    selector:
      matchLabels:
        app: web
        pod-template-hash: f856c7bb
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: f856c7bb
      spec:
        containers:
        - image: app:2
          imagePullPolicy: IfNotPresent
          name: app
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    availableReplicas: 3
    fullyLabeledReplicas: 3
    observedGeneration: 3
    readyReplicas: 3
    replicas: 3
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T05:38:44Z"
    generateName: web-56f8bf5dcc-
    generation: 1
    labels:
      app: web
      pod-template-hash: 56f8bf5dcc
    name: web-56f8bf5dcc-cjmjt
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-56f8bf5dcc
      uid: 6e4a9740-7887-4918-9141-1d8da8bddb87
    resourceVersion: "328"
    uid: 22f37e6f-906a-45e8-acf2-0944efdc29e7
  spec:
    containers:
    - image: app:1
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T05:38:44Z"
      status: "False"
      type: Ready
    phase: Failed
    qosClass: BestEffort
    reason: Evicted
    startTime: "2026-12-25T05:38:44Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T05:38:43Z"
    generateName: web-56f8bf5dcc-
    generation: 1
    labels:
      app: web
      pod-template-hash: 56f8bf5dcc
    name: web-56f8bf5dcc-sntk2
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-56f8bf5dcc
      uid: 6e4a9740-7887-4918-9141-1d8da8bddb87
    resourceVersion: "319"
    uid: 7784822c-55e9-4ec1-aea4-5a39ed67bbc8
  spec:
    containers:
    - image: app:1
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T05:38:43Z"
      status: "False"
      type: Ready
    phase: Failed
    qosClass: BestEffort
    reason: Evicted
    startTime: "2026-12-25T05:38:43Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T05:38:44Z"
    generateName: web-f856c7bb-
    generation: 1
    labels:
      app: web
      pod-template-hash: f856c7bb
    name: web-f856c7bb-7tmb8
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-f856c7bb
      uid: 6b7e76e2-4221-404f-b475-d3df0658c8fd
    resourceVersion: "422"
    uid: 508a9c2a-d0a8-4393-905c-faeaa46381b4
  spec:
    containers:
    - image: app:2
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T05:38:44Z"
      status: "False"
      type: Ready
    phase: Succeeded
    qosClass: BestEffort
    reason: Terminated
    startTime: "2026-12-25T05:38:44Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T05:38:45Z"
    generateName: web-f856c7bb-
    generation: 1
    labels:
      app: web
      pod-template-hash: f856c7bb
    name: web-f856c7bb-9fd65
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-f856c7bb
      uid: 6b7e76e2-4221-404f-b475-d3df0658c8fd
    resourceVersion: "440"
    uid: 47219815-95fd-43e3-86ce-fd83c7a20105
  spec:
    containers:
    - image: app:2
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T05:38:45Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: BestEffort
    startTime: "2026-12-25T05:38:45Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T05:38:44Z"
    generateName: web-f856c7bb-
    generation: 1
    labels:
      app: web
      pod-template-hash: f856c7bb
    name: web-f856c7bb-dvmc9
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-f856c7bb
      uid: 6b7e76e2-4221-404f-b475-d3df0658c8fd
    resourceVersion: "402"
    uid: a5d4704b-ba74-42ba-b26f-540346fb7d9d
  spec:
    containers:
    - image: app:2
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T05:38:44Z"
      status: "False"
      type: Ready
    phase: Failed
    qosClass: BestEffort
    reason: Evicted
    startTime: "2026-12-25T05:38:44Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T05:38:44Z"
    generateName: web-f856c7bb-
    generation: 1
    labels:
      app: web
      pod-template-hash: f856c7bb
    name: web-f856c7bb-jc5qg
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-f856c7bb
      uid: 6b7e76e2-4221-404f-b475-d3df0658c8fd
    resourceVersion: "413"
    uid: a3485ea6-4678-42d1-857b-65f5ff3b4465
  spec:
    containers:
    - image: app:2
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T05:38:44Z"
      status: "False"
      type: Ready
    phase: Failed
    qosClass: BestEffort
    reason: Evicted
    startTime: "2026-12-25T05:38:44Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T05:38:44Z"
    generateName: web-f856c7bb-
    generation: 1
    labels:
      app: web
      pod-template-hash: f856c7bb
    name: web-f856c7bb-kjgpd
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-f856c7bb
      uid: 6b7e76e2-4221-404f-b475-d3df0658c8fd
    resourceVersion: "433"
    uid: 0d7191ed-6258-4473-9022-66aaa4ccaee0
  spec:
    containers:
    - image: app:2
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T05:38:44Z"
      status: "False"
      type: Ready
    phase: Failed
    qosClass: BestEffort
    reason: Evicted
    startTime: "2026-12-25T05:38:44Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T05:38:44Z"
    generateName: web-f856c7bb-
    generation: 1
    labels:
      app: web
      pod-template-hash: f856c7bb
    name: web-f856c7bb-rpvcq
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-f856c7bb
      uid: 6b7e76e2-4221-404f-b475-d3df0658c8fd
    resourceVersion: "388"
    uid: c815d279-a242-48e0-8265-03abb0a28636
  spec:
    containers:
    - image: app:2
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T05:38:44Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: BestEffort
    startTime: "2026-12-25T05:38:44Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T05:38:45Z"
    generateName: web-f856c7bb-
    generation: 1
    labels:
      app: web
      pod-template-hash: f856c7bb
    name: web-f856c7bb-x4dqz
    namespace: dead-pods
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-f856c7bb
      uid: 6b7e76e2-4221-404f-b475-d3df0658c8fd
    resourceVersion: "427"
    uid: 5392c1fb-b43f-4d6e-a3b3-b36878a24965
  spec:
    containers:
    - image: app:2
      imagePullPolicy: IfNotPresent
      name: app
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-1
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T05:38:45Z"
      status: "True"
      type: Ready
    phase: Running
    qosClass: BestEffort
    startTime: "2026-12-25T05:38:45Z"
kind: List
metadata:
  resourceVersion: ""
