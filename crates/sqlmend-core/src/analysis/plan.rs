//! A plan as a model or a person writes it: a numbered list.

use serde::{Deserialize, Serialize};
use sqlmend_context::one_line;

const SHORTEST_QUESTION: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Planned {
    pub question: String,
    /// The steps whose results it uses, counted from 1.
    pub needs: Vec<usize>,
    /// Set if sqlmend computes the step itself.
    pub sql: Option<String>,
    /// What that SQL was compiled from, for the later of its two periods.
    #[serde(default)]
    pub request: Option<crate::MetricRequest>,
}

/// The numbers that a text ends with, between these marks, and the text before them.
pub(super) fn cited<'a>(text: &'a str, opening: &str) -> (&'a str, Vec<usize>) {
    let is_list = |&at: &usize| {
        let list = text[at + opening.len()..]
            .trim_end_matches(['.', '。'])
            .to_ascii_lowercase()
            .replace("step", "")
            .replace("and", "");
        list.ends_with([')', ']']) && list.chars().all(|c| c.is_ascii_digit() || " ,，s()[]".contains(c))
    };
    match text.to_ascii_lowercase().match_indices(opening).map(|(at, _)| at).find(is_list) {
        Some(at) => (
            text[..at].trim_end(),
            text[at..].split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect(),
        ),
        None => (text, Vec::new()),
    }
}

/// The steps in a text, to follow `done` others. The numbers in it may have gaps, as after a line is deleted.
pub(super) fn read(text: &str, done: usize) -> Vec<Planned> {
    let mut steps = Vec::<Planned>::new();
    let mut labels = Vec::new();
    for line in text.lines().map(|line| line.replace("**", "")) {
        let line = line.trim().trim_start_matches("Step ");
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let Ok(label) = line[..line.len() - rest.len()].parse::<usize>() else {
            continue;
        };
        let Some(rest) = rest.strip_prefix(['.', ')', ':', '、']) else {
            continue;
        };
        let (question, needs) = cited(rest.trim(), "(need");
        let place = |need: usize| {
            labels
                .iter()
                .rposition(|&label| label == need)
                .map(|index| done + index + 1)
                .or((1..=done).contains(&need).then_some(need))
        };
        if question.chars().count() >= SHORTEST_QUESTION && steps.iter().all(|step| step.question != question) {
            steps.push(Planned {
                question: one_line(question),
                needs: needs.into_iter().filter_map(place).collect(),
                sql: None,
                request: None,
            });
            labels.push(label);
        }
    }
    steps
}

impl Planned {
    /// As a line of a plan that can be edited and given back.
    pub fn line(&self, number: usize) -> String {
        let needs: Vec<String> = self.needs.iter().map(usize::to_string).collect();
        format!(
            "{number}. {}{}",
            self.question,
            if needs.is_empty() { String::new() } else { format!(" (needs {})", needs.join(", ")) }
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_can_need_only_steps_before_it() {
        let steps = read(
            "Sure:\n1. **Sales** by month\n3) Top region (needs steps 1 and 4).\n4、退款（按原因）有多少 (Needs 3)\n5. ok",
            0,
        );
        let lines: Vec<String> = (1..).zip(&steps).map(|(number, step)| step.line(number)).collect();
        assert_eq!(lines, ["1. Sales by month", "2. Top region (needs 1)", "3. 退款（按原因）有多少 (needs 2)"]);
        assert_eq!(read("SELECT 1; 3.5 is a number", 0), []);
    }
}
