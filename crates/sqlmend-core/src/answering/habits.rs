//! An alternative that is taken again and again is a house rule that nobody has written down.

use sqlmend_catalog::TableId;
use sqlmend_context::digest;
use sqlmend_metrics::profile::{Profiler, Proposal, Topic};
use sqlmend_sql::sentence;
use sqlmend_sql::{RuleId, Sentence, Severity, Violation};
use sqlmend_store::{Document, DocumentKind};

use super::log::LogEntry;
use super::request_context::RequestContext;
use crate::profiling::Profiling;

/// Remembers that the alternative was taken. From the second time on, gives the lines that would settle it.
pub(super) async fn suggestion(context: &RequestContext, entry: &LogEntry) -> Option<Violation> {
    let topic = sqlmend_rules::house_rule_topic(&context.taken.as_ref()?.rule)?;
    let mut tables: Vec<TableId> = Vec::new();
    for query in [entry.admitted.clone()?, context.view.guard.admit(&context.taken.as_ref()?.replaces).ok()?] {
        tables.extend(query.tables().map(|(table, _)| table));
    }
    tables.sort();
    tables.dedup();
    let shared = &context.shared;
    let profiling = Profiling { shared, view: &context.view, time: shared.settings.probe_budget, is_in_haste: true };
    let (mut proposals, _) = profiling
        .run(|profiler: &Profiler| Vec::from_iter(tables.iter().flat_map(|&table| profiler.table_proposals(table))))
        .await;
    proposals.retain(|proposal| proposal.topic == topic || (topic == Topic::Repeats && proposal.topic == Topic::Grain));
    let store = shared.store.as_ref()?;
    let mut repeated = Vec::new();
    for proposal in &proposals {
        let id = digest([&shared.database_key, &proposal.whole_line()]);
        if store.document(DocumentKind::Habit, &id).await.ok()?.is_some() {
            repeated.push(proposal);
        } else {
            let document =
                Document { id, owner: shared.owner(), source: shared.source.setup.name.clone(), ..Document::default() };
            store.save(DocumentKind::Habit, document).await.ok()?;
        }
    }
    repeated.first()?;
    let message =
        sentence!("this alternative has been taken before; in the semantic file, it would hold for every question");
    let finding = Violation::new(RuleId::SUGGESTED_RULE, Severity::Note, message);
    Some(finding.with_evidence(Sentence::verbatim(Proposal::as_one_line(&repeated))))
}
