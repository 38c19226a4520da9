# When the next serving pod may go. Pod c is the first replacement of a restart, and the pods have no probe.
defaults:
  objects:
    deployment/web: {replicas: 3, restartBefore: 5m}
    replicaset/web-2: {replicas: 3}
    pod/web-2-a: {readyFor: 1d}
    pod/web-2-b: {readyFor: 1d}
    pod/web-2-c: {age: 4m, readyFor: 30s}
cases:
  # Staying up
  without a readiness probe it has to stay up for 30 seconds:
    plan: [restart evict pod/web-2-b]
  and not for less:
    objects: {pod/web-2-c: {readyFor: 29s}}
    plan: [restart report deployment/web | replacement web-2-c has not stayed up for 30s]
    lookAgain: 1s
  with one, for a few:
    objects: {deployment/web: {container: &probed {readinessProbe: {}}}, pod/web-2-c: {readyFor: 3s}}
    plan: [restart report deployment/web | has not stayed up for 4s]
    lookAgain: 1s
  after a change of config it is 30 seconds with a probe too:
    objects:
      deployment/web: {container: *probed, restartBefore: null, configBefore: 5m, secrets: [db], annotations: {revkeeper/on-config-change: evict}}
      pod/web-2-c: {readyFor: 20s}
    config: {Secret db: {record: v1-k.old.1}}
    plan: [config-change report deployment/web | has not stayed up for 30s]
    lookAgain: 10s
  settle sets it:
    rules: {restart: {settle: 2m}}
    plan: [restart report deployment/web | has not stayed up for 2m]
    lookAgain: 1m30s
  a node whose clock is behind shortens nothing:
    objects: {pod/web-2-c: {age: 2s, readyFor: 1h}}
    plan: [restart report deployment/web | has not stayed up]
    lookAgain: 28s
  nor for a pod that was slow to start, whose kubelet took it up a minute before it was created:
    objects: {pod/web-2-c: {readyFor: 70s, patch: {status: {startTime: "2026-06-01T11:55:00Z"}}}}
    plan: [restart report deployment/web | has not stayed up]
    lookAgain: 20s
  a clock that has been put right since is not corrected:
    objects:
      pod/web-2-c:
        patch:
          metadata: {managedFields: [{manager: kubelet, subresource: status, time: "2026-06-01T11:59:30Z"}]}
          status: {startTime: "2026-06-01T11:55:00Z"}
    plan: [restart evict pod/web-2-b]
  one that is ahead shows in the time of the kubelet's write:
    objects:
      pod/web-2-c:
        patch:
          metadata: {managedFields: [{manager: kubelet, subresource: status, time: "2026-06-01T11:59:50Z"}]}
          status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-06-01T12:04:50Z"}]}
    plan: [restart report deployment/web | has not stayed up]
    lookAgain: 20s
  only the first replacement takes the whole time:
    objects: {pod/web-2-b: {age: 2s, readyFor: 1s}}
    plan: [restart evict pod/web-2-a]
  nor does a higher maxUnavailable take a pod before that:
    rules: {restart: {maxUnavailable: 2}}
    objects: {pod/web-2-c: {readyFor: 1s}}
    plan: [restart report deployment/web | has not stayed up]
    lookAgain: 29s

  # Crashes
  one that is Ready between its crashes has failed:
    rules: {restart: {settle: 0s, maxUnavailable: 2}}
    objects: {pod/web-2-c: {readyFor: 1s, crashed: 2 2s}}
    plan: [restart report deployment/web | replacement web-2-c has crashed]
    severity: warning
    lookAgain: 7s
  it has to outlive its last run by half:
    objects: {pod/web-2-c: {readyFor: 60s, crashed: 1 40s}}
    plan: [restart report deployment/web | has crashed]
    lookAgain: 5s
  and is proven then:
    objects: {pod/web-2-c: {readyFor: 65s, crashed: 1 40s}}
    plan: [restart evict pod/web-2-b]
  the first crashes after a later one has come up:
    rules: {restart: {maxUnavailable: 2}}
    objects: {pod/web-2-c: {waiting: CrashLoopBackOff}, pod/web-2-b: {age: 1m}}
    plan: [restart report deployment/web | replacement web-2-c is not ready]

  # The liveness probe
  it has to have run once:
    objects: {deployment/web: {container: &live {livenessProbe: {initialDelaySeconds: 25}}}}
    plan: [restart report deployment/web | liveness probe]
    lookAgain: 6s
  without Events, the pod has passed once the probe would have killed it:
    objects: {deployment/web: {container: *live}, pod/web-2-c: {readyFor: 40s}}
    plan: [restart report deployment/web | liveness probe]
    lookAgain: 26s
  a failure in its Events has it wait as long:
    objects: {deployment/web: {container: *live}, pod/web-2-c: {readyFor: 40s}}
    found: [&failure {kind: Event, type: Warning, reason: Unhealthy, message: "Liveness probe failed: refused", involvedObject: {uid: uid-pod/web-2-c}, lastTimestamp: "2026-06-01T11:59:55Z"}]
    plan: [restart report deployment/web | liveness probe]
    lookAgain: 26s
  one from before it became Ready does not:
    objects: {deployment/web: {container: *live}, pod/web-2-c: {readyFor: 40s}}
    found: [{<<: *failure, lastTimestamp: "2026-06-01T11:59:00Z"}]
    plan: [restart evict pod/web-2-b]
  a probe that first runs after a minute is not waited for:
    objects: {deployment/web: {container: {livenessProbe: {initialDelaySeconds: 300}}}}
    plan: [restart evict pod/web-2-b]
