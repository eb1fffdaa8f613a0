use super::Rule;
pub(super) const RULE: Rule = rule! {
    /// Draft.
    name: "question-shape", when: Answered, check: |_| Vec::new()
};
