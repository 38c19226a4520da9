//! The workloads of the calm lanes.

use serde_json::{Value, json};

use crate::{
    kubelet::READY_AFTER_LABEL,
    manifest::{self, merged},
    soak::version::{Kind, OPT_IN_ANNOTATION, Strategy},
};

/// The name of each lane's workload, and of its ConfigMap or Secret.
pub const NAME: &str = "web";
pub const FIRST_IMAGE: &str = "web:1";
/// The key that is always there, and the one that comes and goes.
pub const KEYS: [&str; 2] = ["value", "extra"];

#[derive(Clone, Copy)]
pub struct Shape {
    pub lane: &'static str,
    pub kind: Kind,
    pub strategy: Strategy,
    /// Whether its user sets a partition at times.
    pub is_partitioned: bool,
    /// A DaemonSet has a pod on each node instead.
    pub replicas: usize,
    pub opt_in: &'static str,
    pub config: Kind,
    /// Whether it requires the whole of its config. Otherwise it takes [`KEYS`], if they are there.
    pub takes_all: bool,
    pub min_ready: u32,
    pub starts_slowly: bool,
    /// Whether its pods are replaced by surges.
    pub surges: bool,
}

const DEPLOYMENT: Shape = Shape {
    lane: "deployment",
    kind: Kind::Deployment,
    strategy: Strategy::RollingUpdate,
    is_partitioned: false,
    replicas: 5,
    opt_in: "evict",
    config: Kind::Secret,
    takes_all: false,
    min_ready: 0,
    starts_slowly: false,
    surges: false,
};
const STATEFUL: Shape = Shape { lane: "stateful", kind: Kind::StatefulSet, ..DEPLOYMENT };
const DAEMON: Shape = Shape { lane: "daemon", kind: Kind::DaemonSet, takes_all: true, ..DEPLOYMENT };

/// Each of these runs once with a Secret, and once with a ConfigMap.
const EVICTING: [Shape; 8] = [
    DEPLOYMENT,
    Shape { lane: "deployment-min-ready", replicas: 3, min_ready: 2, ..DEPLOYMENT },
    Shape { takes_all: true, ..STATEFUL },
    Shape { lane: "stateful-partition", is_partitioned: true, ..STATEFUL },
    Shape { lane: "stateful-on-delete", replicas: 3, strategy: Strategy::OnDelete, ..STATEFUL },
    Shape { lane: "stateful-min-ready", replicas: 2, min_ready: 1, ..STATEFUL },
    DAEMON,
    Shape { lane: "daemon-on-delete", strategy: Strategy::OnDelete, ..DAEMON },
];

const STAMPING: [Shape; 4] = [
    Shape { lane: "deployment-rollout", replicas: 2, opt_in: "rollout", takes_all: true, ..DEPLOYMENT },
    Shape { lane: "deployment-recreate", replicas: 1, strategy: Strategy::Recreate, ..DEPLOYMENT },
    Shape { lane: "stateful-rollout", replicas: 2, opt_in: "rollout", starts_slowly: true, ..STATEFUL },
    Shape { lane: "daemon-rollout", opt_in: "rollout", min_ready: 1, config: Kind::ConfigMap, ..DAEMON },
];

const SURGING: [Shape; 2] = [
    Shape { lane: "surge-single", replicas: 1, surges: true, starts_slowly: true, ..DEPLOYMENT },
    Shape { lane: "surge-several", replicas: 2, surges: true, min_ready: 1, ..DEPLOYMENT },
];

pub fn shapes() -> impl Iterator<Item = Shape> {
    let with_both = |shape| [Kind::Secret, Kind::ConfigMap].map(|config| Shape { config, ..shape });
    EVICTING.into_iter().flat_map(with_both).chain(STAMPING).chain(SURGING)
}

impl Shape {
    pub fn lane_name(&self) -> String {
        format!("{}-{}", self.lane, self.config.name().to_lowercase())
    }

    pub fn workload(&self) -> Value {
        let mut workload = manifest::workload(&self.kind.name(), NAME);
        workload["metadata"]["annotations"] = json!({OPT_IN_ANNOTATION: self.opt_in});
        if self.strategy == Strategy::Recreate {
            workload["metadata"]["annotations"]["revkeeper/allow-downtime"] = "true".into();
        }
        if self.surges && self.replicas > 1 {
            workload["metadata"]["annotations"]["revkeeper/restart-strategy"] = "surge".into();
        }
        let spec = &mut workload["spec"];
        let strategy = if self.kind == Kind::Deployment { "strategy" } else { "updateStrategy" };
        spec[strategy] = json!({"type": format!("{:?}", self.strategy)});
        spec["minReadySeconds"] = self.min_ready.into();
        spec["revisionHistoryLimit"] = 2.into();
        if self.kind != Kind::DaemonSet {
            spec["replicas"] = self.replicas.into();
        }
        if self.starts_slowly {
            spec["template"]["metadata"]["labels"][READY_AFTER_LABEL] = "1".into();
        }
        spec["template"]["spec"]["volumes"] = json!([{"name": "config", "projected": {"sources": [self.source()]}}]);
        workload
    }

    fn source(&self) -> Value {
        let items = KEYS.map(|key| json!({"key": key, "path": key}));
        let part = if self.takes_all { json!({}) } else { json!({"optional": true, "items": items}) };
        let field = if self.config == Kind::Secret { "secret" } else { "configMap" };
        json!({field: merged(json!({"name": NAME}), part)})
    }
}
