//! A short run of `make soak`. It is a program of its own, so that it has the machine to itself.

use revkeeper_e2e::soak;

#[test]
fn under_faults_nothing_wanted_is_removed_no_change_is_lost_and_all_garbage_goes() {
    let soaked = soak::run(1, 300);

    println!("{soaked}");
    let report = soaked.report;
    assert!(report.passed(), "{report}");
    for ground in ["Restart", "ConfigChange"] {
        for kind in ["Deployment", "StatefulSet", "DaemonSet"] {
            let evictions = format!("{ground}({kind})");
            assert!(report.replaced.count(&evictions) > 0, "there was no eviction for {evictions}:\n{report}");
        }
    }
    assert!(report.justified.count("Surge") > 0, "no surge was finished:\n{report}");
    assert!(report.justified.count("MoveUnready") > 0, "no broken pod was surged past its budget:\n{report}");
    assert!(report.operations.count("BreakConfig") >= 7, "a fragile lane had no bad config:\n{report}");
    assert!(report.justified.kinds() >= 3, "revkeeper did too little for this to show anything:\n{report}");
}
