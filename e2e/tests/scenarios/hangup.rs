//! `restart` when its terminal goes away.

use std::path::Path;

use revkeeper_e2e::{Namespace, Process, manifest, tools};

#[test]
fn a_hangup_hands_the_moved_pod_back() {
    let shop = Namespace::shared("hangup");
    shop.install([manifest::deployment("web", 1)]);
    let old = shop.pods();
    shop.crash_new_pods(true);
    // The tests themselves may run under nohup.
    let restart = with_hangups(&shop, "--default-signal=HUP", "0s");
    shop.await_crash("web");

    restart.signal("HUP");

    restart.finish().fails(1, "Interrupted");
    assert_eq!(shop.reread(&old[0]).unwrap().controller(), old[0].controller());
}

#[test]
fn under_nohup_the_restart_goes_on() {
    let shop = Namespace::shared("hangup-ignored");
    shop.install([manifest::deployment("web", 1)]);
    shop.crash_new_pods(true);
    let restart = with_hangups(&shop, "--ignore-signal=HUP", "5s");
    shop.await_crash("web");

    restart.signal("HUP");

    restart.finish().fails(1, "Not done after");
}

/// `disposition` is a flag of `env`.
fn with_hangups(shop: &Namespace, disposition: &str, timeout: &str) -> Process {
    let arguments = ["restart", "deploy/web", "-n", &shop.name, "--lease-namespace", &shop.name, "--timeout", timeout];
    shop.cluster.spawn(Path::new("/usr/bin/env"), |env| env.arg(disposition).arg(tools::revkeeper()).args(arguments))
}
