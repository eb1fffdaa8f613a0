//! Settles each setting: flags beat the environment, which beats the file.

pub mod models;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::OnceLock;

use jiff::tz::TimeZone;
use sqlmend_core::{Builder, Engine, Model, Purpose, Settings};
use sqlmend_db::{Importing, Location};
use sqlmend_store::Store;

use crate::config::{Config, ModelChoice, PurposeChoice, Source, password_from};
use crate::exit::{Failure, Outcome};
use crate::input;
use crate::live::Live;
use crate::options::{Format, Options};

pub const DEMO: &str = "demo";

/// A model, and its purpose unless it serves all.
type Assigned = (Option<Purpose>, Arc<dyn Model>);

pub struct Setup {
    pub options: Options,
    pub config: Config,
    pub live: Live,
    store: Store,
    /// Made once, so that several sources share one loaded model.
    models: OnceLock<Vec<Assigned>>,
}

/// The database that a command is about.
#[derive(Clone)]
pub struct Target {
    /// If it is the demo, or is in the configuration.
    pub name: Option<String>,
    pub source: Source,
}

/// Which language models a command needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Models {
    None,
    /// None, but the embedding model if there is one.
    Embedder,
    /// The embedded one, if it is asked for by name. Making it loads nothing.
    NamedEmbedded,
    All,
}

pub fn home() -> PathBuf {
    let set = std::env::var_os("SQLMEND_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    set.or_else(|| Some(dirs::data_dir()?.join("sqlmend"))).unwrap_or_else(|| ".sqlmend".into())
}

pub fn history_file() -> PathBuf {
    home().join("history.sqlite")
}

impl Target {
    pub fn password(&self) -> Outcome<Option<String>> {
        password_from(self.source.password_env.as_deref())
    }

    /// What the history calls it.
    pub fn source_name(&self) -> Outcome<String> {
        self.name.clone().map_or_else(|| Ok(Location::parse(&self.source.url).map_err(Failure::usage)?.to_string()), Ok)
    }

    pub fn location(&self) -> Outcome<Location> {
        let location = Location::parse(&self.source.url).map_err(Failure::usage)?;
        Ok(self.password()?.into_iter().fold(location, Location::with_password))
    }
}

impl Setup {
    pub fn new(options: Options) -> Outcome<Self> {
        let config = Config::load(options.config.as_deref())?;
        let store = match options.store.as_ref().or(config.store.url.as_ref()) {
            Some(url) => Store::in_postgres(&config.store.location(url)?)?,
            None => Store::in_file(history_file()),
        };
        Ok(Self { config, options, live: Live::new(), models: OnceLock::new(), store })
    }

    pub fn store(&self) -> Store {
        self.store.clone()
    }

    pub fn format(&self) -> Format {
        self.options.format.unwrap_or_default()
    }

    pub fn purposes(&self) -> [(Purpose, &PurposeChoice); 3] {
        let purposes = &self.config.purposes;
        [
            (Purpose::Generation, &purposes.generation),
            (Purpose::Repair, &purposes.repair),
            (Purpose::Interpretation, &purposes.interpretation),
        ]
    }

    fn demo(&self) -> Outcome<Target> {
        let today = self.settings(&Source::default())?.date();
        let make = |folder: &Path| sqlmend_db::demo::shop(&folder.join(DEMO), today);
        let path = make(&home()).or_else(|cause| make(&std::env::temp_dir().join("sqlmend")).map_err(|_| cause));
        let path = path.map_err(|cause| {
            Failure::usage(format!("cannot make the demo in {}: {cause}; set SQLMEND_HOME", home().display()))
        })?;
        Ok(Target { name: Some(DEMO.into()), source: Source { url: path.display().to_string(), ..Source::default() } })
    }

    pub fn target(&self) -> Outcome<Target> {
        if self.options.demo { self.demo() } else { self.named_target(self.options.db.as_deref()) }
    }

    pub fn named_target(&self, db: Option<&str>) -> Outcome<Target> {
        let sources = &self.config.sources;
        let names = || sources.keys().cloned().collect::<Vec<_>>().join(", ");
        let (name, source) = match db {
            Some(db) => match sources.get_key_value(db) {
                Some(found) => found,
                None if !sources.is_empty() && !db.contains(['/', '.', ':']) && !Path::new(db).exists() => {
                    return Err(Failure::usage(format!(
                        "{db} is neither a file nor a configured source; the sources are {}",
                        names()
                    )));
                }
                None => return Ok(Target { name: None, source: Source { url: db.to_owned(), ..Source::default() } }),
            },
            None if sources.len() > 1 => return Err(Failure::usage(format!("choose a source with --db: {}", names()))),
            None => sources
                .first_key_value()
                .ok_or_else(|| Failure::usage("no database is given; add --db FILE_OR_URL, or try --demo"))?,
        };
        let location = Location::parse(&source.url).map_err(Failure::usage)?;
        let url = location
            .file()
            .map_or_else(|| source.url.clone(), |file| self.config.folder.join(file).display().to_string());
        Ok(Target {
            name: Some(name.clone()),
            source: Source {
                url,
                semantic: source.semantic.as_ref().map(|file| self.config.folder.join(file)),
                ..source.clone()
            },
        })
    }

    pub fn settings(&self, source: &Source) -> Outcome<Settings> {
        let flags = &self.options;
        let file = &self.config.limits;
        let mut settings =
            Location::parse(&source.url).map(|location| Settings::suiting(&location)).unwrap_or_default();
        let count = |given: Option<NonZeroUsize>, default: usize| given.map_or(default, NonZeroUsize::get);
        settings.max_attempts = count(flags.max_attempts.or(file.max_attempts), settings.max_attempts);
        settings.max_rows = count(flags.max_rows.or(file.max_rows), settings.max_rows);
        settings.max_bytes = count(file.max_bytes, settings.max_bytes);
        settings.context_characters = count(file.context_characters, settings.context_characters);
        settings.max_tokens = file.max_tokens.unwrap_or(settings.max_tokens);
        settings.max_cost = flags.max_cost.or(file.max_cost).unwrap_or(settings.max_cost);
        settings.query_timeout =
            flags.query_timeout.or(file.query_timeout.map(|time| time.0)).unwrap_or(settings.query_timeout);
        settings.probe_budget =
            flags.probe_budget.or(file.probe_budget.map(|time| time.0)).unwrap_or(settings.probe_budget);
        settings.deadline = flags.deadline.or(file.deadline.map(|time| time.0)).unwrap_or(settings.deadline);
        // To the servers, a limit of 0 means none.
        if settings.query_timeout.as_millis() == 0 {
            return Err(Failure::usage("the query timeout must be at least 1ms"));
        }
        let zone = |name: &String| {
            TimeZone::get(name).map_err(|_| {
                Failure::usage(format!("`{name}` is not a time zone; write one such as Asia/Shanghai or UTC"))
            })
        };
        settings.timezone = flags.timezone.as_ref().or(source.timezone.as_ref()).map(zone).transpose()?;
        settings.today = flags.today;
        settings.analysis_steps = count(file.analysis_steps, settings.analysis_steps);
        settings.analysis_calls = file.analysis_calls.unwrap_or(settings.analysis_calls);
        settings.effort = flags.effort.unwrap_or_default();
        settings.effort_calls = file.effort_calls.unwrap_or(settings.effort_calls);
        settings.effort_time = file.effort_time.map_or(settings.effort_time, |time| time.0);
        settings.confirm = flags.confirm;
        settings.explain = flags.explain;
        settings.language = flags.language;
        settings.locale = crate::options::locale();
        settings.share_values = source.share_values.unwrap_or(true);
        settings.disabled_rules = self.config.rules.disabled.clone();
        Ok(settings)
    }

    pub async fn engine(&self, wanted: Models) -> Outcome<Engine> {
        Ok(self.builder(self.target()?, wanted)?.open().await?)
    }

    pub fn importing(&self, source: &Source) -> Importing {
        let flags = &self.options;
        let mut options = source.import.clone();
        let live = self.live.clone();
        options.date_order = flags.date_order.or(options.date_order);
        options.decimal = flags.decimal.or(options.decimal);
        options.encoding = flags.encoding.clone().or(options.encoding);
        options.header_row = flags.header_row.or(options.header_row);
        options.total_rows = flags.total_rows.or(options.total_rows);
        Importing {
            options,
            folder: Some(home().join("imports")),
            timezone: None,
            report: Some(Arc::new({
                let language = self.options.language.unwrap_or_else(crate::options::locale);
                move |progress| live.show_import(progress, language)
            })),
        }
    }

    /// The semantic file's name and text.
    fn semantic(&self, target: &Target) -> Outcome<Option<(String, String)>> {
        Ok(match self.options.semantic.as_ref().or(target.source.semantic.as_ref()) {
            Some(file) => Some((file.display().to_string(), input::read_file(file)?)),
            None => self.options.demo.then(|| ("the demo's semantic file".into(), sqlmend_db::demo::SEMANTICS.into())),
        })
    }

    /// Changes with all that decides an answer, apart from the model and the data.
    pub fn digest(&self, target: &Target) -> Outcome<String> {
        let mut settings = self.settings(&target.source)?;
        settings.effort = Default::default();
        let templates = self
            .purposes()
            .into_iter()
            .flat_map(|(_, choice)| &choice.template)
            .map(|file| input::read_file(&self.config.folder.join(file)));
        let parts = (
            self.semantic(target)?,
            templates.collect::<Outcome<Vec<_>>>()?,
            &target.source.policy,
            &self.options.attr,
            &self.options.embeddings,
        );
        Ok(sqlmend_context::digest([format!("{settings:?} {parts:?} {:?}", self.config.model.parameters)]))
    }

    pub fn attributes(&self) -> Outcome<BTreeMap<String, String>> {
        let given = &self.options.attr;
        if let Some((name, _)) =
            given.iter().find(|(name, value)| given.iter().any(|other| other.0 == *name && other.1 != *value))
        {
            return Err(Failure::usage(format!("--attr gives {name} two values; give one")));
        }
        Ok(given.iter().cloned().collect())
    }

    pub fn builder(&self, target: Target, wanted: Models) -> Outcome<Builder> {
        let given = self.attributes()?;
        if !given.is_empty() && target.source.policy.row_filters.is_empty() {
            self.live.notice("--attr has no effect, because this database has no row filters; choose a configured source by its name");
        }
        let mut builder = Engine::builder(&target.source.url)
            .settings(self.settings(&target.source)?)
            .store(self.store())
            .importing(self.importing(&target.source))
            .index_folder(home().join("indexes"));
        builder =
            self.semantic(&target)?.into_iter().fold(builder, |builder, (name, yaml)| builder.semantic(name, yaml));

        if self.options.demo {
            builder = builder.known_by_name();
        }
        builder = target.password()?.into_iter().fold(builder, |builder, password| builder.password(password));
        builder =
            target.name.into_iter().fold(builder, |builder, name| builder.name(name)).policy(target.source.policy);
        builder = self.options.attr.iter().fold(builder, |builder, (name, value)| builder.attribute(name, value));
        self.with_models(builder, wanted)
    }

    /// For a file that someone has uploaded. Its values stay from a hosted model if any source's do.
    pub fn upload_builder(&self, file: &Path) -> Outcome<Builder> {
        let share_values = Some(self.config.sources.values().all(|source| source.share_values != Some(false)));
        let source = Source { url: file.display().to_string(), share_values, ..Source::default() };
        self.with_models(
            Engine::builder(&source.url).settings(self.settings(&source)?).store(self.store()).known_by_name(),
            Models::All,
        )
    }

    fn with_models(&self, mut builder: Builder, wanted: Models) -> Outcome<Builder> {
        if wanted != Models::None {
            builder = models::embedder(self)?.into_iter().fold(builder, Builder::embedder);
        }
        let is_wanted = |choice: &ModelChoice| {
            wanted == Models::All
                || (wanted == Models::NamedEmbedded && choice.name.is_some() && choice.embedded().is_some())
        };
        let made = || {
            models::choices(self)
                .iter()
                .filter(|(_, choice)| is_wanted(choice))
                .map(|(purpose, choice)| Ok((*purpose, models::build(self, choice)?)))
                .collect::<Outcome<_>>()
        };
        let chosen = match (wanted, self.models.get()) {
            (Models::All, Some(known)) => known.clone(),
            (Models::All, None) => made().map(|made| self.models.get_or_init(|| made).clone())?,
            _ => made()?,
        };
        for (purpose, model) in chosen {
            builder = match purpose {
                Some(purpose) => builder.model_for(purpose, model),
                None => builder.model(model),
            };
        }
        for (purpose, choice) in self.purposes() {
            if let Some(template) = &choice.template {
                builder = builder.template_for(purpose, input::read_file(&self.config.folder.join(template))?);
            }
        }
        Ok(builder)
    }
}
