//! Who owns what, across kinds: the logic of `tree`, `explain` and `simulate`, shared by the terminal and the web UI.
//!
//! A [`Catalog`] collects the metadata of objects of any kind, which the index has no use for and does not keep. It
//! becomes a [`Graph`], and the plans for its families become [`Findings`]. Every answer is plain, serialisable data.

mod catalog;
mod collector;
mod explain;
mod findings;
mod graph;
mod lookup;
mod simulate;
mod tree;

pub use self::{
    catalog::{Catalog, Other, Record, Type},
    explain::{Comparison, Explanation, RuleVerdict, Verdict, explain},
    findings::Findings,
    graph::{Graph, Id, Presence, Reference},
    simulate::{Cascade, Event, Fate, Outcome, Simulation, Step, simulate},
    tree::{Entry, Fold, Tree, action_in_brief, shown_of_run, tree},
};

/// Gives an enum the one name that data and text share.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }
    };
}
use named;
