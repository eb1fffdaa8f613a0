//! Lists the catalogs in `locales/`, so that a new language needs no other change.

use std::path::Path;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=locales");
    let mut entries = Vec::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("locales").read_dir()? {
        let path = entry?.path();
        if let Some(code) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".po")) {
            entries.push(format!("({code:?}, include_str!({path:?}))"));
        }
    }
    entries.sort();
    let folder = std::env::var("OUT_DIR").map_err(std::io::Error::other)?;
    std::fs::write(Path::new(&folder).join("catalogs.rs"), format!("[{}]", entries.join(", ")))
}
