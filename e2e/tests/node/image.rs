//! The image has no libraries, and its binary needs none.

use std::{net::UdpSocket, thread};

use revkeeper_e2e::{
    NODE_ADDRESS, Namespace, Object, Registry, eventually,
    manifest::{self, merged},
    tools,
};
use serde_json::json;

/// Answers every DNS question for an IPv4 address with the node's, and any other with nothing.
fn serve_dns() {
    const HEADER: usize = 12;
    let socket = UdpSocket::bind((NODE_ADDRESS, 53)).unwrap();
    thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((_, client)) = socket.recv_from(&mut query) {
            let name_end = HEADER + query[HEADER..].iter().position(|byte| *byte == 0).unwrap();
            let wants_ipv4 = query[name_end + 1..name_end + 3] == [0, 1];
            let header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, wants_ipv4.into(), 0, 0, 0, 0];
            let mut reply = [&header, &query[HEADER..name_end + 5]].concat();
            if wants_ipv4 {
                // The name in the question, type A, class IN, valid for a minute, four bytes long.
                reply.extend([0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4]);
                reply.extend(NODE_ADDRESS.octets());
            }
            socket.send_to(&reply, client).unwrap();
        }
    });
}

#[test]
fn the_binary_in_the_image_finds_a_registry_through_dns() {
    let shop = Namespace::on_node("dns");
    let registry = Registry::start(&shop.cluster, false);
    let module = registry.publish().stdout.trim().replace("127.0.0.1", "registry.test");
    let dump = tools::workspace().join("tests/dumps/failed-deploys.json");
    shop.kubectl(&format!("create configmap dump --from-file=dump.json={}", dump.display()));
    serve_dns();

    let container = json!({
        "image": format!("{}/team/revkeeper:v{}", registry.host(), env!("CARGO_PKG_VERSION")),
        "args": ["scan", "-f", "/dump/dump.json", "--complete", "--policy-plain-http", "--policy", module],
        "volumeMounts": [{"name": "dump", "mountPath": "/dump"}],
    });
    let spec = json!({
        "restartPolicy": "Never",
        "volumes": [{"name": "dump", "configMap": {"name": "dump"}}],
    });
    let pod = shop.apply(&merged(manifest::container(manifest::pod("scan"), container), json!({"spec": spec})));

    let ended = eventually("the scan to end", || shop.reread(&pod).filter(Object::is_dead));
    let log = shop.kubectl("logs scan");
    assert!(ended["status"]["phase"] == "Succeeded" && log.contains("surplus-history"), "{log}");
}
