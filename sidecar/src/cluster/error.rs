//! Failed requests, in words that say what to check.

use std::{io, time::Duration};

use bytes::Bytes;
use http::StatusCode;
use hyper_util::client::legacy;
use revkeeper_inventory::protobuf;
use revkeeper_policy::text::clip;
use serde::Deserialize;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach the API server at {address}: {cause}")]
    Unreachable {
        address: String,
        cause: String,
        /// Whether a connection was made, and then broke.
        was_cut: bool,
    },
    #[error("the API server at {address} does not accept these credentials")]
    Unauthorized { address: String },
    #[error("not allowed to {what}: {}", .status.message)]
    Forbidden { what: String, status: Status },
    #[error("cannot {what}: the API server answered {}: {}", .status.code, .status.message)]
    Refused { what: String, status: Status },
    #[error("cannot {what}: the API server's answer is unreadable: {cause}")]
    Unreadable { what: String, cause: String },
    #[error(
        "gave up waiting to {what} after {seconds} s, which is all that the Lease allows a write. The usual cause is a \
         slow admission webhook, even one that fails open: fix it, or set its timeoutSeconds below {seconds}. \
         `revkeeper restart` and `sweep` wait for one"
    )]
    SlowWrite { what: String, seconds: u64 },
    #[error("the cluster's resourceVersion went back from {from} to {to}, as after an etcd restore")]
    Rewound { from: String, to: String },
}

/// The API server's account of a failure.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub code: u16,
    pub message: String,
    details: Box<Details>,
    #[serde(skip)]
    pub(super) retry_after: Option<Duration>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Details {
    name: String,
    causes: Vec<Cause>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Cause {
    reason: String,
    message: String,
}

impl Status {
    pub fn read(code: StatusCode, body: &Bytes) -> Self {
        let message = || protobuf::status_message(body).unwrap_or_else(|| String::from_utf8_lossy(body).trim().into());
        let mut status =
            serde_json::from_slice(body).unwrap_or_else(|_| Self { message: message(), ..Self::default() });
        status.code = code.as_u16();
        status.message = clip(&status.message, 400).into();
        status
    }
}

impl Error {
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Forbidden { status, .. } | Self::Refused { status, .. } => Some(status.code),
            _ => None,
        }
    }

    /// Whether the API server itself said that `name` does not exist. A proxy's bare 404 does not show that.
    pub fn shows_absent(&self, name: &str) -> bool {
        matches!(self, Self::Refused { status, .. } if status.code == 404 && status.details.name == name)
    }

    /// Whether something could not be created because its namespace is being deleted.
    pub fn shows_namespace_going(&self) -> bool {
        matches!(self, Self::Forbidden { status, .. } if status.details.causes.iter().any(|it| it.reason == "NamespaceTerminating"))
    }

    /// What a disruption budget had to say, if one refused an eviction.
    pub fn budget_refusal(&self) -> Option<&str> {
        let Self::Refused { status, .. } = self else { return None };
        let cause = status.details.causes.iter().find(|cause| cause.reason == "DisruptionBudget")?;
        Some(&cause.message)
    }

    /// Whether whole objects could be had where their metadata alone cannot.
    pub(super) fn refuses_metadata(&self) -> bool {
        matches!(self, Self::Refused { status, .. } if status.code == 406 || status.message.contains("PartialObjectMetadata"))
    }

    /// Whether a write certainly did not happen.
    pub fn is_definite(&self) -> bool {
        matches!(self, Self::Unauthorized { .. }) || self.code().is_some_and(|code| (400..500).contains(&code))
    }
}

/// Whether the connection broke after it was made, during the TLS handshake or later.
pub(super) fn is_cut(error: &(dyn std::error::Error + 'static)) -> bool {
    use io::ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
    if let Some(error) = error.downcast_ref::<io::Error>() {
        // Its `source` passes over the error that it holds.
        return matches!(error.kind(), ConnectionAborted | ConnectionReset | UnexpectedEof)
            || error.get_ref().is_some_and(|inner| is_cut(inner));
    }
    error.downcast_ref::<legacy::Error>().is_some_and(|error| !error.is_connect()) || error.source().is_some_and(is_cut)
}

/// The innermost cause, which for network errors is the only one that says anything.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string).unwrap_or_default()
}
