//! The `oidc` auth-provider. A provider may replace the refresh token each time that it is used, and kubectl is logged
//! out unless the new one is saved. So only kubectl ever uses it, and the ID token is read from what kubectl has saved.

use std::{
    path::PathBuf,
    process::{Command, Stdio},
};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures::future::BoxFuture;
use k8s_openapi::jiff::Timestamp;
use kube::Config;
use revkeeper_policy::text::clip;
use revkeeper_sidecar::cluster::Issuer;
use serde_json::Value;

use super::Choice;

pub struct SavedToken {
    pub kubeconfig: Option<PathBuf>,
    /// Named, so that a later `kubectl config use-context` cannot send another cluster's token to this one.
    pub context: String,
}

impl SavedToken {
    /// With its expiry. `None` if there is none that is still valid.
    async fn read(&self) -> Result<Option<(String, Timestamp)>, String> {
        let chosen = super::load(self.kubeconfig.as_deref(), Some(&self.context)).await;
        let Choice { config, .. } = chosen.map_err(|error| error.to_string())?;
        let token = config.auth_info.auth_provider.and_then(|mut provider| provider.config.remove("id-token"));
        let dated = token.and_then(|token| expiry(&token).map(|expires| (token, expires)));
        Ok(dated.filter(|(_, expires)| *expires > Timestamp::now()))
    }

    async fn have_kubectl_refresh(&self) -> Result<(), String> {
        let mut kubectl = Command::new("kubectl");
        kubectl.args(["get", "--raw=/version", "--request-timeout=30s"]).arg(format!("--context={}", self.context));
        if let Some(path) = &self.kubeconfig {
            kubectl.arg("--kubeconfig").arg(path);
        }
        let output = tokio::task::spawn_blocking(move || kubectl.stdin(Stdio::null()).output()).await;
        match output.map_err(|error| error.to_string())? {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => Err(clip(String::from_utf8_lossy(&output.stderr).trim(), 300).into()),
            Err(error) => Err(error.to_string()),
        }
    }
}

fn expiry(token: &str) -> Option<Timestamp> {
    let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    Timestamp::from_second(serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()? as i64).ok()
}

impl Issuer for SavedToken {
    fn issue<'a>(&'a self, config: &'a mut Config) -> BoxFuture<'a, Result<Option<Timestamp>, String>> {
        Box::pin(async {
            let mut saved = self.read().await?;
            if saved.is_none() {
                let refreshed = self.have_kubectl_refresh().await;
                refreshed
                    .map_err(|cause| format!("the id-token has expired, and kubectl could not renew it: {cause}"))?;
                saved = self.read().await?;
            }
            let (token, expires) = saved.ok_or("the id-token has expired, and kubectl has saved no new one")?;
            config.auth_info.token = Some(token.into());
            Ok(Some(expires))
        })
    }
}
