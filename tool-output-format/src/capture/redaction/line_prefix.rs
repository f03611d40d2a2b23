//! Removes what tools put before each line: timestamps, the markers of a diff, grep's `path:12:`,
//! line numbers, curl's `> ` and comment markers.

use std::ops::Range;

use super::decoded::Decoded;
use super::edit::Edit;
use super::syntax::limit_lookahead;
use crate::paths::PathMatcher;
use crate::text::PAGE_BREAK;

const LOG_LEVELS: [&str; 7] = [
    "TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL",
];

pub(super) struct Stripped {
    /// A page break separates lines with and without a prefix, and the lines of different files.
    pub decoded: Decoded,
    runs: Vec<PrefixedRun>,
}

/// Consecutive lines that have a prefix.
struct PrefixedRun {
    source: Range<usize>,
    /// Some prefix is more than the space or dash that YAML and markdown also start a line with.
    is_distinct: bool,
    /// Some prefix may be a name, as in `db.password:x`.
    has_name: bool,
}

impl Stripped {
    /// Whether the name and the value of `edit` are in lines whose prefixes are certainly no data.
    pub fn covers(&self, edit: &Edit) -> bool {
        let index = self
            .runs
            .partition_point(|run| run.source.end <= edit.name_offset);
        self.runs.get(index).is_some_and(|run| {
            let is_inside = run.source.start <= edit.name_offset.min(edit.range.start)
                && edit.range.end <= run.source.end;
            is_inside && run.is_distinct && !run.has_name
        })
    }
}

/// `None` if no line has a prefix.
pub(super) fn strip_prefixes(text: &str, paths: &PathMatcher<'_>) -> Option<Stripped> {
    let has_hunks = text.lines().any(|line| line.starts_with("@@ "));
    let is_diff = text.lines().any(is_diff_line);
    let mut decoded = Decoded::default();
    let mut had_prefix = false;
    let mut is_numbered = false;
    let mut previous_path = "";
    let mut runs: Vec<PrefixedRun> = Vec::new();
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let line = line.trim_start_matches('\u{feff}');
        let mut rest = line;
        if is_diff {
            rest = rest.strip_prefix(['+', '-', ' ']).unwrap_or(rest);
        }
        for strip in [
            strip_container_name,
            strip_syslog_header,
            strip_timestamp,
            strip_log_level,
        ] {
            rest = strip(rest).unwrap_or(rest);
        }
        // After another prefix, a number that the line above lacks is the first cell of a row.
        let may_be_numbered = is_numbered || !had_prefix || rest.len() == line.len();
        let unnumbered = strip_line_number(rest).filter(|_| may_be_numbered);
        is_numbered = unnumbered.is_some();
        rest = unnumbered.unwrap_or(rest);
        let unlocated = strip_grep_location(rest).unwrap_or(rest);
        let location = &rest[..rest.len() - unlocated.len()];
        let path = location.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':' || c == '-');
        let is_new_file = std::mem::replace(&mut previous_path, path) != path;
        rest = strip_quote_marker(unlocated).unwrap_or(unlocated);
        let has_prefix = rest.len() < line.len();
        if (has_prefix != had_prefix || is_new_file) && !line.trim().is_empty() {
            if start > 0 {
                decoded.substitute(start..start, &format!("{PAGE_BREAK}\n"));
            }
            had_prefix = has_prefix;
            runs.extend(has_prefix.then_some(PrefixedRun {
                source: start..end,
                is_distinct: has_hunks,
                has_name: false,
            }));
        }
        if let Some(run) = runs.last_mut().filter(|_| had_prefix) {
            let prefix = &line[..line.len() - rest.len()];
            run.source.end = end;
            run.is_distinct |= !matches!(prefix.trim(), "" | "-");
            run.has_name |= !prefix.contains('/') && paths.may_occur_in(prefix);
        }
        decoded.copy(text, end - rest.len()..end);
    }
    (!runs.is_empty()).then_some(Stripped { decoded, runs })
}

/// Removes the line number or grep location of one line, without regard to the other lines.
pub(super) fn strip_any_prefix(line: &str) -> &str {
    strip_line_number(line)
        .or_else(|| strip_grep_location(line))
        .unwrap_or(line)
}

fn is_diff_line(line: &str) -> bool {
    match line.as_bytes() {
        [b'@', b'@', b' ', ..] | [b'-', b' ', b' ', ..] => true,
        [b'+', next, ..] => !matches!(next, b'-' | b'=') || line.starts_with("+- "),
        [b'-', next, ..] => next.is_ascii_alphabetic(),
        _ => false,
    }
}

/// Removes one space, which a blank line may lack.
fn strip_space(text: &str) -> Option<&str> {
    text.strip_prefix([' ', '\t'])
        .or(text.trim().is_empty().then_some(text))
}

fn strip_digits(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    (rest.len() < text.len()).then_some(rest)
}

/// `web-1  | `, as Docker Compose prints it.
fn strip_container_name(line: &str) -> Option<&str> {
    let (name, _) = limit_lookahead(line).split_once(" |")?;
    let (service, index) = name.trim_end().rsplit_once(['-', '_'])?;
    let is_name = !service.contains([' ', '|']) && strip_digits(index) == Some("");
    strip_space(&line[name.len() + " |".len()..]).filter(|_| is_name)
}

/// A time of day, with an optional date before it and optional brackets around it.
fn strip_timestamp(line: &str) -> Option<&str> {
    let is_part = |c: char| c.is_ascii_digit() || "-/:.,+TZ".contains(c);
    let start = line.strip_prefix('[').unwrap_or(line);
    strip_digits(start)?;
    let mut rest = start.trim_start_matches(is_part);
    if !start[..start.len() - rest.len()].contains(':') {
        rest = rest.strip_prefix(' ')?.trim_start_matches(is_part);
    }
    let colon_count = start[..start.len() - rest.len()].matches(':').count();
    let is_time =
        colon_count >= 2 || (colon_count == 1 && !line[..line.len() - rest.len()].ends_with(':'));
    strip_space(rest.strip_prefix(']').unwrap_or(rest)).filter(|_| is_time)
}

/// `Jan  7 12:00:01 host app[1]: `
fn strip_syslog_header(line: &str) -> Option<&str> {
    let [
        b'A'..=b'Z',
        b'a'..=b'z',
        b'a'..=b'z',
        b' ',
        b' ' | b'0'..=b'3',
        b'0'..=b'9',
        b' ',
        ..,
    ] = line.as_bytes()
    else {
        return None;
    };
    let (_host, rest) = strip_timestamp(&line["Jan  7 ".len()..])?.split_once(' ')?;
    strip_space(
        rest.split_once(':')
            .filter(|(program, _)| !program.contains(' '))?
            .1,
    )
}

fn strip_log_level(line: &str) -> Option<&str> {
    let word = limit_lookahead(line).split([' ', '\r', '\n']).next()?;
    let level = word.trim_matches(['[', ']', ':']);
    strip_space(&line[word.len()..]).filter(|_| LOG_LEVELS.contains(&level))
}

/// As `cat -n`, `grep -n` and file readers print it.
fn strip_line_number(line: &str) -> Option<&str> {
    let rest = strip_digits(line.trim_start_matches(' '))?;
    rest.strip_prefix(" |")
        .unwrap_or(rest)
        .strip_prefix(['\t', '→', ':', '|', '-', ' '])
        .filter(|_| !rest.starts_with(' ') || rest.starts_with(" |"))
}

/// `path:12:`, `path-13-` for a context line, or `path:`.
fn strip_grep_location(line: &str) -> Option<&str> {
    let word = limit_lookahead(line)
        .split([' ', '=', ',', '"', '<', '(', '['])
        .next()?;
    let numbered = word
        .match_indices([':', '-'])
        .find_map(|(offset, separator)| {
            let rest = strip_digits(&line[offset + 1..])?.strip_prefix(separator)?;
            (separator == ":" || word[..offset].contains(['.', '/'])).then_some(rest)
        });
    numbered.or_else(|| {
        let (path, _) = word.split_once(':')?;
        let rest = &line[path.len() + 1..];
        let is_key = rest.trim().is_empty() || (rest.starts_with(' ') && !rest.starts_with("  "));
        (path.contains('/') || (path.contains('.') && !is_key)).then_some(rest)
    })
}

fn strip_quote_marker(line: &str) -> Option<&str> {
    strip_space(line.strip_prefix(['>', '<', '#'])?)
}
