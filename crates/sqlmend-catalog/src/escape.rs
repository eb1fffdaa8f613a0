//! Keeps text as text in a terminal, in Markdown and in a spreadsheet.

fn steers_terminal(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// With every character that a terminal would obey spelt out.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if steers_terminal(character) { shown.extend(character.escape_debug()) } else { shown.push(character) }
    }
    shown
}

/// Like `plain`, but every byte keeps its place, for text that spans point into.
pub fn plain_in_place(text: &str) -> String {
    text.chars()
        .map(|character| if steers_terminal(character) { " ".repeat(character.len_utf8()) } else { character.into() })
        .collect()
}

pub fn one_line(text: &str) -> String {
    plain(text).replace('\n', "\\n").replace('\t', "\\t")
}

pub fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in plain(text).chars() {
        match character {
            '\n' => escaped.push_str("<br>"),
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' => escaped.extend(['\\', character]),
            '_' if !escaped.ends_with(char::is_alphanumeric) => escaped.push_str("\\_"),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// A Markdown code block that nothing in the text can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n\n", plain(text).trim_end())
}

/// Text that a spreadsheet would take for a formula gets a leading apostrophe.
pub fn spreadsheet(text: &str) -> String {
    let is_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
        && text.len() > 1
        && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
