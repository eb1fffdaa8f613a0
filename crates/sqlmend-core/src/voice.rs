//! Where findings are put into words. The loop, its prompts and the history are in English, and the sentences behind
//! the words are kept, so that any reader can have them in their own language.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use sqlmend_sql::{Audience, Finding, Language, Sentence, Violation};

use crate::{Answer, Attempt, EngineError};

#[derive(Clone, Default)]
pub(crate) struct Voice {
    /// Changes every sentence. A test uses it to show that nothing depends on the words.
    pub rewording: Option<fn(String) -> String>,
    /// `None` outside a request, where it would only grow.
    said: Option<Arc<Mutex<Vec<Sentence>>>>,
}

/// Swaps texts for the same sentences in another language. Any other text stays as it is.
pub(crate) struct Translator<'a> {
    sentences: HashMap<String, &'a Sentence>,
    language: Language,
}

impl Voice {
    pub fn for_one_request(&self) -> Self {
        Self { rewording: self.rewording, said: Some(Arc::default()) }
    }

    pub fn remember<'a>(&self, sentences: impl IntoIterator<Item = &'a Sentence>) {
        let Some(said) = &self.said else { return };
        let mut said = said.lock().unwrap_or_else(PoisonError::into_inner);
        for sentence in sentences {
            if !said.contains(sentence) {
                said.push(sentence.clone());
            }
        }
    }

    pub fn said(&self) -> Vec<Sentence> {
        self.said.iter().flat_map(|said| said.lock().unwrap_or_else(PoisonError::into_inner).clone()).collect()
    }

    /// The sentence behind a text, so that it can become a part of another.
    pub fn recall(&self, text: &str) -> Sentence {
        let is_behind = |sentence: &Sentence| sentence.english() == text;
        self.said().into_iter().find(is_behind).unwrap_or_else(|| Sentence::verbatim(text))
    }

    pub fn say(&self, sentence: &Sentence) -> String {
        self.remember([sentence]);
        match self.rewording {
            Some(rewording) => rewording(sentence.english()),
            None => sentence.english(),
        }
    }

    pub fn finding(&self, violation: &Violation) -> Finding {
        let mut finding = violation.render(Audience::Trusted);
        finding.message = self.say(&violation.message);
        finding.evidence = violation.evidence.as_ref().map(|evidence| self.say(evidence));
        if let Some((fix, remedy)) = finding.fix.as_mut().zip(violation.remedy.as_ref()) {
            fix.description = self.say(&remedy.description);
        }
        finding
    }

    pub fn findings(&self, violations: &[Violation]) -> Vec<Finding> {
        violations.iter().map(|violation| self.finding(violation)).collect()
    }
}

impl<'a> Translator<'a> {
    pub fn new(sentences: &'a [Sentence], from: Language, language: Language) -> Self {
        Self { sentences: sentences.iter().map(|sentence| (sentence.in_language(from), sentence)).collect(), language }
    }

    pub fn text(&self, text: &mut String) {
        match self.sentences.get(text) {
            Some(sentence) => *text = sentence.in_language(self.language),
            None => *text = self.language.translation(text).unwrap_or(text).to_owned(),
        }
    }

    pub fn findings(&self, findings: &mut [Finding]) {
        for finding in findings {
            self.text(&mut finding.message);
            finding.evidence.iter_mut().for_each(|evidence| self.text(evidence));
            finding.fix.iter_mut().for_each(|fix| self.text(&mut fix.description));
        }
    }

    fn error(&self, error: &mut EngineError) {
        self.text(&mut error.message);
        error.hint.iter_mut().for_each(|hint| self.text(hint));
    }

    pub fn attempt(&self, attempt: &mut Attempt) {
        self.findings(&mut attempt.findings);
        attempt.reason.iter_mut().chain(&mut attempt.unchecked).for_each(|text| self.text(text));
        attempt.error.iter_mut().for_each(|error| self.error(error));
    }
}

impl Answer {
    /// The language of what sqlmend says in it.
    pub fn language(&self) -> Language {
        self.language
    }

    /// The same answer for another reader. What a database or a model said is not translated.
    pub fn in_language(mut self, language: Language) -> Self {
        if language == self.language {
            return self;
        }
        let sentences = std::mem::take(&mut self.sentences);
        let translator = Translator::new(&sentences, self.language, language);
        translator.findings(&mut self.findings);
        self.message.iter_mut().chain(&mut self.unchecked).for_each(|text| translator.text(text));
        self.error.iter_mut().chain(&mut self.repair_error).for_each(|error| translator.error(error));
        self.attempts.iter_mut().for_each(|attempt| translator.attempt(attempt));
        self.choices.iter_mut().for_each(|choice| translator.text(&mut choice.label));
        for alternative in &mut self.alternatives {
            translator.text(&mut alternative.label);
            translator.text(&mut alternative.summary);
        }
        Self { language, sentences, explanation: None, ..self }
    }
}
