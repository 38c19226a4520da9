//! What the lanes of one run share.

use std::{
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use k8s_openapi::jiff::Timestamp;
use revkeeper_e2e_common::{
    lane::Operation,
    oracle::{Sight, Span},
};

use super::history::History;
use crate::{cluster::Cluster, http::Http, wait::PATIENCE};

/// How many seconds a sidecar may need to have its watches in order, after its own start or the API server's.
const CATCHING_UP: i64 = 15;

pub struct Run {
    pub history: History,
    pub cluster: Arc<Cluster>,
    operations: AtomicUsize,
    /// When a sidecar was starting, or listing again after the API server had.
    forgetful: Mutex<Vec<Span>>,
    faults_ended: OnceLock<Instant>,
    is_abandoned: AtomicBool,
}

impl Run {
    pub fn new(cluster: Arc<Cluster>) -> Self {
        let (operations, forgetful, faults_ended, is_abandoned) = Default::default();
        Self {
            history: History::follow(&cluster.plane.etcd),
            cluster,
            operations,
            forgetful,
            faults_ended,
            is_abandoned,
        }
    }

    pub fn api(&self) -> &Http {
        &self.cluster.plane.admin.http
    }

    /// Counts an operation that the API server took.
    pub fn count(&self, operation: Operation) {
        self.operations.fetch_add(operation.is_write().into(), Relaxed);
    }

    pub fn operations(&self) -> usize {
        self.operations.load(Relaxed)
    }

    pub fn note_fresh_start(&self) {
        let now = Timestamp::now().as_second();
        self.forgetful.lock().unwrap_or_else(PoisonError::into_inner).push(now..=now + CATCHING_UP);
    }

    /// On a busy machine, no process can ever be counted on to see a thing at once.
    pub fn sight(&self) -> Sight {
        let forgetful = self.forgetful.lock().unwrap_or_else(PoisonError::into_inner).clone();
        Sight { forgetful, ..Sight::none() }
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
