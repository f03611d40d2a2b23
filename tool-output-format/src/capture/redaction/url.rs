//! The password in the userinfo of a URL.

use std::ops::Range;

use super::edit::Edit;
use super::names::Names;
use super::source_code::is_placeholder;
use crate::paths::MatchState;

/// The name that a path must match for the password to be hidden.
pub(super) const PASSWORD: &str = "password";

pub(super) fn may_have_password(text: &str) -> bool {
    memchr::memchr(b'@', text.as_bytes()).is_some() && find_passwords(text).next().is_some()
}

pub(super) fn find_edits(text: &str, names: &mut Names<'_, '_>, state: MatchState) -> Vec<Edit> {
    if !names.is_excluded(state, PASSWORD) {
        return Vec::new();
    }
    let passwords = find_passwords(text).filter(|range| !is_placeholder(&text[range.clone()]));
    passwords.map(Edit::new).collect()
}

fn find_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    memchr::memmem::find_iter(text.as_bytes(), "://").filter_map(|scheme_end| {
        let user_start = scheme_end + "://".len();
        let ends_user = |byte: u8| byte <= b' ' || matches!(byte, b':' | b'/' | b'"' | b'[');
        let user_end = user_start + text[user_start..].bytes().position(ends_user)?;
        let rest = text[user_end..].strip_prefix(':')?;
        Some(user_end + 1..user_end + 1 + find_password_length(rest)?)
    })
}

/// A password is often not percent-encoded, so it extends to the last `@` before the host's end.
fn find_password_length(rest: &str) -> Option<usize> {
    let bytes = rest.as_bytes();
    let after_port = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    if after_port.len() < rest.len() && after_port.starts_with(['/', '?', ',', '|', ';']) {
        return None;
    }
    let mut length = None;
    for (offset, &byte) in bytes.iter().enumerate() {
        match byte {
            b'@' => length = Some(offset),
            b'/' | b'?' | b',' | b'|' | b';' | b'\'' | b'\\' if length.is_some() => break,
            b'/' if bytes[offset..].starts_with(b"//") => break,
            ..=b' ' | b'"' => break,
            _ => {}
        }
    }
    length
}
