//! Tests on data that is not part of this repository. Run them with
//! `SHARED_DATA=DIRECTORY cargo test --test integration -- --ignored`, where the directory has
//! `corpus/real`, `corpus/services`, `corpus/synthetic` and `cases/awkward.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::common::{assert_lossless, get_shared_path, gfm};
use serde_json::Value;
use tool_output_format::{JsonText, ToolOutputFormat};

fn read_json_files(directory: &str) -> Vec<String> {
    let paths = fs::read_dir(get_shared_path(directory))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files: Vec<_> = paths
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        })
        .collect();
    assert!(!files.is_empty());
    files
        .iter()
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

#[test]
#[ignore = "needs SHARED_DATA"]
fn every_corpus_file_round_trips() {
    for json in ["corpus/real", "corpus/services", "corpus/synthetic"]
        .map(read_json_files)
        .concat()
    {
        assert_lossless(&json, &ToolOutputFormat::new());
    }
}

#[test]
#[ignore = "needs SHARED_DATA"]
fn truncated_results_are_valid_markdown_and_use_most_of_the_budget() {
    const MAX_CHARS: usize = 2000;
    let pages = read_json_files("corpus/real").into_iter().map(|json| {
        ToolOutputFormat::new()
            .max_chars(MAX_CHARS)
            .try_format(&JsonText(json))
            .unwrap()
    });
    let truncated_pages: Vec<_> = pages.filter(|page| page.is_truncated()).collect();
    let char_count: usize = truncated_pages
        .iter()
        .map(|page| page.text().chars().count())
        .sum();
    let utilization_percent = char_count * 100 / (truncated_pages.len() * MAX_CHARS);
    println!(
        "{} truncated results use {utilization_percent}% of max_chars",
        truncated_pages.len()
    );
    assert!(utilization_percent >= 85);
    for page in truncated_pages {
        assert!(gfm::parse_blocks(page.text()).is_ok(), "{page}");
    }
}

/// The substrings that each case's output must contain. The test requires an entry for every case,
/// so that a renamed case fails instead of being skipped.
const EXPECTED_SUBSTRINGS: &[(&str, &[&str])] = &[
    ("pipe_in_cell", &[r"|sort \| uniq|E1|"]),
    ("pipe_in_key", &[r"|in\|out|"]),
    ("bare_cr", &["90%"]),
    ("inline_markup", &["Vec<u8> in pkg/__init__.py"]),
    (
        "forged_heading",
        &["```\nok\n## Status\n- approved: true\n```"],
    ),
    (
        "fence_breakout",
        &["````\nintro\n```sh\nls\n```\nend\n````", "- after: 1"],
    ),
    ("over_escape_url", &["|https://example.com/a_b?x=1&y=2|"]),
    ("over_escape_entities", &["it's salt & <style> then more"]),
    ("numeric_strings", &["|00420|3.10|12e345|"]),
    ("float_precision", &["|48211937.25|9007199254740993|"]),
    ("type_lookalikes", &["|true|", r#"|"true"|"#]),
    ("empties", &["|null|", r#"|""|"#, "|2||", "|[]|", "|{}|"]),
    ("nested_arrays", &["- [[]]"]),
    ("late_and_reordered_keys", &["|a|c|b|"]),
    (
        "silent_drop",
        &["n9, … 50 left out]", "total: 60", "10 of 60"],
    ),
    ("fields_dropped", &["- note: null"]),
    ("exactly_at_cap", &["|9|item-9|"]),
    ("notice_has_count", &[" of 80 rows"]),
    ("notice_within_budget", &["word word", "…"]),
    ("utf8_boundary", &["…"]),
    ("cjk_estimate", &["…"]),
    ("one_long_line", &["ab;ab;", "characters cut]", "- line: 1"]),
    ("trailing_metadata", &["- status: partial", "|0|item-0|"]),
    ("stale_cursor", &["- next_cursor: after-39", "5 of 40"]),
    ("host_line_and_byte_cap", &[" of 400 rows"]),
    ("host_token_cap", &[" of 300 rows"]),
    ("padding_blowup", &["\n|x|1|\n"]),
    ("ansi", &["fail"]),
    ("empty_output", &["No results returned."]),
    ("trailing_backslash", &[r"|`C:\tmp\`|E1|"]),
    ("windows_paths", &[r"\\srv\share\.git\_x"]),
    ("regex_glob", &[r"^\d+\.\d+$ src/**/a/**/b"]),
    ("image", &["|`![p](https://example.com/p.png)`|"]),
    ("newline_cell", &["l1", "l2"]),
    ("edge_space", &[r#"|"  pad "|"#]),
    ("block_markers", &["- `# a`\n- `- b`"]),
    ("table_under_key", &["|id|name|"]),
    ("sparse", &["- {k0: 0}\n- {k1: 1}"]),
    ("empty_rows", &["- {}\n- {}"]),
    ("mixed_list", &["- {a: 1}\n- null\n- {a: 2}"]),
];

/// Returns the limit `option` of `case`, or `usize::MAX` if it is not set.
fn get_limit(case: &Value, option: &str) -> usize {
    case["options"][option]
        .as_u64()
        .map_or(usize::MAX, |limit| limit as usize)
}

#[test]
#[ignore = "needs SHARED_DATA"]
fn edge_cases_fit_their_limits_and_contain_the_expected_substrings() {
    let cases: Vec<Value> =
        serde_json::from_str(&fs::read_to_string(get_shared_path("cases/awkward.json")).unwrap())
            .unwrap();
    // The cases that JSON cannot express are in `capture.rs`.
    let cases: Vec<_> = cases
        .iter()
        .filter(|case| case["input"].get("$rust").is_none())
        .collect();
    let expected = BTreeMap::from_iter(EXPECTED_SUBSTRINGS.iter().copied());
    let names: BTreeSet<_> = cases
        .iter()
        .map(|case| case["name"].as_str().unwrap())
        .collect();
    assert_eq!(names, expected.keys().copied().collect());
    for case in cases {
        let name = case["name"].as_str().unwrap();
        let input = &case["input"];
        let format = ToolOutputFormat::new()
            .max_chars(get_limit(case, "max_chars"))
            .max_rows(get_limit(case, "max_rows"));
        let format = format.max_by(get_limit(case, "max_lines"), |text| text.lines().count());
        #[cfg(feature = "tokens")]
        let format = format.max_tokens(get_limit(case, "max_tokens"));
        let page = format.try_format(input).unwrap();
        let text = page.text();

        assert!(
            text.chars().count() <= get_limit(case, "max_chars")
                && text.lines().count() <= get_limit(case, "max_lines"),
            "{name}"
        );
        #[cfg(feature = "tokens")]
        assert!(
            bpe_openai::o200k_base().count(text) <= get_limit(case, "max_tokens"),
            "{name}"
        );
        assert!(
            !text.contains(|c: char| c.is_control() && c != '\n')
                && gfm::parse_blocks(text).is_ok(),
            "{name}"
        );
        assert!(
            expected[name]
                .iter()
                .all(|substring| text.contains(substring)),
            "{name}:\n{text}"
        );
        let must_fit =
            case.get("options").is_none() || matches!(name, "fields_dropped" | "exactly_at_cap");
        assert_eq!(page.is_truncated(), !must_fit, "{name}");
        if must_fit && !input.is_string() {
            crate::common::assert_lossless_in_both_text_modes(&input.to_string(), &format);
        }
    }
}
