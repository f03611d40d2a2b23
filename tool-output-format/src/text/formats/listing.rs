//! Lists of search matches or of files, as `grep`, `ls -l` and `du` print them.

use crate::text::line_syntax::{is_path, starts_with_digit};

/// Whether most lines of `head` are entries of a listing.
pub(in crate::text) fn is_listing(head: &[&str]) -> bool {
    let is_entry =
        |line: &&&str| is_search_match(line) || has_file_mode(line) || is_size_and_path(line);
    2 * head.iter().filter(is_entry).count() > head.len()
}

/// Matches `path:text`, but neither a timestamp nor `host1:port`.
fn is_search_match(line: &str) -> bool {
    line.split_once(':')
        .is_some_and(|(path, _)| is_path(path) && !path.ends_with(|c: char| c.is_ascii_digit()))
}

/// Whether `line` starts like `drwxr-xr-x`.
pub(super) fn has_file_mode(line: &str) -> bool {
    let is_mode = |mode: &str| mode.bytes().all(|byte| b"rwxsStT-".contains(&byte));
    line.get(1..10)
        .is_some_and(|mode| mode.starts_with('r') && is_mode(mode))
}

fn is_size_and_path(line: &str) -> bool {
    let mut words = line.split_ascii_whitespace();
    let is_size = |word: &str| starts_with_digit(word) && !word.contains(':');
    words.next().is_some_and(is_size) && words.next().is_some_and(is_path) && words.next().is_none()
}
