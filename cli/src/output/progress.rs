//! One line on standard error that counts objects while a cluster loads. Only on a terminal, and only if it is slow.

use std::{
    io::{self, IsTerminal, Write},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use revkeeper_policy::text::{clip, printable};

const QUIET_FOR: Duration = Duration::from_millis(300);
const DRAW_EVERY: Duration = Duration::from_millis(100);
const ERASE: &str = "\r\x1b[K";

static DRAWN: AtomicBool = AtomicBool::new(false);

/// The line goes when this is dropped.
pub struct Progress {
    next_draw: Option<Mutex<Instant>>,
    objects: AtomicUsize,
}

impl Progress {
    pub fn start() -> Self {
        let wanted = io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self { next_draw: wanted.then(|| Mutex::new(Instant::now() + QUIET_FOR)), objects: AtomicUsize::new(0) }
    }

    pub fn add(&self, objects: usize, plural: &str) {
        let total = self.objects.fetch_add(objects, Relaxed) + objects;
        if let Some(mut due) = self.next_draw.as_ref().map(Mutex::lock).filter(|due| **due <= Instant::now()) {
            *due = Instant::now() + DRAW_EVERY;
            DRAWN.store(true, Relaxed);
            let _ = write!(io::stderr(), "{ERASE}Reading {}: {total} objects so far", printable(&clip(plural, 40)));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        erase();
    }
}

/// Makes way for another line.
pub fn erase() {
    if DRAWN.swap(false, Relaxed) {
        let _ = write!(io::stderr(), "{ERASE}");
    }
}
