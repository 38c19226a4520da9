//! A short run of `make soak`. It is a program of its own, so that it has the machine to itself.

use std::{fs, process::Command};

use revkeeper_e2e::{
    soak::{self, Plan},
    tools,
};

#[test]
fn under_faults_nothing_wanted_is_removed_no_change_is_lost_and_all_garbage_goes() {
    let report = soak::run(Plan { seed: 1, operations: 300, program: None });

    println!("{report}");
    assert!(report.passed(), "{report}");
    for ground in ["Restart", "ConfigChange"] {
        for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
            let evictions = format!("{ground}({kind})");
            assert!(report.replaced.count(&evictions) > 0, "there was no eviction for {evictions}:\n{report}");
        }
    }
    assert!(report.justified.count("Surge") > 0, "no surge was finished:\n{report}");
    assert!(report.justified.count("MoveUnready") > 0, "no broken pod was surged past its budget:\n{report}");
    assert!(report.operations.count("CorrectConfig") >= 7, "a fragile lane had no bad config:\n{report}");
    assert!(report.justified.kinds() >= 3, "revkeeper did too little for this to show anything:\n{report}");
}

#[test]
fn the_sabotages_still_apply() {
    let patches: Vec<_> = fs::read_dir(tools::workspace().join("e2e/sabotage")).unwrap().collect();
    assert_eq!(patches.len(), 5);
    for patch in patches {
        let mut git = Command::new("git");
        let output = git.current_dir(tools::workspace()).args(["apply", "--check"]).arg(patch.unwrap().path()).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
