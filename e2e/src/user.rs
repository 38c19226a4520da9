//! Identities and their permissions. Each has a kubeconfig of its own that knows no other cluster.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{
    audit::ACCOUNTS, certificate::Certificate, control_plane::ControlPlane, http::Http, process::Scratch, wait::until,
};

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

pub struct User {
    /// As the audit log has it.
    pub name: String,
    pub kubeconfig: PathBuf,
    pub http: Http,
    pub token: String,
}

impl User {
    pub fn new(name: &str, token: &str, url: &str, certificate: &Certificate, scratch: &Scratch) -> Self {
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "e2e",
            "contexts": [{"name": "e2e", "context": {"cluster": "e2e", "user": "e2e"}}],
            "clusters": [{"name": "e2e", "cluster": {"server": url, "certificate-authority-data": certificate.bundle()}}],
            "users": [{"name": "e2e", "user": {"token": token}}],
        });
        Self {
            name: name.into(),
            kubeconfig: scratch.file("kubeconfig", kubeconfig.to_string()),
            http: Http::new(url, Some(certificate), Some(token)),
            token: token.into(),
        }
    }
}

impl ControlPlane {
    /// A new service account with no permissions.
    pub fn account(&self, name: &str) -> User {
        let (api, accounts) = (&self.admin.http, format!("/api/v1/namespaces/{ACCOUNTS}/serviceaccounts"));
        api.post(&accounts, &json!({"metadata": {"name": name}})).json();
        self.log_in(ACCOUNTS, name)
    }

    /// As a service account that exists.
    pub fn log_in(&self, namespace: &str, name: &str) -> User {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let issued = self.admin.http.post(&path, &json!({"spec": {}})).json();
        let token = issued["status"]["token"].as_str().expect("a token");
        let name = format!("system:serviceaccount:{namespace}:{name}");
        User::new(&name, token, &self.url, &self.certificate, &self.scratch)
    }

    /// Adds permissions in one namespace, or in all, and waits until they hold.
    pub fn grant(&self, user: &User, namespace: Option<&str>, rules: &Value) {
        let (api, metadata) = (&self.admin.http, json!({"generateName": "e2e-"}));
        let role = api.post(&format!("{RBAC}/clusterroles"), &json!({"metadata": metadata, "rules": rules})).json();
        let bindings = namespace.map_or("clusterrolebindings".into(), |name| format!("namespaces/{name}/rolebindings"));
        let binding = json!({
            "metadata": metadata,
            "roleRef": {"kind": "ClusterRole", "name": role["metadata"]["name"]},
            "subjects": [{"kind": "User", "name": user.name}],
        });
        api.post(&format!("{RBAC}/{bindings}"), &binding).json();

        let [group, resource, verb] = ["apiGroups", "resources", "verbs"].map(|list| &rules[0][list][0]);
        let attributes = json!({"namespace": namespace, "group": group, "resource": resource, "verb": verb});
        let review = json!({"spec": {"user": user.name, "resourceAttributes": attributes}});
        until("new permissions to hold", || {
            api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).json()["status"]["allowed"] == true
        });
    }
}
