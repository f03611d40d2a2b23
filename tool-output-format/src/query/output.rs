//! Builds the output of a query from parts of the stored value.

use foldhash::HashMap;

use super::message::MatchCounts;
use crate::value::{KeyId, Kind, Node, Tape, TapeView};

/// The index of a field in `fields`, plus 1, which orders the output. 0 is no rank.
pub(super) type Rank = u16;

/// The key of the root, and of a list item that has no other.
pub(super) const NO_KEY: KeyId = 0;

#[derive(Default)]
pub(super) struct QueryResult {
    /// `None` if the result is the unchanged target of `path`.
    pub output: Option<OutputBuilder>,
    pub matches: Option<MatchCounts>,
    /// The items of `fields` that match nothing, when others do.
    pub absent_fields: Vec<String>,
}

/// Unlike a [`ValueBuilder`](crate::value::ValueBuilder), it can add keys and change a node's key.
pub(super) struct OutputBuilder {
    tape: Tape,
    ranked_keys: HashMap<(KeyId, Rank), KeyId>,
}

impl OutputBuilder {
    /// All nodes that are added must belong to `source`.
    pub fn new(source: &TapeView<'_>) -> Self {
        Self {
            tape: Tape::from_source(source),
            ranked_keys: HashMap::default(),
        }
    }

    pub fn view(&self) -> TapeView<'_> {
        self.tape.view()
    }

    pub fn add_key(&mut self, name: &str) -> KeyId {
        self.tape.keys.intern(name)
    }

    /// Adds a key that is printed as `(label)`.
    pub fn add_synthetic_key(&mut self, label: &str) -> KeyId {
        self.tape.keys.intern_synthetic(label)
    }

    /// The key with the name of `key`, which sorts by `rank` among fields and columns.
    pub fn rank_key(&mut self, key: KeyId, rank: Rank) -> KeyId {
        if key == NO_KEY || rank == 0 {
            return key;
        }
        let keys = &mut self.tape.keys;
        *self.ranked_keys.entry((key, rank)).or_insert_with(|| {
            let name = keys.get_name(key).as_str().to_owned();
            let unranked = if keys.is_synthetic(key) {
                keys.intern_synthetic(&name)
            } else {
                keys.intern(&name)
            };
            keys.intern_ranked(unranked, rank)
        })
    }

    /// Adds `node` under `key`, and gives `rank` to the keys of its descendants.
    #[inline]
    pub fn copy(&mut self, key: KeyId, node: Node<'_>, rank: Rank) {
        let start = self.tape.node_count();
        self.tape.push_copy(node);
        self.tape.set_key(start, key);
        for (index, descendant) in node
            .iter_subtree()
            .enumerate()
            .skip(1)
            .take_while(|_| rank > 0)
        {
            let key = self.rank_key(descendant.key_id(), rank);
            self.tape.set_key(start + index, key);
        }
    }

    pub fn push_scalar(&mut self, key: KeyId, kind: Kind, text: &str) {
        self.tape.push_scalar(kind, key, text);
    }

    /// Opens a list or an object, and returns its index for [`close`](Self::close).
    pub fn open(&mut self, key: KeyId, kind: Kind) -> usize {
        self.tape.open_container(kind, key)
    }

    /// Like [`open`](Self::open), with the kind and the tag of `original`.
    pub fn open_like(&mut self, key: KeyId, original: Node<'_>) -> usize {
        let index = self.open(key, original.kind());
        self.tape.set_tag(index, original.tag());
        index
    }

    /// Closes the container at `index`, whose descendants are all the nodes added since.
    pub fn close(&mut self, index: usize) {
        let child_count = self.tape.count_children(index);
        self.tape.close_container(index, child_count);
    }

    /// Closes the object at `index`, and orders its fields by rank.
    pub fn close_record(&mut self, index: usize) {
        self.close(index);
        self.tape.sort_fields(index);
    }

    /// Removes the open container at `index` and its descendants.
    pub fn discard(&mut self, index: usize) {
        self.tape.truncate_nodes(index);
    }
}
