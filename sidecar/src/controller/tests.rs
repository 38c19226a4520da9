//! The whole controller against a stand-in for the API server, in paused time.

use revkeeper_cases::fixture::{self, NOW};
use serde_json::json;

use super::*;
use crate::{cluster::fake::Fake, evaluator::Policy};

struct Enforcing;

impl Task for Enforcing {
    fn may_write(&self, _: &FamilyKey) -> Result<(), String> {
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_ends_by_the_clients_clock() {
    let server = Fake::default();
    let mut objects = fixture::family();
    let ended = json!([{"name": "app", "state": {"terminated": {"exitCode": 1, "finishedAt": NOW}}}]);
    fixture::set(&mut objects, "pods/dead status.containerStatuses", &ended);
    server.0.lock().objects = objects;
    let settings = json!({"rules": {"dead-pod": {"supersededAfter": "1h"}}});
    let setup = Setup {
        client: server.client(),
        evaluator: Evaluator::start(Policy::Linked).await.unwrap().with_settings(settings).unwrap(),
        key: DigestKey::of_sidecars(None),
        task: Arc::new(Enforcing),
        scopes: vec![Some("shop".into())],
        tracks_config: false,
    };
    let writes_within = async |seconds| {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        Vec::from_iter(server.take_lines().into_iter().filter(|line| !line.starts_with("GET ")))
    };

    let checks = async {
        assert_eq!(writes_within(3_599).await, [""; 0]);
        assert_eq!(writes_within(3).await, ["DELETE pods/dead", "POST events"]);
    };
    Controller::new(setup, Limits::default()).run(checks).await.unwrap();
}
