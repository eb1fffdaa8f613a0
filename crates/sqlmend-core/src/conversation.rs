//! Follow-ups: whether a question leans on the one before it, and what it changed.

use jiff::civil::Date;
use sqlmend_sql::{Admitted, words};

use crate::answer::FollowUp;
use crate::journal::Saved;
use crate::{MetricRequest, Period};

const OPENINGS: &str = "and|but|only|just|now|also|then|same|instead|by|per|for|in|of|from|without|excluding|except|exclude|\
    what about|how about|what if|break|split|sort|order by|group by|top|那|只|再|还|改|换|按|其中|仅|不含|去掉|排除|分别";
const BACK_REFERENCES: [&str; 6] = ["those", "them", "these", "instead", "it", "same"];
const CHINESE_BACK_REFERENCES: [&str; 6] = ["呢", "其中", "这些", "他们", "它们", "同样"];
/// A longer question that opens with "for" or "in" stands alone.
const LONGEST_FRAGMENT: usize = 7;
const KEPT_QUESTIONS: usize = 6;

/// The answer that a question follows.
#[derive(Clone, Debug)]
pub(crate) struct Earlier {
    pub questions: Vec<String>,
    pub sql: String,
    pub choice: Option<String>,
    /// The day that it was answered as of.
    pub today: Option<Date>,
    /// Those that its query kept to. One that it departed from, as after an edit, is not inherited.
    pub periods: Vec<Period>,
    /// Set if it was compiled from the definitions.
    pub request: Option<MetricRequest>,
}

pub(crate) fn leans_on_earlier(question: &str) -> bool {
    let words = words(question);
    let spaced = words.join(" ") + " ";
    let is_short =
        words.len() <= LONGEST_FRAGMENT && words.iter().all(|word| word.is_ascii() || word.chars().count() <= 12);
    let opens = |(position, opening): (usize, &str)| {
        spaced.strip_prefix(opening).is_some_and(|rest| !opening.is_ascii() || rest.starts_with(' '))
            && (is_short || position < 8 || opening.ends_with("about"))
    };
    let refers_back =
        !spaced.contains("same period") && words.iter().any(|word| BACK_REFERENCES.contains(&word.as_str()));
    OPENINGS.split('|').enumerate().any(opens)
        || (refers_back && words.len() <= LONGEST_FRAGMENT + 3)
        || CHINESE_BACK_REFERENCES.iter().any(|word| question.contains(word))
}

impl Earlier {
    /// `None` unless the record was answered.
    pub fn of(saved: &Saved) -> Option<Self> {
        let mut questions = saved.questions();
        // The first says what is measured, and the SQL holds the rest.
        questions
            .drain(1.min(questions.len())..questions.len().saturating_sub(KEPT_QUESTIONS).max(1).min(questions.len()));
        Some(Self {
            questions,
            sql: saved.answered_sql()?.to_owned(),
            choice: saved.outcome.choice.clone(),
            today: saved.outcome.today,
            periods: saved.outcome.answer.periods.clone(),
            request: saved.outcome.answer.request.clone(),
        })
    }

    pub fn compared(&self, before: Option<&Admitted>, after: Option<&Admitted>) -> FollowUp {
        let [old, new] = [before, after]
            .map(|query| if after.is_some() { query } else { None }.map(Admitted::restrictions).unwrap_or_default());
        self.changes(&old, &new)
    }

    pub fn compared_with_request(&self, after: &MetricRequest) -> FollowUp {
        let phrases = |request: &MetricRequest| {
            request.phrases().into_iter().map(|phrase| (phrase.clone(), phrase)).collect::<Vec<_>>()
        };
        self.changes(&self.request.as_ref().map(phrases).unwrap_or_default(), &phrases(after))
    }

    /// Each part is a form to compare, and the words to show.
    fn changes(&self, old: &[(String, String)], new: &[(String, String)]) -> FollowUp {
        let those = |these: &[(String, String)], others: &[(String, String)], shared: bool| {
            let chosen = these.iter().filter(|(form, _)| others.iter().any(|(other, _)| other == form) == shared);
            chosen.map(|(_, written)| written.clone()).collect()
        };
        FollowUp {
            questions: self.questions.clone(),
            kept: those(new, old, true),
            added: those(new, old, false),
            dropped: those(old, new, false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_follows_up_and_a_whole_question_does_not() {
        for question in
            ["and only 华东?", "What about last year?", "by region", "那华南呢？", "只看零售客户", "Sort them by name"]
        {
            assert!(leans_on_earlier(question), "{question}");
        }
        for question in [
            "How many customers are there?",
            "Android sales",
            "For each region, how many customers signed up last year?",
            "上月收入是多少",
        ] {
            assert!(!leans_on_earlier(question), "{question}");
        }
    }
}
