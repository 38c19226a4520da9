//! Compiled modules on disk. An entry is machine code that runs outside the sandbox, so it is used only if it is whole,
//! was filed under this name, and nobody but its owner could have written it or its directory.

use std::{
    fs::{DirBuilder, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use rustix::fs::{Mode, OFlags};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use wasmtime::{Engine, Module};

const CHECKSUM_BYTES: usize = 32;
const OTHERS_WRITE: u32 = 0o022;

pub struct Cache {
    directory: PathBuf,
    owner: u32,
    written: bool,
}

pub fn find_or_compile(
    caches: &[Cache],
    engine: &Engine,
    bytes: &[u8],
    compile: impl FnOnce() -> Result<Module>,
) -> Result<Module> {
    let name = name(engine, bytes);
    if let Some(module) = caches.iter().find_map(|cache| cache.read(engine, &name)) {
        return Ok(module);
    }
    let module = compile()?;
    if let Some(cache) = caches.iter().find(|cache| cache.written) {
        // A home that is read-only is usual, and costs only the time to compile again.
        let _ = cache.write(&name, &module);
    }
    Ok(module)
}

/// It differs with the module, and with the version and the configuration of wasmtime.
fn name(engine: &Engine, bytes: &[u8]) -> String {
    let mut compiler = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compiler);
    format!("{:x}-{:016x}", Sha256::digest(bytes), compiler.finish())
}

fn checksum(name: &str, code: &[u8]) -> [u8; CHECKSUM_BYTES] {
    Sha256::new().chain_update(name).chain_update(code).finalize().into()
}

impl Cache {
    /// One that belongs to the user of this process.
    pub fn own(directory: PathBuf) -> Self {
        Self { directory, owner: rustix::process::geteuid().as_raw(), written: true }
    }

    /// One that was installed with the program, and belongs to root. It is only read.
    pub fn installed(directory: PathBuf) -> Self {
        Self { directory, owner: 0, written: false }
    }

    fn trusted(&self, file: File) -> Result<File> {
        let metadata = file.metadata()?;
        ensure!(metadata.uid() == self.owner && metadata.mode() & OTHERS_WRITE == 0, "someone else can write it");
        Ok(file)
    }

    fn code(&self, name: &str) -> Result<Vec<u8>> {
        let directory = self.trusted(File::open(&self.directory)?)?;
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut code = Vec::new();
        self.trusted(rustix::fs::openat(&directory, name, flags, Mode::empty())?.into())?.read_to_end(&mut code)?;
        let filed = code.split_off(code.len().saturating_sub(CHECKSUM_BYTES));
        ensure!(filed == checksum(name, &code), "it is damaged");
        Ok(code)
    }

    #[expect(unsafe_code, reason = "wasmtime cannot check machine code")]
    fn read(&self, engine: &Engine, name: &str) -> Option<Module> {
        let code = self.code(name).ok()?;
        // SAFETY: These are the bytes that `write` got from `Module::serialize`, as `code` has checked.
        unsafe { Module::deserialize(engine, code) }.ok()
    }

    fn write(&self, name: &str, module: &Module) -> Result<()> {
        self.file(name, &module.serialize().map_err(anyhow::Error::msg)?)
    }

    fn file(&self, name: &str, code: &[u8]) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        self.trusted(File::open(&self.directory)?)?;
        let mut partial = NamedTempFile::new_in(&self.directory)?;
        partial.write_all(code)?;
        partial.write_all(&checksum(name, code))?;
        partial.persist(self.directory.join(name))?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::{
        fs::{self, Permissions},
        os::unix::fs::{PermissionsExt, symlink},
        path::Path,
    };

    use super::*;

    /// Whether an entry is still used after `change` has had the cache and the entry's path.
    fn used_after(change: impl FnOnce(&mut Cache, &Path)) -> bool {
        let parent = tempfile::tempdir().unwrap();
        let mut cache = Cache::own(parent.path().join("compiled"));
        cache.file("one", b"first").unwrap();
        cache.file("two", b"second").unwrap();
        let entry = cache.directory.join("one");
        change(&mut cache, &entry);
        cache.code("one").is_ok()
    }

    #[test]
    fn only_a_whole_entry_that_nobody_else_could_have_written_is_used() {
        let open = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        assert!(used_after(|_, _| {}));
        assert!(!used_after(|cache, _| cache.owner += 1));
        assert!(!used_after(|_, entry| open(entry, 0o620)));
        assert!(!used_after(|cache, _| open(&cache.directory, 0o707)));
        assert!(!used_after(|_, entry| fs::write(entry, "").unwrap()));
        assert!(!used_after(|_, entry| fs::write(entry, &fs::read(entry).unwrap()[1..]).unwrap()));
        assert!(!used_after(|_, entry| fs::rename(entry.with_file_name("two"), entry).unwrap()));
        assert!(!used_after(|_, entry| {
            fs::rename(entry, entry.with_file_name("moved")).unwrap();
            symlink("moved", entry).unwrap();
        }));
    }
}
