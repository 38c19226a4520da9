//! What the lanes of one run share.

use std::{
    fmt::Debug,
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use super::{history::History, report::Tally};
use crate::{cluster::Cluster, wait::PATIENCE};

pub struct Run {
    pub history: History,
    pub cluster: Arc<Cluster>,
    /// The build of revkeeper that is being tested.
    pub program: PathBuf,
    operations: Mutex<Tally>,
    faults_ended: OnceLock<Instant>,
    is_abandoned: AtomicBool,
}

impl Run {
    pub fn new(cluster: Arc<Cluster>, program: PathBuf) -> Self {
        Self {
            history: History::follow(&cluster.plane.etcd),
            cluster,
            program,
            operations: Mutex::default(),
            faults_ended: OnceLock::new(),
            is_abandoned: false.into(),
        }
    }

    /// Counts an operation that the API server took.
    pub fn count(&self, operation: impl Debug) {
        self.operations().add(operation);
    }

    pub fn operations(&self) -> MutexGuard<'_, Tally> {
        self.operations.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn end_faults(&self) {
        self.faults_ended.get_or_init(Instant::now);
    }

    pub fn faults_have_ended(&self) -> bool {
        self.faults_ended.get().is_some()
    }

    /// The run has failed already, so no lane need wait for anything.
    pub fn abandon(&self) {
        self.is_abandoned.store(true, Relaxed);
    }

    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(Relaxed)
    }

    /// No wait ends while there are faults, since nothing bounds how long those can hold revkeeper up.
    pub fn is_out_of_patience(&self) -> bool {
        self.is_abandoned() || self.faults_ended.get().is_some_and(|ended| ended.elapsed() > PATIENCE * 2)
    }
}
