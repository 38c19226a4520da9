//! Everything between raw objects and the policy: reading dumps and settings files, and grouping objects into the
//! families that the policy judges. Like the policy, it has no client, thread or clock.

mod decode;
pub mod dump;
mod index;
pub mod managers;
pub mod manifest;
pub mod ownership;
mod paging;
#[cfg(feature = "protobuf")]
pub mod protobuf;
pub mod settings_file;
mod unjudged;
pub mod view;
mod zones;

pub use crate::{
    index::{Epoch, FamilyKey, Index, neighbours},
    paging::{is_one_page, merge, pages},
    unjudged::Unjudged,
    zones::Zones,
};
