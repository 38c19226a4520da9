//! Several dumps, read as one.

use std::{cell::Cell, collections::BTreeSet, io::Read};

use revkeeper_policy::{
    model::{Object, read::Placed},
    text::Text,
};

use super::{Error, Sinks, Summary, read_into};
use crate::{
    Index,
    ownership::{Catalog, Record},
};

/// What to do with an object that comes a second time, in another state.
#[derive(Clone, Copy, PartialEq)]
pub enum Duplicates {
    /// Dumps from different times do not add up to a state that the cluster was ever in.
    Refuse,
    /// A support bundle is taken file by file, and has some objects in two.
    TakeLatest,
}

#[derive(Default)]
pub struct Collection {
    pub index: Index,
    /// With one, every object goes there too, whether or not a rule could look at it.
    pub catalog: Option<Catalog>,
    /// Only objects in these are taken, unless it is empty.
    pub wanted: Vec<Text>,
    /// The namespaces of all workloads, pods and Services that were read, wanted or not.
    pub seen: BTreeSet<Text>,
}

impl Collection {
    /// Reads one of the files of a directory, such as a support bundle, and returns whether that was a dump.
    ///
    /// `open` is called only for a file that could be one, by its name.
    pub fn read_one_of_many<R: Read>(
        &mut self,
        name: &str,
        open: impl FnOnce() -> Result<R, String>,
    ) -> Result<bool, String> {
        let is_log = name.rsplit(['/', '\\']).next() == Some("logs.txt");
        if !is_log && !is_json_or_yaml(name) {
            return Ok(false);
        }
        match self.read(open()?, Duplicates::TakeLatest) {
            // Other tools save logs under that name too, in forms of their own.
            _ if is_log => Ok(false),
            Ok(_) => Ok(true),
            Err(error) if error.is_other_file() => Ok(false),
            Err(error) => Err(format!("{name}: {error}")),
        }
    }

    /// After an error, the collection lacks part of this input.
    pub fn read(&mut self, mut input: impl Read, duplicates: Duplicates) -> Result<Summary, Error> {
        let Self { index, catalog, wanted, seen } = self;
        // An object in no namespace can own objects in any.
        let is_wanted = |namespace: &Text| wanted.is_empty() || namespace.is_empty() || wanted.contains(namespace);
        index.keep_jobs();
        let mut unwatched = std::mem::take(&mut index.unwatched);
        // An object's record comes straight after it.
        let is_outdated = Cell::new(false);
        let mut objects = |placed: Placed| {
            seen.insert(placed.namespace.clone());
            match duplicates {
                _ if !is_wanted(&placed.namespace) => {}
                Duplicates::Refuse => return index.insert_once(placed),
                Duplicates::TakeLatest if has_later(index, &placed) => is_outdated.set(true),
                Duplicates::TakeLatest => index.load(placed),
            }
            Ok(())
        };
        let mut records = catalog.as_mut().map(|catalog| {
            |record: Record| match duplicates {
                _ if is_outdated.take() || !is_wanted(&record.namespace) => Ok(()),
                Duplicates::Refuse => catalog.insert_once(record),
                Duplicates::TakeLatest => {
                    catalog.insert(record);
                    Ok(())
                }
            }
        });
        let records = records.as_mut().map(|sink| sink as _);
        let summary = read_into(&mut input, Sinks { objects: &mut objects, records, unwatched: Some(&mut unwatched) });
        index.add_nodes(unwatched.nodes.drain(..));
        index.unwatched = unwatched;
        summary
    }
}

pub fn is_json_or_yaml(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["json", "yaml", "yml"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn has_later(index: &Index, Placed { namespace, object }: &Placed) -> bool {
    let version = |object: &Object| object.meta().resource_version.parse::<u64>().ok();
    index.get(namespace, object.kind(), &object.meta().name).is_some_and(|known| version(&known) > version(object))
}
