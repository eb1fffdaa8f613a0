//! `chat`.

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use sqlmend_core::{Answer, Engine, Request, Status};
use sqlmend_sql::sentence;

use crate::exit::{Exit, Failure, Outcome};
use crate::options::Format;
use crate::output::{self, text};
use crate::setup::{Models, Setup};

const HELP: &str = "Ask a question, then follow it up: \"and only last month?\"
  /new        forget the conversation so far
  /right      keep the last answer as a verified example
  /wrong      mark it wrong
  /sql QUERY  correct it with your own SQL
  /quit       leave (or Ctrl-D)";

struct Chat<'a> {
    setup: &'a Setup,
    engine: Engine,
    last: Option<Answer>,
    /// The record of the last question that was answered.
    topic: Option<String>,
}

impl Chat<'_> {
    fn record(&self) -> Outcome<&str> {
        self.last
            .as_ref()
            .and_then(|answer| answer.record.as_deref())
            .ok_or_else(|| Failure::usage("ask a question first"))
    }

    async fn answer(&mut self, request: Request) -> Outcome<()> {
        let (answer, _) = self.setup.live.follow(&self.engine, request).await;
        output::answer(&answer, self.setup.format())?;
        if answer.status == Status::Answered {
            if self.topic.is_some() && self.topic != answer.record && answer.follow_up.is_none() {
                text::tell(text::FAINT, "read as", "a new question; start with \"and\" to follow up");
            }
            self.topic = answer.record.clone();
        }
        if answer.status == Status::NeedsClarification {
            let next = if answer.takes_free_answer() {
                sentence!("type your answer, or /new")
            } else {
                sentence!("type the number of your choice")
            };
            text::tell(
                text::FAINT,
                &sentence!("next").in_language(answer.language()),
                &next.in_language(answer.language()),
            );
        }
        self.last = Some(answer);
        Ok(())
    }

    async fn take(&mut self, line: &str) -> Outcome<()> {
        let is_choice = self
            .last
            .iter()
            .flat_map(|answer| &answer.choices)
            .any(|choice| choice.id == line || choice.label.eq_ignore_ascii_case(line));
        match line.split_once(' ').unwrap_or((line, "")) {
            ("/new", _) => (self.last, self.topic) = (None, None),
            ("/right", _) => {
                self.engine.mark_right(self.record()?, None).await?;
                text::tell(text::GOOD, "kept", "this question will be answered with this query");
            }
            ("/wrong", _) => {
                self.engine.mark_wrong(self.record()?).await?;
                text::tell(text::FAINT, "noted", "/sql QUERY corrects it");
            }
            ("/sql", sql) => {
                self.answer(Request::edit(self.record()?, sql)).await?;
                if self.last.as_ref().is_some_and(|answer| answer.status == Status::Answered) {
                    text::tell(text::FAINT, "next", "/right keeps this query for the question");
                }
            }
            (command, _) if command.starts_with('/') => anstream::eprintln!("{HELP}"),
            _ if is_choice || self.last.as_ref().is_some_and(Answer::takes_free_answer) => {
                self.answer(Request::clarify(self.record()?, line)).await?
            }
            _ => self.answer(self.topic.iter().fold(Request::ask(line), Request::after)).await?,
        }
        Ok(())
    }
}

pub async fn run(setup: &Setup) -> Outcome {
    let mut chat = Chat { setup, engine: setup.engine(Models::All).await?, last: None, topic: None };
    let mut editor = DefaultEditor::new().map_err(Failure::usage)?;
    let prompt = if setup.format() == Format::Table { "> " } else { "" };
    anstream::eprintln!("{HELP}");
    loop {
        let read;
        // Pooled connections must be served while a person types.
        (read, editor) =
            tokio::task::spawn_blocking(move || (editor.readline(prompt), editor)).await.map_err(Failure::usage)?;
        let line = match read.as_deref().map(str::trim) {
            Err(ReadlineError::Interrupted) | Ok("") => continue,
            Err(ReadlineError::Eof) | Ok("/quit" | "/exit" | "quit" | "exit") => break,
            Err(cause) => return Err(Failure::usage(format!("cannot read the question: {cause}"))),
            Ok(line) => line,
        };
        editor.add_history_entry(line).ok();
        match chat.take(line).await {
            Err(failure) if failure.exit == Exit::Usage => text::complain(&failure.message),
            outcome => outcome?,
        }
    }
    chat.engine.close().await;
    Ok(Exit::Success)
}
