//! The logs that `kubectl cluster-info dump` saves, between its lists or in a `logs.txt` for each pod.

use revkeeper_policy::text::{Text, log};

use crate::index::Unwatched;

const START: &str = "==== START logs for container ";
const END: &str = "==== END logs for container ";
/// Only so much of the end of each log is held.
const TAIL_BYTES: usize = 128 << 10;
/// What kubectl and the kubelet put in the place of a log that they cannot get.
const FAILURES: [&str; 2] = ["Request log error", "unable to retrieve container logs"];

#[derive(Default)]
pub struct Logs {
    /// The first line of the one that is being read, and its end so far.
    open: Option<(String, Vec<u8>)>,
    /// By namespace, pod and container.
    done: Vec<([String; 3], Vec<Text>)>,
    /// Whether there was any, even one that could not be had.
    pub has_any: bool,
}

impl Logs {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// Returns whether this piece of a line belongs to a log.
    pub fn take(&mut self, piece: &[u8], starts_line: bool) -> bool {
        if starts_line && piece.starts_with(START.as_bytes()) {
            self.open = Some((String::from_utf8_lossy(&piece[START.len()..]).into(), Vec::new()));
            self.has_any = true;
            return true;
        }
        let Some((_, tail)) = &mut self.open else { return false };
        // A log need not end in a line break, so the marker can be anywhere in a line.
        let end = piece.windows(END.len()).position(|window| window == END.as_bytes());
        tail.extend_from_slice(&piece[..end.unwrap_or(piece.len())]);
        if tail.len() > 2 * TAIL_BYTES {
            // From the start of a line, so that no credential is parted from its name.
            let from = tail.len() - TAIL_BYTES;
            tail.drain(..tail[from..].iter().position(|byte| *byte == b'\n').map_or(tail.len(), |at| from + at));
        }
        if end.is_some() {
            self.close();
        }
        true
    }

    fn close(&mut self) -> Option<()> {
        let (title, tail) = self.open.take()?;
        let (container, pod) = title.trim_end().strip_suffix(" ====")?.split_once(" of pod ")?;
        let (namespace, pod) = pod.split_once('/')?;
        let text = String::from_utf8_lossy(&tail);
        if !FAILURES.iter().any(|failure| text.starts_with(failure)) {
            self.done.push(([namespace, pod, container].map(String::from), log::lines(&text)));
        }
        Some(())
    }

    pub fn give_to(self, unwatched: &mut Unwatched) {
        for ([namespace, pod, container], lines) in self.done {
            unwatched.add_log(&namespace, &pod, &container, lines);
        }
    }
}
