//! Finds the first name that does not exist in a metric request that is still being written.

use sqlmend_sql::Stray;

const KEYS: &str = "metrics|by|grain|where|period|from|to|include|compare|order|limit";
const CONDITION_KEYS: &str = "field|op|value|term";
const OPERATORS: &str = "=|!=|<|<=|>|>=|in|not in|contains|is null|is not null";

/// All that a request may name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RequestNames {
    pub metrics: Vec<String>,
    pub fields: Vec<String>,
    pub terms: Vec<String>,
    pub house_rules: Vec<String>,
}

/// An object or a list that is open.
struct Level<'a> {
    is_object: bool,
    /// The key whose value is being written.
    key: Option<&'a str>,
}

impl RequestNames {
    /// `None` where any text may stand.
    fn allowed(&self, levels: &[Level]) -> Option<Vec<String>> {
        let listed = |names: &str| names.split('|').map(String::from).collect();
        let both = || [&self.metrics[..], &self.fields].concat();
        Some(match levels.last()?.key {
            None => listed(if levels.len() == 1 { KEYS } else { CONDITION_KEYS }),
            Some("metrics") => self.metrics.clone(),
            Some("by") => self.fields.clone(),
            Some("field") => both(),
            Some("order") => both().into_iter().flat_map(|name| [format!("-{name}"), name]).collect(),
            Some("term") => self.terms.clone(),
            Some("include") => self.house_rules.clone(),
            Some("op") => listed(OPERATORS),
            Some("grain") => listed("day|week|month|quarter|year"),
            Some("compare") => listed("previous|year"),
            Some(_) => return None,
        })
    }

    /// The first stray name from byte `from` on. Each name that is allowed ends with its closing quote.
    pub fn stray(&self, text: &str, from: usize) -> Option<Stray> {
        let mut levels: Vec<Level> = Vec::new();
        let mut characters = text.char_indices();
        while let Some((at, character)) = characters.next() {
            match character {
                '{' => levels.push(Level { is_object: true, key: None }),
                '[' => levels.push(Level { is_object: false, key: levels.last()?.key }),
                '}' | ']' => _ = levels.pop(),
                ',' if levels.last()?.is_object => levels.last_mut()?.key = None,
                '"' => {
                    let (end, _) = characters.find(|&(end, next)| next == '"' && !text[..end].ends_with('\\'))?;
                    let wanted = &text[at + 1..end];
                    if let Some(allowed) = self.allowed(&levels)
                        && at + 1 >= from
                        && !allowed.iter().any(|name| name.eq_ignore_ascii_case(wanted))
                    {
                        let allowed = allowed.into_iter().map(|name| name + "\"").collect();
                        return Some(Stray { start: at + 1, wanted: wanted.to_owned(), allowed });
                    }
                    levels.last_mut()?.key.get_or_insert(wanted);
                }
                _ => {}
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_held_to_their_key_and_values_are_free() {
        let names =
            RequestNames { metrics: vec!["takings".into()], fields: vec!["town".into()], ..RequestNames::default() };
        let stray = |text: &str| names.stray(text, 0).map(|stray| (stray.wanted, stray.allowed[0].clone()));
        let whole = r#"{"metrics": ["takings"], "where": [{"field": "town", "op": "in", "value": ["a\"{", "b"]}], "order": ["-takings"]}"#;
        assert_eq!((stray(whole), stray(r#"{"metrics": ["tak"#)), (None, None));
        assert_eq!(stray(r#"{"metrics": ["takings"], "by": ["town", "city""#), Some(("city".into(), "town\"".into())));
        assert_eq!(stray(r#"{"measures""#), Some(("measures".into(), "metrics\"".into())));
    }
}
