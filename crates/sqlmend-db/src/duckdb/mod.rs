//! DuckDB: its own library, loaded at run time, with the file read-only and all else out of reach.

mod errors;
mod file;
mod handles;
mod introspect;
mod library;
mod plan;
#[cfg(test)]
mod tests;
mod values;

use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::tz::TimeZone;
use sqlmend_catalog::{Catalog, EngineError, ErrorClass, Rows};
use tokio::sync::Semaphore;

use self::errors::classify;
use self::file::{File, Stamps};
use self::handles::Connection;
use crate::connector::{Connector, INTROSPECTION, Limits, Outcome, POOL_SIZE, Plan, Privileges, Sizes, timed_out};
use crate::in_process::{CancelOnDrop, absolute_path};
use crate::zone::{SessionZone, offset_now};

const LOCK_WAIT: Duration = Duration::from_secs(2);
const TIME_BETWEEN_CHECKS: Duration = Duration::from_millis(10);
const CANCEL_WAIT: Duration = Duration::from_secs(2);

pub(crate) struct DuckDb {
    file: Arc<File>,
    zone: TimeZone,
    permits: Semaphore,
    /// The schema's version, after the stamps at which it was read.
    known_schema: Mutex<Option<(Stamps, String)>>,
}

/// By its header, since `.db` may be SQLite's or DuckDB's.
pub(crate) fn is_its_file(path: &Path) -> bool {
    let mut header = [0; 12];
    let is_read = path.is_file() && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok();
    is_read && header.ends_with(b"DUCK")
}

/// It knows no offsets, only the zones that are named after whole hours, whose signs are the other way round.
fn zone_name(zone: &TimeZone) -> Outcome<String> {
    let seconds = offset_now(zone);
    match zone.iana_name() {
        Some(name) => Ok(name.to_owned()),
        None if seconds % 3_600 == 0 => Ok(format!("Etc/GMT{:+}", -seconds / 3_600)),
        None => Err(EngineError::new(ErrorClass::Input, "DuckDB needs the time zone's name, such as Asia/Kolkata")),
    }
}

fn interruptible<T>(connection: &Connection, should_stop: impl Fn() -> bool + Sync, work: impl FnOnce() -> T) -> T {
    let (working, finished) = channel::<()>();
    let should_stop = &should_stop;
    std::thread::scope(|scope| {
        scope.spawn(move || {
            // Each statement forgets an earlier interrupt, so it is repeated.
            while finished.recv_timeout(TIME_BETWEEN_CHECKS) == Err(RecvTimeoutError::Timeout) {
                if should_stop() {
                    connection.interrupt();
                }
            }
        });
        let outcome = work();
        drop(working);
        outcome
    })
}

fn run_blocking<T>(
    file: &Arc<File>,
    time: Duration,
    cancelled: &AtomicBool,
    work: impl FnOnce(&Connection) -> Outcome<T>,
) -> Outcome<T> {
    let started = Instant::now();
    let should_stop = || cancelled.load(Ordering::Relaxed) || started.elapsed() > time;
    let opened = loop {
        match file.open() {
            Err(error) if error.class == ErrorClass::Locked && started.elapsed() < LOCK_WAIT && !should_stop() => {
                std::thread::sleep(LOCK_WAIT / 20);
            }
            outcome => break outcome?,
        }
    };
    let connection = opened.instance.connect().map_err(|text| classify(&text, None))?;
    let outcome = interruptible(&connection, should_stop, || work(&connection));
    // A copy over the file takes no lock, and a process loses its own when it closes the file anywhere else.
    if opened.stamps != file.stamps() {
        return Err(EngineError::new(ErrorClass::Connection, "the file changed while it was read"));
    }
    outcome.map_err(|error| if error.class == ErrorClass::Cancelled { timed_out(time) } else { error })
}

impl DuckDb {
    pub fn new(path: &Path, configured: Option<&TimeZone>) -> Outcome<Self> {
        let zone = SessionZone::choose(configured, TimeZone::UTC).zone;
        let file = File::new(absolute_path(path)?, zone_name(&zone)?)?;
        Ok(Self { file, zone, permits: Semaphore::new(POOL_SIZE), known_schema: Mutex::default() })
    }

    /// Runs work on a blocking thread, and interrupts it at the deadline or when this future is dropped.
    async fn run<T: Send + 'static>(
        &self,
        limits: Limits,
        work: impl FnOnce(&Connection) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let _permit = self.permits.acquire().await;
        let cancel = CancelOnDrop(Arc::default());
        let cancelled = Arc::clone(&cancel.0);
        let file = Arc::clone(&self.file);
        let task = tokio::task::spawn_blocking(move || run_blocking(&file, limits.time, &cancelled, work));
        task.await.unwrap_or_else(|cause| Err(EngineError::new(ErrorClass::Other, cause.to_string())))
    }
}

impl Drop for DuckDb {
    fn drop(&mut self) {
        self.file.close(CANCEL_WAIT);
    }
}

#[async_trait]
impl Connector for DuckDb {
    async fn catalog(&self) -> Outcome<Catalog> {
        let version = self.file.library.version();
        self.run(INTROSPECTION, |connection| {
            introspect::catalog(connection, version).map_err(|text| classify(&text, None))
        })
        .await
    }

    async fn schema_version(&self) -> Outcome<Option<String>> {
        let stamps = self.file.stamps();
        if let Some((read_at, version)) = self.known_schema.lock().ok().and_then(|known| known.clone())
            && read_at == stamps
        {
            return Ok(Some(version));
        }
        let read =
            |connection: &Connection| introspect::schema_version(connection).map_err(|text| classify(&text, None));
        let version = self.run(INTROSPECTION, read).await?;
        if let Ok(mut known) = self.known_schema.lock() {
            *known = Some((stamps, version.clone()));
        }
        Ok(Some(version))
    }

    fn data_version(&self) -> Option<String> {
        Some(format!("{:?}", self.file.stamps()))
    }

    fn zone(&self) -> Option<TimeZone> {
        Some(self.zone.clone())
    }

    async fn prepare(&self, sql: &str, limits: Limits) -> Outcome<()> {
        let sql = sql.to_owned();
        self.run(limits, move |connection| values::prepare(connection, &sql)).await
    }

    async fn plan(&self, sql: &str, limits: Limits, size_of: Sizes<'_>) -> Outcome<Plan> {
        let explain = format!("EXPLAIN (FORMAT JSON) {sql}");
        let read = move |connection: &Connection| connection.texts(&explain).map_err(|text| classify(&text, None));
        let explained = self.run(limits, read).await?.concat().pop().unwrap_or_default();
        Ok(plan::estimate(&serde_json::from_str(&explained).unwrap_or_default(), size_of))
    }

    async fn fetch(&self, sql: &str, limits: Limits) -> Outcome<Rows> {
        let sql = sql.to_owned();
        self.run(limits, move |connection| values::read(connection, &sql, limits)).await
    }

    async fn privileges(&self) -> Outcome<Privileges> {
        Ok(Privileges { account: "the connection to the file".into(), ..Privileges::default() })
    }

    async fn settle(&self) {
        self.file.close(CANCEL_WAIT);
    }
}
