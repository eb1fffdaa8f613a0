//! Writes a reply, always taking the likeliest token.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use sqlmend_model::{Completion, Ending, Prompt, Purpose};

use crate::Outcome;
use crate::transformer::Transformer;
use crate::vocabulary::Vocabulary;
use crate::weights::Weights;

/// Small enough that a cancellation is noticed within a second or two.
const TOKENS_A_READ: usize = 64;
const REPLY_TOKENS: usize = 400;
const REASON_TOKENS: usize = 48;
/// Checking this many guessed tokens costs little more than writing one, because the weights are read once.
const GUESSED_TOKENS: usize = 5;
const FENCE: &str = "```";

pub(crate) struct Generator {
    pub transformer: Transformer,
    pub vocabulary: Vocabulary,
}

fn likeliest(scores: &[f32]) -> u32 {
    scores.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(token, _)| token as u32)
}

/// What followed the last time that the text ended as it does now. Names and failed queries are mostly copied.
fn guess(tokens: &[u32]) -> &[u32] {
    let follows = |length: usize| {
        let ending = tokens.get(tokens.len().checked_sub(length)?..)?;
        let start = tokens[..tokens.len() - 1].windows(length).rposition(|window| window == ending)? + length;
        Some(&tokens[start..tokens.len().min(start + GUESSED_TOKENS.min(length + 1))])
    };
    (1..=4).rev().find_map(follows).unwrap_or_default()
}

/// Where the statement ends: at a fence, or at a semicolon outside quotes.
fn statement_end(text: &str) -> Option<usize> {
    let is_outside_quotes = |&at: &usize| text[..at].matches('\'').count().is_multiple_of(2);
    text.find(FENCE).or_else(|| text.match_indices(';').map(|(at, _)| at).find(is_outside_quotes))
}

impl Generator {
    pub fn open(file: &Path) -> Outcome<Self> {
        let weights = Weights::open(file)?;
        Ok(Self { transformer: Transformer::load(&weights)?, vocabulary: Vocabulary::load(&weights, file)? })
    }

    /// Makes the cache hold all but the last of the tokens, reading only what it does not hold already.
    fn catch_up(&mut self, tokens: &[u32], stop: &AtomicBool) -> Outcome<()> {
        let known = &tokens[..tokens.len().saturating_sub(1)];
        let shared = known.iter().zip(&self.transformer.seen).take_while(|(a, b)| a == b).count();
        self.transformer.truncate(shared);
        for part in known[shared..].chunks(TOKENS_A_READ) {
            if stop.load(Ordering::Relaxed) {
                break;
            }
            self.transformer.read(part, 0)?;
        }
        if stop.load(Ordering::Relaxed) { Err("cancelled".into()) } else { Ok(()) }
    }

    /// Continues the tokens until `end` finds the end in the new text. Also says whether it got there.
    fn write(
        &mut self,
        tokens: &mut Vec<u32>,
        limit: usize,
        end: fn(&str) -> Option<usize>,
        stop: &AtomicBool,
    ) -> Outcome<(String, bool)> {
        let (start, mut text) = (tokens.len(), String::new());
        while tokens.len() - start < limit {
            self.catch_up(tokens, stop)?;
            let guessed = guess(tokens).to_vec();
            let input = [&tokens[tokens.len() - 1..], &guessed].concat();
            for (index, scores) in self.transformer.read(&input, input.len())?.iter().enumerate() {
                let token = likeliest(scores);
                if self.vocabulary.endings.contains(&token) {
                    return Ok((text, true));
                }
                tokens.push(token);
                text = self.vocabulary.decode(&tokens[start..])?;
                if let Some(end) = end(&text) {
                    return Ok((text[..end].to_owned(), true));
                }
                if guessed.get(index) != Some(&token) {
                    break;
                }
            }
        }
        Ok((text, false))
    }

    pub fn complete(&mut self, prompt: &Prompt, stop: &AtomicBool) -> Outcome<Completion> {
        let mut tokens = self.vocabulary.conversation(prompt)?;
        let (length, window) = (tokens.len(), self.transformer.window);
        if length + REPLY_TOKENS + 2 * REASON_TOKENS > window {
            return Err(format!(
                "the prompt has {length} tokens, too many for its window of {window}; lower `context_characters`"
            )
            .into());
        }
        let (text, finished) = if prompt.purpose == Purpose::Interpretation {
            self.write(&mut tokens, REPLY_TOKENS / 2, |text| text.trim_start().find("\n\n"), stop)?
        } else {
            // A small model keeps to the form best when its reply is begun for it.
            let opening = format!("{FENCE}sql\n");
            tokens.extend(self.vocabulary.encode(&opening)?);
            let (sql, finished) = self.write(&mut tokens, REPLY_TOKENS, statement_end, stop)?;
            let mut text = format!("{opening}{}", sql.trim_end());
            if finished {
                text += &format!("\n{FENCE}");
            }
            if finished && prompt.purpose == Purpose::Repair {
                text += "\nReason:";
                tokens.truncate(length);
                tokens.extend(self.vocabulary.encode(&text)?);
                text += &self
                    .write(&mut tokens, REASON_TOKENS, |text| text.find('\n').or_else(|| text.find(". ")), stop)?
                    .0;
            }
            (text, finished)
        };
        let mut completion = Completion::new(text, if finished { Ending::Complete } else { Ending::CutOff });
        (completion.input_tokens, completion.output_tokens) = (length as u64, (tokens.len() - length) as u64);
        Ok(completion)
    }
}
