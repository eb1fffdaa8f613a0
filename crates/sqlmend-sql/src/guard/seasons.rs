//! Gives each moment its own season's offset, on a server of the MySQL family whose session can have only today's.

use sqlmend_catalog::{Column, ZoneOffsets};

use crate::node::Node;
use crate::tree::Tree;
use crate::{Edit, Span, text};

/// The seconds from year 0 to 1970, as `TO_SECONDS` counts them.
const SECONDS_BEFORE_EPOCH: i64 = 62_167_219_200;
const SESSION_OFFSET: &str = "TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), NOW())";

/// Unlike DATETIME, such a column holds a moment, and is shown at the session's offset.
pub(super) fn holds_moments(column: &Column) -> bool {
    column.declared_type.to_ascii_lowercase().starts_with("timestamp")
}

/// An expression for the offset in seconds at `position`, given the positions at which it changes.
fn offset_at(position: &str, changes: impl Iterator<Item = i64>, zone: &ZoneOffsets) -> String {
    let changes: Vec<String> = changes.map(|change| change.to_string()).collect();
    let offsets: Vec<String> = zone.changes.iter().map(|(_, offset)| offset.to_string()).collect();
    format!(
        "CAST(ELT(1 + INTERVAL({position}, {}), {}, {}) AS SIGNED)",
        changes.join(", "),
        zone.first,
        offsets.join(", ")
    )
}

/// What must be added to the session's reading of a Unix time to give the zone's.
fn correction(unix_time: &str, zone: &ZoneOffsets) -> String {
    format!("({} - {SESSION_OFFSET})", offset_at(unix_time, zone.changes.iter().map(|(moment, _)| *moment), zone))
}

/// A zero date has no Unix time, and stays as it is.
pub(super) fn local_time(column: &str, zone: &ZoneOffsets) -> String {
    let correction = correction(&format!("UNIX_TIMESTAMP({column})"), zone);
    format!("COALESCE(TIMESTAMPADD(SECOND, {correction}, {column}), {column})")
}

fn corrected_call(call: &Node, argument: &str, zone: &ZoneOffsets) -> String {
    if call.calls(&["from_unixtime"]) {
        return format!("(({argument}) + {})", correction(argument, zone));
    }
    let local_changes = zone.changes.iter().map(|(moment, offset)| SECONDS_BEFORE_EPOCH + moment + i64::from(*offset));
    let offset = offset_at(&format!("TO_SECONDS({argument})"), local_changes, zone);
    format!("TIMESTAMPADD(SECOND, {SESSION_OFFSET} - {offset}, {argument})")
}

/// Corrects the functions that turn Unix times into local ones and back. Earlier edits inside them are taken in.
pub(super) fn correct_conversions(tree: &Tree, sql: &str, zone: &ZoneOffsets, edits: &mut Vec<Edit>) {
    let converts = |node: &&Node| node.calls(&["from_unixtime", "unix_timestamp"]) && !node.arguments().is_empty();
    let mut calls: Vec<&Node> = tree.nodes().filter(converts).collect();
    // Inner calls come first.
    calls.sort_by_key(|call| call.span.end - call.span.start);
    for call in &calls {
        let span = call.arguments()[0].span;
        let within =
            |edit: Edit| Edit::replace(Span::new(edit.span.start - span.start, edit.span.end - span.start), edit.text);
        let inner: Vec<Edit> = edits.extract_if(.., |edit| span.contains(edit.span)).map(within).collect();
        let argument = text::apply(span.of(sql), &inner);
        edits.push(Edit::replace(span, corrected_call(call, &argument, zone)));
    }
    // A result's column goes by its item's text, which must stay what the person wrote.
    let items = tree.root().arms.first().into_iter().flat_map(|&select| &tree.select(select).items);
    for item in items.filter(|item| item.alias.is_none()) {
        if calls.iter().any(|call| item.node.span.contains(call.span)) {
            let name: String = item.node.span.of(sql).chars().take(64).collect();
            edits.push(Edit::insert(item.node.span.end, format!(" AS `{}`", name.trim().replace('`', "``"))));
        }
    }
}

/// Each correction repeats its argument, so calls inside one another multiply the text.
pub(super) fn is_nested_too_deeply(tree: &Tree) -> bool {
    let converts = |node: &&Node| node.calls(&["from_unixtime", "unix_timestamp"]);
    let calls: Vec<Span> = tree.nodes().filter(converts).map(|node| node.span).collect();
    calls.len() > 200 || calls.iter().any(|inner| calls.iter().filter(|outer| outer.contains(*inner)).count() > 4)
}
