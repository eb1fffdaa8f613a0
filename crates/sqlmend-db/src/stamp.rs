//! What the file system says about a file, to tell when it has been written or replaced.

use std::path::Path;
use std::time::SystemTime;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FileStamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// Tells a copy that kept the size and the time of the file that it replaced.
    identity: Identity,
}

/// The inode, and when it last changed.
#[cfg(unix)]
type Identity = (u64, i64, i64);
#[cfg(not(unix))]
type Identity = Option<SystemTime>;

impl FileStamp {
    /// `None` if the file is missing or empty.
    pub fn of(path: &Path) -> Option<Self> {
        let found = std::fs::metadata(path).ok().filter(|found| found.len() > 0)?;
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (found.ino(), found.ctime(), found.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = found.created().ok();
        Some(Self { bytes: found.len(), modified: found.modified().ok(), identity })
    }
}
