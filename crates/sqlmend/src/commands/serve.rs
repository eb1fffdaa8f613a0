//! `serve`, `mcp` and `token`.

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::Subcommand;
use sqlmend_core::{ErrorClass, Value};
use sqlmend_db::{Database, Location};
use sqlmend_server::{Caller, LateSource, Role, Service, Token, tokens};

use crate::exit::{Exit, Failure, Outcome};
use crate::options::{Format, named};
use crate::output::{self, text};
use crate::setup::{Models, Setup, home, models};

#[derive(Subcommand)]
pub enum TokenAction {
    /// Make a token, under the attributes that --attr gives, and print it once
    Create {
        /// The person or program. Records belong to this name
        name: String,
        /// analyst, reviewer or admin
        #[arg(long, default_value = "analyst", value_parser = named::<Role>)]
        role: Role,
        /// A source that it may use [default: all]
        #[arg(long)]
        source: Vec<String>,
    },
    List,
    /// Revoke a token by its id, or all of a name's, and end the share links that they made
    Revoke {
        id: String,
    },
}

/// A server that starts while dbt has its DuckDB file comes up when dbt has finished.
async fn wait_for_writer(location: &Location) {
    if !location.is_duckdb() {
        return;
    }
    let mut has_told = false;
    // Each try waits for the lock a while.
    while Database::open(location).await.is_err_and(|error| error.class == ErrorClass::Locked) {
        if !has_told {
            text::tell(text::FAINT, "note", &format!("waiting for another program to finish writing {location}"));
            has_told = true;
        }
    }
}

/// The database that the flags name, or else every configured one, of which there may be none. They share the models.
///
/// If it `waits`, a source is opened when it is first used, so that one that is out of reach holds up no other. A lone file is opened now, unless it is locked.
async fn service(setup: Setup, waits: bool) -> Outcome<Service> {
    let setup = Arc::new(setup);
    let targets = if setup.options.db.is_none() && !setup.options.demo {
        setup.config.sources.keys().map(|name| setup.named_target(Some(name))).collect()
    } else {
        vec![setup.target()]
    };
    let mut sources = BTreeMap::new();
    let mut late_sources = BTreeMap::new();
    let is_alone = targets.len() == 1;
    for target in targets {
        let target = target?;
        let name = target.source_name()?;
        if !waits {
            wait_for_writer(&target.location()?).await;
        }
        if !waits || (is_alone && target.location()?.file().is_some()) {
            match setup.builder(target.clone(), Models::All)?.open().await {
                // Another program is writing the file.
                Err(sqlmend_core::Error::Unreachable(_)) if waits => {}
                opened => {
                    sources.insert(name, opened?);
                    continue;
                }
            }
        }
        let setup = Arc::clone(&setup);
        let builder = move || setup.builder(target.clone(), Models::All).map_err(|failure| failure.message);
        late_sources.insert(name, LateSource::new(builder));
    }
    let choices = models::choices(&setup);
    let local = Caller {
        name: sqlmend_core::internal::account(),
        role: Role::Admin,
        sources: None,
        attributes: setup.options.attr.iter().cloned().collect(),
        ..Caller::default()
    };
    let has_embedded_model = choices.iter().any(|(_, choice)| choice.embedded().is_some());
    Ok(Service {
        sources,
        late_sources,
        store: setup.store(),
        has_model: !choices.is_empty(),
        has_embedded_model,
        local,
        upload_folder: home().join("uploads"),
        open_file: Box::new(move |file| setup.upload_builder(file).map_err(|failure| failure.message)),
    })
}

pub async fn http(setup: Setup, host: Option<String>, port: Option<u16>) -> Outcome {
    let mut options = setup.config.server.clone();
    options.host = host.unwrap_or(options.host);
    options.port = port.unwrap_or(options.port);
    let announce = |address, needs_login| {
        let access = if needs_login { "a token is needed" } else { "no login, for this machine only" };
        output::print(&format!("sqlmend is at http://{address} ({access})\n")).ok();
    };
    sqlmend_server::serve(service(setup, false).await?, options, announce).await.map_err(Failure::usage)?;
    Ok(Exit::Success)
}

pub async fn mcp(setup: Setup) -> Outcome {
    // An agent cannot upload, so it needs a database.
    if setup.config.sources.is_empty() {
        setup.target()?;
    }
    sqlmend_server::serve_stdio(service(setup, true).await?).await.map_err(Failure::usage)?;
    Ok(Exit::Success)
}

pub async fn token(setup: &Setup, action: TokenAction) -> Outcome {
    let store = setup.store();
    match action {
        TokenAction::Create { name, role, source } => {
            if let Some(unknown) =
                source.iter().find(|name| !setup.config.sources.contains_key(*name) && *name != crate::setup::DEMO)
            {
                return Err(Failure::usage(format!("there is no source `{unknown}` in the configuration")));
            }
            let caller = Caller {
                name,
                role,
                sources: Some(source).filter(|sources| !sources.is_empty()),
                attributes: setup.attributes()?,
                ..Caller::default()
            };
            let (secret, id) = caller.issue(&store).await.map_err(Failure::usage)?;
            match setup.format() {
                Format::Json => output::print_json(&serde_json::json!({"id": id, "token": secret}))?,
                _ => output::print(&format!("{secret}\n"))?,
            }
            text::tell(text::FAINT, "note", &format!("it is not shown again; `sqlmend token revoke {id}` revokes it"));
        }
        TokenAction::List => {
            let row = |Token { id, caller }: &Token| {
                let attributes: Vec<String> =
                    caller.attributes.iter().map(|(key, value)| format!("{key}={value}")).collect();
                let sources = caller.sources.as_ref().map_or("all".into(), |sources| sources.join(", "));
                [
                    id.clone(),
                    caller.name.clone(),
                    format!("{:?}", caller.role).to_lowercase(),
                    sources,
                    attributes.join(", "),
                ]
                .map(Value::Text)
                .to_vec()
            };
            match (tokens(&store, None).await?, setup.format()) {
                (all, Format::Json) => output::print_json(&all),
                (all, format) => output::print_rows(
                    format,
                    &["id", "name", "role", "sources", "attributes"],
                    &all.iter().map(row).collect::<Vec<_>>(),
                ),
            }?
        }
        TokenAction::Revoke { id } => match sqlmend_server::revoke_token(&store, &id).await? {
            0 => return Err(Failure::usage("no token has that id or name; `sqlmend token list` shows them")),
            count => output::print(&format!("Tokens revoked: {count}\n"))?,
        },
    }
    Ok(Exit::Success)
}
