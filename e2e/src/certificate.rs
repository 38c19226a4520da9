//! One self-signed certificate which a cluster's servers share and its clients trust.

use std::{path::PathBuf, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{CertificateParams, CertifiedKey, KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::{ServerConfig, crypto::ring, pki_types::PrivatePkcs8KeyDer};
use tokio_rustls::TlsAcceptor;

use crate::{node::API_SERVER, process::Scratch};

pub struct Certificate {
    pair: CertifiedKey<KeyPair>,
    pub file: PathBuf,
    pub key_file: PathBuf,
    pub public_key_file: PathBuf,
}

impl Certificate {
    pub fn new(scratch: &Scratch) -> Self {
        let names = ["127.0.0.1".into(), API_SERVER.to_string()];
        // Clusters have P-256 or RSA. A handshake with rcgen's default, P-384, takes longer than several requests do.
        let signing_key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).expect("cannot make a key");
        let cert = CertificateParams::new(names).and_then(|params| params.self_signed(&signing_key));
        let pair = CertifiedKey { cert: cert.expect("cannot make a certificate"), signing_key };
        Self {
            file: scratch.file("tls.crt", pair.cert.pem()),
            key_file: scratch.file("tls.key", pair.signing_key.serialize_pem()),
            public_key_file: scratch.file("tls.pub", pair.signing_key.public_key_pem()),
            pair,
        }
    }

    pub fn der(&self) -> Vec<u8> {
        self.pair.cert.der().to_vec()
    }

    /// As a kubeconfig and a webhook configuration take it.
    pub fn bundle(&self) -> String {
        BASE64_STANDARD.encode(self.pair.cert.pem())
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        let key = PrivatePkcs8KeyDer::from(self.pair.signing_key.serialize_der());
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, which a loopback test server can spare")]
        let provider = ring::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(vec![self.der().into()], key.into()));
        Arc::new(config.expect("cannot set up TLS")).into()
    }
}
