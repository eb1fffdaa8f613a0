//! A pool whose connections come back only after a clean finish. Any other is cancelled on the server and closed,
//! because closing a socket alone leaves its query running.

use std::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::time::Duration;

use deadpool::managed::{Manager, Object, Pool, PoolError};
use futures_util::future::BoxFuture;
use sqlmend_catalog::{EngineError, ErrorClass};
use tokio::task::JoinHandle;

use crate::connector::{Limits, Outcome, POOL_SIZE, timed_out};

/// How long the server gets to enforce the time limit itself, before we cancel.
const GRACE: Duration = Duration::from_millis(750);
/// How long a connection that has been idle gets to show that it is alive.
pub const IDLE_ANSWER_TIME: Duration = Duration::from_secs(2);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);

pub(crate) trait Cancelling: Manager<Error = EngineError> {
    /// Stops whatever the connection is running, then closes it.
    fn cancel(&self, connection: Self::Type) -> BoxFuture<'static, ()>;
}

/// Tells a server to stop what has been abandoned, in the background.
#[derive(Default)]
pub(crate) struct Cleanups(Mutex<Vec<JoinHandle<()>>>);

impl Cleanups {
    pub fn start(&self, cleanup: BoxFuture<'static, ()>) {
        if let (Ok(runtime), Ok(mut pending)) = (tokio::runtime::Handle::try_current(), self.0.lock()) {
            pending.retain(|task| !task.is_finished());
            pending
                .push(runtime.spawn(async { tokio::time::timeout(CANCEL_TIMEOUT, cleanup).await.unwrap_or_default() }));
        }
    }

    pub async fn settle(&self) {
        let pending = self.0.lock().map(|mut pending| std::mem::take(&mut *pending));
        futures_util::future::join_all(pending.unwrap_or_default()).await;
    }
}

pub(crate) struct Connections<M: Cancelling> {
    pool: Pool<M>,
    cancellations: Cleanups,
}

pub(crate) struct Lease<'a, M: Cancelling> {
    owner: &'a Connections<M>,
    connection: Option<Object<M>>,
}

impl<M: Cancelling> Connections<M> {
    pub fn new(manager: M) -> Outcome<Self> {
        let pool = Pool::builder(manager).max_size(POOL_SIZE).build();
        let pool = pool.map_err(|cause| EngineError::new(ErrorClass::Other, cause.to_string()))?;
        Ok(Self { pool, cancellations: Cleanups::default() })
    }

    pub fn dialer(&self) -> &M {
        self.pool.manager()
    }

    pub async fn lease(&self) -> Outcome<Lease<'_, M>> {
        match self.pool.get().await {
            Ok(connection) => Ok(Lease { owner: self, connection: Some(connection) }),
            Err(PoolError::Backend(error)) => Err(error),
            Err(other) => Err(EngineError::new(ErrorClass::Connection, other.to_string())),
        }
    }

    pub async fn settle(&self) {
        self.cancellations.settle().await;
    }
}

/// Our own deadline, for a server that does not keep its.
pub(crate) async fn within<T>(limits: Limits, work: impl Future<Output = Outcome<T>>) -> Option<Outcome<T>> {
    tokio::time::timeout(limits.time + GRACE, work).await.ok()
}

/// Runs the statement that starts a transaction. It costs nothing, so silence means a lost connection and not slow SQL.
pub(crate) async fn begun<T>(patience: Duration, begin: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    let lost = |_| EngineError::new(ErrorClass::Connection, "the server stopped answering on an open connection");
    tokio::time::timeout(patience, begin).await.map_err(lost)?
}

impl<M: Cancelling> Lease<'_, M> {
    /// How long to wait for a transaction to start. A new connection may be queueing in a pooler, and gets longer.
    pub fn patience(&self, limits: Limits) -> Duration {
        let is_reused =
            self.connection.as_ref().is_some_and(|connection| Object::metrics(connection).recycle_count > 0);
        if is_reused { IDLE_ANSWER_TIME } else { limits.time.max(IDLE_ANSWER_TIME) }
    }

    /// Ends the lease. The connection is kept only if it was rolled back; `None` means that our deadline passed.
    pub fn finish<T>(mut self, outcome: Option<Outcome<T>>, rolled_back: bool, limits: Limits) -> Outcome<T> {
        if matches!(&outcome, Some(Err(error)) if error.class == ErrorClass::Connection) {
            // The server has probably restarted, which the idle connections do not know yet.
            self.connection.take().map(Object::take);
            self.owner.pool.retain(|_, _| false);
        } else if rolled_back {
            self.connection = None;
        }
        outcome.unwrap_or_else(|| Err(timed_out(limits.time)))
    }
}

impl<M: Cancelling> Deref for Lease<'_, M> {
    type Target = M::Type;

    fn deref(&self) -> &M::Type {
        self.connection.as_ref().expect("a lease holds its connection until it ends")
    }
}

impl<M: Cancelling> DerefMut for Lease<'_, M> {
    fn deref_mut(&mut self) -> &mut M::Type {
        self.connection.as_mut().expect("a lease holds its connection until it ends")
    }
}

impl<M: Cancelling> Drop for Lease<'_, M> {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take().map(Object::take) else { return };
        self.owner.cancellations.start(self.owner.pool.manager().cancel(connection));
    }
}
