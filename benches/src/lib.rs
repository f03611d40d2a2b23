//! Inputs and utilities that the benchmarks share.

pub mod data;
pub mod growth;

use std::path::Path;
use std::{fs, io};

/// Returns the stem and content of each file in `directory` that has `extension`, sorted by stem.
pub fn read_files(
    directory: impl AsRef<Path>,
    extension: &str,
) -> io::Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.extension().is_some_and(|actual| actual == extension) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let text = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
            files.push((name.into_owned(), text));
        }
    }
    files.sort();
    Ok(files)
}

pub fn compute_geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let logarithms: Vec<f64> = values.into_iter().map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}
