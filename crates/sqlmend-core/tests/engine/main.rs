//! The loop from the outside, on SQLite and on every server that is running.

mod analyses;
mod as_written;
mod asking_back;
mod business;
mod conditions;
mod differential;
mod duckdb;
mod explanations;
mod generated_metrics;
mod guard;
mod languages;
mod leaks;
mod metrics;
mod narrowing;
mod policy;
mod profiles;
mod prompts;
mod scenarios;
mod sessions;
mod subjects;
mod support;
mod tenants;
