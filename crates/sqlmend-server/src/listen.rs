//! Opens the port, and stops gracefully.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::serve::ListenerExt;
use tokio::net::{TcpListener, TcpSocket};

use crate::app::App;
use crate::problem::Problem;
use crate::{Options, Service, api, gate, mcp, page};

const BACKLOG: u32 = 4_096;
/// Less than the 30 seconds that orchestrators usually allow.
const GRACE: Duration = Duration::from_secs(20);
const LAST_WORDS: Duration = Duration::from_secs(3);

fn bind(options: &Options) -> io::Result<TcpListener> {
    let address = (options.host.trim_matches(['[', ']']), options.port)
        .to_socket_addrs()?
        .min()
        .ok_or(io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn stop_signal() {
    #[cfg(unix)]
    let terminated =
        async { tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok()?.recv().await };
    #[cfg(not(unix))]
    let terminated = std::future::pending::<Option<()>>();
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
    }
}

/// Serves until it is told to stop. `announce` hears the address, and whether a login is needed.
pub async fn serve(service: Service, options: Options, announce: impl FnOnce(SocketAddr, bool)) -> Result<(), String> {
    let unusable =
        |cause| format!("cannot listen on {}:{}: {cause}; choose another --host or --port", options.host, options.port);
    let (address, listener) =
        bind(&options).and_then(|listener| Ok((listener.local_addr()?, listener))).map_err(unusable)?;
    let app = App::new(service, options, address.ip().is_loopback());
    if app.needs_login
        && app.options.proxy.is_none()
        && crate::tokens(&app.service.store, None).await.map_err(|cause| cause.to_string())?.is_empty()
    {
        return Err(format!(
            "{address} needs authentication, and there is no token; run `sqlmend token create NAME`, or configure [server.proxy]"
        ));
    }
    // Each request in the loop holds two sockets, and the usual limit is 1,024.
    rlimit::increase_nofile_limit(u64::MAX).ok();
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_writer(io::stderr)
        .with_max_level(tracing::Level::INFO)
        .log_internal_errors(false)
        .try_init()
        .ok();
    let routes = (api::routes().merge(page::routes()).merge(mcp::routes(&app)))
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "there is no such route; /api/v1/openapi.json lists them")
        })
        .layer(axum::middleware::from_fn_with_state(Arc::clone(&app), gate::gate))
        .layer(DefaultBodyLimit::max(app.options.max_body_bytes))
        .with_state(Arc::clone(&app));
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let serving = axum::serve(
        listener.tap_io(|stream| drop(stream.set_nodelay(true))),
        routes.into_make_service_with_connect_info::<SocketAddr>(),
    );
    let winding_down = async {
        stop_signal().await;
        app.is_stopping.store(true, Ordering::Relaxed);
        drop(stop);
        // A second signal does not wait.
        tokio::time::timeout(GRACE, stop_signal()).await.ok();
        app.runs.abandon_all.send_replace(true);
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::spawn(crate::dashboards::keep_fresh(Arc::clone(&app)));
    tokio::spawn(crate::uploads::keep_tidy(Arc::clone(&app)));
    announce(address, app.needs_login);
    tokio::select! {
        outcome = serving.with_graceful_shutdown(async { drop(stopped.await) }).into_future() => outcome.map_err(|cause| cause.to_string())?,
        () = winding_down => {}
    }
    futures_util::future::join_all(app.service.sources.values().map(sqlmend_core::Engine::close)).await;
    Ok(())
}
