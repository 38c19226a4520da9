//! Loopback ports and servers, and the runtime that the blocking API hides.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::LazyLock,
};

use axum::{Router, serve::Listener};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::Runtime,
    sync::oneshot,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use crate::certificate::Certificate;

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("cannot start a runtime"));

/// A loopback port that is ours until dropped. It refuses connections unless a server is told to listen on it.
///
/// Closing a free port and handing its number to a server is a race. This one stays bound, so Linux gives it to
/// nobody else, not even while its server restarts, and `SO_REUSEADDR` lets that server bind it too.
pub(crate) struct Port(TcpSocket);

impl Port {
    pub fn reserve() -> Self {
        let reserve = || {
            let socket = TcpSocket::new_v4()?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            socket.set_reuseaddr(true)?;
            io::Result::Ok(socket)
        };
        Self(reserve().expect("cannot bind a loopback port"))
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().expect("a bound socket has an address")
    }

    pub fn number(&self) -> u16 {
        self.address().port()
    }
}

/// Serves until dropped.
pub(crate) struct Server {
    _stop: oneshot::Sender<()>,
}

impl Server {
    pub fn start(port: &Port, router: Router, certificate: Option<&Certificate>) -> Self {
        let listener = RUNTIME.block_on(TcpListener::bind(port.address())).expect("cannot listen on a reserved port");
        let (stop, stopped) = oneshot::channel();
        let stopped = async { _ = stopped.await };
        match certificate.map(Certificate::acceptor) {
            Some(acceptor) => RUNTIME
                .spawn(axum::serve(Tls { listener, acceptor }, router).with_graceful_shutdown(stopped).into_future()),
            None => RUNTIME.spawn(axum::serve(listener, router).with_graceful_shutdown(stopped).into_future()),
        };
        Self { _stop: stop }
    }
}

struct Tls {
    listener: TcpListener,
    acceptor: TlsAcceptor,
}

impl Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.listener).await;
            _ = stream.set_nodelay(true);
            if let Ok(stream) = self.acceptor.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}
