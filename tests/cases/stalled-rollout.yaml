alsoRuns: [stalled-rollout]
defaults:
  firstSeen: 9d
  objects:
    deployment/web: {pastDeadline: true, total: 3, updated: 1}
    replicaset/web-1: {replicas: 2}
    replicaset/web-2: {replicas: 1, available: 0}
    pod/web-1-up: {count: 2}
    pod/web-2-a: {unready: true}
cases:
  the new image cannot be pulled, and the old pods stay (kubernetes/kubernetes#78070):
    objects:
      pod/web-2-a: {patch: {status: {containerStatuses: [{name: app, state: {waiting: {reason: ImagePullBackOff}}}]}}}
    plan:
      - >-
        stalled-rollout report deployment/web | 2 pods of revision 1 | web-2-a | ImagePullBackOff
        | kubectl rollout undo deployment/web -n shop --to-revision=1
  the new pods crash, and the old pods stay (kubernetes/kubernetes#116891):
    objects:
      pod/web-2-a:
        patch:
          status:
            containerStatuses:
              - {name: app, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 3}}}
    plan: [stalled-rollout report deployment/web | CrashLoopBackOff | code 3]
  the new pod cannot be scheduled:
    objects:
      pod/web-2-a: {patch: {status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}}}
    plan: [stalled-rollout report deployment/web | Unschedulable]
  a quota stops new pods:
    objects:
      pod/web-2-a: null
      deployment/web:
        patch:
          status:
            conditions:
              - {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}
              - {type: ReplicaFailure, status: "True", reason: FailedCreate, message: exceeded quota}
    plan: [stalled-rollout report deployment/web | exceeded quota]
  a policy keeps old pods from being deleted:
    objects:
      pod/web-2-a: {unready: false}
      deployment/web:
        patch:
          status:
            conditions:
              - {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}
              - {type: ReplicaFailure, status: "True", reason: FailedDelete, message: denied}
    plan: [stalled-rollout report deployment/web | pods cannot be deleted | denied]
    never: [cannot be created]
  the way back is the revision that serves, not the last:
    objects: {deployment/web: {template: 3}, replicaset/web-3: {replicas: 1, available: 0}}
    plan: [stalled-rollout report deployment/web | --to-revision=1]
  within the deadline, a pod that is starting is not worth a line:
    firstSeen: null
    objects: {deployment/web: {pastDeadline: false}, pod/web-2-a: {age: 1m, readyFor: 1m}}
    plan: []
    lookAgain: 9m
  within the deadline, a pod that fails is:
    firstSeen: null
    objects: {deployment/web: {pastDeadline: false}, pod/web-2-a: {age: 1m, readyFor: 1m, waiting: ErrImagePull}}
    plan: [stalled-rollout report deployment/web in 9m | ErrImagePull | is held up]
  with no old pods the way back is unverified:
    objects: {replicaset/web-1: {replicas: 0}, pod/web-1-up: null}
    plan: [stalled-rollout report deployment/web | unverified | --to-revision=1]
  and the other candidates are named:
    objects: {deployment/web: {template: 3}, replicaset/web-1: {replicas: 0}, replicaset/web-2: {replicas: 0}, pod/web-1-up: null, pod/web-2-a: null, replicaset/web-3: {replicas: 1, available: 0}}
    plan: [stalled-rollout report deployment/web | there is also revision 1 | --to-revision=2]
  of those, one that was soon replaced may have been broken too:
    objects:
      deployment/web: {template: 3}
      replicaset/web-1: {replicas: 0, age: 2d}
      replicaset/web-2: {replicas: 0, age: 61m}
      replicaset/web-3: {replicas: 1, available: 0, age: 1h}
      pod/web-1-up: null
      pod/web-2-a: null
    plan: [stalled-rollout report deployment/web | there is also revision 2 | --to-revision=1]
  a first deploy has no way back:
    objects: {replicaset/web-1: null, pod/web-1-up: null}
    plan: [stalled-rollout report deployment/web]
    never: [rollout undo, go back]
  no way back to pods that crash:
    objects: {pod/web-1-up: {waiting: CrashLoopBackOff}}
    plan: [stalled-rollout report deployment/web | no way back | has failing pods too]
    never: [rollout undo]
  no way back to a Secret that is gone:
    objects: {deployment/web: {secrets: [db]}}
    config: {Secret db: {fault: missing}}
    plan: [stalled-rollout report deployment/web | no way back | Secret db]
    never: [rollout undo]
  no rollback from a revision that serves in full:
    objects:
      replicaset/web-2: {replicas: 2, available: 2}
      pod/web-2-a: {unready: false, count: 2}
    plan: [stalled-rollout report deployment/web]
    never: [rollout undo]
  an Event names the volume:
    objects: {pod/web-2-a: {waiting: ContainerCreating}}
    found:
      - {kind: Event, type: Warning, reason: FailedMount, message: no secret tls, involvedObject: {uid: uid-pod/web-2-a}}
    plan: [stalled-rollout report deployment/web | no secret tls]
  an Event that has outlived its cause is not believed:
    objects: {pod/web-2-a: {waiting: CrashLoopBackOff}}
    found:
      - {kind: Event, type: Warning, reason: FailedMount, message: no secret tls, involvedObject: {uid: uid-pod/web-2-a}}
    plan: [stalled-rollout report deployment/web | CrashLoopBackOff]
    never: [no secret tls]
  a scheduling gate:
    objects: {pod/web-2-a: {patch: {spec: {schedulingGates: [{name: example.com/quota}]}}}}
    plan: [stalled-rollout report deployment/web | scheduling gate example.com/quota]
  a name that no cluster would take goes into no command:
    objects: {pod/web-2-a: {patch: {metadata: {name: "a; reboot"}}}}
    plan: [stalled-rollout report deployment/web]
    never: [kubectl]
  paused:
    objects: {deployment/web: {paused: true}}
    plan: []
  enforced, it still only reports:
    rules: {stalled-rollout: {mode: enforce}}
    plan: [stalled-rollout report deployment/web]
  kept:
    objects: {deployment/web: {keep: true}}
    plan: [stalled-rollout keep deployment/web]
  mode off:
    rules: {stalled-rollout: {mode: off}}
    plan: []
  a hook's output is left out:
    objects:
      pod/web-2-a:
        patch: {status: {containerStatuses: [{name: app, state: {waiting: {reason: PostStartHookError, message: no vault}}}]}}
    found:
      - {kind: Event, type: Warning, reason: FailedPostStartHook, message: "hook said: no vault", involvedObject: {uid: uid-pod/web-2-a}}
    plan: [stalled-rollout report deployment/web | PostStartHookError | postStart hook]
    never: [no vault]
  so is the body of a probe's answer, but not its status:
    objects: {pod/web-2-a: {patch: {status: {containerStatuses: [{name: app, state: {running: {}}}]}}}}
    found:
      - kind: Event
        type: Warning
        reason: Unhealthy
        message: "Readiness probe failed: HTTP probe failed with statuscode: 503 no vault"
        involvedObject: {uid: uid-pod/web-2-a}
    plan: ["stalled-rollout report deployment/web | status 503"]
    never: [no vault]
  without the templates the way back goes by the pods, and the finding says what it lacks:
    templatesUnread: true
    objects: {pod/web-2-a: {waiting: CrashLoopBackOff}}
    plan: ["stalled-rollout report deployment/web | not read: | earlier pod templates | --to-revision=1"]
  no way back to a revision that differs only by a stamp:
    objects:
      deployment/web: &stamped {template: 1, patch: {spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}}
      replicaset/web-2: *stamped
      pod/web-2-a: {waiting: CrashLoopBackOff}
    plan: [stalled-rollout report deployment/web | nothing in its template]
    never: [go back]
  nor where no change could explain the cause:
    objects:
      pod/web-2-a:
        patch: {status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: 1 Insufficient cpu}]}}
    plan: [stalled-rollout report deployment/web | going back would not help]
    never: [rollout undo]
  config that was written since the old pods started is named beside the template's change:
    objects: {deployment/web: {secrets: [db]}, pod/web-2-a: {waiting: CrashLoopBackOff, age: 1m, readyFor: 1m}}
    config: {Secret db: {written: 2m}}
    plan: [stalled-rollout report deployment/web | Secret db was written | a rollback does not undo it | --to-revision=1]
  under Helm the way back is never kubectl's:
    objects:
      deployment/web: {annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: shop}}
      pod/web-2-a: {waiting: CrashLoopBackOff}
    plan: [stalled-rollout report deployment/web | helm rollback shop REVISION | helm history shop -n shop]
    never: [rollout undo]
  under an operator it goes through the custom resource:
    objects: {deployment/web: {owners: [shop.example.com/v1 Store main]}, pod/web-2-a: {waiting: CrashLoopBackOff}}
    plan: [stalled-rollout report deployment/web | revert the change in Store main]
    never: [rollout undo]
  a webhook that has been removed is no longer blamed:
    objects:
      pod/web-2-a: null
      deployment/web:
        patch:
          status:
            conditions:
              - {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}
              - {type: ReplicaFailure, status: "True", reason: FailedCreate, message: failed calling webhook "a.example.com"}
    found: [{kind: MutatingWebhookConfiguration, metadata: {name: other}, webhooks: [{name: b.example.com}]}]
    plan: [stalled-rollout report deployment/web | has since been removed | try again now]
    never: [bring]
  a mount that a later pull has overtaken is not believed:
    objects: {pod/web-2-a: {waiting: ContainerCreating}}
    found:
      - {kind: Event, type: Warning, reason: FailedMount, message: no secret tls, count: 4, lastTimestamp: "2026-06-01T11:50:00Z", involvedObject: {uid: uid-pod/web-2-a}}
      - {kind: Event, type: Normal, reason: Pulling, message: Pulling image "app:2", lastTimestamp: "2026-06-01T11:51:00Z", involvedObject: {uid: uid-pod/web-2-a}}
    plan: [stalled-rollout report deployment/web | app:2 is still being pulled]
    never: [no secret tls]
  an old pod that counts in a topology spread:
    objects:
      deployment/web: &spread
        patch: {spec: {template: {spec: {topologySpreadConstraints: [{labelSelector: {matchLabels: {app: web}}}]}}}}
      replicaset/web-2: *spread
      pod/web-2-a:
        patch:
          status:
            conditions: [{type: PodScheduled, status: "False", message: "2 node(s) didn't match pod topology spread constraints"}]
    plan: [stalled-rollout report deployment/web | old pod web-1-up1 | maxUnavailable 1]
