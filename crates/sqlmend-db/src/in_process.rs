//! What the engines that run inside this process share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sqlmend_catalog::{EngineError, ErrorClass};

use crate::connector::Outcome;

/// Set when the caller goes away.
pub(crate) struct CancelOnDrop(pub Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub(crate) fn unopened(path: &Path, cause: &std::io::Error) -> EngineError {
    let problem = match cause.kind() {
        std::io::ErrorKind::NotFound => {
            "does not exist; give a file, a database URL or the name of a configured source".into()
        }
        _ => format!("cannot be opened: {cause}"),
    };
    EngineError::new(ErrorClass::Input, format!("{} {problem}", path.display()))
}

/// An absolute path cannot be taken for a URI, or for `:memory:`.
pub(crate) fn absolute_path(path: &Path) -> Outcome<PathBuf> {
    std::fs::metadata(path).and_then(|_| std::path::absolute(path)).map_err(|cause| unopened(path, &cause))
}
