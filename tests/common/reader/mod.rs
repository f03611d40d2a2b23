//! Rebuilds a value from the default output, using only `docs/output-format.md`.
//!
//! It also checks two guarantees of the format: no column rule uses the result of another, and no
//! reference points to a value that contains a reference.

mod notation;
mod record;
mod table;

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::vec::IntoIter;

use super::gfm::{self, Block, Bullet};
use super::tree::{Path, PathSegment, Tree, build_synthetic_path};
use record::{ColumnRules, Record, parse_bullet_value};
use table::Table;

type ReadResult<T> = Result<T, String>;

pub fn read(markdown: &str) -> ReadResult<Tree> {
    let blocks = gfm::parse_blocks(markdown)?;
    let is_list = match blocks.as_slice() {
        [Block::Paragraph(scalar)] => return read_value(scalar, false),
        [Block::Bullets(bullets), ..] => {
            bullets[0].line == "(text):" || notation::parse_field(&bullets[0].line).is_none()
        }
        [Block::Heading(_, heading), ..] => parse_item_number(heading).is_some(),
        _ => true,
    };
    let mut reader = Reader {
        blocks: blocks.into_iter().peekable(),
        items: BTreeMap::new(),
    };
    let mut tree = if is_list {
        reader.read_list(&[], &Heading::default(), 2)?.0
    } else {
        reader.read_record(&[], 2)?.build_tree()?
    };
    if let Some(block) = reader.blocks.next() {
        return Err(format!("unexpected trailing block: {block:?}"));
    }
    reader.items.insert(Vec::new(), tree.clone());
    tree.replace_references(&mut Vec::new(), &|reference, _| {
        let Tree::SameAs(path) = reference else {
            return Err(format!("{reference:?} is outside any item"));
        };
        let item = path
            .iter()
            .rposition(|step| matches!(step, PathSegment::Item(_)));
        let (item, rest) = path.split_at(item.map_or(0, |index| index + 1));
        resolve_reference(reader.items.get(item), rest).map(Some)
    })?;
    Ok(tree)
}

/// Returns the value at `path` in `item`, which must not contain a reference.
fn resolve_reference(item: Option<&Tree>, path: &[PathSegment]) -> ReadResult<Tree> {
    let mut value = item
        .and_then(|item| item.get_descendant(path))
        .ok_or_else(|| format!("no value at {path:?}"))?
        .clone();
    value.replace_references(&mut Vec::new(), &|_, _| {
        Err(format!("{path:?} contains another reference"))
    })?;
    Ok(value)
}

fn read_value(text: &str, is_text: bool) -> ReadResult<Tree> {
    let value = notation::parse_reference(text).or_else(|| notation::parse_value(text, is_text));
    value.ok_or_else(|| format!("invalid value: {text:?}"))
}

fn read_label(text: &str) -> ReadResult<Path> {
    notation::parse_label(text).ok_or_else(|| format!("invalid label: {text:?}"))
}

fn parse_item_number(heading: &str) -> Option<usize> {
    heading.strip_prefix("Item ")?.parse().ok()
}

#[derive(Default)]
struct Heading {
    path: Path,
    count: Option<usize>,
    /// For a `{columns, rows}` table, the path to the column names.
    named_by: Option<Path>,
}

impl Heading {
    fn parse(text: &str) -> ReadResult<Self> {
        // A key that ends in a parenthesis is quoted in a heading.
        let Some(text) = text
            .strip_suffix(')')
            .filter(|_| !text.ends_with(".(json)") && !["(json)", "(value)"].contains(&text))
        else {
            return Ok(Self {
                path: read_label(text)?,
                ..Self::default()
            });
        };
        let (text, named_by) = match text.rsplit_once(", named by ") {
            Some((text, names)) => (text, Some(read_label(names)?)),
            None => (text, None),
        };
        let (path, count) = text.rsplit_once(" (").ok_or("a heading has no count")?;
        let count = count
            .trim_end_matches(" distinct")
            .parse()
            .map_err(|_| format!("invalid count in {text:?}"))?;
        Ok(Self {
            path: read_label(path)?,
            count: Some(count),
            named_by,
        })
    }
}

struct Reader {
    blocks: Peekable<IntoIter<Block>>,
    /// Each record with its references unresolved, by its path from the root.
    items: BTreeMap<Path, Tree>,
}

impl Reader {
    fn read_bullets(&mut self) -> Option<Vec<Bullet>> {
        match self
            .blocks
            .next_if(|block| matches!(block, Block::Bullets(_)))?
        {
            Block::Bullets(bullets) => Some(bullets),
            _ => None,
        }
    }

    /// If the next block is a paragraph starting with `prefix`, reads it and returns the rest.
    fn read_sentence(&mut self, prefix: &str) -> Option<String> {
        match self
            .blocks
            .next_if(|block| matches!(block, Block::Paragraph(text) if text.starts_with(prefix)))?
        {
            Block::Paragraph(text) => Some(text[prefix.len()..].to_owned()),
            _ => None,
        }
    }

    /// Consumes the next block if it is a heading at `level` whose text satisfies `predicate`.
    fn read_heading(&mut self, level: usize, predicate: impl Fn(&str) -> bool) -> Option<String> {
        match self.blocks.next_if(
            |block| matches!(block, Block::Heading(n, text) if *n == level && predicate(text)),
        )? {
            Block::Heading(_, text) => Some(text),
            _ => None,
        }
    }

    /// Reads the bullets of the record at `record_path`, then its sections at `level`.
    fn read_record(&mut self, record_path: &[PathSegment], level: usize) -> ReadResult<Record> {
        let mut record = Record::default();
        let mut implied = Vec::new();
        record.add_bullets(&self.read_bullets().unwrap_or_default(), &[])?;
        while let Some(text) = self.read_heading(level, |_| true) {
            let heading = Heading::parse(&text)?;
            if let Some(rest) = self.read_sentence("(same as ") {
                record.0.push((
                    heading.path,
                    read_value(&format!("(same as {rest}"), false)?,
                ));
            } else if heading.count.is_none() {
                record.add_bullets(
                    &self.read_bullets().ok_or("a section has no bullets")?,
                    &heading.path,
                )?;
            } else {
                let (list, names) = self.read_list(record_path, &heading, level)?;
                if let Some(named_by) = &heading.named_by {
                    let object = &heading.path[..heading.path.len() - 1];
                    implied.push((
                        [object, &named_by[..1]].concat(),
                        build_column_list(names, named_by),
                    ));
                }
                record.0.push((heading.path, list));
            }
        }
        // A table header implies the list of columns only if that list is not written too.
        implied.retain(|(columns, _)| !record.0.iter().any(|(path, _)| path.starts_with(columns)));
        record.0.extend(implied);
        Ok(record)
    }

    fn read_column_rules(&mut self) -> ReadResult<ColumnRules> {
        let mut rules = ColumnRules::default();
        while let Some(rest) = self.read_sentence("Same in every ") {
            let object = rest
                .strip_suffix(':')
                .and_then(|rest| rest.split_once(" that has "));
            let object = object.map_or(Ok(Vec::new()), |(_, object)| read_label(object))?;
            rules.constants.push((
                object,
                self.read_bullets()
                    .ok_or("no rules follow their introduction")?,
            ));
        }
        if self.read_sentence("Built from ").is_some() {
            rules.derived = self
                .read_bullets()
                .ok_or("no rules follow their introduction")?;
        }
        Ok(rules)
    }

    /// Reads the list under `heading` in the record at `record_path`. For a `{columns, rows}`
    /// table, also returns the column names.
    fn read_list(
        &mut self,
        record_path: &[PathSegment],
        heading: &Heading,
        level: usize,
    ) -> ReadResult<(Tree, Vec<String>)> {
        let mut count = heading.count;
        if let Some(Block::Paragraph(text)) = self.blocks.peek()
            && let Some(rows) = text.strip_suffix(" rows")
        {
            count = rows.parse().ok();
            self.blocks.next();
        }
        let tree = self.read_sentence("A tree of ");
        let rules = self.read_column_rules()?;
        let mut table = Table::default();
        table.column_names = heading.named_by.as_ref().map(|_| Vec::new());
        if let Some(Block::Table(_)) = self.blocks.peek() {
            self.read_table(
                &mut table,
                &[&heading.path[..], &[PathSegment::AllItems]].concat(),
                &rules,
                level,
            )?;
            if let Some(sentence) = tree {
                table.nest_tree_rows(&parse_tree_sentence(&sentence, table.rows.len())?)?;
            }
        } else if let Some(items) = self.read_bullets() {
            for item in items {
                table.rows.push(Record(vec![(
                    build_synthetic_path("value"),
                    parse_bullet_value(&item, &item.line, false)?,
                )]));
            }
        } else {
            let list_path: Path = [record_path, &heading.path]
                .concat()
                .into_iter()
                .filter(|step| *step != PathSegment::Synthetic("value".into()))
                .collect();
            table.rows = self.read_records(
                &list_path,
                &rules,
                level + usize::from(!heading.path.is_empty()),
            )?;
        }
        let rows = table.rows;
        if rows.is_empty() || count.is_some_and(|count| count != rows.len()) {
            return Err(format!(
                "{:?} has {} rows, not {count:?}",
                heading.path,
                rows.len()
            ));
        }
        let list = match rows[0].get(&build_synthetic_path("key")) {
            Some(_) => Tree::Object(
                rows.iter()
                    .map(build_map_entry)
                    .collect::<ReadResult<_>>()?,
            ),
            None => Tree::List(
                rows.iter()
                    .map(Record::build_tree)
                    .collect::<ReadResult<_>>()?,
            ),
        };
        Ok((list, table.column_names.unwrap_or_default()))
    }

    /// Reads the records of the list at `list_path`, whose headings are at `level`.
    fn read_records(
        &mut self,
        list_path: &[PathSegment],
        rules: &ColumnRules,
        level: usize,
    ) -> ReadResult<Vec<Record>> {
        let mut rows = Vec::new();
        let get_item_path = |number| [list_path, &[PathSegment::Item(number)]].concat();
        while self
            .read_heading(level, |text| {
                parse_item_number(text) == Some(rows.len() + 1)
            })
            .is_some()
        {
            let number = rows.len() + 1;
            let mut row = self.read_record(&get_item_path(number), level + 1)?;
            rules.apply(&mut row, number)?;
            let mut value = row.build_tree()?;
            self.items.insert(get_item_path(number), value.clone());
            value.replace_references(&mut Vec::new(), &|reference, path| match reference {
                Tree::SameAsItem(first) => {
                    Ok(Some(Tree::SameAs([&get_item_path(*first), path].concat())))
                }
                _ => Ok(None),
            })?;
            row.0
                .retain(|(path, _)| *path == build_synthetic_path("key"));
            row.0.push((build_synthetic_path("value"), value));
            rows.push(row);
        }
        Ok(rows)
    }

    /// Reads all parts of a table into `table`, then its moved strings, then the linked tables
    /// whose headings start with `prefix`.
    fn read_table(
        &mut self,
        table: &mut Table,
        prefix: &[PathSegment],
        rules: &ColumnRules,
        level: usize,
    ) -> ReadResult<()> {
        loop {
            let Some(Block::Table(lines)) = self.blocks.next() else {
                return Err("expected a table".to_owned());
            };
            table.add_part(&lines)?;
            if self
                .read_sentence("More columns of the same rows:")
                .is_none()
            {
                break;
            }
        }
        while let Some(rest) = self.read_sentence("Text ") {
            let (name, _) =
                notation::split_row_name(&rest).ok_or("invalid row name after `Text`")?;
            table.add_moved_texts(
                &name,
                &self.read_bullets().ok_or("no bullets follow `Text`")?,
            )?;
        }
        table.resolve_references()?;
        for (index, row) in table.rows.iter_mut().enumerate() {
            rules.apply(row, index + 1)?;
        }
        while let Some(text) = self.read_heading(level, |text| is_heading_below(text, prefix)) {
            let Heading { path, count, .. } = Heading::parse(&text)?;
            let field = &path[prefix.len()..];
            let id = table
                .object_links
                .iter()
                .find(|(column, _)| column == field)
                .map(|(_, id)| id.clone());
            let rules = self.read_column_rules()?;
            let mut children = Table::default();
            let each = Vec::from_iter(id.is_none().then_some(PathSegment::AllItems));
            self.read_table(&mut children, &[&path[..], &each].concat(), &rules, level)?;
            if count != Some(children.rows.len()) {
                return Err(format!("wrong count in {text:?}"));
            }
            match id {
                Some(id) => table.link_objects(field, &id, &children)?,
                None => table.link_lists(field, &children)?,
            }
        }
        Ok(())
    }
}

fn is_heading_below(text: &str, prefix: &[PathSegment]) -> bool {
    Heading::parse(text)
        .is_ok_and(|Heading { path, .. }| path.len() > prefix.len() && path.starts_with(prefix))
}

/// Parses the `sentence` after `A tree of `, and returns the label of the children field.
fn parse_tree_sentence(sentence: &str, expected_row_count: usize) -> ReadResult<Path> {
    let (_, field) = sentence
        .strip_suffix(" are the rows that name it as their parent.")
        .and_then(|rest| rest.split_once(" rows: each row's "))
        .filter(|(row_count, _)| row_count.parse() == Ok(expected_row_count))
        .ok_or_else(|| format!("expected a tree of {expected_row_count} rows: {sentence:?}"))?;
    read_label(field)
}

fn build_map_entry(row: &Record) -> ReadResult<(String, Tree)> {
    match row.get(&build_synthetic_path("key")) {
        Some(Tree::Text(key)) => Ok((key.clone(), row.build_tree()?)),
        other => Err(format!("invalid map key: {other:?}")),
    }
}

/// Builds the list of columns that the header `names` imply.
fn build_column_list(names: Vec<String>, named_by: &[PathSegment]) -> Tree {
    let build_column = |name| match named_by {
        [_, PathSegment::AllItems, PathSegment::Key(key)] => {
            Tree::Object([(key.clone(), Tree::Text(name))].into())
        }
        _ => Tree::Text(name),
    };
    Tree::List(names.into_iter().map(build_column).collect())
}
