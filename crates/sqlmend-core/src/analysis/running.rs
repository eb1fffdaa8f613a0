//! Runs a plan's steps through the one loop, each as soon as those that it needs are done.

use crate::defining::Definer;
use futures_util::future::join_all;
use tokio::sync::watch;

use super::change::{Change, is_about_change};
use super::subject::{Declined, Subject};
use super::{Analysis, Claim, Planned, Step, StepState};
use crate::clock::Clock;
use crate::source::View;
use crate::understanding::Understanding;
use crate::{Answer, Effort, Engine, Error, Event, Purpose, Request, Stage, Status};

/// A first draft, and one repair.
const CALLS_A_STEP: u32 = 2;
const REVISIONS: usize = 2;
const STEP_ROWS: usize = 200;

pub(super) struct Runner<'a> {
    pub engine: &'a Engine,
    pub analysis: Analysis,
    pub clock: Clock,
    pub cancelled: watch::Receiver<bool>,
    pub listen: &'a (dyn Fn(Event) + Sync),
    /// What it had used before it was resumed.
    pub calls_before: u32,
    pub tokens_before: u64,
}

impl Runner<'_> {
    /// Why no more can be begun that takes this many calls.
    fn exhaustion(&self, calls: u32) -> Option<&'static str> {
        let usage = self.analysis.usage;
        let settings = &self.engine.0.settings;
        match () {
            _ if *self.cancelled.borrow() => Some("the analysis was cancelled"),
            _ if self.clock.left().is_zero() => Some("the analysis reached its deadline; raise --deadline"),
            _ if usage.model_calls - self.calls_before + calls > settings.analysis_calls => {
                Some("the analysis used all its model calls; raise `analysis_calls`")
            }
            _ if calls > 0 && usage.input_tokens + usage.output_tokens - self.tokens_before >= settings.max_tokens => {
                Some("the analysis used all its tokens; raise `max_tokens`")
            }
            _ => None,
        }
    }

    async fn answer(&self, index: usize) -> Answer {
        let planned = &self.analysis.plan[index];
        let steps = &self.analysis.steps;
        let earlier: Vec<String> =
            planned.needs.iter().map(|&number| steps[number - 1].told(number, self.shares_rows())).collect();
        let request = match &planned.sql {
            Some(sql) => Request { is_recorded: true, ..Request::run_compiled(sql, planned.request.clone()) },
            None => Request::ask(&planned.question).evidence(earlier.join("\n")),
        };
        // It is the plan that is approved, not each query.
        let engine = self.engine.adjusted(|settings| {
            settings.confirm = false;
            settings.effort = Effort::Normal;
            settings.deadline = self.clock.left();
            settings.max_attempts = settings.max_attempts.min(CALLS_A_STEP as usize);
            settings.max_rows = settings.max_rows.min(STEP_ROWS);
        });
        let mut run = engine.start(request);
        let mut cancelled = self.cancelled.clone();
        loop {
            tokio::select! {
                Ok(()) = cancelled.changed() => run.cancel(),
                event = run.next() => if let Some(Event::Answer(answer)) = event {
                    (self.listen)(Event::Step { number: index + 1, question: planned.question.clone(), status: answer.status });
                    return *answer;
                }
            }
        }
    }

    /// The steps that can run now. Those that need one with no result are skipped.
    fn next_wave(&mut self) -> Vec<usize> {
        let mut wave = Vec::new();
        let mut calls = 0;
        for index in 0..self.analysis.steps.len() {
            let steps = &self.analysis.steps;
            let needed = || steps[index].needs.iter().map(|&number| (number, &steps[number - 1]));
            if steps[index].state != StepState::Pending || needed().any(|(_, step)| step.state == StepState::Pending) {
                continue;
            }
            calls += if self.analysis.plan[index].sql.is_some() { 0 } else { CALLS_A_STEP };
            match (needed().find(|(_, step)| !step.has_rows()).map(|(number, _)| number), self.exhaustion(calls)) {
                (Some(number), _) => self.analysis.steps[index]
                    .set_aside(StepState::Skipped, format!("it needs step {number}, which has no result")),
                (None, None) => wave.push(index),
                (None, Some(why)) if wave.is_empty() => self.analysis.message = Some(why.into()),
                (None, Some(_)) => {}
            }
        }
        wave
    }

    /// The steps that split a defined metric's change, if the question asks for just that.
    async fn break_down(
        &self,
        view: &View,
        understanding: &Understanding,
    ) -> Result<Result<(Change, Vec<Planned>), Declined>, Error> {
        let question = &self.analysis.question;
        if !is_about_change(question) || understanding.reading.metrics.is_empty() {
            return Ok(Err(Declined::OtherQuestion));
        }
        let values = self.engine.context(Request::ask(question), drop).await?.value_matches;
        let plan = async {
            let definer = Definer { shared: &self.engine.0, view };
            let subject = Subject::read(definer, understanding, question, &values).await?;
            subject.check_dates_add_up(&self.engine.0, view, &understanding.reading.times).await?;
            Change::plan(definer, understanding, &subject, question).await
        };
        Ok(plan.await)
    }

    pub async fn plan(&mut self) -> Result<(), Error> {
        let view = self.engine.0.view().await?;
        let question = self.analysis.question.clone();
        let mut understanding = Understanding::of(&view, &question, None, self.engine.0.settings.date());
        if let Some(choice) = &self.analysis.choice {
            understanding.choose(choice);
        }
        if let Some(why) = understanding.unanswerable() {
            self.analysis.status = Status::Unanswerable;
            self.analysis.message = Some(format!("the data cannot answer this: {why}"));
        } else if !understanding.open.is_empty() {
            let labels: Vec<String> = understanding.open.iter().map(|reading| reading.label().english()).collect();
            self.analysis.status = Status::NeedsClarification;
            self.analysis.choices = understanding.choices(&view, &self.engine.0.voice);
            self.analysis.message = Some(format!("say in the question which you mean: {}", labels.join("; or ")));
        } else {
            match self.break_down(&view, &understanding).await? {
                Ok((change, plan)) => {
                    self.analysis.replan(0, plan);
                    self.analysis.change = Some(change);
                }
                Err(declined) if !self.engine.0.models.contains_key(&Purpose::Generation) => {
                    let reason = declined.reason();
                    return Err(Error::Configuration(format!("this analysis needs a model to plan it; {reason}")));
                }
                Err(declined) => {
                    if !matches!(declined, Declined::OtherQuestion) {
                        self.analysis.scope = Some(format!("a model planned this, because {}", declined.reason()));
                    }
                    let plan = self.first_plan().await?;
                    self.analysis.replan(0, plan);
                }
            }
        }
        Ok(())
    }

    pub async fn execute(&mut self, may_revise: bool) {
        let mut revisions = if may_revise && self.analysis.change.is_none() { REVISIONS } else { 0 };
        loop {
            let wave = self.next_wave();
            if wave.is_empty() {
                break;
            }
            (self.listen)(Event::Stage(Stage::Running));
            let mut runs = Vec::new();
            wave.iter().for_each(|&index| runs.push(self.answer(index)));
            for (index, answer) in wave.into_iter().zip(join_all(runs).await) {
                let usage = &mut self.analysis.usage;
                usage.model_calls += answer.usage.model_calls;
                usage.input_tokens += answer.usage.input_tokens;
                usage.output_tokens += answer.usage.output_tokens;
                // A step that was cancelled is still to be done.
                if answer.error.as_ref().is_none_or(|error| error.class != crate::ErrorClass::Cancelled) {
                    self.analysis.steps[index].finish(answer);
                }
            }
            let has_room = self.analysis.steps.iter().filter(|step| step.state != StepState::Pending).count()
                < self.engine.0.settings.analysis_steps;
            if revisions > 0
                && has_room
                && self.analysis.steps.iter().any(Step::has_rows)
                && self.exhaustion(2 + CALLS_A_STEP).is_none()
            {
                revisions -= 1;
                self.revise().await;
            }
        }
    }

    /// Where the model writes no findings, each step that gave one row speaks for itself.
    fn plain_claims(&self) -> Vec<Claim> {
        let claim = |(number, step): (usize, &Step)| {
            let [row] = &step.answer.rows[..] else { return None };
            Some(Claim {
                text: format!(
                    "{} {}",
                    step.question,
                    row.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
                ),
                steps: vec![number],
            })
        };
        (1..).zip(&self.analysis.steps).filter_map(claim).collect()
    }

    pub async fn conclude(&mut self) {
        let has_rows = self.analysis.steps.iter().any(Step::has_rows);
        let mut remarks = Vec::from_iter(self.analysis.message.take());
        self.analysis.claims = match &self.analysis.change {
            Some(change) => change.claims(&self.analysis.steps),
            None if has_rows && self.shares_rows() && self.exhaustion(1).is_none() => {
                let (claims, removed) = self.findings().await.unwrap_or_else(|cause| {
                    remarks.push(format!("the model wrote no findings: {cause}"));
                    Default::default()
                });
                remarks.extend(
                    (removed > 0).then(|| format!("statements that the rows do not support were removed: {removed}")),
                );
                if claims.is_empty() && remarks.is_empty() {
                    remarks.push("the model wrote no findings, so the steps' own results are listed".into());
                }
                if claims.is_empty() { self.plain_claims() } else { claims }
            }
            None => self.plain_claims(),
        };
        remarks.extend(
            self.analysis
                .scope
                .clone()
                .into_iter()
                .chain((!has_rows && remarks.is_empty()).then(|| "no step gave a result".into())),
        );
        self.analysis.status = if has_rows && !*self.cancelled.borrow() { Status::Answered } else { Status::Failed };
        self.analysis.message = Some(remarks.join("; ")).filter(|message| !message.is_empty());
    }
}
