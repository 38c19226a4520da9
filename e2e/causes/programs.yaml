# Programs that end, or never become ready. e2e/src/bin/causes/situation.rs has the format. The words are model-labelled.
env-was-removed:
  good:
    - run: '[ -n "$QUEUE_URL" ] || { echo "fatal: QUEUE_URL is not set" >&2; exit 2; }; exec serve'
      container: {env: [{name: QUEUE_URL, value: "amqp://shop:hunter2@queue"}]}
  bad: {container: {env: null, image: "web:2"}}
  shows: ['"restartCount":2']
  says: ["fatal: QUEUE_URL is not set", env QUEUE_URL was removed, put env QUEUE_URL back, "web:1 -> web:2"]
  never: [hunter2]
  wayBack: true
flag-is-unknown:
  good: [{run: '[ -z "$0" ] || [ "$0" = sh ] || { echo "unknown flag ${0%%=*}"; exit 64; }; exec serve'}]
  bad: {container: {args: ["--token=hunter2"]}}
  shows: ['"restartCount":1']
  says: [code 64, unknown flag --token, args was added]
  never: [hunter2]
  wayBack: true
log-has-a-password:
  bad: {run: 'printf "\033[31mcannot connect to postgres://app:hunter2@db/shop\033[0m\n\033]0;x\007bell\n"; exit 1'}
  shows: ['"restartCount":1']
  says: ["cannot connect to postgres://app:***@db/shop"]
  never: [hunter2, "u{1b}"]
  wayBack: false
error-is-above-a-stack-trace:
  good: [{}]
  bad: {run: 'echo "Exception in thread main: table orders is missing"; for i in $(seq 120); do printf "\tat shop.Orders.load$i(Orders.java:$i)\n"; done; exit 1'}
  shows: ['"restartCount":1']
  says: [table orders is missing]
  never: [Orders.java]
  wayBack: true
log-is-huge:
  bad: {run: 'head -c 3000000 /dev/zero | tr "\0" x; echo; echo "panic: disk is full"; exit 2'}
  shows: ['"restartCount":1']
  says: ["panic: disk is full"]
it-prints-nothing:
  good: [{}]
  bad: {run: exit 3}
  shows: ['"restartCount":1']
  says: [code 3, printed nothing, command was added]
  wayBack: true
command-ends-at-once:
  bad: {run: echo done}
  shows: ['"restartCount":1']
  says: [code 0, keep running]
command-is-not-in-the-image:
  good: [{}]
  bad: {container: {command: [/opt/server]}}
  shows: ['"restartCount":1']
  says: [cannot be started, /opt/server, no such file]
  never: [kubectl logs]
  wayBack: true
program-has-the-wrong-format:
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: program}, data: {server: "not a program\n"}}]
  bad:
    container: {command: [/opt/app/server], volumeMounts: [{name: p, mountPath: /opt/app}]}
    pod: {volumes: [{name: p, configMap: {name: program, defaultMode: 493}}]}
  shows: ['"restartCount":1']
  says: [exec format error]
root-file-system-is-read-only:
  good: [{run: 'mkdir /www || exit 1; exec serve'}]
  bad: {container: {securityContext: {readOnlyRootFilesystem: true}}}
  shows: ['"restartCount":1']
  says: [Read-only file system, readOnlyRootFilesystem]
  wayBack: true
init-container-fails:
  good: [{}]
  bad: {pod: {initContainers: [{name: migrate, image: "migrate:1", command: [sh, -c, "echo column price exists already; exit 7"]}]}}
  shows: ['"restartCount":1']
  says: [init container migrate, code 7, column price exists already, init container migrate was added]
  wayBack: true
init-container-hangs-after-a-restart:
  good: [{}]
  bad: {pod: {initContainers: [{name: wait-for-db, image: "wait:1", command: [sh, -c, "while :; do echo waiting for db:5432; sleep 5; done"]}]}, spec: {strategy: {type: Recreate}}}
  before: k patch deployment/web -p '{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}'
  after: until k get pods | grep -q Init; do sleep 2; done; k rollout restart deployment/web
  shows: [restartedAt]
  lasts: 100
  says: [wait-for-db, "waiting for db:5432", --to-revision=1]
  never: [--to-revision=2]
second-container-crashes:
  good: [{pod: {containers: [{name: proxy, image: "proxy:1", command: [sleep, "9999"]}]}}]
  bad: {pod: {containers: [{name: proxy, image: "proxy:2", command: [sh, -c, "echo cannot reach vault; exit 9"]}]}}
  shows: ['"restartCount":1']
  says: [container proxy, cannot reach vault, "image of proxy proxy:1 -> proxy:2"]
  wayBack: true
native-sidecar-crashes:
  bad: {pod: {initContainers: [{name: mesh, image: "mesh:1", restartPolicy: Always, command: [sh, -c, "echo no certificate; exit 4"]}]}}
  shows: ['"restartCount":2']
  says: [container mesh, no certificate]
crash-after-the-rollout-completed:
  good: [{}, {run: 'serve & sleep 20; echo "fatal: cache is corrupt"; exit 1'}]
  shows: ['"restartCount":2']
  says: [cache is corrupt, --to-revision=1]
memory-limit-was-lowered:
  good: [{run: 'dd if=/dev/zero of=/dev/null bs=60M count=1 || exit 137; exec serve', container: {resources: {limits: {memory: 200Mi}}}}]
  bad: {container: {resources: {limits: {memory: 24Mi}}}}
  shows: ['"restartCount":1']
  says: [memory limit of 24Mi, 200Mi -> 24Mi]
  wayBack: true
limit-range-gives-too-little-memory:
  objects: [{apiVersion: v1, kind: LimitRange, metadata: {name: defaults}, spec: {limits: [{type: Container, default: {memory: 24Mi}}]}}]
  bad: {run: exec dd if=/dev/zero of=/dev/null bs=100M}
  shows: ['"restartCount":1']
  says: [24Mi, LimitRange defaults]
webhook-cuts-the-memory:
  good: [{run: 'dd if=/dev/zero of=/dev/null bs=60M count=1 || exit 137; exec serve', container: {resources: {limits: {memory: 200Mi}}}}]
  mutates: {op: add, path: /spec/containers/0/resources, value: {limits: {memory: 24Mi}}}
  bad: {container: {image: "web:2"}}
  shows: ['"restartCount":1']
  says: [24Mi, 200Mi, webhook]
  wayBack: false
injected-container-crashes:
  good: [{}]
  mutates: {op: add, path: /spec/containers/-, value: {name: agent, image: "agent:1", command: [sh, -c, "echo licence has expired; exit 1"]}}
  bad: {container: {image: "web:2"}}
  shows: ['"restartCount":1']
  says: [container agent, licence has expired, webhook has added it]
  wayBack: false
post-start-hook-fails:
  good: [{}]
  bad: {container: {lifecycle: {postStart: {exec: {command: [sh, -c, "exit 5"]}}}}}
  shows: [FailedPostStartHook]
  says: [postStart hook]
  wayBack: true
post-start-hook-hangs:
  good: [{}]
  bad: {container: {lifecycle: {postStart: {exec: {command: [sleep, "150"]}}}}}
  shows: [postStart]
  lasts: 100
  says: [postStart hook, has not returned]
  wayBack: true
liveness-path-is-wrong:
  good: [{}]
  bad: {container: {readinessProbe: {initialDelaySeconds: 60}, livenessProbe: {httpGet: {path: /healthz, port: 80}, periodSeconds: 2, initialDelaySeconds: 2}}}
  shows: ['"restartCount":2']
  says: [liveness probe, /healthz, "404"]
  never: [keep running]
  wayBack: true
host-name-is-misspelt-and-no-probe-notices:
  good: [{run: '[ $DB = db ] || { sleep 5; echo "lookup $DB: no such host"; exit 1; }; exec serve', container: {readinessProbe: null, env: [{name: DB, value: db}]}}]
  bad: {container: {env: [{name: DB, value: dbb}]}}
  shows: ['"restartCount":2']
  says: [no such host, env DB was changed]
  wayBack: true
command-line-is-one-word:
  good: [{}]
  bad: {container: {command: ["serve --key hunter2"]}}
  shows: [StartError]
  says: [each word of its command]
  never: [hunter2]
  wayBack: true
liveness-kills-a-slow-start:
  bad: {run: sleep 60; exec serve, container: {livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}}}
  shows: ['"restartCount":2']
  says: [liveness probe, connection refused, startupProbe]
startup-probe-gives-up:
  bad: {run: sleep 60; exec serve, container: {startupProbe: {httpGet: {path: /ready, port: 80}, periodSeconds: 2, failureThreshold: 3}}}
  shows: ['"restartCount":2']
  says: [startup probe, kills]
probe-path-is-wrong:
  good: [{}]
  bad: {container: {readinessProbe: {httpGet: {path: /health}}}}
  shows: ["statuscode: 404"]
  lasts: 15
  says: [readiness probe, "404", /ready -> /health]
  wayBack: true
probe-port-is-wrong:
  good: [{}]
  bad: {container: {readinessProbe: {httpGet: {port: 8080}}}}
  shows: [":8080/ready"]
  lasts: 15
  says: [readiness probe, "8080", "80 (http)"]
  wayBack: true
it-waits-for-a-lock:
  good: [{}]
  bad: {run: 'while :; do echo "$(date) waiting for the leader lease"; sleep 3; done'}
  shows: [connection refused]
  lasts: 100
  says: [readiness probe, waiting for the leader lease]
readiness-gate-fails:
  good: [{}]
  bad: {pod: {readinessGates: [{conditionType: lb.example.com/web}]}}
  after: >-
    until pod=$(k get pods -o jsonpath='{.items[?(@.spec.readinessGates)].metadata.name}' | grep .); do sleep 2; done;
    k patch pod $pod --subresource=status
    -p '{"status":{"conditions":[{"type":"lb.example.com/web","status":"False","reason":"FailedHealthChecks"}]}}'
  shows: [ReadinessGatesNotReady]
  lasts: 95
  says: [lb.example.com/web, FailedHealthChecks]
evicted-for-its-empty-dir:
  good: [{}]
  bad:
    run: dd if=/dev/zero of=/cache/a bs=1M count=4; trap 'exit 1' TERM; sleep 999 & wait
    container: {volumeMounts: [{name: cache, mountPath: /cache}]}
    pod: {volumes: [{name: cache, emptyDir: {sizeLimit: 1Mi}}]}
  after: for i in $(seq 55); do [ "$(k get pods --field-selector status.phase=Failed -o name | wc -l)" -lt 3 ] || break; sleep 2; done
  says: [EmptyDir, sizeLimit]
  wayBack: true
