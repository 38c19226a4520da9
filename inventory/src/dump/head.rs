//! What the keys read so far say about a map: which object or list it is, and whether it shows a dump to be unusable.

use revkeeper_policy::{
    model::Kind,
    text::{clip, nearest},
};
use serde_json::{Map, Value};

use super::{CUT_OFF, HOW, UNFINISHED_LIST};
use crate::ownership::Type;

/// What the surroundings say about a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Root,
    /// In a `List` or a bare array: it names its own kind.
    Item,
    /// In a `PodList` or the like, where items need not name theirs. `None` for a kind that is not ours.
    ItemOf(Option<Kind>),
    /// In a map that has not yet said what it is.
    EarlyItem,
}

/// Early items that named no kind, as JSON.
#[derive(Default)]
pub struct Held {
    pub items: Vec<String>,
    pub bytes: usize,
    /// Whether there was something that is no object at all.
    pub strays: bool,
}

#[derive(Default)]
pub struct Head {
    /// All but `items`, which is streamed.
    pub fields: Map<String, Value>,
    pub items: Option<Held>,
}

impl Head {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn is_list(&self) -> bool {
        self.text("kind").is_some_and(|kind| kind.ends_with("List"))
    }

    /// `Some` once it is known to be a single object: of one of our kinds, or of another.
    pub fn object_kind(&self, role: Role) -> Option<Option<Kind>> {
        match (self.text("apiVersion"), self.text("kind"), role) {
            _ if self.is_list() || self.items.is_some() => None,
            (Some("v1"), Some("Status"), _) | (Some("meta.k8s.io/v1"), Some("Table"), _) => None,
            (Some(api_version), Some(kind), _) if is_mistyped(api_version, kind) => None,
            (Some(api_version), Some(kind), _) => Some(Kind::of(api_version, kind)),
            (_, _, Role::ItemOf(kind)) => Some(kind),
            _ => None,
        }
    }

    /// Its own type or, for a `SecretList` or the like, that of its items.
    pub fn type_of_objects(&self) -> Option<Type> {
        Some(Type::new(self.text("apiVersion")?, self.text("kind")?.trim_end_matches("List")))
    }

    pub fn role_of_items(&self) -> Role {
        match (self.text("apiVersion"), self.text("kind").and_then(|kind| kind.strip_suffix("List"))) {
            (_, Some("")) => Role::Item,
            (Some(api_version), Some(kind)) => Role::ItemOf(Kind::of(api_version, kind)),
            _ => Role::EarlyItem,
        }
    }

    /// Asked at the end of the map. `gave_objects` is whether its `items` held any of our kinds.
    pub fn defect(&self, role: Role, gave_objects: bool) -> Option<String> {
        let (api_version, kind) = (self.text("apiVersion"), self.text("kind"));
        let metadata = self.fields.get("metadata").unwrap_or(&Value::Null);
        let lists_ours = matches!(self.role_of_items(), Role::Item | Role::ItemOf(Some(_)));
        let is_ours = |kind: &str| Kind::WATCHED.iter().any(|ours| ours.name() == kind.trim_end_matches("List"));

        Some(match (api_version, kind) {
            (_, None)
                if role == Role::Root
                    && !gave_objects
                    && self.items.as_ref().is_some_and(|held| !held.items.is_empty()) =>
            {
                format!("neither this list nor its items have a `kind`, so there is no telling what they are; {HOW}")
            }
            _ if !self.is_list()
                && (gave_objects || (role == Role::Root && kind.is_none() && self.items.is_some())) =>
            {
                format!("{CUT_OFF}: {UNFINISHED_LIST}")
            }
            (_, None) if matches!(role, Role::EarlyItem | Role::ItemOf(_)) => return None,
            (_, None) => match metadata["name"].as_str() {
                Some(name) => format!("the object named {} has no `kind`; {HOW}", clip(name, 253)),
                None => format!("this has no `kind`, so it is not a Kubernetes object or list; {HOW}"),
            },
            (Some("v1"), Some("Status")) => {
                format!(
                    "this is the API server's error, not a dump: {}",
                    clip(self.text("message").unwrap_or("?"), 200)
                )
            }
            (Some("meta.k8s.io/v1"), Some("Table")) => format!("this is a Table, which leaves out templates; {HOW}"),
            (Some(api_version), Some(kind)) if is_mistyped(api_version, kind) => {
                format!("Kubernetes has no kind \"{}\" in \"{}\"", clip(kind, 60), clip(api_version, 60))
            }
            (None, Some(kind)) if is_ours(kind) && !matches!(role, Role::ItemOf(_)) => {
                format!("a {} has no `apiVersion`", clip(kind, 60))
            }
            _ if lists_ours && self.items.is_none() => format!("{CUT_OFF}: a list has no `items`"),
            _ if lists_ours && metadata["continue"].as_str().is_some_and(|token| !token.is_empty()) => {
                format!("this is one page of a longer list (it has metadata.continue); {HOW}")
            }
            _ => return None,
        })
    }
}

/// Nearly one of our kinds, and no custom resource, whose group would have a dot. To skip it as unrelated would make
/// what it owns look abandoned.
fn is_mistyped(api_version: &str, kind: &str) -> bool {
    let is_near = || !kind.is_ascii() || nearest(kind, Kind::WATCHED.map(Kind::name)).is_some();
    Kind::of(api_version, kind).is_none() && !api_version.contains('.') && is_near()
}
