//! Runs the module as Kubewarden does: settings checked at start, a fresh instance for each request, and host calls
//! limited to what the metadata asks for. The error texts are Kubewarden's, because the policy reads them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use revkeeper_host::{Cache, HostCall, Module};
use serde_json::{Value, json};

use super::METADATA;
use crate::{http::Http, object::collection, tools};

fn compiled(module: &Path) -> Module {
    static COMPILED: Mutex<BTreeMap<PathBuf, Module>> = Mutex::new(BTreeMap::new());
    let compile = || {
        let bytes = fs::read(module).expect("cannot read the module");
        Module::load(&bytes, &[Cache::own(tools::compiled())]).expect("cannot compile the module")
    };
    COMPILED.lock().unwrap_or_else(PoisonError::into_inner).entry(module.into()).or_insert_with(compile).clone()
}

pub struct Host {
    module: Module,
    settings: Value,
    api: Http,
}

impl Host {
    pub fn new(module: &Path, settings: Value, api: Http) -> Result<Self, String> {
        let host = Self { module: compiled(module), settings, api };
        let (spoken, declared) = (host.call("protocol_version", &Value::Null)?, &METADATA["protocolVersion"]);
        if spoken != *declared {
            return Err(format!("the module speaks protocol {spoken}, and its metadata says {declared}"));
        }
        let verdict = host.call("validate_settings", &host.settings)?;
        if verdict["valid"] != true {
            return Err(format!("Policy settings are invalid: {}", verdict["message"].as_str().unwrap_or_default()));
        }
        Ok(host)
    }

    /// The `response` of a review. A failure of the guest is a denial.
    pub fn validate(&self, request: &Value) -> Value {
        let reply = self.call("validate", &json!({"request": request, "settings": self.settings})).unwrap_or_else(
            |error| json!({"accepted": false, "code": 500, "message": format!("internal server error: {error}")}),
        );
        let mut response = json!({"uid": request["uid"].as_str().unwrap_or_default(), "allowed": reply["accepted"]});
        if reply["accepted"] != true {
            response["status"] = json!({"message": reply["message"], "code": reply["code"]});
        }
        for (from, to) in [("audit_annotations", "auditAnnotations"), ("warnings", "warnings")] {
            if !reply[from].is_null() {
                response[to] = reply[from].clone();
            }
        }
        response
    }

    fn call(&self, operation: &str, payload: &Value) -> Result<Value, String> {
        let api = self.api.clone();
        let capabilities = move |HostCall { binding, namespace, operation, payload }: HostCall| {
            let capability = format!("{namespace}/{operation}");
            if !granted("hostCapabilities", &json!(capability)) {
                return Err(violation(&format!("the '{capability}' host capability")));
            }
            match (binding, &*capability) {
                ("kubewarden", "kubernetes/get_resource") => {
                    get_resource(&api, &serde_json::from_slice(payload).map_err(|error| error.to_string())?)
                }
                _ => Err(format!("this host has no {binding}/{capability}")),
            }
        };
        let reply = self.module.call(operation, payload.to_string().as_bytes(), Box::new(capabilities));
        let reply = reply.map_err(|error| error.to_string())?;
        serde_json::from_slice(&reply).map_err(|error| error.to_string())
    }
}

fn get_resource(api: &Http, request: &Value) -> Result<Vec<u8>, String> {
    let field = |key| request[key].as_str().ok_or_else(|| format!("missing field `{key}`"));
    let (version, kind, name, namespace) = (field("api_version")?, field("kind")?, field("name")?, field("namespace")?);
    if !granted("contextAwareResources", &json!({"apiVersion": version, "kind": kind})) {
        return Err(violation(&format!("Kubernetes {version}/{kind} resources")));
    }
    // Kubewarden would answer from a cache five seconds old. Reading live instead would hide that mistake.
    if request["disable_cache"] != true {
        return Err("this host serves only reads with disable_cache".into());
    }
    let response = api.get(&format!("{}/{name}", collection(kind, namespace)));
    let failure = match response.code {
        200 => return Ok(response.body.into_bytes()),
        404 => format!("Cannot find {version}/{kind} named '{name}' inside of namespace '{:?}'", Some(namespace)),
        _ => format!("ApiError: {}", response.body),
    };
    Err(format!("Callback evaluation failure: {failure}"))
}

fn granted(list: &str, item: &Value) -> bool {
    METADATA[list].as_array().is_some_and(|items| items.contains(item))
}

fn violation(what: &str) -> String {
    format!("Policy has not been granted access to {what}. The violation has been reported.")
}
