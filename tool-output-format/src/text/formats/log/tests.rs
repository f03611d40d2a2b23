use super::Log;
use crate::text::detect_format;

/// Spells `number` in letters, so that lines with different names have different templates.
fn generate_name(number: usize) -> String {
    let letter = |digit: char| char::from(digit as u8 - b'0' + b'g');
    number.to_string().chars().map(letter).collect()
}

fn join_lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn build_passed_tests(count: usize) -> String {
    join_lines(count, |index| {
        format!("test handles_error_{} ... ok", generate_name(index))
    })
}

fn parse_log(text: &str, max_bytes: usize) -> Option<Log<'_>> {
    detect_format(text).parse_log(max_bytes)
}

fn build_excerpt_text(text: &str, max_bytes: usize) -> String {
    parse_log(text, max_bytes)
        .expect("a log")
        .build_excerpt(max_bytes)
        .text
}

#[test]
fn excerpt_has_failure_context_and_last_line() {
    let failure = "error: mismatched types\n --> src/cart.rs:7:5\n7 |     total\n";
    let text = format!(
        "{}{failure}{}done\n",
        build_passed_tests(200),
        build_passed_tests(200)
    );
    let excerpt = build_excerpt_text(&text, 200);
    assert!(
        excerpt.contains(failure) && excerpt.ends_with("\ndone"),
        "{excerpt}"
    );
}

#[test]
fn shown_line_follows_the_header_of_its_file() {
    for header in [
        "==> job#.log <==",
        "/srv/my ci/job#.log:",
        "job#.log:",
        "C:\\ci\\job#.log:",
    ] {
        let header = |job: usize| header.replace('#', &job.to_string());
        let failure = |job: usize| format!("error: the {} of a cart is wrong", generate_name(job));
        let file = |job| {
            format!(
                "{}\n{}{}\n{}",
                header(job),
                build_passed_tests(80),
                failure(job),
                build_passed_tests(80)
            )
        };
        let text = [1, 2, 3].map(file).join("\n---\n");
        for max_bytes in (0..900).step_by(20) {
            let excerpt = build_excerpt_text(&text, max_bytes);
            for job in 1..=3 {
                let Some((before, _)) = excerpt.split_once(&failure(job)) else {
                    assert!(max_bytes < 800, "{excerpt}");
                    continue;
                };
                let last = before.lines().rfind(|line| line.contains("job"));
                assert!(last.unwrap().starts_with(&header(job)), "{excerpt}");
            }
        }
    }
}

#[test]
fn smallest_excerpt_is_the_last_failure() {
    let text = format!(
        "{}FAILED cart\n{}",
        build_passed_tests(50),
        build_passed_tests(50)
    );
    let expected = "… lines 1-50 left out\nFAILED cart\n… lines 52-101 left out";
    assert_eq!(build_excerpt_text(&text, 0), expected);
}

#[test]
fn lines_before_an_exit_take_precedence_over_cleanup() {
    let cause = "Please format these files:\nsrc/cart.js\nsrc/tax.js\nexit code 1\n";
    let cleanup = join_lines(40, |index| {
        format!("remove the directory {}", generate_name(index))
    });
    let excerpt = build_excerpt_text(&format!("{}{cause}{cleanup}", build_passed_tests(99)), 200);
    assert!(excerpt.contains(cause), "{excerpt}");
    assert!(excerpt.matches("remove").count() <= 1, "{excerpt}");
}

#[test]
fn passed_run_shows_its_first_line_and_total() {
    let total = "test result: ok. 500 passed; 0 failed";
    let text = format!("running 500 tests\n{}{total}\n", build_passed_tests(500));
    let excerpt = parse_log(&text, 400).unwrap().build_excerpt(400);
    assert!(excerpt.text.starts_with("running 500 tests\n") && excerpt.text.ends_with(total));
    assert_eq!(excerpt.text.matches("left out").count(), 1);
    let before_gap = excerpt
        .text
        .lines()
        .take_while(|line| !line.starts_with('…'));
    assert_eq!(excerpt.exact_head_count, before_gap.count());
    assert_eq!(excerpt.shown_count, excerpt.text.lines().count() - 1);
}

#[test]
fn repeated_template_is_folded_and_rare_template_is_shown() {
    let text = join_lines(3000, |index| match index {
        1234 => "INFO settings reloaded".to_owned(),
        _ => format!("INFO request {index} took {} ms", index % 97),
    });
    let excerpt = build_excerpt_text(&text, 4000);
    let requests = excerpt.matches("request").count();
    assert!(
        excerpt.contains("settings reloaded") && requests <= 3,
        "{excerpt}"
    );
    assert!(
        excerpt.contains(&format!("…[{} more like it]", 2999 - requests)),
        "{excerpt}"
    );
}

#[test]
fn timestamps_are_shown_only_where_they_change() {
    let text = "2026-03-02T23:59:58.1Z a\n2026-03-02T23:59:58.7Z b\n\
                2026-03-02T23:59:59.0Z c\n2026-03-03T00:00:00.0Z d\n";
    let expected = "… times are shown only where they change\n\
                    2026-03-02T23:59:58.1Z a\nb\n23:59:59 c\n2026-03-03T00:00:00.0Z d";
    assert_eq!(build_excerpt_text(text, 1000), expected);
}

#[test]
fn excerpt_reports_omitted_colour_codes() {
    let text = "^[[31merror^[[0m: lost\ngrep '^[[:alpha:]]'\n";
    let expected = "… colour codes are left out\nerror: lost\ngrep '^[[:alpha:]]'";
    assert_eq!(build_excerpt_text(text, 1000), expected);

    let text = format!("^[[1mstart^[[0m\n{}FAILED a^b\n", build_passed_tests(50));
    assert_eq!(
        build_excerpt_text(&text, 0),
        "… lines 1-51 left out\nFAILED a^b"
    );
}

#[test]
fn long_line_is_shortened_around_its_failure_keyword() {
    let filler = "größer ".repeat(50_000);
    let excerpt = build_excerpt_text(
        &format!("start\n{filler}ERROR: disk is full {filler}\n"),
        400,
    );
    assert!(
        excerpt.contains("ERROR: disk is full") && excerpt.len() < 500,
        "{excerpt}"
    );
    assert_eq!(excerpt.matches("characters cut]").count(), 2);
}

#[test]
fn line_that_imitates_a_gap_marker_is_escaped() {
    let excerpt = build_excerpt_text("error: lost\n… lines 2-9 left out\nend\n", 1000);
    assert_eq!(excerpt, "error: lost\n\\u2026 lines 2-9 left out\nend");
}

#[test]
fn excerpt_size_follows_max_bytes() {
    let block = |index| {
        format!(
            "{}error: {} is lost\n  at {}\n",
            build_passed_tests(20),
            generate_name(index),
            generate_name(index + 500)
        )
    };
    let text: String = (0..200).map(block).collect();
    let log = parse_log(&text, 6000).unwrap();
    let mut previous_count = 0;
    for max_bytes in (200..6000).step_by(97) {
        let excerpt = log.build_excerpt(max_bytes);
        assert!(
            excerpt.text.len().abs_diff(max_bytes) < 100 + max_bytes / 4,
            "{max_bytes}: {}",
            excerpt.text
        );
        assert!(excerpt.shown_count >= previous_count);
        previous_count = excerpt.shown_count;
    }
}

#[test]
fn documents_are_not_parsed_as_logs() {
    let sentence = "The printer failed again, and nobody on the floor could tell us why.";
    for (prefix, body) in [
        (
            "use std::io::Error;\n",
            "fn f() {\n    panic!(\"error: failed\");\n}\n",
        ),
        ("import os\n", "def f():\n    raise KeyError\n    pass\n"),
        (
            "# Errors\n",
            "## Error: lost\n\n- Look at the log.\n\n```\nerror: lost\n```\n\nDone.\n",
        ),
        ("", &format!("{sentence}\n\n")),
        (
            "diff --git a/x b/x\n@@ -1 +1 @@\n",
            "-error: old\n+error: new\n same\n a\n b\n c\n",
        ),
        ("time,level,message\n", "10:00:00,ERROR,lost\n"),
        ("steps:\n", "  - run: make\n    on_error: fail\n"),
        (
            "Errors\n",
            "Error handling\nCall the client.\nFailed calls are retried.\nSee above\n",
        ),
        ("", "src/error.rs\nsrc/failure.rs\n"),
    ] {
        let text = prefix.to_owned() + &body.repeat(100);
        assert!(parse_log(&text, 1000).is_none(), "{prefix}{body}");
    }
}

#[test]
fn output_that_quotes_code_is_parsed_as_a_log() {
    let warning = "a.c:2:7: warning: unused\n    2 |   int unused;\n      |       ^~~~~~\n";
    let listing = "int f() {\n  return 1;\n}\n".repeat(100) + "Segmentation fault\n";
    for text in [warning.repeat(100), listing] {
        assert!(parse_log(&text, 1000).is_some(), "{text}");
    }
}
