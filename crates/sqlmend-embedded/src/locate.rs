//! From a model's name to a GGUF file on disk, downloading and quantising it once.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sqlmend_model::ModelError;

use crate::download::{self, Failure};
use crate::{Progress, Reporter, blocking, convert};

pub(crate) const PREFERRED: &str = "HuggingFaceTB/SmolLM3-3B";
pub(crate) const FALLBACK: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
const QUANTISED: &str = "model-q8_0.gguf";

pub(crate) struct ModelFiles {
    pub cache: PathBuf,
    pub hub: String,
    pub report: Reporter,
}

/// The repository, and the GGUF files that it may have under this name. With none, it has safetensors.
fn parse(name: &str) -> Option<(String, Vec<String>)> {
    let is_plain = |part: &&str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let parts: Vec<&str> = name.split('/').collect();
    let files = match parts[..] {
        _ if !parts.iter().all(is_plain) || parts.get(1)?.ends_with(".gguf") => return None,
        [_, _, file] if file.ends_with(".gguf") => vec![file.to_owned()],
        [_, repository] => repository.strip_suffix("-GGUF").map_or_else(Vec::new, |stem| {
            let usual = format!("{stem}-Q4_K_M.gguf");
            vec![usual.clone(), usual.to_lowercase()]
        }),
        _ => return None,
    };
    Some((parts[..2].join("/"), files))
}

impl ModelFiles {
    pub fn new(cache: PathBuf, report: Reporter) -> Self {
        Self { cache, hub: std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into()), report }
    }

    /// The folder that holds these files of a repository, or the named folder itself.
    pub async fn fetch_files(&self, name: &str, files: &[&str]) -> Result<PathBuf, ModelError> {
        let (repository, _) = match parse(name) {
            Some(parsed) if !Path::new(name).is_dir() => parsed,
            _ => return Ok(name.into()),
        };
        let fetch = async {
            let _lock = Self::lock(&self.folder(&repository)).await?;
            for file in files {
                self.download(&repository, file).await?;
            }
            Ok(self.folder(&repository))
        };
        fetch.await.map_err(|failure| match failure {
            Failure::Denied(status) => {
                ModelError::Configuration(format!("the model hub answered {status} for {name}; check the name"))
            }
            Failure::Other(cause) => ModelError::Unavailable(format!(
                "could not get {name}: {cause}. Run again to resume, or set HF_ENDPOINT to a mirror"
            )),
        })
    }

    fn folder(&self, repository: &str) -> PathBuf {
        self.cache.join(repository.replace('/', "--"))
    }

    fn cached(&self, name: &str) -> Option<PathBuf> {
        let (repository, files) = parse(name)?;
        files
            .iter()
            .map(String::as_str)
            .chain([QUANTISED])
            .map(|file| self.folder(&repository).join(file))
            .find(|path| path.exists())
    }

    /// The name of the model that would be used without a download.
    pub fn on_disk(&self, wanted: Option<&str>) -> Option<String> {
        let candidates = wanted.map_or(vec![PREFERRED, FALLBACK], |name| vec![name]);
        candidates.into_iter().find(|name| Path::new(name).exists() || self.cached(name).is_some()).map(str::to_owned)
    }

    async fn download(&self, repository: &str, file: &str) -> Result<PathBuf, Failure> {
        let url = format!("{}/{repository}/resolve/main/{file}", self.hub.trim_end_matches('/')).parse()?;
        let target = self.folder(repository).join(file);
        download::fetch(&url, &target, &self.report).await.map(|()| target)
    }

    async fn quantise(&self, folder: &Path, target: PathBuf) -> Result<PathBuf, Failure> {
        let folder = folder.to_owned();
        let report = Arc::clone(&self.report);
        Ok(blocking(move || convert::quantise(&folder, &target, &report).map(|()| target)).await?)
    }

    /// Held while a model is fetched, so that a second process waits instead of writing the same files.
    async fn lock(folder: &Path) -> Result<File, Failure> {
        fs::create_dir_all(folder).map_err(|cause| format!("cannot make {}: {cause}", folder.display()))?;
        let file = File::create(folder.join("lock"))?;
        Ok(blocking(move || Ok(file.lock().map(|()| file)?)).await?)
    }

    async fn fetch_from_hub(&self, name: &str, repository: &str, files: &[String]) -> Result<PathBuf, Failure> {
        let folder = self.folder(repository);
        let _lock = Self::lock(&folder).await?;
        if let Some(file) = self.cached(name) {
            return Ok(file);
        }
        if let [others @ .., last] = files {
            for file in others {
                match self.download(repository, file).await {
                    Err(Failure::Denied(_)) => {}
                    outcome => return outcome,
                }
            }
            return self.download(repository, last).await;
        }
        convert::Config::read(&self.download(repository, "config.json").await?)?;
        self.download(repository, "tokenizer.json").await?;
        if let Err(failure @ Failure::Other(_)) = self.download(repository, convert::SHARD_INDEX).await {
            return Err(failure);
        }
        let shards = convert::shards(&folder)?;
        for shard in &shards {
            self.download(repository, shard).await?;
        }
        let quantised = self.quantise(&folder, folder.join(QUANTISED)).await?;
        shards.iter().try_for_each(|shard| fs::remove_file(folder.join(shard)))?;
        Ok(quantised)
    }

    async fn fetch_from_folder(&self, folder: &Path) -> Result<PathBuf, Failure> {
        let mut files: Vec<PathBuf> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
        files.sort();
        if let Some(file) = files.iter().find(|file| file.extension().is_some_and(|extension| extension == "gguf")) {
            return Ok(file.clone());
        }
        let mut stamp = DefaultHasher::new();
        for shard in convert::shards(folder)? {
            let found =
                fs::metadata(folder.join(&shard)).map_err(|_| format!("it has neither a GGUF file nor {shard}"))?;
            (folder.canonicalize()?, found.len(), found.modified()?).hash(&mut stamp);
        }
        let own = self.cache.join(format!("local-{:016x}", stamp.finish()));
        let _lock = Self::lock(&own).await?;
        let target = own.join(QUANTISED);
        if target.exists() { Ok(target) } else { self.quantise(folder, target).await }
    }

    async fn fetch_named(&self, name: &str) -> Result<PathBuf, Result<String, ModelError>> {
        let path = Path::new(name);
        let wrong = |message| Err(ModelError::Configuration(message));
        if let Some(file) = Some(path.to_owned())
            .filter(|path| path.is_file())
            .or_else(|| if !path.exists() { self.cached(name) } else { None })
        {
            return Ok(file);
        }
        let outcome = match parse(name) {
            _ if path.is_dir() => self.fetch_from_folder(path).await,
            Some((repository, files)) => self.fetch_from_hub(name, &repository, &files).await,
            None => {
                return Err(wrong(format!(
                    "there is no file or folder {name}, and it is not a repository's name such as {FALLBACK}"
                )));
            }
        };
        outcome.map_err(|failure| match failure {
            Failure::Denied(status) => Ok(format!("the model hub answered {status} for {name}")),
            Failure::Other(cause) if path.is_dir() => wrong(format!("{name} cannot be used as a model: {cause}")),
            Failure::Other(cause) => Err(ModelError::Unavailable(format!(
                "could not get {name}: {cause}. Run again to resume, set HF_ENDPOINT to a mirror, or choose another --model"
            ))),
        })
    }

    /// The model's name, and its file.
    pub async fn fetch(&self, wanted: Option<&str>) -> Result<(String, PathBuf), ModelError> {
        let mut name = self.on_disk(wanted).or(wanted.map(str::to_owned)).unwrap_or(PREFERRED.into());
        loop {
            match self.fetch_named(&name).await {
                Ok(file) => return Ok((name, file)),
                Err(Err(error)) => return Err(error),
                Err(Ok(denial)) if wanted.is_none() && name == PREFERRED => {
                    (self.report)(Progress::Notice(format!(
                        "{denial}, so {FALLBACK} is used instead; it is smaller and less accurate"
                    )));
                    name = FALLBACK.into();
                }
                Err(Ok(denial)) => {
                    return Err(ModelError::Configuration(format!(
                        "{denial}; check the name, set HF_TOKEN if it is gated, or give a folder or a GGUF file"
                    )));
                }
            }
        }
    }
}
