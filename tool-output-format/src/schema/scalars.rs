//! Classifies a scalar by its content and its key: links, identifiers, blobs and failures.

use super::key_names::{KeyName, Role};
use crate::capture::is_numeric_literal;
use crate::text::{contains_failure_keyword, take_prefix};
use crate::value::{Kind, Node, NodeTag};

/// An ASCII word of up to this many bytes counts as an id, whatever its key is.
pub(crate) const MAX_WORD_BYTES: usize = 256;
/// The longest path that common systems allow.
const MAX_PATH_BYTES: usize = 4096;
/// Longer base64 is a blob, and not a cursor or a signature.
const MAX_ENCODED_TOKEN_BYTES: usize = 1024;
/// A longer text is a document, which may mention failures without reporting one.
const MAX_FAILURE_MESSAGE_BYTES: usize = 300;

/// Parses a number, or a decimal string such as databases send. NaN gives `None`.
pub(crate) fn parse_number(value: Node<'_>) -> Option<f64> {
    let is_number = value.kind() == Kind::Number || is_numeric_literal(value.text());
    let number: f64 = is_number.then(|| value.text().parse().ok())??;
    (!number.is_nan()).then_some(number)
}

/// Whether `text` starts with a scheme and `://`.
pub(crate) fn is_url(text: &str) -> bool {
    let colon = text.bytes().take(16).position(|byte| byte == b':');
    colon.is_some_and(|index| text[index..].starts_with("://"))
}

/// Whether `node` is an HTTP URL, or a root-relative URL under a key such as `next_link`.
#[inline]
pub(crate) fn is_link(node: Node<'_>) -> bool {
    if node.kind() != Kind::Text || node.tag() != NodeTag::None {
        return false;
    }
    match node.bytes() {
        [b'/', ..] => KeyName::parse(node.key()).is_link(),
        text => text.starts_with(b"https://") || text.starts_with(b"http://"),
    }
}

/// Whether `text` starts with a date such as `2026-03-14`.
pub(crate) fn starts_with_date(text: &[u8]) -> bool {
    matches!(text, [b'1' | b'2', b'0'..=b'9', _, _, b'-', rest @ ..] if matches!(rest, [_, _, b'-', b'0'..=b'3', ..]))
}

/// Whether the string `node` is an id, cursor, number, URL or path, which is useless if shortened.
pub(crate) fn is_indivisible(node: Node<'_>) -> bool {
    let text = node.text();
    if contains_whitespace(text) {
        return is_path(node);
    }
    (text.len() <= MAX_WORD_BYTES && text.is_ascii())
        || is_encoded_token(text)
        || is_url(text)
        || has_id_or_cursor_key(node)
        || is_numeric_literal(text)
        || is_path(node)
}

fn has_id_or_cursor_key(node: Node<'_>) -> bool {
    let name = KeyName::parse(node.key());
    name.is_id_or_token() || name.is_pagination()
}

fn contains_whitespace(text: &str) -> bool {
    // The fold vectorizes, and spares decoding the characters of a URL or an id.
    let is_graphic_ascii = || {
        text.bytes()
            .fold(true, |all, byte| all & byte.is_ascii_graphic())
    };
    memchr::memchr(b' ', text.as_bytes()).is_some()
        || (!is_graphic_ascii() && text.contains(char::is_whitespace))
}

fn has_mixed_case(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_uppercase())
        && text.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Whether `text` is base64 or a similar encoding, and short enough to be a cursor.
fn is_encoded_token(text: &str) -> bool {
    let is_in_alphabet = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=-_.%".contains(&byte);
    text.len() <= MAX_ENCODED_TOKEN_BYTES
        && text.bytes().all(is_in_alphabet)
        && has_mixed_case(text)
}

/// Whether the string `node` is a file path, which may contain spaces.
fn is_path(node: Node<'_>) -> bool {
    let text = node.text();
    if text.len() > MAX_PATH_BYTES || text.contains('\n') {
        return false;
    }
    // A sentence that mentions a path has many words between its slashes, or no extension.
    let has_short_segments = || {
        text.split(['/', '\\'])
            .all(|segment| segment.split(' ').count() <= 8)
    };
    KeyName::parse(node.key()).is_path()
        || ((has_path_root(text) || has_extension(text))
            && text.contains(['/', '\\'])
            && has_short_segments())
}

fn has_path_root(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'/', b'!'..=b')' | b'.' | b'0'.., ..]
            | [b'~' | b'.', b'/' | b'\\', ..]
            | [b'.', b'.', b'/' | b'\\', ..]
            | [b'\\', b'\\', ..]
            | [_, b':', b'\\' | b'/', ..]
    )
}

fn has_extension(text: &str) -> bool {
    let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
    (1..=5).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Binary data in base64, which a model cannot read.
#[derive(Clone, Copy)]
pub(crate) struct Blob<'a> {
    /// The media type of a data URI, or else `base64`.
    pub media_type: &'a str,
    pub decoded_len: usize,
}

impl<'a> Blob<'a> {
    pub fn detect(node: Node<'a>) -> Option<Self> {
        let text = node.text();
        if text.len() <= MAX_WORD_BYTES {
            return None;
        }
        let (media_type, data) = match split_data_uri(text) {
            Some((media_type, data)) if is_media_type(media_type) => (media_type, data),
            Some((_, data)) => ("base64", data),
            None if node.tag() == NodeTag::Bytes || is_bare_base64(node) => ("base64", text),
            None => return None,
        };
        let digit_count = data.bytes().filter(|byte| !b"=\r\n".contains(byte)).count();
        Some(Self {
            media_type,
            decoded_len: digit_count * 3 / 4,
        })
    }
}

/// Splits `data:TYPE;base64,DATA` into its type and its data.
fn split_data_uri(text: &str) -> Option<(&str, &str)> {
    let (header, data) = text.strip_prefix("data:")?.split_once(',')?;
    Some((header.strip_suffix(";base64")?, data))
}

fn is_media_type(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"/+-.".contains(&byte);
    (1..=80).contains(&text.len()) && text.bytes().all(is_allowed)
}

fn is_bare_base64(node: Node<'_>) -> bool {
    let text = node.text();
    let is_in_alphabet = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte);
    text.len() > MAX_ENCODED_TOKEN_BYTES
        && text.lines().all(|line| line.bytes().all(is_in_alphabet))
        // Wrapped base64 has full lines, unlike a list of words or paths.
        && text.lines().rev().skip(1).all(|line| line.len() >= 60)
        && has_mixed_case(text)
        && text.bytes().any(|byte| byte.is_ascii_digit())
        && !has_id_or_cursor_key(node)
}

/// Whether `value`, in a field with `role`, reports a failure.
pub(crate) fn is_failure(value: Node<'_>, role: Role) -> bool {
    match (value.kind(), role) {
        (Kind::Bool, Role::Error) => value.text() == "true",
        (Kind::Bool, Role::Success) => value.text() == "false",
        (Kind::Number, Role::Error | Role::ExitStatus) => value.text().parse() != Ok(0.0),
        (Kind::Number | Kind::Text, Role::HttpStatus) if is_http_error(value.text()) => true,
        (Kind::Text, Role::Error) => !is_no_error_sentinel(value.text()),
        (Kind::Text, Role::Id | Role::Name | Role::Time | Role::Technical) => false,
        (Kind::Text, _) if value.text_len() > MAX_FAILURE_MESSAGE_BYTES => {
            has_failure_level(value.text())
        }
        (Kind::Text, _) => contains_failure_keyword(value.text()),
        _ => false,
    }
}

/// Whether `text` starts like a log line with an uppercase failure level, such as `ERROR`.
pub(super) fn has_failure_level(text: &str) -> bool {
    let words = take_prefix(text, 80).split(|c: char| !c.is_ascii_alphabetic());
    let is_uppercase =
        |word: &&str| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    words.filter(is_uppercase).any(contains_failure_keyword)
}

fn is_http_error(text: &str) -> bool {
    matches!(text.as_bytes(), [b'4' | b'5', b'0'..=b'9', b'0'..=b'9'])
}

/// Whether `text`, in an error field, means that there is no error.
fn is_no_error_sentinel(text: &str) -> bool {
    const SENTINELS: [&str; 9] = ["", "-", "0", "none", "null", "ok", "false", "no", "n/a"];
    SENTINELS
        .iter()
        .any(|sentinel| text.trim().eq_ignore_ascii_case(sentinel))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::schema::tests::with_root;

    fn with_field<T>(key: &str, text: &str, test: impl Fn(Node<'_>) -> T) -> T {
        with_root(&json!({key: text}), |root| {
            test(root.items().next().unwrap())
        })
    }

    fn detect_blob(key: &str, text: &str) -> Option<(String, usize)> {
        with_field(key, text, |node| {
            Blob::detect(node).map(|blob| (blob.media_type.to_owned(), blob.decoded_len))
        })
    }

    #[test]
    fn path_with_spaces_is_indivisible_and_a_sentence_is_not() {
        for path in [
            "/home/a b/c d",
            "C:\\My Files\\x",
            "My Documents/tax return 2026.pdf",
        ] {
            assert!(with_field("a", path, is_indivisible), "{path}");
        }
        assert!(with_field("file_name", "tax return", is_indivisible));
        let sentence = "It failed when we tried for the second time to read src/main.rs";
        assert!(!with_field("a", sentence, is_indivisible));
    }

    #[test]
    fn whitespace_fast_path_agrees_with_the_standard_library() {
        for c in (0..128).map(char::from) {
            assert_eq!(
                contains_whitespace(&format!("a{c}b")),
                c.is_whitespace(),
                "{c:?}"
            );
        }
    }

    #[test]
    fn blob_has_a_type_and_a_size_and_a_cursor_is_no_blob() {
        let data = "aGk0".repeat(400);
        let uri = format!("data:image/png;base64,{data}");
        assert_eq!(
            detect_blob("shot", &uri),
            Some(("image/png".to_owned(), 1200))
        );
        assert_eq!(
            detect_blob("shot", &data),
            Some(("base64".to_owned(), 1200))
        );
        assert_eq!(detect_blob("continuation", &data), None);
    }
}
