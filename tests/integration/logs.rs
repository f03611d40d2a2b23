//! A truncated log keeps its failures and anomalies, at any position in a result.

use fastrand::Rng;
use serde_json::json;
use tool_output_format::{Keep, ToolOutputFormat};

const FAILURE: &str = "src/cart.c:14:3: error: unknown type name 'u8'
   14 |   u8 count;
      |   ^~
";

/// A build of 400 steps, with `inserted_text` after the 209th.
fn build_compiler_log(inserted_text: &str) -> String {
    let step = |index| format!("[{index:03}/400] cc -Werror -c src/error_{index}.c\n");
    let [before, after]: [String; 2] = [1..210, 210..401].map(|steps| steps.map(step).collect());
    before + inserted_text + &after
}

fn build_format_with_limit(max_chars: usize) -> ToolOutputFormat {
    ToolOutputFormat::new().max_chars(max_chars)
}

#[test]
fn failure_is_kept_in_text_field_and_error_message() {
    let log = build_compiler_log(FAILURE);
    let format = build_format_with_limit(700);
    for text in [
        format.auto_format(&log),
        format.auto_format(&json!({"exit_code": 2, "stdout": log})),
        format.auto_format(&json!({"job": {"steps": [{"name": "build", "log": log}]}})),
        format.format_error(&log, Some("build")),
    ] {
        assert!(text.contains(FAILURE), "{text}");
        assert!(
            text.contains("[400/400]") && text.chars().count() <= 700,
            "{text}"
        );
    }
}

#[test]
fn colour_codes_do_not_hide_a_failure() {
    let log = build_compiler_log("\x1b[1;31mFAIL\x1b[0m cart adds\n");
    let text = build_format_with_limit(500).auto_format(&json!({"stdout": log}));
    assert!(text.contains("\nFAIL cart adds\n"), "{text}");
}

#[test]
fn passed_run_keeps_its_first_line_and_total() {
    let log = build_compiler_log("{\"errors\": 0}\n") + "400 passed, 0 failed\n";
    let text = build_format_with_limit(400).auto_format(&log);
    assert!(
        text.contains("[001/400]") && text.contains("400 passed, 0 failed"),
        "{text}"
    );
}

#[test]
fn positional_truncation_does_not_rank_lines() {
    let log = build_compiler_log(FAILURE);
    for format in [
        build_format_with_limit(700).keep(Keep::Head),
        build_format_with_limit(700).offset(0),
    ] {
        let text = format.auto_format(&log);
        assert!(
            text.contains("[005/400]") && !text.contains("unknown type"),
            "{text}"
        );
    }
}

#[test]
fn source_code_keeps_its_head() {
    let function = |index| {
        format!("fn check_{index}() -> Result<(), Error> {{\n    panic!(\"error: {index}\");\n}}\n")
    };
    let source: String = (0..300).map(function).collect();
    let text = build_format_with_limit(600).auto_format(&json!({"content": source}));
    assert!(
        text.contains(&source[..300]) && !text.contains("check_299"),
        "{text}"
    );
}

/// A log of short lines with no timestamps, so that each is shown exactly or not at all.
fn generate_log_lines(rng: &mut Rng) -> Vec<String> {
    let line = |_| {
        let name: String = (0..rng.usize(1..30)).map(|_| rng.lowercase()).collect();
        match rng.u8(..40) {
            0 => format!("error: {name} is lost"),
            1 => format!("warning: {name} is old"),
            2..6 => format!("    at {name}"),
            6..9 => String::new(),
            9..20 => format!("Fetching part {}", name.len()),
            _ => format!("test {name} ... ok"),
        }
    };
    let mut lines: Vec<String> = (0..400).map(line).collect();
    lines.push("exit status 1".to_owned());
    lines
}

#[test]
fn every_line_is_shown_in_order_or_counted_in_a_gap() {
    for seed in crate::common::get_seeds(40) {
        let rng = &mut Rng::with_seed(seed);
        let lines = generate_log_lines(rng);
        let max_chars = rng.usize(300..4000);
        let text =
            build_format_with_limit(max_chars).auto_format(&json!({"stdout": lines.join("\n")}));
        assert!(text.chars().count() <= max_chars, "{text}");
        let is_not_fence = |line: &&str| !line.starts_with("```");
        let mut next_line = 0;
        for shown in text
            .lines()
            .skip_while(is_not_fence)
            .skip(1)
            .take_while(is_not_fence)
        {
            if let Some(gap) = shown.strip_prefix("… line") {
                let numbers = gap.split([' ', '-']).filter_map(|word| word.parse().ok());
                let numbers: Vec<usize> = numbers.collect();
                assert_eq!(numbers[0], next_line + 1, "{text}");
                next_line = numbers[numbers.len() - 1];
            } else {
                assert_eq!(
                    shown.split(" …[").next(),
                    Some(&*lines[next_line]),
                    "{text}"
                );
                next_line += 1;
            }
        }
        assert_eq!(next_line, lines.len(), "{text}");
        assert!(text.contains("exit status 1"), "{text}");
    }
}

const WORDS: [&str; 20] = [
    "amber", "birch", "cliff", "drum", "elm", "flute", "grove", "hill", "iris", "jug", "kiln",
    "lamp", "moss", "nut", "oak", "plum", "quilt", "rope", "silk", "tulip",
];

fn generate_words(rng: &mut Rng, count: usize) -> String {
    let words: Vec<_> = (0..count)
        .map(|_| WORDS[rng.usize(..WORDS.len())])
        .collect();
    words.join(" ")
}

fn join_lines(count: usize, build_line: impl FnMut(usize) -> String) -> String {
    (0..count).map(build_line).map(|line| line + "\n").collect()
}

fn build_progress(count: usize) -> String {
    join_lines(count, |index| format!("Uploading chunk {index}"))
}

fn build_traceback() -> String {
    let frames =
        WORDS.map(|name| format!("  File \"{name}.py\", line 4, in run\n    call_{name}()\n"));
    format!(
        "Traceback (most recent call last):\n{}KeyError: 'zone'\n",
        frames.concat()
    )
}

#[track_caller]
fn assert_contains_all(text: &str, expected: &[&str]) {
    for part in expected {
        assert!(text.contains(part), "missing {part:?} in\n{text}");
    }
}

/// Returns the lines that `text` shows or counts among those that contain `value`.
fn count_represented_lines(text: &str, value: &str) -> usize {
    let count_line = |line: &str| {
        let folded = line
            .split_once(" …[")
            .and_then(|(_, marker)| marker.strip_suffix(" more like it]"));
        1 + folded.map_or(0, |count| count.parse::<usize>().unwrap())
    };
    text.lines()
        .filter(|line| line.contains(value))
        .map(count_line)
        .sum()
}

#[test]
fn each_status_has_its_own_line_and_an_exact_count() {
    for period in [2, 3, 10, 100] {
        let log = join_lines(1000, |index| {
            let code = if index % period == 1 { 137 } else { 0 };
            format!("INFO task {index} on worker {} ended, rc={code}", index % 7)
        });
        let text = build_format_with_limit(400).auto_format(&log);
        for value in ["rc=137", "rc=0"] {
            let expected = log.matches(value).count();
            assert_eq!(count_represented_lines(&text, value), expected, "{text}");
        }
    }
}

#[test]
fn counters_ids_and_times_are_folded() {
    let rng = &mut Rng::with_seed(1);
    let log = join_lines(2000, |index| {
        let time = format!("{}:{:02}", index / 60, index % 60);
        format!(
            "INFO step {index} at {time} id={} took {} ms",
            rng.u32(..),
            rng.u8(10..90)
        )
    });
    let text = build_format_with_limit(4000).auto_format(&log);
    assert!(text.matches("INFO").count() <= 3, "{text}");
    assert_eq!(count_represented_lines(&text, "INFO"), 2000, "{text}");
}

/// Returns a value for row `index` of a column that varies freely.
fn generate_free_value(rng: &mut Rng, kind: u8, index: usize) -> String {
    match kind {
        0 => index.to_string(),
        1 => rng.u32(100_000..999_999).to_string(),
        2 => (index % 5).to_string(),
        3 => format!("0.{:03}", rng.u32(100..900)),
        4 => generate_words(rng, 1),
        _ => "8".to_owned(),
    }
}

#[test]
fn rare_value_in_any_numeric_column_is_shown() {
    const COLUMNS: [(&[&str], &str); 9] = [
        (&["0"], "137"),
        (&["3/3"], "0/3"),
        (&["200"], "500"),
        (&["200", "204", "304"], "502"),
        (&["12"], "-12"),
        (&["0x00"], "0x1f"),
        (&["v2.14.1"], "v2.9.1"),
        (
            &["11", "14", "17", "19", "22", "23", "25", "28", "31", "36"],
            "9120",
        ),
        (
            &[
                "0.12", "0.15", "0.2", "0.21", "0.26", "0.3", "0.33", "0.4", "0.47",
            ],
            "31.5",
        ),
    ];
    for seed in crate::common::get_seeds(150) {
        let rng = &mut Rng::with_seed(seed);
        let (ordinary_values, rare_value) = COLUMNS[rng.usize(..COLUMNS.len())];
        let kinds: Vec<_> = (0..rng.usize(1..5)).map(|_| rng.u8(..6)).collect();
        let rare_column = rng.usize(..kinds.len());
        let prefix = ["", "INFO ", "2026-03-01T10:00:00Z "][rng.usize(..3)];
        let separator = [" ", "=", ": "][rng.usize(..3)];
        let line_count = rng.usize(100..1200);
        let rare_count = [1, 2, line_count / 30, line_count / 10][rng.usize(..4)];
        let rare_lines: Vec<_> = (0..rare_count)
            .map(|_| rng.usize(5..line_count - 5))
            .collect();
        let log = join_lines(line_count, |index| {
            let mut line = format!("{prefix}sync");
            for (column, &kind) in kinds.iter().enumerate() {
                let value = if column != rare_column {
                    generate_free_value(rng, kind, index)
                } else if rare_lines.contains(&index) {
                    rare_value.to_owned()
                } else {
                    ordinary_values[rng.usize(..ordinary_values.len())].to_owned()
                };
                line += &format!(" {}{separator}{value}", WORDS[column]);
            }
            line
        });
        let text = build_format_with_limit(rng.usize(350..2000)).auto_format(&log);
        let expected = format!("{}{separator}{rare_value}", WORDS[rare_column]);
        assert!(text.contains(&expected), "seed {seed}: {expected}\n{text}");
    }
}

#[test]
fn long_line_is_shortened_around_its_rare_value() {
    let padding = "some more padding ".repeat(15);
    let log = join_lines(200, |index| {
        format!(
            "INFO {index} {padding}rc={} {padding}",
            if index == 70 { 9 } else { 0 }
        )
    });
    assert_contains_all(&build_format_with_limit(500).auto_format(&log), &["rc=9"]);
}

#[test]
fn rare_line_is_kept_among_lines_that_vary_in_words() {
    let rng = &mut Rng::with_seed(2);
    for (prefix, rare_line) in [
        ("moved", "write /tmp/x: No space left on device"),
        ("INFO moved", "INFO link is down"),
        ("kopiert:", "Zugriff verweigert"),
        ("已复制", "磁盘空间不足"),
        ("<6>", "<3> amber oak"),
        ("level=30", "level=50 amber oak"),
        (
            "the nightly job has moved the files that are named",
            "Broken pipe",
        ),
    ] {
        for word_counts in [2..3, 1..6] {
            let log = join_lines(400, |index| {
                let word_count = rng.usize(word_counts.clone());
                match index {
                    170 => rare_line.to_owned(),
                    _ => format!("{prefix} {}", generate_words(rng, word_count)),
                }
            });
            assert_contains_all(
                &build_format_with_limit(350).auto_format(&log),
                &[rare_line],
            );
        }
    }
}

#[test]
fn failure_in_one_field_precedes_progress_in_another() {
    let traceback = build_traceback();
    for progress in [build_progress(300), build_progress(9000)] {
        for value in [
            json!({"stdout": progress, "stderr": traceback}),
            json!({"stdout": traceback, "stderr": progress}),
            json!({"output": progress, "z": {"extra": {"trace": traceback}}}),
            json!({"log": build_progress(200), "z": format!("{progress}{traceback}{progress}")}),
        ] {
            for max_chars in [500, 1000] {
                assert_contains_all(
                    &build_format_with_limit(max_chars).auto_format(&value),
                    &["KeyError: 'zone'"],
                );
            }
        }
    }
}

#[test]
fn short_message_without_failure_keyword_precedes_progress() {
    let message = format!("cp: {}\ncp: Kein Platz mehr", WORDS.join(" "));
    let value = json!({"stdout": build_progress(300), "z": message});
    assert_contains_all(
        &build_format_with_limit(600).auto_format(&value),
        &["Kein Platz mehr"],
    );
}

#[test]
fn failure_in_the_log_of_one_row_is_kept() {
    let progress = build_progress(30);
    for job_count in [3, 10, 200] {
        let mut logs = vec![progress.clone(); job_count];
        logs[job_count - 2] = format!("{progress}{}{progress}", build_traceback());
        let jobs: Vec<_> = (logs.iter().enumerate())
            .map(|(id, log)| json!({"id": id, "log": log}))
            .collect();
        for value in [json!(logs), json!(jobs), json!({"run": 7, "jobs": jobs})] {
            for max_chars in [400, 1000, 3000] {
                assert_contains_all(
                    &build_format_with_limit(max_chars).auto_format(&value),
                    &["KeyError: 'zone'"],
                );
            }
        }
    }
}

#[test]
fn concatenated_logs_share_the_budget() {
    let rng = &mut Rng::with_seed(3);
    let errors = join_lines(300, |_| format!("error: lost {}", generate_words(rng, 3)));
    let progress = build_progress(300);
    for names in [
        ["==> a.log <==", "==> b.log <==", "==> c.log <=="],
        ["ci/a.log:", "ci/b.log:", "ci/c.log:"],
    ] {
        let [first, second, third] = names;
        let log = format!(
            "Output:\n{first}\n{progress}error: quota\n{progress}{second}\n{progress}all done\n{third}\n{errors}"
        );
        let text = build_format_with_limit(700).auto_format(&log);
        assert_contains_all(&text, &names);
        assert_contains_all(&text, &["error: quota", "all done", "error: lost"]);
    }
}

#[test]
fn log_after_a_caption_is_ranked() {
    let steps = join_lines(300, |index| format!("linking unit {index}, part one"));
    for caption in [
        "Output:",
        "Command output, both streams:",
        "# Build log",
        "## Result\n\n```text",
        "<stdout>",
        "The command ran for a while, and this is what it printed.",
    ] {
        let log = format!("{caption}\n{steps}error: undefined symbol\n{steps}");
        assert_contains_all(
            &build_format_with_limit(400).auto_format(&log),
            &["undefined symbol"],
        );
    }
}

#[test]
fn totals_of_earlier_stages_are_kept() {
    let totals = [
        "test result: ok. 15 passed; 0 failed",
        "test result: ok. 77 passed; 0 failed",
        "test result: ok. 9 passed; 0 failed",
        "Tests run: 31, Failures: 0, Errors: 0",
        "Ran 12 tests in 0.2s",
        "42 examples, 0 failures",
        "  18 passing (2s)",
    ];
    let rng = &mut Rng::with_seed(4);
    for last_line in ["done", "error: upload was refused"] {
        let stages = totals.map(|total| {
            let tests = join_lines(60, |_| format!("test {} ... ok", generate_words(rng, 2)));
            format!("{tests}\n{total}\n\n")
        });
        let log = format!("{}{}{last_line}\n", stages.concat(), build_progress(200));
        assert_contains_all(&build_format_with_limit(900).auto_format(&log), &totals);
    }
}

#[test]
fn stack_traces_do_not_displace_the_names_of_their_rows() {
    let build_row = |name| {
        let frames = join_lines(6, |depth| {
            format!("    at {name}_{} (src/{name}.js:4:2)", WORDS[depth])
        });
        json!({"title": format!("sorts {name}"), "stack": format!("Error: no {name}\n{frames}")})
    };
    let rows = ["oak", "elm", "plum", "birch"].map(build_row);
    let text = build_format_with_limit(700).auto_format(&json!({"tests": rows}));
    assert_contains_all(
        &text,
        &["sorts oak", "sorts elm", "sorts plum", "sorts birch"],
    );
}

#[test]
fn listing_with_a_rare_value_keeps_its_head() {
    for (header, row) in [
        ("", "src/NAME.py:12:    retry(limit=VALUE)"),
        ("", "src/NAME.py:retry limit VALUE"),
        ("NAME       READY   RESTARTS\n", "NAME   1/1     VALUE"),
        ("$ top\n  PID USER     %CPU\n", "    7 NAME VALUE"),
        (
            "total 80\n",
            "-rw-r--r-- 1 me me VALUE Mar  1 10:00 NAME.txt",
        ),
        (
            "/srv/tests:\ndrwxr-xr-x 2 me me 64 Mar  1 10:00 fail\n",
            "-rw-r--r-- 1 me me VALUE Mar  1 10:00 NAME.txt",
        ),
        ("", "VALUE\t./src/NAME"),
    ] {
        let rows = join_lines(300, |index| {
            let value = if index == 170 { "9000" } else { "4" };
            row.replace("NAME", WORDS[index % 20])
                .replace("VALUE", value)
        });
        let listing = format!("{header}{rows}");
        assert_contains_all(
            &build_format_with_limit(700).auto_format(&listing),
            &[&listing[..400]],
        );
    }
}

#[test]
fn json_records_after_a_prefix_are_a_log() {
    for (key, ordinary_value, rare_value) in [("level", "info", "error"), ("state", "sent", "held")]
    {
        let log = join_lines(400, |index| {
            let value = if index == 170 {
                rare_value
            } else {
                ordinary_value
            };
            format!(
                "api-1  | {}",
                json!({key: value, "item": WORDS[index % 20]})
            )
        });
        assert_contains_all(
            &build_format_with_limit(500).auto_format(&log),
            &[rare_value],
        );
    }
}

#[test]
fn minority_word_is_shown_among_lines_that_vary_in_words() {
    let rng = &mut Rng::with_seed(5);
    for minority_count in [50, 100, 180] {
        let log = join_lines(600, |index| {
            let is_verified = !(200..200 + minority_count).contains(&index);
            format!(
                "INFO backup {} verified={is_verified}",
                generate_words(rng, 3)
            )
        });
        assert_contains_all(
            &build_format_with_limit(400).auto_format(&log),
            &["verified=false", "verified=true"],
        );
    }
}

#[test]
fn failure_in_a_list_nested_in_a_row_is_kept() {
    let progress = build_progress(40);
    for (job_count, step_count) in [(3, 4), (12, 4), (3, 15)] {
        let mut logs = vec![vec![progress.clone(); step_count]; job_count];
        logs[job_count - 2][step_count - 2] = format!("{progress}KeyError: 'zone'\n{progress}");
        let build_steps = |logs: &[String]| {
            let steps = logs.iter().zip(WORDS);
            Vec::from_iter(steps.map(|(log, name)| json!({"name": name, "log": log})))
        };
        let jobs = logs.iter().enumerate();
        let with_strings = (jobs.clone()).map(|(id, logs)| json!({"id": id, "steps": logs}));
        let with_objects = jobs.map(|(id, logs)| json!({"id": id, "steps": build_steps(logs)}));
        for jobs in [Vec::from_iter(with_strings), Vec::from_iter(with_objects)] {
            for max_chars in [400, 500, 1000] {
                let text = build_format_with_limit(max_chars).auto_format(&json!({"jobs": jobs}));
                assert_contains_all(&text, &["KeyError: 'zone'"]);
            }
        }
    }
}
