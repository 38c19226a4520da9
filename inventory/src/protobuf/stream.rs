//! Reading a list of pods while it arrives, so that no more than one of them is held whole.

use prost::{
    Message,
    bytes::{Buf, Bytes, BytesMut},
    encoding::{WireType, decode_key, decode_varint},
};
use revkeeper_policy::model::read::Placed;

use super::{ListMeta, MAGIC, PodPage, TypeMeta, slim};

/// Several times the largest object that etcd stores.
const MOST_FIELD_BYTES: u64 = 16 << 20;
/// A key and a length.
const MOST_HEAD_BYTES: usize = 20;

#[derive(Default)]
pub struct PodStream {
    pending: BytesMut,
    place: Place,
    metadata: Option<ListMeta>,
}

/// What comes next, in the order in which the API server writes it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Magic,
    Type,
    List,
    Fields {
        bytes_left: u64,
    },
}

const END: Place = Place::Fields { bytes_left: 0 };

impl PodStream {
    /// Adds to `pods` those that these bytes complete.
    pub fn push(&mut self, bytes: &[u8], pods: &mut Vec<Placed>) -> Result<(), String> {
        if self.place != END {
            self.pending.extend_from_slice(bytes);
        }
        while self.advance(pods)?.is_some() {}
        Ok(())
    }

    /// The page, without the pods that were handed over. It is an error if the list is cut off.
    pub fn finish(self) -> Result<PodPage, String> {
        let metadata = if self.place == END { self.metadata } else { None };
        let ListMeta { resource_version, next } = metadata.ok_or("the list is cut off")?;
        Ok(PodPage { resource_version, next, items: Vec::new() })
    }

    /// `None` if it needs more bytes, or none at all.
    fn advance(&mut self, pods: &mut Vec<Placed>) -> Result<Option<()>, String> {
        if self.place == END || self.pending.len() < 2 {
            return Ok(None);
        }
        if self.place == Place::Magic {
            let Some(start) = self.pending.get(..MAGIC.len()) else { return Ok(None) };
            if start != MAGIC {
                return Err("it is not protobuf".into());
            }
            self.pending.advance(MAGIC.len());
            self.place = Place::Type;
            return Ok(Some(()));
        }
        let Some(head) = self.head()? else { return Ok(None) };
        self.place = match (self.place, head.tag) {
            (Place::Type, 1) => {
                let Some(field) = self.take(&head)? else { return Ok(None) };
                if !TypeMeta::decode(field).is_ok_and(|of| of.kind == "PodList") {
                    return Err("it is not a PodList".into());
                }
                Place::List
            }
            (Place::List, 2) => {
                self.pending.advance(head.bytes);
                Place::Fields { bytes_left: head.length }
            }
            (Place::Fields { bytes_left }, tag) => {
                let Some(field) = self.take(&head)? else { return Ok(None) };
                let bytes_left = bytes_left.checked_sub(head.bytes as u64 + head.length);
                let bytes_left = bytes_left.ok_or("a field is longer than its list")?;
                match tag {
                    1 => self.metadata.get_or_insert_default().merge(field).map_err(|error| error.to_string())?,
                    2 => pods.push(slim(field)?),
                    _ => {}
                }
                Place::Fields { bytes_left }
            }
            _ => return Err("it is not a PodList".into()),
        };
        Ok(Some(()))
    }

    fn head(&self) -> Result<Option<Head>, String> {
        let mut rest = &self.pending[..];
        match decode_key(&mut rest).and_then(|key| Ok((key, decode_varint(&mut rest)?))) {
            Ok(((tag, WireType::LengthDelimited), length)) => {
                Ok(Some(Head { tag, length, bytes: self.pending.len() - rest.len() }))
            }
            Err(_) if self.pending.len() < MOST_HEAD_BYTES => Ok(None),
            _ => Err("it is not a PodList".into()),
        }
    }

    fn take(&mut self, head: &Head) -> Result<Option<Bytes>, String> {
        if head.length > MOST_FIELD_BYTES {
            return Err(format!("a pod has more than {} MiB", MOST_FIELD_BYTES >> 20));
        }
        let end = head.bytes + head.length as usize;
        Ok((end <= self.pending.len()).then(|| self.pending.split_to(end).freeze().slice(head.bytes..)))
    }
}

/// What stands before a field's content.
struct Head {
    tag: u32,
    length: u64,
    bytes: usize,
}
