//! Styles, and messages on standard error.

use anstyle::{AnsiColor, Style};
pub use sqlmend_catalog::escape::{fenced, markdown, one_line, plain, plain_in_place, spreadsheet};

pub const BAD: Style = AnsiColor::Red.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const FAINT: Style = Style::new().dimmed();
pub const STRONG: Style = Style::new().bold();

pub fn tell(style: Style, label: &str, text: &str) {
    anstream::eprintln!("{style}{label}:{style:#} {}", plain(text));
}

pub fn complain(text: &str) {
    tell(BAD, "error", text);
}
