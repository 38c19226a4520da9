//! Whether a manifest has been applied, going by the object and by what its applier has left on it.
//!
//! The object alone cannot show that a field was meant to go, or that a webhook has rewritten one. The managed fields
//! show the first, and the copy that `kubectl apply` and Argo CD keep in an annotation shows both.

use serde_json::{Map, Value};

use super::compare::{below, is_empty, lacking, text};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// What a manifest says of an object's content. Tools add labels and annotations of their own to the rest.
const CONTENT: [&str; 3] = ["spec", "data", "binaryData"];
/// Some appliers fill these in before they apply a manifest.
const FILLED_IN: [&str; 4] = ["protocol", "targetPort", "strategy", "updateStrategy"];

/// `None` if `live` has what `manifest` says. Otherwise the first difference, as a phrase that begins with its path.
pub fn difference(manifest: &Value, live: &Value) -> Option<String> {
    let managers = live["metadata"]["managedFields"].as_array().map_or(&[][..], Vec::as_slice);
    let is_scaled = managers.iter().any(|manager| manager["subresource"] == "scale");
    let wanted = content(manifest, is_scaled);
    let writers = || managers.iter().filter(|manager| manager["subresource"].is_null());
    let keeps_copy =
        |manager: &Value| !manager["fieldsV1"]["f:metadata"]["f:annotations"][format!("f:{LAST_APPLIED}")].is_null();
    let has_applied = |manager: &&Value| keeps_copy(manager) || owns_its_core(&manager["fieldsV1"], manifest);
    let Some(applier) = writers().filter(has_applied).max_by_key(|it| (it["time"].as_str(), keeps_copy(it))) else {
        return lacking(&wanted, live, "");
    };
    let copy = live["metadata"]["annotations"][LAST_APPLIED].as_str().filter(|_| keeps_copy(applier));
    let Some(copy) = copy.and_then(|copy| serde_json::from_str(copy).ok()).map(|copy| content(&copy, is_scaled)) else {
        let owns_no_defaults = applier["operation"] == "Apply";
        let of_content = |key: &&str| {
            left_over(
                &applier["fieldsV1"][format!("f:{key}")],
                &manifest[key],
                &live[key],
                key,
                owns_no_defaults || *key != "spec",
            )
        };
        return lacking(&wanted, live, "").or_else(|| CONTENT.iter().find_map(of_content));
    };
    let gone = || Some(lacking(&copy, &wanted, "")?.replace(" is missing", " is still there"));
    // As after `kubectl rollout undo`, which leaves the copy as it is.
    let is_edited = |other: &Value| {
        other != applier
            && other["time"].as_str() >= applier["time"].as_str()
            && other["fieldsV1"].pointer("/f:spec/f:template/f:spec").is_some()
    };
    let is_as_applied = lacking(&wanted, &copy, "").is_none() && !writers().any(is_edited);
    if is_as_applied { gone() } else { lacking(&wanted, live, "").or_else(gone) }
}

/// Whether these fields have one that every manifest of the object has, and that no controller would take over.
fn owns_its_core(fields: &Value, manifest: &Value) -> bool {
    let (spec, wanted) = (&fields["f:spec"], &manifest["spec"]);
    if let Some(core) = ["selector", "schedule"].into_iter().find(|field| !wanted[field].is_null()) {
        return !spec[format!("f:{core}")].is_null();
    }
    let is_wanted_port = |key: &String| key_of(key).is_some_and(|key| !item(&wanted["ports"], &key).is_null());
    let is_wanted_key = |key: &String| key.strip_prefix("f:").is_some_and(|key| manifest["data"].get(key).is_some());
    let has = |fields: &Value, is_wanted: &dyn Fn(&String) -> bool| {
        fields.as_object().is_some_and(|it| it.keys().any(is_wanted))
    };
    has(&spec["f:ports"], &is_wanted_port) || has(&fields["f:data"], &is_wanted_key)
}

/// What a managed field such as `k:{"name":"app"}` says of its item.
fn key_of(field: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(field.strip_prefix("k:")?).ok()
}

fn content(object: &Value, is_scaled: bool) -> Value {
    let mut content = Value::from_iter(CONTENT.map(|key| (key, object[key].clone())));
    if let Some(spec) = content["spec"].as_object_mut().filter(|_| is_scaled) {
        spec.remove("replicas");
    }
    content
}

/// The first of the applier's `fields` that the manifest no longer has. An applier that sends whole objects owns the
/// defaults too, and then only the items of lists count.
fn left_over(fields: &Value, wanted: &Value, live: &Value, path: &str, owns_no_defaults: bool) -> Option<String> {
    fields.as_object()?.iter().find_map(|(key, inner)| {
        let (wanted, live, path, counts) = match key.split_once(':')? {
            ("f", name) => {
                (&wanted[name], &live[name], below(path, name), owns_no_defaults && !FILLED_IN.contains(&name))
            }
            ("k", _) => {
                let key = key_of(key)?;
                (item(wanted, &key), item(live, &key), format!("{path}[{}]", text(key.values().next()?)), true)
            }
            _ => return None,
        };
        if wanted.is_null() && counts && !is_empty(live) {
            return Some(format!("{path} is still there"));
        }
        left_over(inner, wanted, live, &path, owns_no_defaults && counts)
    })
}

/// A port's protocol is part of its key, and may be left to its default.
fn item<'a>(list: &'a Value, key: &Map<String, Value>) -> &'a Value {
    let has_key = |item: &&Value| {
        key.iter().all(|(name, value)| item[name] == *value || (name == "protocol" && is_empty(&item[name])))
    };
    list.as_array().into_iter().flatten().find(has_key).unwrap_or(&Value::Null)
}
