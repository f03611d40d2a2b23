//! Reads a file or standard input as text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// The input is held in memory, so an endless one must be refused.
pub const DEFAULT_MAX_INPUT_BYTES: u64 = 256 << 20;

/// The bytes of a file or of standard input.
pub struct Input {
    /// The name for error messages.
    pub name: String,
    bytes: Vec<u8>,
}

impl Input {
    pub fn read(file: Option<&Path>, max_bytes: u64) -> Result<Self> {
        let name = file.map_or("standard input".into(), |file| file.display().to_string());
        let bytes = match file {
            Some(path) => read_file(path, max_bytes),
            None => read_bounded(io::stdin().lock(), max_bytes),
        };
        let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
        let bytes = bytes.with_context(|| {
            format!(
                "{name} is larger than the input limit of {max_bytes} bytes; \
                 shorten it, for example with `tail -c`, or raise --max-input-bytes"
            )
        })?;
        Ok(Self { name, bytes })
    }

    /// The text, and whether some bytes of it had to be replaced. It is UTF-8, or UTF-16 if its
    /// byte order mark says so, which is how Windows PowerShell saves.
    pub fn decode_lossy(&self) -> (Cow<'_, str>, bool) {
        let (text, _, has_invalid_bytes) = encoding_rs::UTF_8.decode(&self.bytes);
        (text, has_invalid_bytes)
    }

    pub fn decode(&self) -> Result<Cow<'_, str>> {
        let (text, has_invalid_bytes) = self.decode_lossy();
        ensure!(
            !has_invalid_bytes,
            "{} is not UTF-8; convert it to UTF-8",
            self.name
        );
        Ok(text)
    }
}

fn read_file(path: &Path, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    // A device or a pipe reports no size, and a file may grow.
    if file.metadata()?.len() > max_bytes {
        return Ok(None);
    }
    read_bounded(file, max_bytes)
}

/// All of `reader`, or `None` if it has more than `max_bytes`.
fn read_bounded(mut reader: impl Read, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    reader.by_ref().take(max_bytes).read_to_end(&mut bytes)?;
    let has_more = bytes.len() as u64 == max_bytes && reader.read(&mut [0])? > 0;
    Ok((!has_more).then_some(bytes))
}
