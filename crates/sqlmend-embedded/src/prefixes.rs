//! Keeps on disk what the model made of a prompt's unchanging start, so that a new process need not read it again.
//!
//! It is only a cache: whatever goes wrong here, the prompt is simply read.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use crate::transformer::Transformer;

/// Fewer are read about as quickly as they would be loaded.
const LEAST_TOKENS: usize = 64;
const MAX_FOLDER_BYTES: u64 = 2 << 30;
const ENDING: &str = "prefix";

pub(crate) struct Prefixes {
    folder: PathBuf,
    /// Of the weights, and of the release that lays the memories out.
    stamp: String,
}

impl Prefixes {
    pub fn new(folder: PathBuf, weights: &Path) -> io::Result<Self> {
        let found = fs::metadata(weights)?;
        let stamp =
            format!("{:?}", (env!("CARGO_PKG_VERSION"), weights.canonicalize()?, found.len(), found.modified()?));
        Ok(Self { folder, stamp })
    }

    /// Named by the very tokens, so a caller can only load what their own prompt says.
    fn path(&self, tokens: &[u32]) -> PathBuf {
        let digest = Sha256::new().chain_update(&self.stamp).chain_update(bytemuck::cast_slice(tokens)).finalize();
        let name: String = digest[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join(name).with_extension(ENDING)
    }

    pub fn load(&self, transformer: &mut Transformer, tokens: &[u32]) {
        let path = self.path(tokens);
        let mut load = || {
            File::options().write(true).open(&path)?.set_modified(SystemTime::now())?;
            transformer.restore(tokens, || File::open(&path)).inspect_err(|_| _ = fs::remove_file(&path))
        };
        load().ok();
    }

    /// Removes the least recently used until the rest fit.
    fn trim(&self) -> io::Result<()> {
        let described = |entry: fs::DirEntry| {
            let found = entry.metadata().ok()?;
            Some((std::cmp::Reverse(found.modified().ok()?), found.len(), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(described).collect();
        files.sort();
        let mut total = 0;
        for (_, size, path) in files {
            total += size;
            if total > MAX_FOLDER_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    pub fn keep(&self, transformer: &Transformer, tokens: &[u32]) {
        let path = self.path(tokens);
        if tokens.len() < LEAST_TOKENS || !transformer.seen.starts_with(tokens) || path.exists() {
            return;
        }
        let save = || {
            fs::create_dir_all(&self.folder)?;
            // Only its owner can read a temporary file, and a prompt holds stored values.
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            transformer.save(tokens.len(), &mut file)?;
            file.persist(path)?;
            self.trim()
        };
        save().ok();
    }
}
