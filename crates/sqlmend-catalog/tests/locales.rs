//! Every `sentence!` of the workspace is in every catalog, with the same arguments, and no catalog has any other.

use std::collections::BTreeSet;
use std::path::Path;

use sqlmend_catalog::Language;

/// The string literal that a text starts with.
fn literal(source: &str) -> Option<String> {
    let mut characters = source.trim_start().strip_prefix('"')?.chars().peekable();
    let mut text = String::new();
    loop {
        match characters.next()? {
            '"' => return Some(text),
            '\\' => match characters.next()? {
                '\n' => while characters.next_if(|next| next.is_whitespace()).is_some() {},
                'n' => text.push('\n'),
                other => text.push(other),
            },
            other => text.push(other),
        }
    }
}

fn collect_templates(path: &Path, templates: &mut BTreeSet<String>) {
    if path.is_dir() {
        path.read_dir().unwrap().for_each(|entry| collect_templates(&entry.unwrap().path(), templates));
    } else if path.extension().is_some_and(|ending| ending == "rs") {
        let source = std::fs::read_to_string(path).unwrap();
        templates.extend(source.split("#[cfg(test)]").next().unwrap().split("sentence!(").skip(1).filter_map(literal));
    }
}

fn argument_numbers(template: &str) -> BTreeSet<usize> {
    let places = template.split('{').skip(1).map(|rest| rest.split('}').next().unwrap());
    (1..).zip(places).map(|(position, number)| number.parse().unwrap_or(position)).collect()
}

#[test]
fn no_message_lacks_a_language() {
    let mut templates = BTreeSet::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("..").read_dir().unwrap() {
        collect_templates(&entry.unwrap().path().join("src"), &mut templates);
    }
    templates.remove("{}");
    assert!(templates.len() > 500 && Language::all().count() > 1);
    for language in Language::all().filter(|language| *language != Language::ENGLISH) {
        let translated = BTreeSet::from_iter(language.translated_templates());
        let missing: Vec<&String> = templates.difference(&translated).collect();
        let unused: Vec<&String> = translated.difference(&templates).collect();
        assert!(
            missing.is_empty() && unused.is_empty(),
            "{}.po lacks {missing:#?}, and need not have {unused:#?}",
            language.code()
        );
        for template in &templates {
            assert_eq!(
                argument_numbers(language.translation(template).unwrap()),
                argument_numbers(template),
                "{template}"
            );
        }
    }
}
