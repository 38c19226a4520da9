# Written for the tests and the web UI: owners of many kinds, a shared ConfigMap, a finalizer and a long run of pods.
apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: checkout
    namespace: shop
    uid: deployment-checkout
    creationTimestamp: "2026-11-30T09:00:00Z"
    annotations: {deployment.kubernetes.io/revision: "8"}
  spec:
    replicas: 8
    selector: {matchLabels: {app: checkout}}
    template:
      metadata: {labels: {app: checkout}}
      spec:
        containers:
        - name: checkout
          image: "checkout:2.4"
          resources: {limits: {memory: 1Gi}}
          env: [{name: DB_PASSWORD, value: hunter2}]
  status: {replicas: 8, updatedReplicas: 8, availableReplicas: 8}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: checkout-6d4b9
    namespace: shop
    uid: replicaset-checkout-6d4b9
    creationTimestamp: "2026-12-22T03:00:00Z"
    annotations: {deployment.kubernetes.io/revision: "8"}
    labels: {app: checkout, pod-template-hash: 6d4b9}
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: checkout, uid: deployment-checkout, controller: true, blockOwnerDeletion: true}
  spec:
    replicas: 8
    template:
      metadata: {labels: {app: checkout, pod-template-hash: 6d4b9}}
      spec:
        containers:
        - name: checkout
          image: "checkout:2.4"
          resources: {limits: {memory: 1Gi}}
          env: [{name: DB_PASSWORD, value: hunter2}]
  status: {replicas: 8, availableReplicas: 8}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: checkout-58c7f
    namespace: shop
    uid: replicaset-checkout-58c7f
    creationTimestamp: "2026-12-14T11:20:00Z"
    annotations: {deployment.kubernetes.io/revision: "7"}
    labels: {app: checkout, pod-template-hash: 58c7f}
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: checkout, uid: deployment-checkout, controller: true, blockOwnerDeletion: true}
  spec:
    replicas: 0
    template:
      metadata: {labels: {app: checkout, pod-template-hash: 58c7f}}
      spec:
        containers:
        - name: checkout
          image: "checkout:2.3"
          resources: {limits: {memory: 512Mi}}
          env: [{name: DB_PASSWORD, value: hunter1}]
  status: {replicas: 0, availableReplicas: 0}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-6d4b9-b7k2m
    namespace: shop
    uid: pod-checkout-6d4b9-b7k2m
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-6d4b9, uid: replicaset-checkout-6d4b9, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-6d4b9-c9x4t
    namespace: shop
    uid: pod-checkout-6d4b9-c9x4t
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-6d4b9, uid: replicaset-checkout-6d4b9, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-6d4b9-fj6wd
    namespace: shop
    uid: pod-checkout-6d4b9-fj6wd
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-6d4b9, uid: replicaset-checkout-6d4b9, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-6d4b9-hq8zn
    namespace: shop
    uid: pod-checkout-6d4b9-hq8zn
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-6d4b9, uid: replicaset-checkout-6d4b9, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-6d4b9-m2v5r
    namespace: shop
    uid: pod-checkout-6d4b9-m2v5r
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-6d4b9, uid: replicaset-checkout-6d4b9, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-6d4b9-p4l7s
    namespace: shop
    uid: pod-checkout-6d4b9-p4l7s
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-6d4b9, uid: replicaset-checkout-6d4b9, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-6d4b9-t6g9c
    namespace: shop
    uid: pod-checkout-6d4b9-t6g9c
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-6d4b9, uid: replicaset-checkout-6d4b9, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-6d4b9-x8n3q
    namespace: shop
    uid: pod-checkout-6d4b9-x8n3q
    creationTimestamp: "2026-12-22T03:00:00Z"
    finalizers: [example.com/flush-orders]
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-6d4b9, uid: replicaset-checkout-6d4b9, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-58c7f-w5r2j
    namespace: shop
    uid: pod-checkout-58c7f-w5r2j
    creationTimestamp: "2026-12-14T11:20:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-58c7f, uid: replicaset-checkout-58c7f, controller: true, blockOwnerDeletion: true}
  status: {phase: Failed, reason: Evicted, message: The node was low on memory.}
- apiVersion: v1
  kind: Secret
  metadata:
    name: checkout-tls
    namespace: shop
    uid: secret-checkout-tls
    creationTimestamp: "2026-12-22T03:00:00Z"
    annotations: {copy: hunter3}
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: checkout, uid: deployment-checkout}
  data: {tls.key: aHVudGVyMw==}
- apiVersion: v1
  kind: ConfigMap
  metadata:
    name: prices
    namespace: shop
    uid: configmap-prices
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: checkout, uid: deployment-checkout, blockOwnerDeletion: true}
    - {apiVersion: apps/v1, kind: Deployment, name: cart, uid: deployment-cart, blockOwnerDeletion: true}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: cart
    namespace: shop
    uid: deployment-cart
    creationTimestamp: "2026-11-30T09:00:00Z"
    annotations: {deployment.kubernetes.io/revision: "1"}
  spec:
    replicas: 1
    selector: {matchLabels: {app: cart}}
    template:
      metadata: {labels: {app: cart}}
      spec:
        containers:
        - name: cart
          image: "cart:1.0"
  status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: cart-7f9c4
    namespace: shop
    uid: replicaset-cart-7f9c4
    creationTimestamp: "2026-12-22T03:00:00Z"
    annotations: {deployment.kubernetes.io/revision: "1"}
    labels: {app: cart, pod-template-hash: 7f9c4}
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: cart, uid: deployment-cart, controller: true, blockOwnerDeletion: true}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: cart, pod-template-hash: 7f9c4}}
      spec:
        containers:
        - name: cart
          image: "cart:1.0"
  status: {replicas: 1, availableReplicas: 1}
- apiVersion: v1
  kind: Pod
  metadata:
    name: cart-7f9c4-d3s6v
    namespace: shop
    uid: pod-cart-7f9c4-d3s6v
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: cart-7f9c4, uid: replicaset-cart-7f9c4, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: batch/v1
  kind: CronJob
  metadata:
    name: invoices
    namespace: shop
    uid: cronjob-invoices
    creationTimestamp: "2026-12-22T03:00:00Z"
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: invoices-2981
    namespace: shop
    uid: job-invoices-2981
    creationTimestamp: "2026-12-25T03:00:00Z"
    ownerReferences:
    - {apiVersion: batch/v1, kind: CronJob, name: invoices, uid: cronjob-invoices, controller: true, blockOwnerDeletion: true}
- apiVersion: v1
  kind: Pod
  metadata:
    name: invoices-2981-k4h7b
    namespace: shop
    uid: pod-invoices-2981-k4h7b
    creationTimestamp: "2026-12-25T03:00:00Z"
    ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: invoices-2981, uid: job-invoices-2981, controller: true, blockOwnerDeletion: true}
  status: {phase: Succeeded}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: search-84d6b
    namespace: shop
    uid: replicaset-search-84d6b
    creationTimestamp: "2026-12-22T03:00:00Z"
    annotations: {deployment.kubernetes.io/revision: "3"}
    labels: {app: search, pod-template-hash: 84d6b}
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: search, uid: deployment-search, controller: true, blockOwnerDeletion: true}
  spec:
    replicas: 1
    template:
      metadata: {labels: {app: search, pod-template-hash: 84d6b}}
      spec:
        containers:
        - name: search
          image: "search:0.9"
  status: {replicas: 1, availableReplicas: 1}
- apiVersion: v1
  kind: Pod
  metadata:
    name: search-84d6b-z2c8f
    namespace: shop
    uid: pod-search-84d6b-z2c8f
    creationTimestamp: "2026-12-22T03:00:00Z"
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: search-84d6b, uid: replicaset-search-84d6b, controller: true, blockOwnerDeletion: true}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
kind: List
