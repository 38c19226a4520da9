//! The forms of a pod's surge annotation. The pod carries all of a surge's state, so any process can end one.

use std::fmt;

use crate::time::Time;

const OFF_NODE: &str = ".node";
const NEXT: &str = "next/";

/// The annotation of a moved pod: `RULE[.node]/UNIX-SECONDS`.
#[derive(Clone, Copy)]
pub struct Moved<'a> {
    pub rule: &'a str,
    /// Whether someone has asked for it to leave its node. Nothing else records that request.
    pub is_asked_off_node: bool,
    pub at: Time,
}

impl<'a> Moved<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (rule, at) = text.split_once('/')?;
        let (rule, is_asked_off_node) = rule.strip_suffix(OFF_NODE).map_or((rule, false), |rule| (rule, true));
        Some(Self { rule, is_asked_off_node, at: Time::from_label(at)? })
    }
}

impl fmt::Display for Moved<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}/{}", self.rule, if self.is_asked_off_node { OFF_NODE } else { "" }, self.at.unix())
    }
}

/// The annotation of a pod whose surge has failed, which keeps the next from starting at once:
/// `failed/BEGAN/UNDONE/CAUSE`, or `unplaced/...` if no replacement got a node.
#[derive(Clone, Copy)]
pub struct FailedSurge<'a> {
    pub began: Time,
    pub at: Time,
    pub has_run: bool,
    pub cause: &'a str,
}

impl<'a> FailedSurge<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.splitn(4, '/');
        let has_run = match parts.next()? {
            "failed" => true,
            "unplaced" => false,
            _ => return None,
        };
        let (began, at) = (Time::from_label(parts.next()?)?, Time::from_label(parts.next()?)?);
        Some(Self { began, at, has_run, cause: parts.next()? })
    }
}

impl fmt::Display for FailedSurge<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = if self.has_run { "failed" } else { "unplaced" };
        write!(f, "{word}/{}/{}/{}", self.began.unix(), self.at.unix(), self.cause)
    }
}

/// The annotation of a pod that a request for a node is about to evict or move: `next/UNIX-SECONDS`.
#[derive(Clone, Copy, PartialEq)]
pub struct Notice {
    pub at: Time,
}

impl Notice {
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self { at: Time::from_label(text.strip_prefix(NEXT)?)? })
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{NEXT}{}", self.at.unix())
    }
}
