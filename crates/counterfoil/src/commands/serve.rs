//! Serving HTTP until a signal says to stop.

use std::time::Duration;

use anyhow::{Context as _, Result};
use axum::Router;
use axum::serve::ListenerExt;
use counterfoil_engine::Engine;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::Context;
use crate::folder::IfNew;

/// How long requests in flight may take to finish. What is cut off resumes at the next start.
const GRACE: Duration = Duration::from_secs(10);

pub fn run(context: &Context, listen: &str) -> Result<()> {
    let Context { folder, output, runtime } = context;
    let socket = runtime.block_on(Socket::bind(listen))?;
    let engine = folder.open_with(folder.settings()?, IfNew::Refuse, &socket.url)?;
    if !engine.has_paypal() {
        tracing::warn!("PayPal is not configured, so no purchase or refund can be carried out");
    }
    runtime.block_on(async {
        let (url, stop) = (socket.url.clone(), stop_signal()?);
        let server = socket.serve_gateway(&engine);
        output.print(&json!({ "url": url }), || format!("Listening on {url}"))?;
        stop.await;
        server.stop().await
    })
}

pub struct Socket {
    listener: TcpListener,
    pub url: String,
}

pub struct Server {
    stop: oneshot::Sender<()>,
    task: JoinHandle<std::io::Result<()>>,
}

impl Socket {
    pub async fn bind(address: &str) -> Result<Self> {
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen on {address}"))?;
        // The host stays as it was typed, since a mandate must name the very same URL.
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
        Ok(Self { url: format!("http://{host}:{}", listener.local_addr()?.port()), listener })
    }

    /// The API, with the background jobs beside it.
    pub fn serve_gateway(self, engine: &Engine) -> Server {
        let jobs = engine.clone();
        tokio::spawn(async move { jobs.run_jobs().await });
        self.serve(counterfoil_server::router(engine.clone()))
    }

    pub fn serve(self, router: Router) -> Server {
        let (stop, stopped) = oneshot::channel();
        let listener = self.listener.tap_io(|stream| _ = stream.set_nodelay(true));
        let serve =
            axum::serve(listener, router).with_graceful_shutdown(async { _ = stopped.await });
        Server { stop, task: tokio::spawn(serve.into_future()) }
    }
}

impl Server {
    pub async fn stop(self) -> Result<()> {
        drop(self.stop);
        match tokio::time::timeout(GRACE, self.task).await {
            Ok(finished) => Ok(finished??),
            Err(_) => Ok(()),
        }
    }
}

/// Starts listening for the signals at once, so that none is missed before it is awaited.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
