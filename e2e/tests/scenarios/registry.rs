//! `make push` and `--policy registry://`, with a real registry.

use std::fs;

use revkeeper_e2e::{Namespace, Registry, Revkeeper, tools};
use serde_json::{Value, json};

use crate::support::{assert_contains, deletion, done, eager, shop};

const PLAIN: &str = "scan --policy-plain-http";

/// With an empty cache.
fn pulling<'a>(shop: &'a Namespace, reference: &str) -> Revkeeper<'a> {
    shop.revkeeper().policy(Some(reference)).env("REVKEEPER_CACHE", shop.cluster.path("cache"))
}

fn manifest(registry: &Registry, reference: &str) -> Value {
    registry.oras(&format!("manifest fetch {}", reference.trim_start_matches("registry://"))).succeeds().json()
}

#[test]
fn the_module_is_pushed_in_kubewardens_form_and_the_sidecar_runs_from_it() {
    let shop = shop("pushed", 1);
    let registry = Registry::start(&shop.cluster, true);

    let (tagged, digest) = registry.push();

    let (repository, version) = (format!("{}/team/revkeeper-policy", registry.host()), env!("CARGO_PKG_VERSION"));
    assert_eq!(tagged, format!("registry://{repository}:v{version}"));
    assert_eq!(registry.oras(&format!("resolve {repository}:v{version}")).succeeds().stdout.trim(), digest);
    let manifest = manifest(&registry, &tagged);
    let stored = |part: &Value| fs::read(registry.file(part["digest"].as_str().unwrap())).unwrap();
    let [layer] = &manifest["layers"].as_array().unwrap()[..] else { panic!("not one layer: {manifest}") };
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v1+json");
    assert_eq!(stored(&manifest["config"]), b"{}");
    assert_eq!(layer["mediaType"], "application/vnd.wasm.content.layer.v1+wasm");
    assert!(stored(layer) == fs::read(tools::module()).unwrap());
    assert_eq!(manifest["annotations"]["io.kubewarden.policy.version"], version);
    assert_eq!(manifest["annotations"]["io.kubewarden.policy.ociUrl"], repository);
    let package: Value =
        serde_saphyr::from_slice(&fs::read(registry.out.join("artifacthub-pkg.yml")).unwrap()).unwrap();
    assert_eq!(package["containersImages"], json!([{"name": "policy", "image": format!("{repository}:v{version}")}]));

    for reference in [tagged, format!("registry://{repository}@{digest}")] {
        let revkeeper = pulling(&shop, &reference).settings(&eager()).env("SSL_CERT_FILE", registry.certificate());
        let revkeeper = revkeeper.env("DOCKER_CONFIG", registry.login(Registry::PASSWORD));
        let sidecar = revkeeper.run("--enforce");
        let dead = shop.dead_pod("web");
        shop.await_gone(&dead);
        sidecar.stop().says(&digest);
        assert_eq!(done(&revkeeper), [deletion(&dead)]);
    }
}

#[test]
fn the_published_chart_names_the_published_module_and_image_by_digest() {
    let shop = Namespace::shared("published");
    let registry = Registry::start(&shop.cluster, true);
    let (team, version) = (format!("{}/team", registry.host()), env!("CARGO_PKG_VERSION"));

    let printed = registry.publish().says(&format!("helm install revkeeper {}", registry.chart())).stdout;

    let [module, image] = ["revkeeper-policy", "revkeeper"].map(|name| {
        let tagged = format!("{team}/{name}:v{version}");
        format!("{tagged}@{}", registry.oras(&format!("resolve {tagged}")).succeeds().stdout.trim())
    });
    assert_eq!(printed, format!("registry://{module}\n"));
    assert!(registry.out.join("artifacthub-pkg.yml").exists());
    assert_contains(&fs::read_to_string(registry.out.join("published.env")).unwrap(), &format!("IMAGE={image}\n"));
    let rendered = registry.helm(&format!("template revkeeper {} --version {version}", registry.chart())).succeeds();
    rendered.says(&format!("module: \"registry://{module}\"")).says(&format!("image: \"{image}\""));
    let archive = tools::image().display().to_string();
    let built = registry.oras(&format!("resolve --oci-layout {archive}:v{version}")).succeeds().stdout;
    assert_eq!(manifest(&registry, &image)["manifests"][0]["digest"], built.trim());
}

#[test]
fn a_missing_or_wrong_login_and_an_unknown_certificate_are_named() {
    let shop = Namespace::shared("registry-login");
    let registry = Registry::start(&shop.cluster, true);
    let (tagged, _) = registry.push();
    let trusting = || pulling(&shop, &tagged).env("SSL_CERT_FILE", registry.certificate());

    trusting().exec("scan").fails(1, "wants credentials").says(&format!("docker login {}", registry.host()));
    trusting().env("DOCKER_CONFIG", registry.login("wrong")).exec("scan").fails(1, "refused your credentials");
    pulling(&shop, &tagged).exec("scan").fails(1, "certificate");
}

#[test]
fn plain_http_is_used_only_when_asked_for() {
    let shop = Namespace::shared("registry-plain");
    let registry = Registry::start(&shop.cluster, false);

    registry.make_push(&[&format!("REGISTRY={}", registry.host())]).fails(2, "HTTP response to HTTPS client");
    registry.make_push(&[]).fails(2, "make push REGISTRY=");
    let (tagged, _) = registry.push();

    let revkeeper = pulling(&shop, &tagged).env("SSL_CERT_FILE", registry.certificate());
    revkeeper.exec("scan").fails(1, "add --policy-plain-http");
    revkeeper.exec(PLAIN).succeeds();
}

#[test]
fn what_does_not_match_its_digest_is_refused() {
    let shop = Namespace::shared("registry-digest");
    let registry = Registry::start(&shop.cluster, false);
    let (tagged, digest) = registry.push();
    let pinned = format!("{tagged}@{digest}");
    let layer = manifest(&registry, &tagged)["layers"][0]["digest"].as_str().unwrap().to_owned();

    let unknown = format!("sha256:{}", "0".repeat(64));
    pulling(&shop, &format!("{tagged}@{unknown}")).exec(PLAIN).fails(1, &format!("has no manifest {unknown}"));
    pulling(&shop, &format!("{tagged}-typo")).exec(PLAIN).fails(1, "-typo in team/revkeeper-policy");
    pulling(&shop, &format!("{tagged}@sha256:abc")).exec(PLAIN).fails(2, "64 lower-case hexadecimal digits");

    let mut module = fs::read(registry.file(&layer)).unwrap();
    *module.last_mut().unwrap() ^= 1;
    fs::write(registry.file(&layer), module).unwrap();
    pulling(&shop, &pinned).exec(PLAIN).fails(1, "wrong digest: the blob").says(&layer);

    let altered = fs::read_to_string(registry.file(&digest)).unwrap().replace("Apache-2.0", "Apache-9.9");
    fs::write(registry.file(&digest), altered).unwrap();
    pulling(&shop, &pinned).exec(PLAIN).fails(1, "wrong digest: the manifest").says(&digest);

    let other = shop.file("other", "text");
    registry.oras(&format!("push {}/other:v1 {}", registry.host(), other.file_name().unwrap().display())).succeeds();
    pulling(&shop, &format!("registry://{}/other:v1", registry.host())).exec(PLAIN).fails(1, "not a Kubewarden policy");
}

#[test]
fn only_a_digest_that_is_cached_and_intact_starts_without_the_registry() {
    let shop = Namespace::shared("registry-cache");
    let mut registry = Registry::start(&shop.cluster, false);
    let (tagged, digest) = registry.push();
    let (pinned, cache) = (format!("{tagged}@{digest}"), shop.cluster.path("cache"));
    let cached = |reference| pulling(&shop, reference).env("REVKEEPER_CACHE", &cache).exec(PLAIN);
    cached(&tagged).succeeds();
    pulling(&shop, &tagged).env("REVKEEPER_CACHE", "/dev/null").exec(PLAIN).succeeds().says("cannot cache the policy");

    registry.stop();

    let unreachable = format!("cannot reach the registry at http://{}: Connection refused", registry.host());
    cached(&pinned).succeeds();
    cached(&tagged).fails(1, &unreachable);
    fs::write(cache.join("policies").join(digest.replace(':', "/")), "{}").unwrap();
    cached(&pinned).fails(1, &unreachable);
}

#[test]
#[ignore = "needs Kubewarden's kwctl; `make test` runs it if that is on PATH"]
fn real_kwctl_pulls_the_module_and_derives_the_same_artifact_hub_package() {
    let program = tools::on_path("kwctl").expect("kwctl is not on PATH");
    let shop = Namespace::shared("registry-kwctl");
    let registry = Registry::start(&shop.cluster, false);
    let (tagged, _) = registry.push();
    let sources = shop.file("sources.yml", &json!({"insecure_sources": [registry.host()]}).to_string());
    let kwctl = |arguments: String| shop.cluster.exec(&program, |it| it.args(arguments.split_whitespace())).succeeds();
    let yaml = |text: &str| serde_saphyr::from_str::<Value>(text).unwrap();

    kwctl(format!("pull --sources-path {} {tagged}", sources.display()));
    let inspected = kwctl(format!("inspect -o yaml {tagged}")).stdout;
    assert_contains(&inspected, "kubernetes/get_resource");

    let mut located = yaml(&inspected);
    located["annotations"] = manifest(&registry, &tagged)["annotations"].take();
    let metadata = shop.file("metadata.yml", &located.to_string());
    let theirs = yaml(&kwctl(format!("scaffold artifacthub --metadata-path {}", metadata.display())).stdout);
    let ours = yaml(&fs::read_to_string(registry.out.join("artifacthub-pkg.yml")).unwrap());
    for key in ["version", "name", "displayName", "description", "license", "keywords", "containersImages"] {
        assert_eq!(ours[key], theirs[key], "{key}");
    }
    for (key, value) in theirs["annotations"].as_object().unwrap() {
        assert_eq!(yaml(ours["annotations"][key].as_str().unwrap()), yaml(value.as_str().unwrap()), "{key}");
    }
}
