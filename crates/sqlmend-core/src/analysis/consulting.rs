//! What the model is asked in an analysis: a plan, a revision of it, and the findings in words.

use serde_json::json;
use sqlmend_context::one_line;
use sqlmend_model::without_reasoning;

use super::running::Runner;
use super::{Claim, Planned, Step, StepState, plan};
use crate::grounding::Grounds;
use crate::{Answer, Ending, Error, Event, Prompt, Purpose, Request, Stage};

const ROWS_SHOWN: usize = 12;
const PLAN_TRIES: usize = 2;
const MAX_CLAIMS: usize = 8;

impl Step {
    /// For a prompt. Without `shows_rows`, no stored value is in it.
    pub(super) fn told(&self, number: usize, shows_rows: bool) -> String {
        let answer = &self.answer;
        let heading = format!("Step {number}: {}", self.question);
        let names: Vec<&str> = answer.columns.iter().map(|column| column.name.as_str()).collect();
        let rows = answer
            .rows
            .iter()
            .take(if shows_rows { ROWS_SHOWN } else { 0 })
            .map(|row| format!("\n{}", one_line(&json!(row).to_string())));
        let more = if answer.truncated || answer.rows.len() > ROWS_SHOWN { "\n(More rows exist.)" } else { "" };
        match self.has_rows() {
            true => format!(
                "{heading}\nIt gave {} rows of {}{}{more}",
                answer.rows.len(),
                one_line(&names.join(", ")),
                rows.collect::<String>()
            ),
            false => format!("{heading}\nIt gave no result."),
        }
    }
}

impl Runner<'_> {
    pub(super) fn shares_rows(&self) -> bool {
        self.engine.0.models.values().all(|model| self.engine.0.may_share_values_with(&**model))
    }

    fn results(&self) -> Vec<String> {
        let finished = (1..).zip(&self.analysis.steps).filter(|(_, step)| step.state != StepState::Pending);
        finished.map(|(number, step)| step.told(number, self.shares_rows())).collect()
    }

    /// The reply's whole lines.
    async fn consult(&mut self, writer: Purpose, prompt: Prompt) -> Result<String, Error> {
        let needs_model = || Error::Configuration("this needs a model; leave out --no-model".into());
        let model = self.engine.0.models.get(&writer).ok_or_else(needs_model)?;
        self.clock.paused(model.ready()).await??;
        let reply = self.clock.bound(model.complete(&prompt)).await??;
        self.analysis.usage.count(&prompt, &reply);
        let text = without_reasoning(&reply.text).unwrap_or_default();
        Ok(if reply.ending == Ending::Complete { text } else { text.rsplit_once('\n').map_or("", |(whole, _)| whole) }
            .to_owned())
    }

    async fn ask_for_steps(&mut self, complaint: bool) -> Result<Vec<Planned>, Error> {
        (self.listen)(Event::Stage(Stage::Planning));
        let engine = self.engine;
        let steps = &self.analysis.steps;
        let context = self.clock.paused(engine.context(Request::ask(&self.analysis.question), drop)).await??;
        let metrics = engine
            .with_guard(|_, glossary| {
                glossary
                    .metrics
                    .iter()
                    .filter(|metric| !metric.is_term)
                    .take(40)
                    .map(|metric| metric.name.clone())
                    .collect::<Vec<_>>()
            })
            .await?;
        let done = steps.iter().filter(|step| step.state != StepState::Pending).count();
        let values = json!({
            "dialect": engine.0.source.dialect.name(),
            "schema": context.schema,
            "metrics": metrics,
            "today": engine.0.settings.date(),
            "question": self.analysis.question,
            "most": engine.0.settings.analysis_steps.min(5),
            "results": self.results(),
            "waiting": steps[done..].iter().map(|step| &step.question).collect::<Vec<_>>(),
            "next": done + 1,
            "complaint": complaint,
        });
        let prompt = engine
            .0
            .templates
            .render_pair(Purpose::Planning, ("analysis_system", "analysis"), &values)
            .map_err(Error::Configuration)?;
        let mut planned = plan::read(&self.consult(Purpose::Generation, prompt).await?, done);
        planned.truncate(engine.0.settings.analysis_steps.saturating_sub(done));
        Ok(planned)
    }

    pub(super) async fn first_plan(&mut self) -> Result<Vec<Planned>, Error> {
        for tries in 0..PLAN_TRIES {
            let planned = self.ask_for_steps(tries > 0).await?;
            if !planned.is_empty() {
                return Ok(planned);
            }
        }
        Err(Error::Unreachable("the model gave no usable plan; give one with --plan, or try a stronger model".into()))
    }

    /// Lets the model replace the steps that have not run. A reply that is no new plan changes nothing.
    pub(super) async fn revise(&mut self) {
        let done = self.analysis.steps.iter().take_while(|step| step.state != StepState::Pending).count();
        if self.analysis.steps[done..].iter().any(|step| step.state != StepState::Pending) {
            return;
        }
        let planned = self.ask_for_steps(false).await.unwrap_or_default();
        let is_new = |new: &Planned| self.analysis.plan[..done].iter().all(|old| old.question != new.question);
        if !planned.is_empty() && planned.iter().all(is_new) {
            self.analysis.replan(done, planned);
        }
    }

    /// The model's findings, each tied to the steps that hold its numbers. Also counts those that no step supports.
    pub(super) async fn findings(&mut self) -> Result<(Vec<Claim>, usize), Error> {
        (self.listen)(Event::Stage(Stage::Reporting));
        let values = json!({"question": self.analysis.question, "results": self.results()});
        let prompt = self
            .engine
            .0
            .templates
            .render_pair(Purpose::Interpretation, ("interpretation_system", "report"), &values)
            .map_err(Error::Configuration)?;
        let reply = self.consult(Purpose::Interpretation, prompt).await?;
        let steps = &self.analysis.steps;
        let question = &self.analysis.question;
        let answered: Vec<usize> = (1..=steps.len()).filter(|number| steps[number - 1].has_rows()).collect();
        let claim = |line: &str| {
            let numbered = line.split_once(". ").filter(|(label, _)| label.len() == 1 && label.parse::<u8>().is_ok());
            let (text, cited) =
                plan::cited(numbered.map_or(line, |(_, rest)| rest).trim_start_matches(['-', '*', ' ']), "[");
            let supports = |numbers: &Vec<usize>| {
                let answers: Vec<&Answer> = numbers.iter().map(|number| &steps[number - 1].answer).collect();
                !numbers.is_empty() && Grounds::of(&answers, question).support(text)
            };
            // A claim that rests on a step with no result has no support, whatever the others hold.
            let cited = Some(cited).filter(|cited| cited.iter().all(|number| answered.contains(number)))?;
            let singles =
                answered.iter().map(|&number| vec![number]).filter(|_| text.contains(|c: char| c.is_ascii_digit()));
            let steps = [cited].into_iter().chain(singles).chain([answered.clone()]).find(supports)?;
            Some(Claim { text: one_line(text), steps })
        };
        let lines: Vec<&str> = reply.lines().map(str::trim).filter(|line| !line.is_empty()).take(MAX_CLAIMS).collect();
        let claims: Vec<Claim> = lines.iter().copied().filter_map(claim).collect();
        let removed = lines.len() - claims.len();
        Ok((claims, removed))
    }
}
