//! Counts the diagnostic facts of failing logs that survive truncation.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::Path;

use tool_output_format_benches::data::build_failed_command;

use crate::method::{Method, grep_failures, print_header};

/// Maps the file name of each log to its facts.
pub const INDEX_FILE: &str = "needles.json";

const TOKEN_BUDGETS: [usize; 2] = [1000, 2000];

/// Alternative strings. The fact is retained if the output contains any of them.
type Fact = Vec<String>;

pub struct Score {
    pub max_tokens: usize,
    /// The number of retained facts for each of `Method::ALL`.
    pub retained_counts: [usize; 4],
    pub fact_count: usize,
}

impl Score {
    fn new(max_tokens: usize, fact_count: usize) -> Self {
        Self {
            max_tokens,
            retained_counts: [0; 4],
            fact_count,
        }
    }

    fn print_row(&self, name: &str) {
        let counts = self
            .retained_counts
            .map(|count| count.to_string())
            .join("|");
        println!(
            "|{name}, of {}, at {} tokens|{counts}|",
            self.fact_count, self.max_tokens
        );
    }
}

/// Prints the scores of the logs in `directory`, and returns the total for each budget.
pub fn print_report(directory: &Path, verbose: bool) -> Result<Vec<Score>, Box<dyn Error>> {
    let index: BTreeMap<String, Vec<Fact>> =
        serde_json::from_slice(&fs::read(directory.join(INDEX_FILE))?)?;
    let title = format!("Facts kept in {}", directory.display());
    print_header(&title, "log", &Method::ALL);
    let mut totals = Vec::new();
    let mut omissions = Vec::new();
    for max_tokens in TOKEN_BUDGETS {
        let mut total = Score::new(max_tokens, index.values().map(Vec::len).sum());
        for (name, facts) in &index {
            let log = String::from_utf8_lossy(&fs::read(directory.join(name))?).into_owned();
            let mut score = Score::new(max_tokens, facts.len());
            for (method_index, method) in Method::ALL.into_iter().enumerate() {
                let text = truncate_log(method, &log, max_tokens);
                for fact in facts {
                    if fact.iter().any(|alternative| text.contains(alternative)) {
                        score.retained_counts[method_index] += 1;
                        total.retained_counts[method_index] += 1;
                    } else if method == Method::DEFAULT {
                        omissions.push(format!("{name} at {max_tokens}: {fact:?}"));
                    }
                }
            }
            if verbose {
                score.print_row(name);
            }
        }
        total.print_row("all");
        totals.push(total);
    }
    if verbose {
        println!("\nLost:");
        omissions.iter().for_each(|fact| println!("- {fact:.160}"));
    }
    Ok(totals)
}

fn truncate_log(method: Method, log: &str, max_tokens: usize) -> String {
    let stdout = if method == Method::Grep {
        &grep_failures(log)
    } else {
        log
    };
    method.truncate_value(&build_failed_command(stdout), max_tokens)
}
