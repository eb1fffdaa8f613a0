//! Codes and their labels, as comments list them: `1 = urgent, 2 = high` or `状态 1:待处理 2:处理中`.

const LONGEST_CODE: usize = 4;
const BETWEEN_PAIRS: &str = ",;，；、|/()（）[]\n。";

/// The code that a text ends with, if it stands on its own.
fn code_at_end(text: &str) -> Option<&str> {
    let text = text.trim_end();
    let before = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    let is_negative = before.strip_suffix('-').is_some_and(|rest| !rest.ends_with(char::is_alphanumeric));
    let code = &text[before.len() - usize::from(is_negative)..];
    let is_code = (1..=LONGEST_CODE).contains(&code.len()) && (code.len() == 1 || !code.contains(char::is_lowercase));
    is_code.then_some(code)
}

/// Each code with its label. Empty unless the comment lists at least two.
pub fn codes_in_comment(comment: &str) -> Vec<(&str, &str)> {
    let mut signs = Vec::new();
    for (at, sign) in comment.char_indices() {
        let after = &comment[at + sign.len_utf8()..];
        let is_dash = sign == '-'
            && comment[..at].ends_with(|c: char| c.is_ascii_digit())
            && after.starts_with(char::is_alphabetic);
        if let Some(code) = code_at_end(&comment[..at]).filter(|_| "=:：".contains(sign) || is_dash) {
            signs.push((comment[..at].trim_end().len() - code.len(), code, at + sign.len_utf8()));
        }
    }
    let mut pairs = Vec::new();
    for (index, &(_, code, label_start)) in signs.iter().enumerate() {
        let end = signs.get(index + 1).map_or(comment.len(), |next| next.0);
        let text = comment.get(label_start..end).unwrap_or_default();
        let label = text.split(|c| BETWEEN_PAIRS.contains(c)).next().unwrap_or_default().trim().trim_end_matches('.');
        if label.contains(char::is_alphabetic) {
            pairs.push((code, label));
        }
    }
    if pairs.len() < 2 { Vec::new() } else { pairs }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_of_codes_are_read_and_prose_is_not() {
        for (comment, expected) in [
            ("0=cart, 9 = on hold; -1: unknown.", vec![("0", "cart"), ("9", "on hold"), ("-1", "unknown")]),
            ("状态：1:待处理 2：处理中", vec![("1", "待处理"), ("2", "处理中")]),
            ("类型(1-个人2-企业)", vec![("1", "个人"), ("2", "企业")]),
            ("Kind: P = paid, RF = refunded", vec![("P", "paid"), ("RF", "refunded")]),
            ("Note: opens at 9:30, from 2024-01-01, 1-5 stars", vec![]),
        ] {
            assert_eq!(codes_in_comment(comment), expected, "{comment}");
        }
    }
}
