//! Starts a real node and a registry that has revkeeper in it, and runs a shell or the given command beside them.
//! With `NODES=2` in its environment, it starts a second node.

use std::{
    env,
    process::{Command, ExitCode},
};

use revkeeper_e2e::{Cluster, NODE_ADDRESS, Registry, tools};

fn main() -> ExitCode {
    eprintln!("Starting a real node, with no link to the outside.");
    let cluster = Cluster::with_node();
    if env::var_os("NODES").is_some_and(|nodes| nodes == "2") {
        cluster.add_real_node(&[]);
    }
    let registry = Registry::start(&cluster, false);
    registry.publish();

    let programs = [
        tools::revkeeper(),
        tools::control_plane("kubectl"),
        tools::packaging("helm"),
        tools::packaging("oras"),
        tools::runtime("usr/bin/ctr"),
    ];
    let ours = programs.into_iter().filter_map(|program| program.parent().map(Into::into));
    let path = env::join_paths(ours.chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())));
    eprintln!(
        "Ready. kubectl, helm, oras, ctr and revkeeper are on PATH. Everything goes when you exit.
  kubectl create deployment web --image=web:1    any short image name is busybox, serving HTTP on port 80
  helm install revkeeper $CHART --plain-http -n revkeeper --create-namespace --set admission.enabled=false
  kubectl delete validatingwebhookconfiguration revkeeper    turns off the policy, which now checks every request
$REGISTRY is {}/team. Pods reach its port at {NODE_ADDRESS}. Service addresses and DNS do not work.",
        registry.host()
    );

    let mut arguments = env::args_os().skip(1);
    let program = arguments.next().or_else(|| env::var_os("SHELL")).unwrap_or_else(|| "sh".into());
    let mut command = Command::new(&program);
    command.args(arguments).env("PATH", path.expect("paths without colons")).env("KUBECONFIG", cluster.kubeconfig());
    command.env("REGISTRY", format!("{}/team", registry.host())).env("PLAIN_HTTP", "true");
    // Otherwise kubectl and helm would leave their caches in the user's home.
    command.env("KUBECACHEDIR", cluster.path("kubectl")).env("HELM_CACHE_HOME", cluster.path("helm"));
    match command.env("CHART", registry.chart()).status() {
        Ok(status) => ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(error) => {
            eprintln!("cannot run {}: {error}", program.display());
            ExitCode::FAILURE
        }
    }
}
