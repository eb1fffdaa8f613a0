//! Words that any question may have beside a metric's name without asking for another number.

use std::sync::LazyLock;

use sqlmend_sql::{WordRole, Wording};

const FILLERS: &str = "what|which|how|much|many|is|are|was|were|be|been|do|does|did|have|has|had|s|the|a|an|our|my|we|us|i|me|\
    you|there|it|that|in|on|at|of|for|from|during|between|to|through|and|so far|total|overall|altogether|number|show|give|\
    tell|list|get|find|see|please|can|could|make|made|only|just|about|now|then|same|instead|them|those|these|broken down|\
    break down|breakdown|split|daily|weekly|monthly|quarterly|yearly|over time|trend|compare|compared with|compared to|\
    versus|vs|请问|请|帮我|给我|查询|查一下|看一下|看看|列出|统计|显示|我们|公司|一共|总共|合计|总计|总|是多少|有多少|多少|\
    分别|怎么样|如何|情况|趋势|对比|相比|的|是|有|在|和|与|了|个|吗|呢|那|只看|只|仅";
const GROUPINGS: &str = "by|per|each|every|which|top|bottom|highest|lowest|most|least|best|worst|largest|biggest|smallest|\
    各个|各|按照|按|每个|每|哪个|哪些|哪|最高|最低|最多|最少|排名|前";
const GRAINS: &str = "day|week|month|quarter|year|天|日|周|月|季度|年";

/// Each phrase's stems, with its role.
static PHRASES: LazyLock<Vec<(Vec<String>, WordRole)>> = LazyLock::new(|| {
    let mut phrases = Vec::new();
    for (list, role) in [(GROUPINGS, WordRole::Grouping), (FILLERS, WordRole::Filler), (GRAINS, WordRole::Name)] {
        phrases.extend(list.split('|').map(|phrase| (Wording::of(phrase).stems(), role)));
    }
    phrases
});

pub(super) fn mark_fillers(wording: &mut Wording) {
    let stems = wording.stems();
    for (phrase, role) in PHRASES.iter() {
        for start in 0..stems.len() {
            if stems[start..].starts_with(phrase) {
                wording.mark_words(start..start + phrase.len(), *role);
            }
        }
    }
}
