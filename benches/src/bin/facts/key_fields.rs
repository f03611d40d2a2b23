//! Measures the fraction of a response's key-field values that survive truncation.
//!
//! A response's score is the mean, over its key fields, of the fraction of each field's distinct
//! values that appear in the output.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs;
use std::path::Path;

use serde_json::Value;
use tool_output_format::JsonText;

use crate::method::{Method, contains_word, print_header};

/// Maps the file name of each response to the dotted paths of its key fields.
pub const INDEX_FILE: &str = "key-fields.json";

const MAX_TOKENS: usize = 1000;
/// A value is matched by this prefix of its first line. A shorter value must match as a whole word.
const MAX_PREFIX_CHARS: usize = 24;

pub fn print_report(directory: &Path, verbose: bool) -> Result<(), Box<dyn Error>> {
    let index: BTreeMap<String, Vec<String>> =
        serde_json::from_slice(&fs::read(directory.join(INDEX_FILE))?)?;
    // Excludes `Method::Grep`, since a JSON response has no lines.
    let methods = &Method::ALL[..3];
    let title = format!(
        "Key-field score in {}, at {MAX_TOKENS} tokens",
        directory.display()
    );
    print_header(&title, "response", methods);
    let mut scores = vec![Vec::new(); methods.len()];
    let mut omissions = Vec::new();
    for (name, fields) in &index {
        let json = fs::read_to_string(directory.join(name))?;
        let response: Value = serde_json::from_str(&json)?;
        let mut row = String::new();
        for (&method, scores) in methods.iter().zip(&mut scores) {
            let text = method.truncate_value(&JsonText(&json), MAX_TOKENS);
            let mut fractions = Vec::new();
            for field in fields {
                let fraction = compute_retained_fraction(&response, field, &text);
                let fraction = fraction.ok_or_else(|| format!("{name} has no field {field}"))?;
                if method == Method::DEFAULT && fraction < 1.0 {
                    omissions.push(format!("{name}: {field} has {fraction:.2}"));
                }
                fractions.push(fraction);
            }
            scores.push(compute_mean(&fractions));
            row += &format!("{:.2}|", compute_mean(&fractions));
        }
        if verbose {
            println!("|{name}|{row}");
        }
    }
    let means: Vec<String> = scores
        .iter()
        .map(|method_scores| format!("{:.3}", compute_mean(method_scores)))
        .collect();
    println!("|mean of {}|{}|", index.len(), means.join("|"));
    if verbose {
        println!("\nLost:");
        omissions.iter().for_each(|field| println!("- {field}"));
    }
    Ok(())
}

fn compute_mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Returns the fraction of the distinct values of `field` that appear in `text`, or `None` if
/// `response` has no such values.
fn compute_retained_fraction(response: &Value, field: &str, text: &str) -> Option<f64> {
    let mut values = BTreeSet::new();
    collect_values(response, &field.split('.').collect::<Vec<_>>(), &mut values);
    let retained_count = values
        .iter()
        .filter(|value| contains_value(text, value))
        .count();
    (!values.is_empty()).then(|| retained_count as f64 / values.len() as f64)
}

fn contains_value(text: &str, value: &str) -> bool {
    let first_line = value.chars().take_while(|&c| c != '\n' && c != '\r');
    let prefix: String = first_line.take(MAX_PREFIX_CHARS).collect();
    if prefix.chars().count() == MAX_PREFIX_CHARS {
        text.contains(&prefix)
    } else {
        contains_word(text, prefix.trim_end())
    }
}

/// Adds the values at the path `keys` to `values`, descending into every item of each list.
fn collect_values(value: &Value, keys: &[&str], values: &mut BTreeSet<String>) {
    match (value, keys) {
        (Value::Array(items), _) => items
            .iter()
            .for_each(|item| collect_values(item, keys, values)),
        (_, [key, rest @ ..]) => collect_values(&value[key], rest, values),
        (Value::String(text), []) if !text.trim().is_empty() => {
            values.insert(text.trim().to_owned());
        }
        (Value::Number(_) | Value::Bool(_), []) => {
            values.insert(value.to_string());
        }
        _ => {}
    }
}
