//! Numbers as people type them: `1,200.50`, `1.200,50`, `¥300`, `12%`, `(45)`.

use super::DecimalMark;

const CURRENCIES: [&str; 21] = [
    "US$", "HK$", "R$", "$", "€", "£", "¥", "￥", "元", "₹", "₩", "₽", "USD", "EUR", "GBP", "CNY", "RMB", "JPY", "CHF",
    "CAD", "AUD",
];
/// Each stands before any that it ends with.
const MEASURES: [&str; 27] = [
    "kWh", "pcs", "kg", "km", "cm", "mm", "ml", "lbs", "lb", "公斤", "千克", "公里", "小时", "分钟", "件", "个", "人",
    "次", "台", "天", "吨", "克", "米", "张", "笔", "单", "岁",
];
const SCALES: [(&str, i32); 7] = [("万亿", 12), ("千万", 7), ("百万", 6), ("亿", 8), ("億", 8), ("万", 4), ("萬", 4)];
const MONEY_SCALES: [(&str, i32); 6] = [("K", 3), ("k", 3), ("M", 6), ("m", 6), ("bn", 9), ("B", 9)];
/// A spreadsheet would round a longer whole number, so it is an id.
const MOST_DIGITS: usize = 15;
const LEAST_PHONE_DIGITS: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Number {
    pub value: f64,
    pub has_fraction: bool,
    /// A currency's sign, a measure such as `kg`, `%`, or nothing.
    pub unit: &'static str,
    /// It has grouped digits, parentheses or a decimal comma.
    pub is_dressed: bool,
}

/// Digits that would not survive as a number: with a leading zero, or too many.
pub(super) fn is_code(text: &str) -> bool {
    ((text.len() > 1 && text.starts_with('0')) || text.len() > MOST_DIGITS)
        && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The text in ASCII, if a Chinese or Japanese keyboard has typed its digits at full width.
pub(super) fn narrowed(text: &str) -> Option<String> {
    let narrow = |c: char| if ('！'..='～').contains(&c) { char::from((c as u32 - 0xfee0) as u8) } else { c };
    (!text.is_ascii() && text.contains(|c| ('０'..='９').contains(&c))).then(|| text.chars().map(narrow).collect())
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn without_unit<'a>(text: &'a str, unit: &mut &'static str) -> &'a str {
    if let Some(rest) = text.strip_suffix(['%', '％'])
        && unit.is_empty()
    {
        *unit = "%";
        return rest.trim();
    }
    let stripped = |sign: &&'static str| Some((*sign, text.strip_prefix(sign).or_else(|| text.strip_suffix(sign))?));
    let measured = || MEASURES.iter().find_map(|measure| Some((*measure, text.strip_suffix(measure)?)));
    let Some((sign, rest)) = CURRENCIES.iter().find_map(stripped).or_else(measured) else { return text };
    if !unit.is_empty() {
        return text;
    }
    *unit = if ["￥", "元", "RMB", "CNY"].contains(&sign) { "¥" } else { sign };
    rest.trim()
}

/// The digits before the decimal mark, if they are grouped as some country groups them.
fn ungrouped(whole: &str, separator: char) -> Option<String> {
    let groups: Vec<&str> = whole.split([separator, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let is_grouped = match &groups[..] {
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && last.len() == 3
                && [2, 3].iter().any(|size| middle.iter().all(|group| group.len() == *size))
                && !first.starts_with('0')
        }
        _ => true,
    };
    Some(groups.concat()).filter(|digits| is_grouped && all_digits(digits))
}

fn dressed(text: &str, mark: DecimalMark) -> Option<Number> {
    let mut unit = "";
    let outer = without_unit(text, &mut unit);
    let bracketed = outer.strip_prefix(['(', '（']).and_then(|rest| rest.strip_suffix([')', '）']));
    let negative = bracketed.or_else(|| outer.strip_prefix(['-', '−', '–'])).or_else(|| outer.strip_suffix('-'));
    let is_phone = |digits: &&str| digits.len() >= LEAST_PHONE_DIGITS && all_digits(digits);
    let unsigned = negative.or_else(|| outer.strip_prefix('+').filter(|rest| !is_phone(rest))).unwrap_or(outer);
    let bare = without_unit(unsigned.trim(), &mut unit);
    let scaled = SCALES.iter().find_map(|(word, power)| Some((bare.strip_suffix(word)?.trim_end(), *power)));
    // Without a currency, `3M` may be metres or a name.
    let is_money = CURRENCIES.contains(&unit);
    let abbreviated =
        || MONEY_SCALES.iter().find_map(|(word, power)| Some((bare.strip_suffix(word)?.trim_end(), *power)));
    let scaled = if is_money { scaled.or_else(abbreviated) } else { scaled };
    let (bare, power) = scaled.unwrap_or((bare, 0));
    let (digits, exponent) = match bare.split_once(['e', 'E']) {
        Some((digits, exponent)) if digits.contains(['.', ',']) || exponent.starts_with(['+', '-']) => {
            (digits, exponent.parse::<i16>().ok()?)
        }
        _ => (bare, 0),
    };
    let (point, separator) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (written, fraction) = digits.split_once(point).unwrap_or((digits, ""));
    let whole = ungrouped(written, separator).filter(|whole| !is_code(whole))?;
    if whole.len() + fraction.len() == 0 || !all_digits(fraction) {
        return None;
    }
    let exponent = i32::from(exponent) + power - if unit == "%" { 2 } else { 0 };
    let size: f64 = format!("0{whole}.{fraction}e{exponent}").parse().ok().filter(|size: &f64| size.is_finite())?;
    Some(Number {
        value: if negative.is_some() { 0.0 - size } else { size },
        has_fraction: if power > 0 {
            size.fract() != 0.0 || size > 1e15
        } else {
            !fraction.is_empty() || exponent != 0
        },
        unit,
        is_dressed: power > 0 || bracketed.is_some() || whole.len() < written.len() || digits.contains(','),
    })
}

pub(super) fn read(text: &str, mark: DecimalMark) -> Option<Number> {
    if let Some(text) = narrowed(text) {
        return read(&text, mark);
    }
    let digits = text.strip_prefix('-').unwrap_or(text);
    let length = digits.bytes().take_while(u8::is_ascii_digit).count();
    let (whole, rest) = digits.split_at(length);
    let is_plain = rest.is_empty() || (mark == DecimalMark::Point && rest.strip_prefix('.').is_some_and(all_digits));
    match is_plain && length > 0 {
        true if is_code(whole) => None,
        true => Some(Number { value: text.parse().ok()?, has_fraction: rest.len() > 1, ..Number::default() }),
        false => text.bytes().any(|byte| byte.is_ascii_digit()).then(|| dressed(text, mark))?,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_value_under_each_mark() {
        for (text, point, comma) in [
            ("1,200.50", Some(1200.5), None),
            ("1.200,50", None, Some(1200.5)),
            ("1,200", Some(1200.0), Some(1.2)),
            ("0,125", None, Some(0.125)),
            ("1 200,5 €", None, Some(1200.5)),
            ("12,34,567", Some(1_234_567.0), None),
            ("-¥300", Some(-300.0), Some(-300.0)),
            ("$(45.10)", Some(-45.1), None),
            ("($45)", Some(-45.0), Some(-45.0)),
            ("7.1%", Some(0.071), None),
            ("1.5E+3", Some(1500.0), None),
            ("1.2万", Some(12_000.0), None),
            ("-3亿元", Some(-3e8), Some(-3e8)),
            ("12 kg", Some(12.0), Some(12.0)),
            (".5", Some(0.5), None),
            ("－１，２００．５０元", Some(-1200.5), None),
        ] {
            let values =
                [DecimalMark::Point, DecimalMark::Comma].map(|mark| read(text, mark).map(|number| number.value));
            assert_eq!(values, [point, comma], "{text}");
        }
        for text in ["007", "1234567890123456", "+8613800000000", "12E3", "1.2.3", "-", "3-4", "1e+999", "$5%"] {
            assert_eq!([DecimalMark::Point, DecimalMark::Comma].map(|mark| read(text, mark)), [None, None], "{text}");
        }
    }
}
