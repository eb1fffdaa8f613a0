//! Notices when a question says more about time than was read. Half a phrase gives a wrong range, so then none is given.

use sqlmend_sql::words;

use super::cursor::Cursor;

const TIME_WORDS: &str = "half h1 h2 day days week weeks weekend weekday month months quarter quarters year years ago ever morning \
    afternoon evening night monday tuesday wednesday thursday friday saturday sunday january february march april june july august \
    september october november december christmas holiday holidays spring summer autumn winter";
/// Before a unit, these ask for a grouping or a rate, and not for a period.
const GROUPS: [&str; 10] = ["by", "per", "each", "every", "which", "what", "best", "worst", "a", "many"];
const CHINESE_TIME_WORDS: &str =
    "半年 半月 上旬 中旬 下旬 周末 双十一 双十二 春节 国庆 假期 大前 大后 前一 再前 再上 以往 历史 号的";
const NUMERALS: &str = "一二两三四五六七八九十日天";

/// Whether text that holds no period still speaks of time.
pub fn speaks_of_time(text: &str) -> bool {
    let words = words(text);
    let is_timely = |(index, word): (usize, &String)| {
        let is_grouping = index > 0 && GROUPS.contains(&words[index - 1].as_str());
        let is_this_time = word == "time" && index > 0 && words[index - 1] == "this";
        let is_time_word = TIME_WORDS.contains(word.as_str()) && TIME_WORDS.split(' ').any(|known| known == word);
        is_this_time || (!is_grouping && is_time_word)
    };
    let is_counted = |unit: &str| {
        text.match_indices(unit)
            .any(|(at, _)| text[..at].ends_with(|c: char| c.is_ascii_digit() || NUMERALS.contains(c)))
    };
    let in_chinese = || {
        CHINESE_TIME_WORDS.split(' ').any(|word| text.contains(word))
            || ["号", "日", "个月", "周", "天"].into_iter().any(is_counted)
    };
    words.iter().enumerate().any(is_timely) || (!text.is_ascii() && in_chinese())
}

/// Whether a phrase that was read runs on into its neighbours: "5 March", "上周五", "去年今天", "2025年前三季度".
pub(super) fn runs_on(gap_before: Option<&str>, before: &str, after: &str, is_named: bool) -> bool {
    let after = after.trim_start_matches([' ', '的']);
    let is_numbered = after.starts_with(|c: char| c.is_ascii_digit() || NUMERALS.contains(c))
        && !Cursor(after).sees("一共|一些|一般|日均");
    let has_day = is_named
        && before
            .trim_end()
            .trim_end_matches(" of")
            .trim_end_matches(['s', 't', 'n', 'd', 'r', 'h'])
            .ends_with(|c: char| c.is_ascii_digit());
    is_numbered || has_day || before.ends_with('大') || gap_before.is_some_and(|gap| ["", "前", "后"].contains(&gap))
}
