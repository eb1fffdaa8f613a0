//! Reads a lower-case question word by word, in either language.

use super::units::Grain;

const ENGLISH_NUMBERS: &str = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve";
const CHINESE_DIGITS: &str = "一|二|三|四|五|六|七|八|九";
const MONTHS: &str = "january|february|march|april|may|june|july|august|september|october|november|december";
const UNITS: [(&str, Grain); 5] = [
    ("days|day|天|日", Grain::Day),
    ("weeks|week|个星期|星期|礼拜|周", Grain::Week),
    ("months|month|个月|月份|月", Grain::Month),
    ("quarters|quarter|个季度|季度|季", Grain::Quarter),
    ("years|year|个财年|财年|年度|年", Grain::Year),
];

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a str);

impl Cursor<'_> {
    /// What it has stepped over since it stood at `earlier`.
    pub fn since(self, earlier: Cursor<'_>) -> &str {
        &earlier.0[..earlier.0.len() - self.0.len()]
    }

    /// Steps over the first of the phrases, given with `|` between them, that comes next. Gives its position.
    pub fn which(&mut self, phrases: &str) -> Option<i32> {
        let text = self.0.trim_start_matches([' ', '-']);
        let first_byte = text.as_bytes().first()?;
        // Every word of a question meets hundreds of phrases, and bytes are several times quicker to split than text.
        for (position, phrase) in (0..).zip(phrases.as_bytes().split(|&byte| byte == b'|')) {
            if phrase.first() != Some(first_byte) || !text.as_bytes().starts_with(phrase) {
                continue;
            }
            let rest = &text[phrase.len()..];
            let runs_on = phrase.is_ascii() && rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
            if !runs_on {
                self.0 = rest;
                return Some(position);
            }
        }
        None
    }

    pub fn eat(&mut self, phrases: &str) -> bool {
        self.which(phrases).is_some()
    }

    pub fn sees(mut self, phrases: &str) -> bool {
        self.eat(phrases)
    }

    /// Keeps what `read` stepped over only if it succeeds.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        read(&mut ahead).inspect(|_| *self = ahead)
    }

    pub fn unit(&mut self) -> Option<Grain> {
        UNITS.into_iter().find_map(|(names, unit)| self.eat(names).then_some(unit))
    }

    /// Up to four digits, or a small number in words.
    pub fn number(&mut self) -> Option<i32> {
        let text = self.0.trim_start_matches(' ');
        let length = text.bytes().take_while(u8::is_ascii_digit).count();
        if (1..=4).contains(&length) {
            self.0 = &text[length..];
            return text[..length].parse().ok();
        }
        if let Some(position) = self.which(ENGLISH_NUMBERS) {
            return Some(position + 1);
        }
        let first = if self.eat("两") { Some(2) } else { self.which(CHINESE_DIGITS).map(|position| position + 1) };
        match self.eat("十") {
            true => Some(10 * first.unwrap_or(1) + self.which(CHINESE_DIGITS).map_or(0, |position| position + 1)),
            false => first,
        }
    }

    pub fn year(&mut self) -> Option<i16> {
        self.attempt(|ahead| ahead.number().filter(|year| (1_900..2_200).contains(year))?.try_into().ok())
    }

    pub fn month(&mut self) -> Option<i8> {
        let in_chinese =
            |ahead: &mut Self| ahead.number().filter(|month| (1..=12).contains(month) && ahead.eat("月份|月"));
        self.which(MONTHS).map(|position| position + 1).or_else(|| self.attempt(in_chinese))?.try_into().ok()
    }

    pub fn quarter(&mut self) -> Option<i32> {
        let spelt = |ahead: &mut Self| {
            let in_english = ahead.which("first|second|third|fourth").map(|position| position + 1);
            ahead.eat("第");
            in_english
                .or_else(|| ahead.number())
                .filter(|quarter| (1..=4).contains(quarter) && ahead.eat("quarter|季度"))
        };
        self.which("q1|q2|q3|q4").map(|position| position + 1).or_else(|| self.attempt(spelt))
    }
}
