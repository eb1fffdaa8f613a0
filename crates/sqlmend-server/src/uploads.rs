//! Uploaded files. The store holds each, in parts, and every server imports its own copy when it is first needed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlmend_context::digest;
use sqlmend_core::{Engine, ImportOptions};
use sqlmend_db::{Ambiguity, ImportProgress, Importing};
use sqlmend_store::{Document, DocumentKind, Scope, new_id};
use tokio::fs::{self, File};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::Caller;
use crate::app::App;
use crate::locking::locked;
use crate::problem::{Problem, Reply};

const PART_BYTES: u64 = 3 << 20;
const OPEN_AT_ONCE: usize = 32;
/// A younger folder may be an upload that is still arriving.
const ORPHAN_AGE: Duration = Duration::from_hours(1);

#[derive(Serialize, Deserialize)]
pub(crate) struct Upload {
    file: String,
    /// New with each upload. Its parts, and each server's folder for it, go by this.
    version: String,
    parts: u32,
    options: ImportOptions,
    /// What its import could not settle, if it has just been imported.
    #[serde(skip)]
    pub ambiguity: Arc<std::sync::OnceLock<Ambiguity>>,
}

/// It tells apart two people's files of one name, in everything that is kept by source.
pub(crate) fn source_name(caller: &Caller, file: &str) -> String {
    format!("{file}#{}", digest([json!([caller.name, caller.attributes, file]).to_string()]))
}

pub(crate) fn is_of(caller: &Caller, source: &str) -> bool {
    source.rsplit_once('#').is_some_and(|(file, _)| source_name(caller, file) == source)
}

pub(crate) fn unwritable(cause: std::io::Error) -> Problem {
    tracing::error!(%cause, "an upload cannot be kept");
    Problem::unavailable("the file cannot be kept; the server's log says why")
}

async fn find(app: &App, source: &str) -> Reply<Option<Upload>> {
    let document = app.service.store.document(DocumentKind::Upload, source).await?;
    Ok(document.and_then(|document| serde_json::from_value(document.body).ok()))
}

impl Upload {
    pub fn new(file: String, options: ImportOptions) -> Self {
        Self { file, version: new_id(), parts: 0, options, ambiguity: Arc::default() }
    }

    fn folder(&self, app: &App) -> PathBuf {
        app.service.upload_folder.join(&self.version)
    }

    /// Where its bytes belong, in a folder that only this account can read.
    pub async fn prepare_path(&self, app: &App) -> Reply<PathBuf> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        builder.mode(0o700);
        builder.recursive(true).create(self.folder(app)).await.map_err(unwritable)?;
        Ok(self.folder(app).join(&self.file))
    }

    async fn fetch(&self, app: &App, path: &Path) -> Reply<()> {
        let partial = path.with_file_name(new_id());
        let mut file = File::create(&partial).await.map_err(unwritable)?;
        for number in 0..self.parts {
            let part =
                app.service.store.document(DocumentKind::UploadPart, &format!("{} {number}", self.version)).await?;
            let bytes = part
                .and_then(|part| STANDARD.decode(part.body.as_str()?).ok())
                .ok_or_else(|| Problem::missing("upload"))?;
            file.write_all(&bytes).await.map_err(unwritable)?;
        }
        file.sync_all().await.map_err(unwritable)?;
        fs::rename(partial, path).await.map_err(unwritable)
    }

    pub async fn open(&self, app: &App, source: &str) -> Reply<Engine> {
        let cell = {
            let mut engines = locked(&app.uploads.0);
            if engines.len() >= OPEN_AT_ONCE && !engines.contains_key(&self.version) {
                engines.clear();
            }
            Arc::clone(engines.entry(self.version.clone()).or_default())
        };
        let open = async || {
            let path = self.prepare_path(app).await?;
            let folder = self.folder(app);
            if !path.exists() {
                self.fetch(app, &path).await?;
            }
            let builder = (app.service.open_file)(&path).map_err(Problem::unavailable)?.name(source);
            let ambiguity = Arc::clone(&self.ambiguity);
            let report = move |progress| {
                if let ImportProgress::Asks(asked) = progress {
                    ambiguity.get_or_init(|| asked);
                }
            };
            let importing = Importing {
                options: self.options.clone(),
                folder: Some(folder.join("import")),
                timezone: None,
                report: Some(Arc::new(report)),
            };
            let builder = builder.importing(importing).index_folder(folder.join("index"));
            // The server's folders are none of the caller's business.
            builder
                .open()
                .await
                .map_err(|cause| Problem::invalid(cause.to_string().replace(&path.display().to_string(), &self.file)))
        };
        cell.get_or_try_init(open).await.cloned()
    }

    /// Puts it in the store, in place of any earlier file of its name.
    pub async fn publish(&mut self, app: &App, caller: &Caller, source: &str) -> Reply<()> {
        let mut file = File::open(self.prepare_path(app).await?).await.map_err(unwritable)?;
        let owned =
            Document { owner: caller.name.clone(), attributes: caller.attributes.clone(), ..Document::default() };
        loop {
            let mut bytes = Vec::new();
            if (&mut file).take(PART_BYTES).read_to_end(&mut bytes).await.map_err(unwritable)? == 0 {
                break;
            }
            let id = format!("{} {}", self.version, self.parts);
            let body = STANDARD.encode(bytes).into();
            app.service
                .store
                .save(DocumentKind::UploadPart, Document { id, body, source: self.version.clone(), ..owned.clone() })
                .await?;
            self.parts += 1;
        }
        let earlier = find(app, source).await?;
        app.service
            .store
            .save(DocumentKind::Upload, Document { id: source.into(), body: json!(self), ..owned })
            .await?;
        if let Some(earlier) = earlier {
            earlier.discard(app).await;
        }
        Ok(())
    }

    pub async fn discard(&self, app: &App) {
        locked(&app.uploads.0).remove(&self.version);
        fs::remove_dir_all(self.folder(app)).await.ok();
        let parts = Scope { source: Some(self.version.clone()), ..Scope::default() };
        app.service.store.remove(DocumentKind::UploadPart, parts).await.ok();
    }
}

pub(crate) async fn engine(app: &App, source: &str) -> Reply<Engine> {
    find(app, source).await?.ok_or_else(|| Problem::missing("source"))?.open(app, source).await
}

pub(crate) async fn remove(app: &App, source: &str) -> Reply<()> {
    let upload = find(app, source).await?.ok_or_else(|| Problem::missing("upload"))?;
    app.service.store.remove(DocumentKind::Upload, Scope::id(source)).await?;
    upload.discard(app).await;
    Ok(())
}

/// Deletes this machine's copies of files that were removed or replaced through another server, or never arrived whole.
pub(crate) async fn keep_tidy(app: Arc<App>) {
    loop {
        if let Ok(kept) = app.service.store.documents(DocumentKind::Upload, Scope::default()).await {
            for folder in std::fs::read_dir(&app.service.upload_folder).into_iter().flatten().flatten() {
                let version = folder.file_name().to_string_lossy().into_owned();
                let age =
                    folder.metadata().and_then(|found| found.modified()).ok().and_then(|then| then.elapsed().ok());
                if age > Some(ORPHAN_AGE) && kept.iter().all(|upload| upload.body["version"] != version) {
                    Upload { version, ..Upload::new(String::new(), ImportOptions::default()) }.discard(&app).await;
                }
            }
        }
        tokio::time::sleep(ORPHAN_AGE).await;
    }
}
