//! Expressions that give a value.

use sqlmend_catalog::Type;
use sqlmend_sql::node::{Arithmetic, Binding, Node, Op};
use sqlmend_sql::{Sentence, Span, sentence};

use crate::explainer::Explainer;
use crate::names::plain;

/// Of days, hours and so on, however the engine spells it.
pub(crate) fn time_unit(name: &str) -> Option<Sentence> {
    Some(match name.to_lowercase().trim_end_matches('s') {
        "year" => sentence!("year"),
        "isoyear" => sentence!("year of the ISO week"),
        "quarter" => sentence!("quarter"),
        "month" | "mon" => sentence!("month"),
        "week" | "weekofyear" => sentence!("week"),
        "day" | "dayofmonth" => sentence!("day"),
        "dow" | "isodow" | "dayofweek" | "weekday" | "dayname" => sentence!("day of the week"),
        "doy" | "dayofyear" => sentence!("day of the year"),
        "hour" => sentence!("hour"),
        "minute" => sentence!("minute"),
        "second" => sentence!("second"),
        _ => return None,
    })
}

impl Explainer<'_> {
    pub fn values<'n>(&self, nodes: impl IntoIterator<Item = &'n Node>) -> Sentence {
        Sentence::all_of(nodes.into_iter().map(|node| self.value(node)))
    }

    /// In brackets, where its own words could run into those around it.
    pub fn operand(&self, node: &Node) -> Sentence {
        let inner = self.tree.unaliased(node);
        let is_compound = matches!(inner.op, Op::Arithmetic(_) | Op::Case { .. } | Op::And | Op::Or | Op::Compare(_))
            || inner.call().is_some_and(|call| call.filtered || call.windowed);
        if is_compound { sentence!("({})", self.value(node)) } else { self.value(node) }
    }

    fn arithmetic(&self, node: &Node, sign: Arithmetic, left: &Node, right: &Node) -> Sentence {
        // Queries multiply by one only to keep a fraction.
        match (sign, left.number(), right.number()) {
            (Arithmetic::Multiply, Some(1.0), _) => return self.operand(right),
            (Arithmetic::Multiply, _, Some(1.0)) => return self.operand(left),
            _ => {}
        }
        let is_product = |sign| matches!(sign, Arithmetic::Multiply | Arithmetic::Divide);
        let goes_on = matches!(left.op, Op::Arithmetic(own) if is_product(own) == is_product(sign));
        let first = if goes_on { self.value(left) } else { self.operand(left) };
        let second = self.operand(right);
        match sign {
            Arithmetic::Add => sentence!("{} plus {}", first, second),
            Arithmetic::Subtract => sentence!("{} minus {}", first, second),
            Arithmetic::Multiply => sentence!("{} times {}", first, second),
            Arithmetic::Divide if node.ty == Type::Integer => {
                sentence!("{} divided by {}, with the fraction dropped", first, second)
            }
            Arithmetic::Divide => sentence!("{} divided by {}", first, second),
            Arithmetic::Remainder => sentence!("the remainder of {} divided by {}", first, second),
        }
    }

    fn cases(&self, children: &[Node], has_operand: bool) -> Sentence {
        let (subject, branches) = children.split_at(usize::from(has_operand));
        let branch = |pair: &[Node]| match (pair, subject.first()) {
            ([when, then], Some(subject)) => {
                let test = sentence!("{} is {}", self.value(subject), self.compared_value(subject, when));
                sentence!("{} if {}", self.value(then), test)
            }
            ([when, then], None) => sentence!("{} if {}", self.value(then), self.condition(when)),
            _ => sentence!("otherwise {}", self.value(&pair[0])),
        };
        Sentence::joined(branches.chunks(2).map(branch), sentence!("; "))
    }

    fn cast(&self, node: &Node, inner: &Node, target: &str) -> Sentence {
        match (inner.text(), node.ty) {
            (Some(text), ty) if ty.is_dated() => Sentence::verbatim(text),
            (Some(text), _) if target == "interval" => Sentence::verbatim(text),
            (_, Type::Date) if inner.ty != Type::Date && !inner.bare().calls(&["date_trunc"]) => {
                sentence!("the day of {}", self.operand(inner))
            }
            (_, Type::Integer) if inner.ty != Type::Integer => sentence!("{} as a whole number", self.operand(inner)),
            (_, ty) if ty.is_number() && !inner.ty.is_number() => sentence!("{} as a number", self.operand(inner)),
            (_, Type::Text) if inner.ty != Type::Text => sentence!("{} as text", self.operand(inner)),
            _ => self.operand(inner),
        }
    }

    /// The words and signs around a node's children, such as `_ at time zone _`.
    pub fn outline_of(&self, node: &Node) -> String {
        let mut outline = String::new();
        let mut copied = node.span.start;
        for child in &node.children {
            outline += self.sql.get(copied..child.span.start).unwrap_or("?");
            outline += " _ ";
            copied = child.span.end;
        }
        outline += self.sql.get(copied..node.span.end).unwrap_or("?");
        outline.to_lowercase().replace('(', " ( ").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The forms that the resolver does not tell apart.
    fn other(&self, node: &Node) -> Option<Sentence> {
        let outline = self.outline_of(node);
        Some(match (outline.as_str(), &node.children[..]) {
            ("_ at time zone _", [time, zone]) => {
                sentence!("{} in the time zone {}", self.operand(time), self.value(zone))
            }
            ("_ -> _" | "_ ->> _" | "_ #> _" | "_ #>> _", [document, key]) => {
                sentence!("the entry {} of {}", self.value(key), self.value(document))
            }
            ("_ div _", [left, right]) => {
                sentence!("{} divided by {}, with the fraction dropped", self.operand(left), self.operand(right))
            }
            ("+ _", [only]) => self.value(only),
            ("( _ , _ )" | "( _ , _ , _ )" | "array[ _ ]" | "array[ _ , _ ]", parts) => self.values(parts),
            (_, parts) if outline.contains('(') && !outline.starts_with('_') => {
                return self.function(outline.split(' ').next()?, parts);
            }
            _ => return self.other_condition(&outline, &node.children),
        })
    }

    fn reference(&self, binding: &Binding, name: &str, span: Span) -> Sentence {
        match binding {
            Binding::Slot(slot) => self.slot_name(*slot),
            Binding::Item(select, index) => self.value(&self.tree.select(*select).items[*index].node),
            Binding::WholeRow(source) => self.row_name(*source),
            Binding::Opaque | Binding::Ambiguous(_) => Sentence::verbatim(plain(name)),
            Binding::Missing => self.unworded(span),
        }
    }

    /// Each engine has its own long way to a period's first day, and the request says what it is for.
    fn compiled_period(&self, node: &Node) -> Option<Sentence> {
        let grain = self.subject.compiled?.request.grain?;
        let mut items = self.tree.selects.iter().flat_map(|select| &select.items);
        let is_period =
            items.any(|item| item.alias == Some(grain.word().english()) && item.node.same_as(node, self.sql));
        if !is_period {
            return None;
        }
        let time = node.walk().skip(1).find(|part| self.tree.base(part).is_some())?;
        Some(sentence!("the {} of {}", grain.word(), self.value(time)))
    }

    pub fn value(&self, node: &Node) -> Sentence {
        if !self.has_room_for_a_phrase() {
            return self.unworded(Span::new(0, self.sql.len()));
        }
        let node = node.bare();
        if let Some(period) = self.compiled_period(node) {
            return period;
        }
        let worded = match (&node.op, &node.children[..]) {
            (Op::Column(reference), _) => Some(self.reference(&reference.binding, &reference.name.text, node.span)),
            (Op::Position(select, index), _) => {
                self.tree.select(*select).items.get(*index).map(|item| self.value(&item.node))
            }
            (Op::Star(..), _) => Some(sentence!("every column")),
            (Op::Text(text), _) if sqlmend_sql::dates::plain(text).is_some() => Some(Sentence::verbatim(text)),
            (Op::Text(text), _) if text.parse::<f64>().is_ok() => Some(sentence!("the text “{}”", text)),
            (Op::Text(text), _) => Some(Sentence::verbatim(format!("“{text}”"))),
            (Op::Number(digits), _) => Some(Sentence::verbatim(digits.strip_suffix(".0").unwrap_or(digits))),
            (Op::Boolean(truth), _) => Some(if *truth { sentence!("true") } else { sentence!("false") }),
            (Op::Null, _) => Some(sentence!("no value")),
            (Op::Negate, [inner]) if inner.number().is_some() => Some(Sentence::verbatim(node.span.of(self.sql))),
            (Op::Negate, [inner]) => Some(sentence!("the negative of {}", self.operand(inner))),
            (Op::Arithmetic(sign), [left, right]) => Some(self.arithmetic(node, *sign, left, right)),
            (Op::Pipes, parts) if !self.catalog.dialect.pipes_mean_or() => self.function("concat", parts),
            (Op::Call(call), _) => self.call(node, call),
            (Op::Cast { target, .. }, [inner]) => Some(self.cast(node, inner, target)),
            (Op::Case { operand }, children) => Some(self.cases(children, *operand)),
            (Op::Subquery(query), _) => Some(sentence!("({})", self.inline_query(*query))),
            (Op::Interval(unit), [length]) => Some(self.length_of_time(length, unit.as_deref())),
            (Op::Extract(part), [time]) => self.part_of_time(part, time),
            (Op::Fields(fields), [list, place]) if fields.is_empty() => {
                Some(sentence!("the entry {} of {}", self.value(place), self.value(list)))
            }
            (Op::Fields(fields), [whole]) if !fields.is_empty() => {
                let path: Vec<&str> = fields.iter().map(|field| field.text.as_str()).collect();
                Some(sentence!("the entry {} of {}", format!("“{}”", path.join(".")), self.value(whole)))
            }
            (Op::Other, _) => self.other(node),
            _ => self.plain_condition(node).map(|condition| sentence!("whether {}", condition)),
        };
        worded.unwrap_or_else(|| self.unworded(node.span))
    }

    fn length_of_time(&self, length: &Node, unit: Option<&str>) -> Sentence {
        let written = format!("{} {}", length.text().unwrap_or(length.span.of(self.sql)), unit.unwrap_or_default());
        match written.split_whitespace().collect::<Vec<_>>()[..] {
            [count, unit] if let Some(unit) = time_unit(unit) => sentence!("{} {}(s)", count, unit),
            _ => Sentence::verbatim(written.trim()),
        }
    }

    pub fn part_of_time(&self, part: &str, time: &Node) -> Option<Sentence> {
        if part.eq_ignore_ascii_case("epoch") {
            return Some(sentence!("{} in seconds", self.operand(time)));
        }
        Some(sentence!("the {} part of {}", time_unit(part)?, self.operand(time)))
    }
}
