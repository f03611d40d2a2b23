//! The library's options, declared once for both the flags and the configuration file.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use regex::{Captures, Regex, RegexBuilder};
use serde::Deserialize;
use toml::Spanned;
use tool_output_format::{self as library, ToolOutputFormat};

/// The placeholder for a match of `redact`.
const REDACTED: &str = "[redacted]";

#[derive(Args, Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The only fields to show, in this order
    #[arg(long, value_name = "PATHS", value_delimiter = ',')]
    #[arg(help_heading = "What to show")]
    fields: Option<Vec<String>>,
    /// Fields to hide at any depth, such as api_key or '*password'
    #[arg(long, value_name = "PATHS", value_delimiter = ',')]
    #[arg(help_heading = "What to show")]
    exclude: Vec<String>,
    /// Replace each match in any text with `[redacted]`. ^ and $ match at each line. May be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    #[arg(help_heading = "What to show")]
    redact: Vec<RedactPattern>,
    /// Read no text as JSON, and keep terminal codes
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", help_heading = "What to show")]
    pub exact_text: Option<bool>,

    /// Limit the output to this many o200k tokens
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    max_tokens: Option<usize>,
    /// Limit the output to this many characters
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    max_chars: Option<usize>,
    /// Limit the output to this many bytes
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    max_bytes: Option<usize>,
    /// Limit the output to this many lines
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    max_lines: Option<usize>,
    /// Limit each list to this many rows, and a text to this many lines
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    max_rows: Option<usize>,
    /// Which part truncation keeps
    #[arg(long, ignore_case = true, help_heading = "Budgets")]
    keep: Option<Keep>,
    /// Fields that truncation drops first
    #[arg(long, value_name = "PATHS", value_delimiter = ',')]
    #[arg(help_heading = "Budgets")]
    low_priority: Option<Vec<String>>,
    /// Skip this many rows or lines
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    offset: Option<usize>,
    /// Advice that ends the truncation notice
    #[arg(long, value_name = "TEXT", help_heading = "Budgets")]
    truncation_hint: Option<String>,

    /// A heading
    #[arg(long, value_name = "TEXT", help_heading = "Form")]
    title: Option<String>,
    /// What an empty result says
    #[arg(long, value_name = "TEXT", help_heading = "Form")]
    empty_message: Option<String>,
    /// The word before a record's number
    #[arg(long, value_name = "TEXT", help_heading = "Form")]
    item_label: Option<String>,
    /// The overall form
    #[arg(long, ignore_case = true, help_heading = "Form")]
    layout: Option<Layout>,
    /// How tables are written
    #[arg(long, value_name = "STYLE", ignore_case = true, help_heading = "Form")]
    table_style: Option<TableStyle>,
    /// How keys are written
    #[arg(long, ignore_case = true, help_heading = "Form")]
    labels: Option<Labels>,
    /// Round floats to this many decimals
    #[arg(long, value_name = "N", help_heading = "Form")]
    precision: Option<usize>,
    /// Whether values that rows share are stated once, above their table
    #[arg(long, value_name = "BOOL", help_heading = "Form")]
    factor: Option<bool>,

    // Only the file has these. They are declared here, and not in a struct around this one, because
    // serde cannot give the line of an unknown key in a flattened struct.
    #[arg(skip)]
    pub tools: BTreeMap<Spanned<String>, Options>,
    #[arg(skip)]
    pub template: Option<Spanned<String>>,
    #[arg(skip)]
    pub leave_alone: Option<Spanned<bool>>,
    #[arg(skip)]
    pub keep_structured_content: Option<Spanned<ToolSelection>>,
}

/// The value of `keep_structured_content` in the file.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected true, false, a tool's name or a list of names"
)]
pub enum ToolSelection {
    /// All tools at the top of the file, and in a tool's table that tool.
    Flag(bool),
    Name(String),
    Names(Vec<String>),
}

impl ToolSelection {
    /// The selected names. `true` selects `default_name`.
    pub fn list_names(&self, default_name: &str) -> Vec<String> {
        match self {
            Self::Flag(true) => vec![default_name.to_owned()],
            Self::Flag(false) => Vec::new(),
            Self::Name(name) => vec![name.clone()],
            Self::Names(names) => names.clone(),
        }
    }
}

/// `format` with the `exclude` and `redact` of all `layers`. They accumulate, so that no layer shows
/// what another hides.
pub fn add_secrets(mut format: ToolOutputFormat, layers: &[&Options]) -> ToolOutputFormat {
    for layer in layers {
        format = format.exclude(trim_paths(layer.exclude.clone()));
        for pattern in layer.redact.clone() {
            format = format.redact(move |text| pattern.redact(text));
        }
    }
    format
}

/// `format` with all other options of `layers`. The last layer that sets an option decides it.
pub fn apply_options(mut format: ToolOutputFormat, layers: &[&Options]) -> ToolOutputFormat {
    macro_rules! find_last {
        ($option:ident) => {
            layers.iter().rev().find_map(|layer| layer.$option.clone())
        };
    }
    macro_rules! set_options {
        ($($option:ident),* => $convert:expr) => {$(
            if let Some(value) = find_last!($option) {
                format = format.$option($convert(value));
            }
        )*};
    }
    set_options!(title, empty_message, item_label, truncation_hint => String::from);
    set_options!(max_tokens, max_chars, max_rows, offset, precision => usize::from);
    set_options!(exact_text, factor => bool::from);
    set_options!(keep, layout, table_style, labels => Into::into);
    set_options!(fields, low_priority => trim_paths);
    if let Some(max) = find_last!(max_bytes) {
        format = format.max_by(max, str::len);
    }
    if let Some(max) = find_last!(max_lines) {
        format = format.max_by(max, |text| text.lines().count());
    }
    format
}

/// Tolerates a space after a comma, and a trailing comma.
fn trim_paths(paths: Vec<String>) -> Vec<String> {
    let paths = paths.iter().map(|path| path.trim());
    paths
        .filter(|path| !path.is_empty())
        .map(str::to_owned)
        .collect()
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
struct RedactPattern(Regex);

impl RedactPattern {
    fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let select_placeholder =
            |found: &Captures<'_>| if found[0].is_empty() { "" } else { REDACTED };
        self.0.replace_all(text, select_placeholder)
    }
}

impl FromStr for RedactPattern {
    type Err = regex::Error;

    fn from_str(pattern: &str) -> Result<Self, Self::Err> {
        let mut builder = RegexBuilder::new(pattern);
        builder.multi_line(true).crlf(true).build().map(Self)
    }
}

impl TryFrom<String> for RedactPattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        pattern.parse()
    }
}

/// Mirrors an enum of the library, which depends on neither clap nor TOML.
macro_rules! mirror_enums {
    ($($name:ident: $($variant:ident),*;)*) => {$(
        #[derive(Clone, Copy, ValueEnum)]
        enum $name { $($variant),* }

        impl From<$name> for library::$name {
            fn from(word: $name) -> Self {
                match word { $($name::$variant => Self::$variant),* }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
                parse_enum_value(&String::deserialize(reader)?).map_err(serde::de::Error::custom)
            }
        }
    )*};
}

mirror_enums! {
    Keep: Auto, Head, Tail, Ends;
    Layout: Auto, Table, Records, Json;
    TableStyle: Compact, Spaced, Aligned, Html;
    Labels: Keys, TitleCase;
}

/// A value in the file is parsed as in a flag. It may also have `_` for `-`, as the keys do.
fn parse_enum_value<T: ValueEnum>(word: &str) -> Result<T, String> {
    T::from_str(&word.replace('_', "-"), true).map_err(|_| {
        let words = T::value_variants().iter().filter_map(T::to_possible_value);
        let words: Vec<String> = words.map(|word| word.get_name().to_owned()).collect();
        format!(
            "unknown value `{word}`, expected one of {}",
            words.join(", ")
        )
    })
}
