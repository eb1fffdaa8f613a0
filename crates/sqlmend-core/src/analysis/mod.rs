//! A question that takes several steps, each of which goes through the one loop.

mod attribution;
mod change;
mod chart;
mod consulting;
mod plan;
mod report;
mod running;
mod subject;

use serde::{Deserialize, Serialize};
use sqlmend_store::{Document, DocumentKind, Scope};
use tokio::sync::watch;

use self::change::Change;
use self::running::Runner;
use crate::clock::Clock;
use crate::{Answer, Engine, Error, Event, Request, Status, Type, Usage, Value, journal};

pub use self::plan::Planned;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepState {
    #[default]
    Pending,
    /// It has been through the loop, and its answer says how that went.
    Done,
    /// It needs a step that has no result.
    Skipped,
    /// A step that it was built on has been repaired or edited since.
    Void,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    pub question: String,
    pub needs: Vec<usize>,
    pub state: StepState,
    /// The columns to chart: the labels, and the values.
    pub chart: Option<[usize; 2]>,
    #[serde(flatten)]
    pub answer: Answer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Claim {
    pub text: String,
    /// The steps that it rests on, counted from 1.
    pub steps: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Analysis {
    pub id: String,
    pub question: String,
    pub status: Status,
    pub message: Option<String>,
    pub plan: Vec<Planned>,
    pub steps: Vec<Step>,
    pub claims: Vec<Claim>,
    /// All of it, as Markdown.
    pub report: String,
    pub usage: Usage,
    /// With `needs_clarification`, what [`Inquiry::choice`] can take.
    pub choices: Vec<crate::Choice>,
    /// Its last run was stopped by a person, with steps left to do.
    pub is_cancelled: bool,
    choice: Option<String>,
    change: Option<Change>,
    /// What the reader must know about how it was planned.
    scope: Option<String>,
}

/// What to analyse.
#[derive(Clone, Debug, Default)]
pub struct Inquiry {
    question: String,
    resumes: Option<String>,
    plan: Option<String>,
    choice: Option<String>,
}

impl Inquiry {
    /// With [`Settings::confirm`](crate::Settings::confirm), it stops once it has a plan, awaiting approval.
    pub fn new(question: impl Into<String>) -> Self {
        Self { question: question.into().trim().to_owned(), ..Self::default() }
    }

    /// Approves an analysis's plan, and runs the steps that have not run or are void.
    pub fn resume(id: impl Into<String>) -> Self {
        Self { resumes: Some(id.into()), ..Self::default() }
    }

    /// The reading to take, by its id or its label, if the question has several.
    pub fn choice(self, choice: impl Into<String>) -> Self {
        Self { choice: Some(choice.into()), ..self }
    }

    /// A person's own plan: numbered lines, each perhaps ending in `(needs 1, 2)`.
    pub fn plan(self, plan: impl Into<String>) -> Self {
        Self { plan: Some(plan.into()), ..self }
    }
}

impl Step {
    fn has_rows(&self) -> bool {
        self.state == StepState::Done && self.answer.status == Status::Answered
    }

    fn finish(&mut self, answer: Answer) {
        let last = answer.columns.len().saturating_sub(1);
        let is_chartable = last > 0
            && answer.rows.len() > 1
            && answer.rows.iter().all(|row| row[last].as_f64().is_some() || row[last].is_null());
        self.state = StepState::Done;
        self.chart = is_chartable.then_some([0, last]);
        self.answer = answer;
    }

    fn set_aside(&mut self, state: StepState, why: String) {
        self.state = state;
        self.chart = None;
        self.answer = Answer { message: Some(why), ..Answer::default() };
    }
}

impl Analysis {
    /// Replaces all but the first steps.
    fn replan(&mut self, kept: usize, planned: Vec<Planned>) {
        self.plan.splice(kept.., planned);
        let step = |planned: &Planned| Step {
            question: planned.question.clone(),
            needs: planned.needs.clone(),
            ..Step::default()
        };
        self.steps.splice(kept.., self.plan[kept..].iter().map(step));
    }

    /// Voids the steps and claims that rest on a step, directly or not.
    fn void_after(&mut self, changed: usize) {
        let mut stale = vec![changed];
        for (number, step) in (1..).zip(&mut self.steps) {
            if step.needs.iter().any(|need| stale.contains(need)) {
                step.set_aside(StepState::Void, format!("step {changed} has changed"));
                stale.push(number);
            }
        }
        // The model wrote its findings with every step in view, whichever it cites.
        self.claims.retain(|claim| self.change.is_some() && !claim.steps.iter().any(|step| stale.contains(step)));
        self.message = Some(format!(
            "step {changed} has changed, so what was built on it is void; run the rest to write the findings again"
        ));
    }
}

impl Engine {
    async fn keep_analysis(&self, analysis: &mut Analysis) -> Result<(), Error> {
        analysis.report = analysis.markdown();
        let source = self.0.source.setup.name.clone();
        let attributes = self.0.attributes.clone();
        let document = Document {
            id: analysis.id.clone(),
            owner: self.0.owner(),
            source,
            attributes,
            body: serde_json::json!(analysis),
        };
        let Some(store) = &self.0.store else { return Ok(()) };
        Ok(store.save(DocumentKind::Analysis, document).await?)
    }

    /// A kept analysis. A step whose record has been repaired or edited is brought up to date, and voids what needs it.
    pub async fn analysis(&self, id: &str) -> Result<Analysis, Error> {
        let scope = Scope {
            id: Some(id.into()),
            owner: self.0.caller.clone(),
            source: Some(self.0.source.setup.name.clone()),
            attributes: Some(self.0.attributes.clone()),
        };
        let found = self
            .0
            .store()?
            .documents(DocumentKind::Analysis, scope)
            .await?
            .pop()
            .and_then(|document| serde_json::from_value(document.body).ok());
        let mut analysis: Analysis = found.ok_or_else(|| {
            Error::Configuration(format!("there is no analysis {id} for this database and these attributes"))
        })?;
        for Answer { columns, rows, .. } in analysis.steps.iter_mut().map(|step| &mut step.answer) {
            for (value, column) in rows.iter_mut().flat_map(|row| row.iter_mut().zip(&*columns)) {
                if let Some(digits) =
                    value.as_text().filter(|text| column.ty.is_number() && text.parse::<f64>().is_ok())
                {
                    *value = Value::from_text(digits, Type::Decimal);
                }
            }
        }
        for index in 0..analysis.steps.len() {
            let Some(record) = analysis.steps[index].answer.record.clone() else { continue };
            if let Ok(saved) = journal::load(&self.0, &record).await
                && saved.attempts.len() != analysis.steps[index].answer.attempts.len()
            {
                analysis.steps[index].finish(saved.answer(self).await);
                analysis.void_after(index + 1);
                self.keep_analysis(&mut analysis).await?;
            }
        }
        Ok(analysis)
    }

    /// Plans, runs and reports. It stops early, keeping the steps that are done, when `cancel` ends.
    pub async fn analyze(
        &self,
        inquiry: Inquiry,
        cancel: impl Future<Output = ()>,
        listen: impl Fn(Event) + Sync,
    ) -> Result<Analysis, Error> {
        let mut analysis = match &inquiry.resumes {
            Some(id) => Analysis { message: None, is_cancelled: false, ..self.analysis(id).await? },
            None => Analysis {
                id: sqlmend_store::new_id(),
                question: inquiry.question,
                choice: inquiry.choice,
                ..Analysis::default()
            },
        };
        Request::ask(&analysis.question).validate().map_err(|cause| Error::Configuration(cause.english()))?;
        if let Some(text) = &inquiry.plan {
            let planned = plan::read(text, 0);
            let most = self.0.settings.analysis_steps;
            if !(1..=most).contains(&planned.len()) {
                return Err(Error::Configuration(format!(
                    "a plan is 1 to {most} numbered lines, such as \"1. What was revenue in each month?\""
                )));
            }
            analysis.replan(0, planned);
            analysis.change = None;
            analysis.scope = None;
        }
        // An analysis that awaited approval lists no steps.
        let waiting = analysis.plan[analysis.steps.len()..].to_vec();
        analysis.replan(analysis.steps.len(), waiting);
        analysis
            .steps
            .iter_mut()
            .filter(|step| step.state == StepState::Void)
            .for_each(|step| (step.state, step.answer.message) = (StepState::Pending, None));
        listen(Event::Recorded(analysis.id.clone()));
        let (stop, cancelled) = watch::channel(false);
        let usage = analysis.usage;
        let is_approved = !analysis.plan.is_empty();
        let clock = Clock::start(self.0.settings.deadline, cancelled.clone());
        let calls_before = usage.model_calls;
        let tokens_before = usage.input_tokens + usage.output_tokens;
        let mut runner =
            Runner { engine: self, analysis, clock, cancelled, listen: &listen, calls_before, tokens_before };
        let work = async {
            if !is_approved && let Err(cause) = runner.plan().await {
                runner.analysis.message = Some(cause.to_string());
            } else if !is_approved && self.0.settings.confirm && !runner.analysis.plan.is_empty() {
                runner.analysis.status = Status::AwaitingApproval;
                runner.analysis.steps = Vec::new();
            } else if !runner.analysis.plan.is_empty() {
                runner.execute(!is_approved).await;
                runner.conclude().await;
            }
        };
        let relay = async {
            cancel.await;
            stop.send_replace(true);
            std::future::pending().await
        };
        tokio::select! {
            () = work => {}
            () = relay => {}
        }
        runner.analysis.is_cancelled = *stop.borrow() && runner.analysis.status == Status::Failed;
        if let Err(cause) = self.keep_analysis(&mut runner.analysis).await {
            listen(Event::Notice(format!("this analysis is not kept: {cause}")));
        }
        Ok(runner.analysis)
    }
}
