//! Whether the API server is reached through a proxy, where `kube` and kubectl differ.

use std::{env, net::IpAddr};

use anyhow::{Context, Result};
use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

const NO_PROXY: [&str; 2] = ["NO_PROXY", "no_proxy"];

/// `NO_PROXY=$NO_PROXY,host` leaves an empty entry. kubectl skips it, but `kube` reads the variable itself and fails.
///
/// # Safety
/// No other thread may be running.
#[expect(unsafe_code, reason = "the environment is the only way to hand this to kube")]
pub unsafe fn drop_empty_exemptions() {
    for name in NO_PROXY {
        if let Ok(list) = env::var(name) {
            let entries: Vec<&str> = list.split(',').filter(|entry| !entry.trim().is_empty()).collect();
            unsafe { env::set_var(name, entries.join(",")) };
        }
    }
}

/// `own` is the kubeconfig's `proxy-url`, which `NO_PROXY` does not override. `proposed` is `kube`'s choice.
pub(super) fn choose(server: &Uri, own: Option<&str>, proposed: Option<Uri>) -> Result<Option<Uri>> {
    if let Some(own) = own {
        return own.parse().map(Some).context("proxy-url is not a URL");
    }
    let Some(proxy) = proposed else { return Ok(None) };
    let exemptions = NO_PROXY.iter().filter_map(|name| env::var(name).ok()).find(|list| !list.is_empty());
    if is_exempt(server, &exemptions.unwrap_or_default()) {
        return Ok(None);
    }
    if proxy.scheme().is_none() {
        return format!("http://{proxy}").parse().map(Some).context("HTTPS_PROXY is not a URL");
    }
    Ok(Some(proxy))
}

fn is_exempt(server: &Uri, exemptions: &str) -> bool {
    let host = server.host().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    if host == "localhost" || address.is_ok_and(|address| address.is_loopback()) {
        return true;
    }
    // The matcher knows no ports, so an entry with the server's port is given to it without.
    let port = format!(":{}", server.port_u16().unwrap_or(443));
    let entries = exemptions.split(',').map(str::trim);
    let hosts: Vec<&str> = entries.map(|it| it.strip_suffix(&port).unwrap_or(it).trim_matches(['[', ']'])).collect();
    hosts.contains(&"*") || Matcher::builder().all("proxy").no(hosts.join(",")).build().intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_servers_that_kubectl_reaches_directly_are_exempt() {
        let cases = [
            ("https://127.0.0.2:6443", "", true),
            ("https://[::1]:6443", "", true),
            ("https://localhost", "", true),
            ("https://api.corp.example", "", false),
            ("https://api.corp.example", "corp.example", true),
            ("https://api.corp.example", "orp.example", false),
            ("https://192.0.2.1:6443", "a, 192.0.2.1:6443", true),
            ("https://192.0.2.1:6443", "192.0.2.1:443", false),
            ("https://192.0.2.1:6443", "a,*", true),
        ];
        for (server, exemptions, expected) in cases {
            assert_eq!(is_exempt(&server.parse().unwrap(), exemptions), expected, "{server} with {exemptions}");
        }
    }
}
