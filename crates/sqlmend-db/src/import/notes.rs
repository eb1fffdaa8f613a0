//! What an import decided, in words.

use std::fmt;

const LINES_NAMED: usize = 3;
const QUOTED_CHARACTERS: usize = 40;

/// Each decision, with the column that it is about, if it is about one.
pub(super) type Notes = Vec<(Option<usize>, String)>;

/// Some rows of a file, of which the first few are remembered.
#[derive(Clone, Default)]
pub(super) struct Lines {
    first: Vec<u64>,
    pub count: u64,
}

impl Lines {
    pub fn add(&mut self, line: u64) {
        self.count += 1;
        self.first.extend((self.first.len() < LINES_NAMED).then_some(line));
    }

    /// `what` is said of these rows, if there are any.
    pub fn note(&self, what: &str) -> Option<(Option<usize>, String)> {
        (self.count > 0).then(|| (None, format!("{what}: {self}")))
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named: Vec<String> = self.first.iter().map(u64::to_string).collect();
        write!(out, "{} {}", if self.count == 1 { "row" } else { "rows" }, named.join(", "))?;
        match self.count - named.len() as u64 {
            0 => Ok(()),
            more => write!(out, " and {more} more"),
        }
    }
}

pub(super) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(QUOTED_CHARACTERS).collect::<String>())
}
