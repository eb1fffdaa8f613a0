//! What a name suggests, in English, Chinese or pinyin, however its words are joined.

use std::cell::RefCell;
use std::collections::HashMap;

use sqlmend_catalog::{Column, Table};
use sqlmend_sql::spelling::{singular, squeezed, stems};

/// A word this long is seldom a part of another by chance, so it is found in `isdeleted` too.
const UNMISTAKABLE_LETTERS: usize = 6;

/// Names that a thread remembers. Each question asks about the same few again and again.
const NAMES_REMEMBERED: usize = 2_000;

/// A name's words, and what it is known to say.
struct Spelt {
    stems: Vec<String>,
    joined: String,
    answers: Vec<(&'static str, bool)>,
}

fn with_spelling<T>(name: &str, ask: impl FnOnce(&mut Spelt) -> T) -> T {
    thread_local!(static KNOWN: RefCell<HashMap<String, Spelt>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        if let Some(spelt) = known.get_mut(name) {
            return ask(spelt);
        }
        if known.len() >= NAMES_REMEMBERED {
            known.clear();
        }
        let spelt = Spelt { stems: stems(name), joined: squeezed(name), answers: Vec::new() };
        ask(known.entry(name.to_owned()).or_insert(spelt))
    })
}

fn has_word(spelt: &Spelt, word: &str) -> bool {
    if spelt.stems.iter().any(|stem| stem == word) {
        return true;
    }
    if !word.is_ascii() || word.len() >= UNMISTAKABLE_LETTERS {
        return spelt.joined.contains(word);
    }
    spelt.stems.contains(&singular(word))
}

/// Whether the name has one of the words, which are given with spaces between them.
pub(super) fn says(name: &str, words: &'static str) -> bool {
    with_spelling(name, |spelt| {
        if let Some((_, answer)) = spelt.answers.iter().find(|(asked, _)| *asked == words) {
            return *answer;
        }
        let answer = words.split_whitespace().any(|word| has_word(spelt, word));
        spelt.answers.push((words, answer));
        answer
    })
}

fn ends_with_any(name: &str, words: &[&str]) -> bool {
    with_spelling(name, |spelt| spelt.stems.last().is_some_and(|last| words.contains(&last.as_str())))
}

/// Names in pinyin initials have their Chinese name at the start of their comment.
fn chinese_title(comment: Option<&String>) -> &str {
    let title = comment.and_then(|comment| comment.split(|c: char| !c.is_alphabetic()).next()).unwrap_or_default();
    if title.is_ascii() { "" } else { title }
}

pub(crate) fn column_says(column: &Column, words: &'static str) -> bool {
    let title = chinese_title(column.comment.as_ref());
    says(&column.name, words) || (!title.is_empty() && says(title, words))
}

pub(super) fn table_says(table: &Table, words: &'static str) -> bool {
    let title = chinese_title(table.comment.as_ref());
    says(&table.name, words) || (!title.is_empty() && says(title, words))
}

/// SQLite keeps times in columns of any type, so the name counts too.
pub(crate) fn is_time(column: &Column) -> bool {
    let may_be_time = !column.ty.is_number() || column.ty == sqlmend_catalog::Type::Integer;
    let ends_like_one = ends_with_any(&column.name, &["at", "on"]);
    column.ty.is_dated()
        || (may_be_time
            && column.ty != sqlmend_catalog::Type::Boolean
            && (ends_like_one
                || column_says(column, "date dt day ds time ts timestamp month 日期 时间 riqi shijian rq sj")))
}

pub(crate) fn is_identifier(column: &Column) -> bool {
    ends_with_any(
        &column.name,
        &["id", "key", "code", "cd", "no", "number", "nbr", "sk", "sku", "uuid", "uid", "bh", "bm"],
    ) || (column.name.ends_with('号') && column.name.chars().count() > 2)
        || column_says(column, "编号 编码 代码 单号 bianhao bianma")
}

/// Whether the name is made of nothing but these words.
pub(super) fn says_only(name: &str, words: &str) -> bool {
    let known: Vec<String> = words
        .split_whitespace()
        .flat_map(|word| if word.is_ascii() { stems(word) } else { vec![word.to_owned()] })
        .collect();
    let mut by_length: Vec<&String> = known.iter().collect();
    by_length.sort_by_key(|word| std::cmp::Reverse(word.len()));
    // Chinese, and names such as `isdeleted`, have no breaks between their words.
    let is_made_of_them =
        |text: &str| by_length.iter().fold(text.to_owned(), |rest, word| rest.replace(word.as_str(), "")).is_empty();
    stems(name).iter().all(|stem| known.contains(stem) || is_made_of_them(stem)) || is_made_of_them(&squeezed(name))
}
