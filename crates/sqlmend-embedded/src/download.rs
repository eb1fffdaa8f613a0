//! Fetches one file from a model hub, resuming where an earlier try stopped.
//!
//! The hub's own crate, `hf-hub` 1.0, would add about sixty crates to the first build, a second TLS library in C among them.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, ETAG, LOCATION, RANGE};
use reqwest::{Method, Response, StatusCode, Url, redirect};
use sha2::{Digest, Sha256};

use crate::{Outcome, Progress, Reporter, blocking};

/// Tries in a row that bring no new bytes.
const TRIES: u32 = 3;
const MOST_REDIRECTS: usize = 10;
const STALL: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) enum Failure {
    /// The hub has no such file, or does not let us have it.
    Denied(StatusCode),
    Other(String),
}

impl<E: std::fmt::Display> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self::Other(cause.to_string())
    }
}

/// The token goes only where `is_the_hub`.
async fn request(method: Method, url: &Url, from: u64, is_the_hub: bool) -> Result<Response, Failure> {
    // The checksum is a header of the hub's own answer, which a redirect would hide.
    let redirects = if method == Method::HEAD { redirect::Policy::none() } else { redirect::Policy::default() };
    // A mirror on plain HTTP may redirect to HTTPS, which needs the system's certificates.
    let mut secure = url.clone();
    secure.set_scheme("https").ok();
    let client = sqlmend_model::http_client(&secure).redirect(redirects).read_timeout(STALL).build()?;
    let mut request = client.request(method, url.clone());
    if is_the_hub && let Ok(token) = std::env::var("HF_TOKEN") {
        request = request.bearer_auth(token);
    }
    let response = if from > 0 { request.header(RANGE, format!("bytes={from}-")) } else { request }.send().await?;
    match response.status().as_u16() {
        401 | 403 | 404 => Err(Failure::Denied(response.status())),
        416 => Ok(response),
        _ => Ok(response.error_for_status()?),
    }
}

fn checksum(response: &Response) -> Option<String> {
    let tag = response
        .headers()
        .get("x-linked-etag")
        .or_else(|| response.headers().get(ETAG))?
        .to_str()
        .ok()?
        .trim_matches('"');
    (tag.len() == 64).then(|| tag.to_ascii_lowercase())
}

/// A renamed repository or a mirror redirects before the answer that has the checksum.
async fn expected_checksum(url: &Url) -> Result<Option<String>, Failure> {
    let mut current = url.clone();
    for _ in 0..MOST_REDIRECTS {
        let response = request(Method::HEAD, &current, 0, current.origin() == url.origin()).await?;
        let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok());
        match (checksum(&response), location.filter(|_| response.status().is_redirection())) {
            (None, Some(next)) => current = current.join(next)?,
            (found, _) => return Ok(found),
        }
    }
    Err(Failure::Other("the hub redirects without end".into()))
}

/// Small files have no checksum, but one that is called JSON must begin as JSON does.
fn is_false_json(path: &Path, target: &Path) -> bool {
    let mut opening = Vec::new();
    let is_read = File::open(path).and_then(|file| file.take(256).read_to_end(&mut opening)).is_ok();
    is_read
        && target.extension().is_some_and(|ending| ending == "json")
        && !matches!(opening.trim_ascii_start().first(), Some(b'{' | b'['))
}

fn sha256(path: &Path) -> Outcome<String> {
    let mut file = File::open(path)?;
    let mut digest = Sha256::new();
    let mut buffer = vec![0; 1 << 20];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(digest.finalize().iter().map(|byte| format!("{byte:02x}")).collect()),
            length => digest.update(&buffer[..length]),
        }
    }
}

async fn append(url: &Url, file: &mut File, name: &str, report: &Reporter) -> Result<(), Failure> {
    let mut done = file.metadata()?.len();
    let mut response = request(Method::GET, url, done, true).await?;
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    if response.status().is_success() && kind.is_some_and(|kind| kind.starts_with("text/html")) {
        return Err(Failure::Other(format!("a web page came in place of {name}; a proxy may want you to sign in")));
    }
    match response.status() {
        StatusCode::RANGE_NOT_SATISFIABLE => return Ok(()),
        StatusCode::PARTIAL_CONTENT => {}
        _ => (done, ()) = (0, file.set_len(0)?),
    }
    let total = done + response.content_length().unwrap_or(0);
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk)?;
        done += chunk.len() as u64;
        report(Progress::Downloading { file: name.to_owned(), done, total });
    }
    Ok(())
}

/// The target appears only once it is whole.
pub(crate) async fn fetch(url: &Url, target: &Path, report: &Reporter) -> Result<(), Failure> {
    if target.exists() && !is_false_json(target, target) {
        return Ok(());
    }
    let expected = expected_checksum(url).await?;
    let partial = target.with_added_extension("part");
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    let mut file = OpenOptions::new().create(true).append(true).open(&partial)?;
    let mut fruitless = 0;
    loop {
        let before = file.metadata()?.len();
        match append(url, &mut file, &name, report).await {
            Ok(()) => break,
            Err(Failure::Other(_)) if fruitless < TRIES => {
                fruitless = if file.metadata()?.len() > before { 0 } else { fruitless + 1 };
                tokio::time::sleep(Duration::from_millis(250 << fruitless)).await;
            }
            Err(failure) => return Err(failure),
        }
    }
    let whole = partial.clone();
    if is_false_json(&partial, target)
        || (expected.is_some() && Some(blocking(move || sha256(&whole)).await?) != expected)
    {
        fs::remove_file(&partial)?;
        return Err(Failure::Other(format!("{name} arrived damaged, and was discarded")));
    }
    Ok(fs::rename(&partial, target)?)
}
