//! revkeeper as people get it, away from the checkout.

use std::{env, fs, path::Path};

use revkeeper_e2e::{Namespace, Revkeeper, tools};
use serde_json::{Value, json};

use crate::support::{deletion, done, eager, planned, shop};

fn scans_and_sweeps(shop: &Namespace, revkeeper: Revkeeper<'_>) {
    let (dead, revkeeper) = (shop.dead_pod("web"), revkeeper.settings(&eager()));

    revkeeper.exec("status").succeeds().says("deployment/web");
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
        script.env("PATH", &path).args([tools::workspace().join("dist/revkeeper-static"), tools::module(), out.clone()])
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

    let completed = shop.cluster.exec(&kubectl, |it| {
        it.env("PATH", unpacked).args(["__complete", "revkeeper", "status", "-n", "archive", "deploy/"])
    });
    assert_eq!(completed.succeeds().stdout, "deploy/web\n:4\n");

    let scripts = tools::workspace().join("scripts").display().to_string();
    shell(&format!("{scripts}/archive.sh SHA256SUMS SHA256SUMS . windows-x86_64")).succeeds();
    let krew = shell(&format!("{scripts}/krew.sh . v{} https://example.com", env!("CARGO_PKG_VERSION"))).succeeds();
    let krew: Value = serde_saphyr::from_str(&krew.stdout).unwrap();
    let platforms = krew["spec"]["platforms"].as_array().unwrap();
    assert_eq!(platforms[1]["selector"]["matchLabels"], json!({"os": "windows", "arch": "amd64"}));
    for platform in platforms {
        let [uri, sum, program] =
            [&platform["uri"], &platform["sha256"], &platform["files"][0]["from"]].map(|it| it.as_str().unwrap());
        let file = uri.strip_prefix("https://example.com/").unwrap();
        shell(&format!("grep '{sum}  {file}' SHA256SUMS && tar -tzf {file} {program}")).succeeds();
    }

    fs::write(&archive, "damaged").unwrap();
    shell("sha256sum --check SHA256SUMS").exits(1);
}

#[test]
fn the_image_is_reproducible_and_takes_only_a_static_binary() {
    let shop = Namespace::shared("image");
    let run = |program: &Path, arguments: &[&Path]| {
        shop.cluster.exec(program, |it| it.env("PATH", env::var_os("PATH").unwrap()).args(arguments))
    };
    let (root, again) = (shop.cluster.path("root"), shop.cluster.path("image.tar"));
    let unpack = r#"blob() { tar -xOf "$1" "blobs/sha256/$(grep -o 'sha256:[0-9a-f]*' | tail -n 1 | cut -d: -f2)"; }
        mkdir "$2" && tar -xOf "$1" index.json | blob "$1" | blob "$1" | tar -xvz -C "$2""#;
    let script = shop.file("unpack.sh", unpack);

    let listed = run("/bin/sh".as_ref(), &[&script, &tools::image(), &root]).succeeds().stdout;

    let files: Vec<&str> = listed.lines().filter(|name| !name.ends_with('/')).collect();
    assert_eq!(files.last().and_then(|file| file.rsplit_once('/')).unwrap().0, "usr/share/revkeeper/compiled");
    assert_eq!(
        files[..files.len() - 1],
        ["Cargo.lock", "LICENSE", "etc/ssl/certs/ca-certificates.crt", "policy.wasm", "revkeeper"]
    );
    let (script, module) = (tools::workspace().join("scripts/image.sh"), root.join("policy.wasm"));
    let pack = |binary: &Path| run(&script, &[binary, &module, &root.join(files[2]), &again]);
    pack(&root.join("revkeeper")).succeeds();
    assert!(fs::read(&again).unwrap() == fs::read(tools::image()).unwrap(), "the same files gave another archive");
    pack("/bin/sh".as_ref()).fails(1, "is not static");
}

#[test]
#[ignore = "`make check-install` runs this, since it compiles the program a second time"]
fn what_cargo_installs_scans_and_sweeps() {
    let root = env::var_os("REVKEEPER_INSTALLED").expect("run this through `make check-install`");
    for build in ["whole", "small"] {
        let shop = shop(&format!("cargo-install-{build}"), 1);
        let revkeeper = || shop.revkeeper().program(Path::new(&root).join(build).join("bin/revkeeper"));

        scans_and_sweeps(&shop, revkeeper().policy(None));

        let with_module = revkeeper().exec("scan");
        _ = if build == "small" { with_module.fails(2, "lacks the feature `wasm`") } else { with_module.succeeds() };
    }
}
