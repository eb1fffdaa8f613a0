//! How alike two names are, by their words.

/// Words that add nothing to a name's meaning.
const FILLERS: [&str; 9] = ["total", "value", "val", "of", "the", "tbl", "table", "info", "data"];
const ABBREVIATIONS: [(&str, &str); 12] = [
    ("num", "number"),
    ("no", "number"),
    ("qty", "quantity"),
    ("amt", "amount"),
    ("desc", "description"),
    ("dept", "department"),
    ("addr", "address"),
    ("cust", "customer"),
    ("emp", "employee"),
    ("prod", "product"),
    ("dt", "date"),
    ("ts", "timestamp"),
];
const UNITS: &str = "cent fen pence micro milli thousand million k usd eur gbp cny rmb yuan dollar ms millis sec second \
    minute hour day kg gram lb km mile meter cm mm byte kb mb gb pct percent bps";
const NEGATIONS: [&str; 11] = ["un", "non", "not", "no", "in", "im", "dis", "未", "不", "非", "无"];

/// From the surest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Only letter case and separators differ.
    Spelling,
    /// Only plurals, abbreviations, word order, fillers or the owner's name differ.
    Wording,
    Typo,
    /// The same, but for a unit such as `cents`.
    Unit,
    /// The real name says more, as `date_received` does for `date`.
    Narrower,
    /// The real name says less, as `amount` does for `net_amount`.
    Wider,
}

/// The lower-case words of a name or a sentence. `snake_case` and `camelCase` are split.
pub fn words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for character in text.chars() {
        let starts = !previous.is_alphanumeric()
            || (previous.is_lowercase() && character.is_uppercase())
            || previous.is_ascii() != character.is_ascii();
        match words.last_mut() {
            _ if !character.is_alphanumeric() => {}
            Some(word) if !starts => word.extend(character.to_lowercase()),
            _ => words.push(character.to_lowercase().collect()),
        }
        previous = character;
    }
    words
}

/// Scripts that put no spaces between words.
pub fn is_unspaced(text: &str) -> bool {
    text.starts_with(|c| matches!(c, '\u{3040}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2ffff}'))
}

/// Whether a Chinese name is made by leaving characters out of another, as 浦发银行 is of 浦东发展银行.
pub fn is_short_for(short: &str, full: &str) -> bool {
    let mut rest = full.chars();
    let is_spread = short.chars().all(|wanted| rest.any(|own| own == wanted)) && !full.contains(short);
    is_spread && is_unspaced(short) && short.chars().next() == full.chars().next() && !contrasts(short, full)
}

/// Letters and digits only, in lower case.
pub fn squeezed(text: &str) -> String {
    text.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn singular(word: &str) -> String {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word {
        "people" => "person".into(),
        "children" => "child".into(),
        "movies" => "movie".into(),
        _ if word.len() > 4 && ends(&["ies"]) => format!("{}y", &word[..word.len() - 3]),
        _ if ends(&["sses", "xes", "ches", "shes", "tuses"]) => word[..word.len() - 2].into(),
        _ if word.len() > 2 && ends(&["s"]) && !ends(&["ss", "us", "is"]) => word[..word.len() - 1].into(),
        _ => word.into(),
    }
}

/// A name's words, in the singular and written out.
pub fn stems(name: &str) -> Vec<String> {
    let in_full =
        |word: String| ABBREVIATIONS.iter().find(|(short, _)| *short == word).map_or(word, |(_, full)| (*full).into());
    words(name).iter().map(|word| in_full(singular(word))).collect()
}

pub fn unit_of(name: &str) -> Option<String> {
    stems(name).into_iter().skip(1).rfind(|word| UNITS.split_whitespace().any(|unit| unit == word))
}

/// Whether one text is the other negated, or the other with different digits: `unpaid` and `paid`, `Q1` and `Q2`.
pub fn contrasts(a: &str, b: &str) -> bool {
    let a = squeezed(a);
    let b = squeezed(b);
    let negates = |long: &str, short: &str| {
        NEGATIONS.iter().any(|prefix| long.strip_prefix(prefix) == Some(short.trim_start_matches('已')))
    };
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    negates(&a, &b) || negates(&b, &a) || digits(&a) != digits(&b)
}

pub fn is_typo(a: &str, b: &str) -> bool {
    let a = squeezed(a);
    let b = squeezed(b);
    let length = a.chars().count().max(b.chars().count());
    let slips = if length >= 12 { 2 } else { usize::from(length >= 5) };
    a.len().abs_diff(b.len()) <= 6 && length <= 200 && strsim::osa_distance(&a, &b) <= slips && !contrasts(&a, &b)
}

/// How a name that does not exist resembles a real one. `owner` is the table that a column belongs to.
pub fn likeness(wanted: &str, real: &str, owner: &str) -> Option<Likeness> {
    if squeezed(wanted) == squeezed(real) {
        return Some(Likeness::Spelling);
    }
    let wanted_words = stems(wanted);
    let real_words = stems(real);
    let owner = stems(owner);
    let owner_word = owner.concat();
    let only_in = |these: &[String], those: &[String]| -> Vec<String> {
        let telling =
            |word: &&String| !FILLERS.contains(&word.as_str()) && !owner.contains(word) && **word != owner_word;
        these.iter().filter(|word| !those.contains(word)).filter(telling).cloned().collect()
    };
    let lost = only_in(&wanted_words, &real_words);
    let gained = only_in(&real_words, &wanted_words);
    let shared = wanted_words.iter().any(|word| real_words.contains(word));
    let units = [unit_of(wanted), unit_of(real)];
    let is_unit = |word: &String| units.iter().flatten().any(|unit| unit == word);
    let slipped = match (&lost[..], &gained[..]) {
        ([a], [b]) if shared => is_typo(a, b) || (a.len().abs_diff(b.len()) == 1 && is_typo(wanted, real)),
        _ => is_typo(wanted, real),
    };
    match (lost.len(), gained.len()) {
        _ if wanted_words.concat() == real_words.concat() => Some(Likeness::Wording),
        (0, 0) if shared => Some(Likeness::Wording),
        _ if shared && lost.iter().chain(&gained).all(is_unit) => Some(Likeness::Unit),
        _ if slipped => Some(Likeness::Typo),
        (0, _) if shared => Some(Likeness::Narrower),
        (_, 0) if shared => Some(Likeness::Wider),
        _ => None,
    }
}

/// The few names that are most like the wanted one, for a hint.
pub fn nearest<T>(wanted: &str, candidates: impl Iterator<Item = (String, T)>) -> Vec<T> {
    let squeezed_name = squeezed(wanted);
    let wanted_words = stems(wanted);
    let closeness = |name: &str| {
        let shared = stems(name).iter().filter(|word| wanted_words.contains(word)).count();
        shared as f64 + strsim::jaro_winkler(&squeezed_name, &squeezed(name))
    };
    let mut scored: Vec<(f64, T)> = candidates.map(|(name, item)| (closeness(&name), item)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(5).map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_alike_only_when_they_mean_the_same() {
        for (wanted, real, expected) in [
            ("OrderDate", "order_date", Some(Likeness::Spelling)),
            ("total_amount", "amount", Some(Likeness::Wording)),
            ("order_id", "id", Some(Likeness::Wording)),
            ("qty", "quantity", Some(Likeness::Wording)),
            ("amont", "amount", Some(Likeness::Typo)),
            ("total_amount", "amount_cents", Some(Likeness::Unit)),
            ("net_amount", "amount", Some(Likeness::Wider)),
            ("date", "date_received", Some(Likeness::Narrower)),
            ("min_price", "max_price", None),
            ("sales_2023", "sales_2024", None),
            ("customer_id", "product_id", None),
            ("is_unpaid_invoice", "is_paid_invoice", None),
        ] {
            assert_eq!(likeness(wanted, real, "orders"), expected, "{wanted} for {real}");
        }
    }
}
