//! Dumps in every form that people save them in, and the files that only look like one.

use std::io::{self, Read};

use revkeeper_inventory::dump::{self, Summary};
use revkeeper_policy::model::read::Placed;
use serde_json::{Value, json};

const JSON: &str = include_str!("../../tests/dumps/dead-pods.json");
/// The same objects, as kubectl's own YAML writer gives them.
const YAML: &str = include_str!("../../tests/dumps/dead-pods.yaml");
const POD: &str = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","uid":"1"}}"#;
const POD_YAML: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  uid: '1'\n";

fn read(input: impl Read) -> Result<(Vec<Placed>, Summary), String> {
    let mut objects = Vec::new();
    let summary = dump::read(input, &mut |placed| {
        objects.push(placed);
        Ok(())
    });
    summary.map(|summary| (objects, summary)).map_err(|error| error.to_string())
}

#[track_caller]
fn refused(input: impl AsRef<[u8]>, parts: &[&str]) -> String {
    let message = read(input.as_ref()).map(|(_, summary)| summary).unwrap_err();
    assert!(parts.iter().all(|part| message.contains(part)), "wanted {parts:?} in: {message}");
    message
}

fn items() -> Vec<Value> {
    serde_json::from_str::<Value>(JSON).unwrap()["items"].as_array().unwrap().clone()
}

fn each(write: impl Fn(&Value) -> String) -> String {
    items().iter().map(write).collect()
}

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

/// With its keys in this order.
fn ordered(object: &Value, keys: &[&str]) -> String {
    let entries: Vec<String> = keys.iter().map(|key| format!("\"{key}\":{}", object[key])).collect();
    format!("{{{}}}", entries.join(","))
}

/// One list for each object, as the API server writes them: only the list names the kind.
fn typed_lists(keys: &[&str]) -> String {
    each(|item| {
        let bare = json!({"metadata": item["metadata"], "spec": item["spec"], "status": item["status"]});
        let kind = format!("{}List", item["kind"].as_str().unwrap());
        ordered(&json!({"apiVersion": item["apiVersion"], "kind": kind, "items": [bare]}), keys)
    })
}

#[test]
fn every_form_gives_the_same_objects() {
    let (expected, summary) = read(JSON.as_bytes()).unwrap();
    assert_eq!(summary, Summary { objects: items().len(), skipped: 0 });
    let list = |item: &Value| json!({"apiVersion": "v1", "kind": "List", "items": [item]});
    let forms = [
        ("JSON", JSON.to_owned()),
        ("YAML", YAML.to_owned()),
        ("bare array", json!(items()).to_string()),
        ("YAML array", yaml(&json!(items()))),
        ("array of Lists", Value::from_iter(items().iter().map(list)).to_string()),
        ("joined JSON", each(Value::to_string)),
        ("JSON lines", each(|item| format!("{item}\n"))),
        ("joined JSON with marks", each(|item| format!("\u{feff}{item:#}\n"))),
        ("JSON documents", each(|item| format!("{item:#}\n---\n"))),
        ("YAML documents", each(|item| format!("--- # next\n# a comment\n\n{}...\n---\n", yaml(item)))),
        ("appended YAML Lists", each(|item| yaml(&list(item)))),
        ("YAML directive", format!("%YAML 1.2\n---\n{YAML}")),
        ("flow YAML", format!("---\n{{\n  items: {},\n  kind: \"List\",\n}}\n", json!(items()))),
        ("kind last", each(|item| ordered(item, &["status", "spec", "metadata", "apiVersion", "kind"]))),
        ("kind between", each(|item| ordered(item, &["metadata", "kind", "spec", "apiVersion", "status"]))),
        ("typed lists", typed_lists(&["kind", "apiVersion", "items"])),
        ("typed lists, sorted", typed_lists(&["apiVersion", "items", "kind"])),
    ];
    for (form, text) in forms {
        let windows = text.replace('\n', "\r\n");
        let marked = format!("\u{feff}{}", windows.trim_start_matches('\u{feff}'));
        let encodings = [
            ("UTF-8", text.clone().into_bytes()),
            ("BOM and CRLF", marked.clone().into_bytes()),
            ("UTF-16LE with BOM", utf16(&marked, u16::to_le_bytes)),
            ("UTF-16BE with BOM", utf16(&marked, u16::to_be_bytes)),
        ];
        for (encoding, bytes) in encodings {
            let (objects, _) = read(&bytes[..]).unwrap_or_else(|error| panic!("{form}, {encoding}: {error}"));
            assert!(objects == expected, "{form}, {encoding}");
        }
    }
}

#[test]
fn a_file_without_a_byte_order_mark_is_utf8_or_is_refused() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        refused(utf16(POD_YAML, bytes), &["line 1", "not UTF-8", "byte order mark"]);
    }
    refused([POD_YAML.as_bytes(), b"  annotations: {by: Andr\xe9 }\n"].concat(), &["line 6", "not UTF-8"]);
    for padding in 0..4 {
        let long_line = format!("{POD_YAML}note: {}{}\n", "x".repeat(padding), "\u{1f600}".repeat(40_000));
        assert_eq!(read(long_line.as_bytes()).unwrap().1.objects, 1);
    }
}

#[test]
fn a_pipe_may_deliver_one_byte_at_a_time() {
    struct Drip<'a>(&'a [u8]);
    impl Read for Drip<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.by_ref().take(1).read(buffer)
        }
    }
    assert_eq!(
        read(Drip(&utf16(&format!("\u{feff}{YAML}"), u16::to_le_bytes))).unwrap(),
        read(JSON.as_bytes()).unwrap()
    );
}

#[test]
fn other_kinds_are_skipped_whatever_their_shape() {
    let others = [
        json!({"apiVersion": "serving.knative.dev/v1", "kind": "Service", "spec": {"selector": 7}}),
        json!({"apiVersion": "v1", "data": {"key": "c2VjcmV0"}, "kind": "Secret", "metadata": {"name": "s"}}),
        json!({"apiVersion": "x.io/v1", "kind": "Pod", "metadata": 3, "spec": [], "status": "fine"}),
        json!({"apiVersion": "x.io/v1", "kind": "Basket", "items": ["apple", {"pears": 2}, [null]]}),
        json!({"apiVersion": "x.io/v1", "kind": "Basket", "items": "none"}),
        json!({"apiVersion": "x.io/v1", "kind": "AllowList", "spec": {}}),
        json!({"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "c"}}]}),
        json!({"apiVersion": "x.io/v1", "kind": "Status"}),
        json!({"apiVersion": "v1", "kind": "Node"}),
        json!({"apiVersion": "v1", "kind": "ServiceAccount"}),
    ];
    for other in others {
        let list = json!({"kind": "List", "items": [other, serde_json::from_str::<Value>(POD).unwrap()]});
        for text in [list.to_string(), yaml(&list), format!("{other}{POD}")] {
            assert_eq!(read(text.as_bytes()).map(|read| read.1), Ok(Summary { objects: 1, skipped: 1 }), "{text}");
        }
    }
}

#[test]
fn an_empty_list_is_a_dump_and_an_empty_file_is_not() {
    for text in ["[]", r#"{"items":null,"kind":"List"}"#, "apiVersion: v1\nitems: []\nkind: List\n"] {
        assert_eq!(read(text.as_bytes()).unwrap().1, Summary::default());
    }
    for text in ["", " \r\n", "\u{feff}", "# nothing\n---\n---\n"] {
        refused(text, &["empty", "kubectl get"]);
    }
}

#[test]
fn an_object_without_a_namespace_is_in_default() {
    assert_eq!(&*read(POD_YAML.as_bytes()).unwrap().0[0].namespace, "default");
}

#[test]
fn yaml_scalars_that_kubectl_leaves_unquoted_stay_text() {
    for value in ["7e12345", "1.2.3", "2026-12-25", "0o8"] {
        let set =
            "apiVersion: apps/v1\nkind: ReplicaSet\nmetadata: {name: a, uid: u}\nspec:\n  template:\n    commit: ";
        let (plain, quoted) = (format!("{set}{value}\n"), format!("{set}\"{value}\"\n"));
        assert_eq!(read(plain.as_bytes()).unwrap(), read(quoted.as_bytes()).unwrap(), "{value}");
    }
}

#[test]
fn a_list_cut_off_anywhere_is_refused() {
    let whole = YAML.rfind("kind: List").unwrap() + "kind: List".len();
    for end in (YAML.find("items:").unwrap() + 6..whole).step_by(53).chain(whole - 15..whole) {
        refused(&YAML[..end], &["line ", "cut off"]);
    }
    let whole = JSON.trim_end().len();
    for end in (1..whole).step_by(53).chain(whole - 90..whole) {
        refused(&JSON[..end], &["line ", "cut off"]);
    }
    refused(format!("{}\n{YAML}", &YAML[..3000]), &["cut off"]);
    refused("kind: List\n", &["cut off"]);
}

#[test]
fn what_is_no_dump_is_named_for_what_it_is() {
    let page = r#"{"kind":"PodList","apiVersion":"v1","metadata":{"continue":"abc"},"items":[]}"#;
    let status = r#"{"kind":"Status","apiVersion":"v1","status":"Failure","message":"pods is forbidden"}"#;
    refused(page, &["one page", "metadata.continue"]);
    refused(status, &["API server's error", "pods is forbidden"]);
    refused("NAME   READY   STATUS\nweb-1  1/1     Running\n", &["line 1", "table", "-o json"]);
    refused("\nNAMESPACE  NAME  READY\n", &["line 2", "table"]);
    refused("Name:         web\nNamespace:    shop\n", &["kubectl describe"]);
    refused("pod/web-1\npod/web-2\n", &["not a Kubernetes object"]);
    refused("Error from server (Forbidden): pods is forbidden\n", &["message from kubectl", "Forbidden"]);
    refused(format!("{POD_YAML}error: the server has no such resource\n"), &["line 6", "message from kubectl"]);
    refused(format!("{POD}\nerror: timed out\n"), &["line 2", "message from kubectl"]);
    refused([0x1f, 0x8b, 8, 0], &["gzip"]);
    refused([0; 64], &["binary"]);
    refused(format!("```yaml\n{POD_YAML}```\n"), &["Markdown"]);
    refused(YAML.replacen("kind: Deployment", "kind: deployment", 1), &["no kind \"deployment\" in \"apps/v1\""]);
    refused(JSON.replacen("apps/v1", "v1", 1), &["no kind \"Deployment\" in \"v1\""]);
    refused(format!("{POD_YAML}  generation: one\n"), &["expected a whole number"]);
    refused("replicas: 3\n", &["no `kind`"]);
    refused(r#"{"items":[{"metadata":{"name":"a"}}],"kind":"List"}"#, &["named a has no `kind`"]);
    refused(r#"{"items":[3],"kind":"List"}"#, &["not a Kubernetes object"]);
    refused("kind: Pod\nmetadata: {name: a, uid: b}\n", &["no `apiVersion`"]);
    refused("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n", &["default/web has no uid", "manifest"]);
    refused("apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}\n", &["no name", "manifest"]);
    refused(r#"{"items":[],"items":[],"kind":"List"}"#, &["`items` appears twice"]);
}

#[test]
fn errors_give_the_line_in_the_whole_file() {
    refused(format!("{POD_YAML}---\n\n{POD_YAML}  labels: [a]\n"), &["line 13, column 11: ", "object 2, a Pod"]);
    refused(format!("\n{POD}\n{{\"kind\" 3}}"), &["line 3, column 9: invalid JSON"]);
    for indent in [0, 4, 300] {
        let pods = format!("  {POD},\n").repeat(5_000);
        let place = format!("line 5002, column {}: invalid JSON", indent + 9);
        refused(format!("[\n{pods}{:indent$}{{\"kind\" 3}},\n{pods}]", ""), &[&place]);
    }
    refused(format!("{POD_YAML}  creationTimestamp: yesterday\n"), &["line 6", "not a time"]);
}

#[test]
fn the_sinks_refusal_is_given_with_the_place_and_the_object() {
    let error = dump::read(format!("\n\n{POD}").as_bytes(), &mut |_| Err("seen before".into())).unwrap_err();
    let message = error.to_string();
    assert!(message.starts_with("line 3, ") && message.ends_with(": Pod default/a: seen before"), "{message}");
}

#[test]
fn errors_quote_no_values_and_no_escapes() {
    let inputs = [
        "hunter2".to_owned(),
        r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","uid":"1"},"spec":"hunter2"}"#.into(),
        r#"{"spec":"hunter2","metadata":{"name":"a","uid":"1"},"apiVersion":"v1","kind":"Pod"}"#.into(),
        format!("{POD_YAML}spec: hunter2\n"),
        format!("{POD_YAML}  generation: hunter2\n"),
        "apiVersion: v1\nkind: Secret\ndata:\n  a: hunter2\n b: \"hunter2\n".into(),
        r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"\u001b[2J\n"}}"#.into(),
    ];
    for input in inputs {
        let message = refused(&input, &["line "]);
        assert!(!message.contains("hunter2") && !message.contains(char::is_control), "{message}");
    }
}

#[test]
fn limits_stop_endless_input() {
    let start = r#"{"apiVersion":"v1","kind":"Secret","data":"#;
    let endless = |start: String, byte| read(io::Cursor::new(start).chain(io::repeat(byte))).unwrap_err();
    assert!(endless(start.into(), b'[').contains("line 1, column 142: maps and lists are nested more than 100 deep"));
    assert!(endless(String::new(), b'[').contains("nested more than 100"));
    assert!(endless(format!("{POD_YAML}x: "), b'[').contains("nested more than 100"));
    assert!(endless(format!("{start}\""), b'x').contains("16 MiB"));
    assert!(endless(format!("{POD_YAML}x: "), b'x').contains("16 MiB"));
    assert!(endless("{".into(), b'\n').contains("16 MiB"));
    assert!(endless("#".into(), b'x').contains("16 MiB"));
}

#[test]
fn aliases_work_but_cannot_multiply() {
    let shared = format!("{POD_YAML}  labels: &labels {{app: web}}\n  annotations: *labels\n");
    assert_eq!(read(shared.as_bytes()).unwrap().1.objects, 1);
    let levels: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    refused(format!("{POD_YAML}a0: &a0 x\n{levels}"), &["aliases"]);
}

#[test]
fn a_short_text_cannot_unfold_into_gigabytes() {
    let deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a, uid: '1'}\nspec:\n  template:\n";
    let aliases = format!("    a: &a {}\n    b: [{}]\n", "x".repeat(60_000), "*a,".repeat(20_000));
    refused(format!("{deployment}{aliases}"), &["aliases", "64 MiB"]);
    let settings = revkeeper_inventory::settings_file::parse(aliases.as_bytes());
    assert!(settings.is_err_and(|error| error.to_string().contains("aliases")));

    let start = r#"{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"a","uid":"1"},"spec":{"template":"#;
    let tiny = |maps| format!(r#"{start}{{"a":[{}0]}}}}}}"#, r#"{"a":1},"#.repeat(maps));
    assert_eq!(read(tiny(50_000).repeat(5).as_bytes()).unwrap().1.objects, 5);
    refused(tiny(1_900_000), &["keys and values at most"]);
}

#[test]
fn objects_are_handed_on_while_the_list_is_still_being_read() {
    let padding = "x".repeat(100_000);
    let json = format!(r#"{},"padding":"{padding}"}},"#, POD.strip_suffix('}').unwrap());
    let yaml = format!("- {}padding: {padding}\n", POD_YAML.replace('\n', "\n  "));
    for (start, item) in [(r#"{"items":["#, json), ("items:\n", yaml)] {
        // More than one object may have, so the limit must count from each object's start.
        let text = format!("{start}{}", item.repeat(250));
        let (mut unread, mut seen) = (text.as_bytes(), 0);
        let stopped = dump::read(&mut unread, &mut |_| {
            seen += 1;
            if seen < 200 { Ok(()) } else { Err("enough".into()) }
        });
        assert!(stopped.unwrap_err().to_string().ends_with("enough"));
        assert!(unread.len() > 30 * item.len());
    }
}

#[test]
fn damaged_dumps_give_objects_or_a_printable_error() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut refusals = 0;
    for text in [JSON, YAML].repeat(200) {
        let mut bytes = text.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = *random.choice(b"{}[]\"':,-&*!|#\n\t \0\x1b\xff9").unwrap();
        }
        if let Err(message) = read(&bytes[..]) {
            assert!(message.starts_with("line ") && !message.contains(char::is_control), "{message}");
            refusals += 1;
        }
    }
    assert!(refusals > 100, "{refusals}");
}
