//! Replies that ask the person something, or say what was assumed.

use super::{shortened, without_reasoning};

const REQUESTS: [&str; 8] =
    ["please clarify", "please specify", "please tell me", "请说明", "请明确", "请问", "请指定", "请告诉"];
const MOST_CHOICES: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct QuestionBack {
    pub question: String,
    pub choices: Vec<String>,
}

fn after_label<'a>(line: &'a str, labels: &[&str]) -> Option<&'a str> {
    let line = line.trim_start_matches([' ', '*', '-', '`', '#']);
    let (label, rest) = line.split_once([':', '：'])?;
    let is_known = labels.iter().any(|known| label.trim_end_matches('*').eq_ignore_ascii_case(known));
    is_known.then(|| rest.trim_start_matches(['*', ' ']))
}

/// The text of `- a`, `1. a` or `(b) a`.
fn listed_item(line: &str) -> Option<&str> {
    let line = line.trim();
    if let Some(item) = ["- ", "* ", "• "].into_iter().find_map(|bullet| line.strip_prefix(bullet)) {
        return Some(item);
    }
    let (mark, item) = line.trim_start_matches(['(', '（']).split_once(['.', ')', '）', '、'])?;
    (mark.len() == 1 && mark.chars().all(|character| character.is_ascii_alphanumeric())).then_some(item)
}

/// For a reply with no query: what follows `CLARIFY:`, or else prose that has a question in it.
pub(super) fn question_back(text: &str) -> Option<QuestionBack> {
    let mut prose = Vec::new();
    let mut choices = Vec::new();
    let mut asks = false;
    for line in text.lines() {
        let labelled = after_label(line, &["CLARIFY"]);
        match listed_item(line).filter(|_| labelled.is_none() && !prose.is_empty()) {
            Some(item) => choices.extend(shortened(&item.replace("**", ""))),
            None => prose.push(labelled.unwrap_or(line)),
        }
        let has_question =
            line.trim_end_matches([' ', '*', '"']).ends_with('?') || line.contains("? ") || line.contains('？');
        let lowercase = line.to_lowercase();
        asks |= labelled.is_some() || has_question || REQUESTS.iter().any(|words| lowercase.contains(words));
    }
    choices.truncate(MOST_CHOICES);
    if !asks {
        return None;
    }
    let question = shortened(&prose.join(" "))?;
    Some(QuestionBack { question, choices })
}

pub fn stated_assumption(reply: &str) -> Option<String> {
    let stated =
        without_reasoning(reply)?.lines().find_map(|line| after_label(line, &["Assumption", "Assumptions", "假设"]))?;
    shortened(stated)
        .filter(|stated| !["none", "n/a", "无"].contains(&stated.trim_end_matches(['.', '。']).to_lowercase().as_str()))
}
