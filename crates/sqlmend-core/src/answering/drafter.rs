//! Asks a model for a first draft or a repair.

use std::sync::Arc;
use std::time::Instant;

use super::offering::measures_of;
use serde::Serialize;
use sqlmend_model::{Reading, ReplyContext, read_reply};
use sqlmend_rules::Assumption;
use sqlmend_sql::{Audience, RuleId, Violation, sentence};
use sqlmend_store::EntryKind;

use super::briefing::{Briefer, PromptRequest};
use super::budget::{Budget, milliseconds};
use super::definitions::define;
use super::draft::{Draft, Halt};
use super::log::AttemptLog;
use super::request_context::RequestContext;
use crate::journal::Journal;
use crate::privacy::Masks;
use crate::{
    Completion, Ending, EngineError, ErrorClass, Event, MetricRequest, Model, ModelError, Origin, Prompt, Purpose,
    Severity, Stage,
};

/// One in 250. On a tuning set, one right answer in twenty-five fell below it, and a third of the wrong ones.
const LEAST_LIKELIHOOD: f32 = -5.5;
const QUOTED_REPLY_CHARACTERS: usize = 200;

fn model_error(code: &str, message: impl Into<String>) -> EngineError {
    EngineError::new(ErrorClass::Model, message).with_code(code)
}

impl From<ModelError> for Halt {
    fn from(cause: ModelError) -> Self {
        let code =
            if matches!(cause, ModelError::Configuration(_)) { "model_configuration" } else { "model_unavailable" };
        Self::Error(model_error(code, cause.to_string()))
    }
}

fn quoted(reply: &str) -> String {
    format!("{:?}", reply.trim().chars().take(QUOTED_REPLY_CHARACTERS).collect::<String>())
}

/// What the history keeps of one call.
#[derive(Serialize)]
struct ModelCall<'a> {
    model: String,
    prompt: &'a Prompt,
    reply: Option<&'a Completion>,
    error: Option<&'a EngineError>,
    elapsed_ms: f64,
}

pub(super) struct Drafter<'a> {
    pub context: &'a RequestContext,
    pub budget: &'a mut Budget,
    pub log: &'a AttemptLog,
    pub journal: &'a mut Journal,
    /// With high effort, what this candidate is told.
    pub notes: Option<&'a str>,
}

impl Drafter<'_> {
    pub(super) async fn brief(&mut self, wanted: PromptRequest<'_>) -> Result<Prompt, Halt> {
        self.journal.write_noted().await;
        let mut briefer = Briefer { context: self.context, budget: self.budget, log: self.log, notes: self.notes };
        let (prompt, _) = briefer.brief(wanted).await?;
        Ok(prompt)
    }

    pub(super) async fn call(&mut self, model: &dyn Model, prompt: &Prompt) -> Result<Completion, Halt> {
        let started = Instant::now();
        let outcome = match self.budget.clock.bound(model.complete(prompt)).await {
            Ok(outcome) => outcome.map_err(Halt::from),
            Err(stopped) => Err(stopped.into()),
        };
        let error = if let Err(Halt::Error(error)) = &outcome { Some(error) } else { None };
        let elapsed_ms = milliseconds(started.elapsed());
        let call = ModelCall { model: model.name(), prompt, reply: outcome.as_ref().ok(), error, elapsed_ms };
        self.journal.note(EntryKind::ModelCall, &call);
        let completion = outcome?;
        if completion.prompt_truncated {
            let message = sentence!(
                "the server counted only {} tokens of the prompt, so it was probably truncated and the model did not see the whole schema; \
                 give the model a larger context window, or lower `context_characters`",
                completion.input_tokens
            );
            return Err(model_error("model_configuration", self.context.say(&message)).into());
        }
        self.budget.usage.count(prompt, &completion);
        Ok(completion)
    }

    fn read(&self, completion: &Completion) -> Reading {
        let catalog = self.context.view.guard.catalog();
        let earlier: Vec<&str> = self.log.entries.iter().map(|entry| entry.attempt.sql.as_str()).collect();
        let table_exists = |name: &str| !catalog.namesakes(name).is_empty();
        match completion.ending {
            Ending::Complete => read_reply(
                &completion.text,
                &ReplyContext { dialect: catalog.dialect, earlier: &earlier, table_exists: &table_exists },
            ),
            _ => Reading::CutOff,
        }
    }

    fn no_model(&self) -> EngineError {
        let understanding = &self.context.understanding;
        let message = match (&understanding.obstacle, &understanding.unread[..]) {
            (Some(obstacle), _) => obstacle.clone(),
            (None, []) => {
                sentence!("this question needs a model, and none is in use; name a defined metric, or give SQL")
            }
            (None, words) => sentence!(
                "this question needs a model, because \"{}\" could not be placed by the semantic file alone; reword it, or use a model",
                words.join("\", \"")
            ),
        };
        EngineError::new(ErrorClass::Input, self.context.say(&message))
    }

    /// A request that cannot be compiled is repaired like SQL that cannot run.
    async fn take_request(&self, draft: &mut Draft, json: String, audience: Audience) -> Result<(), Halt> {
        let defined = match serde_json::from_str::<MetricRequest>(&json) {
            Ok(request) => define(self.context, self.budget, &request).await?.map_err(|cause| cause.render(audience)),
            Err(cause) => Err(cause.to_string()),
        };
        let mut defined = match defined {
            Ok(defined) => defined,
            Err(cause) => {
                draft.sql = json;
                draft.unusable = Some(model_error(
                    "invalid_request",
                    self.context.say(&sentence!("the request cannot be compiled: {}", cause)),
                ));
                return Ok(());
            }
        };
        let understanding = &self.context.understanding;
        let days = defined.compiled.request.from.zip(defined.compiled.request.to);
        if defined.periods.is_empty() {
            defined.periods =
                understanding.periods().into_iter().filter(|period| Some((period.start, period.end)) == days).collect();
        }
        let message = match &understanding.unread[..] {
            [] => sentence!(
                "a model chose this request, so check that it is what you asked: {}",
                defined.compiled.request
            ),
            words => sentence!(
                "a model chose this request, so check that it accounts for \"{}\": {}",
                words.join("\", \""),
                defined.compiled.request
            ),
        };
        draft.assumptions.push(Assumption::new(Violation::new(RuleId::METRIC_QUERY, Severity::Note, message)));
        draft.sql = defined.compiled.sql.clone();
        draft.defined = Some(Arc::new(defined));
        Ok(())
    }

    pub(super) async fn draft(&mut self, purpose: Purpose, repairing: Option<usize>) -> Result<Draft, Halt> {
        let model = Arc::clone(self.context.shared.models.get(&purpose).ok_or_else(|| self.no_model())?);
        self.context.emit(Event::Stage(Stage::LoadingModel));
        self.budget.clock.paused(model.ready()).await??;
        self.context.emit(Event::Stage(Stage::ReadingSchema));
        let attempts = self.log.entries.iter().map(|entry| &entry.attempt);
        let masks = (!self.context.shared.may_share_values_with(&*model))
            .then(|| Masks::of(&self.context.view.guard, attempts, self.context.understanding.earlier.as_ref()));
        let wanted = PromptRequest {
            purpose,
            is_embedded: model.is_embedded(),
            repairing,
            masks: masks.as_ref(),
            explains: false,
        };
        let prompt = self.brief(wanted).await?;
        self.context.emit(Event::Stage(if repairing.is_some() { Stage::Repairing } else { Stage::Generating }));
        let completion = self.call(&*model, &prompt).await?;
        if completion.ending == Ending::Declined {
            return Err(model_error(
                "declined",
                self.context.say(&sentence!(
                    "{} declined to answer ({}); reword the question",
                    model.name(),
                    quoted(&completion.text)
                )),
            )
            .into());
        }

        let mut draft = Draft { origin: Origin::Model, model: Some(model.name()), ..Draft::default() };
        match self.read(&completion) {
            Reading::Sql { sql, reason } => {
                (draft.sql, draft.reason) =
                    (masks.unwrap_or_default().restore(&sql), if repairing.is_some() { reason } else { None })
            }
            Reading::Request(json) => {
                let audience = if masks.is_some() { Audience::WithoutValues } else { Audience::Trusted };
                self.take_request(&mut draft, json, audience).await?;
            }
            Reading::Question(asked) => return Err(Halt::AskedBack(asked)),
            Reading::Unanswerable(why) => return Err(Halt::Unanswerable(why)),
            Reading::CutOff => {
                let error = model_error(
                    "cut_off",
                    self.context.say(&sentence!("the model's reply was cut off before its end, so it was not run")),
                );
                draft.unusable = Some(error.with_hint(
                    self.context.say(&sentence!("A shorter query, or a higher `max_output_tokens`, may fit.")),
                ));
            }
            Reading::Nothing => {
                draft.unusable = Some(model_error(
                    "no_query",
                    self.context.say(&sentence!("the model's reply holds no query: {}", quoted(&completion.text))),
                ))
            }
        }
        if let Some((index, repaired)) = repairing.map(|index| (index, &self.log.entries[index])) {
            let surviving = repaired.assumptions.iter().filter(|assumption| assumption.survives_in(&draft.sql));
            draft.assumptions.extend(surviving.cloned().collect::<Vec<_>>());
            // A model may answer a query that did not run, after another that did.
            draft.original =
                self.log.original_behind(index, false).or_else(|| self.log.original_behind(self.log.best?, false));
            draft.anchor =
                if repaired.admitted.is_none() || repaired.changed_meaning() { repaired.anchor } else { Some(index) };
        }
        if let Some(stated) = sqlmend_model::stated_assumption(&completion.text) {
            let message = sentence!("the model assumed: {}", stated);
            draft.assumptions.push(Assumption::new(Violation::new(RuleId::MODEL_ASSUMPTION, Severity::Note, message)));
        }
        let measures = measures_of(self.context);
        for (wanted, written) in &completion.steered {
            if measures.iter().all(|(_, measure)| measure != written) {
                draft.assumptions.push(Assumption::of_steering(wanted, written));
            }
        }
        if repairing.is_none()
            && prompt.steering.is_some()
            && completion.likelihood.is_some_and(|likelihood| likelihood < LEAST_LIKELIHOOD)
        {
            let message = sentence!("the model was unsure of this query, so read it before using the result");
            draft.assumptions.push(Assumption::new(Violation::new(RuleId::UNSURE, Severity::Warning, message)));
        }
        Ok(draft)
    }
}
