//! Each family's way of marking who speaks.

use sqlmend_model::Prompt;

/// A special token, and the text that follows it.
type Part = (&'static str, String);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Marking {
    ChatMl,
    Qwen3,
    SmolLm3,
    Llama3,
    Llama2,
}

impl Marking {
    pub fn of(architecture: &str, has_token: impl Fn(&str) -> bool) -> Self {
        if architecture == "smollm3" {
            Self::SmolLm3
        } else if has_token("<|im_start|>") && has_token("<think>") {
            Self::Qwen3
        } else if has_token("<|im_start|>") {
            Self::ChatMl
        } else if has_token("<|start_header_id|>") {
            Self::Llama3
        } else {
            Self::Llama2
        }
    }

    /// The conversation up to where the model's reply starts.
    pub fn parts(self, prompt: &Prompt) -> Vec<Part> {
        let Prompt { system, lessons, user, .. } = prompt;
        let mut parts = match self {
            Self::Llama2 => return vec![("<s>", format!("[INST] <<SYS>>\n{system}\n<</SYS>>\n\n{user} [/INST]"))],
            Self::Llama3 => [vec![("<|begin_of_text|>", String::new())], self.turn("system", system)].concat(),
            // Its own template leaves this turn open.
            Self::SmolLm3 => vec![(
                "<|im_start|>",
                format!("system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n{system}\n\n"),
            )],
            Self::ChatMl | Self::Qwen3 => self.turn("system", system),
        };
        for (question, reply) in lessons {
            parts.extend(self.turn("user", question));
            parts.extend(self.turn("assistant", reply));
        }
        parts.extend(self.turn("user", user));
        parts.extend(self.turn("assistant", ""));
        // The model ends its own turn.
        parts.pop();
        // An empty thought tells it to answer at once.
        if self == Self::Qwen3 {
            parts.extend([("<think>", "\n\n".into()), ("</think>", "\n\n".into())]);
        }
        parts
    }

    fn turn(self, role: &str, text: &str) -> Vec<Part> {
        match self {
            Self::Llama3 => vec![
                ("<|start_header_id|>", role.to_owned()),
                ("<|end_header_id|>", format!("\n\n{text}")),
                ("<|eot_id|>", String::new()),
            ],
            Self::SmolLm3 if role == "assistant" => vec![
                ("<|im_start|>", "assistant\n".into()),
                ("<think>", "\n\n".into()),
                ("</think>", format!("\n{text}")),
                ("<|im_end|>", "\n".into()),
            ],
            _ => vec![("<|im_start|>", format!("{role}\n{text}")), ("<|im_end|>", "\n".into())],
        }
    }
}

#[cfg(test)]
mod tests {
    use sqlmend_model::Purpose;

    use super::*;

    fn text_for(marking: Marking) -> String {
        let mut prompt = Prompt::new(Purpose::Generation, "S", "Q");
        prompt.lessons = vec![("q".into(), "a".into())];
        marking.parts(&prompt).into_iter().map(|(mark, text)| format!("{mark}{text}")).collect()
    }

    #[test]
    fn models_that_can_think_are_told_to_answer_at_once() {
        assert_eq!(
            text_for(Marking::SmolLm3),
            "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\nS\n\n\
             <|im_start|>user\nq<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\na<|im_end|>\n\
             <|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n"
        );
        assert!(text_for(Marking::Qwen3).ends_with("Q<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"));
        assert!(text_for(Marking::ChatMl).ends_with("Q<|im_end|>\n<|im_start|>assistant\n"));
    }
}
