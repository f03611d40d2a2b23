//! The truncation methods that are compared.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use tool_output_format::{Keep, ToolOutputFormat};

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Keep(Keep),
    /// Filters the lines with [`grep_failures`], and retains the tail.
    Grep,
}

impl Method {
    pub const DEFAULT: Self = Self::Keep(Keep::Auto);
    pub const ALL: [Self; 4] = [
        Self::DEFAULT,
        Self::Keep(Keep::Head),
        Self::Keep(Keep::Tail),
        Self::Grep,
    ];

    pub fn get_name(self) -> String {
        match self {
            Self::Keep(keep) => format!("{keep:?}"),
            Self::Grep => "grep".to_owned(),
        }
    }

    /// Formats `value` within `max_tokens`. For `Grep`, the caller must have filtered `value`.
    pub fn truncate_value(self, value: &impl Serialize, max_tokens: usize) -> String {
        let keep = match self {
            Self::Keep(keep) => keep,
            Self::Grep => Keep::Tail,
        };
        let format = ToolOutputFormat::new().max_tokens(max_tokens).keep(keep);
        let text = format.auto_format(value);
        assert!(bpe_openai::o200k_base().count(text.as_str()) <= max_tokens);
        text
    }
}

/// Prints `title` and a table header of `first_column` and the names of `methods`.
pub fn print_header(title: &str, first_column: &str, methods: &[Method]) {
    let names: Vec<String> = methods.iter().map(|method| method.get_name()).collect();
    let delimiter_row = "-|".repeat(1 + names.len());
    println!(
        "\n## {title}\n\n|{first_column}|{}|\n|{delimiter_row}",
        names.join("|")
    );
}

/// Emulates `grep -i -B3 -A6` for common failure keywords, after stripping colours and timestamps.
pub fn grep_failures(text: &str) -> String {
    static COLOURS_AND_TIMESTAMPS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)\x1b\[[0-9;]*m|^\d{4}-\d\d-\d\d[T ]\S+ ").expect("the regex is valid")
    });
    static FAILURE_KEYWORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i)error|fail|fatal|panic|exception|traceback").expect("the regex is valid")
    });
    let text = COLOURS_AND_TIMESTAMPS.replace_all(text, "");
    let lines: Vec<&str> = text.lines().collect();
    let matches: Vec<bool> = lines
        .iter()
        .map(|line| FAILURE_KEYWORDS.is_match(line))
        .collect();
    let is_near_match = |&index: &usize| {
        matches[index.saturating_sub(6)..lines.len().min(index + 4)].contains(&true)
    };
    let selected = (0..lines.len()).filter(is_near_match);
    selected.flat_map(|index| [lines[index], "\n"]).collect()
}

/// Returns true if `word` occurs in `text` with no adjacent letter or digit.
pub fn contains_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(index, _)| {
        !text[..index].ends_with(char::is_alphanumeric)
            && !text[index + word.len()..].starts_with(char::is_alphanumeric)
    })
}
