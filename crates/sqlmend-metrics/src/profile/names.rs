//! What a name suggests, in English, Chinese or pinyin, however its words are joined.

use sqlmend_catalog::{Column, Table};
use sqlmend_sql::spelling::{singular, squeezed, stems};

/// A word this long is seldom a part of another by chance, so it is found in `isdeleted` too.
const UNMISTAKABLE_LETTERS: usize = 6;

/// Whether the name has one of the words, which are given with spaces between them.
pub(super) fn says(name: &str, words: &str) -> bool {
    let own = stems(name);
    let joined = squeezed(name);
    words.split_whitespace().any(|word| {
        if !word.is_ascii() || word.len() >= UNMISTAKABLE_LETTERS {
            return joined.contains(word) || own.iter().any(|stem| stem == word);
        }
        own.iter().any(|stem| stem == word || *stem == singular(word))
    })
}

/// Names in pinyin initials have their Chinese name at the start of their comment.
fn chinese_title(comment: Option<&String>) -> &str {
    let title = comment.and_then(|comment| comment.split(|c: char| !c.is_alphabetic()).next()).unwrap_or_default();
    if title.is_ascii() { "" } else { title }
}

pub(crate) fn column_says(column: &Column, words: &str) -> bool {
    let title = chinese_title(column.comment.as_ref());
    says(&column.name, words) || (!title.is_empty() && says(title, words))
}

pub(super) fn table_says(table: &Table, words: &str) -> bool {
    let title = chinese_title(table.comment.as_ref());
    says(&table.name, words) || (!title.is_empty() && says(title, words))
}

/// SQLite keeps times in columns of any type, so the name counts too.
pub(super) fn is_time(column: &Column) -> bool {
    let may_be_time = !column.ty.is_number() || column.ty == sqlmend_catalog::Type::Integer;
    let ends_like_one = stems(&column.name).last().is_some_and(|word| ["at", "on"].contains(&word.as_str()));
    column.ty.is_dated()
        || (may_be_time
            && column.ty != sqlmend_catalog::Type::Boolean
            && (ends_like_one
                || column_says(column, "date dt day ds time ts timestamp month 日期 时间 riqi shijian rq sj")))
}

pub(super) fn is_identifier(column: &Column) -> bool {
    let last = stems(&column.name).pop().unwrap_or_default();
    ["id", "key", "code", "cd", "no", "number", "nbr", "sk", "sku", "uuid", "uid", "bh", "bm"].contains(&last.as_str())
        || (column.name.ends_with('号') && column.name.chars().count() > 2)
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
