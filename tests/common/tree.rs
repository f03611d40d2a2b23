//! A JSON value that preserves the digits of numbers and ignores key order.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Clone, Debug, PartialEq)]
pub enum Tree {
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    List(Vec<Tree>),
    Object(BTreeMap<String, Tree>),
    /// A string whose content was rendered as parsed JSON.
    Json(Box<Tree>),
    /// An unresolved reference to a path from the root.
    SameAs(Path),
    /// An unresolved reference to the same field in the item with this number.
    SameAsItem(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathSegment {
    Key(String),
    Index(usize),
    /// The record with this item number.
    Item(usize),
    AllItems,
    Json,
    /// A label that is not a key of the data, such as `(row)`.
    Synthetic(String),
}

pub type Path = Vec<PathSegment>;

pub fn build_synthetic_path(name: &str) -> Path {
    vec![PathSegment::Synthetic(name.to_owned())]
}

impl Tree {
    /// Returns `None` if `json` is invalid or has an object with a duplicate key.
    pub fn parse(json: &str) -> Option<Self> {
        let json = serde_json::from_str::<&RawValue>(json).ok()?.get();
        Some(match json.as_bytes()[0] {
            b'n' => Tree::Null,
            b't' | b'f' => Tree::Bool(json == "true"),
            b'"' => Tree::Text(serde_json::from_str(json).ok()?),
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
                Tree::List(
                    items
                        .iter()
                        .map(|item| Tree::parse(item.get()))
                        .collect::<Option<_>>()?,
                )
            }
            b'{' => serde_json::Deserializer::from_str(json)
                .deserialize_map(ObjectVisitor)
                .ok()?,
            _ => Tree::Number(json.to_owned()),
        })
    }

    pub fn has_children(&self) -> bool {
        match self {
            Tree::List(items) => !items.is_empty(),
            Tree::Object(fields) => !fields.is_empty(),
            other => matches!(other, Tree::Json(_)),
        }
    }

    pub fn get_descendant(&self, path: &[PathSegment]) -> Option<&Self> {
        path.iter().try_fold(self, |tree, step| match (tree, step) {
            (Tree::Object(fields), PathSegment::Key(key)) => fields.get(key),
            (Tree::List(items), PathSegment::Index(index)) => items.get(*index),
            (Tree::Json(inner), PathSegment::Json) => Some(&**inner),
            _ => None,
        })
    }

    fn list_children_mut(&mut self) -> Vec<(PathSegment, &mut Self)> {
        match self {
            Tree::Object(fields) => fields
                .iter_mut()
                .map(|(key, field)| (PathSegment::Key(key.clone()), field))
                .collect(),
            Tree::List(items) => (0..).map(PathSegment::Index).zip(items).collect(),
            Tree::Json(inner) => vec![(PathSegment::Json, inner)],
            _ => Vec::new(),
        }
    }

    /// Replaces each reference with the result of `resolve(reference, path)`, unless that is
    /// `None`.
    pub fn replace_references(
        &mut self,
        path: &mut Path,
        resolve: &impl Fn(&Self, &[PathSegment]) -> Result<Option<Self>, String>,
    ) -> Result<(), String> {
        if matches!(self, Tree::SameAs(_) | Tree::SameAsItem(_)) {
            if let Some(value) = resolve(self, path)? {
                *self = value;
            }
            return Ok(());
        }
        for (step, child) in self.list_children_mut() {
            path.push(step);
            child.replace_references(path, resolve)?;
            path.pop();
        }
        Ok(())
    }

    /// Parses each string that is `Tree::Json` in `actual`, so that the two trees are comparable.
    pub fn parse_embedded_json_like(&mut self, actual: &Self) {
        if let (Tree::Text(text), Tree::Json(_)) = (&*self, actual)
            && let Some(inner) = Tree::parse(text)
        {
            *self = Tree::Json(Box::new(inner));
        }
        for (step, child) in self.list_children_mut() {
            if let Some(actual) = actual.get_descendant(&[step]) {
                child.parse_embedded_json_like(actual);
            }
        }
    }

    /// Describes the first path at which `self` (expected) and `other` (actual) differ.
    pub fn describe_difference(&self, other: &Self) -> String {
        match (self, other) {
            (Tree::List(a), Tree::List(b)) if a.len() == b.len() => {
                let mismatch = (0..a.len()).find(|&index| a[index] != b[index]);
                mismatch.map_or_else(String::new, |index| {
                    format!("[{index}]{}", a[index].describe_difference(&b[index]))
                })
            }
            (Tree::Object(a), Tree::Object(b)) if a.keys().eq(b.keys()) => {
                let mismatch = a.keys().find(|&key| a[key] != b[key]);
                mismatch.map_or_else(String::new, |key| {
                    format!(".{key}{}", a[key].describe_difference(&b[key]))
                })
            }
            _ => format!(": expected {self:?}, actual {other:?}"),
        }
    }
}

struct ObjectVisitor;

impl<'de> Visitor<'de> for ObjectVisitor {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Tree, A::Error> {
        let mut fields = BTreeMap::new();
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            let value =
                Tree::parse(value.get()).ok_or_else(|| A::Error::custom("invalid JSON value"))?;
            if fields.insert(key, value).is_some() {
                return Err(A::Error::custom("duplicate key"));
            }
        }
        Ok(Tree::Object(fields))
    }
}
