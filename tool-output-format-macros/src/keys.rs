//! The keys that the attribute accepts.

/// The builder methods of `ToolOutputFormat`.
pub(crate) const OPTIONS: &[&str] = &[
    "title",
    "fields",
    "exclude",
    "redact",
    "exact_text",
    "empty_message",
    "item_label",
    "layout",
    "table_style",
    "labels",
    "precision",
    "factor",
    "max_chars",
    "max_rows",
    "max_tokens",
    "max_by",
    "keep",
    "low_priority",
    "offset",
    "truncation_hint",
    "registry",
    "result_store",
];

/// The arguments that configure the attribute itself.
const ATTRIBUTE_KEYS: &[&str] = &[
    "name",
    "base",
    "with",
    "raw",
    "format_errors",
    "result",
    "crate",
];

/// The largest edit distance at which a valid key is suggested for an unknown one.
const MAX_SUGGESTION_EDIT_DISTANCE: usize = 2;

/// Returns the error message for `key`, with the closest valid key or else the list of all keys.
pub(crate) fn format_unknown_key_error(key: &str) -> String {
    let valid_keys = [OPTIONS, ATTRIBUTE_KEYS].concat();
    let suggestion = valid_keys
        .iter()
        .map(|candidate| (compute_edit_distance(key, candidate), candidate))
        .min()
        .filter(|(distance, _)| *distance <= MAX_SUGGESTION_EDIT_DISTANCE);
    if let Some((_, suggestion)) = suggestion {
        return format!("unknown argument `{key}`; did you mean `{suggestion}`?");
    }
    format!(
        "unknown argument `{key}`; use one of: {}",
        valid_keys.join(", ")
    )
}

/// Returns the Levenshtein distance in bytes.
fn compute_edit_distance(left: &str, right: &str) -> usize {
    let mut previous_row: Vec<usize> = (0..=right.len()).collect();
    for (row, left_byte) in left.bytes().enumerate() {
        let mut current_row = vec![row + 1];
        for (column, right_byte) in right.bytes().enumerate() {
            let replace_cost = previous_row[column] + usize::from(left_byte != right_byte);
            let insert_or_delete_cost = current_row[column].min(previous_row[column + 1]) + 1;
            current_row.push(replace_cost.min(insert_or_delete_cost));
        }
        previous_row = current_row;
    }
    previous_row[right.len()]
}
