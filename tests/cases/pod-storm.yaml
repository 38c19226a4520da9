# The latest of the dead pods lived for 30 seconds, and each of the others for one less.
defaults:
  objects:
    deployment/web: {}
    replicaset/web-2: {replicas: 2}
    pod/web-2-dead:
      count: 10
      age: 40s
      died: 10s
      patch: {status: {reason: OutOfcpu, message: "Pod was rejected: Node didn't have enough resource: cpu"}}
  rules: {dead-pod: {mode: off}}
  lookAgain: 9m41s
cases:
  the kubelet rejects pods in a loop (kubernetes/kubernetes#72593):
    plan: [pod-storm report deployment/web | as fast as they are made | OutOfcpu | kubectl get events -n shop]
  the commonest cause is given, not the latest:
    objects: {pod/web-2-last: {age: 2s, died: 1s, patch: {status: {reason: Preempting}}}}
    plan: [pod-storm report deployment/web | OutOfcpu]
    lookAgain: 9m42s
  one death fewer:
    objects: {pod/web-2-dead: {count: 9}}
    plan: []
    lookAgain: 9m42s
  a node takes many pods that had run for long:
    objects: {pod/web-2-dead: {age: 2m}}
    plan: []
    lookAgain: null
  a loop that is over:
    objects: {pod/web-2-dead: {age: 11m, died: 10m}}
    plan: []
    lookAgain: null
  cleanup has removed all but the last, and the loop still shows:
    objects: {pod/web-2-dead: null, pod/web-2-last: {age: 2s, died: 1s}}
    firstSeen: 5s
    earlier: {pod/web-2-last: null, pod/web-2-gone: {count: 9, age: 40s, died: 10s, patch: {status: {reason: OutOfcpu}}}}
    plan: [pod-storm report deployment/web | OutOfcpu]
    lookAgain: 9m55s
  a pod that is both remembered and still there counts once:
    objects: {pod/web-2-dead: {count: 9}}
    firstSeen: 5s
    plan: []
    lookAgain: 9m42s
  what is remembered runs out:
    objects: {pod/web-2-dead: null}
    firstSeen: 10m
    earlier: {pod/web-2-gone: {count: 10, age: 11m, died: 10m}}
    plan: []
    lookAgain: null
  enforced, it still only reports:
    rules: {pod-storm: {mode: enforce}}
    plan: [pod-storm report deployment/web]
  kept:
    objects: {deployment/web: {keep: true}}
    plan: [pod-storm keep deployment/web]
  mode off:
    rules: {pod-storm: {mode: off}}
    plan: []
    lookAgain: null
