//! Takes one draft through guard, prepare, cost, approval, run and checks.

use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;
use std::collections::BTreeSet;
use std::time::Instant;

use sqlmend_rules::{Assumption, Evidence, Reach, changes_of_meaning};
use sqlmend_sql::{Admitted, Rejection, RuleId, Runnable, Severity, Violation};
use tokio::sync::oneshot;

use super::alternatives::Comparer;
use super::budget::{Budget, milliseconds};
use super::definitions;
use super::draft::Draft;
use super::log::{AttemptLog, LogEntry, Verdict};
use super::probing;
use super::request_context::RequestContext;
use crate::allowance::QueryCost;
use crate::clock::cancellation;
use crate::events::Decision;
use crate::executor::QueryPurpose;
use crate::privacy::without_withheld_names;
use crate::request::Task;
use crate::{Approval, Attempt, EngineError, ErrorClass, Estimate, Event, Origin, Stage, journal};

/// What the examinations of one request share.
#[derive(Default)]
pub(super) struct ProbeMemory {
    pub evidence: Evidence,
    refreshed_catalog: bool,
}

pub(super) struct Examiner<'a> {
    pub context: &'a mut RequestContext,
    pub budget: &'a mut Budget,
    pub log: &'a AttemptLog,
    pub memory: &'a mut ProbeMemory,
}

/// Says what to change, where the engine has not.
fn with_way_out(context: &RequestContext, mut error: EngineError) -> EngineError {
    let way_out = match error.class {
        ErrorClass::Permission => {
            sentence!("Grant this account SELECT on it, or use another account; `sqlmend doctor` shows how.")
        }
        ErrorClass::Timeout => sentence!("Narrow the query, or raise --query-timeout."),
        ErrorClass::Locked => sentence!("Try again when the other transaction has ended."),
        ErrorClass::Connection => sentence!("Check that the database is running."),
        _ => return error,
    };
    error.hint.get_or_insert_with(|| context.say(&way_out));
    error
}

impl Examiner<'_> {
    fn reject(&self, entry: &mut LogEntry, class: ErrorClass, violation: Violation) {
        let finding = self.context.shared.voice.finding(&violation);
        let mut error = EngineError::new(class, &finding.message);
        let before = violation.span.and_then(|span| entry.attempt.sql.get(..span.start));
        error.position = before.map(|before| before.chars().count() + 1);
        entry.attempt.error = Some(error);
        entry.attempt.findings.push(finding);
        entry.violations.push(violation);
    }

    pub(super) async fn examine(&mut self, draft: Draft) -> LogEntry {
        let started = Instant::now();
        let Draft { origin, sql, reason, model, assumptions, anchor, unusable, approved, original, defined } = draft;
        // A rule or an approval may bring the defined query back as plain SQL.
        let defined = defined.or_else(|| self.context.defined.clone().filter(|defined| defined.compiled.sql == sql));
        // What earlier fixes assumed is no part of it.
        let assumptions = if defined.is_some() && origin == Origin::Rule { Vec::new() } else { assumptions };
        let anchor = if defined.is_some() { None } else { anchor };
        let attempt =
            Attempt { origin, sql: journal::clipped(&sql), reason, model, error: unusable, ..Attempt::default() };
        let mut entry = LogEntry { assumptions, anchor, original, defined, ..LogEntry::new(attempt, Verdict::Faulty) };
        if entry.attempt.error.is_none() {
            if let Err(error) = self.try_out(&sql, &mut entry, approved).await {
                entry.attempt.error =
                    Some(with_way_out(self.context, without_withheld_names(&self.context.view.guard, error)));
            }
            if entry.verdict == Verdict::Faulty {
                self.judge(&mut entry).await;
                let mut comparer = Comparer { context: self.context, budget: self.budget, log: self.log };
                comparer.compare_with_original(&mut entry).await;
                entry.attempt.findings = self.context.shared.voice.findings(&entry.violations);
            }
        }
        entry.attempt.elapsed_ms = milliseconds(started.elapsed());
        entry
    }

    /// Guards and prepares. If the engine and our catalog disagree about a name, the catalog is read again, once.
    async fn admit(&mut self, sql: &str, entry: &mut LogEntry) -> Result<Option<Admitted>, EngineError> {
        loop {
            let admitted = match self.context.view.guard.admit(sql) {
                Ok(admitted) => admitted,
                Err(Rejection::Syntax(finding)) => {
                    self.reject(entry, ErrorClass::Syntax, *finding);
                    return Ok(None);
                }
                Err(Rejection::Refused(finding)) => {
                    self.reject(entry, ErrorClass::Refused, *finding);
                    return Ok(None);
                }
            };
            let prepared = self
                .budget
                .clock
                .bound(self.context.executor().prepare(&admitted, self.context.shared.settings.limits()))
                .await?;
            let we_miss_a_name =
                admitted.unknown_tables().next().is_some() || admitted.unknown_columns().next().is_some();
            let stale = match &prepared {
                Ok(()) => we_miss_a_name,
                Err(error) => {
                    // A stand-in keeps a new column from the engine too.
                    let guard = &self.context.view.guard;
                    let may_be_new = guard.access().restricts_anything() && guard.catalog().schema_version.is_none();
                    matches!(error.class, ErrorClass::UnknownTable | ErrorClass::UnknownColumn)
                        && (!we_miss_a_name || may_be_new)
                }
            };
            if stale && !std::mem::replace(&mut self.memory.refreshed_catalog, true) {
                self.context.view = self
                    .budget
                    .clock
                    .bound(self.context.shared.source.refresh(&self.context.shared.attributes))
                    .await??;
                self.context.understand_again().await?;
                self.memory.evidence = Evidence::default();
                continue;
            }
            let tables: BTreeSet<String> =
                admitted.tables().map(|(table, _)| self.context.view.guard.catalog().plain_name(table)).collect();
            entry.attempt.tables = tables.into_iter().collect();
            entry.admitted = Some(admitted.clone());
            return match prepared {
                Ok(()) => Ok(Some(admitted)),
                Err(mut error) => {
                    error.class = self.context.view.guard.true_class(&admitted, &error);
                    Err(error)
                }
            };
        }
    }

    async fn gate_cost(&self, query: Runnable<'_>, entry: &mut LogEntry) -> Result<(), EngineError> {
        let guard = &self.context.view.guard;
        let settings = &self.context.shared.settings;
        let plan = match self.budget.clock.bound(self.context.executor().plan(query, settings.limits())).await? {
            Ok(plan) => plan,
            // Running it will meet the same fault, and report it better.
            Err(error) if error.class.is_fault_of_sql() || error.class == ErrorClass::Other => return Ok(()),
            Err(error) => return Err(error),
        };
        // The planner's figure counts other tenants' rows too.
        let filtered = query.admitted().tables().any(|(table, _)| guard.access().filters_rows_of(table));
        let shown = if !filtered { plan.cost } else { None };
        entry.attempt.estimate = Some(Estimate { cost: shown, full_scans: plan.full_scans.clone() });
        if plan.cost.is_none_or(|cost| cost <= settings.max_cost) {
            entry.cost = QueryCost::new(&plan, query.admitted().lists_first_rows());
            return Ok(());
        }
        let size = shown.map_or(sentence!("more"), |cost| sentence!("about {}", format!("{:.1e}", cost)));
        let scans = if plan.full_scans.is_empty() {
            Sentence::verbatim("")
        } else {
            sentence!(", reading all of {}", plan.full_scans.join(", "))
        };
        let message = sentence!(
            "the query was not run: its plan handles {} rows{}, and the cost limit is {}",
            size,
            scans,
            format!("{:.1e}", settings.max_cost)
        );
        Err(EngineError::new(ErrorClass::Cost, self.context.say(&message))
            .with_hint(self.context.say(&sentence!("Add a join condition or a filter, or raise --max-cost."))))
    }

    /// `None` if the query may run.
    async fn seek_approval(&mut self, entry: &mut LogEntry) -> Result<Option<Verdict>, EngineError> {
        self.inspect(entry, Reach::BaseTables).await?;
        let (reply, decision) = oneshot::channel();
        self.context.emit(Event::Approval(Approval {
            sql: entry.attempt.sql.clone(),
            findings: entry.attempt.findings.clone(),
            reply,
        }));
        match self.budget.clock.paused(decision).await? {
            Ok(Decision::Run) => Ok(None),
            Ok(Decision::Edit(sql)) => Ok(Some(Verdict::Edited(sql))),
            Ok(Decision::Cancel) => Err(cancellation()),
            Err(_) => Ok(Some(Verdict::AwaitingApproval)),
        }
    }

    async fn try_out(&mut self, sql: &str, entry: &mut LogEntry, approved: bool) -> Result<(), EngineError> {
        let Some(admitted) = self.admit(sql, entry).await? else { return Ok(()) };
        let query = match admitted.runnable() {
            Ok(query) => query,
            Err(refusal) => {
                self.reject(entry, ErrorClass::Refused, refusal.clone());
                return Ok(());
            }
        };
        if self.context.request.task == (Task::Check { run: false }) {
            return Ok(());
        }
        // Planning can run parts of a query on the MySQL family, so there it waits for the approval.
        let must_ask = self.context.shared.settings.confirm && !approved;
        let plan_first = !(must_ask && self.context.view.guard.dialect().facts().plans_by_running);
        if plan_first {
            self.gate_cost(query, entry).await?;
        }
        if must_ask && let Some(verdict) = self.seek_approval(entry).await? {
            entry.verdict = verdict;
            return Ok(());
        }
        if !plan_first {
            self.gate_cost(query, entry).await?;
        }
        self.context.emit(Event::Stage(Stage::Running));
        let fetched = self
            .budget
            .clock
            .bound(self.context.executor().fetch(QueryPurpose::Answer, query, self.context.shared.settings.limits()))
            .await?;
        let mut rows = fetched.inspect_err(|error| entry.failed_on_data = error.class.is_fault_of_sql())?;
        if let Some(defined) = &entry.defined {
            definitions::add_units(&defined.compiled, &mut rows);
        }
        entry.attempt.row_count = Some(rows.rows.len());
        entry.rows = Some(rows);
        Ok(())
    }

    /// Other SQL for a question that was read whole is compared with the defined query. Says so if that cannot be run.
    async fn run_definition_beside(&mut self, entry: &LogEntry) -> Option<Sentence> {
        let defined = self.context.defined.clone()?;
        let intent = &self.context.understanding.intent;
        if entry.rows.is_none() || entry.defined.is_some() || intent.defined.is_some() || !intent.is_read_whole {
            return None;
        }
        let answer = definitions::defined_answer(self.context, self.budget, &defined).await;
        let unchecked = answer.is_none().then(|| sentence!("metric-definition: the defined query did not finish"));
        self.context.understanding.intent.defined = answer;
        unchecked
    }

    /// Runs the rules, and adds what the entry inherits and what it changed without cause.
    async fn inspect(&mut self, entry: &mut LogEntry, reach: Reach) -> Result<(), EngineError> {
        let unchecked_definition = self.run_definition_beside(entry).await;
        let (report, interrupted, probing) =
            probing::check(self.context, self.budget, &mut self.memory.evidence, entry, reach).await;
        self.budget.probe_time_left = self.budget.probe_time_left.saturating_sub(probing);
        entry.attempt.probe_ms += milliseconds(probing);
        entry.follows_definitions = report.follows_definitions;
        entry.follows_periods = report.follows_periods;
        let mut findings = report.violations;
        // What is said of a stand-in's NULL is not true of the parameter.
        let stand_ins = &self.context.request.stand_ins;
        findings.retain(|finding| {
            let is_about_stand_in =
                finding.span.is_some_and(|span| stand_ins.iter().any(|other| span.overlaps(*other)));
            finding.severity == Severity::Error || !is_about_stand_in
        });
        if let (Some(admitted), Some(anchor)) = (&entry.admitted, entry.anchor.map(|anchor| &self.log.entries[anchor]))
            && let Some(before) = &anchor.admitted
        {
            findings.extend(changes_of_meaning(before, &anchor.violations, admitted));
        }
        if let Some((defined, rows)) = entry.defined.as_ref().zip(entry.rows.as_ref()) {
            findings.extend(definitions::notes(&defined.compiled, rows, self.context.understanding.intent.today));
        }
        findings.extend(Assumption::violations(&entry.assumptions, &findings));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        entry.attempt.findings = self.context.shared.voice.findings(&findings);
        entry.violations = findings;
        let premises = entry.defined.iter().flat_map(|defined| &defined.compiled.unchecked);
        let unchecked = report.unchecked.iter().chain(&unchecked_definition).chain(premises);
        entry.attempt.unchecked = unchecked.map(|item| self.context.say(item)).collect();
        interrupted.map_or(Ok(()), Err)
    }

    async fn judge(&mut self, entry: &mut LogEntry) {
        let error = entry.attempt.error.as_ref().map(|error| (error.class, error.code.as_deref() == Some("deadline")));
        let reach = match error {
            Some((ErrorClass::Refused, _)) => return entry.verdict = Verdict::Refused,
            None if self.context.request.probes_tables => Reach::BaseTables,
            _ if self.context.request.task == (Task::Check { run: false }) => Reach::Nothing,
            None => Reach::Query,
            Some((ErrorClass::Timeout | ErrorClass::Cost, false)) => Reach::BaseTables,
            Some((class, _)) if class.is_fault_of_sql() => Reach::BaseTables,
            Some(_) => return entry.verdict = Verdict::Blocked,
        };
        self.context.emit(Event::Stage(if entry.rows.is_some() { Stage::CheckingResult } else { Stage::Checking }));
        let interrupted = self.inspect(entry, reach).await.is_err();
        let mut doubts = entry.violations.iter().filter(|violation| {
            violation.severity > Severity::Note && ![RuleId::UNSURE, RuleId::IMPORTED].contains(&violation.rule)
        });
        entry.verdict = match error {
            _ if interrupted => Verdict::Blocked,
            // Only the semantic file can mend a definition.
            Some(_) if entry.defined.is_some() => Verdict::Blocked,
            None if entry.defined.is_some() => Verdict::Sound,
            None if doubts.next().is_none() => Verdict::Sound,
            Some((ErrorClass::Timeout | ErrorClass::Cost, _))
                if !doubts.any(|doubt| sqlmend_rules::explains_cost(doubt.rule.name())) =>
            {
                Verdict::Blocked
            }
            _ => Verdict::Faulty,
        };
    }
}
