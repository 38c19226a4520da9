//! Lines that wait for standard error. A sidecar must go on when nobody reads its log, so they are dropped rather than
//! waited for.

use std::{
    io::{self, Write},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering},
        mpsc::{self, Receiver, SyncSender},
    },
    thread,
    time::Duration,
};

/// Enough for the findings of a first plan to arrive faster than a busy reader takes them.
const MOST_LINES: usize = 10_000;
const FLUSH_WITHIN: Duration = Duration::from_secs(1);

enum Entry {
    Line(Vec<u8>),
    /// Is dropped once all before it is written.
    Mark(#[expect(dead_code, reason = "only its end is seen")] SyncSender<()>),
}

static QUEUE: OnceLock<SyncSender<Entry>> = OnceLock::new();
static DROPPED: AtomicUsize = AtomicUsize::new(0);

/// Until it is dropped, which gives the lines a moment to be written.
pub struct Backlog(&'static SyncSender<Entry>);

impl Backlog {
    pub fn start() -> Self {
        Self(QUEUE.get_or_init(|| {
            let (queue, entries) = mpsc::sync_channel(MOST_LINES);
            thread::spawn(move || drain(&entries));
            queue
        }))
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        let (mark, written) = mpsc::sync_channel(0);
        let _ = self.0.try_send(Entry::Mark(mark));
        let _ = written.recv_timeout(FLUSH_WITHIN);
    }
}

fn drain(entries: &Receiver<Entry>) {
    let write = |entry| {
        if let Entry::Line(line) = entry {
            let _ = io::stderr().write_all(&line);
        }
    };
    while let Ok(first) = entries.recv() {
        write(first);
        entries.try_iter().for_each(write);
        if let lines @ 1.. = DROPPED.swap(0, Ordering::Relaxed) {
            tracing::error!(lines, "dropped log lines, because standard error was not being read");
        }
    }
}

/// Without a [`Backlog`], it waits for standard error.
pub fn write(line: &[u8]) -> io::Result<()> {
    let Some(queue) = QUEUE.get() else { return io::stderr().write_all(line) };
    if queue.try_send(Entry::Line(line.into())).is_err() {
        DROPPED.fetch_add(1, Ordering::Relaxed);
    }
    Ok(())
}
