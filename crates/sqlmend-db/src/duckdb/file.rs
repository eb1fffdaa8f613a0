//! Keeps the file open only while it is in use, because DuckDB lets no one write a file that another is reading.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use sqlmend_catalog::{Dialect, EngineError, ErrorClass};
use tempfile::TempDir;

use super::errors;
use super::handles::{Called, Instance};
use super::library::Library;
use crate::connector::Outcome;
use crate::stamp::FileStamp;

/// Long enough for one answer's queries to share an opening.
const LINGER: Duration = Duration::from_millis(100);

/// Of the file and its log.
pub(super) type Stamps = [Option<FileStamp>; 2];

pub(super) struct Opened {
    pub instance: Instance,
    pub stamps: Stamps,
    /// By default it spills beside the file, where a writer does too.
    _spills: TempDir,
}

struct Kept {
    opened: Arc<Opened>,
    last_used: Instant,
}

pub(super) struct File {
    pub library: &'static Library,
    pub path: PathBuf,
    zone: String,
    kept: Mutex<Option<Kept>>,
}

fn restrict(instance: &Instance, zone: &str) -> Called<()> {
    let connection = instance.connect()?;
    connection.prepare(&format!("SET GLOBAL TimeZone = {}", Dialect::DuckDb.string(zone)))?.execute()?;
    // Version 1.4 has no such global setting. Its errors then lack only their position.
    connection.prepare("SET GLOBAL errors_as_json = true").and_then(|setting| setting.execute()).ok();
    connection.prepare("SET GLOBAL lock_configuration = true")?.execute()
}

fn as_text(path: &Path) -> Outcome<&str> {
    let problem = || format!("DuckDB cannot open {}, which is not a Unicode path; rename it", path.display());
    path.to_str().ok_or_else(|| EngineError::new(ErrorClass::Input, problem()))
}

/// It is a thread, because a runtime's timers stand still while a prompt waits for a person.
fn close_when_idle(file: &Weak<File>, opened: &Weak<Opened>) {
    while opened.strong_count() > 0 {
        std::thread::sleep(LINGER / 2);
        let Some(file) = file.upgrade() else { return };
        let mut kept = file.kept();
        match &mut *kept {
            Some(current) if Arc::strong_count(&current.opened) > 1 => current.last_used = Instant::now(),
            Some(current) if current.last_used.elapsed() < LINGER => {}
            _ => *kept = None,
        }
    }
}

impl File {
    pub fn new(path: PathBuf, zone: String) -> Outcome<Arc<Self>> {
        Ok(Arc::new(Self { library: Library::get()?, path, zone, kept: Mutex::default() }))
    }

    fn kept(&self) -> MutexGuard<'_, Option<Kept>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn stamps(&self) -> Stamps {
        [FileStamp::of(&self.path), FileStamp::of(&self.path.with_added_extension("wal"))]
    }

    fn open_anew(&self) -> Outcome<Opened> {
        let unwritable =
            |cause| EngineError::new(ErrorClass::Other, format!("cannot make a temporary folder: {cause}"));
        let spills = TempDir::new().map_err(unwritable)?;
        let settings = [
            ("access_mode", "READ_ONLY"),
            ("temp_directory", as_text(spills.path())?),
            ("autoinstall_known_extensions", "false"),
            ("autoload_known_extensions", "false"),
            ("allow_persistent_secrets", "false"),
            ("enable_external_access", "false"),
        ];
        let stamps = self.stamps();
        let unopened = |text: String| errors::of_opening(&text, &self.path, &self.library.version());
        let instance = Instance::open(self.library, as_text(&self.path)?, &settings).map_err(unopened)?;
        restrict(&instance, &self.zone).map_err(unopened)?;
        Ok(Opened { instance, stamps, _spills: spills })
    }

    pub fn open(self: &Arc<Self>) -> Outcome<Arc<Opened>> {
        let mut kept = self.kept();
        if let Some(current) = &mut *kept
            && current.opened.stamps == self.stamps()
        {
            current.last_used = Instant::now();
            return Ok(Arc::clone(&current.opened));
        }
        *kept = None;
        let opened = Arc::new(self.open_anew()?);
        *kept = Some(Kept { opened: Arc::clone(&opened), last_used: Instant::now() });
        let file = Arc::downgrade(self);
        let watched = Arc::downgrade(&opened);
        std::thread::spawn(move || close_when_idle(&file, &watched));
        Ok(opened)
    }

    /// Waits for abandoned queries too, since the library must not be at work while the process ends.
    pub fn close(&self, patience: Duration) {
        let Some(kept) = self.kept().take() else { return };
        let started = Instant::now();
        while Arc::strong_count(&kept.opened) > 1 && started.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
