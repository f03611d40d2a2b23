//! `tof` as a filter, and its configuration file.

use serde_json::json;
use tempfile::tempdir;

use crate::common::{get_stderr, get_stdout, run_tof, spawn_tof, wait_with_input, write_file};

const ROWS: &str = r#"[{"id": 2, "city": "Łódź"}, {"id": 1, "city": "東京"}]"#;
const LINES: &str = "{\"id\": 2, \"city\": \"Łódź\"}\n{\"id\": 1, \"city\": \"東京\"}\n";
const TABLE: &str = "|id|city|\n|-|-|\n|2|Łódź|\n|1|東京|\n";

/// Checks that a run failed with one line that holds `cause`, and printed nothing else.
fn assert_fails(arguments: &[&str], cause: &str) {
    let output = run_tof(arguments, ROWS);
    let message = get_stderr(&output);
    assert_eq!(
        (output.status.code(), message.lines().count()),
        (Some(1), 1),
        "{message}"
    );
    assert!(
        message.contains(cause) && output.stdout.is_empty(),
        "{message}"
    );
}

#[test]
fn reads_a_file_or_standard_input() {
    let directory = tempdir().unwrap();
    assert_eq!(
        get_stdout(&run_tof(&[&write_file(&directory, "rows.json", ROWS)], "")),
        TABLE
    );
    assert_eq!(get_stdout(&run_tof(&[], ROWS)), TABLE);
    assert_eq!(get_stdout(&run_tof(&["-"], ROWS)), TABLE);
}

#[test]
fn reads_json_and_json_lines_in_any_encoding_and_line_ending() {
    let directory = tempdir().unwrap();
    for text in [ROWS, LINES] {
        let marked = format!("\u{feff}{text}");
        let saved = [
            marked.replace('\n', "\r\n\r\n").into_bytes(),
            text.replace(", ", ",\r\n\t").into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        for bytes in saved {
            assert_eq!(
                get_stdout(&run_tof(
                    &[&write_file(&directory, "rows.JSON", &bytes)],
                    ""
                )),
                TABLE
            );
            assert_eq!(get_stdout(&run_tof(&[], bytes)), TABLE);
        }
    }
}

#[test]
fn input_that_is_not_json_is_text() {
    for text in [
        "All done.\n",
        "[INFO] ready\n",
        "1\n2\n3\n",
        "{\"a\": 1} and more\n",
    ] {
        assert!(get_stdout(&run_tof(&[], text)).contains(text), "{text}");
    }
    assert_eq!(get_stdout(&run_tof(&[], "")), "No results returned.\n");
    assert!(get_stdout(&run_tof(&["--exact-text"], ROWS)).contains(ROWS));

    assert_eq!(get_stderr(&run_tof(&[], "[INFO] {\"a\": 1}")), "");
    let output = run_tof(&[], "[{\"a\": 1},]");
    assert!(get_stdout(&output).contains("[{\"a\": 1},]"));
    assert!(
        get_stderr(&output).contains("trailing comma"),
        "{}",
        get_stderr(&output)
    );

    let output = run_tof(&[], b"The caf\xe9 is open.");
    assert_eq!(get_stdout(&output), "The caf\u{fffd} is open.\n");
    assert!(get_stderr(&output).contains("not all UTF-8"));
}

#[test]
fn flags_set_the_library_options() {
    let cases: [(&[&str], &str); 7] = [
        (&["--fields", "city, id,"], "|city|id|\n"),
        (&["--exclude", "ID", "--exclude", "x"], "|city|\n"),
        (&["--redact", "Ł.d", "--redact", "x*"], "[redacted]ź"),
        (&["--title", "Cities"], "## Cities (2 results)\n"),
        (&["--table-style", "html"], "<td>Łódź</td>"),
        (&["--labels", "title-case", "--factor", "false"], "|City|"),
        (&["--max-rows", "1", "--keep", "tail"], "|1|東京|"),
    ];
    for (arguments, expected) in cases {
        let output = run_tof(arguments, ROWS);
        assert!(
            get_stdout(&output).contains(expected),
            "{}",
            get_stdout(&output)
        );
    }
}

#[test]
fn output_fits_each_budget_flag() {
    let numbers = json!(Vec::from_iter(0..500)).to_string();
    let truncate = |flag, max: &str| {
        get_stdout(&run_tof(&[flag, max], &numbers))
            .trim_end()
            .to_owned()
    };
    assert!((60..=120).contains(&truncate("--max-chars", "120").chars().count()));
    assert!((60..=120).contains(&truncate("--max-bytes", "120").len()));
    assert!((5..=10).contains(&truncate("--max-lines", "10").lines().count()));
    assert!(
        (40..=80).contains(&tool_output_format::count_tokens(&truncate(
            "--max-tokens",
            "80"
        )))
    );
}

#[test]
fn stats_go_to_standard_error() {
    let output = run_tof(&["--stats"], ROWS);
    let [before, after] = [ROWS, TABLE.trim_end()].map(tool_output_format::count_tokens);
    assert_eq!(get_stdout(&output), TABLE);
    assert!(get_stderr(&output).starts_with(&format!("tof: {before} -> {after} tokens (")));
}

#[test]
fn help_has_examples_and_the_version_is_the_crates() {
    assert!(get_stdout(&run_tof(&["--help"], "")).contains("cargo test 2>&1 | tof"));
    assert!(get_stdout(&run_tof(&["proxy", "--help"], "")).contains("tof proxy -- npx"));
    let version = format!("tof {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(get_stdout(&run_tof(&["--version"], "")), version);
}

#[test]
fn each_error_is_reported_in_one_line() {
    let directory = tempdir().unwrap();
    assert_fails(&["no/such\nfile.json"], "cannot read no/such file.json");
    assert_fails(&["--fields", "town"], "the fields are id, city");
    assert_fails(
        &["proxy", "--", "no/such/server"],
        "cannot start no/such/server",
    );
    let files: [(&str, &[u8], &str); 6] = [
        ("a.json", b"{\n\"a\": }", "line 2 column 6"),
        (
            "a.json",
            b"[1,\r\n NaN]",
            "line 2 column 2 (NaN or Infinity)",
        ),
        ("a.json", b"// Rows\n[]", "line 1 column 1 (a comment)"),
        ("a.json", b"", "invalid JSON"),
        ("a.json", b"{\"a\": \"caf\xe9\"}", "not UTF-8"),
        ("a.jsonl", b"{}\n{}\n{\"a\"}\n", "line 3"),
    ];
    for (name, bytes, cause) in files {
        assert_fails(&[&write_file(&directory, name, bytes)], cause);
    }
}

#[test]
fn closed_output_pipe_is_not_an_error() {
    let mut child = spawn_tof(&[]);
    drop(child.stdout.take());
    let output = wait_with_input(child, ROWS.as_bytes());
    assert_eq!((output.status.code(), get_stderr(&output)), (Some(0), ""));
}

#[test]
fn flags_override_the_config_file_and_secrets_accumulate() {
    let directory = tempdir().unwrap();
    let toml =
        "\u{feff}title = 'File'\r\nexclude = ['a']\r\nredact = ['x']\r\nlabels = 'title_case'\r\n";
    let config = write_file(&directory, "tof.toml", toml);
    let flags = [
        "--config",
        &config,
        "--title",
        "Flag",
        "--exclude",
        "b",
        "--redact",
        "y",
    ];
    let output = run_tof(&flags, r#"{"a": 1, "b": 2, "c": "is x or y"}"#);
    assert_eq!(
        get_stdout(&output),
        "## Flag\n\n- C: is [redacted] or [redacted]\n"
    );
}

#[test]
fn config_file_error_reports_its_line() {
    let directory = tempdir().unwrap();
    for (toml, cause) in [
        (
            "title = 'a'\nmax_char = 5",
            "line 2: unknown field `max_char`",
        ),
        ("[tools.a]\n\nfeilds = []", "line 3: unknown field `feilds`"),
        ("\nmax_chars = -1", "line 2: invalid value"),
        (
            "\nkeep = 'middle'",
            "line 2: unknown value `middle`, expected one of auto",
        ),
        ("\nredact = ['(']", "line 2: regex parse error"),
        ("\ntitle = ", "line 2"),
        ("\ntemplate = 'a'", "line 2: `template` belongs in"),
        ("\nleave_alone = true", "line 2: `leave_alone` belongs in"),
        ("\n[tools.a.tools.b]", "line 2: `tools` belongs at the top"),
        (
            "[tools.a]\ntemplate = '{{'",
            "line 2: the template for a is invalid",
        ),
    ] {
        assert_fails(
            &["--config", &write_file(&directory, "tof.toml", toml)],
            cause,
        );
    }
}

#[test]
fn redact_anchors_match_at_each_line() {
    for line_end in ["\n", "\r\n"] {
        let input = ["A=1", "KEY=hunter2", "B=2", ""].join(line_end);
        let output = run_tof(&["--redact", r"^KEY=\w+$"], input);
        let text = get_stdout(&output);
        assert!(text.contains("B=2") && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn input_over_the_limit_is_refused() {
    let directory = tempdir().unwrap();
    let limit = ROWS.len().to_string();
    assert_eq!(
        get_stdout(&run_tof(&["--max-input-bytes", &limit], ROWS)),
        TABLE
    );
    assert_fails(&["--max-input-bytes", "9"], "input limit of 9 bytes");

    let path = write_file(&directory, "sparse.log", "");
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.set_len((256 << 20) + 1).unwrap();
    assert_fails(&[&path], "input limit of 268435456 bytes");
    #[cfg(unix)]
    assert_fails(&["--max-input-bytes", "99999", "/dev/zero"], "input limit");
}
