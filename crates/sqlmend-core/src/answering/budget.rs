//! What a request may still spend: time, probes, rounds of rules, and calls to a model.

use std::time::Duration;

use tokio::sync::watch;

use crate::clock::Clock;
use crate::{Settings, Usage};

const MAX_RULE_ROUNDS: usize = 12;

pub(super) struct Budget {
    pub clock: Clock,
    pub probe_time_left: Duration,
    pub usage: Usage,
    /// What an earlier run of this record, or an earlier candidate, used.
    pub usage_before: Usage,
    /// With high effort, the calls that all the candidates may make together.
    pub call_limit: Option<u32>,
    pub rule_rounds: usize,
}

pub(super) fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1_000.0
}

impl Budget {
    pub fn start(settings: &Settings, cancelled: watch::Receiver<bool>) -> Self {
        Self {
            clock: Clock::start(settings.deadline, cancelled),
            probe_time_left: settings.probe_budget,
            usage: Usage::default(),
            usage_before: Usage::default(),
            call_limit: None,
            rule_rounds: 0,
        }
    }

    pub fn renew_for_next_candidate(&mut self, settings: &Settings) {
        self.usage_before = self.usage;
        self.rule_rounds = 0;
        self.probe_time_left = settings.probe_budget;
    }

    pub fn allows_rule_round(&self) -> bool {
        self.rule_rounds < MAX_RULE_ROUNDS
    }

    /// Counts what was used after `since`. A first draft that no model wrote takes one of the attempts too.
    pub fn allows_model_call(&self, settings: &Settings, since: Usage, first_draft_was_given: bool) -> bool {
        let attempts = (self.usage.model_calls - since.model_calls) as usize + usize::from(first_draft_was_given);
        let tokens = self.usage.input_tokens + self.usage.output_tokens - since.input_tokens - since.output_tokens;
        self.call_limit.is_none_or(|limit| self.usage.model_calls < limit)
            && attempts < settings.max_attempts
            && tokens < settings.max_tokens
    }
}
