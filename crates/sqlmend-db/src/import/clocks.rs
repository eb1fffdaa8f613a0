//! Times of day and lengths of time, which sort as text only if they all have the same width.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Clock {
    pub is_negative: bool,
    pub hours: u32,
    minutes: u8,
    pub seconds: Option<u8>,
}

fn sixtieths(text: &str) -> Option<u8> {
    text.parse().ok().filter(|count| text.len() == 2 && *count < 60)
}

impl Clock {
    /// `6:15`, `06:15:30`, `6:15 PM` or `-26:30`.
    pub fn read(text: &str) -> Option<Self> {
        let (hours, rest) = text.split_once(':')?;
        let lowercase = rest.to_ascii_lowercase();
        let half = ["am", "pm"].into_iter().position(|half| lowercase.ends_with(half));
        let mut parts = rest[..rest.len() - 2 * usize::from(half.is_some())].trim_end().splitn(2, ':');
        let digits = hours.strip_prefix('-').unwrap_or(hours);
        if digits.len() > 5 || digits.starts_with('+') {
            return None;
        }
        let count: u32 = digits.parse().ok()?;
        let minutes = sixtieths(parts.next()?)?;
        let seconds = match parts.next() {
            Some(seconds) => Some(sixtieths(seconds)?),
            None => None,
        };
        Some(Self {
            is_negative: digits != hours,
            hours: half.map_or(count, |half| count % 12 + 12 * half as u32),
            minutes,
            seconds,
        })
    }

    pub fn hour_digits(self) -> usize {
        self.hours.to_string().len().max(2)
    }

    pub fn spelt(self, hour_digits: usize, has_seconds: bool) -> String {
        let sign = if self.is_negative { "-" } else { "" };
        let seconds = if has_seconds { format!(":{:02}", self.seconds.unwrap_or_default()) } else { String::new() };
        format!("{sign}{:0hour_digits$}:{:02}{seconds}", self.hours, self.minutes)
    }
}
