use super::Rule;
pub(super) const RULE: Rule = rule! {
    /// Draft.
    name: "unused-value", when: Answered, check: |_| Vec::new()
};
