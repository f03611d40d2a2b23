//! The labelled values of one row or record, and the column rules that add to them.

use super::notation::{self, RowName};
use super::{ReadResult, read_value};
use crate::common::gfm::Bullet;
use crate::common::tree::{Path, PathSegment, Tree, build_synthetic_path};

#[derive(Clone, Default)]
pub struct Record(pub Vec<(Path, Tree)>);

impl Record {
    pub fn get(&self, path: &[PathSegment]) -> Option<&Tree> {
        let cell = self.0.iter().find(|(label, _)| label == path);
        cell.map(|(_, value)| value)
    }

    /// Replaces the value at `path`, or removes it if `value` is `None`.
    pub fn set(&mut self, path: &[PathSegment], value: Option<Tree>) {
        self.0.retain(|(label, _)| label != path);
        self.0.extend(value.map(|value| (path.to_vec(), value)));
    }

    /// Adds the fields in `bullets` to the object at `parent`.
    pub fn add_bullets(&mut self, bullets: &[Bullet], parent: &[PathSegment]) -> ReadResult<()> {
        let mut patterns = Vec::new();
        for bullet in bullets {
            let (labels, rest) = notation::parse_field(&bullet.line)
                .ok_or_else(|| format!("invalid field: {bullet:?}"))?;
            for label in labels {
                let path = [parent, &label].concat();
                if rest.is_empty() && bullet.code.is_none() {
                    self.add_bullets(&bullet.children, &path)?;
                } else if notation::is_bare_pattern(rest) {
                    patterns.push((path, rest));
                } else {
                    let value =
                        parse_bullet_value(bullet, rest, path == build_synthetic_path("key"))?;
                    self.0.push((path, value));
                }
            }
        }
        // Patterns expand against a copy, so that none can use the result of another.
        let literal_fields = self.clone();
        for (path, pattern) in patterns {
            let url = notation::expand_pattern(pattern, |sibling| {
                literal_fields.get(&[parent, sibling].concat()).cloned()
            });
            let url = url.flatten().ok_or(format!("cannot expand {pattern}"))?;
            self.0.push((path, Tree::Text(url)));
        }
        Ok(())
    }

    pub fn build_tree(&self) -> ReadResult<Tree> {
        // Sorting puts each container before its contents, and list items in order.
        let mut cells = self.0.clone();
        cells.sort_by(|(a, _), (b, _)| a.cmp(b));
        let mut root = None;
        for (path, value) in cells {
            match path.as_slice() {
                [PathSegment::Synthetic(word), rest @ ..] if word == "value" => {
                    insert_value(&mut root, rest, value)?
                }
                [PathSegment::Synthetic(_)] => {}
                _ => insert_value(&mut root, &path, value)?,
            }
        }
        Ok(root.unwrap_or(Tree::Object(Default::default())))
    }
}

/// Parses the value of `bullet`: its fenced block if it has one, or else `text`.
pub fn parse_bullet_value(bullet: &Bullet, text: &str, is_text: bool) -> ReadResult<Tree> {
    match &bullet.code {
        Some(code) => Ok(Tree::Text(code.clone())),
        None => read_value(text, is_text),
    }
}

/// Inserts `value` at `path` below `target`, creating containers as needed.
fn insert_value(target: &mut Option<Tree>, path: &[PathSegment], value: Tree) -> ReadResult<()> {
    let tree = match (target.take(), path) {
        (None, []) => value,
        // A column rule also covers fields inside a reference, whose target already has them.
        (Some(reference @ (Tree::SameAs(_) | Tree::SameAsItem(_))), [_, ..]) => reference,
        (tree @ (None | Some(Tree::Json(_))), [PathSegment::Json, rest @ ..]) => {
            let mut inner = if let Some(Tree::Json(inner)) = tree {
                Some(*inner)
            } else {
                None
            };
            insert_value(&mut inner, rest, value)?;
            Tree::Json(Box::new(inner.ok_or("no value was inserted")?))
        }
        (tree @ (None | Some(Tree::List(_))), [PathSegment::Index(index), rest @ ..]) => {
            let mut items = if let Some(Tree::List(items)) = tree {
                items
            } else {
                Vec::new()
            };
            let mut item = (*index + 1 == items.len()).then(|| items.remove(*index));
            if *index != items.len() {
                return Err(format!("{path:?} skips a list index"));
            }
            insert_value(&mut item, rest, value)?;
            items.extend(item);
            Tree::List(items)
        }
        (tree @ (None | Some(Tree::Object(_))), [PathSegment::Key(key), rest @ ..]) => {
            let mut fields = if let Some(Tree::Object(fields)) = tree {
                fields
            } else {
                Default::default()
            };
            let mut field = fields.remove(key);
            insert_value(&mut field, rest, value)?;
            fields.extend(field.map(|field| (key.clone(), field)));
            Tree::Object(fields)
        }
        (tree, _) => return Err(format!("cannot insert {path:?} into {tree:?}")),
    };
    *target = Some(tree);
    Ok(())
}

/// The rules above a table or a list of records, which give the values of factored columns.
#[derive(Default)]
pub struct ColumnRules {
    /// Each group of constants, with the path of the object that a row must have for them to apply.
    /// An empty path means every row.
    pub constants: Vec<(Path, Vec<Bullet>)>,
    /// Duplicate columns and URL patterns.
    pub derived: Vec<Bullet>,
}

impl ColumnRules {
    /// Adds the factored values to `row`, which has the one-based `number`. Rules read only the
    /// row's original values, never the result of another rule.
    pub fn apply(&self, row: &mut Record, number: usize) -> ReadResult<()> {
        let original = OriginalRow {
            record: row.clone(),
            tree: row.build_tree()?,
            number,
        };
        for (object, rules) in &self.constants {
            if object.is_empty() || original.get(object).is_some_and(|tree| tree.has_children()) {
                let mut constants = Record::default();
                constants.add_bullets(rules, &[])?;
                // A constant replaces a list of columns that a table header only implied.
                for (path, value) in constants.0 {
                    row.set(&path, Some(value));
                }
                for rule in rules {
                    apply_exceptions(rule, row, &original)?;
                }
            }
        }
        for rule in &self.derived {
            let (labels, text) = notation::parse_field(&rule.line).ok_or("a rule has no label")?;
            let value = match notation::parse_reference(text) {
                Some(Tree::SameAs(source)) => original.get(&source),
                _ => notation::expand_pattern(text, |path| original.get(path))
                    .ok_or_else(|| format!("invalid pattern: {text:?}"))?
                    .map(Tree::Text),
            };
            for label in labels {
                row.set(&label, value.clone());
            }
            apply_exceptions(rule, row, &original)?;
        }
        Ok(())
    }
}

/// A row before any rule was applied.
struct OriginalRow {
    record: Record,
    tree: Tree,
    number: usize,
}

impl OriginalRow {
    fn get(&self, path: &[PathSegment]) -> Option<Tree> {
        self.record
            .get(path)
            .or_else(|| self.tree.get_descendant(path))
            .cloned()
    }

    fn has_name(&self, name: &RowName) -> bool {
        match name {
            RowName::Number(number) => *number == self.number,
            RowName::Id(path, id) => self.get(path).as_ref() == Some(id),
        }
    }
}

fn apply_exceptions(rule: &Bullet, row: &mut Record, original: &OriginalRow) -> ReadResult<()> {
    let (labels, rest) = notation::parse_field(&rule.line).ok_or("a rule has no label")?;
    // The bullets under a label without a value are fields, not exceptions.
    if rest.is_empty() {
        return Ok(());
    }
    for exception in &rule.children {
        let (name, text) = exception
            .line
            .strip_prefix("except ")
            .and_then(notation::split_row_name)
            .ok_or_else(|| format!("invalid exception: {exception:?}"))?;
        if original.has_name(&name) {
            let value = (text != "(absent)")
                .then(|| parse_bullet_value(exception, text, false))
                .transpose()?;
            for label in &labels {
                row.set(label, value.clone());
            }
        }
    }
    Ok(())
}
