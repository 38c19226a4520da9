//! The exact requests of each turn, and whether writes are allowed after it.

use revkeeper_cases::fixture;
use serde_json::{Value, json};

use super::*;
use crate::cluster::fake::Fake;

const LEASE: &str = "leases/revkeeper";
const GET: &str = "GET leases/revkeeper";
const PUT: &str = "PUT leases/revkeeper";

fn start(holder: Option<&str>) -> (Fake, Candidate) {
    let server = Fake::default();
    if let Some(holder) = holder {
        // Its own clock says that it ran out long ago, which must not be believed.
        let spec =
            json!({"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": "2000-01-01T00:00:00.000000Z"});
        change(&server, LEASE, json!({"metadata": {"name": "revkeeper", "resourceVersion": "7"}, "spec": spec}));
    }
    let candidate = Candidate::new(server.client(), "shop".into(), "revkeeper".into());
    (server, candidate)
}

fn change(server: &Fake, path: &str, value: Value) {
    fixture::set(&mut server.0.lock().objects, path, &value);
}

/// Takes a turn so many seconds from now.
async fn turn(server: &Fake, candidate: &mut Candidate, seconds: u64, lines: &[&str], may_write: bool) {
    tokio::time::advance(Duration::from_secs(seconds)).await;
    candidate.try_once().await;
    assert_eq!(server.take_lines(), lines);
    assert_eq!(candidate.leadership().may_write().is_ok(), may_write, "after {lines:?}");
}

#[tokio::test(start_paused = true)]
async fn the_first_turn_takes_only_a_lease_that_is_free() {
    let cases = [
        (None, None, &[GET, "POST leases"][..], true),
        (Some(""), None, &[GET, PUT], true),
        (Some("rival"), None, &[GET], false),
        (None, Some(("POST", 409)), &[GET, "POST leases"], false),
        (Some(""), Some(("PUT", 409)), &[GET, PUT], false),
        (None, Some(("GET", 403)), &[GET], false),
        (None, Some(("GET", 503)), &[GET], false),
    ];
    for (holder, refusal, lines, may_write) in cases {
        let (server, mut candidate) = start(holder);
        server.0.lock().refusals.extend(refusal.map(|(start, code)| (start, code, json!({}))));
        turn(&server, &mut candidate, 0, lines, may_write).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_rival_is_waited_out_from_its_last_renewal_on_our_own_clock() {
    let (server, mut candidate) = start(Some("rival"));
    turn(&server, &mut candidate, 0, &[GET], false).await;
    change(&server, "leases/revkeeper spec.renewTime", json!("2000-01-01T00:00:02.000000Z"));
    turn(&server, &mut candidate, 14, &[GET], false).await;
    turn(&server, &mut candidate, 14, &[GET], false).await;
    turn(&server, &mut candidate, 2, &[GET, PUT], true).await;
    assert_eq!(server.0.lock().objects[LEASE]["metadata"]["resourceVersion"], "7", "the update has its precondition");
}

#[tokio::test(start_paused = true)]
async fn leadership_lapses_before_a_rival_may_take_over() {
    let (server, mut candidate) = start(Some(""));
    turn(&server, &mut candidate, 0, &[GET, PUT], true).await;
    server.0.lock().refusals.push(("GET", 503, json!({})));
    turn(&server, &mut candidate, 9, &[GET], true).await;
    turn(&server, &mut candidate, 1, &[GET], false).await;
}

#[tokio::test(start_paused = true)]
async fn a_slow_renewal_counts_from_when_it_was_sent() {
    let (server, mut candidate) = start(Some(""));
    server.0.lock().latency = Duration::from_secs(2);
    turn(&server, &mut candidate, 0, &[GET, PUT], true).await;
    tokio::time::advance(Duration::from_secs(6)).await;
    assert!(!candidate.leadership().holds());
}

#[tokio::test(start_paused = true)]
async fn the_stop_switch_stops_writes_and_keeps_the_lease() {
    let (server, mut candidate) = start(Some(""));
    for (value, may_write) in [("incident", false), ("", false), ("false", true)] {
        change(&server, "leases/revkeeper metadata.annotations", json!({STOP_ANNOTATION: value}));
        turn(&server, &mut candidate, 2, &[GET, PUT], may_write).await;
        assert!(candidate.leadership().holds());
    }
}

#[tokio::test(start_paused = true)]
async fn resigning_releases_only_our_own_lease() {
    for (holder, lines, left) in [("", &[GET, PUT][..], Value::Null), ("rival", &[GET], json!("rival"))] {
        let (server, mut candidate) = start(Some(holder));
        candidate.try_once().await;
        server.take_lines();
        candidate.resign().await;
        assert_eq!(server.take_lines(), lines);
        assert_eq!(server.0.lock().objects[LEASE]["spec"]["holderIdentity"], left);
        assert!(!candidate.leadership().holds());
    }
}

#[tokio::test(start_paused = true)]
async fn a_renewal_has_the_time_that_commands_compare_it_with() {
    let (server, mut candidate) = start(None);
    turn(&server, &mut candidate, 0, &[GET, "POST leases"], true).await;
    let renewed = server.0.lock().objects[LEASE]["spec"]["renewTime"].clone();
    assert_eq!(renewed, fixture::NOW.replace('Z', ".000000Z"));
}
