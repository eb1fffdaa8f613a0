//! Recognises statements that are not queries, in text that the parser could not read.
//!
//! Such text never runs either way. This only decides whether it is refused for good or offered for repair, so it
//! looks at a statement's shape: "Update the filter" is prose, and `UPDATE t SET` is not.

use super::{Kind, Tokens};

const OBJECTS: &str = "table tables view index database schema function procedure trigger user role sequence \
    extension temp temporary unique virtual materialized or event type domain system policy rule server owned unlogged";

const VERBS: &str = "insert replace update delete merge create drop alter truncate rename grant revoke copy load \
    vacuum pragma attach detach reindex analyze optimize repair cluster refresh call do execute exec prepare \
    deallocate declare set reset discard lock unlock begin start commit rollback savepoint kill shutdown flush \
    install uninstall handler listen notify checkpoint comment explain show describe use summarize pivot unpivot";

pub fn is_verb(word: &str) -> bool {
    VERBS.split(' ').any(|verb| verb.eq_ignore_ascii_case(word))
}

/// The token after a name such as `a` or `a.b` that starts at `at`.
fn after_name(tokens: &Tokens, at: usize) -> usize {
    if tokens.is(at + 1, ".") { at + 3 } else { at + 1 }
}

/// Whether a statement that changes data or schema starts here, wherever that is in the text.
pub fn write_at(tokens: &Tokens, at: usize) -> bool {
    if tokens.kind(at) != Some(Kind::Word) || tokens.follows(at, ".") {
        return false;
    }
    let next = |words| tokens.is_any(at + 1, words);
    match tokens.text(at).to_ascii_lowercase().as_str() {
        "insert" | "replace" | "merge" => next("into ignore overwrite") || (next("or") && tokens.is(at + 3, "into")),
        "delete" => next("from") || (tokens.is_name(at + 1) && tokens.is(at + 2, "from")),
        "update" => (0..3).any(|skipped| tokens.is(after_name(tokens, at + 1) + skipped, "set")),
        "create" | "drop" | "alter" | "rename" => next(OBJECTS),
        "truncate" => next("table only"),
        "grant" | "revoke" => next("all select insert update delete usage execute"),
        "into" => next("outfile dumpfile"),
        _ => false,
    }
}

/// Whether the statement that starts here is a command of any kind.
pub fn command_at(tokens: &Tokens, at: usize) -> bool {
    let verb = tokens.text(at);
    // Sentences start with a capital and go on in lower case; commands are written in one case.
    let reads_as_sentence = verb.chars().any(char::is_uppercase) && verb.chars().any(char::is_lowercase);
    write_at(tokens, at) || (is_verb(verb) && !reads_as_sentence && !tokens.is(at + 1, ":"))
}
