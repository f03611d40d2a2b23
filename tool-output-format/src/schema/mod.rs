//! The table model: what the rows, fields and columns of a value are, and what its keys mean.
//!
//! | Question | Files |
//! |---|---|
//! | What is this key, scalar or container? | `key_names`, `scalars`, `shapes` |
//! | What are the rows of the value? | `collections`, `row_index` |
//! | Which column does a field belong to? | `key_matcher` |
//! | Which fields do the rows have, with which values? | `fields`, `column_statistics` |
//! | Which node is in each cell of one table? | `node_matrix` |

pub(crate) mod collections;
pub(crate) mod column_statistics;
pub(crate) mod fields;
mod key_matcher;
pub(crate) mod key_names;
pub(crate) mod node_matrix;
pub(crate) mod row_index;
pub(crate) mod scalars;
pub(crate) mod shapes;

#[cfg(test)]
pub(crate) mod tests {
    use crate::capture::{CaptureOptions, Captured};
    use crate::value::Node;

    pub fn with_root<T>(value: &serde_json::Value, test: impl FnOnce(Node<'_>) -> T) -> T {
        let captured = Captured::from_value(value, CaptureOptions::EXACT).unwrap();
        test(captured.view().root())
    }
}
