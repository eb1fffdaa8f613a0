//! Writes text token by token, always taking the likeliest, and able to go back.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::Outcome;
use crate::generate::Generator;
use crate::kernel::FEW_TOKENS;
use crate::kernel::lanes::softmax;

/// Checking guessed tokens costs little more than writing one, because the weights are read once.
const GUESSED_TOKENS: usize = 15;

/// A reply in the making.
pub(crate) struct Writer<'a> {
    pub generator: &'a mut Generator,
    /// The prompt, then the reply.
    pub tokens: Vec<u32>,
    pub start: usize,
    pub text: String,
    /// For each token of the reply. One that was forced on the model has none.
    pub choices: Vec<Option<Choice>>,
    /// Tokens written, including those that were taken back.
    pub written: usize,
    stop: &'a AtomicBool,
}

/// How sure the model was of a token, and what it would have written instead.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub chance: f32,
    pub rival: u32,
    pub rival_chance: f32,
}

fn likeliest(mut scores: Vec<f32>) -> (u32, Choice) {
    softmax(&mut scores);
    let mut first = (0, f32::MIN);
    let mut second = (0, f32::MIN);
    for candidate in (0..).zip(scores) {
        if candidate.1 > first.1 {
            second = first;
            first = candidate;
        } else if candidate.1 > second.1 {
            second = candidate;
        }
    }
    (first.0, Choice { chance: first.1, rival: second.0, rival_chance: second.1 })
}

/// What followed the last time that `seen` read as the text now ends. The longer the match, the more is guessed.
fn guess<'a>(tokens: &[u32], seen: &'a [u32]) -> Option<(usize, &'a [u32])> {
    let follows = |length: usize| {
        let ending = tokens.get(tokens.len().checked_sub(length)?..)?;
        let start = seen[..seen.len().checked_sub(1)?].windows(length).rposition(|window| window == ending)? + length;
        let count = if length > FEW_TOKENS { GUESSED_TOKENS } else { length.min(FEW_TOKENS - 1) };
        Some((length, &seen[start..seen.len().min(start + count)]))
    };
    [14, 6, 3, 2, 1].into_iter().find_map(follows)
}

impl<'a> Writer<'a> {
    pub fn new(generator: &'a mut Generator, tokens: Vec<u32>, stop: &'a AtomicBool) -> Self {
        Self { generator, start: tokens.len(), tokens, text: String::new(), choices: Vec::new(), written: 0, stop }
    }

    /// Reads the tokens that the cache lacks, all but the last few. Those it gives, to be read with the next step.
    fn catch_up(&mut self) -> Outcome<Vec<u32>> {
        let known = &self.tokens[..self.tokens.len().saturating_sub(1)];
        let transformer = &mut self.generator.transformer;
        let shared = known.iter().zip(&transformer.seen).take_while(|(a, b)| a == b).count();
        transformer.truncate(shared);
        for part in known[shared..]
            .chunks_exact(crate::kernel::tokens_a_read())
            .take_while(|_| !self.stop.load(Ordering::Relaxed))
        {
            transformer.read(part, 0)?;
        }
        if self.stop.load(Ordering::Relaxed) {
            Err("cancelled".into())
        } else {
            Ok(self.tokens[transformer.seen.len()..].to_vec())
        }
    }

    /// Every token's score as the next.
    pub fn scores(&mut self) -> Outcome<Vec<f32>> {
        let unread = self.catch_up()?;
        Ok(self.generator.transformer.read(&unread, 1)?.concat())
    }

    pub fn push(&mut self, token: u32, choice: Option<Choice>) -> Outcome<()> {
        self.tokens.push(token);
        self.choices.push(choice);
        self.written += 1;
        self.text = self.generator.vocabulary.decode(&self.tokens[self.start..])?;
        Ok(())
    }

    /// Keeps this many tokens of the reply.
    pub fn keep(&mut self, count: usize) -> Outcome<()> {
        self.tokens.truncate(self.start + count);
        self.choices.truncate(count);
        self.text = self.generator.vocabulary.decode(&self.tokens[self.start..])?;
        Ok(())
    }

    /// Writes until the model ends its turn or `is_done` says so of the text. False if it ran into the limit instead.
    pub fn write(&mut self, limit: usize, is_done: impl Fn(&str) -> bool) -> Outcome<bool> {
        while self.choices.len() < limit {
            let unread = self.catch_up()?;
            // Names and failed queries are mostly copied from the prompt, and a second try from the first.
            let guesses = [&self.tokens, &self.generator.last_reply].map(|seen| guess(&self.tokens, seen));
            let guessed = guesses
                .into_iter()
                .flatten()
                .max_by_key(|(length, _)| *length)
                .map_or(Vec::new(), |(_, next)| next.to_vec());
            let input = [&unread[..], &guessed].concat();
            for (index, scores) in self.generator.transformer.read(&input, guessed.len() + 1)?.into_iter().enumerate() {
                self.generator.first_token_at.get_or_insert_with(Instant::now);
                let (token, choice) = likeliest(scores);
                if self.generator.vocabulary.endings.contains(&token) {
                    return Ok(true);
                }
                self.push(token, Some(choice))?;
                if is_done(&self.text) {
                    return Ok(true);
                }
                if guessed.get(index) != Some(&token) {
                    break;
                }
            }
        }
        Ok(false)
    }

    /// Lets later guesses draw on what has been written.
    pub fn remember(&mut self) {
        self.generator.last_reply = self.tokens[self.start.saturating_sub(16)..].to_vec();
    }
}
