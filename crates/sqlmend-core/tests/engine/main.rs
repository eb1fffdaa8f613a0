//! The loop from the outside, on SQLite and on every server that is running.

mod analyses;
mod business;
mod guard;
mod policy;
mod prompts;
mod rules;
mod scenarios;
mod support;
mod tenants;
