//! A kept answer, shown again.

use crate::answer::can_repair;
use crate::journal::Saved;
use crate::{Answer, Basis, Engine, Request, Status};
use sqlmend_sql::Language;

impl Saved {
    /// Its answer as it was given. The rows are read again, and checked again, so they are today's.
    pub async fn answer(&self, engine: &Engine) -> Answer {
        self.english_answer(engine).await.in_language(self.language(engine))
    }

    /// A request's words are sqlmend's own, and so say nothing of the reader.
    pub fn language(&self, engine: &Engine) -> Language {
        engine.language_for(self.record.question.as_deref().filter(|_| self.record.task != "query"))
    }

    pub fn attempts_in(&self, language: Language) -> Vec<crate::Attempt> {
        let answer =
            Answer { attempts: self.attempts.clone(), sentences: self.outcome.sentences.clone(), ..Answer::default() };
        answer.in_language(language).attempts
    }

    /// What the history holds of its answer. Nothing is run.
    pub fn answer_without_rows(&self) -> Answer {
        let mut answer = self.outcome.answer.clone();
        answer.sentences = self.outcome.sentences.clone();
        let current = answer.final_attempt.and_then(|index| self.attempts.get(index)).cloned().unwrap_or_default();
        answer.can_repair = answer.request.is_none() && can_repair(answer.status, Some(&current));
        answer.findings = current.findings;
        answer.unchecked = current.unchecked;
        answer.error = current.error.or_else(|| self.outcome.is_cancelled.then(crate::clock::cancellation));
        answer.record = Some(self.record.id.clone());
        answer.attempts = self.attempts.clone();
        // These describe rows, which the history does not keep.
        answer.digest = None;
        answer.columns.clear();
        answer.truncated = false;
        answer
    }

    async fn english_answer(&self, engine: &Engine) -> Answer {
        let mut answer = self.answer_without_rows();
        let kept_digest = self.outcome.answer.digest.clone();
        let has_rows = answer.status == Status::Answered && (self.record.task != "check" || kept_digest.is_some());
        let Some(sql) = answer.sql.clone() else { return answer };
        if !has_rows {
            return answer;
        }
        let is_defined = answer.basis == Some(Basis::Defined);
        let request = if is_defined { Request::run_compiled(&sql, None) } else { Request::run(&sql) };
        let mut fresh =
            engine.adjusted(|settings| settings.confirm = false).answer(request).await.in_language(Language::ENGLISH);
        answer.sentences.append(&mut fresh.sentences);
        for (column, kept) in fresh.columns.iter_mut().zip(&self.outcome.answer.columns) {
            column.unit = kept.unit.clone();
            column.decimals = kept.decimals;
        }
        fresh.findings.retain(|new| answer.findings.iter().all(|old| old.rule != new.rule));
        answer.findings.append(&mut fresh.findings);
        // A query that reads the clock now covers other days than it did.
        let is_later = self.outcome.today != Some(engine.0.settings.date());
        if is_later && engine.reads_clock(&sql).await {
            answer.periods.clear();
        }
        // Their results were given beside rows that have changed.
        if fresh.digest != kept_digest {
            answer.alternatives.iter_mut().for_each(|alternative| alternative.summary.clear());
        }
        let Answer { status, message, columns, rows, truncated, digest, unchecked, error, estimate, .. } = fresh;
        Answer { status, message, columns, rows, truncated, digest, unchecked, error, estimate, ..answer }
    }
}
