//! What an import decided.

use sqlmend_catalog::{ImportNote, Sentence, sentence};

const LINES_NAMED: usize = 3;
const QUOTED_CHARACTERS: usize = 40;

pub(super) type Notes = Vec<ImportNote>;

pub(super) fn note(text: Sentence) -> ImportNote {
    ImportNote { column: None, text, is_doubt: false }
}

pub(super) fn doubt(text: Sentence) -> ImportNote {
    ImportNote { column: None, text, is_doubt: true }
}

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

    pub fn words(&self) -> Sentence {
        let named = self.first.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
        match self.count - self.first.len() as u64 {
            0 if self.count == 1 => sentence!("row {}", named),
            0 => sentence!("rows {}", named),
            more => sentence!("rows {} and {} more", named, more),
        }
    }

    /// `what` is said of these rows, if there are any.
    pub fn note(&self, what: Sentence) -> Option<ImportNote> {
        (self.count > 0).then(|| note(sentence!("{}: {}", what, self.words())))
    }

    pub fn doubt(&self, what: Sentence) -> Option<ImportNote> {
        self.note(what).map(|note| doubt(note.text))
    }
}

pub(super) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(QUOTED_CHARACTERS).collect::<String>())
}

pub(super) fn place(text: &str, line: u64) -> Sentence {
    sentence!("{} in row {}", quoted(text), line)
}

/// Makes a note one about a column, whose name its text then follows.
pub(super) fn of_column(position: usize, name: &str, note: ImportNote) -> ImportNote {
    ImportNote { column: Some(position), text: sentence!("column {} {}", quoted(name), note.text), ..note }
}
