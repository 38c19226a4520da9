//! revkeeper as people get it, away from the checkout.

use std::{env, fs, path::Path};

use revkeeper_e2e::{Namespace, Revkeeper, tools};

use crate::support::{deletion, done, eager, planned, shop};

fn scans_and_sweeps(shop: &Namespace, revkeeper: Revkeeper<'_>) {
    let (dead, revkeeper) = (shop.dead_pod("web"), revkeeper.settings(&eager()));

    planned(&revkeeper.scan(), "dead-pod", "delete", &dead);
    revkeeper.exec("sweep --yes").succeeds();

    assert_eq!(done(&revkeeper), [deletion(&dead)]);
}

#[test]
fn the_release_archive_scans_and_sweeps_and_is_a_kubectl_plugin() {
    let shop = shop("archive", 1);
    let (out, path) = (shop.cluster.path("release"), env::var_os("PATH").unwrap());
    let shell = |command: &str| {
        let shell = tools::on_path("sh").unwrap();
        shop.cluster.exec(&shell, |it| it.env("PATH", &path).current_dir(&out).args(["-c", command]))
    };
    let packed = shop.cluster.exec(&tools::workspace().join("scripts/archive.sh"), |script| {
        script.env("PATH", &path).args([tools::revkeeper(), tools::module(), out.clone()])
    });
    let archive = packed.succeeds().stdout.trim().to_owned();
    let unpacked = Path::new(archive.strip_suffix(".tar.gz").unwrap());

    shell(&format!("sha256sum --check SHA256SUMS && tar -xzf '{archive}'")).succeeds();

    let module = unpacked.join("annotated-policy.wasm");
    scans_and_sweeps(&shop, shop.revkeeper().program(unpacked.join("revkeeper")).policy(module.to_str()));
    let dead = shop.dead_pod("web");
    shop.roll_out("web", "web:2");
    let kubectl = tools::control_plane("kubectl");
    let plugin =
        shop.cluster.exec(&kubectl, |it| it.env("PATH", unpacked).args(["revkeeper", "scan", "-n", "archive"]));
    plugin.succeeds().says(dead.name());

    fs::write(&archive, "damaged").unwrap();
    shell("sha256sum --check SHA256SUMS").exits(1);
}

#[test]
#[ignore = "`make check-install` runs this, since it compiles the program a second time"]
fn what_cargo_installs_scans_and_sweeps() {
    let program = env::var_os("REVKEEPER_INSTALLED").expect("run this through `make check-install`");
    let shop = shop("cargo-install", 1);

    scans_and_sweeps(&shop, shop.revkeeper().program(program.into()).policy(None));
}
