# A DaemonSet's revisions. Its template is at generation 3, and its pods were made from generation 1.
defaults:
  objects:
    daemonset/agent: {replicas: 3, annotations: {deprecated.daemonset.template.generation: "3"}}
    pod/agent-a: &old {owners: [apps/v1 DaemonSet agent], labels: {controller-revision-hash: x, pod-template-generation: "1"}}
    pod/agent-b: *old
    pod/agent-c: *old
cases:
  a pod of the latest generation shows which hash is wanted:
    objects:
      daemonset/agent: {updated: 1}
      pod/agent-c: {labels: {controller-revision-hash: z, pod-template-generation: "3"}}
    standing: {pod/agent-a: outgoing, pod/agent-c: current}
    plan: []
  after a rollback, older pods with that hash are current too:
    objects:
      daemonset/agent: {updated: 2}
      pod/agent-b: {labels: {controller-revision-hash: z, pod-template-generation: "2"}}
      pod/agent-c: {labels: {pod-template-generation: "3"}}
    standing: {pod/agent-a: current, pod/agent-b: outgoing, pod/agent-c: current}
  a rollback that replaced no pod leaves only the count:
    standing: {pod/agent-a: current, pod/agent-c: current}
  which singles out a revision under OnDelete:
    objects:
      daemonset/agent: {updated: 2, onDelete: true}
      pod/agent-c: &other {labels: {controller-revision-hash: z, pod-template-generation: "2"}}
    standing: {pod/agent-a: current, pod/agent-c: outgoing}
  but not when two revisions have as many pods:
    objects: {daemonset/agent: {replicas: 2, updated: 1}, pod/agent-b: null, pod/agent-c: *other}
    standing: {pod/agent-a: unknown, pod/agent-c: unknown}
  nor when the dump lacks some of the pods:
    objects: {daemonset/agent: {updated: 1}, pod/agent-b: null, pod/agent-c: null}
    standing: {pod/agent-a: unknown}
  with no pod updated, all are outgoing:
    objects: {daemonset/agent: {updated: 0}}
    standing: {pod/agent-a: outgoing}
  the count says nothing until its controller has seen the change:
    objects: {daemonset/agent: {unobserved: true}}
    standing: {pod/agent-a: unknown}
  a pod that is stuck terminating is reported:
    objects: {pod/agent-a: {deleted: 10m}}
    plan: [stuck-terminating report pod/agent-a | node-1]
