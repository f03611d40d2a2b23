//! A fast test for text that has nothing to hide. It runs on all the strings of each result.

use memchr::{memchr2, memchr3, memchr3_iter, memmem};

use super::url;
use crate::capture::terminal::ESCAPE;
use crate::paths::PathMatcher;

/// False only if neither `text` nor any substring of it has a value to hide, in any scope.
pub(in crate::capture) fn may_contain_excluded(text: &str, paths: &mut PathMatcher<'_>) -> bool {
    let bytes = text.as_bytes();
    (has_syntax(bytes) && (paths.may_occur_in(text) || may_have_encoded_name(bytes)))
        || (url::may_have_password(text) && paths.may_match_step(url::PASSWORD))
}

/// Whether `text` has a character without which no format names a value. Typed rows seldom do,
/// and this costs a fraction of the search for names.
fn has_syntax(text: &[u8]) -> bool {
    let groups = [
        [b'=', b'\n', b'<'],
        [b'"', b'\'', b'['],
        [b'\r', b'\\', ESCAPE],
    ];
    groups
        .iter()
        .any(|&[a, b, c]| memchr3(a, b, c, text).is_some())
        || memchr2(b'%', b'(', text).is_some()
        || memmem::find(text, b" login ").is_some()
        || has_separator(text)
}

/// Whether `text` has a flag, or a colon that is not part of a time or an HTTP URL.
fn has_separator(text: &[u8]) -> bool {
    let Some(last) = text
        .len()
        .checked_sub(2)
        .filter(|_| memchr2(b':', b'-', text).is_some())
    else {
        return false;
    };
    // It has no branch, so that it compiles to SIMD.
    let windows = text[..last].iter().zip(&text[1..]).zip(&text[2..]);
    windows.fold(
        text.starts_with(b"--"),
        |is_found, ((&before, &byte), &after)| {
            let is_time = before.is_ascii_digit() & after.is_ascii_digit();
            let is_url = (after == b'/') & ((before == b'p') | (before == b's'));
            let is_colon = (byte == b':') & !is_time & !is_url;
            let is_flag = (byte == b'-') & ((before == b' ') | (after == b'-'));
            is_found | is_colon | is_flag
        },
    )
}

fn may_have_encoded_name(text: &[u8]) -> bool {
    memchr3_iter(ESCAPE, b'\\', b'%', text).any(|offset| {
        matches!(
            text[offset..],
            [ESCAPE, ..]
                | [b'\\', b'x', ..]
                | [b'\\', b'u', b'0', b'0', ..]
                | [b'%', b'5', b'F' | b'f', ..]
        )
    })
}
