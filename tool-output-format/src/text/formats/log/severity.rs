//! Classifies the severity of one message.
//!
//! A keyword counts by its context. `error:` and `FAILED` report a failure, and `failed` in a
//! sentence only mentions one. A keyword in an identifier, in `"errors": 0`, in the title of a
//! passed test or in the name of a listed file is ignored.

use super::keywords::{FAILURE_SYMBOLS, KeywordKind, KeywordMatch, find_keywords};
use super::patterns::{has_info_level, is_pass_result, is_quoted_code, parse_level_letter};
use crate::text::formats::listing::has_file_mode;
use crate::text::line_syntax::starts_with_any;

#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) enum Severity {
    #[default]
    Normal,
    Warning,
    /// Has a keyword that explains failures.
    Diagnostic,
    /// Has a failure keyword that is not a label.
    FailureMention,
    Failure,
    /// Reports that a process failed, so the cause precedes it.
    Exit,
}

pub(super) struct SeverityMatch {
    pub severity: Severity,
    /// The start of the keyword that determined `severity`, or else 0.
    pub byte_offset: usize,
}

pub(super) fn classify_severity(message: &str) -> SeverityMatch {
    let mut max_severity = classify_prefix(message);
    let mut byte_offset = 0;
    let mut is_warning = false;
    for keyword in find_keywords(message) {
        if keyword.kind == KeywordKind::Note && keyword.after.starts_with(':') {
            break;
        }
        let mut severity = classify_keyword(&keyword);
        // The keywords after the label of a warning belong to its text.
        is_warning |= keyword.kind == KeywordKind::Warning
            && severity == Severity::Warning
            && !keyword.has_count();
        if is_warning {
            severity = severity.min(Severity::Diagnostic);
        }
        if severity > max_severity {
            max_severity = severity;
            byte_offset = keyword.byte_offset;
        }
    }
    let prefix = &message[..byte_offset];
    let severity = match max_severity {
        Severity::Normal => Severity::Normal,
        _ if is_pass_result(message) || is_quoted_code(message) || has_file_mode(message) => {
            Severity::Normal
        }
        Severity::Diagnostic if is_warning || has_info_level(prefix) => Severity::Warning,
        Severity::FailureMention if has_info_level(prefix) => Severity::Diagnostic,
        _ => max_severity,
    };
    SeverityMatch {
        severity,
        byte_offset,
    }
}

/// Whether the single line `text` reports a failure.
pub(crate) fn is_failure_line(text: &str) -> bool {
    classify_severity(text).severity >= Severity::Failure
}

/// Whether `value`, such as the status of a row, reports a failure.
///
/// Unlike in a line, a part of an identifier counts: `CrashLoopBackOff`, `payment_failed`.
pub(crate) fn contains_failure_keyword(value: &str) -> bool {
    find_keywords(value).any(|keyword| {
        (keyword.kind == KeywordKind::Failure || keyword.text.eq_ignore_ascii_case("timeout"))
            && !keyword.is_negated()
    })
}

/// Classifies the level letter or the symbol that `message` starts with.
fn classify_prefix(message: &str) -> Severity {
    match parse_level_letter(message) {
        Some(b'E' | b'F') => Severity::Failure,
        Some(b'W') => Severity::Warning,
        _ if starts_with_any(message.trim_ascii_start(), &FAILURE_SYMBOLS) => Severity::Failure,
        _ => Severity::Normal,
    }
}

fn classify_keyword(keyword: &KeywordMatch<'_>) -> Severity {
    match keyword.kind {
        KeywordKind::Exit if keyword.has_exit_status() => Severity::Exit,
        KeywordKind::Request => match keyword.parse_http_status() {
            Some(500..530) => Severity::Failure,
            Some(400..430) => Severity::Warning,
            _ => Severity::Normal,
        },
        KeywordKind::Exit | KeywordKind::Note => Severity::Normal,
        KeywordKind::Failure if keyword.ends_exception_type() => Severity::Failure,
        _ if keyword.is_in_identifier() || keyword.is_negated() => Severity::Normal,
        KeywordKind::Warning if keyword.is_label() || keyword.has_count() => Severity::Warning,
        KeywordKind::Warning => Severity::Normal,
        KeywordKind::Diagnostic if keyword.has_count() => Severity::FailureMention,
        KeywordKind::Diagnostic => Severity::Diagnostic,
        KeywordKind::Failure if keyword.is_label() || keyword.has_count() => Severity::Failure,
        KeywordKind::Failure => Severity::FailureMention,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_severity(expected: Severity, lines: &[&str]) {
        for line in lines {
            assert_eq!(classify_severity(line).severity, expected, "{line}");
        }
    }

    #[test]
    fn failure_reports_have_failure_severity() {
        assert_severity(
            Severity::Failure,
            &[
                "src/a.c:14:3: error: unknown type name 'u8'",
                "error[E0308]: mismatched types",
                "error: no such command",
                "test cart::adds ... FAILED",
                "thread 'main' panicked at src/main.rs:2:5:",
                "KeyError: 'price'",
                "java.lang.IllegalStateException",
                "E       assert 5 == 6",
                "not ok 18 - cart is ok",
                "  ✖ cart adds (2ms)",
                "[INFO] BUILD FAILURE",
                "Tests: 2 failed, 40 passed",
                "Passed: 40, Failed: 2, Skipped: 0",
                "ok=5 changed=0 failed=1",
                "level=error msg=lost",
                r#"{"level":"error","msg":"lost"}"#,
                r#""GET /cart HTTP/1.1" 502 12"#,
                "path=/cart status=500",
                "E0204 10:00:00.1 sync.go:7] lost",
                "Segmentation fault (core dumped)",
            ],
        );
    }

    #[test]
    fn nonzero_exit_statuses_have_exit_severity() {
        assert_severity(
            Severity::Exit,
            &[
                "Process completed with exit code 1.",
                "worker exited with status 137",
                "exit status 2",
            ],
        );
    }

    #[test]
    fn keywords_that_report_no_failure_are_ignored() {
        assert_severity(
            Severity::Normal,
            &[
                "test cart::handles_error ... ok",
                "tests/test_errors.py::test_failure PASSED [ 4%]",
                "✔ reports an error when it fails (3ms)",
                "ok 3 - Error: is thrown",
                "test a ... ignored, since it may panic: on some targets",
                "Compiling error-chain v0.12.4",
                "cc -Werror -c src/error.c",
                "  at Errors.fail(Errors.java:55)",
                r#"{"errors": 0, "error": null, "failures": []}"#,
                "test result: ok. 150 passed; 0 failed; 0 ignored",
                "Tests run: 7, Failures: 0, Errors: 0",
                "done with no errors",
                "# fail 0",
                r#"12 |     bail!("error: bad");"#,
                "note: the deduction failed: no match",
                "exit code 0",
                "  exit 1",
                "GET /cart 200 512",
                "drwxr-xr-x 3 me me 4096 Jan  4 21:04 fail",
            ],
        );
    }

    #[test]
    fn failure_keyword_inside_a_warning_is_a_warning() {
        assert_severity(
            Severity::Warning,
            &["warning: this error: may be ignored later"],
        );
    }

    #[test]
    fn failure_keywords_are_found_in_status_values() {
        for value in [
            "failed",
            "ERROR",
            "CrashLoopBackOff",
            "OOMKilled",
            "timed_out",
            "Timeout",
        ] {
            assert!(contains_failure_keyword(value), "{value}");
        }
        for value in [
            "ok",
            "Running",
            "no errors",
            "NO_ERROR",
            "failover",
            "terror",
            "",
        ] {
            assert!(!contains_failure_keyword(value), "{value}");
        }
    }
}
