cases:
  none: {verdict: valid}
  empty parts: {settings: {excludeNamespaces: null, rules: {dead-pod: null}}, verdict: valid}
  every type:
    settings: {excludeNamespaces: [a, b-2]}
    rules: {dead-pod: {after: 1h30m, supersededAfter: 0, keepNewest: 0}, orphan-replicaset: {requireSuccessor: false}}
    verdict: valid
  not a map: {settings: [], verdict: invalid | expected a map}
  an unknown key: {settings: {excludeNamespace: []}, verdict: "invalid | excludeNamespace: | mean excludeNamespaces"}
  an unknown rule: {rules: {dead-pods: {}}, verdict: "invalid | rules.dead-pods: | mean dead-pod"}
  an unknown key of a rule: {rules: {dead-pod: {aftr: 5m}}, verdict: "invalid | rules.dead-pod.aftr: | mean after"}
  another rule's key: {rules: {retired-pod: {after: 5m}}, verdict: "invalid | rules.retired-pod.after: unknown"}
  a mode in place of the map: {rules: {dead-pod: enforce}, verdict: "invalid | rules.dead-pod: expected a map"}
  an unknown mode: {rules: {dead-pod: {mode: Enforce}}, verdict: "invalid | dead-pod.mode | off, report or enforce"}
  true is no mode: {rules: {dead-pod: {mode: true}}, verdict: invalid | dead-pod.mode}
  a wait without a unit: {rules: {dead-pod: {after: 300}}, verdict: invalid | dead-pod.after | duration}
  a negative wait: {rules: {dead-pod: {after: -5m}}, verdict: invalid | dead-pod.after}
  5M could be minutes or months: {rules: {dead-pod: {after: 5M}}, verdict: invalid | dead-pod.after}
  a wait below a second: {rules: {dead-pod: {after: 5ms}}, verdict: invalid | dead-pod.after}
  a wait too long to count: {rules: {dead-pod: {after: 99999999999999999999d}}, verdict: invalid | dead-pod.after}
  a negative count: {rules: {dead-pod: {keepNewest: -1}}, verdict: invalid | dead-pod.keepNewest}
  a fraction: {rules: {dead-pod: {maxPerOwner: 1.5}}, verdict: invalid | dead-pod.maxPerOwner}
  a count too large: {rules: {dead-pod: {maxPerOwner: 4294967296}}, verdict: invalid | dead-pod.maxPerOwner}
  a flag as text: {rules: {orphan-replicaset: {requireSuccessor: "no"}}, verdict: invalid | true or false}
  one namespace in place of a list: {settings: {excludeNamespaces: shop}, verdict: invalid | a list}
  a pattern: {settings: {excludeNamespaces: [kube-*]}, verdict: valid}
  a regular expression: {settings: {excludeNamespaces: [kube-.*]}, verdict: invalid | kube-.*}

  false is off, because kubectl and Helm turn a bare off into that:
    rules: {dead-pod: {mode: false}}
    objects: &mess {deployment/web: {}, replicaset/web-1: {}, replicaset/web-2: {replicas: 2}, pod/web-1-a: {died: 9d}}
    plan: []
  an excluded namespace is not judged:
    settings: {excludeNamespaces: [shop]}
    objects: *mess
    plan: []
    request: create pod/web-1-a
    reply: accept
    reads: 0
  another namespace is:
    settings: {excludeNamespaces: [shop-2]}
    objects: *mess
    plan: [dead-pod delete pod/web-1-a]
  kube-system is excluded by default:
    objects: &system {pod/web-1-a: {patch: {metadata: {namespace: kube-system}}}}
    plan: []
  a value replaces the default:
    settings: {excludeNamespaces: []}
    objects: *system
    plan: [dangling-owner report pod/web-1-a would evict in 10m]
  a window with a day that does not exist:
    settings: {rules: {config-change: {window: {days: [Mo], from: "02:00", to: "05:00"}}}}
    verdict: "invalid | rules.config-change.window.days"
  a window with a time that does not exist:
    settings: {rules: {config-change: {window: {from: "02:00", to: "24:30"}}}}
    verdict: "invalid | rules.config-change.window.to"
  a window of no length:
    settings: {rules: {config-change: {window: {from: "02:00", to: "2:00"}}}}
    verdict: "invalid | another time than from"
  a percentage above all:
    settings: {rules: {restart: {maxUnavailable: 101%}}}
    verdict: "invalid | rules.restart.maxUnavailable"
  a mistake in an override:
    settings: {overrides: [{namespaces: [a]}, {namespaces: [b], rules: {restart: {strategy: serge}}}]}
    verdict: "invalid | overrides[1].rules.restart.strategy"
  an override for everything:
    settings: {overrides: [{rules: {}}]}
    verdict: "invalid | overrides[0] | needs namespaces"
  an override for no namespace:
    settings: {overrides: [{namespaces: [], rules: {}}]}
    verdict: "invalid | overrides[0].namespaces | at least one"
  a pattern in a selector:
    settings: {overrides: [{selector: {tier: "db-*"}}]}
    verdict: "invalid | overrides[0].selector.tier | no patterns"
  a surge cannot end well in no time:
    settings: {rules: {restart: {surgeTimeout: 0s}}}
    verdict: invalid | rules.restart.surgeTimeout | above zero
