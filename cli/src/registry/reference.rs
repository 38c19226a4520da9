//! Names of things in a registry.

use std::{fmt, str::FromStr};

use revkeeper_policy::text::hex;
use ring::digest;

const SCHEME: &str = "registry://";

/// `registry://HOST/NAME[:TAG][@DIGEST]`. As in Docker, a digest outranks the tag.
#[derive(Debug, PartialEq)]
pub struct Reference {
    pub host: String,
    pub repository: String,
    pub tag: String,
    pub digest: Option<Digest>,
}

/// Checked on the way in, so it is safe in a URL and as a file name.
#[derive(Clone, Debug, PartialEq)]
pub struct Digest(String);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(hex(digest::digest(&digest::SHA256, bytes).as_ref()))
    }

    pub fn hex(&self) -> &str {
        &self.0
    }
}

impl FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_hex = |hex: &&str| hex.len() == 64 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        let hex = text.strip_prefix("sha256:").filter(is_hex);
        hex.map(|hex| Self(hex.into())).ok_or("a digest is sha256: and 64 lower-case hexadecimal digits")
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

impl FromStr for Reference {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected registry://HOST/NAME:TAG or registry://HOST/NAME@sha256:DIGEST";
        let (host, rest) = text.strip_prefix(SCHEME).and_then(|rest| rest.split_once('/')).ok_or(FORM)?;
        if host.contains('@') {
            return Err("credentials belong in Docker's config.json, not in the reference");
        }
        let port = match host.rsplit_once(':') {
            Some((_, port)) if !host.ends_with(']') => port,
            _ => "443",
        };
        if host.parse::<http::uri::Authority>().is_err() || port.parse::<u16>().is_err() {
            return Err(FORM);
        }
        let (rest, digest) = rest.split_once('@').map_or((rest, None), |(rest, digest)| (rest, Some(digest)));
        let (repository, tag) = rest.split_once(':').unwrap_or((rest, "latest"));

        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        if !repository.split('/').all(is_word) || repository.contains(|c: char| c.is_ascii_uppercase()) {
            return Err("a repository's name is lower-case letters, digits and ._- in parts separated by /");
        }
        if !is_word(tag) || tag.len() > 128 {
            return Err("a tag is up to 128 letters, digits and ._-");
        }
        let digest = digest.map(str::parse).transpose()?;
        Ok(Self { host: host.into(), repository: repository.into(), tag: tag.into(), digest })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        let digest = Digest::of(b"");
        for (text, host, repository, tag, pinned) in [
            ("example.com/a/b-c:v0.1.0".into(), "example.com", "a/b-c", "v0.1.0", false),
            ("[::1]:5000/a".into(), "[::1]:5000", "a", "latest", false),
            (format!("localhost:5000/a@{digest}"), "localhost:5000", "a", "latest", true),
            (format!("[::1]/a:V1@{digest}"), "[::1]", "a", "V1", true),
        ] {
            let [host, repository, tag] = [host, repository, tag].map(String::from);
            let expected = Reference { host, repository, tag, digest: pinned.then(|| digest.clone()) };
            assert_eq!(format!("{SCHEME}{text}").parse(), Ok(expected));
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("policy:v1", "expected registry://HOST"),
            ("/policy", "expected registry://HOST"),
            ("example.com:port/policy", "expected registry://HOST"),
            ("me:secret@example.com/policy", "credentials belong in"),
            ("example.com/", "a repository's name"),
            ("example.com/Policy", "a repository's name"),
            ("example.com/a/../b", "a repository's name"),
            ("example.com/policy:", "a tag is"),
            ("example.com/policy:v1?x", "a tag is"),
            ("example.com/policy@sha256:abc", "a digest is"),
        ] {
            let error = format!("{SCHEME}{text}").parse::<Reference>().unwrap_err();
            assert!(error.starts_with(cause), "{text}: {error}");
        }
    }
}
