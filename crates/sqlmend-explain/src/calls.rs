//! Aggregates, windows and functions.

use sqlmend_sql::node::{Call, Node, Op};
use sqlmend_sql::tree::Ordering;
use sqlmend_sql::{Sentence, sentence};

use crate::explainer::Explainer;
use crate::values::time_unit;

/// What a date is cut down to, where its format is a usual one.
fn period_of_format(format: &str) -> Option<Sentence> {
    Some(match format {
        "%Y" | "YYYY" => sentence!("year"),
        "%Y-%m" | "%Y%m" | "%Y-%m-01" | "YYYY-MM" | "YYYYMM" => sentence!("year and month"),
        "%m" | "MM" | "%M" | "Month" => sentence!("month"),
        "%Y-%m-%d" | "YYYY-MM-DD" => sentence!("date"),
        "%d" | "DD" => sentence!("day"),
        "%w" | "Day" => sentence!("day of the week"),
        "%H" | "HH24" => sentence!("hour"),
        _ => return None,
    })
}

impl Explainer<'_> {
    fn count_of_rows(&self) -> Sentence {
        match self.current.get().map(|select| &self.tree.select(select).sources[..]) {
            Some(&[only]) if self.tree.source(only).table().is_some() => {
                sentence!("the number of {}", self.source_name(only))
            }
            _ => sentence!("the number of rows"),
        }
    }

    fn aggregate(&self, call: &Call, arguments: &[Node]) -> Option<Sentence> {
        let counts_rows = arguments.first().is_none_or(|first| first.is_literal() || matches!(first.op, Op::Star(..)));
        if call.name == "count" && counts_rows {
            return Some(self.count_of_rows());
        }
        let first = self.operand(arguments.first()?);
        let taken = if call.distinct { sentence!("the different values of {}", first) } else { first.clone() };
        Some(match call.name.as_str() {
            "count" if call.distinct => sentence!("the number of different values of {}", self.values(arguments)),
            "count" => sentence!("the number of rows in which {} has a value", first),
            "count_if" => sentence!("the number of rows in which {}", self.condition(&arguments[0])),
            "sum" | "total" => sentence!("the sum of {}", taken),
            "avg" => sentence!("the average of {}", taken),
            "min" if arguments.len() == 1 => sentence!("the lowest {}", first),
            "max" if arguments.len() == 1 => sentence!("the highest {}", first),
            "median" => sentence!("the median of {}", taken),
            "stddev" | "stddev_samp" | "stddev_pop" => sentence!("the standard deviation of {}", taken),
            "variance" | "var_samp" | "var_pop" => sentence!("the variance of {}", taken),
            "group_concat" | "string_agg" | "array_agg" | "listagg" => sentence!("a list of {}", taken),
            "bool_or" => sentence!("whether in any row {}", self.condition(&arguments[0])),
            "bool_and" | "every" => sentence!("whether in every row {}", self.condition(&arguments[0])),
            "any_value" | "arbitrary" => sentence!("any one {}", first),
            _ => return None,
        })
    }

    fn window_function(&self, call: &Call, arguments: &[Node]) -> Option<Sentence> {
        let steps = || arguments.get(1).map_or(Sentence::verbatim("1"), |steps| self.value(steps));
        Some(match (call.name.as_str(), arguments.first()) {
            ("row_number", _) => sentence!("the row's place"),
            ("rank", _) => sentence!("the row's rank, which equal rows share"),
            ("dense_rank", _) => sentence!("the row's rank among the different values"),
            ("percent_rank" | "cume_dist", _) => sentence!("the row's rank as a fraction"),
            ("ntile", Some(count)) => sentence!("which of {} equal bands the row is in", self.value(count)),
            ("lag", Some(value)) => sentence!("{} from {} row(s) earlier", self.operand(value), steps()),
            ("lead", Some(value)) => sentence!("{} from {} row(s) later", self.operand(value), steps()),
            ("first_value", Some(value)) => sentence!("the first {}", self.operand(value)),
            ("last_value", Some(value)) => sentence!("the last {}", self.operand(value)),
            _ => return None,
        })
    }

    pub fn sorting(&self, keys: &[Ordering]) -> Sentence {
        let key = |ordering: &Ordering| match ordering.descending {
            true => sentence!("{} (highest first)", self.value(&ordering.node)),
            false => sentence!("{} (lowest first)", self.value(&ordering.node)),
        };
        Sentence::joined(keys.iter().map(key), sentence!(", then "))
    }

    /// The resolver keeps a window's keys without their directions.
    fn window_ordering(&self, key: &Node) -> Ordering {
        let after = self.sql[key.span.end..].trim_start();
        let descending = after.get(..4).is_some_and(|word| word.eq_ignore_ascii_case("desc"));
        Ordering { node: key.clone(), descending, nulls_first: None }
    }

    fn frame(&self, node: &Node, call: &Call) -> Option<Sentence> {
        let last_key = node.window_order().last()?;
        if !node.window()?.has_frame {
            let is_cut_off = sqlmend_sql::functions::is_aggregate(self.catalog.dialect, &call.name, call.arguments)
                || call.name == "last_value";
            return is_cut_off.then(|| sentence!("from the first row up to this one"));
        }
        let span = sqlmend_sql::Span::new(last_key.span.end, node.span.end - 1);
        let written = span.of(self.sql).to_lowercase();
        let is_filler = |word: &&str| ["asc", "desc", "rows", "between", "and"].contains(word);
        Some(match written.split_whitespace().filter(|word| !is_filler(word)).collect::<Vec<_>>()[..] {
            ["unbounded", "preceding"] | ["unbounded", "preceding", "current", "row"] => {
                sentence!("from the first row up to this one")
            }
            ["unbounded", "preceding", "unbounded", "following"] => sentence!("over all the rows"),
            [count, "preceding"] | [count, "preceding", "current", "row"] => {
                sentence!("over this row and the {} before it", count)
            }
            _ => self.unworded(span),
        })
    }

    fn over_window(&self, node: &Node, call: &Call, words: Sentence, first_key: usize) -> Option<Sentence> {
        let partition = node.children.get(first_key..call.window.as_ref()?.order.start)?;
        let order: Vec<Ordering> = node.window_order().iter().map(|key| self.window_ordering(key)).collect();
        let mut parts = vec![words];
        if !partition.is_empty() {
            parts.push(sentence!("among rows with the same {}", self.values(partition)));
        } else if order.is_empty() {
            parts.push(sentence!("over all the rows, and so the same in each"));
        }
        if !order.is_empty() {
            parts.push(sentence!("sorted by {}", self.sorting(&order)));
        }
        parts.extend(self.frame(node, call));
        Some(Sentence::joined(parts, sentence!(", ")))
    }

    pub fn call(&self, node: &Node, call: &Call) -> Option<Sentence> {
        if call.skips_nulls {
            return None;
        }
        let arguments = node.arguments();
        let rest = &node.children[arguments.len()..];
        if let ("percentile_cont" | "percentile_disc", [share], [value]) = (call.name.as_str(), arguments, rest) {
            if share.number() == Some(0.5) {
                return Some(sentence!("the median of {}", self.operand(value)));
            }
            return Some(sentence!(
                "the value of {} that a share of {} of the rows lie below",
                self.operand(value),
                self.value(share)
            ));
        }
        if !call.aggregate && !call.windowed {
            return self.function(&call.name, arguments);
        }
        let mut words = self.aggregate(call, arguments).or_else(|| self.window_function(call, arguments))?;
        if let ("lag" | "lead", [_, _, default]) = (call.name.as_str(), arguments) {
            words = sentence!("{} (or {} if there is no such row)", words, self.value(default));
        }
        if call.filtered {
            let filter = if call.windowed { rest.first() } else { rest.last() };
            words = sentence!("{}, taking only rows where {}", words, self.condition(filter?));
        }
        if call.windowed {
            self.over_window(node, call, words, arguments.len() + usize::from(call.filtered))
        } else {
            Some(words)
        }
    }

    fn formatted_time(&self, time: &Node, format: &Node) -> Sentence {
        match format.text().and_then(period_of_format) {
            Some(period) => sentence!("the {} of {}", period, self.operand(time)),
            None => sentence!("{} written in the form {}", self.operand(time), self.value(format)),
        }
    }

    fn time_function(&self, name: &str, arguments: &[Node]) -> Option<Sentence> {
        let unit_of = |node: &Node| time_unit(node.text().unwrap_or(node.span.of(self.sql)));
        Some(match (name, arguments) {
            ("current_date" | "curdate" | "today", []) => sentence!("today, by the database's clock"),
            ("now" | "current_timestamp" | "localtimestamp" | "sysdate", []) => {
                sentence!("now, by the database's clock")
            }
            ("date", [time]) => sentence!("the day of {}", self.operand(time)),
            ("datetime" | "timestamp" | "time", [time]) => sentence!("the time of {}", self.operand(time)),
            ("date" | "datetime", [time, changes @ ..]) => {
                sentence!("{}, adjusted by {}", self.operand(time), self.values(changes))
            }
            ("strftime", [format, time]) | ("date_format" | "to_char", [time, format]) => {
                self.formatted_time(time, format)
            }
            ("date_trunc", [unit, time]) => sentence!("the {} of {}", unit_of(unit)?, self.operand(time)),
            ("date_part", [part, time]) => return self.part_of_time(part.text()?, time),
            ("julianday" | "to_days", [time]) => sentence!("{} in days", self.operand(time)),
            ("unix_timestamp" | "unixepoch", [time]) => sentence!("{} in seconds", self.operand(time)),
            ("to_timestamp" | "from_unixtime", [seconds]) => {
                sentence!("the time {} seconds after 1970", self.operand(seconds))
            }
            ("to_date" | "str_to_date" | "to_timestamp", [text, _]) => sentence!("the time of {}", self.operand(text)),
            ("datediff" | "age", [end, start]) => {
                sentence!("the days from {} to {}", self.operand(start), self.operand(end))
            }
            ("timestampdiff" | "date_diff" | "datediff", [unit, start, end]) => {
                sentence!("the {}s from {} to {}", unit_of(unit)?, self.operand(start), self.operand(end))
            }
            ("date_add" | "adddate", [time, length]) => sentence!("{} plus {}", self.operand(time), self.value(length)),
            ("date_sub" | "subdate", [time, length]) => {
                sentence!("{} minus {}", self.operand(time), self.value(length))
            }
            ("generate_series", [first, last, ..]) => {
                sentence!("the series from {} to {}", self.value(first), self.value(last))
            }
            (_, [time]) => return self.part_of_time(name, time),
            _ => return None,
        })
    }

    pub fn function(&self, name: &str, arguments: &[Node]) -> Option<Sentence> {
        let word = |node: &Node| self.operand(node);
        Some(match (name, arguments) {
            ("round", [value]) => sentence!("{}, rounded", self.value(value)),
            ("round", [value, places]) => sentence!("{}, rounded to {} places", self.value(value), word(places)),
            ("floor" | "trunc", [value]) => sentence!("{}, rounded down", self.value(value)),
            ("ceil" | "ceiling", [value]) => sentence!("{}, rounded up", self.value(value)),
            ("abs", [value]) => sentence!("{} without its sign", word(value)),
            ("sqrt", [value]) => sentence!("the square root of {}", word(value)),
            ("power" | "pow", [value, power]) => sentence!("{} to the power of {}", word(value), word(power)),
            ("coalesce" | "ifnull" | "nvl", [value, others @ ..]) => {
                sentence!("{} (or {} if that is missing)", word(value), Sentence::any_of(others.iter().map(word)))
            }
            ("nullif", [value, zero]) if zero.number() == Some(0.0) => sentence!("{} (unless 0)", word(value)),
            ("nullif", [value, other]) => sentence!("{} (taken as missing if it is {})", word(value), word(other)),
            ("if" | "iif", [test, then, otherwise]) => {
                sentence!("({} if {}; otherwise {})", word(then), self.condition(test), word(otherwise))
            }
            ("greatest" | "max", values) => sentence!("the highest of {}", self.values(values)),
            ("least" | "min", values) => sentence!("the lowest of {}", self.values(values)),
            ("lower", [text]) => sentence!("{} in small letters", word(text)),
            ("upper", [text]) => sentence!("{} in capitals", word(text)),
            ("trim" | "ltrim" | "rtrim" | "btrim", [text]) => sentence!("{} without spaces around it", word(text)),
            ("length" | "char_length" | "cardinality" | "array_length", [text, ..]) => {
                sentence!("the length of {}", word(text))
            }
            ("substr" | "substring", [text, start]) => sentence!("{} from character {} on", word(text), word(start)),
            ("substr" | "substring", [text, start, length]) => {
                sentence!("{} characters of {}, from character {} on", word(length), word(text), word(start))
            }
            ("left", [text, length]) => sentence!("the first {} characters of {}", word(length), word(text)),
            ("right", [text, length]) => sentence!("the last {} characters of {}", word(length), word(text)),
            ("instr" | "strpos", [text, part]) | ("position" | "locate", [part, text]) => {
                sentence!("the place of {} in {}", word(part), word(text))
            }
            ("replace", [text, old, new]) => sentence!("{} with {} replaced by {}", word(text), word(old), word(new)),
            ("concat", parts) => Sentence::joined(parts.iter().map(word), sentence!(" followed by ")),
            ("json_extract" | "json_value" | "json_extract_scalar" | "split_part", [document, .., key]) => {
                sentence!("the entry {} of {}", word(key), word(document))
            }
            ("json_unquote", [value]) => self.value(value),
            ("unnest" | "json_each" | "jsonb_array_elements" | "jsonb_array_elements_text", [list]) => {
                sentence!("the entries of {}", word(list))
            }
            ("random" | "rand", []) => sentence!("a random number"),
            _ => return self.time_function(name, arguments),
        })
    }
}
