//! Retrieves what a question needs, and fits it into a prompt.

use std::sync::Arc;

use serde::Serialize;
use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_context::{Clues, IndexError, Recalled, Selection, ValueMatch, describe, lessons};
use sqlmend_metrics::speaks_of_time;
use sqlmend_model::Steering;
use sqlmend_sql::{Audience, Guard, Names, Severity, text, words};

use super::budget::Budget;
use super::draft::Halt;
use super::log::{AttemptLog, LogEntry};
use super::offering;
use super::request_context::RequestContext;
use crate::privacy::Masks;
use crate::prompts::{Briefing, Failure, Previous};
use crate::source::{Indexed, invalid};
use crate::understanding::Reading;
use crate::{Choice, Definition, Event, Example, Period, Prompt, Purpose};

/// An embedded model reads slowly and has a small window.
const EMBEDDED_CONTEXT_CHARACTERS: usize = 9_000;
const ABOUT_TIME: &str = "now current recent latest ago since due 现在 目前 最近";
/// Characters, with some to spare.
const TRAITS_HEADING: usize = 80;
const VALUES_SHOWN: usize = 12;
const COLUMNS_A_VALUE: usize = 3;
/// However long the question and the failures are, the schema keeps this share of the budget.
const LEAST_SHARE_FOR_SCHEMA: usize = 4;
/// The line that counts the tables that are left out is longest with this many.
const MANY_TABLES: usize = 9_999_999;

/// What retrieval gives a model for one question.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Context {
    /// The caller's own id for the request.
    pub id: Option<serde_json::Value>,
    /// Those whose columns are in the prompt.
    pub tables: Vec<String>,
    /// Both of its parts.
    pub prompt: String,
    /// The most characters that the prompt may have.
    pub budget: usize,
    pub recalled: Vec<Recalled>,
    /// Stored values and codes that the question names, each with its column.
    pub values: Vec<String>,
    pub definitions: Vec<Definition>,
    pub periods: Vec<Period>,
    pub examples: Vec<Example>,
    /// The readings that a person would be asked to choose from, if their numbers differ.
    pub choices: Vec<Choice>,
    #[serde(skip)]
    #[doc(hidden)]
    pub parts: Option<Prompt>,
    #[serde(skip)]
    pub(crate) schema: String,
    #[serde(skip)]
    pub(crate) value_matches: Vec<ValueMatch>,
}

/// Who a prompt is for, and what it is about.
#[derive(Clone, Copy)]
pub(super) struct PromptRequest<'a> {
    pub purpose: Purpose,
    pub is_embedded: bool,
    pub repairing: Option<usize>,
    /// Set when stored values must not reach the model.
    pub masks: Option<&'a Masks>,
    pub explains: bool,
}

/// Whether a question counts from today in a way that no period has settled.
fn needs_date(guard: &Guard, question: &str, has_periods: bool) -> bool {
    let says = |signs: &str| {
        words(question)
            .iter()
            .any(|word| signs.split(' ').any(|sign| word == sign || (!sign.is_ascii() && word.contains(sign))))
    };
    let stores_ages = || {
        guard
            .catalog()
            .tables()
            .flat_map(|(_, table)| &table.columns)
            .any(|column| words(&column.name).contains(&"age".into()))
    };
    says(ABOUT_TIME)
        || (says("age old") && !stores_ages())
        || (!has_periods && says("last this past 上 去 今 本") && speaks_of_time(question))
}

pub(super) struct Briefer<'a> {
    pub context: &'a RequestContext,
    pub budget: &'a mut Budget,
    pub log: &'a AttemptLog,
    pub notes: Option<&'a str>,
}

impl Briefer<'_> {
    /// The index, and the values that the text names. Building it does not count against the deadline.
    pub(super) async fn search_index(&mut self, text: &str) -> Result<(Arc<Indexed>, Vec<ValueMatch>), Halt> {
        let shared = &self.context.shared;
        let view = &self.context.view;
        let events = &self.context.events;
        let tell = |event| _ = events.send(event);
        let search = async || -> Result<_, IndexError> {
            let indexed = shared.indexed(view, false, &tell).await?;
            let found = indexed.values.matches(text)?;
            Ok((indexed, found))
        };
        let search_or_rebuild = async {
            match search().await {
                Err(error) if error.is_damage => {
                    tell(Event::Notice("the index was damaged, and is being built again".into()));
                    shared.discard_index(view).await;
                    search().await
                }
                outcome => outcome,
            }
        };
        Ok(self
            .budget
            .clock
            .paused(search_or_rebuild)
            .await?
            .map_err(|error| invalid(format!("the index cannot be used: {}", error.message)))?)
    }

    /// The tables that definitions, examples, the conversation and the failures so far call for.
    fn required_tables(&self, examples: &[Example], repairing: Option<&LogEntry>) -> Vec<(TableId, String)> {
        let guard = &self.context.view.guard;
        let understanding = &self.context.understanding;
        let mut required = Vec::new();
        let mentions = &understanding.mentions;
        for metric in mentions.metrics.iter().flatten() {
            required
                .extend(metric.tables().into_iter().map(|table| (table, format!("the definition of {}", metric.name))));
        }
        let tables_of = |sql: &str| {
            guard.admit(sql).map(|query| query.tables().map(|(table, _)| table).collect::<Vec<_>>()).unwrap_or_default()
        };
        let queries = (repairing.map(|entry| (&entry.attempt.sql, "the failed query")).into_iter())
            .chain(understanding.earlier.iter().map(|earlier| (&earlier.sql, "the earlier query")))
            .chain(examples.iter().take(1).map(|example| (&example.sql, "a verified example")));
        required.extend(
            queries.flat_map(|(sql, why)| tables_of(sql).into_iter().map(move |table| (table, why.to_owned()))),
        );
        if let Some(entry) = repairing {
            for violation in entry.violations.iter().filter(|violation| violation.severity > Severity::Note) {
                let mut tables: Vec<TableId> = violation.all_tables().collect();
                if let Some(remedy) = violation.remedy.as_ref().filter(|remedy| !remedy.edits.is_empty()) {
                    tables.extend(tables_of(&text::apply(&entry.attempt.sql, &remedy.edits)));
                }
                required
                    .extend(tables.into_iter().map(|table| (table, format!("the finding {}", violation.rule.name()))));
            }
        }
        required.extend(mentions.tables.iter().map(|(name, table)| (*table, format!("the synonym {name}"))));
        let columns = mentions
            .columns
            .iter()
            .map(|(name, column)| (name, column))
            .chain(mentions.codes.iter().map(|(name, column, _)| (name, column)));
        required.extend(columns.map(|(name, column)| (column.table, format!("the synonym {name}"))));
        required.retain(|(table, _)| guard.access().allows_table(*table));
        required
    }

    /// What the question's words stand for, each with the table that must be shown for it to make sense.
    fn meanings(&self, values: &[ValueMatch]) -> Vec<(TableId, String, bool)> {
        let catalog = self.context.view.guard.catalog();
        let mentions = &self.context.understanding.mentions;
        let equal = |column: ColumnId, value: &str| {
            let is_number = catalog.column(column).ty.is_number() && value.parse::<f64>().is_ok();
            format!(
                "{} = {}",
                catalog.sql_column(column),
                if is_number { value.to_owned() } else { catalog.dialect.string(value) }
            )
        };
        let tables = mentions
            .tables
            .iter()
            .map(|(name, table)| (*table, format!("{name}: the table {}", catalog.sql_name(*table)), false));
        let columns = mentions
            .columns
            .iter()
            .map(|(name, column)| (column.table, format!("{name}: {}", catalog.sql_column(*column)), false));
        let codes = mentions
            .codes
            .iter()
            .map(|(name, column, code)| (column.table, format!("{name}: {}", equal(*column, code)), true));
        let is_among_first = |&(index, found): &(usize, &ValueMatch)| {
            values[..index].iter().filter(|other| other.value.eq_ignore_ascii_case(&found.value)).count()
                < COLUMNS_A_VALUE
        };
        let stored = values
            .iter()
            .enumerate()
            .filter(is_among_first)
            .map(|(_, found)| (found.column.table, equal(found.column, &found.value), true));
        tables.chain(columns).chain(codes).chain(stored).take(VALUES_SHOWN).collect()
    }

    async fn similar_examples(&self, question: &str) -> Vec<Example> {
        let example_cache = self.context.shared.example_cache(&self.context.view).await;
        let similar =
            example_cache.similar(question, |example| !(self.context.request.is_trial && example.asks(question)));
        let current = similar
            .into_iter()
            .map(|example| example.brought_to(&self.context.view, self.context.shared.settings.date()));
        current.filter(|example| example.outdated.is_none()).collect()
    }

    pub(super) async fn brief(&mut self, wanted: PromptRequest<'_>) -> Result<(Prompt, Context), Halt> {
        let PromptRequest { purpose, is_embedded, repairing, masks, explains } = wanted;
        let shared = Arc::clone(&self.context.shared);
        let view = Arc::clone(&self.context.view);
        let guard = &view.guard;
        let settings = &shared.settings;
        let question = self.context.request.question.clone().unwrap_or_default();
        let before = self.context.understanding.earlier.iter().flat_map(|earlier| &earlier.questions);
        let asked = [&question]
            .into_iter()
            .chain(&self.context.request.evidence)
            .chain(before)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n");
        let (indexed, values) = self.search_index(&asked).await?;
        let budget =
            settings.context_characters.min(if is_embedded { EMBEDDED_CONTEXT_CHARACTERS } else { usize::MAX });
        let mut similarities = Vec::new();
        if let Some(embedder) =
            shared.source.setup.embedder.as_ref().filter(|_| !question.is_empty() && view.lexicon().size() > budget / 2)
        {
            let events = &self.context.events;
            let tell = |event| _ = events.send(event);
            match self.budget.clock.paused(indexed.similarities(&view, &**embedder, &question, &tell)).await? {
                Ok(found) => similarities = found,
                Err(cause) => tell(crate::Event::Notice(format!(
                    "tables are found by their words alone, without embeddings: {cause}"
                ))),
            }
        }
        let mut examples = if masks.is_none() { self.similar_examples(&question).await } else { Vec::new() };
        examples.truncate(budget / 4_000 + 1);

        let understanding = &self.context.understanding;
        let failed = repairing.map(|index| &self.log.entries[index]);
        let failure = |entry: &LogEntry| match masks {
            Some(masks) => {
                let mut attempt = entry.attempt.clone();
                if !entry.violations.is_empty() {
                    attempt.findings =
                        entry.violations.iter().map(|violation| violation.render(Audience::WithoutValues)).collect();
                }
                masks.withhold(Failure::from(&attempt), entry.failed_on_data)
            }
            None => Failure::from(&entry.attempt),
        };
        let earlier = self.log.entries.iter().enumerate().filter(|&(index, entry)| {
            let attempt = &entry.attempt;
            let is_repeated =
                self.log.entries[index + 1..].iter().chain(failed).any(|other| other.attempt.sql == attempt.sql);
            failed.is_some()
                && !is_repeated
                && !attempt.sql.is_empty()
                && (attempt.error.is_some() || attempt.doubts().next().is_some())
        });
        // A small model takes a word that is merely part of a value for a filter.
        let shown_values: Vec<ValueMatch> =
            values.iter().filter(|found| masks.is_none() && (found.is_whole || !is_embedded)).cloned().collect();
        let meanings = self.meanings(&shown_values);
        let is_unnamed = understanding.mentions.metrics.is_empty() && !is_embedded;
        let related = Reading::of(if is_unnamed { view.glossary().related(&question) } else { Vec::new() }, Vec::new());
        let offer = offering::offer(self.context, is_embedded, budget);
        let every_table = guard.access().tables(guard.catalog()).map(|(id, _)| id);
        let has_house_rules = view.semantics.has_house_rules();
        let mut briefing = Briefing {
            dialect: guard.dialect().name(),
            version: &guard.catalog().version,
            schema: String::new(),
            omitted_tables: MANY_TABLES,
            calendar: settings.calendar(),
            // A small model turns the date into a filter that nobody asked for.
            shows_date: !is_embedded || needs_date(guard, &question, !understanding.intent.periods.is_empty()),
            periods: understanding.periods(),
            definitions: understanding.definitions(&view),
            added_words: understanding.unread.clone(),
            offer: offer.as_ref().map(|offer| serde_json::json!(offer)),
            // Until the tables are chosen, all their rules stand in for theirs.
            house_rules: if has_house_rules {
                offering::house_rules(self.context, every_table, budget)
            } else {
                Vec::new()
            },
            traits: Vec::new(),
            may_ask: !is_embedded,
            related: related.definitions(&view, true),
            meanings: meanings.iter().map(|(_, line, _)| line.clone()).collect(),
            examples: &examples,
            previous: understanding.earlier.as_ref().map(|earlier| Previous {
                questions: &earlier.questions,
                request: if masks.is_none() {
                    earlier.request.as_ref().map(|request| serde_json::json!(request).to_string())
                } else {
                    None
                },
                sql: masks.map_or(earlier.sql.clone(), |masks| masks.hide(&earlier.sql)),
            }),
            question: self.context.request.question.as_deref(),
            evidence: self.context.request.evidence.as_deref(),
            notes: self.notes,
            may_explore: masks.is_none(),
            failed: failed.map(failure),
            earlier: earlier.map(|(_, entry)| failure(entry)).collect(),
        };
        let render = |briefing: &Briefing| shared.templates.render(purpose, briefing).map_err(invalid);
        let frame = render(&briefing)?;
        let room = budget
            .saturating_sub(frame.system.chars().count() + frame.user.chars().count() + 4)
            .max(budget / LEAST_SHARE_FOR_SCHEMA);

        // A failure's own words widen the search: the name that was missing is often a table that was left out.
        let mut complaints = Vec::new();
        if let Some(entry) = failed {
            // Only the engine's own words count. A query that we could not read never reached it.
            if entry.admitted.is_some()
                && let Some(error) = &entry.attempt.error
            {
                complaints.push(&error.message);
            }
            complaints.push(&entry.attempt.sql);
        }
        let text = complaints.into_iter().fold(asked.clone(), |text, complaint| text + "\n" + complaint);
        let required_columns = understanding
            .mentions
            .metrics
            .iter()
            .flatten()
            .flat_map(|metric| metric.columns.iter().chain(&metric.times).copied())
            .collect();
        let mut required = self.required_tables(&examples, failed);
        required.extend(related.metrics.iter().flat_map(|metric| {
            metric.tables().into_iter().map(|table| (table, format!("the definition of {}", metric.name)))
        }));
        let clues = Clues { text: &text, values: &values, required, required_columns, similarities };
        let selection: Selection = view.lexicon().select(guard, &clues, room, explains);
        let samples =
            masks.is_none().then(|| indexed.values.samples(&selection.tables).ok()).flatten().unwrap_or_default();
        briefing.schema = describe(guard, &selection, &samples, room).trim_end().to_owned();
        briefing.house_rules = offering::house_rules(self.context, selection.tables.iter().copied(), budget);
        briefing.omitted_tables = view.lexicon().table_count() - selection.tables.len();
        let meanings: Vec<_> = meanings.into_iter().filter(|(table, ..)| selection.tables.contains(table)).collect();
        briefing.meanings = meanings.iter().map(|(_, line, _)| line.clone()).collect();
        let without_traits = render(&briefing)?;
        let spare = budget.saturating_sub(
            without_traits.system.chars().count() + without_traits.user.chars().count() + TRAITS_HEADING,
        );
        briefing.traits = offering::traits(self.context, &selection.tables, spare).await;
        let mut prompt = if briefing.traits.is_empty() { without_traits } else { render(&briefing)? };
        if is_embedded && settings.constrain {
            let taught = lessons(guard, &selection.tables).into_iter();
            prompt.lessons = taught
                .map(|(question, sql)| (format!("Question: {question}"), format!("```sql\n{sql}\n```")))
                .collect();
            let mut names = Names::of(guard, selection.tables.iter().copied());
            // In a first draft, the rules place a column that is in the wrong table better than the model would.
            names.is_strict = failed.is_some();
            prompt.lessons.extend(offer.iter().map(|offer| offer.lesson(self.context)));
            // Only a question that asks for the metric itself is kept to its measure.
            if understanding.intent.is_read_whole {
                names.measures = offering::measures_of(self.context);
            }
            prompt.steering = Some(Steering {
                names,
                request: offer.map(|offer| offer.names),
                avoid: self.log.entries.iter().map(|entry| entry.attempt.sql.clone()).collect(),
            });
        }
        let context = Context {
            id: self.context.request.id.clone(),
            tables: selection.tables.iter().map(|&table| guard.catalog().plain_name(table)).collect(),
            prompt: if explains { format!("{}\n\n{}", prompt.system, prompt.user) } else { String::new() },
            budget,
            recalled: selection.recalled,
            values: meanings.into_iter().filter(|(.., is_value)| *is_value).map(|(_, line, _)| line).collect(),
            definitions: briefing.definitions,
            periods: briefing.periods,
            schema: briefing.schema,
            value_matches: values,
            choices: understanding.choices(&view, &self.context.shared.voice),
            examples: examples.clone(),
            parts: explains.then(|| prompt.clone()),
        };
        Ok((prompt, context))
    }
}
