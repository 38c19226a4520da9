//! Everything between raw objects and the policy: reading dumps and settings files, and grouping objects into the
//! families that the policy judges. Like the policy, it has no client, thread or clock.

mod decode;
pub mod dump;
mod index;
pub mod manifest;
pub mod ownership;
mod paging;
#[cfg(feature = "protobuf")]
pub mod protobuf;
pub mod settings_file;
pub mod view;

pub use crate::{
    index::{Epoch, FamilyKey, Index, neighbours},
    paging::{is_one_page, merge, pages},
};
