//! The integration tests. They are one binary, since linking dominates the time to build them.

#[path = "../common/mod.rs"]
mod common;

mod adapter;
mod adapter_secrets;
mod attribute;
mod budgets;
mod capture;
mod empty_results;
mod escaping;
mod examples;
mod exclude_text;
mod formats;
mod forms;
mod leaks;
mod logs;
mod lossless;
mod mcp;
mod pagination;
mod query;
mod registry;
mod report;
mod resume;
mod shared_data;
mod shared_truncation;
mod sizes;
mod store;
mod strings;
mod summaries;
mod templates;
mod text;
mod truncation;
