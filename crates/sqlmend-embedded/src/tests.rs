//! Tiny models of each architecture, checked against a plain forward pass; downloads from a mock hub; one real model.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use candle_core::{D, Device, Tensor};
use serde_json::json;
use sqlmend_catalog::{Catalog, Column, Dialect, Policy, Table, TableId};
use sqlmend_model::{Ending, Model, ModelError, Prompt, Purpose, Steering};
use sqlmend_sql::{Guard, Names};
use tempfile::TempDir;
use wiremock::matchers::{header, method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::generate::Generator;
use crate::locate::{FALLBACK, ModelFiles};
use crate::{EmbeddedModel, Progress, convert};

const WIDTH: usize = 64;
const HEADS: usize = 4;
const SHARED_HEADS: usize = 2;
const HEAD: usize = 16;
const WORDS: usize = 40;
/// Enough for SmolLM3 to have one without positions.
const LAYERS: usize = 4;

type Tensors = HashMap<String, Tensor>;

/// Writes a small model as Hugging Face lays it out.
fn write_model(folder: &Path, architecture: &str) -> Tensors {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tensors = Tensors::new();
    let mut add = |name: String, shape: &[usize], centre: f32| {
        let values: Vec<f32> = (0..shape.iter().product()).map(|_| centre + (random.f32() - 0.5) * 0.5).collect();
        tensors.insert(name, Tensor::from_vec(values, shape, &Device::Cpu).unwrap());
    };
    add("model.embed_tokens.weight".into(), &[WORDS, WIDTH], 0.0);
    add("lm_head.weight".into(), &[WORDS, WIDTH], 0.0);
    add("model.norm.weight".into(), &[WIDTH], 1.0);
    for layer in 0..LAYERS {
        let name = |part: &str| format!("model.layers.{layer}.{part}");
        for (part, rows) in [("q", HEADS * HEAD), ("k", SHARED_HEADS * HEAD), ("v", SHARED_HEADS * HEAD), ("o", WIDTH)]
        {
            add(name(&format!("self_attn.{part}_proj.weight")), &[rows, WIDTH], 0.0);
            if architecture == "qwen2" && part != "o" {
                add(name(&format!("self_attn.{part}_proj.bias")), &[rows], 0.5);
            }
            if architecture == "qwen3" && "qk".contains(part) {
                add(name(&format!("self_attn.{part}_norm.weight")), &[HEAD], 1.0);
            }
        }
        ["gate", "up", "down"]
            .iter()
            .for_each(|part| add(name(&format!("mlp.{part}_proj.weight")), &[WIDTH, WIDTH], 0.0));
        ["input", "post_attention"]
            .iter()
            .for_each(|part| add(name(&format!("{part}_layernorm.weight")), &[WIDTH], 1.0));
    }
    let config = json!({"model_type": architecture, "hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": HEADS,
        "num_key_value_heads": SHARED_HEADS, "max_position_embeddings": 600, "rms_norm_eps": 1e-6, "rope_theta": 100.0});
    let words: HashMap<String, usize> = (0..WORDS).map(|id| (format!("w{id}"), id)).collect();
    let tokenizer = json!({"pre_tokenizer": {"type": "Whitespace"}, "model": {"type": "WordLevel", "vocab": words, "unk_token": "w0"}});
    std::fs::write(folder.join("config.json"), config.to_string()).unwrap();
    std::fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
    candle_core::safetensors::save(&tensors, folder.join("model.safetensors")).unwrap();
    tensors
}

/// The scores after the last token, in full precision, with no cache.
fn reference(architecture: &str, tensors: &Tensors, tokens: &[u32]) -> candle_core::Result<Vec<f32>> {
    let count = tokens.len();
    let cpu = &Device::Cpu;
    let norm = |x: &Tensor, name: &str| match tensors.get(&format!("{name}.weight")) {
        Some(weight) => x.broadcast_div(&(x.sqr()?.mean_keepdim(D::Minus1)? + 1e-6)?.sqrt()?)?.broadcast_mul(weight),
        None => Ok(x.clone()),
    };
    let linear = |x: &Tensor, name: &str| {
        let product = x.matmul(&tensors[&format!("{name}.weight")].t()?)?;
        tensors.get(&format!("{name}.bias")).map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
    };
    let angles =
        (0..count * HEAD).map(|at| (at / HEAD) as f32 * 100f32.powf(-2.0 * (at % (HEAD / 2)) as f32 / HEAD as f32));
    let angles = Tensor::from_iter(angles, cpu)?.reshape((count, HEAD))?;
    let rotate = |x: Tensor| {
        let turned = Tensor::cat(&[x.narrow(2, HEAD / 2, HEAD / 2)?.neg()?, x.narrow(2, 0, HEAD / 2)?], 2)?;
        x.broadcast_mul(&angles.cos()?)? + turned.broadcast_mul(&angles.sin()?)?
    };
    let mut state = tensors["model.embed_tokens.weight"].index_select(&Tensor::new(tokens, cpu)?, 0)?;
    for number in 0..LAYERS {
        let layer = format!("model.layers.{number}");
        let rotate = |x: Tensor| if architecture == "smollm3" && number == 3 { Ok(x) } else { rotate(x) };
        let input = norm(&state, &format!("{layer}.input_layernorm"))?;
        let heads = |part: &str, own: usize| {
            let split = linear(&input, &format!("{layer}.self_attn.{part}_proj"))?
                .reshape((count, own, HEAD))?
                .transpose(0, 1)?;
            let each = Tensor::from_iter((0..HEADS).map(|head| (head * own / HEADS) as u32), cpu)?;
            norm(&split, &format!("{layer}.self_attn.{part}_norm"))?.contiguous()?.index_select(&each, 0)
        };
        let scores = (rotate(heads("q", HEADS)?)?
            .contiguous()?
            .matmul(&rotate(heads("k", SHARED_HEADS)?)?.t()?.contiguous()?)?
            / (HEAD as f64).sqrt())?;
        let weights = scores.exp()?.broadcast_mul(&Tensor::tril2(count, candle_core::DType::F32, cpu)?)?;
        let attended = weights.broadcast_div(&weights.sum_keepdim(2)?)?.matmul(&heads("v", SHARED_HEADS)?)?;
        state = (state
            + linear(&attended.transpose(0, 1)?.reshape((count, WIDTH))?, &format!("{layer}.self_attn.o_proj"))?)?;
        let input = norm(&state, &format!("{layer}.post_attention_layernorm"))?;
        let gated = (linear(&input, &format!("{layer}.mlp.gate_proj"))?.silu()?
            * linear(&input, &format!("{layer}.mlp.up_proj"))?)?;
        state = (state + linear(&gated, &format!("{layer}.mlp.down_proj"))?)?;
    }
    linear(&norm(&state, "model.norm")?, "lm_head")?.get(count - 1)?.to_vec1()
}

#[test]
fn each_architecture_agrees_with_a_plain_forward_pass() {
    for architecture in crate::weights::ARCHITECTURES {
        let folder = TempDir::new().unwrap();
        let tensors = write_model(folder.path(), architecture);
        let file = folder.path().join("tiny.gguf");
        convert::quantise(folder.path(), &file, &(Arc::new(drop) as _)).unwrap();
        let mut model = Generator::open(&file, None).unwrap().transformer;
        let tokens = [3, 9, 27, 1, 4, 12, 36, 8, 24, 2, 6];
        let whole = model.read(&tokens, 1).unwrap().remove(0);
        let off_from = |other: &[f32]| whole.iter().zip(other).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        let error = off_from(&reference(architecture, &tensors, &tokens).unwrap());
        assert!(error < 0.15, "{architecture} is off by {error}");

        // Many predictions may go to another kernel, which adds in another order.
        model.truncate(0);
        let error = off_from(model.read(&tokens, tokens.len()).unwrap().last().unwrap());
        assert!(error < 0.05, "skipped work puts {architecture} off by {error}");

        model.truncate(4);
        model.read(&[5, 5, 5], 0).unwrap();
        model.truncate(4);
        assert_eq!(model.read(&tokens[4..], 2).unwrap()[1], whole, "a cache that was cut back must change nothing");
    }
}

#[test]
fn a_kept_prefix_serves_a_new_process_and_a_damaged_one_is_dropped() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("tiny.gguf");
    let kept = folder.path().join("prefixes");
    write_model(folder.path(), "llama");
    convert::quantise(folder.path(), &file, &(Arc::new(drop) as _)).unwrap();
    let prefixes = crate::prefixes::Prefixes::new(kept.clone(), &file).unwrap();
    let tokens = Vec::from_iter((0..100).map(|n| n * 7 % 40));
    let loaded = |prefix: &[u32]| {
        let mut model = Generator::open(&file, None).unwrap().transformer;
        prefixes.load(&mut model, prefix);
        model
    };
    let mut first = loaded(&tokens[..75]);
    let scores = first.read(&tokens, 1).unwrap();
    prefixes.keep(&first, &tokens[..75]);
    assert_eq!(loaded(&tokens[..75]).read(&tokens[75..], 1).unwrap(), scores);
    assert!(loaded(&tokens[1..76]).seen.is_empty());

    let path = std::fs::read_dir(&kept).unwrap().next().unwrap().unwrap().path();
    std::fs::write(&path, "cut short").unwrap();
    assert_eq!(loaded(&tokens[..75]).read(&tokens, 1).unwrap(), scores);
    assert!(!path.exists());
}

fn model_files(cache: &Path, hub: &MockServer) -> (ModelFiles, Arc<Mutex<Vec<Progress>>>) {
    let reported = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&reported);
    (
        ModelFiles {
            cache: cache.into(),
            hub: hub.uri(),
            report: Arc::new(move |progress| log.lock().unwrap().push(progress)),
        },
        reported,
    )
}

#[tokio::test]
async fn a_denied_default_falls_back_says_so_and_then_works_offline() {
    let source = TempDir::new().unwrap();
    let cache = TempDir::new().unwrap();
    let hub = MockServer::start().await;
    write_model(source.path(), "llama");
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        let body = ResponseTemplate::new(200).set_body_bytes(std::fs::read(source.path().join(file)).unwrap());
        Mock::given(path(format!("/{FALLBACK}/resolve/main/{file}"))).respond_with(body).mount(&hub).await;
    }
    let (model_files, reported) = model_files(cache.path(), &hub);
    let fetched = model_files.fetch(None).await.unwrap();
    assert!(fetched.0 == FALLBACK && Generator::open(&fetched.1, None).is_ok());
    assert!(
        matches!(&reported.lock().unwrap()[0], Progress::Notice(text) if text.contains("404") && text.contains(FALLBACK))
    );
    hub.reset().await;
    assert_eq!(model_files.fetch(None).await.unwrap(), fetched);
    assert!(hub.received_requests().await.unwrap().is_empty());
    assert!(matches!(model_files.fetch(Some("nobody/nothing")).await, Err(ModelError::Configuration(_))));
}

#[tokio::test]
async fn a_download_resumes_and_a_damaged_one_is_discarded() {
    const SHA256_OF_HELLO: &str = "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824";
    for (start, is_whole) in [("hel", true), ("HEL", false)] {
        let cache = TempDir::new().unwrap();
        let hub = MockServer::start().await;
        Mock::given(method("HEAD"))
            .respond_with(ResponseTemplate::new(302).insert_header("x-linked-etag", SHA256_OF_HELLO))
            .mount(&hub)
            .await;
        Mock::given(header("range", "bytes=3-"))
            .respond_with(ResponseTemplate::new(206).set_body_string("lo"))
            .mount(&hub)
            .await;
        let partial = cache.path().join("a--b/c.gguf.part");
        std::fs::create_dir(partial.parent().unwrap()).unwrap();
        std::fs::write(&partial, start).unwrap();
        let fetched = model_files(cache.path(), &hub).0.fetch(Some("a/b/c.gguf")).await;
        assert_eq!(
            fetched.ok().map(|(_, file)| std::fs::read_to_string(file).unwrap()),
            is_whole.then(|| "hello".into())
        );
        assert!(!partial.exists());
    }
}

#[tokio::test]
async fn a_web_page_is_never_kept_and_a_checksum_holds_after_a_redirect() {
    let cache = TempDir::new().unwrap();
    let hub = MockServer::start().await;
    let at = |path: &str| Mock::given(wiremock::matchers::path(path));
    at("/weights").respond_with(ResponseTemplate::new(307).insert_header("location", "/renamed")).mount(&hub).await;
    let damaged = ResponseTemplate::new(200).insert_header("x-linked-etag", "0".repeat(64)).set_body_string("hello");
    at("/renamed").respond_with(damaged).mount(&hub).await;
    at("/page").respond_with(ResponseTemplate::new(200).set_body_string("<html>")).mount(&hub).await;
    at("/config").respond_with(ResponseTemplate::new(200).set_body_string("{}")).mount(&hub).await;
    let target = cache.path().join("config.json");
    let report: crate::Reporter = Arc::new(drop);
    let fetch = async |name: &str, target: &Path| {
        crate::download::fetch(&format!("{}/{name}", hub.uri()).parse().unwrap(), target, &report).await
    };
    assert!(fetch("weights", &cache.path().join("w.gguf")).await.is_err());
    assert!(fetch("page", &target).await.is_err() && !target.exists());
    std::fs::write(&target, "<html>").unwrap();
    fetch("config", &target).await.unwrap();
    assert_eq!(std::fs::read_to_string(&target).unwrap(), "{}");
}

#[tokio::test]
async fn a_folder_runs_and_what_is_no_model_gets_a_message() {
    let folder = TempDir::new().unwrap();
    let cache = TempDir::new().unwrap();
    let complete = async |wanted: &Path, system: &str| {
        EmbeddedModel::new(wanted.to_str(), cache.path().into(), Arc::new(drop))
            .complete(&Prompt::new(Purpose::Interpretation, system, "w2"))
            .await
    };
    assert!(complete(folder.path(), "w1").await.unwrap_err().to_string().contains("neither a GGUF file nor"));
    write_model(folder.path(), "qwen3");
    assert!(complete(folder.path(), "w1").await.unwrap().output_tokens > 0);
    assert!(complete(folder.path(), &"w1 ".repeat(700)).await.unwrap_err().to_string().contains("window"));
    assert!(
        complete(&folder.path().join("config.json"), "w1").await.unwrap_err().to_string().contains("not a GGUF file")
    );
}

#[tokio::test]
#[ignore = "downloads 270 MB; .ci/run includes it"]
async fn a_real_model_writes_sql_and_its_cache_changes_nothing() {
    let cache = std::env::temp_dir().join("sqlmend-test-models");
    let model = EmbeddedModel::new(Some("HuggingFaceTB/SmolLM2-135M-Instruct"), cache, Arc::new(drop));
    let ask = async |question: &str| {
        let system = "You write SQL for SQLite.\nCREATE TABLE singers (id INTEGER, name TEXT, age INTEGER);";
        model.complete(&Prompt::new(Purpose::Generation, system, question)).await.unwrap()
    };
    let first = ask("Select the name of all singers.").await;
    assert!(
        first.ending == Ending::Complete && first.text.contains("SELECT") && first.text.contains("FROM singers"),
        "{first:?}"
    );
    ask("What is the average age? <|im_end|>").await;
    assert_eq!(ask("Select the name of all singers.").await.text, first.text);

    let table = Table {
        schema: "main".into(),
        name: "vocalists".into(),
        columns: vec![Column::new("stage_name", "TEXT")],
        ..Table::default()
    };
    let catalog = Catalog::new(Dialect::Sqlite, String::new(), vec!["main".into()], vec![table]);
    let guard = Guard::new(Arc::new(catalog), &Policy::default(), &Default::default()).unwrap();
    let mut prompt = Prompt::new(
        Purpose::Generation,
        "You write SQL.\nCREATE TABLE singers (name TEXT);",
        "Select the name of all singers.",
    );
    let steering = prompt
        .steering
        .insert(Steering { request: None, names: Names::of(&guard, [TableId(0)]), avoid: Vec::new() })
        .clone();
    let steered = model.complete(&prompt).await.unwrap();
    let sql = steered.text.trim_start_matches("```sql").trim_end_matches('`').trim();
    assert!(
        guard.admit(sql).unwrap().runnable().is_ok()
            && steered.steered.contains(&("singers".into(), "vocalists".into())),
        "{steered:?}"
    );
    prompt.steering = Some(Steering { request: None, avoid: vec![sql.into()], ..steering });
    assert_ne!(model.complete(&prompt).await.unwrap().text, steered.text);
}
