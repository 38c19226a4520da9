//! Credential plugins, run as kubectl runs them.

use std::{
    io::{self, IsTerminal},
    process::{Command, Stdio},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::BoxFuture;
use k8s_openapi::jiff::Timestamp;
use kube::{
    Config,
    config::{ExecConfig, ExecInteractiveMode},
};
use revkeeper_sidecar::cluster::Issuer;
use serde::Deserialize;
use serde_json::json;

use crate::output::progress;

pub struct Plugin {
    pub exec: ExecConfig,
    /// Whether nobody is there to answer it, even on a terminal.
    pub is_unattended: bool,
}

#[derive(Deserialize)]
struct Printed {
    status: Credential,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credential {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

impl Plugin {
    fn command(&self, program: &str) -> Result<Command, String> {
        let ExecConfig { api_version, args, env, interactive_mode, provide_cluster_info, cluster, .. } = &self.exec;
        let has_terminal = !self.is_unattended && io::stdin().is_terminal();
        if *interactive_mode == Some(ExecInteractiveMode::Always) && !has_terminal {
            return Err("it has interactiveMode Always, and standard input is no terminal".into());
        }
        let is_interactive = has_terminal && *interactive_mode != Some(ExecInteractiveMode::Never);
        let mut info =
            json!({"apiVersion": api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
        if *provide_cluster_info {
            info["spec"]["cluster"] = json!(cluster);
        }
        let mut command = Command::new(program);
        command.args(args.iter().flatten());
        command.envs(env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value"))));
        command.env("KUBERNETES_EXEC_INFO", info.to_string());
        command.stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() });
        command.stderr(if self.is_unattended { Stdio::null() } else { Stdio::inherit() });
        Ok(command)
    }

    async fn run(&self, program: &str) -> Result<Credential, String> {
        let mut command = self.command(program)?;
        progress::erase();
        let output = tokio::task::spawn_blocking(move || command.output()).await.map_err(|error| error.to_string())?;
        let output = output.map_err(|error| match &self.exec.install_hint {
            Some(hint) => format!("{error}. {}", Vec::from_iter(hint.split_whitespace()).join(" ")),
            None => error.to_string(),
        })?;
        if !output.status.success() {
            return Err(format!("it ended with {}", output.status));
        }
        // The parser's message could quote the token.
        let Printed { status } =
            serde_saphyr::from_slice(&output.stdout).map_err(|_| "it printed no ExecCredential")?;
        match (&status.token, &status.client_certificate_data, &status.client_key_data) {
            (_, Some(_), Some(_)) | (Some(_), None, None) => Ok(status),
            _ => Err("it gave neither a token nor a certificate with its key".into()),
        }
    }
}

impl Issuer for Plugin {
    fn issue<'a>(&'a self, config: &'a mut Config) -> BoxFuture<'a, Result<Option<Timestamp>, String>> {
        Box::pin(async {
            // Its arguments can hold secrets, so only the program is named.
            let program = self.exec.command.as_deref().ok_or("the kubeconfig's exec has no command")?;
            let given = self.run(program).await.map_err(|cause| format!("credential plugin {program}: {cause}"))?;
            let user = &mut config.auth_info;
            user.token = given.token.map(Into::into);
            user.client_certificate_data = given.client_certificate_data.map(|pem| BASE64_STANDARD.encode(pem));
            user.client_key_data = given.client_key_data.map(|pem| BASE64_STANDARD.encode(pem).into());
            Ok(given.expiration_timestamp)
        })
    }
}
