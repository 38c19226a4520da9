//! The signals that ask a command to stop.

use anyhow::Result;
use futures::{FutureExt, future::BoxFuture};

pub enum Stop {
    /// The signals that the process gets.
    OnSignal,
    /// Whoever runs the command within a process of their own says when.
    When(BoxFuture<'static, ()>),
}

impl Stop {
    /// Listens from the moment it is called, not from when it is first awaited.
    pub fn listen(self) -> Result<BoxFuture<'static, ()>> {
        match self {
            Self::OnSignal => Ok(stop_signal()?.boxed()),
            Self::When(stop) => Ok(stop),
        }
    }
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = if ignores_hangups() { None } else { Some(signal(SignalKind::hangup())?) };
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// As under nohup, whose point a handler would defeat.
#[cfg(unix)]
#[expect(
    unsafe_code,
    reason = "with no new action, sigaction only fills in a plain C struct, for which zeros are valid"
)]
fn ignores_hangups() -> bool {
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
