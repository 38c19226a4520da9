//! The format of `tests/cases/*.yaml`, and running one case. [`crate::builder`] has the keys of an object.
//!
//! In what a case expects, each ` | text` names words that the reason or message must contain.

use std::collections::BTreeMap;

use revkeeper_policy::{
    family::Family,
    model::{ConfigKind, Cordon, Kind, Node, surroundings::PodSpec},
    protocol::{
        Consumer, Coverage, Extras, Forecast, Grant, NodeRequest, Observed, Peers, Plan, Refusal, Severity, Snapshot,
        SurgeStep, Trial, Turn, Write,
    },
    time::{Time, brief},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    builder::{self, NAMESPACE, Objects, ago, merge, now},
    config::{self, Config},
    hosts::{self, Cluster},
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Case {
    objects: Value,
    settings: Value,
    /// Short for `settings: {rules: ...}`.
    rules: Option<Value>,

    /// `complete` unless given.
    coverage: Option<Coverage>,
    /// Names of owners that a live read showed gone.
    absent: Vec<String>,
    services_unreadable: bool,
    /// No template and no pod's spec could be looked up.
    templates_unread: bool,
    /// A watch has shown each pod's creation, at the resourceVersion that it has.
    created_versions: bool,
    /// As `sweep --no-wait` asks: again, with the waits of the first plan over.
    no_wait: bool,
    /// `once` is how `scan` and `sweep` ask.
    observed: Observed,
    /// As `status` and `wait` ask.
    all_checks: bool,
    /// The turn that the caller has granted, as `POOL [under way]`, or `none` or `withdrawn`.
    turn: Option<String>,
    /// The turn that the plan claims, as `POOL LIMIT [under way]`, or `none`.
    claims: Option<String>,
    /// The other consumers of Secret db, as `WORKLOAD TRIAL [TIME-SINCE-THEIR-CHANGE [KEY]]`. A risk stands for `able`.
    peers: Option<Vec<String>>,
    /// What the plan tells them: a trial, a risk, or `none`.
    trial: Option<String>,
    /// The writes that were refused, as `ACTION POD TIME-SINCE`.
    refused: Vec<String>,
    /// The severity of the gravest finding.
    severity: Option<Severity>,
    /// Events, Nodes, PersistentVolumeClaims, PodDisruptionBudgets and the like, as lookups would find them.
    found: Vec<Value>,
    /// By the name of a node: how long ago it was cordoned, or `no`.
    cordons: BTreeMap<String, String>,
    /// As `restart --node` asks: `NODE TIME-SINCE`.
    node_request: Option<String>,
    /// What `status --node` is told, as `NODE OUTCOME`. The snapshot then asks for nothing else.
    forecast: Option<String>,
    /// Words that no reason has.
    never: Vec<String>,
    /// The family was also judged this long ago, with `earlier` merged into its objects.
    first_seen: Option<String>,
    earlier: Option<Value>,
    /// The whole plan, in any order: `RULE ACTION TARGET [would ACTION] [in WAIT] [draining NOTE] [move] [release] [notice]
    /// [back to SET [removing POD]]`,
    /// `RULE keep TARGET` or `unknown TARGET`.
    plan: Option<Vec<String>>,
    /// What the workload's status has, at least. The snapshot then asks for one.
    status: Option<Value>,
    /// Likewise how far the restart that is asked for has got.
    restart: Option<Value>,
    /// When to look again, if that is not the end of the shortest wait.
    look_again: Option<String>,
    standing: BTreeMap<String, Value>,
    /// [`crate::config`] has the form of these three.
    config: Config,
    config_reads: Option<Vec<String>>,
    patch: Option<Value>,

    /// `create ID`, `stored ID`, `delete ID`, `update ID FROM TO` or `scale ID FROM TO`.
    request: Option<String>,
    /// Merged into the admission request.
    request_patch: Option<Value>,
    host_errors: Objects,
    /// `accept`, `warn` or `reject`.
    reply: Option<String>,
    reads: Option<usize>,

    /// What `validate_settings` says: `valid` or `invalid`.
    verdict: Option<String>,
}

impl Case {
    pub fn run(mut self) {
        assert!(self.is_about_a_plan() || self.reply.is_some() || self.verdict.is_some(), "the case expects nothing",);
        self.expand();
        if let Some(verdict) = &self.verdict {
            let refusal = hosts::validate_settings(self.settings.to_string().as_bytes()).err();
            let word = if refusal.is_some() { "invalid" } else { "valid" };
            compare(std::slice::from_ref(verdict), vec![(word.into(), refusal.unwrap_or_default())]);
        }
        if let Some(reply) = &self.reply {
            self.admission(reply);
        }
        if self.is_about_a_plan() {
            self.cleanup();
        }
    }

    fn is_about_a_plan(&self) -> bool {
        self.plan.is_some() || self.forecast.is_some() || self.restart.is_some() || !self.standing.is_empty()
    }

    fn expand(&mut self) {
        if let Some(rules) = self.rules.take() {
            merge(&mut self.settings, &json!({"rules": rules}));
        }
    }

    /// What a case about a plan asks the policy: each snapshot, and the settings.
    pub fn questions(mut self) -> Option<(Vec<Snapshot>, Value)> {
        self.expand();
        self.is_about_a_plan().then(|| (self.snapshots(), self.settings))
    }

    fn families(&self, sketches: &Value, now: Time) -> Vec<Snapshot> {
        let objects = builder::objects(sketches);
        let mut index = builder::index(&objects);
        index.add_nodes(self.cordons.iter().map(|(name, since)| {
            let cordon = (since != "no").then(|| Cordon { taint: None, since: Some(ago(since)) });
            Node { name: name.as_str().into(), cordon, ..Node::default() }
        }));
        let snapshot = |key| {
            let mut snapshot = index.snapshot(&key, now, self.coverage.unwrap_or(Coverage::Complete));
            let members =
                snapshot.replica_sets.iter().map(|set| &set.meta).chain(snapshot.pods.iter().map(|pod| &pod.meta));
            let owners = members.flat_map(|meta| meta.owners.iter());
            snapshot.facts.absent =
                owners.filter(|owner| self.absent.contains(&owner.name.to_string())).cloned().collect();
            if self.services_unreadable {
                snapshot.neighbours.services = None;
            }
            if self.created_versions {
                snapshot.pods.iter_mut().for_each(|pod| pod.created_version = pod.meta.resource_version.parse().ok());
            }
            if self.forecast.is_some() && self.coverage.is_none() {
                snapshot.facts.found.budgets = Some(Vec::new());
            }
            for object in &self.found {
                snapshot.facts.found.add(object["kind"].as_str().expect("a kind"), object);
            }
            if !self.templates_unread {
                let members: Vec<_> = snapshot.members().map(|(kind, meta)| (kind, meta.clone())).collect();
                for (kind, meta) in members {
                    let Some(object) = objects.get(&format!("{}/{}", kind.singular(), meta.name)) else { continue };
                    if kind == Kind::Pod {
                        snapshot.facts.found.pod_specs.insert(meta.uid, PodSpec::read(&meta.name, &object["spec"]));
                    } else {
                        snapshot.facts.found.add_template(&object["spec"]["template"]);
                    }
                }
            }
            // A caller that answers one of these two queries answers the other.
            if self.turn.is_some() || self.peers.is_some() {
                snapshot.facts.turn = Some(grant(self.turn.as_deref().unwrap_or("none")));
                snapshot.facts.peers = Some(Peers::Known(self.peers.iter().flatten().map(|it| peer(it)).collect()));
            }
            snapshot.facts.refusals = self.refused.iter().map(|words| refusal(words)).collect();
            snapshot.extras =
                Extras { status: self.status.is_some(), all_checks: self.all_checks, ..Extras::default() };
            snapshot.extras.forecast = self.forecast.as_ref().and_then(|it| it.split(' ').next()).map(Into::into);
            let request = self.node_request.as_ref().and_then(|words| words.split_once(' '));
            snapshot.extras.node_request =
                request.map(|(node, since)| NodeRequest { node: node.into(), since: ago(since) });
            snapshot.observed = self.observed;
            snapshot.remove_output();
            snapshot
        };
        index.families().into_iter().map(snapshot).collect()
    }

    fn judge(&self, families: &[Snapshot]) -> Plan {
        let plan = |family: &Snapshot| {
            let mut plan = self.config.plan(family, &self.settings);
            if self.no_wait
                && let Some(later) = family.with_waits_over(&plan)
            {
                plan = self.config.plan(&later, &self.settings);
            }
            revkeeper_guards::check(family.clone(), plan.clone()).expect("the sidecar's guards refuse the plan");
            plan
        };
        revkeeper_inventory::merge(families.iter().map(plan))
    }

    fn snapshots(&self) -> Vec<Snapshot> {
        let mut families = self.families(&self.objects, now());
        if let Some(then) = self.first_seen.as_deref().map(ago) {
            let mut objects = self.objects.clone();
            self.earlier.iter().for_each(|earlier| merge(&mut objects, earlier));
            let earlier = self.judge(&self.families(&objects, then));
            for family in &mut families {
                family.memory.timers.clone_from(&earlier.memory.timers);
            }
        }
        families
    }

    /// Its plan, which the guards have passed.
    pub fn plan(mut self) -> Plan {
        self.expand();
        self.judge(&self.snapshots())
    }

    fn cleanup(&self) {
        let families = self.snapshots();
        let plan = self.judge(&families);
        if let Some(expected) = &self.plan {
            compare(expected, lines(&plan));
            for (_, reason) in lines(&plan) {
                assert!(!self.never.iter().any(|words| reason.contains(words)), "{reason}");
            }
            let shortest = plan.directives.iter().filter_map(|directive| directive.waits_until()).min();
            let given = self.look_again.as_ref().map(|wait| ago(&format!("-{wait}")));
            assert_eq!(plan.look_again, given.or(shortest), "when to look again");
        }
        if let Some((_, expected)) = self.forecast.as_ref().and_then(|it| it.split_once(' ')) {
            let said = |it: &Forecast| {
                let outcome = json!(it.outcome).as_str().unwrap().to_owned();
                (outcome, format!("{}; {}", it.cause, it.fix.as_deref().unwrap_or("there is nothing to fix")))
            };
            compare(&[expected.into()], plan.forecast.iter().map(said).collect());
        }
        if let Some(expected) = &self.claims {
            let words =
                |it: &Turn| format!("{} {}{}", it.pool, it.limit, if it.is_under_way { " under way" } else { "" });
            assert_eq!(plan.turn().map_or("none".into(), words), *expected, "its claim");
        }
        if let Some(expected) = &self.trial {
            let said = plan.consumers().next().map_or(json!("none"), |consumer| json!(consumer.trial));
            assert_eq!(said.get("able").unwrap_or(&said), expected, "what it tells its peers");
        }
        if self.severity.is_some() {
            assert_eq!(plan.directives.iter().map(|it| it.severity).max(), self.severity, "the gravest finding");
        }
        self.config_reads.iter().for_each(|expected| assert_eq!(config::reads(&plan), *expected));
        self.patch.iter().for_each(|expected| assert_eq!(config::patch(&plan), *expected));
        for (expected, found) in [(&self.status, json!(plan.status)), (&self.restart, json!(plan.restart))] {
            let Some(expected) = expected else { continue };
            let mut both = found.clone();
            merge(&mut both, expected);
            assert_eq!(found, both, "its status");
        }
        let standings: BTreeMap<String, Value> = families.iter().flat_map(standings).collect();
        for (id, expected) in &self.standing {
            assert_eq!(standings.get(id), Some(expected), "{id}");
        }
    }

    fn admission(&self, expected: &String) {
        let objects = builder::objects(&self.objects);
        let mut request = request(self.request.as_ref().expect("a reply needs a request"), &objects);
        self.request_patch.iter().for_each(|patch| merge(&mut request, patch));
        let payload = json!({"request": request, "settings": self.settings}).to_string();
        let (reply, reads) = hosts::validate(payload.as_bytes(), &Cluster::new(objects, self.host_errors.clone()));
        assert!(!format!("{reply:?}").contains("hunter2"), "the reply quotes the object: {reply:?}");

        let answer = match (reply.accepted, reply.message, reply.warnings) {
            (true, None, None) => ("accept".into(), String::new()),
            (true, None, Some(warnings)) => ("warn".into(), warnings.join("\n")),
            (false, Some(message), None) => ("reject".into(), message),
            other => panic!("a reply of no known form: {other:?}"),
        };
        compare(std::slice::from_ref(expected), vec![answer]);
        assert_eq!(Some(reads), self.reads, "reads");
    }
}

fn grant(words: &str) -> Grant {
    let pool = words.trim_end_matches(" under way");
    match words {
        "none" => Grant::NotGranted,
        "withdrawn" => Grant::Withdrawn,
        _ => Grant::Granted(Turn { pool: pool.into(), limit: 1, is_under_way: pool != words }),
    }
}

fn peer(words: &str) -> Consumer {
    let words: Vec<&str> = words.split(' ').collect();
    let trial = Trial::deserialize(json!(words[1])).or_else(|_| Trial::deserialize(json!({"able": words[1]})));
    Consumer {
        workload: words[0].into(),
        kind: ConfigKind::Secret,
        name: "db".into(),
        keys: words.get(3).map(|key| vec![(*key).into()]),
        changed: ago(words.get(2).unwrap_or(&"100s")),
        trial: trial.unwrap(),
        gathers: None,
        heeds_peers: true,
    }
}

fn refusal(words: &str) -> Refusal {
    let words: Vec<&str> = words.split(' ').collect();
    let action = Deserialize::deserialize(json!(words[0])).unwrap();
    Refusal { uid: format!("uid-pod/{}", words[1]).into(), action, why: "it says no".into(), since: ago(words[2]) }
}

pub fn request(words: &str, objects: &Objects) -> Value {
    let words: Vec<&str> = words.split(' ').collect();
    let (kind, mut object) = (builder::kind_of(words[1]), objects[words[1]].clone());
    let mut request = json!({
        "uid": "1",
        "kind": {"group": kind.group(), "version": "v1", "kind": kind},
        "resource": {"group": kind.group(), "version": "v1", "resource": kind.plural()},
        "namespace": NAMESPACE,
        "name": object["metadata"]["name"],
        "userInfo": {"username": "alice"},
    });
    let sized = |mut object: Value, replicas: &str| {
        // A Scale leaves a zero out.
        let replicas = replicas.parse::<u32>().ok().filter(|replicas| *replicas > 0 || object["kind"] != "Scale");
        object["spec"]["replicas"] = json!(replicas);
        object
    };
    if words[0] == "scale" {
        object = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {}});
        merge(&mut request, &json!({"subResource": "scale", "kind": {"group": "autoscaling", "kind": "Scale"}}));
    }
    let change = match words[..] {
        ["create", _] => {
            object["metadata"]["resourceVersion"].take();
            json!({"operation": "CREATE", "object": object})
        }
        ["stored", _] => json!({"operation": "CREATE", "object": object, "userInfo": {"username": null}}),
        ["delete", _] => json!({"operation": "DELETE", "oldObject": object}),
        ["update" | "scale", _, from, to] => {
            json!({"operation": "UPDATE", "oldObject": sized(object.clone(), from), "object": sized(object, to)})
        }
        _ => panic!("no such request: {words:?}"),
    };
    merge(&mut request, &change);
    request
}

pub fn standings(snapshot: &Snapshot) -> Vec<(String, Value)> {
    let family = Family::of(snapshot);
    let owned = family.sets.iter().flat_map(|set| set.pods.iter().map(|pod| (*pod, set.standing())));
    let pods = owned.chain(family.other_pods.iter().map(|(pod, judgement)| (*pod, judgement.standing)));
    let sets = family.sets.iter().map(|set| (format!("replicaset/{}", set.set.meta.name), json!(set.standing())));
    sets.chain(pods.map(|(pod, standing)| (format!("pod/{}", pod.meta.name), json!(standing)))).collect()
}

/// Each entry as a case writes it, with its reason. Sorted.
pub fn lines(plan: &Plan) -> Vec<(String, String)> {
    let directives = plan.directives.iter().map(|it| {
        let mut line = format!("{} {} {}", it.rule, it.action().name(), it.target);
        line.extend(it.pending().map(|pending| format!(" would {}", pending.name())));
        line.extend(it.waits_until().map(|due| format!(" in {}", brief(due.since(now())))));
        line.extend(it.write().and_then(details));
        (line, it.reason())
    });
    let kept = plan.kept.iter().map(|it| match &it.rule {
        Some(rule) => (format!("{rule} keep {}", it.target), it.reason.clone()),
        None => (format!("unknown {}", it.target), it.reason.clone()),
    });
    let mut lines: Vec<_> = directives.chain(kept).collect();
    lines.sort();
    lines
}

fn details(write: &Write) -> Option<String> {
    match write {
        Write::DrainReplicaSet { origin } => Some(format!(" draining {origin}")),
        Write::Surge(SurgeStep::Move { .. }) => Some(" move".into()),
        Write::Surge(SurgeStep::HandBack { to, surplus, .. }) => {
            let removing = surplus.as_ref().map(|pod| format!(" removing {}", pod.name));
            Some(format!(" back to {}{}", to.name, removing.unwrap_or_default()))
        }
        Write::Surge(SurgeStep::Release) => Some(" release".into()),
        Write::GiveNotice { .. } => Some(" notice".into()),
        _ => None,
    }
}

fn compare(expected: &[String], found: Vec<(String, String)>) {
    let mut expected: Vec<Vec<&str>> = expected.iter().map(|line| line.split(" | ").collect()).collect();
    expected.sort();
    let agree = |(wanted, (line, text)): (&Vec<&str>, &(String, String))| {
        wanted[0] == line && wanted[1..].iter().all(|words| text.contains(words))
    };
    assert!(
        expected.len() == found.len() && expected.iter().zip(&found).all(agree),
        "expected {expected:?}\n   found {found:?}",
    );
}
