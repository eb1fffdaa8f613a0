//! `doctor`.

use serde::Serialize;
use sqlmend_core::{Prompt, Purpose};
use sqlmend_db::{Database, Encryption};
use sqlmend_store::Selection;

use crate::config::ModelChoice;
use crate::exit::{Exit, Failure, Outcome};
use crate::options::Format;
use crate::output;
use crate::output::text::{BAD, CAUTION, GOOD, plain};
use crate::setup::{Models, Setup, models};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Check {
    subject: &'static str,
    state: State,
    message: String,
}

#[derive(Default, Serialize)]
struct Report {
    checks: Vec<Check>,
    /// Makes an account that can only read.
    reader_sql: Option<String>,
    #[serde(skip)]
    exit: Option<Exit>,
}

impl Report {
    fn add(&mut self, subject: &'static str, outcome: Outcome<(State, String)>) {
        let (state, message) = outcome.unwrap_or_else(|failure| {
            self.exit.get_or_insert(failure.exit);
            (State::Failed, failure.message)
        });
        self.checks.push(Check { subject, state, message });
    }
}

fn described(encryption: Encryption, is_on_this_machine: bool) -> (State, String) {
    let over_a_network = if is_on_this_machine { State::Ok } else { State::Warning };
    let (state, message) = match encryption {
        Encryption::LocalSocket => (State::Ok, "not encrypted, because the connection is a local socket"),
        Encryption::None => (over_a_network, "the connection is not encrypted; sslmode=verify-full insists on it"),
        Encryption::Unverified => {
            (over_a_network, "encrypted, but the server's certificate is not checked; sslmode=verify-full checks it")
        }
        Encryption::VerifiedAuthority => (State::Ok, "encrypted, and the certificate's authority is verified"),
        Encryption::VerifiedHost => {
            (State::Ok, "encrypted, and the certificate's authority and host name are verified")
        }
    };
    (state, message.to_owned())
}

async fn database(setup: &Setup, report: &mut Report) -> Outcome<(State, String)> {
    // Opening an engine also checks the policy against the schema.
    let engine = setup.engine(Models::None).await?;
    let target = setup.target()?;
    let location = target.location()?.importing(setup.importing(&target.source));
    let unreachable =
        |error: sqlmend_core::EngineError| Failure { exit: Exit::Unreachable, message: error.to_string() };
    let (database, catalog) = Database::open(&location).await.map_err(unreachable)?;
    let tables = catalog.tables().filter(|(_, table)| !table.unreadable).count();
    report.add(
        "database",
        Ok((
            State::Ok,
            format!("{} {} at {location}, with {tables} readable tables", catalog.dialect.name(), catalog.version),
        )),
    );
    if let Some(encryption) = database.encryption() {
        report.add("encryption", Ok(described(encryption, location.is_on_this_machine())));
    }
    let (name, database_key) = engine.stored_as();
    for other in setup.store().for_database(name, database_key).namesakes(name).await.unwrap_or_default() {
        // A file that is still there has not moved, and no database changes its engine.
        let engine_of = |key: &str| key.split_once("://").map(|(scheme, _)| scheme.to_owned());
        if std::path::Path::new(&other.database_key).exists()
            || engine_of(&other.database_key) != engine_of(database_key)
        {
            continue;
        }
        let advice = format!(
            "the name {name} was also used for {0}; if that is this database's old address, run `sqlmend store adopt '{0}'`",
            other.database_key
        );
        report.add("namesake", Ok((State::Ok, advice)));
    }
    for (_, table) in catalog.tables() {
        for note in &table.import_notes {
            let state = if note.is_doubt { State::Warning } else { State::Ok };
            report.add("import", Ok((state, format!("{}: {}", table.name, note.text.english()))));
        }
    }
    let privileges = database.privileges().await.map_err(unreachable)?;
    report.reader_sql = privileges.reader_sql;
    Ok(match &privileges.excess[..] {
        [] => (State::Ok, format!("{} can only read", privileges.account)),
        excess => (
            State::Warning,
            format!(
                "{} can write or do more than read: {}. The guard stops that, but an account that cannot is safer",
                privileges.account,
                excess.join("; ")
            ),
        ),
    })
}

async fn model(setup: &Setup, choice: &ModelChoice) -> Outcome<(State, String)> {
    let model = models::build(setup, choice)?;
    #[cfg(feature = "embedded")]
    if let Some(wanted) = choice.embedded() {
        if !models::embedded(setup, wanted)?.is_on_disk() {
            return Ok((
                State::Warning,
                format!("{} is not on disk yet; the first question downloads it", model.name()),
            ));
        }
        model.ready().await?;
        return Ok((State::Ok, format!("{} loads", model.name())));
    }
    model
        .complete(&Prompt::new(Purpose::Interpretation, "This is a test of the connection.", "Reply with OK."))
        .await?;
    Ok((State::Ok, format!("{} answers", model.name())))
}

/// `None` unless a service is configured. The embedded one would have to be downloaded.
async fn embeddings(setup: &Setup) -> Outcome<Option<(State, String)>> {
    let Some(embedder) = models::embedder(setup)?.filter(|embedder| !embedder.name().starts_with("embedded")) else {
        return Ok(None);
    };
    embedder.embed(&["This is a test of the connection.".into()]).await?;
    Ok(Some((State::Ok, format!("{} answers", embedder.name()))))
}

pub async fn run(setup: &Setup) -> Outcome {
    let mut report = Report::default();
    setup.live.stage("Checking");
    let account = database(setup, &mut report).await;
    report.add(if report.checks.is_empty() { "database" } else { "account" }, account);
    for (_, choice) in models::choices(setup) {
        report.add("model", model(setup, &choice).await);
    }
    if let Some(outcome) = embeddings(setup).await.transpose() {
        report.add("embedder", outcome);
    }
    let history = setup.store().list(Selection { limit: 1, ..Selection::default() }).await;
    report.add(
        "history",
        Ok(history.map_or_else(|cause| (State::Warning, cause.to_string()), |_| (State::Ok, setup.store().place()))),
    );
    setup.live.clear();
    if setup.format() == Format::Json {
        output::print_json(&report)?;
    } else {
        for Check { subject, state, message } in &report.checks {
            let (style, label) = match state {
                State::Ok => (GOOD, "ok"),
                State::Warning => (CAUTION, "warning"),
                State::Failed => (BAD, "failed"),
            };
            output::print(&format!("{style}{label:8}{style:#}{subject:9} {}\n", plain(message)))?;
        }
        report.reader_sql.iter().try_for_each(|sql| {
            output::print(&format!("\nAn administrator can make a SELECT-only account with:\n\n{}\n", plain(sql)))
        })?;
    }
    Ok(report.exit.unwrap_or(Exit::Success))
}
