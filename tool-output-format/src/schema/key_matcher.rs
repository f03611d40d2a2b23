//! Finds the column of a record's field, among the columns of the records before it.

use foldhash::HashMap;

use crate::value::{KeyId, Node};

/// This many columns are compared with a key. A wider table gets a hash index.
const MAX_COMPARED_COLUMNS: usize = 32;

/// The lookup state of one table, whose columns may only be appended to.
#[derive(Default)]
pub(crate) struct KeyMatcher<'a> {
    index: Option<Box<NameIndex<'a>>>,
}

#[derive(Default)]
struct NameIndex<'a> {
    columns_by_name: HashMap<&'a str, usize>,
    indexed_count: usize,
}

impl<'a> KeyMatcher<'a> {
    /// Finds a column below `column_count` that has the key of `field` and passes `is_usable`.
    ///
    /// Records tend to keep their key order, so the search starts at `expected_index`.
    #[inline]
    pub fn find_column(
        &mut self,
        field: Node<'a>,
        column_count: usize,
        expected_index: usize,
        get_key: impl Fn(usize) -> KeyId,
        is_usable: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        if expected_index < column_count
            && get_key(expected_index) == field.key_id()
            && is_usable(expected_index)
        {
            return Some(expected_index);
        }
        let keys = field.view.keys;
        let has_same_name = keys.build_name_predicate(field.key_id());
        let is_match = |&index: &usize| has_same_name(get_key(index)) && is_usable(index);
        let later = expected_index..column_count.min(expected_index + MAX_COMPARED_COLUMNS);
        let earlier = 0..expected_index.min(MAX_COMPARED_COLUMNS - later.len());
        let nearby = later.chain(earlier).find(is_match);
        if nearby.is_some() || column_count <= MAX_COMPARED_COLUMNS {
            return nearby;
        }
        let NameIndex {
            columns_by_name,
            indexed_count,
        } = &mut **self.index.get_or_insert_default();
        columns_by_name.extend(
            (*indexed_count..column_count)
                .map(|index| (keys.get_name(get_key(index)).as_str(), index)),
        );
        *indexed_count = column_count;
        columns_by_name.get(field.key()).copied().filter(is_match)
    }
}
