//! Asks a question through the Rust API, with a model behind an OpenAI-compatible server.
//!
//! `cargo run --example rust_api -- shop.sqlite http://localhost:8080/v1 MODEL "How many orders are there?"`

use std::error::Error;
use std::sync::Arc;

use sqlmend_core::{Engine, HostedModel, HostedOptions, Request, Status};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [database, base_url, model, question] = &arguments[..] else {
        return Err("give a database, a model server's URL, a model's name and a question".into());
    };
    let mut options = HostedOptions::default();
    options.base_url = Some(base_url.clone());
    let model = HostedModel::new(&format!("openai:{model}"), options)?;
    let engine = Engine::builder(database).model(Arc::new(model)).open().await?;

    let answer = engine.answer(Request::ask(question)).await;
    engine.close().await;
    if answer.status != Status::Answered {
        return Err(answer.message.unwrap_or_default().into());
    }
    println!("{}", answer.sql.unwrap_or_default());
    for row in &answer.rows {
        println!("{}", row.iter().map(ToString::to_string).collect::<Vec<_>>().join("\t"));
    }
    for finding in &answer.findings {
        eprintln!("{}: {}", finding.rule, finding.message);
    }
    Ok(())
}
