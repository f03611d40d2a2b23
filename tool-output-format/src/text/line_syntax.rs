//! Predicates on the syntax of one line: code, markup, prose or a log record.

/// A clock time is searched for in this many bytes of a line.
const MAX_CLOCK_OFFSET_BYTES: usize = 160;
/// The length of `hh:mm:ss`.
pub(super) const CLOCK_BYTES: usize = 8;

#[inline]
pub(super) fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

#[inline]
pub(super) fn starts_with_digit(text: &str) -> bool {
    text.as_bytes().first().is_some_and(u8::is_ascii_digit)
}

/// Returns the rest of `text` after its leading digits, or `None` if it has none.
pub(super) fn strip_digits(text: &str) -> Option<&str> {
    starts_with_digit(text).then(|| text.trim_start_matches(|c: char| c.is_ascii_digit()))
}

pub(super) fn is_integer(word: &str) -> bool {
    strip_digits(word) == Some("")
}

#[inline]
pub(super) fn measure_indent(line: &str) -> usize {
    line.len() - line.trim_ascii_start().len()
}

pub(super) fn is_path(text: &str) -> bool {
    !text.contains([' ', ':', '[', '"'])
        && text.contains(['/', '.'])
        && text.contains(char::is_alphabetic)
}

/// Whether `line` has a syntax that source code has and a log does not.
pub(super) fn is_code(line: &str) -> bool {
    #[rustfmt::skip]
    const PREFIXES: [&str; 15] = [
        "//", "/*", "#[", "#!", "#include", "#define", "#if", "#undef", "\"\"\"", "import ", "def ",
        "fn ", "pub ", "func ", "const ",
    ];
    let mut words = line.split(' ');
    let first_word = words.next().unwrap_or_default();
    let second_word = words.next();
    let is_statement =
        line.ends_with(';') && (line.contains(['=', '(', ':', '*']) || words.nth(1).is_none());
    let is_decorator = line.starts_with('@') && (second_word.is_none() || first_word.contains('('));
    is_statement
        || is_decorator
        || line == "end"
        || second_word == Some("=")
        || (first_word == "from" && line.contains(" import "))
        || (first_word == "class" && line.ends_with(':'))
        || line.ends_with(['{', '}', '(', '['])
        || line.ends_with("):")
        || starts_with_any(line, &PREFIXES)
}

/// Whether `line` is a heading, bullet, table row, image or fence of markdown.
pub(super) fn is_markup(line: &str) -> bool {
    is_heading(line) || starts_with_any(line, &["- ", "* ", "|", "![", "[![", "```"])
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

/// Whether `line` is XML or HTML. A syslog priority, such as `<6>`, is not.
pub(super) fn is_tag(line: &str) -> bool {
    line.starts_with('<') && line.ends_with('>') && !starts_with_digit(&line[1..])
}

/// Whether `line` can introduce a text of any format: a label, heading, fence or opening tag.
pub(super) fn is_caption(line: &str) -> bool {
    let is_label = line.ends_with(':') && !line.contains(['(', '=']) && !line.starts_with("class ");
    is_label || is_heading(line) || (is_tag(line) && !line.contains(' ')) || line.starts_with("```")
}

/// Whether `line` has enough words for a sentence, and nearly all of them are alphabetic.
pub(super) fn is_prose(line: &str) -> bool {
    let mut alphabetic_count = 0;
    let mut other_count = 0;
    for word in line.split(' ').take(24) {
        let word = word.trim_end_matches([',', '.', ';']);
        if !word.is_empty() && word.chars().all(char::is_alphabetic) {
            alphabetic_count += 1;
        } else {
            other_count += 1;
        }
    }
    alphabetic_count >= 7 && alphabetic_count >= 4 * other_count
}

/// Whether `line` is a JSON object. A prefix, such as the name of a container, may precede it.
pub(super) fn is_json_record(line: &str) -> bool {
    line.starts_with("{\"")
        || (line.ends_with('}') && line.contains(" {\"") && !line.contains(" = "))
}

/// Whether `line` is a JSON object that has a log level.
pub(super) fn is_json_log_record(line: &str) -> bool {
    is_json_record(line) && (line.contains("\"level\":") || line.contains("\"severity\":"))
}

/// Whether `line` starts with a time, a level or `path:line:`.
pub(super) fn is_log_record(line: &str) -> bool {
    #[rustfmt::skip]
    const LEVELS: [&str; 10] = [
        "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "error[", "error:", "warning:",
        "npm ERR!",
    ];
    let line = line.trim_start_matches('[');
    // A sentence has words before a time. A log record has at most a date and a host.
    let has_time = find_clock(line).is_some_and(|start| {
        start <= 40
            && line[..start]
                .bytes()
                .filter(u8::is_ascii_alphabetic)
                .count()
                <= 6
    });
    has_time || starts_with_any(line, &LEVELS) || has_location(line) || is_json_log_record(line)
}

fn has_location(line: &str) -> bool {
    let mut fields = line.splitn(3, ':');
    fields.next().is_some_and(is_path)
        && fields.next().is_some_and(is_integer)
        && fields.next().is_some()
}

/// Returns the byte offset of the first `hh:mm:ss` near the start of `line`.
#[inline]
pub(super) fn find_clock(line: &str) -> Option<usize> {
    let bytes = line.as_bytes();
    memchr::memchr_iter(b':', &bytes[..bytes.len().min(MAX_CLOCK_OFFSET_BYTES)])
        .filter_map(|colon| colon.checked_sub(2))
        .find(|&start| {
            matches!(&bytes[start..], [a, b, b':', c, d, b':', e, f, ..]
                if [a, b, c, d, e, f].iter().all(|digit| digit.is_ascii_digit()))
        })
}
