//! Recognizes a record that only wraps an empty list, such as `{tickets: [], total: 0}`.

use super::is_column_names_key;
use crate::schema::key_names::{KeyName, Role};
use crate::value::{Kind, Node};

/// Whether `root` is a record whose only data is an empty list.
pub(crate) fn wraps_empty_list(root: Node<'_>) -> bool {
    // `{ok: true, errors: []}` reports a success, and not a search without results.
    let is_empty_result = |node: Node<'_>| {
        node.kind() == Kind::List
            && node.is_blank()
            && (root.len() == 1 || !is_diagnostics_key(node.key()))
    };
    root.is_record() && root.items().all(is_metadata) && root.iter_subtree().any(is_empty_result)
}

fn is_diagnostics_key(key: &str) -> bool {
    KeyName::parse(key).infer_role() == Role::Error || contains_any(key, &["error", "warning"])
}

/// Whether `field` describes the request or the page, and implies no rows on this or another page.
fn is_metadata(field: Node<'_>) -> bool {
    let key = field.key();
    let name = KeyName::parse(key);
    let role = name.infer_role();
    let describes_request = || {
        key == "q"
            || contains_any(
                key,
                &[
                    "query", "limit", "offset", "took", "elapsed", "duration", "request",
                ],
            )
            || (contains_any(key, &["page", "max", "start"])
                && !contains_any(key, &["next", "has"]))
    };
    match field.kind() {
        _ if field.is_blank() => true,
        Kind::Object => field.items().all(is_metadata),
        Kind::List => is_column_names_key(key),
        Kind::Bool => (field.text() == "true") == (role == Role::Success),
        Kind::Number if role == Role::Amount && field.text().parse() == Ok(0.0) => true,
        Kind::Number if field.text() == "0" && name.is_pagination() => true,
        _ => describes_request(),
    }
}

fn contains_any(key: &str, words: &[&str]) -> bool {
    let key = key.to_ascii_lowercase();
    words.iter().any(|word| key.contains(word))
}
