//! Reads the rows of a table, and resolves their links to other rows and tables.

use super::notation::{self, Cell, RowName};
use super::record::Record;
use super::{ReadResult, read_label};
use crate::common::gfm::Bullet;
use crate::common::tree::{Path, PathSegment, Tree, build_synthetic_path};

#[derive(Default)]
pub struct Table {
    pub rows: Vec<Record>,
    /// If set, the rows are lists, and these are the names of their items.
    pub column_names: Option<Vec<String>>,
    /// The path of each `(link to ID)` column, with its `ID`.
    pub object_links: Vec<(Path, String)>,
    /// The row and column of each `(below)` cell.
    moved_cells: Vec<(usize, Path)>,
    /// The row, column and target of each `(same as ...)` cell.
    references: Vec<(usize, Path, RowName)>,
}

impl Table {
    /// Adds the columns of one part of the table. `lines[0]` is its header.
    pub fn add_part(&mut self, lines: &[Vec<String>]) -> ReadResult<()> {
        self.rows.resize(lines.len() - 1, Record::default());
        for (column, header) in lines[0].iter().enumerate() {
            let (path, is_text) = self.parse_header(header)?;
            for (row, line) in lines[1..].iter().enumerate() {
                let text = &line[column];
                let cells = match text.as_str() {
                    "" => Some(Vec::new()),
                    _ if path == build_synthetic_path("other fields") => {
                        notation::parse_other_fields(text)
                    }
                    _ => notation::parse_cell(text, is_text).map(|cell| vec![(path.clone(), cell)]),
                };
                for (path, cell) in cells.ok_or_else(|| format!("invalid cell: {text:?}"))? {
                    match cell {
                        Cell::Value(value) => self.rows[row].set(&path, Some(value)),
                        Cell::Below => self.moved_cells.push((row, path)),
                        Cell::SameAs(name) => self.references.push((row, path, name)),
                        // The items are in a linked table.
                        Cell::RowCount => {}
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the column's path, and whether its cells are declared to be strings.
    fn parse_header(&mut self, header: &str) -> ReadResult<(Path, bool)> {
        if let Some(id) = header
            .strip_prefix("(parent ")
            .and_then(|id| id.strip_suffix(')'))
        {
            return Ok((build_synthetic_path(&format!("parent {id}")), false));
        }
        let link = header
            .strip_suffix(')')
            .and_then(|header| header.rsplit_once(" (link to "));
        if let Some((name, id)) = link.filter(|(name, _)| read_label(name).is_ok()) {
            self.object_links.push((read_label(name)?, id.to_owned()));
            return Ok((read_label(name)?, false));
        }
        let name = header
            .strip_suffix(" (text)")
            .or_else(|| header.strip_suffix(" (end)"));
        let mut path = read_label(name.unwrap_or(header))?;
        if let (Some(names), [PathSegment::Key(name)]) = (&mut self.column_names, path.as_slice()) {
            names.push(name.clone());
            path = vec![PathSegment::Index(names.len() - 1)];
        }
        Ok((path, name.is_some() || header == "(key)"))
    }

    fn find_row_by_id(&self, path: &[PathSegment], id: &Tree) -> ReadResult<usize> {
        let mut found = (0..self.rows.len()).filter(|&row| self.rows[row].get(path) == Some(id));
        match (found.next(), found.next()) {
            (Some(row), None) => Ok(row),
            _ => Err(format!("expected exactly one row with {path:?} = {id:?}")),
        }
    }

    fn find_row(&self, name: &RowName) -> ReadResult<usize> {
        match name {
            RowName::Number(number) => self.find_row_by_id(
                &build_synthetic_path("row"),
                &Tree::Number(number.to_string()),
            ),
            RowName::Id(path, id) => self.find_row_by_id(path, id),
        }
    }

    /// Adds the values that `bullets` give below the table for the row `name`.
    pub fn add_moved_texts(&mut self, name: &RowName, bullets: &[Bullet]) -> ReadResult<()> {
        let row = self.find_row(name)?;
        let mut texts = Record::default();
        texts.add_bullets(bullets, &[])?;
        for (mut path, value) in texts.0 {
            if let (Some(names), PathSegment::Key(name)) = (&self.column_names, &path[0]) {
                let index = names.iter().position(|other| other == name);
                path[0] = PathSegment::Index(
                    index.ok_or_else(|| format!("no column is named {name:?}"))?,
                );
            }
            if !self
                .moved_cells
                .iter()
                .any(|(cell_row, column)| *cell_row == row && path.starts_with(column))
            {
                return Err(format!("row {row} has no `(below)` cell for {path:?}"));
            }
            self.rows[row].0.push((path, value));
        }
        Ok(())
    }

    /// Resolves each `(same as ...)` cell. Its target must be earlier, and not a reference.
    pub fn resolve_references(&mut self) -> ReadResult<()> {
        let original_rows = self.rows.clone();
        for (row, column, name) in std::mem::take(&mut self.references) {
            let first = self.find_row(&name)?;
            let cells = original_rows[first]
                .0
                .iter()
                .filter(|(path, _)| path.starts_with(&column));
            if first >= row || cells.clone().next().is_none() {
                return Err(format!("{name:?} has no earlier {column:?}"));
            }
            self.rows[row].0.extend(cells.cloned());
        }
        Ok(())
    }

    /// Returns the path of the id column that a link's header calls `name`.
    fn get_id_path(&self, name: &str) -> ReadResult<Path> {
        match self.rows[0].get(&build_synthetic_path(name)) {
            Some(_) => Ok(build_synthetic_path(name)),
            None => read_label(name),
        }
    }

    /// Returns the index of the row that the `(parent ID)` cell of `child` identifies.
    fn find_parent(&self, child: &Record) -> ReadResult<Option<usize>> {
        let link = child
            .0
            .iter()
            .find_map(|(path, link)| match path.as_slice() {
                [PathSegment::Synthetic(word)] => Some((word.strip_prefix("parent ")?, link)),
                _ => None,
            });
        let Some((name, link)) = link else {
            return Ok(None);
        };
        let id = self.get_id_path(name)?;
        // A map key is a string, even if it looks like a number or a boolean.
        let link = match link {
            Tree::Number(key) if id == build_synthetic_path("key") => Tree::Text(key.clone()),
            Tree::Bool(key) if id == build_synthetic_path("key") => Tree::Text(key.to_string()),
            _ => link.clone(),
        };
        self.find_row_by_id(&id, &link).map(Some)
    }

    /// Replaces each link in the column `field` with the row of `objects` that has that `id`.
    pub fn link_objects(
        &mut self,
        field: &[PathSegment],
        id: &str,
        objects: &Table,
    ) -> ReadResult<()> {
        let id = objects.get_id_path(id)?;
        for row in &mut self.rows {
            if let Some(link) = row.get(field).filter(|link| **link != Tree::Null) {
                let object = objects.rows[objects.find_row_by_id(&id, link)?].build_tree()?;
                row.set(field, Some(object));
            }
        }
        Ok(())
    }

    /// Sets `field` in each row to the list of those `children` that have it as their parent.
    pub fn link_lists(&mut self, field: &[PathSegment], children: &Table) -> ReadResult<()> {
        let mut lists = vec![Vec::new(); self.rows.len()];
        for child in &children.rows {
            lists[self
                .find_parent(child)?
                .ok_or("a linked row has no parent id")?]
            .push(child.build_tree()?);
        }
        for (row, list) in self
            .rows
            .iter_mut()
            .zip(lists)
            .filter(|(_, list)| !list.is_empty())
        {
            row.set(field, Some(Tree::List(list)));
        }
        Ok(())
    }

    /// Moves each row of a tree into the `field` of its parent, so that only the roots remain.
    pub fn nest_tree_rows(&mut self, field: &[PathSegment]) -> ReadResult<()> {
        let parents: Vec<_> = self
            .rows
            .iter()
            .map(|row| self.find_parent(row))
            .collect::<ReadResult<_>>()?;
        let mut children = vec![Vec::new(); self.rows.len()];
        for (row, parent) in parents.iter().enumerate().rev() {
            let items = std::mem::take(&mut children[row]);
            if !items.is_empty() {
                self.rows[row].set(field, Some(Tree::List(items)));
            }
            if let Some(parent) = *parent {
                children[parent].insert(0, self.rows.remove(row).build_tree()?);
            }
        }
        Ok(())
    }
}
