//! Reading what `kubectl get -o json` or `-o yaml` printed, however it was saved.
//!
//! The input is streamed, and each object is made slim and handed on as it ends. With `--complete`, what is missing
//! counts as gone, so every sign that part of a dump is missing is an error.

mod collection;
mod documents;
mod head;
mod indents;
mod json;
mod logs;
mod meter;
mod objects;
mod rest;

use std::{
    fmt,
    io::{self, Read},
};

use revkeeper_policy::{model::read::Placed, text::printable};

pub use self::collection::{Collection, Duplicates, is_json_or_yaml};
pub(crate) use self::rest::visit_scalars;
use self::{documents::Documents, meter::Meter, objects::Reading};
use crate::{
    decode::{self, Place},
    index::Unwatched,
    ownership::Record,
};

/// The most text that one dump may have.
pub const MAX_BYTES: u64 = 4 << 30;
/// The most text that one object may have. etcd stores 1.5 MiB, and indentation multiplies that.
pub const MAX_OBJECT_BYTES: u64 = 16 << 20;

const HOW: &str = "make a dump with: kubectl get deploy,sts,ds,rs,controllerrevisions,jobs,cronjobs,pods,svc,events,pvc,nodes -A -o json";
const CUT_OFF: &str = "the dump is cut off";
const UNFINISHED_LIST: &str = "it has `items`, but not the `kind: List` that follows them";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Deployments, ReplicaSets, Pods and Services.
    pub objects: usize,
    /// Objects of other kinds.
    pub skipped: usize,
}

/// Shown as `line 3, column 7: cause`, in text that is safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    place: Option<Place>,
    cause: String,
    is_other_file: bool,
}

impl Error {
    pub(crate) fn new(place: Option<Place>, cause: impl Into<String>) -> Self {
        Self { place, cause: cause.into(), is_other_file: false }
    }

    /// Whether the input is well-formed and simply no dump, as opposed to a dump that is broken.
    pub fn is_other_file(&self) -> bool {
        self.is_other_file
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((line, column)) = self.place {
            write!(f, "line {line}, column {}: ", column.max(1))?;
        }
        f.write_str(&printable(&self.cause))
    }
}

impl std::error::Error for Error {}

/// Gives each object to `sink`. After an error, what the sink has received is incomplete and must not be judged.
pub fn read(mut input: impl Read, sink: &mut dyn FnMut(Placed) -> Result<(), String>) -> Result<Summary, Error> {
    read_into(&mut input, Sinks { objects: sink, records: None, unwatched: None })
}

/// Like [`read`], and also gives `records` a record of each object, of whatever kind.
pub fn read_every_kind(
    mut input: impl Read,
    sink: &mut dyn FnMut(Placed) -> Result<(), String>,
    records: &mut dyn FnMut(Record) -> Result<(), String>,
) -> Result<Summary, Error> {
    read_into(&mut input, Sinks { objects: sink, records: Some(records), unwatched: None })
}

type Sink<'a, T> = &'a mut dyn FnMut(T) -> Result<(), String>;

struct Sinks<'a> {
    objects: Sink<'a, Placed>,
    records: Option<Sink<'a, Record>>,
    unwatched: Option<&'a mut Unwatched>,
}

fn read_into(input: &mut dyn Read, Sinks { objects, records, unwatched }: Sinks<'_>) -> Result<Summary, Error> {
    let mut text = decode::text(input);
    let meter = Meter::default();
    let mut documents = Documents::new(&mut text, &meter);
    let mut reading = Reading::new(Sinks { objects, records: records.map(|sink| sink as _), unwatched }, &meter);

    while let Some(start) = documents.advance()? {
        let parsed =
            if start.is_json { json::read(&mut documents, &mut reading) } else { yaml(&mut documents, &mut reading) };
        if let Err(Error { place, cause, .. }) = parsed {
            let place = place.map(|(line, column)| (start.line + line.saturating_sub(1), column));
            let error = Error::new(place.or(Some((start.line, 1))), reading.explain(cause));
            let error = Error { is_other_file: reading.is_other_file(), ..error };
            return Err(documents.fault().unwrap_or(error));
        }
    }
    let only_logs = documents.logs.has_any.then(Summary::default);
    reading.add_logs(std::mem::take(&mut documents.logs));
    reading.summary().or(only_logs).ok_or_else(|| Error::new(None, format!("the input is empty; {HOW}")))
}

fn yaml(document: &mut Documents<'_>, reading: &mut Reading<'_>) -> Result<(), Error> {
    let options = decode::yaml_options(usize::MAX);
    let parsed =
        serde_saphyr::with_deserializer_from_reader_with_options(&mut *document, options, |yaml| reading.root(yaml));
    parsed.map_err(|error| {
        // The last object of a cut-off List can be wrong in any way, so look a little further for the real cause.
        // If that fails, the document remembers why.
        let _ = io::copy(&mut document.take(1 << 20), &mut io::sink());
        let (place, cause) = decode::yaml_fault(&error);
        Error::new(place, cause)
    })
}
