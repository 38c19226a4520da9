//! Fixed seeds, and the patches that `make sabotage` plays them against.

use std::{fs, path::Path, process::Command};

use revkeeper_simulator::{draw, story::Story};

use crate::{SIMULATE, play};

#[test]
fn a_minute_of_seeds_passes() {
    let output = Command::new(SIMULATE).args(["40000", "1"]).output().unwrap();

    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");
    for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
        for ground in [format!("Restart({kind})"), format!("ConfigChange({kind})")] {
            assert!(report.contains(&ground), "there was no eviction for {ground}:\n{report}");
        }
    }
    assert!(report.contains("MoveOffNode"), "no pod was surged off a node:\n{report}");
}

#[test]
fn a_seed_gives_the_same_digest_twice_and_another_seed_another() {
    let mut story = Story { horizon: 600_000, ..draw::story(2) };
    story.faults.retain(|(at, _)| *at < 600_000);
    let reseeded = Story { seed: 4, ..story.clone() };

    let [first, second, other] = [&story, &story, &reseeded].map(play);

    assert!(first.report.replaced.total() > 0 && first.report.faults.total() > 0, "{}", first.report);
    assert_eq!(first.digest, second.digest);
    assert_ne!(first.digest, other.digest);
}

#[test]
fn the_sabotages_still_apply() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let patches: Vec<_> = fs::read_dir(workspace.join("e2e/sabotage")).unwrap().collect();
    assert!(!patches.is_empty());
    for patch in patches {
        let mut git = Command::new("git");
        let output =
            git.current_dir(&workspace).args(["apply", "--check"]).arg(patch.unwrap().path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
