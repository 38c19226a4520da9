//! Running a pod's container on this machine, from nothing but the pod's own spec.

use std::{fs, path::Path, process::Command};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::{
    namespace::Namespace,
    object::{Object, items, text},
};

impl Namespace {
    /// `program` with the container's arguments and environment, and its volumes in scratch directories.
    /// `swaps` replaces text in those: the paths in its image, and its addresses.
    pub(crate) fn container(&self, pod: &Object, container: &Value, program: &Path, swaps: &[(&str, &str)]) -> Command {
        let mut swaps: Vec<(String, String)> = swaps.iter().map(|&(from, to)| (from.into(), to.into())).collect();
        let mut command = self.cluster.plane.scratch.command(program);
        for mount in items(&container["volumeMounts"]) {
            let volume = items(&pod["spec"]["volumes"]).find(|it| it["name"] == mount["name"]).expect("its volume");
            if volume["projected"].is_object() {
                let account = self.cluster.plane.log_in(&self.name, text(&pod["spec"]["serviceAccountName"]));
                command.env("KUBECONFIG", account.kubeconfig);
            }
            let directory = self.cluster.path(text(&mount["name"]));
            fs::create_dir(&directory).expect("cannot create a volume");
            for (name, content) in self.files(volume) {
                fs::write(directory.join(name), content).expect("cannot fill a volume");
            }
            swaps.push((format!("={}", text(&mount["mountPath"])), format!("={}", directory.display())));
        }

        let local = |text: &str| swaps.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
        command.args(items(&container["args"]).map(|argument| local(text(argument))));
        for variable in items(&container["env"]) {
            command.env(text(&variable["name"]), &local(&format!("={}", text(&variable["value"])))[1..]);
        }
        command
    }

    fn files(&self, volume: &Value) -> Vec<(String, Vec<u8>)> {
        let data = |kind, name: &Value| {
            self.find(kind, text(name)).unwrap_or_else(|| panic!("the pod mounts the missing {kind} {name}"))["data"]
                .clone()
        };
        if let Some(source) = volume.get("configMap") {
            let data = data("ConfigMap", &source["name"]);
            data.as_object().into_iter().flatten().map(|(name, content)| (name.clone(), text(content).into())).collect()
        } else if let Some(source) = volume.get("secret") {
            let data = data("Secret", &source["secretName"]);
            let content = |item: &Value| BASE64_STANDARD.decode(text(&data[text(&item["key"])])).expect("base64");
            items(&source["items"]).map(|item| (text(&item["path"]).into(), content(item))).collect()
        } else {
            Vec::new()
        }
    }
}
