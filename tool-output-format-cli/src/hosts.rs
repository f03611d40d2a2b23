//! The default size limits of the proxy, by the client that names itself. `docs/tof.md` shows the table.

use std::sync::Arc;

use tool_output_format::ToolOutputFormat;
use tool_output_format::mcp::DefaultLimits;

const MAX_TOKENS: usize = 8000;
/// opencode truncates at 2,000 lines.
const MAX_LINES: usize = 1899;
/// Gemini CLI truncates at 40,000 UTF-16 units. Claude Code and opencode allow more.
const DEFAULT_MAX_BYTES: usize = 38_999;
/// Claude Code removes the middle of an error of more than 10,000 UTF-16 units.
const MAX_ERROR_UTF16_UNITS: usize = 9_900;

/// A client that truncates results below [`DEFAULT_MAX_BYTES`].
struct Host {
    /// Its `clientInfo.name` starts with one of these.
    name_prefixes: &'static [&'static str],
    max_bytes: usize,
}

const HOSTS: [Host; 3] = [
    // Copilot CLI replaces a result of more than about 20 KB with a preview.
    Host {
        name_prefixes: &["github-copilot-developer", "copilot-cli"],
        max_bytes: 19_000,
    },
    // Codex truncates at 12,000 bytes for a model that it does not know, and does not name the model.
    Host {
        name_prefixes: &["codex-mcp-client"],
        max_bytes: 11_000,
    },
    // VS Code moves a result of more than 8 KB to a file.
    Host {
        name_prefixes: &["Visual Studio Code", "Code - OSS"],
        max_bytes: 7_800,
    },
];

pub fn get_default_limits(client_name: &str) -> DefaultLimits {
    let is_match = |host: &&Host| {
        let mut prefixes = host.name_prefixes.iter();
        prefixes.any(|prefix| client_name.starts_with(prefix))
    };
    let host = HOSTS.iter().find(is_match);
    let result = ToolOutputFormat::new()
        .max_tokens(MAX_TOKENS)
        .max_by(
            host.map_or(DEFAULT_MAX_BYTES, |host| host.max_bytes),
            str::len,
        )
        .max_by(MAX_LINES, |text| text.lines().count());
    let error =
        ToolOutputFormat::new().max_by(MAX_ERROR_UTF16_UNITS, |text| text.encode_utf16().count());
    DefaultLimits {
        result: Arc::new(result),
        error: Arc::new(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manual_shows_the_same_limits() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/tof.md");
        let manual = std::fs::read_to_string(path).unwrap().replace(',', "");
        let (_, table) = manual
            .split_once("| `clientInfo.name` starts with |")
            .unwrap();
        let rows = table.lines().skip(2).take_while(|row| row.starts_with('|'));
        let rows: Vec<&str> = rows
            .map(|row| row[1..].split_once('|').unwrap().1)
            .collect();
        let mut expected = Vec::from_iter(HOSTS.iter().map(|host| {
            let prefixes = host.name_prefixes.join("` `");
            format!(" `{prefixes}` | {} |", host.max_bytes)
        }));
        expected.push(format!(" Anything else | {DEFAULT_MAX_BYTES} |"));
        assert_eq!(rows, expected);
        for limit in [MAX_TOKENS, MAX_LINES, MAX_ERROR_UTF16_UNITS] {
            assert!(manual.contains(&format!(" {limit} ")), "{limit}");
        }
    }
}
