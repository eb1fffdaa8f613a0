//! The words that any question may have, and what each does. A word that could change the number is not listed.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::words::exact_key;
use crate::{Grain, Operator};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Keyword {
    Filler,
    /// "How many", which only a count can answer.
    HowMany,
    And,
    Or,
    Versus,
    By,
    Which,
    With,
    Not,
    /// What closes 除…以外.
    Outside,
    Including,
    /// It ranks the groups: downward if true.
    Top(bool),
    Compare(Operator),
    /// The metric that was just named.
    It,
    Grain(Grain),
    /// "Monthly": by that grain.
    Each(Grain),
    AtEnd,
    Now,
    AllTime,
    /// Compared with the period before, which must be this long if it says.
    Previous(Option<Grain>),
    YearEarlier,
    /// "Growth", which means nothing without a comparison.
    Change,
    /// In a follow-up, it adds to the request instead of replacing a part.
    Also,
    /// Only a follow-up may have it.
    FollowingUp,
}

const FILLERS: &str = "what|what's|whats|how much|is|are|was|were|be|been|do|does|did|have|has|had|s|the|a|an|our|my|we|i|you|\
    there|in|on|at|of|for|from|during|within|over|total|overall|altogether|in total|show|show me|show us|give me|give us|\
    tell me|tell us|get|got|get me|find|see|list|please|can|could|make|made|only|just|i want|i need|i'd like|calculate|compute|\
    display|broken down|break down|breakdown|split|grouped|请问|请|帮我|给我|查询|查一下|看一下|看看|列出|统计|显示|计算|我们|\
    公司|一共|总共|合计|总计|总|是多少|为多少|有多少|多少|是什么|分别|怎么样|如何|情况|的|是|有|在|了|个|名|吗|呢|只看|只|仅|来自|期间|\
    内|分组|拆分|划分|汇总|看|分";

const LISTS: &[(&str, Keyword)] = &[
    (FILLERS, Keyword::Filler),
    (
        "how many|number of|count of|多少个|多少位|多少笔|多少单|有多少个|有多少位|有多少笔|几个|有几个",
        Keyword::HowMany,
    ),
    ("and|,|，|、|&|as well as|和|与|及|以及|跟", Keyword::And),
    ("or|或|或者", Keyword::Or),
    ("vs|versus|compared with|compared to|against|对比|相比", Keyword::Versus),
    ("by|per|each|every|across|各|各个|按|按照|每|每个|每一个|不同", Keyword::By),
    ("which|哪|哪个|哪些|哪一个", Keyword::Which),
    ("with|where|whose", Keyword::With),
    (
        "not|excluding|exclude|except|except for|without|leaving out|leave out|other than|apart from|not including|\
      不含|不包括|不包含|排除|除|除了|剔除|去掉",
        Keyword::Not,
    ),
    ("外|以外|之外", Keyword::Outside),
    ("including|include|incl|含|包括|包含|算上", Keyword::Including),
    ("top|highest|most|largest|biggest|最高|最多|最大|前|排名前", Keyword::Top(true)),
    ("bottom|lowest|least|fewest|smallest|最低|最少|最小", Keyword::Top(false)),
    (
        "above|more than|greater than|higher than|exceeding|exceeds|>|超过|大于|高于",
        Keyword::Compare(Operator::Greater),
    ),
    ("below|under|less than|fewer than|lower than|<|低于|小于|少于|不到", Keyword::Compare(Operator::Less)),
    ("at least|>=|至少|不低于|不少于", Keyword::Compare(Operator::AtLeast)),
    ("at most|no more than|<=|至多|不超过|不高于", Keyword::Compare(Operator::AtMost)),
    ("where it is|where it was|where that is", Keyword::It),
    ("day|days|date|天|日|日期", Keyword::Grain(Grain::Day)),
    ("week|weeks|周|星期", Keyword::Grain(Grain::Week)),
    ("month|months|月|月份", Keyword::Grain(Grain::Month)),
    ("quarter|quarters|季度", Keyword::Grain(Grain::Quarter)),
    ("year|years|年|年份", Keyword::Grain(Grain::Year)),
    ("daily|day by day|逐日", Keyword::Each(Grain::Day)),
    ("weekly|week by week|逐周", Keyword::Each(Grain::Week)),
    ("monthly|month by month|逐月|月度|分月", Keyword::Each(Grain::Month)),
    ("quarterly|quarter by quarter", Keyword::Each(Grain::Quarter)),
    ("yearly|year by year|逐年|历年", Keyword::Each(Grain::Year)),
    ("end of|as of the end of|底|末", Keyword::AtEnd),
    ("now|right now|currently|current|at the moment|现在|目前|当前", Keyword::Now),
    ("all time|ever|to date|so far|有史以来", Keyword::AllTime),
    ("previous period|prior period|period before|环比|上期", Keyword::Previous(None)),
    ("week over week|week on week|wow|week before", Keyword::Previous(Some(Grain::Week))),
    ("month over month|month on month|mom|month before", Keyword::Previous(Some(Grain::Month))),
    ("quarter over quarter|quarter on quarter|qoq|quarter before", Keyword::Previous(Some(Grain::Quarter))),
    ("year over year|year on year|yoy|同比", Keyword::YearEarlier),
    ("growth|change|增长|变化|增长率", Keyword::Change),
    ("also|too|as well|add|further|that down|it down|加上|再|还有", Keyword::Also),
    ("what about|how about|then|instead|same|that|break|those|them|那|那么|改成|换成|改为|其中", Keyword::FollowingUp),
];

pub(super) fn keyword(key: &str) -> Option<Keyword> {
    static ALL: LazyLock<HashMap<String, Keyword>> = LazyLock::new(|| {
        let mut all = HashMap::new();
        for (phrases, keyword) in LISTS {
            all.extend(phrases.split('|').map(|phrase| (exact_key(phrase), *keyword)));
        }
        all
    });
    ALL.get(key).copied()
}
