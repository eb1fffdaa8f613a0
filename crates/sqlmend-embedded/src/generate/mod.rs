//! The form of a reply, for each purpose.

pub(crate) mod steering;
pub(crate) mod writing;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use sqlmend_model::{Completion, Ending, Prompt, Purpose, Timing};

use crate::Outcome;
use crate::generate::steering::FENCE;
use crate::generate::writing::Writer;
use crate::prefixes::Prefixes;
use crate::transformer::Transformer;
use crate::vocabulary::Vocabulary;
use crate::weights::Weights;

const REPLY_TOKENS: usize = 400;
const PROSE_TOKENS: usize = 200;
const PLAN_TOKENS: usize = 96;
const REASON_TOKENS: usize = 20;

pub(crate) struct Generator {
    pub transformer: Transformer,
    pub vocabulary: Vocabulary,
    /// The last statement, after the end of its prompt.
    pub last_reply: Vec<u32>,
    /// When the present reply's first token was known.
    pub first_token_at: Option<Instant>,
    prefixes: Option<Prefixes>,
}

impl Generator {
    pub fn open(file: &Path, prefix_folder: Option<PathBuf>) -> Outcome<Self> {
        crate::heap::retain_freed_blocks();
        let weights = Weights::open(file)?;
        Ok(Self {
            transformer: Transformer::load(&weights)?,
            vocabulary: Vocabulary::load(&weights, file)?,
            last_reply: Vec::new(),
            first_token_at: None,
            prefixes: prefix_folder.map(|folder| Prefixes::new(folder, file)).transpose()?,
        })
    }

    /// Continues a reply that is begun for it, which is how a small model best keeps to a form.
    fn prose(
        &mut self,
        asked: &[u32],
        opening: &str,
        limit: usize,
        end: fn(&str) -> Option<usize>,
        stop: &AtomicBool,
    ) -> Outcome<Completion> {
        let tokens = [asked, &self.vocabulary.encode(opening)?].concat();
        let mut writer = Writer::new(self, tokens, stop);
        let is_finished = writer.write(limit, |text| end(text).is_some())?;
        let text = format!("{opening}{}", &writer.text[..end(&writer.text).unwrap_or(writer.text.len())]);
        let mut completion = Completion::new(text, if is_finished { Ending::Complete } else { Ending::CutOff });
        completion.output_tokens = writer.written as u64;
        Ok(completion)
    }

    /// Whether the model would rather open its block with `json` than with `sql`.
    fn prefers_request(&mut self, asked: &[u32], stop: &AtomicBool) -> Outcome<bool> {
        let first_token =
            |word: &str| Ok(*self.vocabulary.encode(word)?.first().ok_or("a word has no token")? as usize);
        let [json, sql]: [Outcome<usize>; 2] = ["json", "sql"].map(first_token);
        let tokens = [asked, &self.vocabulary.encode(FENCE)?].concat();
        let scores = Writer::new(self, tokens, stop).scores()?;
        Ok(scores[json?] > scores[sql?])
    }

    fn query(&mut self, asked: &[u32], prompt: &Prompt, stop: &AtomicBool) -> Outcome<Completion> {
        let may_request = prompt.steering.as_ref().is_some_and(|steering| steering.request.is_some());
        let is_request = may_request && self.prefers_request(asked, stop)?;
        let opening = format!("{FENCE}{}\n", if is_request { "json" } else { "sql" });
        let tokens = [asked, &self.vocabulary.encode(&opening)?].concat();
        let mut writer = Writer::new(self, tokens, stop);
        let statement = writer.statement(REPLY_TOKENS, prompt.steering.as_ref(), is_request)?;
        let written = writer.written as u64;
        let text = format!("{opening}{}", statement.sql.trim_end());
        let mut completion = match (statement.is_finished, prompt.purpose) {
            (false, _) => Completion::new(text, Ending::CutOff),
            (true, Purpose::Repair) => {
                let end = |text: &str| text.find('\n').or_else(|| text.find(". "));
                self.prose(asked, &format!("{text}\n{FENCE}\nReason:"), REASON_TOKENS, end, stop)?
            }
            (true, _) => Completion::new(format!("{text}\n{FENCE}"), Ending::Complete),
        };
        // A reason that is cut short takes nothing from the query.
        completion.ending = if statement.is_finished { Ending::Complete } else { Ending::CutOff };
        completion.output_tokens += written;
        completion.steered = statement.steered;
        completion.likelihood = Some(statement.likelihood);
        Ok(completion)
    }

    pub fn complete(&mut self, prompt: &Prompt, stop: &AtomicBool) -> Outcome<Completion> {
        let started = Instant::now();
        let (asked, unchanging) = self.vocabulary.conversation(prompt)?;
        let prefix = &asked[..unchanging];
        let length = asked.len();
        let window = self.transformer.window;
        if length + REPLY_TOKENS + PLAN_TOKENS > window {
            return Err(format!(
                "the prompt has {length} tokens, too many for its window of {window}; lower `context_characters`"
            )
            .into());
        }
        if let Some(prefixes) = self.prefixes.as_ref()
            && !self.transformer.seen.starts_with(prefix)
        {
            prefixes.load(&mut self.transformer, prefix);
        }
        self.first_token_at = None;
        let paragraph =
            |text: &str| text.trim_start().find("\n\n").map(|end| end + text.len() - text.trim_start().len());
        let mut completion = match prompt.purpose {
            Purpose::Generation | Purpose::Repair => self.query(&asked, prompt, stop)?,
            Purpose::Planning => self.prose(&asked, "1.", PLAN_TOKENS, paragraph, stop)?,
            _ => self.prose(&asked, "", PROSE_TOKENS, paragraph, stop)?,
        };
        completion.input_tokens = length as u64;
        let milliseconds = |from: Instant, to: Instant| (to - from).as_secs_f64() * 1e3;
        completion.timing = self.first_token_at.map(|first| Timing {
            reading_ms: milliseconds(started, first),
            writing_ms: milliseconds(first, Instant::now()),
        });
        self.prefixes.iter().for_each(|prefixes| prefixes.keep(&self.transformer, prefix));
        Ok(completion)
    }
}
