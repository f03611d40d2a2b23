//! Measures how much relevant content truncation retains, compared with head, tail and grep.
//!
//! Usage: `facts [--files] [--chart FILE.svg] [DIRECTORY...]`
//!
//! A directory with a `needles.json` contains logs, and one with a `key-fields.json` contains
//! responses. `--files` adds a row for each file, and lists the omitted content. The chart covers
//! the first directory of logs.

mod chart;
mod key_fields;
mod logs;
mod method;
mod planted;

use std::error::Error;
use std::path::PathBuf;

const USAGE: &str = "usage: facts [--files] [--chart FILE.svg] [DIRECTORY...]";

fn main() -> Result<(), Box<dyn Error>> {
    let mut directories = Vec::new();
    let mut verbose = false;
    let mut chart_path = None;
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--files" => verbose = true,
            "--chart" => chart_path = Some(arguments.next().ok_or(USAGE)?),
            flag if flag.starts_with('-') => return Err(USAGE.into()),
            _ => directories.push(PathBuf::from(argument)),
        }
    }
    for directory in directories {
        let [has_logs, has_responses] = [logs::INDEX_FILE, key_fields::INDEX_FILE]
            .map(|file_name| directory.join(file_name).exists());
        if !has_logs && !has_responses {
            let message = format!(
                "{} has no {} and no {}",
                directory.display(),
                logs::INDEX_FILE,
                key_fields::INDEX_FILE
            );
            return Err(message.into());
        }
        if has_logs {
            let scores = logs::print_report(&directory, verbose)?;
            if let Some(path) = chart_path.take() {
                std::fs::write(path, chart::render_svg(&scores)?)?;
            }
        }
        if has_responses {
            key_fields::print_report(&directory, verbose)?;
        }
    }
    planted::print_report(verbose);
    Ok(())
}
