//! Expressions that are true or false.

use sqlmend_catalog::Type;
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::{Sentence, sentence};

use crate::explainer::Explainer;

const VALUES_LISTED: usize = 12;

fn is_bare_day(node: &Node) -> bool {
    node.text().is_some_and(|text| text.len() == 10 && sqlmend_sql::dates::plain(text).is_some())
}

impl Explainer<'_> {
    /// A stored code is given by its label, and a day beside a time as the moment that it stands for.
    pub fn compared_value(&self, subject: &Node, value: &Node) -> Sentence {
        let code = value.text().unwrap_or(value.span.of(self.sql));
        match self.tree.base(subject).filter(|_| value.is_literal()).and_then(|column| self.label(column, code)) {
            Some(label) => Sentence::verbatim(format!("“{label}”")),
            None if subject.ty == Type::Timestamp && is_bare_day(value) => sentence!("the start of {}", code),
            None => self.operand(value),
        }
    }

    /// SQL drops a row with no value from `<>` and its kin, which few readers expect.
    fn present_and(&self, subject: &Node, condition: Sentence) -> Sentence {
        let may_be_missing = self.tree.base(subject).is_some_and(|column| self.catalog.column(column).nullable);
        if may_be_missing { sentence!("{} (and is not missing)", condition) } else { condition }
    }

    fn comparison(&self, left: &Node, comparison: Comparison, right: &Node) -> Sentence {
        if left.is_literal() && !right.is_literal() {
            return self.comparison(right, comparison.flipped(), left);
        }
        let subject = self.operand(left);
        let value = self.compared_value(left, right);
        let is_time = left.ty.is_dated() || right.ty.is_dated() || is_bare_day(right);
        match (comparison, is_time) {
            (Comparison::Equal, _) => sentence!("{} is {}", subject, value),
            (Comparison::NotEqual, _) => self.present_and(left, sentence!("{} is not {}", subject, value)),
            (Comparison::Less, true) => sentence!("{} is before {}", subject, value),
            (Comparison::LessOrEqual, true) => sentence!("{} is no later than {}", subject, value),
            (Comparison::Greater, true) => sentence!("{} is after {}", subject, value),
            (Comparison::GreaterOrEqual, true) => sentence!("{} is no earlier than {}", subject, value),
            (Comparison::Less, false) => sentence!("{} is less than {}", subject, value),
            (Comparison::LessOrEqual, false) => sentence!("{} is at most {}", subject, value),
            (Comparison::Greater, false) => sentence!("{} is more than {}", subject, value),
            (Comparison::GreaterOrEqual, false) => sentence!("{} is at least {}", subject, value),
        }
    }

    fn membership(&self, subject: &Node, list: &[Node], is_negated: bool) -> Sentence {
        let mut values: Vec<Sentence> =
            list.iter().take(VALUES_LISTED).map(|value| self.compared_value(subject, value)).collect();
        if list.len() > VALUES_LISTED {
            values.push(sentence!("{} more", list.len() - VALUES_LISTED));
        }
        let values = Sentence::any_of(values);
        if is_negated {
            return self.present_and(subject, sentence!("{} is not {}", self.operand(subject), values));
        }
        sentence!("{} is {}", self.operand(subject), values)
    }

    fn likeness(&self, subject: &Node, pattern: &Node) -> Sentence {
        let name = self.operand(subject);
        let text = pattern.text().unwrap_or("_");
        let fixed = text.trim_matches('%');
        match (text.starts_with('%'), text.ends_with('%')) {
            _ if fixed.contains(['%', '_']) => sentence!("{} fits the pattern {}", name, self.value(pattern)),
            (true, true) => sentence!("{} contains “{}”", name, fixed),
            (false, true) => sentence!("{} starts with “{}”", name, fixed),
            (true, false) => sentence!("{} ends with “{}”", name, fixed),
            (false, false) => sentence!("{} is {}", name, self.value(pattern)),
        }
    }

    fn part(&self, node: &Node) -> Sentence {
        let is_list = matches!(node.bare().op, Op::And | Op::Or);
        if is_list { sentence!("({})", self.condition(node)) } else { self.condition(node) }
    }

    pub fn all_hold<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>) -> Sentence {
        Sentence::joined(nodes.into_iter().map(|node| self.part(node)), sentence!(", and "))
    }

    /// Those that the resolver does not tell apart, by the words around their operands.
    pub fn other_condition(&self, outline: &str, operands: &[Node]) -> Option<Sentence> {
        let first = self.operand(operands.first()?);
        let second = || Some(self.compared_value(&operands[0], operands.get(1)?));
        Some(match outline {
            "_ is true" => sentence!("{} is true", first),
            "_ is false" => sentence!("{} is false (and is not missing)", first),
            "_ is not true" => sentence!("{} is false or missing", first),
            "_ is not false" => sentence!("{} is true or missing", first),
            "_ is distinct from _" | "_ is not _" => sentence!("{} is missing, or is not {}", first, second()?),
            "_ is not distinct from _" | "_ <=> _" | "_ is _" => sentence!("{} is {}", first, second()?),
            "_ ~ _" | "_ ~* _" | "_ regexp _" | "_ rlike _" | "_ glob _" | "_ similar to _" => {
                sentence!("{} fits the pattern {}", first, second()?)
            }
            "_ = any ( _ )" | "_ = any _" => sentence!("{} is among {}", first, second()?),
            "_ @> _" | "_ ? _" => sentence!("{} includes {}", first, second()?),
            "_ && _" => sentence!("{} shares something with {}", first, second()?),
            _ => return None,
        })
    }

    pub fn plain_condition(&self, node: &Node) -> Option<Sentence> {
        let negated_if =
            |is_negated: bool, words| if is_negated { sentence!("it is not so that {}", words) } else { words };
        Some(match (&node.op, &node.children[..]) {
            (Op::And, parts) => self.all_hold(parts),
            (Op::Or | Op::Pipes, parts) => {
                Sentence::joined(parts.iter().map(|part| self.part(part)), sentence!(", or "))
            }
            (Op::Not, [inner]) if inner.slot().is_some() => {
                sentence!("{} is false (and is not missing)", self.value(inner))
            }
            (Op::Not, [inner]) => {
                let may_be_missing = |part: &Node| {
                    part.reference()
                        .and(self.tree.base(part))
                        .is_some_and(|column| self.catalog.column(column).nullable)
                };
                let tested = inner.walk_while(|part| !matches!(part.op, Op::IsNull { .. } | Op::Call(_)));
                let words = negated_if(true, self.part(inner));
                if { tested }.any(may_be_missing) {
                    sentence!("{} (a row where a missing value leaves that open is left out)", words)
                } else {
                    words
                }
            }
            (Op::Compare(comparison), [left, right]) => self.comparison(left, *comparison, right),
            (Op::IsNull { negated: false }, [inner]) => sentence!("{} is missing", self.operand(inner)),
            (Op::IsNull { negated: true }, [inner]) => sentence!("{} has a value", self.operand(inner)),
            (Op::Between { negated }, [subject, low, high]) => {
                let low = self.compared_value(subject, low);
                let high = self.compared_value(subject, high);
                negated_if(*negated, sentence!("{} is from {} through {}", self.operand(subject), low, high))
            }
            (Op::InList { negated }, [subject, list @ ..]) => self.membership(subject, list, *negated),
            (Op::InQuery { negated, query }, [subject]) => {
                let list = sentence!("({})", self.inline_query(*query));
                match negated {
                    true => sentence!("{} is not among {}, which must all have a value", self.operand(subject), list),
                    false => sentence!("{} is among {}", self.operand(subject), list),
                }
            }
            (Op::Like { negated, .. }, [subject, pattern, ..]) => negated_if(*negated, self.likeness(subject, pattern)),
            (Op::Exists(query), _) => {
                let is_negated = node.span.of(self.sql).get(..3).is_some_and(|word| word.eq_ignore_ascii_case("not"));
                let rows = match self.tree.only_select(*query) {
                    Some(select) if !self.tree.is_aggregated(select) => {
                        self.within(select, || self.inline_rows(select))
                    }
                    _ => self.inline_query(*query),
                };
                if is_negated { sentence!("there are no ({})", rows) } else { sentence!("there are some ({})", rows) }
            }
            (Op::Other, operands) => return self.other_condition(&self.outline_of(node), operands),
            _ => return None,
        })
    }

    pub fn condition(&self, node: &Node) -> Sentence {
        let node = self.tree.unaliased(node);
        self.plain_condition(node).unwrap_or_else(|| sentence!("{} is true", self.value(node)))
    }
}
