//! Detects `{name, value}` pairs, such as tags and environment variables.

use crate::value::{Kind, Node, NodeTag};

/// What a field is to a pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PairRole {
    Name,
    Value,
}

impl PairRole {
    const KEYS: [(&str, Self); 4] = [
        ("name", Self::Name),
        ("key", Self::Name),
        ("value", Self::Value),
        ("values", Self::Value),
    ];

    /// Goes by the end of `key`, in any case, so that `ParameterKey` and `old_value` count too.
    pub fn from_key(key: &str) -> Option<Self> {
        let has_suffix = |word: &str| {
            key.len() >= word.len()
                && key.as_bytes()[key.len() - word.len()..].eq_ignore_ascii_case(word.as_bytes())
        };
        Self::KEYS
            .into_iter()
            .find_map(|(word, role)| has_suffix(word).then_some(role))
    }

    /// Like [`from_key`](Self::from_key), for a `key` that is only the word.
    pub fn from_bare_key(key: &str) -> Option<Self> {
        Self::KEYS
            .into_iter()
            .find_map(|(word, role)| key.eq_ignore_ascii_case(word).then_some(role))
    }
}

/// A list in which every item has a string name and a value, under the same two keys.
#[derive(Clone, Copy)]
pub(crate) struct PairList<'a> {
    list: Node<'a>,
    first: NameValuePair<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct NameValuePair<'a> {
    pub name: Node<'a>,
    pub value: Node<'a>,
}

impl<'a> PairList<'a> {
    pub fn detect(list: Node<'a>) -> Option<Self> {
        if list.kind() != Kind::List || list.is_flat() {
            return None;
        }
        let mut pairs = list.children().map(NameValuePair::detect);
        let first = pairs.next()??;
        let is_uniform = pairs.all(|pair| pair.is_some_and(|pair| pair.has_same_keys(first)));
        is_uniform.then_some(Self { list, first })
    }

    /// Returns the key of the name field and the key of the value field.
    pub fn get_keys(self) -> [&'a str; 2] {
        [self.first.name.key(), self.first.value.key()]
    }

    pub fn iter(self) -> impl Iterator<Item = NameValuePair<'a>> {
        self.list.children().filter_map(NameValuePair::detect)
    }

    /// Estimates the length of the pairs when written as `{name: value, ...}`.
    pub fn estimate_inline_bytes(self) -> usize {
        self.iter()
            .map(|pair| pair.name.estimate_inline_bytes() + pair.value.estimate_inline_bytes() + 4)
            .sum()
    }
}

impl<'a> NameValuePair<'a> {
    pub fn detect(item: Node<'a>) -> Option<Self> {
        if item.kind() != Kind::Object || item.len() != 2 {
            return None;
        }
        // A qualified key, such as `old_value`, says more than the pair's notation can.
        let find_field = |role| {
            item.items()
                .find(|field| PairRole::from_bare_key(field.key()) == Some(role))
        };
        let value = find_field(PairRole::Value)?;
        let name = find_field(PairRole::Name)?;
        (name.kind() == Kind::Text && name.tag() == NodeTag::None).then_some(Self { name, value })
    }

    fn has_same_keys(self, other: Self) -> bool {
        self.name.has_key(other.name.key_id()) && self.value.has_key(other.value.key_id())
    }
}
