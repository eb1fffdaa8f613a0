//! A run and its folder, to which each result and reply is added as it comes, so that it can be resumed or replayed.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::report::Manifest;
use futures_util::{StreamExt, stream};
use serde::de::DeserializeOwned;
use sqlmend_context::digest;
use sqlmend_core::{Engine, Model};

use crate::judging::judge;
use crate::replay::Recording;
use crate::{Case, Mode, Outcome, Recorder, Report, Verdict};

const MANIFEST: &str = "run.json";
const RESULTS: &str = "results.jsonl";
const REPLIES: &str = "replies.jsonl";

pub struct Folder(pub PathBuf);

pub struct Plan<'a> {
    pub cases: &'a [Case],
    pub modes: &'a [Mode],
    /// By the name that cases give their database.
    pub engines: &'a BTreeMap<Option<String>, Engine>,
    pub model: Arc<Recorder>,
    pub jobs: usize,
    pub seeks_luck: bool,
}

fn told(path: &Path) -> impl Fn(std::io::Error) -> String {
    move |cause| format!("cannot use {}: {cause}", path.display())
}

impl Folder {
    /// A line that an interruption cut short is left out.
    fn lines<T: DeserializeOwned>(&self, name: &str) -> Vec<T> {
        let bytes = fs::read(self.0.join(name)).unwrap_or_default();
        bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    fn appending(&self, name: &str) -> Result<File, String> {
        let path = self.0.join(name);
        let mut file = OpenOptions::new().create(true).append(true).open(&path).map_err(told(&path))?;
        if fs::read(&path).is_ok_and(|bytes| bytes.last().is_some_and(|&last| last != b'\n')) {
            file.write_all(b"\n").map_err(told(&path))?;
        }
        Ok(file)
    }

    pub fn manifest(&self) -> Result<Manifest, String> {
        self.lines(MANIFEST)
            .pop()
            .ok_or_else(|| format!("{} is not the folder of a run; give the one that `eval` named", self.0.display()))
    }

    /// Makes the folder, or takes up the run in it, and gives the model that records into it.
    pub fn begin(
        &self,
        manifest: &Manifest,
        live: Option<Arc<dyn Model>>,
        replay: Option<&Self>,
    ) -> Result<Arc<Recorder>, String> {
        if self.manifest().is_ok_and(|earlier| Manifest { prices: manifest.prices, ..earlier } != *manifest) {
            return Err(format!(
                "{} holds a run with another model, date or setup; give --out another folder, and this one to --replay",
                self.0.display()
            ));
        }
        fs::create_dir_all(&self.0)
            .and_then(|()| fs::write(self.0.join(MANIFEST), serde_json::json!(manifest).to_string()))
            .map_err(told(&self.0))?;
        let recordings = |folder: &Self, is_own: bool| {
            folder.lines::<Recording>(REPLIES).into_iter().map(move |found| (found.key.clone(), (found, is_own)))
        };
        let known =
            replay.into_iter().flat_map(|other| recordings(other, false)).chain(recordings(self, true)).collect();
        let name = manifest.model.clone();
        let is_embedded = manifest.is_embedded;
        Ok(Arc::new(Recorder {
            name,
            is_embedded,
            live,
            known: Mutex::new(known),
            file: Mutex::new(self.appending(REPLIES)?),
        }))
    }

    /// The latest result for each case and mode.
    fn outcomes(&self) -> HashMap<(String, Mode), Outcome> {
        self.lines::<Outcome>(RESULTS)
            .into_iter()
            .map(|outcome| ((outcome.id.clone(), outcome.mode), outcome))
            .collect()
    }

    /// All that is finished, or only what a plan asks for.
    pub fn report(&self, plan: Option<&Plan>) -> Result<Report, String> {
        let mut all = self.outcomes();
        let outcomes = match plan {
            Some(plan) => plan
                .cases
                .iter()
                .flat_map(|case| plan.modes.iter().map(|&mode| (case.id.clone(), mode)))
                .filter_map(|key| all.remove(&key))
                .collect(),
            None => all.into_iter().collect::<BTreeMap<_, _>>().into_values().collect(),
        };
        Ok(Report::new(self.manifest()?, outcomes))
    }

    pub fn save(&self, report: &Report) -> Result<(), String> {
        for (name, text) in [
            ("report.json", serde_json::json!(report).to_string()),
            ("report.html", report.html()?),
            ("junit.xml", report.junit()?),
        ] {
            fs::write(self.0.join(name), text).map_err(told(&self.0))?;
        }
        Ok(())
    }

    /// Does what is not done yet. `progress` hears how many are done, of how many.
    pub async fn run(&self, plan: &Plan<'_>, progress: impl Fn(usize, usize)) -> Result<(), String> {
        let finished = self.outcomes();
        let mut results = self.appending(RESULTS)?;
        let stamp = |case: &Case| digest([serde_json::json!([case, plan.seeks_luck]).to_string()]);
        let mut pending: Vec<(&Case, Mode)> =
            plan.cases.iter().flat_map(|case| plan.modes.iter().map(move |&mode| (case, mode))).collect();
        let total = pending.len();
        pending.retain(|(case, mode)| {
            finished.get(&(case.id.clone(), *mode)).is_none_or(|old| old.stamp != stamp(case) || !old.verdict.counts())
        });
        // One database at a time keeps its schema in the model's cache.
        pending.sort_by_key(|(case, _)| &case.db);
        let mut done = total - pending.len();
        let judged = async |(case, mode): (&Case, Mode)| Outcome {
            stamp: stamp(case),
            ..judge(&plan.engines[&case.db], &*plan.model, case, mode, plan.seeks_luck).await
        };
        let mut outcomes = stream::iter(pending).map(&judged).buffer_unordered(plan.jobs);
        let mut outages = 0;
        progress(done, total);
        while let Some(outcome) = outcomes.next().await {
            results.write_all(format!("{}\n", serde_json::json!(outcome)).as_bytes()).map_err(told(&self.0))?;
            done += 1;
            progress(done, total);
            outages =
                if outcome.verdict == Verdict::ServiceFailed && plan.model.live.is_some() { outages + 1 } else { 0 };
            // The service is down. The rest wait for the run to be resumed.
            if outages == 10 {
                break;
            }
        }
        Ok(())
    }
}
