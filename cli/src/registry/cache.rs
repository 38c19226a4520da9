//! What was pulled before, filed by digest. It only saves downloads: nothing in it is trusted, and it may be missing.

use std::{fs, io, path::PathBuf, process};

use super::reference::Digest;

pub fn read(digest: &Digest) -> Option<Vec<u8>> {
    fs::read(directory()?.join(digest.hex())).ok().filter(|bytes| Digest::of(bytes) == *digest)
}

pub fn write(digest: &Digest, bytes: &[u8]) {
    let Some(directory) = directory() else { return };
    let write = || -> io::Result<()> {
        fs::create_dir_all(&directory)?;
        let partial = directory.join(format!("{}.{}", digest.hex(), process::id()));
        fs::write(&partial, bytes)?;
        fs::rename(partial, directory.join(digest.hex()))
    };
    if let Err(cause) = write() {
        tracing::warn!(directory = %directory.display(), %cause, "cannot cache the policy; set REVKEEPER_CACHE");
    }
}

fn directory() -> Option<PathBuf> {
    Some(super::cache_directory()?.join("policies/sha256"))
}
