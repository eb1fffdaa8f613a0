//! Takes one draft through guard, prepare, cost, approval, run and checks.

use std::collections::BTreeSet;
use std::time::Instant;

use sqlmend_sql::{Admitted, Evidence, Legacy, Reach, Rejection, Runnable, changes_of_meaning};
use tokio::sync::oneshot;

use super::clock::cancellation;
use super::{Draft, Mending, Trial, Verdict, milliseconds};
use crate::allowance::QueryCost;
use crate::events::Decision;
use crate::privacy::without_withheld_names;
use crate::request::Task;
use crate::{Approval, Attempt, EngineError, ErrorClass, Estimate, Event, Finding, Stage, journal};

impl Trial {
    pub(super) fn new(attempt: Attempt, verdict: Verdict) -> Self {
        Self {
            attempt,
            verdict,
            admitted: None,
            rows: None,
            failed_on_data: false,
            cost: QueryCost::default(),
            legacy: Vec::new(),
            anchor: None,
            original: None,
            way_back: None,
            follows_definitions: false,
            follows_periods: true,
        }
    }

    fn reject(&mut self, class: ErrorClass, finding: Finding) {
        let mut error = EngineError::new(class, &finding.message);
        error.position =
            finding.span.and_then(|span| self.attempt.sql.get(..span.start)).map(|before| before.chars().count() + 1);
        self.attempt.error = Some(error);
        self.attempt.findings.push(finding);
    }
}

/// Says what to change, where the engine has not.
fn with_way_out(mut error: EngineError) -> EngineError {
    let way_out = match error.class {
        ErrorClass::Permission => {
            "Grant this account SELECT on it, or use another account; `sqlmend doctor` shows how."
        }
        ErrorClass::Timeout => "Narrow the query, or raise --query-timeout.",
        ErrorClass::Locked => "Try again when the other transaction has ended.",
        ErrorClass::Connection => "Check that the database is running.",
        _ => return error,
    };
    error.hint.get_or_insert_with(|| way_out.into());
    error
}

impl Mending {
    pub(super) async fn examine(&mut self, draft: Draft) -> Trial {
        let started = Instant::now();
        let Draft { origin, sql, reason, model, legacy, anchor, unusable, approved, original } = draft;
        let attempt =
            Attempt { origin, sql: journal::clipped(&sql), reason, model, error: unusable, ..Attempt::default() };
        let mut trial = Trial { legacy, anchor, original, ..Trial::new(attempt, Verdict::Faulty) };
        if trial.attempt.error.is_none() {
            if let Err(error) = self.try_out(&sql, &mut trial, approved).await {
                trial.attempt.error = Some(with_way_out(without_withheld_names(&self.view.guard, error)));
            }
            if trial.verdict == Verdict::Faulty {
                self.judge(&mut trial).await;
                self.compare_with_original(&mut trial).await;
            }
        }
        trial.attempt.elapsed_ms = milliseconds(started.elapsed());
        trial
    }

    /// Guards and prepares. If the engine and our catalog disagree about a name, the catalog is read again, once.
    async fn admit(&mut self, sql: &str, trial: &mut Trial) -> Result<Option<Admitted>, EngineError> {
        loop {
            let admitted = match self.view.guard.admit(sql) {
                Ok(admitted) => admitted,
                Err(Rejection::Syntax(finding)) => {
                    trial.reject(ErrorClass::Syntax, *finding);
                    return Ok(None);
                }
                Err(Rejection::Refused(finding)) => {
                    trial.reject(ErrorClass::Refused, *finding);
                    return Ok(None);
                }
            };
            let prepared =
                self.clock.bound(self.shared.source.database.prepare(&admitted, self.shared.settings.limits())).await?;
            let we_miss_a_name =
                admitted.unknown_tables().next().is_some() || admitted.unknown_columns().next().is_some();
            let stale = match &prepared {
                Ok(()) => we_miss_a_name,
                Err(error) => {
                    // A stand-in keeps a new column from the engine too.
                    let guard = &self.view.guard;
                    let may_be_new = guard.access().restricts_anything() && guard.catalog().schema_version.is_none();
                    matches!(error.class, ErrorClass::UnknownTable | ErrorClass::UnknownColumn)
                        && (!we_miss_a_name || may_be_new)
                }
            };
            if stale && !std::mem::replace(&mut self.refreshed_catalog, true) {
                self.view = self.clock.bound(self.shared.source.refresh(&self.shared.attributes)).await??;
                self.understand_again().await?;
                self.evidence = Evidence::default();
                continue;
            }
            let tables: BTreeSet<String> =
                admitted.tables().map(|(table, _)| self.view.guard.catalog().plain_name(table)).collect();
            trial.attempt.tables = tables.into_iter().collect();
            trial.admitted = Some(admitted.clone());
            return match prepared {
                Ok(()) => Ok(Some(admitted)),
                Err(mut error) => {
                    error.class = self.view.guard.true_class(&admitted, &error);
                    Err(error)
                }
            };
        }
    }

    async fn gate_cost(&self, query: Runnable<'_>, trial: &mut Trial) -> Result<(), EngineError> {
        let guard = &self.view.guard;
        let settings = &self.shared.settings;
        let plan = match self
            .clock
            .bound(self.shared.source.database.plan(query, guard.catalog(), settings.limits()))
            .await?
        {
            Ok(plan) => plan,
            // Running it will meet the same fault, and report it better.
            Err(error) if error.class.is_fault_of_sql() || error.class == ErrorClass::Other => return Ok(()),
            Err(error) => return Err(error),
        };
        // The planner's figure counts other tenants' rows too.
        let filtered = query.admitted().tables().any(|(table, _)| guard.access().filters_rows_of(table));
        let shown = if !filtered { plan.cost } else { None };
        trial.attempt.estimate = Some(Estimate { cost: shown, full_scans: plan.full_scans.clone() });
        if plan.cost.is_none_or(|cost| cost <= settings.max_cost) {
            trial.cost = QueryCost::new(&plan, query.admitted().lists_first_rows());
            return Ok(());
        }
        let size = shown.map_or("more".into(), |cost| format!("about {cost:.1e}"));
        let scans = if plan.full_scans.is_empty() {
            String::new()
        } else {
            format!(", reading all of {}", plan.full_scans.join(", "))
        };
        let message = format!(
            "the query was not run: its plan handles {size} rows{scans}, and the cost limit is {:.1e}",
            settings.max_cost
        );
        Err(EngineError::new(ErrorClass::Cost, message)
            .with_hint("Add a join condition or a filter, or raise --max-cost."))
    }

    /// `None` if the query may run.
    async fn seek_approval(&mut self, trial: &mut Trial) -> Result<Option<Verdict>, EngineError> {
        self.inspect(trial, Reach::BaseTables).await?;
        let (reply, decision) = oneshot::channel();
        self.emit(Event::Approval(Approval {
            sql: trial.attempt.sql.clone(),
            findings: trial.attempt.findings.clone(),
            reply,
        }));
        match self.clock.paused(decision).await? {
            Ok(Decision::Run) => Ok(None),
            Ok(Decision::Edit(sql)) => Ok(Some(Verdict::Edited(sql))),
            Ok(Decision::Cancel) => Err(cancellation()),
            Err(_) => Ok(Some(Verdict::AwaitingApproval)),
        }
    }

    async fn try_out(&mut self, sql: &str, trial: &mut Trial, approved: bool) -> Result<(), EngineError> {
        let Some(admitted) = self.admit(sql, trial).await? else { return Ok(()) };
        let query = match admitted.runnable() {
            Ok(query) => query,
            Err(refusal) => {
                trial.reject(ErrorClass::Refused, refusal.clone());
                return Ok(());
            }
        };
        if self.request.task == (Task::Check { run: false }) {
            return Ok(());
        }
        // Planning can run parts of a query on the MySQL family, so there it waits for the approval.
        let must_ask = self.shared.settings.confirm && !approved;
        let plan_first = !(must_ask && self.view.guard.dialect().facts().plans_by_running);
        if plan_first {
            self.gate_cost(query, trial).await?;
        }
        if must_ask && let Some(verdict) = self.seek_approval(trial).await? {
            trial.verdict = verdict;
            return Ok(());
        }
        if !plan_first {
            self.gate_cost(query, trial).await?;
        }
        self.emit(Event::Stage(Stage::Running));
        let fetched = self.clock.bound(self.shared.source.database.fetch(query, self.shared.settings.limits())).await?;
        let rows = fetched.inspect_err(|error| trial.failed_on_data = error.class.is_fault_of_sql())?;
        trial.attempt.row_count = Some(rows.rows.len());
        trial.rows = Some(rows);
        Ok(())
    }

    /// Runs the rules, and adds what the trial inherits and what it changed without cause.
    async fn inspect(&mut self, trial: &mut Trial, reach: Reach) -> Result<(), EngineError> {
        let (report, interrupted, probing) = self.check(trial, reach).await;
        self.probe_time_left = self.probe_time_left.saturating_sub(probing);
        trial.attempt.probe_ms += milliseconds(probing);
        trial.follows_definitions = report.follows_definitions;
        trial.follows_periods = report.follows_periods;
        let mut findings = report.findings;
        if let (Some(admitted), Some(anchor)) = (&trial.admitted, trial.anchor.map(|anchor| &self.trials[anchor]))
            && let Some(before) = &anchor.admitted
        {
            findings.extend(changes_of_meaning(before, &anchor.attempt.findings, admitted));
        }
        findings.extend(Legacy::findings(&trial.legacy, &findings));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        trial.attempt.findings = findings;
        trial.attempt.unchecked = report.unchecked;
        interrupted.map_or(Ok(()), Err)
    }

    async fn judge(&mut self, trial: &mut Trial) {
        let error = trial.attempt.error.as_ref().map(|error| (error.class, error.code.as_deref() == Some("deadline")));
        let reach = match error {
            Some((ErrorClass::Refused, _)) => return trial.verdict = Verdict::Refused,
            _ if self.request.task == (Task::Check { run: false }) => Reach::Nothing,
            None => Reach::Query,
            Some((ErrorClass::Timeout | ErrorClass::Cost, false)) => Reach::BaseTables,
            Some((class, _)) if class.is_fault_of_sql() => Reach::BaseTables,
            Some(_) => return trial.verdict = Verdict::Blocked,
        };
        self.emit(Event::Stage(if trial.rows.is_some() { Stage::CheckingResult } else { Stage::Checking }));
        let interrupted = self.inspect(trial, reach).await.is_err();
        let mut doubts = trial.attempt.doubts().filter(|finding| {
            ![sqlmend_sql::PROMPT_TRUNCATED, sqlmend_sql::UNSURE].contains(&finding.rule.as_str())
        });
        trial.verdict = match error {
            _ if interrupted => Verdict::Blocked,
            None if doubts.next().is_none() => Verdict::Sound,
            Some((ErrorClass::Timeout | ErrorClass::Cost, _)) if !doubts.any(sqlmend_sql::explains_cost) => {
                Verdict::Blocked
            }
            _ => Verdict::Faulty,
        };
    }
}
