//! Settings files as people save them, and the place that a message about one is given.

use revkeeper_inventory::settings_file::parse;
use revkeeper_policy::entry::validate_settings;
use serde_json::{Value, json};

fn refusal(text: &str) -> String {
    match parse(text.as_bytes()) {
        Ok(file) => file.locate(&validate_settings(file.document.to_string().as_bytes()).unwrap_err()),
        Err(error) => error.to_string(),
    }
}

#[test]
fn yaml_and_json_in_any_encoding_give_the_same_document() {
    let expected = json!({"excludeNamespaces": ["no"], "rules": {"dead-pod": {"mode": "off", "keepNewest": 0}}});
    let yaml = "---\n# ours\nexcludeNamespaces: [no]\nrules:\n  dead-pod:\n    mode: off\n    keepNewest: 0\n---\n";
    for text in [yaml.to_owned(), expected.to_string(), format!("{expected:#}").replace("  ", "\t")] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let little = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.into_bytes(), windows.into_bytes(), little, big] {
            assert_eq!(parse(&bytes).unwrap().document, expected);
        }
    }
}

#[test]
fn a_file_without_a_byte_order_mark_is_utf8_or_is_refused() {
    let utf16 = Vec::from_iter("rules: {}".encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [&utf16[..], b"# Andr\xe9\nrules: {}"] {
        assert!(parse(bytes).unwrap_err().to_string().contains("not UTF-8"));
    }
}

#[test]
fn an_empty_file_means_the_defaults() {
    for text in ["", "\n", "# nothing yet\n", "---\n", "null", "\u{feff}"] {
        assert_eq!(parse(text.as_bytes()).unwrap().document, Value::Null, "{text:?}");
    }
}

#[test]
fn a_refusal_gives_the_place_and_the_cause() {
    let cases = [
        (
            "rules:\n  dead-pod:\n    aftr: 5m\n",
            "line 3, column 5: rules.dead-pod.aftr: unknown key; did you mean after?",
        ),
        ("rules:\n  dead-pod: {after: 5m}\n  orphan-pod: {after: 5}\n", "line 3, column 16: rules.orphan-pod.after: "),
        ("{\n  \"rules\": {\"dead-pods\": {}}\n}", "line 2, column 13: rules.dead-pods: unknown rule"),
        ("\nexcludeNamespaces: [kube_x]\n", "line 2, column 1: excludeNamespaces: expected a namespace"),
        ("rules.dead-pod.after: 5m\n", "line 1, column 1: rules.dead-pod.after: unknown key"),
        ("\"a\\eb\": 1\n", r"line 1, column 1: a\u{1b}b: unknown key"),
        ("- rules\n", "settings: expected a map"),
        ("rules:\n  dead-pod: {}\n  dead-pod: {}\n", "line 3, column 3: duplicate"),
        ("{\"rules\": {},\n \"rules\": {}}", "line 2, column 2: duplicate"),
        ("rules: {}\n---\nrules: {}\n", "line 3, column 1: a second document"),
        ("rules:\n\tdead-pod: {}\n", "line 2, "),
        ("rules: {dead-pod: {after: 5m}\n", "line "),
    ];
    for (text, start) in cases {
        assert!(refusal(text).starts_with(start), "{text:?} gave: {}", refusal(text));
    }
}

#[test]
fn size_and_nesting_are_limited() {
    assert!(parse("#".repeat(1 << 20).as_bytes()).is_ok());
    assert!(refusal(&"#".repeat((1 << 20) + 1)).contains("1 MiB"));
    assert!(refusal(&"[".repeat(100_000)).contains("nested more than 100"));
}
