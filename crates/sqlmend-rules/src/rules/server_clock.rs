use jiff::civil::Date;
use sqlmend_sql::dates::{GIVE_THE_DAY, GIVE_THE_MOMENT};
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::{Edit, Remedy, Span, Violation, sentence};

use super::Rule;
use crate::inspect::{Inspection, Reach};

pub(super) const RULE: Rule = rule! {
    /// The query reads the database's clock, which is on another day than the one that the question is answered as of.
    ///
    /// That happens with `--today`, when a record is taken up on a later day, and on SQLite, whose `'now'` is always in UTC.
    /// The query with the day written out is an alternative.
    ///
    /// That the two days differ is proved. Which was meant is a choice, so nothing is changed.
    name: "server-clock", when: Prepared, check: check
};

/// These take a moment and then modifiers, where dates are text. With no moment they take the present one.
const TAKE_A_MOMENT: [&str; 5] = ["date", "datetime", "julianday", "unixepoch", "strftime"];

/// A place where a query reads the clock.
struct ClockRead {
    span: Span,
    /// An expression for the day that it sees.
    day_sql: String,
    /// The zone decides its value, as it does not for a moment.
    gives_day: bool,
    /// The same with a given day in place of the clock.
    edit: Option<Edit>,
}

fn is_zone_modifier(modifier: &str) -> bool {
    let is_offset = modifier.starts_with(['+', '-']) && modifier.ends_with("hours");
    modifier == "localtime" || is_offset
}

fn read_with_modifiers(inspection: &Inspection, node: &Node) -> Option<ClockRead> {
    let arguments = node.arguments().get(usize::from(node.calls(&["strftime"]))..)?;
    let moment = arguments.first();
    if moment.is_some_and(|moment| !moment.text().is_some_and(|text| text.eq_ignore_ascii_case("now"))) {
        return None;
    }
    let mut zoned_now = "'now'".to_owned();
    let mut replaced = moment.map(|moment| moment.span);
    for modifier in arguments.iter().skip(1).take_while(|modifier| modifier.text().is_some_and(is_zone_modifier)) {
        zoned_now += &format!(", {}", inspection.text(modifier));
        replaced = replaced.map(|span| span.to(modifier.span));
    }
    let rounds_down = arguments.iter().filter_map(Node::text).any(|modifier| modifier.starts_with("start of"));
    Some(ClockRead {
        span: node.span,
        day_sql: format!("date({zoned_now})"),
        gives_day: node.calls(&["date"]) || rounds_down,
        edit: replaced.map(|span| Edit::replace(span, format!("'{}'", inspection.intent.today))),
    })
}

fn clock_read(inspection: &Inspection, node: &Node) -> Option<ClockRead> {
    let stores_dates_as_text = inspection.dialect.facts().stores_dates_as_text;
    if stores_dates_as_text && node.calls(&TAKE_A_MOMENT) {
        return read_with_modifiers(inspection, node);
    }
    let name = match &node.op {
        Op::Call(call) if call.arguments == 0 => call.name.clone(),
        Op::Other if node.children.is_empty() => inspection.text(node).to_ascii_lowercase(),
        Op::Call(call) if call.name == "age" && call.arguments == 1 => {
            return Some(ClockRead { span: node.span, day_sql: "CURRENT_DATE".into(), gives_day: true, edit: None });
        }
        _ => return None,
    };
    let gives_day = GIVE_THE_DAY.contains(&name.as_str());
    if !gives_day && !GIVE_THE_MOMENT.contains(&name.as_str()) {
        return None;
    }
    let today = inspection.intent.today;
    let literal = if stores_dates_as_text { format!("'{today}'") } else { format!("DATE '{today}'") };
    let edit = (name != "unix_timestamp").then(|| Edit::replace(node.span, literal));
    Some(ClockRead { span: node.span, day_sql: "CURRENT_DATE".into(), gives_day, edit })
}

fn day_seen_by(inspection: &Inspection, read: &ClockRead) -> Option<Date> {
    let rows = inspection
        .probe(Reach::BaseTables, crate::inspect::Extent::Sample, format!("SELECT {}", read.day_sql), || {
            "the clock".into()
        })
        .known()?;
    rows.first()?.as_text()?.parse().ok()
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let today = inspection.intent.today;
    let reads: Vec<ClockRead> = inspection.tree.nodes().filter_map(|node| clock_read(inspection, node)).collect();
    for read in &reads {
        let Some(seen) = day_seen_by(inspection, read) else { continue };
        // A moment is the same in every zone, so on SQLite it may rightly fall on UTC's day.
        let is_zone_harmless =
            inspection.dialect.facts().stores_dates_as_text && !read.gives_day && inspection.intent.periods.is_empty();
        if (seen - today).get_days().abs() <= i32::from(is_zone_harmless) {
            continue;
        }
        let message = sentence!(
            "{} reads the database's clock, which says {}, but today is {}",
            inspection.quote(read.span),
            seen,
            today
        );
        let edits = reads.iter().filter_map(|read| read.edit.clone());
        let fix = Remedy::likely(sentence!("count from {}", today), edits).only_offered();
        return vec![inspection.warning(read.span, message).with_remedy(fix).leaving_period(true)];
    }
    Vec::new()
}
