//! What a person typed into a search box.

pub(crate) struct SearchWords(Vec<String>);

fn folded(text: &str) -> String {
    text.to_lowercase().replace('_', " ")
}

impl SearchWords {
    pub fn new(typed: Option<&str>) -> Self {
        Self(folded(typed.unwrap_or_default()).split_whitespace().map(str::to_owned).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether each word is in one of the texts, in any letter case.
    pub fn are_in<T: AsRef<str>>(&self, texts: impl IntoIterator<Item = T>) -> bool {
        if self.is_empty() {
            return true;
        }
        let texts: Vec<String> = texts.into_iter().map(|text| folded(text.as_ref())).collect();
        self.0.iter().all(|word| texts.iter().any(|text| text.contains(word)))
    }
}
