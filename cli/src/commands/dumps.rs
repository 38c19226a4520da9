//! Finding the dumps that `-f` names: files, directories, or what a shell has made of a pattern.

use std::{
    fs::{self, File},
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use anyhow::Result;
use revkeeper_inventory::{
    dump::{self, Collection, Duplicates},
    ownership::Catalog,
};
use revkeeper_policy::{
    protocol::Coverage,
    text::{Text, list, nearest},
};
use revkeeper_sidecar::{cache::Cache, cluster};

use crate::{failure::bad_input, flags::Source, listing::Listing, output::note};

impl Source {
    pub(super) fn adopt_glob(&mut self, words: &mut Vec<String>) {
        self.is_glob = adopt_glob(&mut self.files, words);
    }
}

/// A shell turns `-f dump/*` into one value of `-f` and many positional words. Returns whether any were moved back.
pub fn adopt_glob(files: &mut Vec<PathBuf>, words: &mut Vec<String>) -> bool {
    let Some(first) = files.last().cloned() else { return false };
    // A directory could also be meant as KIND/NAME, unless it lies beside a directory or dump that is plainly a path.
    let is_beside = |path: &Path| path.parent() == first.parent() && (first.is_dir() || path.components().count() > 1);
    let is_path =
        |word: &mut String| Path::new(word).is_file() || (Path::new(word).is_dir() && is_beside(Path::new(word)));
    let before = files.len();
    files.extend(words.extract_if(.., is_path).map(PathBuf::from));
    files.len() > before
}

/// The files in a directory and below it, sorted. Links to directories are not followed, since they can form a loop.
pub fn files_under(directory: &Path) -> Result<Vec<PathBuf>> {
    let unreadable = |error: io::Error| bad_input(format!("{}: {error}", directory.display()));
    let mut files = Vec::new();
    for entry in fs::read_dir(directory).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        if entry.file_type().map_err(unreadable)?.is_dir() {
            files.extend(files_under(&entry.path())?);
        } else if entry.path().is_file() {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}

pub fn read(source: &Source, namespaces: &[Text], mut catalog: Option<&mut Catalog>) -> Result<Listing> {
    let taken = catalog.as_deref_mut().map(std::mem::take);
    let collection = Collection { catalog: taken, wanted: namespaces.into(), ..Collection::default() };
    let mut reader = Reader { collection, is_complete: source.complete, dumps: 0, other_files: 0 };
    for path in &source.files {
        if path.is_dir() {
            files_under(path)?.iter().try_for_each(|file| reader.one_of_many(file))?;
        } else if source.is_glob && path.is_file() {
            reader.one_of_many(path)?;
        } else {
            reader.named(path)?;
        }
    }
    let Reader { collection: Collection { index, catalog: filled, seen, .. }, dumps, other_files, .. } = reader;
    if dumps == 0 {
        let first = source.files[0].display();
        return Err(bad_input(format!("{first}: no .json or .yaml file there is a dump of Kubernetes objects")));
    }
    let missing: Vec<&Text> = namespaces.iter().filter(|name| !seen.is_empty() && !seen.contains(*name)).collect();
    for name in &missing {
        let known = || seen.iter().map(|name| &**name);
        let hint = nearest(name, known())
            .map_or_else(|| format!("it has {}", list(known())), |near| format!("did you mean {near}?"));
        let message = format!("the dump has no namespace {name}; {hint}");
        if missing.len() == namespaces.len() {
            return Err(bad_input(message));
        }
        note(format!("warning: {message}"));
    }
    if let Some((catalog, filled)) = catalog.zip(filled) {
        *catalog = filled;
    }
    let coverage = if source.complete { Coverage::Complete } else { Coverage::Partial };
    Ok(Listing {
        cache: Cache::of_dump(index, coverage),
        live: None,
        shared: Default::default(),
        now: cluster::system_now(),
        other_files,
        left_out: Vec::new(),
    })
}

struct Reader {
    collection: Collection,
    is_complete: bool,
    dumps: usize,
    other_files: usize,
}

impl Reader {
    /// A file that was named by itself has to be a whole dump.
    fn named(&mut self, path: &Path) -> Result<()> {
        self.dumps += 1;
        if path == Path::new("-") {
            if io::stdin().is_terminal() {
                note("Reading a dump from standard input; end it with Ctrl-D.");
            }
            let summary = self.collection.read(io::stdin().lock(), Duplicates::Refuse);
            return summary.map(drop).map_err(|error| bad_input(format!("standard input: {error}")));
        }
        let summary = self.collection.read(open(path)?, Duplicates::Refuse);
        summary.map(drop).map_err(|error| bad_input(format!("{}: {error}", path.display())))
    }

    fn one_of_many(&mut self, path: &Path) -> Result<()> {
        let opened = || open(path).map_err(|error| error.to_string());
        let fault = match self.collection.read_one_of_many(&path.to_string_lossy(), opened) {
            Ok(is_dump) => {
                *(if is_dump { &mut self.dumps } else { &mut self.other_files }) += 1;
                return Ok(());
            }
            Err(fault) => fault,
        };
        // What the file lacks would be taken not to exist.
        if self.is_complete {
            return Err(bad_input(format!("{fault}; with a broken file the dump is not --complete")));
        }
        note(format!("warning: {fault}"));
        Ok(())
    }
}

fn open(path: &Path) -> Result<File> {
    let unusable = |cause: &dyn std::fmt::Display| bad_input(format!("{}: {cause}", path.display()));
    let file = File::open(path).map_err(|error| unusable(&error))?;
    if path.extension().is_some_and(|extension| extension == "tar") {
        return Err(unusable(&"this is an archive; unpack it with tar xf, and give -f the directory"));
    }
    // A file's size is known beforehand, so one that is too large need not be read to find that out.
    if file.metadata().is_ok_and(|metadata| metadata.len() > dump::MAX_BYTES) {
        return Err(unusable(&format!(
            "it is larger than {} GiB; dump fewer namespaces at a time",
            dump::MAX_BYTES >> 30
        )));
    }
    Ok(file)
}
