//! Choosing the cluster as kubectl does.

mod exec;
mod oidc;
pub mod proxy;

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use revkeeper_sidecar::cluster::{Issuer, root_cause};

use crate::failure::bad_input;

pub struct Choice {
    pub config: Config,
    /// `None` for a pod's own cluster.
    context: Option<String>,
    /// The names of all contexts.
    pub contexts: Vec<String>,
    /// If the choice may not be what was meant.
    pub warning: Option<String>,
}

impl Choice {
    /// Takes the source of credentials that do not last out of the configuration, so that `kube` never uses it.
    pub fn take_issuer(&mut self, kubeconfig: Option<&Path>, is_unattended: bool) -> Option<Box<dyn Issuer>> {
        let user = &mut self.config.auth_info;
        if user.auth_provider.take_if(|provider| provider.name == "oidc").is_some() {
            return Some(Box::new(oidc::SavedToken {
                kubeconfig: kubeconfig.map(Into::into),
                context: self.context.clone()?,
            }));
        }
        // kubectl runs no plugin for a user who has a credential besides.
        let others = [&user.token_file, &user.username, &user.client_certificate, &user.client_certificate_data];
        let has_other = user.token.is_some() || others.iter().any(|other| other.is_some());
        let exec = user.exec.take().filter(|_| !has_other)?;
        Some(Box::new(exec::Plugin { exec, is_unattended }))
    }
}

pub async fn load(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Choice> {
    if let Some(path) = kubeconfig {
        let unusable = |cause| bad_input(format!("kubeconfig {}: {cause}", path.display()));
        let file = Kubeconfig::read_from(path).map_err(|error| unusable(error.into()))?;
        return select(file, context).await.map_err(unusable);
    }
    let listed = env::var_os("KUBECONFIG").unwrap_or_default();
    let mut paths: Vec<PathBuf> = env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty()).collect();
    if paths.is_empty() {
        paths.extend(env::home_dir().map(|home| home.join(".kube").join("config")));
    }
    let mut warning = None;
    let own_cluster = || {
        let config = Config::incluster().ok()?;
        if !listed.is_empty() {
            warning = Some(format!("KUBECONFIG={} names no cluster, so this pod's own is used", listed.display()));
        }
        Some(config)
    };
    match search(&paths, context, own_cluster).await {
        Err(error) if context.is_some() => Err(bad_input(error)),
        outcome => Ok(Choice { warning, ..outcome? }),
    }
}

/// Merges the files that exist. The pod's own cluster is used only if they say nothing: whoever wrote a kubeconfig
/// meant its cluster, so a mistake in it must not send writes to another.
async fn search(
    paths: &[PathBuf],
    context: Option<&str>,
    own_cluster: impl FnOnce() -> Option<Config>,
) -> Result<Choice> {
    let mut merged = Kubeconfig::default();
    for path in paths {
        let unusable = |error| anyhow!("kubeconfig {}: {error}", path.display());
        let mut file = match Kubeconfig::read_from(path) {
            Err(KubeconfigError::ReadConfig(error, _)) if error.kind() == std::io::ErrorKind::NotFound => continue,
            outcome => outcome.map_err(unusable)?,
        };
        // kubectl writes an empty name for none, and that must not hide a later file's.
        file.current_context.take_if(|name| name.is_empty());
        merged = merged.merge(file).map_err(unusable)?;
    }
    let names = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
    let is_empty = merged.clusters.is_empty() && merged.contexts.is_empty() && merged.current_context.is_none();
    if is_empty && context.is_none() {
        let own = own_cluster().map(|config| Choice { config, context: None, contexts: Vec::new(), warning: None });
        return own.ok_or_else(|| {
            anyhow!(
                "no cluster is configured (none in {names}, and this is no pod); give --kubeconfig, or a dump with -f"
            )
        });
    }
    select(merged, context).await.map_err(|cause| anyhow!("kubeconfig {names}: {cause}"))
}

async fn select(file: Kubeconfig, context: Option<&str>) -> Result<Choice> {
    let own_proxy = own_proxy(&file, context);
    let contexts = file.contexts.iter().map(|named| named.name.clone()).collect();
    let chosen = context.map(String::from).or_else(|| file.current_context.clone());
    let options = KubeConfigOptions { context: context.map(String::from), ..KubeConfigOptions::default() };
    let mut config = match Config::from_custom_kubeconfig(file, &options).await {
        Ok(config) => config,
        Err(KubeconfigError::CurrentContextNotSet) => bail!("it has no current-context; give --context"),
        Err(KubeconfigError::LoadContext(name)) => {
            bail!("it has no context \"{name}\"; give --context with one from `kubectl config get-contexts`")
        }
        Err(error @ KubeconfigError::ParseNoProxy(_)) => {
            bail!("NO_PROXY cannot be used: {}; take that entry out for this command", root_cause(&error))
        }
        Err(error) => bail!("{error}"),
    };
    config.proxy_url = proxy::choose(&config.cluster_url, own_proxy.as_deref(), config.proxy_url.take())?;
    Ok(Choice { config, context: chosen, contexts, warning: None })
}

/// The `proxy-url` of the context's cluster.
fn own_proxy(file: &Kubeconfig, context: Option<&str>) -> Option<String> {
    let context = context.or(file.current_context.as_deref())?;
    let context = file.contexts.iter().find(|named| named.name == context)?.context.as_ref()?;
    let cluster = file.clusters.iter().find(|named| named.name == context.cluster)?.cluster.as_ref()?;
    cluster.proxy_url.clone().filter(|url| !url.is_empty())
}

/// Why no client could be made from a configuration.
pub fn explain(error: &anyhow::Error) -> String {
    // The TLS library has no variant for this that can be matched.
    if error.to_string().contains("UnsupportedCertVersion") {
        return "the client certificate is X.509 version 1, as MicroK8s makes them, and revkeeper's TLS library takes \
                only version 3; log in with a token from `kubectl create token`, or run `kubectl proxy` and give a \
                kubeconfig whose server is http://127.0.0.1:8001"
            .into();
    }
    error.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLUSTER: &str = "clusters: [{name: a, cluster: {server: 'https://127.0.0.1:1'}}]
contexts: [{name: a, context: {cluster: a}}]\n";

    /// The port of the chosen server, or the error. `None` is a file that is missing. The pod's own port is 2.
    async fn in_a_pod(files: &[Option<&str>]) -> Result<u16, String> {
        let folder = tempfile::tempdir().unwrap();
        let mut paths = Vec::new();
        for (number, text) in files.iter().enumerate() {
            paths.push(folder.path().join(number.to_string()));
            if let Some(text) = text {
                std::fs::write(&paths[number], text).unwrap();
            }
        }
        let own_cluster = || Some(Config::new("https://127.0.0.1:2".parse().unwrap()));
        let Choice { config, .. } = search(&paths, None, own_cluster).await.map_err(|error| error.to_string())?;
        Ok(config.cluster_url.port_u16().unwrap())
    }

    #[tokio::test]
    async fn a_pod_uses_its_own_cluster_only_when_no_kubeconfig_says_anything() {
        let good = format!("{CLUSTER}current-context: a");
        for files in [[Some(&*good), None], [None, Some(&*good)], [Some("current-context: ''"), Some(&*good)]] {
            assert_eq!(in_a_pod(&files).await, Ok(1), "{files:?}");
        }
        assert_eq!(in_a_pod(&[None]).await, Ok(2));
        assert_eq!(in_a_pod(&[Some("")]).await, Ok(2));

        let mistakes = [
            (format!("{CLUSTER}current-context: typo"), "no context \"typo\""),
            (CLUSTER.into(), "no current-context"),
            (good.replace("{cluster: a}", "{cluster: b}"), "cluster of context"),
            ("clusters: [".into(), "parse"),
        ];
        for (text, cause) in mistakes {
            let error = in_a_pod(&[Some(&text)]).await.unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
