//! The model services. A compatible one needs only a row here.

use url::Url;

use crate::ModelError;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wire {
    OpenAi,
    Anthropic,
    /// Ollama's own API, because only there can we set the window and turn silent truncation off.
    Ollama,
}

pub(super) struct Provider {
    pub name: &'static str,
    pub wire: Wire,
    base_url: Option<&'static str>,
    base_url_variable: &'static str,
    pub key_variables: &'static [&'static str],
    /// At its usual address.
    pub needs_key: bool,
    pub key_header: &'static str,
    /// Fields that every request needs, as JSON.
    pub fixed_fields: &'static str,
    /// Here `insufficient_quota` is a limit per minute rather than an empty balance.
    pub quota_recovers: bool,
}

const OPENAI: Provider = Provider {
    name: "openai",
    wire: Wire::OpenAi,
    base_url: Some("https://api.openai.com/v1"),
    base_url_variable: "OPENAI_BASE_URL",
    key_variables: &["OPENAI_API_KEY"],
    needs_key: true,
    key_header: "authorization",
    fixed_fields: "{}",
    quota_recovers: false,
};

static PROVIDERS: [Provider; 7] = [
    OPENAI,
    Provider {
        name: "azure",
        base_url: None,
        base_url_variable: "AZURE_OPENAI_ENDPOINT",
        key_variables: &["AZURE_OPENAI_API_KEY"],
        key_header: "api-key",
        ..OPENAI
    },
    Provider {
        name: "anthropic",
        wire: Wire::Anthropic,
        base_url: Some("https://api.anthropic.com"),
        base_url_variable: "ANTHROPIC_BASE_URL",
        key_variables: &["ANTHROPIC_API_KEY"],
        key_header: "x-api-key",
        ..OPENAI
    },
    Provider {
        name: "gemini",
        base_url: Some("https://generativelanguage.googleapis.com/v1beta/openai"),
        base_url_variable: "GEMINI_BASE_URL",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        ..OPENAI
    },
    Provider {
        name: "deepseek",
        base_url: Some("https://api.deepseek.com"),
        base_url_variable: "DEEPSEEK_BASE_URL",
        key_variables: &["DEEPSEEK_API_KEY"],
        ..OPENAI
    },
    Provider {
        name: "qwen",
        base_url: Some("https://dashscope.aliyuncs.com/compatible-mode/v1"),
        base_url_variable: "DASHSCOPE_BASE_URL",
        key_variables: &["DASHSCOPE_API_KEY"],
        fixed_fields: r#"{"enable_thinking": false}"#,
        quota_recovers: true,
        ..OPENAI
    },
    Provider {
        name: "ollama",
        wire: Wire::Ollama,
        base_url: Some("http://localhost:11434"),
        base_url_variable: "OLLAMA_HOST",
        key_variables: &["OLLAMA_API_KEY"],
        needs_key: false,
        fixed_fields: r#"{"stream": false, "think": false, "truncate": false, "shift": false}"#,
        ..OPENAI
    },
];

/// The provider and the model's name in `PROVIDER:NAME`. There is no default name, because names expire.
pub(super) fn find(spec: &str) -> Result<(&'static Provider, &str), ModelError> {
    let (provider, model) = spec.split_once(':').unwrap_or((spec, ""));
    let found = PROVIDERS.iter().find(|known| known.name.eq_ignore_ascii_case(provider));
    found.map(|found| (found, model)).filter(|(_, model)| !model.is_empty()).ok_or_else(|| {
        let names: Vec<&str> = PROVIDERS.iter().map(|provider| provider.name).collect();
        ModelError::Configuration(format!(
            "`{spec}` is not a model; write PROVIDER:NAME with one of {}, or `embedded`",
            names.join(", ")
        ))
    })
}

/// As Ollama's own client reads it: the variable also tells its server where to listen.
fn ollama_address(given: &str) -> String {
    if given.contains("://") {
        return given.replacen("://0.0.0.0", "://127.0.0.1", 1).replacen("://[::]", "://[::1]", 1);
    }
    let (authority, path) = given.split_at(given.find('/').unwrap_or(given.len()));
    let (host, port) = match authority.rsplit_once(':') {
        _ if authority.parse::<std::net::Ipv6Addr>().is_ok() => (format!("[{authority}]"), "11434"),
        Some((host, port)) if !port.ends_with(']') => (host.to_owned(), port),
        _ => (authority.to_owned(), "11434"),
    };
    ollama_address(&format!("http://{}:{port}{path}", if host.is_empty() { "127.0.0.1" } else { &host }))
}

impl Provider {
    pub fn endpoint(&self, base_url: Option<&str>, model: &str) -> Result<Url, ModelError> {
        let from_environment = || std::env::var(self.base_url_variable).ok().filter(|url| !url.is_empty());
        let base = base_url.map(str::to_owned).or_else(from_environment).or_else(|| self.base_url.map(str::to_owned));
        let missing = || {
            format!("{} needs your resource's address; give --base-url or set {}", self.name, self.base_url_variable)
        };
        let base = base.ok_or_else(|| ModelError::Configuration(missing()))?;
        let base = if self.wire == Wire::Ollama { ollama_address(base.trim()) } else { base };
        let url = Url::parse(&base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            ModelError::Configuration("the model's base URL must start with http:// or https://".into())
        })?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        let classic = url.query().is_some_and(|query| query.contains("api-version"));
        url.set_path(&match self.wire {
            Wire::Anthropic => format!("{}/v1/messages", path.trim_end_matches("/v1")),
            Wire::Ollama => format!("{}/api/chat", path.trim_end_matches("/v1")),
            // There the path picks the model, whatever the request says.
            Wire::OpenAi
                if self.name == "azure"
                    && let Some((front, _)) = path.split_once("/deployments/") =>
            {
                format!("{front}/deployments/{model}/chat/completions")
            }
            Wire::OpenAi if self.name != "azure" || !path.is_empty() => format!("{path}/chat/completions"),
            Wire::OpenAi if classic => format!("/openai/deployments/{model}/chat/completions"),
            Wire::OpenAi => "/openai/v1/chat/completions".into(),
        });
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_address_leads_to_the_model_that_is_named() {
        for (spec, given, wanted) in [
            ("ollama:m", "0.0.0.0", "http://127.0.0.1:11434/api/chat"),
            ("ollama:m", ":9000", "http://127.0.0.1:9000/api/chat"),
            ("ollama:m", "::", "http://[::1]:11434/api/chat"),
            ("ollama:m", "gpu.example/llm", "http://gpu.example:11434/llm/api/chat"),
            ("ollama:m", "https://gpu.example", "https://gpu.example/api/chat"),
            (
                "azure:new",
                "https://a.example/openai/deployments/old/chat/completions?api-version=1",
                "https://a.example/openai/deployments/new/chat/completions?api-version=1",
            ),
        ] {
            let (provider, model) = super::find(spec).unwrap();
            assert_eq!(provider.endpoint(Some(given), model).unwrap().as_str(), wanted);
        }
    }
}
