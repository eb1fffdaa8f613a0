//! A request, with the database that it is about and what its question was taken to mean.

use sqlmend_sql::Language;
use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;
use std::sync::Arc;

use sqlmend_sql::script::ignored_rules;
use tokio::sync::mpsc;

use super::draft::Defined;
use crate::conversation::{Earlier, leans_on_earlier};
use crate::defining::Definer;
use crate::executor::Executor;
use crate::shared::Shared;
use crate::source::{View, invalid};
use crate::understanding::Understanding;
use crate::voice::Translator;
use crate::{EngineError, Event, Request, journal};

pub(super) struct RequestContext {
    pub shared: Arc<Shared>,
    pub view: Arc<View>,
    pub request: Request,
    pub events: mpsc::UnboundedSender<Event>,
    pub understanding: Understanding,
    /// The verified example that the first query came from.
    pub example: Option<String>,
    /// A person edited or verified the query, so fixes are offered and not applied.
    pub runs_as_written: bool,
    /// By the settings, or by a comment of the person's.
    pub disabled_rules: Vec<String>,
    /// The request that was given, or that the question was read as.
    pub defined: Option<Arc<Defined>>,
    pub taken: Option<Taken>,
    pub language: Language,
    /// Where a record that is continued had left off.
    pub earlier_outcome: Option<journal::Outcome>,
    /// What the model has asked back so far, each with the person's answer.
    pub clarifications: Vec<(String, String)>,
}

/// An alternative that the request takes.
pub(super) struct Taken {
    pub rule: String,
    /// The query that it was offered beside.
    pub replaces: String,
}

impl RequestContext {
    pub async fn new(
        shared: Arc<Shared>,
        request: Request,
        events: mpsc::UnboundedSender<Event>,
    ) -> Result<Self, EngineError> {
        request.validate().map_err(|cause| invalid(shared.voice.say(&cause)))?;
        let view = shared.view().await?;
        let mut disabled_rules = shared.settings.disabled_rules.clone();
        disabled_rules.extend(ignored_rules(request.commented.as_deref().unwrap_or_default(), view.guard.dialect()));
        Ok(Self {
            disabled_rules,
            language: request.language(&shared.settings),
            clarifications: Vec::new(),
            earlier_outcome: None,
            shared,
            view,
            request,
            events,
            understanding: Understanding::default(),
            example: None,
            runs_as_written: false,
            defined: None,
            taken: None,
        })
    }

    /// In English, as all text is until it leaves the loop.
    pub fn say(&self, sentence: &Sentence) -> String {
        self.shared.voice.say(sentence)
    }

    pub fn emit(&self, mut event: Event) {
        if self.language != Language::ENGLISH {
            let said = self.shared.voice.said();
            let translator = Translator::new(&said, Language::ENGLISH, self.language);
            match &mut event {
                Event::Attempt(attempt) => translator.attempt(attempt),
                Event::Approval(approval) => translator.findings(&mut approval.findings),
                Event::Notice(text) => translator.text(text),
                _ => {}
            }
        }
        self.events.send(event).ok();
    }

    pub fn executor(&self) -> Executor<'_> {
        Executor::new(&self.shared.source, &self.view)
    }

    pub fn definer(&self) -> Definer<'_> {
        Definer { shared: &self.shared, view: &self.view }
    }

    async fn earlier(&self) -> Result<Option<Earlier>, EngineError> {
        let Some(id) = &self.request.follows else { return Ok(None) };
        let saved = journal::load(&self.shared, id).await.map_err(invalid)?;
        let is_follow_up = self.request.question.as_deref().is_some_and(leans_on_earlier);
        Ok(if is_follow_up { Earlier::of(&saved) } else { None })
    }

    pub async fn understand(&mut self) -> Result<(), EngineError> {
        let question = self.request.question.as_deref().unwrap_or_default();
        self.understanding =
            Understanding::of(&self.view, question, self.earlier().await?, self.shared.settings.date());
        // What the person said later stands above what they asked first.
        if !self.clarifications.is_empty() {
            let (asked, replies): (Vec<_>, Vec<_>) = self.clarifications.iter().cloned().unzip();
            let said = [asked, replies].concat().join(" ");
            let names_period =
                !self.view.semantics.business_calendar.periods(&said, self.understanding.intent.today, None).is_empty();
            if names_period || sqlmend_metrics::speaks_of_time(&said) {
                self.understanding.intent.periods.clear();
            }
        }
        match &self.request.choice {
            Some(choice) if !self.understanding.choose(choice) && !self.understanding.open.is_empty() => {
                let choices: Vec<String> = self
                    .understanding
                    .choices(&self.view, &self.shared.voice)
                    .iter()
                    .map(|choice| format!("{} ({})", choice.id, choice.label))
                    .collect();
                Err(invalid(self.say(&sentence!(
                    "`{}` is not one of the choices, which are {}",
                    choice,
                    choices.join(", ")
                ))))
            }
            _ => Ok(()),
        }
    }

    /// After the catalog was read again, which may have renumbered the columns.
    pub async fn understand_again(&mut self) -> Result<(), EngineError> {
        self.request.choice = self.understanding.choice.clone();
        self.understand().await
    }
}
