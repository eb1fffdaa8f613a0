//! The settings by which one server of the MySQL family reads text differently from another.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SqlMode {
    /// `"paid"` is a name, and not a string.
    pub ansi_quotes: bool,
    pub no_backslash_escapes: bool,
    /// `||` joins text, and is not OR.
    pub pipes_as_concat: bool,
}

impl SqlMode {
    pub const USUAL: Self = Self { ansi_quotes: false, no_backslash_escapes: false, pipes_as_concat: false };

    /// From `@@sql_mode`, which lists the parts of a combination such as ANSI too.
    pub fn of(modes: &str) -> Self {
        let has = |wanted: &str| modes.split(',').any(|mode| mode == wanted);
        Self {
            ansi_quotes: has("ANSI_QUOTES"),
            no_backslash_escapes: has("NO_BACKSLASH_ESCAPES"),
            pipes_as_concat: has("PIPES_AS_CONCAT"),
        }
    }
}
