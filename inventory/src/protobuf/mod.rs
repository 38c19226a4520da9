//! Reading a list of pods in Kubernetes' protobuf encoding, which is a quarter of the size of JSON.

mod pod;
mod stream;

use prost::{Message, bytes::Bytes};
use revkeeper_policy::model::read::Placed;

use self::pod::{Head, Pod};
pub use self::stream::PodStream;

const MAGIC: &[u8] = b"k8s\0";

pub struct PodPage {
    pub resource_version: String,
    /// The token for the next page. Empty on the last.
    pub next: String,
    items: Vec<Bytes>,
}

pub fn is_protobuf(body: &[u8]) -> bool {
    body.starts_with(MAGIC)
}

pub fn pod_page(body: &Bytes) -> Result<PodPage, String> {
    let PodList { metadata, items } = unwrap(body, "PodList")?;
    let ListMeta { resource_version, next } = metadata.ok_or("the list has no metadata")?;
    Ok(PodPage { resource_version, next, items })
}

impl PodPage {
    /// Nearly all of the work is here.
    pub fn pods(self) -> Result<Vec<Placed>, String> {
        self.items.into_iter().map(slim).collect()
    }
}

fn slim(bytes: Bytes) -> Result<Placed, String> {
    let (pod, fault) = match Pod::decode(bytes.clone()) {
        Ok(pod) => (pod, None),
        Err(error) => (Head::decode(bytes).map_err(|error| error.to_string())?.into(), Some(error)),
    };
    let mut placed = Placed::from(pod);
    if placed.object.meta().name.is_empty() {
        return Err("a pod has no name".into());
    }
    if let Some(fault) = fault {
        placed.object.meta_mut().unreadable = Some(fault.to_string().into());
    }
    Ok(placed)
}

/// The message of a failure, which comes in the encoding that was asked for.
pub fn status_message(body: &Bytes) -> Option<String> {
    unwrap::<Status>(body, "Status").ok().map(|status| String::from_utf8_lossy(&status.message).into())
}

fn unwrap<T: Message + Default>(body: &Bytes, kind: &str) -> Result<T, String> {
    if !is_protobuf(body) {
        return Err("it is not protobuf".into());
    }
    let envelope = Envelope::decode(body.slice(MAGIC.len()..)).map_err(|error| error.to_string())?;
    // Any message decodes as an empty list, and that would pass for a cluster without pods.
    match (envelope.of, envelope.raw) {
        (Some(of), Some(raw)) if of.kind == kind => T::decode(raw).map_err(|error| error.to_string()),
        _ => Err(format!("it is not a {kind}")),
    }
}

#[derive(Message)]
struct Envelope {
    #[prost(message, tag = 1)]
    of: Option<TypeMeta>,
    #[prost(bytes = "bytes", optional, tag = 2)]
    raw: Option<Bytes>,
}

#[derive(Message)]
struct TypeMeta {
    #[prost(string, tag = 2)]
    kind: String,
}

#[derive(Message)]
struct Status {
    #[prost(bytes = "bytes", tag = 3)]
    message: Bytes,
}

#[derive(Message)]
struct PodList {
    #[prost(message, tag = 1)]
    metadata: Option<ListMeta>,
    #[prost(bytes = "bytes", repeated, tag = 2)]
    items: Vec<Bytes>,
}

#[derive(Message)]
struct ListMeta {
    #[prost(string, tag = 2)]
    resource_version: String,
    #[prost(string, tag = 3)]
    next: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn enveloped(kind: &str, raw: Option<Vec<u8>>) -> Bytes {
        let envelope = Envelope { of: Some(TypeMeta { kind: kind.into() }), raw: raw.map(Into::into) };
        [MAGIC, &envelope.encode_to_vec()].concat().into()
    }

    fn streamed(body: &[u8], piece: usize) -> Result<usize, String> {
        let (mut stream, mut pods) = (PodStream::default(), Vec::new());
        body.chunks(piece).try_for_each(|bytes| stream.push(bytes, &mut pods))?;
        stream.finish().map(|_| pods.len())
    }

    #[test]
    fn a_pod_with_a_broken_status_is_marked_and_the_next_is_read() {
        // The first one's status has a number where its phase should be.
        let items = [&b"\x0a\x03\x0a\x01a\x1a\x02\x08\x01"[..], b"\x0a\x03\x0a\x01b"].map(Bytes::from_static).into();
        let list = PodList { metadata: Some(ListMeta::default()), items }.encode_to_vec();
        let pods = pod_page(&enveloped("PodList", Some(list))).unwrap().pods().unwrap();
        let read =
            Vec::from_iter(pods.iter().map(|pod| pod.object.meta()).map(|it| (&*it.name, it.unreadable.is_some())));
        assert_eq!(read, [("a", true), ("b", false)]);
    }

    #[test]
    fn nothing_but_a_whole_list_passes_for_one() {
        // A pod whose name is a byte that spells no character, which Go allows in any string.
        let items = vec![Bytes::from_static(b"\x0a\x03\x0a\x01\xff")];
        let list = PodList { metadata: Some(ListMeta::default()), items }.encode_to_vec();
        let whole = enveloped("PodList", Some(list.clone()));
        assert_eq!(&*pod_page(&whole).unwrap().pods().unwrap()[0].object.meta().name, "\u{fffd}");

        assert!((1..=whole.len()).all(|piece| streamed(&whole, piece) == Ok(1)));

        let cut = (0..whole.len()).map(|end| whole.slice(..end));
        for body in cut.chain([enveloped("Status", Some(list)), enveloped("PodList", Some(Vec::new()))]) {
            assert!(pod_page(&body).is_err() && streamed(&body, 3).is_err(), "{body:?}");
        }
    }
}
