//! Text as things to search for, in English and Chinese.

use std::collections::HashSet;
use std::sync::LazyLock;

use sqlmend_sql::{is_unspaced, stems};

const STOP_WORDS: &str = "a about all an and any are as at be been by can did do doe each find for from give ha had have \
    how i in is it its list many me most much no not of on or our please return show than that the their them there these \
    they thi this those to us wa was we were what when where which who whose with 的 了 是 在 有 和 个 吗 呢";

pub fn is_stop_word(word: &str) -> bool {
    static ALL: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    ALL.contains(word)
}

/// The smallest parts of a phrase: words in the singular, and single Chinese characters.
pub fn units(text: &str) -> Vec<String> {
    let split = |word: String| if is_unspaced(&word) { word.chars().map(String::from).collect() } else { vec![word] };
    stems(text).into_iter().flat_map(split).collect()
}

/// Words that tell something, and for Chinese, pairs of characters. Each is given once.
pub fn terms(text: &str) -> Vec<String> {
    let split = |word: String| {
        let characters: Vec<char> = if is_unspaced(&word) { word.chars().collect() } else { Vec::new() };
        if characters.len() > 2 { characters.windows(2).map(String::from_iter).collect() } else { vec![word] }
    };
    let mut terms: Vec<String> = stems(text).into_iter().flat_map(split).filter(|term| !is_stop_word(term)).collect();
    terms.sort();
    terms.dedup();
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_chinese_are_split() {
        assert_eq!(terms("the orderItems of ship_dates"), ["date", "item", "order", "ship"]);
        assert_eq!(terms("华东地区VIP"), ["vip", "东地", "华东", "地区"]);
        assert_eq!(units("Top 大单s"), ["top", "大", "单", "s"]);
    }
}
