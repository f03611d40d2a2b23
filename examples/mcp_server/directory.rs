//! Read-only access to one directory tree. This module is independent of MCP and markdown.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct RootDirectory {
    root: PathBuf,
}

#[derive(Serialize, JsonSchema)]
pub struct Entry {
    name: String,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

#[derive(Serialize)]
pub struct Match {
    file: String,
    line: usize,
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub files: usize,
    pub bytes: u64,
}

impl RootDirectory {
    pub fn open(root: &Path) -> Result<Self> {
        let root = root
            .canonicalize()
            .with_context(|| format!("cannot open {}", root.display()))?;
        ensure!(root.is_dir(), "{} is not a directory", root.display());
        Ok(Self { root })
    }

    pub fn list_entries(&self, path: &str) -> Result<Vec<Entry>> {
        let directory = self.resolve_path(path)?;
        ensure!(directory.is_dir(), "{path} is not a directory");
        let children = list_children(&directory)?;
        children
            .iter()
            .map(|child| self.build_entry(child))
            .collect()
    }

    pub fn get_entry(&self, path: &str) -> Result<Entry> {
        self.build_entry(&self.resolve_path(path)?)
    }

    pub fn read_file(&self, path: &str) -> Result<String> {
        read_text(&self.resolve_path(path)?).with_context(|| format!("cannot read {path}"))
    }

    /// Finds the lines that contain `query`. Skips files that are too large, unreadable or not
    /// UTF-8.
    pub fn search_files(&self, path: &str, query: &str) -> Result<Vec<Match>> {
        ensure!(!query.is_empty(), "the query is empty");
        let mut matches = Vec::new();
        for file in list_files_recursively(self.resolve_path(path)?) {
            let Ok(text) = read_text(&file) else { continue };
            let matching_lines = (1..)
                .zip(text.lines())
                .filter(|(_, line)| line.contains(query));
            matches.extend(matching_lines.map(|(line, text)| Match {
                file: self.format_relative_path(&file),
                line,
                text: text.trim().to_owned(),
            }));
        }
        Ok(matches)
    }

    pub fn measure_usage(&self, path: &str) -> Result<Usage> {
        let files = list_files_recursively(self.resolve_path(path)?);
        let sizes = files.iter().filter_map(|file| file.metadata().ok());
        Ok(Usage {
            files: files.len(),
            bytes: sizes.map(|metadata| metadata.len()).sum(),
        })
    }

    /// Converts a client's `path` to a canonical path under the root. All file access goes through
    /// this check.
    fn resolve_path(&self, path: &str) -> Result<PathBuf> {
        let is_descending = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        ensure!(
            Path::new(path).components().all(is_descending),
            "{path} must be relative to the served directory, without `..` components"
        );
        // A missing path and a path outside the root produce the same error, so that a symlink does
        // not reveal which files exist outside.
        let canonical = self.root.join(path).canonicalize().ok();
        canonical
            .filter(|canonical| canonical.starts_with(&self.root))
            .with_context(|| format!("{path} is not in the served directory"))
    }

    fn build_entry(&self, path: &Path) -> Result<Entry> {
        let metadata = path.symlink_metadata()?;
        let kind = match metadata.file_type() {
            kind if kind.is_file() => "file",
            kind if kind.is_dir() => "directory",
            kind if kind.is_symlink() => "link",
            _ => "other",
        };
        Ok(Entry {
            name: self.format_relative_path(path),
            kind,
            bytes: metadata.is_file().then_some(metadata.len()),
        })
    }

    fn format_relative_path(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(name) if name != Path::new("") => name.display().to_string(),
            _ => ".".to_owned(),
        }
    }
}

/// Returns the paths in `directory`, sorted so that pagination is stable.
fn list_children(directory: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Lists the files under `start` recursively. Symlinks are not followed, since they could leave the
/// root or form a cycle.
fn list_files_recursively(start: PathBuf) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut pending = vec![start];
    while let Some(path) = pending.pop() {
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_file() => files.push(path),
            Ok(metadata) if metadata.is_dir() => {
                pending.extend(list_children(&path).unwrap_or_default().into_iter().rev());
            }
            _ => {}
        }
    }
    files
}

fn read_text(file: &Path) -> Result<String> {
    let metadata = file.metadata()?;
    ensure!(metadata.is_file(), "the path is not a regular file");
    ensure!(
        metadata.len() <= MAX_FILE_BYTES,
        "the file is larger than {MAX_FILE_BYTES} bytes"
    );
    Ok(fs::read_to_string(file)?)
}
