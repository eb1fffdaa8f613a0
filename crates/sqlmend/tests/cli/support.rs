use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use wiremock::matchers::method;
use wiremock::{Mock, MockServer, ResponseTemplate};

/// An empty home, which is also the working folder.
pub struct Desk(pub TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), content).unwrap();
    }

    /// `words` are split at spaces; each of `texts` is one argument.
    pub fn command(&self, words: &str, texts: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sqlmend"));
        command
            .env_clear()
            .env("HOME", self.0.path())
            .env("SQLMEND_HOME", self.0.path().join("home"))
            .env("SQLMEND_TODAY", "2026-03-09");
        command.env("SQLMEND_PROBE_BUDGET", "1m").env("SQLMEND_QUERY_TIMEOUT", "1m");
        command
            .current_dir(self.0.path())
            .args(words.split(' '))
            .args(texts)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, words: &str, texts: &[&str]) -> Ran {
        finish(&mut self.command(words, texts), b"")
    }
}

pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(!err.contains("panicked"), "{err}");
    Ran { code: output.status.code().unwrap(), out, err }
}

impl Ran {
    pub fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{self:?}"))).collect()
    }

    pub fn json(&self) -> Value {
        self.lines().pop().unwrap_or_else(|| panic!("{self:?}"))
    }
}

pub fn saying(text: &str) -> ResponseTemplate {
    ResponseTemplate::new(200)
        .set_body_json(json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}))
}

/// A model service, and the flags that choose it.
pub async fn service(responses: impl IntoIterator<Item = ResponseTemplate>) -> (MockServer, String) {
    let server = MockServer::start().await;
    for response in responses {
        Mock::given(method("POST")).respond_with(response).up_to_n_times(1).mount(&server).await;
    }
    let flags = format!("--model openai:mock --base-url {}", server.uri());
    (server, flags)
}
