//! Truncation, pagination and `read_result` on data that is not part of the project.
//!
//! `SHARED_DATA=../shared cargo test --test integration -- --ignored`
#![cfg(feature = "store")]

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::{fs, iter};

use crate::common::get_shared_path;
use crate::common::words::extract_token_ids;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tool_output_format::{Formatted, JsonText, ResultStore, ToolOutputFormat};

/// Loads each JSON response of the corpus, and each log as the result of a failed command.
fn load_corpus() -> impl Iterator<Item = (PathBuf, Value)> {
    let files = fs::read_dir(get_shared_path("corpus"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
        .flat_map(|directory| fs::read_dir(directory).unwrap());
    files.filter_map(|file| {
        let path = file.unwrap().path();
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap()).into_owned();
        let value = match path.extension()?.to_str()? {
            "json" => serde_json::from_str(&text).unwrap(),
            "log" => json!({"exit_code": 1, "stdout": text}),
            _ => return None,
        };
        Some((path, value))
    })
}

/// Splits `text` into alphanumeric words. An escape such as `\n` or `\u001b` is a separator.
fn split_words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text
        .split('\\')
        .enumerate()
        .map(|(index, part)| match part.as_bytes() {
            _ if index == 0 => part,
            [b'u', code @ ..] if code.len() >= 4 && code[..4].iter().all(u8::is_ascii_hexdigit) => {
                &part[5..]
            }
            [b'n' | b'r' | b't' | b'b' | b'f', ..] => &part[1..],
            _ => part,
        });
    parts
        .flat_map(|part| part.split(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty())
}

/// Appends the text of each scalar in `value` to `leaves`, without terminal escape sequences.
fn collect_leaves(value: &Value, leaves: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_leaves(item, leaves)),
        Value::Object(fields) => fields
            .values()
            .for_each(|field| collect_leaves(field, leaves)),
        Value::String(text) if text.contains(['\u{1b}', '\r']) => {
            // Skip the opening fence, whose label is not part of the input.
            let fenced = ToolOutputFormat::new().auto_format(&json!({"text": text}));
            leaves.push(
                fenced
                    .lines()
                    .skip_while(|line| !line.starts_with("```"))
                    .skip(1)
                    .collect::<Vec<_>>()
                    .join("\n"),
            );
        }
        // Embedded JSON is rendered as data, so only its values are compared.
        Value::String(text) => match serde_json::from_str(text) {
            Ok(data @ (Value::Array(_) | Value::Object(_))) => collect_leaves(&data, leaves),
            _ => leaves.push(text.clone()),
        },
        other => leaves.push(other.to_string()),
    }
}

/// Runs the `read_result` call in the last line of `page`. Returns `None` on the last page.
fn read_next_page(format: &ToolOutputFormat, page: &str) -> Option<String> {
    let (_, arguments) = page.lines().last()?.split_once("read_result ")?;
    Some(
        format
            .read_result(&serde_json::from_str(arguments).unwrap())
            .unwrap(),
    )
}

/// True if both parts of a split `word` are in `shown_words`, and the split was allowed: a page may
/// end inside a word only in a run of `leaf` that has no separator for half of `max_chars`.
fn is_split_between_pages(
    word: &str,
    leaf: &str,
    shown_words: &HashSet<&str>,
    max_chars: usize,
) -> bool {
    leaf.split([' ', ',', '\n'])
        .any(|token| token.len() > max_chars / 2 && token.contains(word))
        && (1..word.len()).any(|index| {
            shown_words.contains(&word[..index]) && shown_words.contains(&word[index..])
        })
}

#[test]
#[ignore = "needs SHARED_DATA"]
fn successive_read_result_calls_show_every_word_of_the_result() {
    let mut truncated_count = 0;
    for (path, value) in load_corpus() {
        let max_chars = if value["stdout"].is_string() {
            40_000
        } else {
            3000
        };
        let format = ToolOutputFormat::new()
            .factor(false)
            .max_chars(max_chars)
            .result_store(ResultStore::new());
        let first_page = format.auto_format(&value);
        let pages: Vec<String> =
            iter::successors(Some(first_page), |page| read_next_page(&format, page)).collect();
        assert!(
            pages.iter().all(|page| page.chars().count() <= max_chars),
            "{path:?}"
        );
        truncated_count += usize::from(pages.len() > 1);

        let shown_words: HashSet<&str> = pages.iter().flat_map(|page| split_words(page)).collect();
        let mut leaves = Vec::new();
        collect_leaves(&value, &mut leaves);
        for leaf in &leaves {
            let missing_word = split_words(leaf)
                .filter(|word| word.is_ascii() && word.len() < 200)
                .find(|word| {
                    !shown_words.contains(word)
                        && !is_split_between_pages(word, leaf, &shown_words, max_chars)
                });
            assert_eq!(missing_word, None, "{path:?}");
        }
    }
    assert!(truncated_count > 40, "{truncated_count}");
}

#[derive(Deserialize)]
struct TestCase<'a> {
    name: String,
    kind: String,
    #[serde(borrow)]
    input: &'a RawValue,
    #[serde(default)]
    options: BTreeMap<String, Value>,
}

impl TestCase<'_> {
    /// Formats the input with the case's options. `offset` overrides its `offset` option, if any.
    fn format_page(&self, offset: Option<usize>) -> Formatted {
        let mut format = ToolOutputFormat::new();
        for (option, value) in &self.options {
            let parse_usize = || value.as_u64().unwrap() as usize;
            format = match option.as_str() {
                "max_chars" => format.max_chars(parse_usize()),
                "max_rows" => format.max_rows(parse_usize()),
                "offset" => format.offset(offset.unwrap_or(parse_usize())),
                "truncation_hint" => format.truncation_hint(value.as_str().unwrap()),
                _ => panic!("unknown option {option}"),
            };
        }
        format.try_format(&JsonText(self.input.get())).unwrap()
    }

    fn iter_pages(&self) -> impl Iterator<Item = Formatted> {
        iter::successors(Some(self.format_page(None)), |page| {
            page.next_offset()
                .map(|offset| self.format_page(Some(offset)))
        })
    }
}

#[test]
#[ignore = "needs SHARED_DATA"]
fn pagination_and_truncation_cases_meet_their_expectations() {
    let json = fs::read_to_string(get_shared_path("cases/faults.json")).unwrap();
    let cases: Vec<TestCase<'_>> = serde_json::from_str(&json).unwrap();
    for case in cases
        .iter()
        .filter(|case| ["paging", "cut"].contains(&case.kind.as_str()))
    {
        let page = case.format_page(None);
        let text = page.text();
        let input: Value = serde_json::from_str(case.input.get()).unwrap();
        let meets_expectation = match case.name.as_str() {
            "map_with_one_list" => {
                page.rows_total() == 300
                    && case
                        .iter_pages()
                        .map(|page| page.rows_shown())
                        .sum::<usize>()
                        == 300
            }
            "map_of_lists"
            | "map_with_a_last_odd_key"
            | "map_of_scalars"
            | "list_in_one_row"
            | "file_content"
            | "one_long_line" => case
                .iter_pages()
                .flat_map(|page| extract_token_ids(page.text()))
                .eq(extract_token_ids(case.input.get())),
            "last_page" => {
                text.ends_with("This is the end.")
                    && case
                        .format_page(Some(10))
                        .text()
                        .ends_with("Next offset: 20.")
            }
            "header_on_every_page" => case.iter_pages().all(|page| page.text().contains("city")),
            "resume_line_in_field" => {
                text.contains(")\n```")
                    && text.contains(&format!("Showing {} of 300 lines", page.rows_shown()))
            }
            "columns_and_rows" => text.contains("|id|m1|") && !text.contains("nested"),
            "error_mid_log" => text.contains("error:"),
            "bad_row_past_cut" => {
                text.contains("worker-097") && text.contains(input[97]["status"].as_str().unwrap())
            }
            "base64_in_field" => text.contains("image/png") && text.len() < 800,
            "next_url" => text.contains(input["next"].as_str().unwrap()),
            "long_cursor" => text.contains(input["continuation"].as_str().unwrap()),
            "shared_long_text" => {
                text.matches(input[0]["notice"].as_str().unwrap()).count() == 1
                    && page.rows_shown() > 100
            }
            "pattern_under_a_cut" => !text.contains("${") || text.contains("row shown"),
            name => panic!("no expectation for {name}"),
        };
        assert!(meets_expectation, "{}:\n{text}", case.name);
    }
}
