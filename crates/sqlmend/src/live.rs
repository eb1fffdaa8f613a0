//! What a person sees while the loop runs: its stage, a download, and the question whether to run a query.

use std::io::{IsTerminal, stderr, stdin};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use rustyline::config::{Behavior, Config};
use sqlmend_core::{Answer, Approval, Engine, Event, Request, Stage};
use sqlmend_db::ImportProgress;

use crate::output::text::{CAUTION, FAINT, plain, tell};
use crate::output::trail;

#[derive(Clone)]
pub struct Live(Arc<Mutex<Shown>>);

#[derive(Default)]
struct Shown {
    bar: Option<ProgressBar>,
    task: String,
}

fn describe(stage: Stage) -> &'static str {
    match stage {
        Stage::LoadingModel => "Loading the model",
        Stage::ReadingSchema => "Reading the schema",
        Stage::Generating => "Writing SQL",
        Stage::Running => "Running",
        Stage::CheckingResult => "Checking the result",
        Stage::Repairing => "Repairing",
        Stage::Planning => "Planning",
        Stage::Reporting => "Writing the report",
        _ => "Checking",
    }
}

fn decide(approval: Approval) {
    let config = Config::builder().behavior(Behavior::PreferTerm).build();
    let Ok(mut editor) = rustyline::DefaultEditor::with_config(config) else { return };
    anstream::eprint!(
        "{}\n{}",
        plain(&approval.sql),
        trail::findings(&approval.findings, &approval.sql, None, crate::options::locale())
    );
    loop {
        match editor.readline("[r]un, [e]dit or [c]ancel? ").map(|reply| reply.trim().to_lowercase()).as_deref() {
            Ok("r" | "run" | "y" | "yes") => return approval.run(),
            Ok("e" | "edit") => match editor.readline_with_initial("SQL> ", (&plain(&approval.sql), "")) {
                Ok(sql) if !sql.trim().is_empty() => return approval.edit(sql),
                _ => {}
            },
            Ok("c" | "cancel" | "n" | "no") | Err(_) => return approval.cancel(),
            Ok(_) => {}
        }
    }
}

impl Live {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Starts a new line of progress unless it is about the same task, and says whether it did.
    fn begin(&self, task: &str, template: &str) -> (Option<ProgressBar>, bool) {
        let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_new = shown.task != task;
        if is_new {
            shown.task = task.to_owned();
            shown.bar.take().inspect(|bar| bar.finish_and_clear());
            shown.bar = (stderr().is_terminal() && !task.is_empty()).then(|| {
                let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
                let bar = ProgressBar::new_spinner().with_style(style).with_message(plain(task));
                bar.enable_steady_tick(Duration::from_millis(120));
                bar
            });
        }
        (shown.bar.clone(), is_new)
    }

    pub fn stage(&self, task: &str) {
        self.begin(task, "{spinner} {msg} {elapsed:.dim}");
    }

    pub fn clear(&self) {
        self.stage("");
    }

    pub fn progress(&self, task: &str, done: u64, total: u64, in_bytes: bool) {
        let template = if in_bytes {
            "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left"
        } else {
            "{msg} {wide_bar} {pos}/{len}"
        };
        match self.begin(task, template) {
            (Some(bar), _) => bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            }),
            (None, true) if in_bytes => anstream::eprintln!("{} ({} MB)", plain(task), total.div_ceil(1_000_000)),
            (None, true) => anstream::eprintln!("{}", plain(task)),
            (None, false) => {}
        }
    }

    pub fn notice(&self, text: &str) {
        self.clear();
        tell(CAUTION, "warning", text);
    }

    pub fn show_import(&self, progress: ImportProgress, language: sqlmend_core::Language) {
        match progress {
            ImportProgress::Reading { table, rows, expected_rows } => {
                self.progress(&format!("Importing {table}"), rows, expected_rows, false)
            }
            ImportProgress::Decided(text) => {
                self.clear();
                tell(FAINT, &sqlmend_sql::sentence!("import").in_language(language), &text.in_language(language));
            }
            // The error that follows asks it in English.
            ImportProgress::Asks(ambiguity) if language != sqlmend_core::Language::ENGLISH => {
                self.notice(&ambiguity.question.in_language(language))
            }
            ImportProgress::Asks(_) => {}
        }
    }

    pub fn show(&self, event: &Event) {
        match event {
            Event::Stage(stage) => self.stage(describe(*stage)),
            Event::Indexing { done, total } if stderr().is_terminal() => {
                self.progress("Indexing", *done as u64, *total as u64, false)
            }
            Event::Notice(text) => self.notice(text),
            _ => {}
        }
    }

    /// Asks which reading is meant, if there is a person to ask.
    pub async fn choose(&self, answer: &Answer) -> Option<String> {
        if answer.status != sqlmend_core::Status::NeedsClarification
            || !stdin().is_terminal()
            || !stderr().is_terminal()
        {
            return None;
        }
        let takes_any = answer.takes_free_answer();
        let choices = crate::output::reading::choices(answer);
        for line in answer.message.iter().filter(|_| takes_any).chain(&choices) {
            anstream::eprintln!("{}", plain(line));
        }
        let prompt = sqlmend_sql::sentence!("Which do you mean? ").in_language(answer.language());
        let ids: Vec<String> = answer.choices.iter().map(|choice| choice.id.clone()).collect();
        let ask = move || {
            let mut editor =
                rustyline::DefaultEditor::with_config(Config::builder().behavior(Behavior::PreferTerm).build()).ok()?;
            std::iter::from_fn(|| editor.readline(&prompt).ok())
                .map(|reply| reply.trim().to_owned())
                .find(|reply| ids.contains(reply) || (takes_any && !reply.is_empty()))
        };
        tokio::task::spawn_blocking(ask).await.ok()?
    }

    /// Runs a request to its answer. Ctrl-C cancels it; the second value says whether that happened.
    pub async fn follow(&self, engine: &Engine, request: Request) -> (Answer, bool) {
        let mut run = engine.start(request);
        let mut interrupted = false;
        let mut interrupt = std::pin::pin!(tokio::signal::ctrl_c());
        loop {
            let event = tokio::select! {
                biased;
                Ok(()) = &mut interrupt, if !interrupted => {
                    interrupted = true;
                    run.cancel();
                    continue;
                }
                event = run.next() => event,
            };
            match event {
                Some(Event::Approval(approval)) if stdin().is_terminal() && stderr().is_terminal() => {
                    self.clear();
                    tokio::task::spawn_blocking(|| decide(approval)).await.ok();
                }
                Some(Event::Answer(answer)) => {
                    self.clear();
                    return (*answer, interrupted);
                }
                Some(event) => self.show(&event),
                None => unreachable!("every run ends with an answer"),
            }
        }
    }
}
