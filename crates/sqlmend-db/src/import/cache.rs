//! Finds the files, and keeps their import until one of them changes.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use sqlmend_catalog::sentence;
use tempfile::TempDir;

use super::formats::{self, Format};
use super::layout::Layout;
use super::loading::{load, unwritable};
use super::notes::{Notes, note};
use super::{Ambiguity, Fallible, Fault, IMPORT_THREAD, ImportProgress, Importing};
use super::{parquet_parts, parquet_table};

/// Raise it whenever a file would be read differently, so that no earlier reading lives on.
const READING: u32 = 2;
const MAX_FILES: usize = 1_000;
const UNUSED_LIFE: Duration = Duration::from_secs(30 * 86_400);
/// What spreadsheet programs call a sheet that nobody has named, before its number.
const UNNAMED_SHEETS: [&str; 6] = ["sheet", "工作表", "tabelle", "feuil", "hoja", "planilha"];

pub(crate) struct Files {
    path: PathBuf,
    importing: Importing,
    folder: PathBuf,
    _temporary: Option<TempDir>,
}

/// A finished import.
pub(crate) struct Import {
    pub database: PathBuf,
    /// For each table, what was decided about it.
    pub notes: BTreeMap<String, Notes>,
}

fn hashed(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn explained(file: &Path, sheet: Option<&str>, fault: Fault) -> Fault {
    let place = sheet.map_or_else(|| file.display().to_string(), |sheet| format!("{}, sheet {sheet}", file.display()));
    Fault::Refused(match fault {
        Fault::Ambiguous(Ambiguity { question, option, values: [one, other] }) => {
            let flag = option.replace('_', "-");
            format!("{place}: {}; give --{flag} {one} or --{flag} {other}", question.english())
        }
        Fault::Refused(cause) => format!("{place}: {cause}"),
        Fault::Unreadable(cause)
            if cause.to_lowercase().contains("password") || cause.to_lowercase().contains("encrypt") =>
        {
            format!("{place} is encrypted; save a copy without the password")
        }
        Fault::Unreadable(cause) => {
            format!("{place} is damaged, or is not what its name says ({cause}); save or export it again")
        }
    })
}

impl Files {
    pub fn new(path: &Path, importing: &Importing) -> std::io::Result<Self> {
        let temporary = importing.folder.is_none().then(TempDir::new).transpose()?;
        let root = importing.folder.as_deref().or(temporary.as_ref().map(TempDir::path)).unwrap_or(Path::new(""));
        let folder = root.join(hashed((path.canonicalize()?, format!("{:?}", importing.options))));
        Ok(Self { path: path.to_owned(), importing: importing.clone(), folder, _temporary: temporary })
    }

    /// The files to import, and the names of a folder's others.
    fn list(&self) -> Fallible<(Vec<PathBuf>, Vec<String>)> {
        if !self.path.is_dir() || parquet_parts::is_one_table(&self.path) {
            return Ok((vec![self.path.clone()], Vec::new()));
        }
        let name = |file: &PathBuf| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Spreadsheet programs leave such files beside those that they have open.
        let mut all: Vec<PathBuf> = fs::read_dir(&self.path)?
            .flatten()
            .map(|entry| entry.path())
            .filter(|file| !name(file).starts_with(['.', '~']))
            .collect();
        all.sort();
        let is_table = |file: &PathBuf| {
            parquet_parts::is_one_table(file)
                || (file.is_file() && Format::of(file).is_some() && !name(file).to_lowercase().ends_with(".txt"))
        };
        let (files, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_table);
        match files.len() {
            0 => Err(Fault::Refused(format!(
                "{} holds no {} file; give one, or a SQLite file",
                self.path.display(),
                formats::NAMES
            ))),
            1..=MAX_FILES => Ok((files, others.iter().map(name).collect())),
            _ => Err(Fault::Refused(format!("{} holds more than {MAX_FILES} files; split it", self.path.display()))),
        }
    }

    /// Where the import of the files as they now are belongs.
    pub fn destination(&self) -> Option<PathBuf> {
        let mut stamps = Vec::new();
        for file in self.list().ok()?.0 {
            let parts = if file.is_dir() { parquet_parts::parts(&file).unwrap_or_default() } else { Vec::new() };
            let files = if parts.is_empty() { vec![file] } else { parts.into_iter().map(|part| part.path).collect() };
            stamps.extend(files.into_iter().map(|file| {
                (crate::stamp::FileStamp::of(&file), file.strip_prefix(&self.path).map(Path::to_owned).ok())
            }));
        }
        let zone = self.importing.zone().iana_name().map(str::to_owned);
        Some(self.folder.join(hashed((READING, zone, stamps))).with_extension("sqlite"))
    }

    fn import_file(
        &self,
        file: &Path,
        connection: &mut Connection,
        notes: &mut BTreeMap<String, Notes>,
        taken: &mut HashSet<String>,
    ) -> Fallible<()> {
        let mut free_name = |own: String, longer: String| {
            let mut candidates =
                [own, longer.clone()].into_iter().chain((2..).map(|number| format!("table_{longer}_{number}")));
            let is_free = |name: &String| {
                !name.is_empty() && !name.to_lowercase().starts_with("sqlite_") && taken.insert(name.to_lowercase())
            };
            candidates.find(is_free).unwrap_or_default()
        };
        if parquet_parts::is_one_table(file) {
            let name = free_name(stem(&std::path::absolute(file)?), format!("{}_parquet", stem(file)));
            let loaded = parquet_table::load(file, connection, &name, &self.importing);
            notes.insert(name, loaded.map_err(|fault| explained(file, None, fault))?);
            return Ok(());
        }
        let mut sheets = Vec::new();
        let mut faults = Vec::new();
        for (title, mut sheet) in
            formats::open(file, &self.importing.options).map_err(|fault| explained(file, None, fault))?
        {
            match Layout::find(&mut *sheet, self.importing.options.header_row) {
                Ok(layout) => sheets.extend(layout.map(|layout| (title, sheet, layout))),
                Err(fault) => faults.push((title, fault)),
            }
        }
        let mut loaded_names = Vec::new();
        if sheets.is_empty() && faults.is_empty() {
            self.importing.tell(ImportProgress::Decided(sentence!("{} is empty", file.display())));
        }
        let is_alone = sheets.len() + faults.len() == 1;
        for (title, mut sheet, layout) in sheets {
            let is_unnamed = |title: &&String| {
                UNNAMED_SHEETS
                    .contains(&title.to_lowercase().trim_end_matches(|c: char| c.is_ascii_digit() || c == ' '))
            };
            let own = title
                .as_ref()
                .filter(|title| !(is_alone && is_unnamed(title)))
                .map_or_else(|| stem(file), |title| title.trim().to_owned());
            let longer = format!(
                "{}_{}",
                stem(file),
                title.clone().unwrap_or_else(|| file.extension().unwrap_or_default().to_string_lossy().into())
            );
            let name = free_name(own, longer);
            match load(&mut *sheet, &layout, connection, &name, &self.importing) {
                Ok(own_notes) => {
                    notes.insert(name.clone(), own_notes);
                    loaded_names.push(name);
                }
                Err(fault) => {
                    let table = sqlmend_catalog::Dialect::Sqlite.quote(&name);
                    connection.execute_batch(&format!("DROP TABLE IF EXISTS {table}")).map_err(unwritable)?;
                    faults.push((title, fault));
                }
            }
        }
        for (title, fault) in faults {
            if let Fault::Ambiguous(ambiguity) = &fault {
                self.importing.tell(ImportProgress::Asks(ambiguity.clone()));
            }
            if loaded_names.is_empty() {
                return Err(explained(file, title.as_deref(), fault));
            }
            // One bad sheet does not keep the others from being used.
            let cause =
                self.message(explained(Path::new(file.file_name().unwrap_or_default()), title.as_deref(), fault));
            for name in &loaded_names {
                notes.entry(name.clone()).or_default().push(note(sentence!("another sheet is left out: {}", cause)));
            }
        }
        Ok(())
    }

    /// Removes older imports of these files, and those of other files that nothing has used for a month.
    fn tidy(&self) {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        entries(&self.folder).filter(|file| !file.ends_with("lock")).for_each(|file| _ = fs::remove_file(file));
        let is_unused = |folder: &PathBuf| {
            fs::metadata(folder.join("lock"))
                .and_then(|found| found.modified())
                .is_ok_and(|used| used.elapsed().is_ok_and(|age| age > UNUSED_LIFE))
        };
        self.folder
            .parent()
            .into_iter()
            .flat_map(entries)
            .filter(is_unused)
            .for_each(|folder| _ = fs::remove_dir_all(folder));
    }

    fn build(&self, files: &[PathBuf], database: &Path) -> Fallible<BTreeMap<String, Notes>> {
        let partial = database.with_extension("part");
        let mut notes = BTreeMap::new();
        let mut taken = HashSet::new();
        let mut connection = Connection::open(&partial).map_err(unwritable)?;
        connection
            .execute_batch("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
            .map_err(unwritable)?;
        for file in files {
            let work = || self.import_file(file, &mut connection, &mut notes, &mut taken);
            let outcome = std::thread::scope(|scope| {
                std::thread::Builder::new().name(IMPORT_THREAD.into()).spawn_scoped(scope, work).ok()?.join().ok()
            });
            outcome.unwrap_or_else(|| Err(explained(file, None, Fault::Unreadable("its reader gave up".into()))))?;
        }
        connection
            .execute_batch("COMMIT")
            .and_then(|()| connection.close().map_err(|(_, cause)| cause))
            .map_err(unwritable)?;
        let publish = || {
            File::options().write(true).open(&partial)?.sync_all()?;
            fs::rename(&partial, database)?;
            fs::write(database.with_extension("json"), serde_json::to_vec(&notes)?)
        };
        publish().map_err(unwritable).map(|()| notes)
    }

    fn fetch(&self) -> Fallible<Import> {
        let (files, others) = self.list()?;
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder).map_err(unwritable)?;
        // A second process waits, and then finds the work done.
        let lock = File::create(self.folder.join("lock")).map_err(unwritable)?;
        lock.lock().map_err(unwritable)?;
        let database = self.destination().ok_or_else(|| Fault::Unreadable("it has gone".into()))?;
        let kept = fs::read(database.with_extension("json")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(notes) = kept
            && database.exists()
        {
            return Ok(Import { database, notes });
        }
        self.tidy();
        let notes = self.build(&files, &database).inspect_err(|_| self.tidy())?;
        let skipped = (!others.is_empty()).then(|| {
            sentence!("not imported, being no {} file: {}", formats::NAMES, others[..others.len().min(10)].join(", "))
        });
        let decided =
            notes.iter().flat_map(|(table, notes)| notes.iter().map(move |note| sentence!("{}: {}", table, note.text)));
        skipped.into_iter().chain(decided).for_each(|text| self.importing.tell(ImportProgress::Decided(text)));
        Ok(Import { database, notes })
    }

    /// Imports the files, unless that has been done since they last changed. It blocks.
    pub fn import(&self) -> Result<Import, String> {
        self.fetch().map_err(|fault| self.message(fault))
    }

    fn message(&self, fault: Fault) -> String {
        match fault {
            Fault::Refused(message) => message,
            Fault::Ambiguous(_) => self.message(explained(&self.path, None, fault)),
            Fault::Unreadable(cause) => format!("{} cannot be read: {cause}", self.path.display()),
        }
    }
}
