//! Writes a DuckDB file through DuckDB's own shell, so that its locks are those of another program.

use std::ffi::OsString;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub(crate) fn shell() -> Option<OsString> {
    std::env::var_os("SQLMEND_TEST_DUCKDB")
}

/// It holds the file for writing until its input is closed.
pub fn start_shell(file: &str, sql: &str) -> Child {
    let mut command = Command::new(shell().unwrap());
    command.args(["-bail", "-list", "-separator", "\u{1f}", "-newline", "\u{1e}", "-noheader", "-nullvalue", "NULL"]);
    if sql.starts_with("SELECT") {
        command.arg("-readonly");
    }
    let mut child =
        command.arg(file).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A shell that could not open the file has gone, and says why.
    writeln!(child.stdin.as_mut().unwrap(), "{sql};").ok();
    child
}

pub(crate) async fn run(file: &str, sql: &str) -> Vec<Vec<String>> {
    for _ in 0..100 {
        let output = start_shell(file, sql).wait_with_output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        // sqlmend keeps the file for a moment after its last query.
        if !complaint.contains("Could not set lock") {
            assert!(output.status.success(), "{sql}: {complaint}");
            let rows = String::from_utf8(output.stdout).unwrap();
            return rows
                .split_terminator('\u{1e}')
                .map(|row| row.split('\u{1f}').map(str::to_owned).collect())
                .collect();
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("{file} stayed locked");
}
