//! The rows of a query, as they pass through its stages: select tables, filter, sort, project.

use super::arguments::QueryArguments;
use super::column::{BoundField, FieldSource, FieldValue, PATH_COLUMN, PathOrigin};
use super::condition::{Condition, describe_conflict};
use super::data_node::{DataNode, has_data_keys, slice_within};
use super::message::{MatchCounts, build_unknown_field_error, format_count};
use super::output::{NO_KEY, OutputBuilder, QueryResult};
use super::path::format_paths;
use super::predicate::Predicate;
use super::projection::Projection;
use super::row_catalog::RowCatalog;
use super::search::Search;
use super::sort::sort_column;
use crate::Error;
use crate::value::{Kind, Node, NodeId};

/// The number of tables with a field that a table without it is compared with.
const MAX_COMPARED_TABLES: usize = 8;

pub(super) struct RowSet<'a> {
    catalog: &'a RowCatalog<'a>,
    /// The indexes of the queried tables.
    tables: Vec<usize>,
    /// The indexes of the remaining rows, in output order.
    rows: Vec<usize>,
    /// The collection that holds all queried rows, unless the output needs a path for each row.
    sole_collection: Option<Node<'a>>,
    /// The sorted ids of the collections inside a tree's rows, whose items are rows themselves.
    subtree_collections: Vec<NodeId>,
    /// `None` until a filter is applied.
    counts: Option<MatchCounts>,
}

impl<'a> RowSet<'a> {
    /// The rows that meet all `conditions`, from every table that has their fields.
    pub fn from_conditions(
        catalog: &'a RowCatalog<'a>,
        conditions: &[Condition<'_>],
    ) -> Result<Option<Self>, Error> {
        let names = conditions.iter().map(|condition| condition.field_name);
        let mut fields: Vec<_> = names.map(|name| BoundField::bind(name, catalog)).collect();
        let mut tables = select_filtered_tables(catalog, &fields, conditions);
        if tables.is_empty() {
            tables = select_by_nested_fields(catalog, &mut fields);
        }
        let Some(mut row_set) = Self::from_tables(catalog, tables) else {
            return Ok(None);
        };
        // A minor list is not what the caller has seen as the rows, so its path must be stated.
        let targets = catalog.targets.iter();
        let scope_size: usize = targets.map(|target| target.node.node_count()).sum();
        let is_nested = catalog.is_nested(&catalog.rows[row_set.rows[0]]);
        row_set
            .sole_collection
            .take_if(|list| is_nested || 2 * list.node_count() < scope_size);
        row_set.filter_by_conditions(conditions, &fields)?;
        Ok(Some(row_set))
    }

    /// All rows of the outermost tables that have the most of the fields `names`.
    pub fn from_field_names(
        catalog: &'a RowCatalog<'a>,
        names: &[impl AsRef<str>],
    ) -> Option<Self> {
        let names = names.iter().map(AsRef::as_ref);
        let mut fields: Vec<_> = names.map(|name| BoundField::bind(name, catalog)).collect();
        let mut field_counts = vec![0; catalog.tables.len()];
        for (table, count) in field_counts.iter_mut().enumerate() {
            *count = fields.iter().filter(|item| item.is_in_table(table)).count();
        }
        let max_count = *field_counts.iter().max()?.max(&1);
        let tables = select_outermost(catalog, |table| field_counts[table] == max_count);
        Self::from_tables(catalog, tables).or_else(|| {
            let mut single_fields = fields.chunks_mut(1);
            single_fields.find_map(|field| {
                Self::from_tables(catalog, select_by_nested_fields(catalog, field))
            })
        })
    }

    /// `None` if the tables have no rows.
    fn from_tables(catalog: &'a RowCatalog<'a>, tables: Vec<usize>) -> Option<Self> {
        let mut rows = Vec::new();
        for &table in &tables {
            rows.extend_from_slice(&catalog.tables[table].rows);
        }
        rows.sort();
        let sole_collection = catalog.rows[*rows.first()?].collection.filter(|first| {
            let mut collections = rows.iter().map(|&row| catalog.rows[row].collection);
            collections.all(|other| other.map(Node::id) == Some(first.id()))
        });
        let subtree_collections = match sole_collection {
            Some(_) => Vec::new(),
            None => catalog.find_subtree_collections(),
        };
        Some(Self {
            catalog,
            tables,
            rows,
            sole_collection,
            subtree_collections,
            counts: None,
        })
    }

    /// Whether `name` is a field of the queried tables, without a search of nested objects.
    pub fn has_field(&self, name: &str) -> bool {
        self.contains_field(&BoundField::bind(name, self.catalog))
    }

    fn contains_field(&self, field: &BoundField<'_>) -> bool {
        self.tables.iter().any(|&table| field.is_in_table(table))
    }

    /// `None` if no queried table has the field `name`.
    fn bind_field(&self, name: &str) -> Option<BoundField<'a>> {
        let mut field = BoundField::bind(name, self.catalog);
        if !self.contains_field(&field) {
            field.resolve_absent(PathOrigin::Descendant);
        }
        self.contains_field(&field).then_some(field)
    }

    fn build_field_error(&self, argument: &str, name: &str) -> Error {
        let RowCatalog { rows, tables, .. } = self.catalog;
        let indexes = self.tables.iter().flat_map(|&table| &tables[table].rows);
        build_unknown_field_error(argument, name, indexes.map(|&row| rows[row].data))
    }

    fn filter_by_conditions(
        &mut self,
        conditions: &[Condition<'_>],
        fields: &[BoundField<'a>],
    ) -> Result<(), Error> {
        let mut is_match = vec![true; self.rows.len()];
        let mut notices = Vec::new();
        let mut predicates = Vec::new();
        // Each condition is tested on all rows, so that its diagnostics do not depend on the others.
        for (condition, bound) in conditions.iter().zip(fields) {
            let column = bound.read_column(&self.rows);
            let predicate = Predicate::new(condition, &bound.field, &column);
            notices.extend(predicate.filter_column(&column, &mut is_match)?);
            predicates.push(predicate);
        }
        if !is_match.contains(&true) {
            notices.extend(describe_conflict(conditions));
            notices.extend(self.describe_other_matches(&predicates));
        }
        notices.dedup();
        let counts = self.counts.get_or_insert_default();
        counts.notices = notices;
        counts.rows.total = self.rows.len();
        let mut is_match = is_match.into_iter();
        self.rows.retain(|_| is_match.next() == Some(true));
        Ok(())
    }

    /// A notice about objects that are not rows, such as `items[3].user`, but meet all conditions.
    fn describe_other_matches(&self, predicates: &[Predicate<'_>]) -> Option<String> {
        let RowCatalog { rows, targets, .. } = self.catalog;
        let row_ids: Vec<NodeId> = self
            .rows
            .iter()
            .map(|&row| rows[row].data.get_id())
            .collect();
        let mut matches = targets
            .iter()
            .flat_map(|target| target.node.iter_subtree())
            .filter(|&node| has_data_keys(node) && row_ids.binary_search(&node.id()).is_err())
            .filter(|&node| predicates.iter().all(|test| matches_object(node, test)));
        let first_id = matches.next()?.id();
        let path = format_paths(self.catalog.keys.root, [first_id].into_iter()).pop()?;
        Some(format!(
            "The conditions hold for {}, such as path {}.",
            format_count(matches.count() + 1, "other object"),
            serde_json::Value::from(path)
        ))
    }

    pub fn filter_by_search(&mut self, search: &Search) {
        let (rows, search_counts) = search.run_with_fallbacks(self.catalog.targets, |search| {
            let mut rows = self.rows.clone();
            rows.retain(|&index| {
                let row = &self.catalog.rows[index];
                row.get_key().is_some_and(|key| search.matches_key(key))
                    || matches_excluding(row.data.node, &self.subtree_collections, search)
            });
            let mut counts = MatchCounts::default();
            counts.rows.matched = rows.len();
            (rows, counts)
        });
        let counts = self.counts.get_or_insert_default();
        counts.rows.total = counts.rows.total.max(self.rows.len());
        counts.notices.extend(search_counts.notices);
        self.rows = rows;
    }

    pub fn sort_rows(&mut self, arguments: &QueryArguments) -> Result<(), Error> {
        let Some((name, _)) = arguments.iter_sort_orders().next() else {
            return Ok(());
        };
        let (bound, is_descending) = arguments
            .iter_sort_orders()
            .find_map(|(name, is_descending)| Some((self.bind_field(name)?, is_descending)))
            .ok_or_else(|| self.build_field_error("sort", name))?;
        match bound.field.source {
            // Paths sort in document order, in which `[2]` precedes `[10]`.
            FieldSource::RowPath if is_descending => self.rows.reverse(),
            FieldSource::RowPath => {}
            _ => {
                let column = bound.read_column(&self.rows);
                let order = sort_column(&column, &bound.field.name, is_descending)?;
                self.rows = order.into_iter().map(|index| self.rows[index]).collect();
            }
        }
        Ok(())
    }

    /// Copies the rows with only the fields `names`, or with all fields if there are no names.
    pub fn project_rows(mut self, names: &[String]) -> Result<QueryResult, Error> {
        let mut fields: Vec<BoundField<'_>> = Vec::new();
        let mut absent_fields = Vec::new();
        for name in names {
            match self.bind_field(name) {
                Some(_) if fields.iter().any(|other| other.field.name == name.trim()) => {}
                Some(field) => fields.push(field),
                None => absent_fields.push(name.clone()),
            }
        }
        if fields.is_empty()
            && let Some(name) = absent_fields.first()
        {
            return Err(self.build_field_error("fields", name));
        }
        if let Some(counts) = &mut self.counts {
            counts.rows.matched = self.rows.len();
        }
        Ok(QueryResult {
            output: Some(self.write_rows(fields)),
            matches: self.counts,
            absent_fields,
        })
    }

    fn write_rows(&self, mut fields: Vec<BoundField<'a>>) -> OutputBuilder {
        let is_complete = fields.is_empty();
        let is_path = |bound: &BoundField<'_>| matches!(bound.field.source, FieldSource::RowPath);
        let is_key = |bound: &BoundField<'_>| matches!(bound.field.source, FieldSource::MapKey);
        let has_path = fields.iter().any(is_path);
        let has_only_keys = !is_complete && fields.iter().all(is_key);
        let path = (self.sole_collection.is_none() && !has_path)
            .then(|| BoundField::bind(PATH_COLUMN, self.catalog));
        let is_map = self
            .sole_collection
            .is_some_and(|map| map.kind() == Kind::Object)
            && !(has_path || has_only_keys || self.rows.is_empty());
        // A map shows each row's key already.
        fields.retain(|bound| !(is_map && is_key(bound)));

        let mut projection = Projection::new(self.catalog.keys.root);
        if is_complete {
            projection.summarized_ids = &self.subtree_collections;
        }
        let kind = if is_map { Kind::Object } else { Kind::List };
        let root = projection.output.open(NO_KEY, kind);
        for &index in &self.rows {
            let row = &self.catalog.rows[index];
            if let Some(key) = row.get_key().filter(|_| has_only_keys && path.is_none()) {
                projection.output.push_scalar(NO_KEY, Kind::Text, key);
                continue;
            }
            if let Some(path) = &path {
                projection.select_in_row(path, 0, index);
            }
            for (bound, rank) in fields.iter().zip(1..) {
                projection.select_in_row(bound, rank, index);
            }
            let key = if is_map || (is_complete && path.is_none()) {
                row.data.node.key_id()
            } else {
                NO_KEY
            };
            projection.write_row(key, row.data, is_complete);
        }
        projection.output.close(root);
        projection.output
    }
}

/// The tables, at any depth, that have the fields of all `conditions`.
fn select_filtered_tables(
    catalog: &RowCatalog<'_>,
    fields: &[BoundField<'_>],
    conditions: &[Condition<'_>],
) -> Vec<usize> {
    let tables = 0..catalog.tables.len();
    let mut is_candidate = vec![true; tables.len()];
    for (field, condition) in fields.iter().zip(conditions) {
        // `closed_at=null` holds for the rows of `open`, though only its sibling `closed` has the field.
        let owners: Vec<usize> = tables
            .clone()
            .filter(|&table| condition.matches_absent_field() && field.starts_at_row(table))
            .take(MAX_COMPARED_TABLES)
            .collect();
        for table in tables.clone().filter(|&table| !field.is_in_table(table)) {
            is_candidate[table] &= owners
                .iter()
                .any(|&owner| catalog.are_siblings(table, owner));
        }
    }
    // `items.qty` selects orders. It also leads from the root into their items, which must not count again.
    let selected = tables.filter(|&table| {
        let mut ancestors = catalog.iter_ancestors(table);
        is_candidate[table]
            && (fields.iter().any(|field| field.starts_at_row(table))
                || !ancestors.any(|outer| is_candidate[outer]))
    });
    selected.collect()
}

/// The tables whose rows have all `fields` in nested objects, or else the innermost tables whose
/// rows contain them at any depth.
fn select_by_nested_fields(catalog: &RowCatalog<'_>, fields: &mut [BoundField<'_>]) -> Vec<usize> {
    let tables = resolve_tables(catalog, fields, PathOrigin::NestedObject);
    if !tables.is_empty() {
        return tables;
    }
    let mut tables = resolve_tables(catalog, fields, PathOrigin::Descendant);
    // A name such as `(other fields)` resolves in every table.
    let mut paths = fields.iter().filter_map(|bound| bound.field.path.as_ref());
    if paths.all(|path| path.is_empty()) {
        return select_outermost(catalog, |table| tables.binary_search(&table).is_ok());
    }
    let ancestors: foldhash::HashSet<usize> = tables
        .iter()
        .flat_map(|&table| catalog.iter_ancestors(table))
        .collect();
    tables.retain(|table| !ancestors.contains(table));
    tables
}

/// Extends each of `fields` by `origin`, and returns the tables that then have them all.
fn resolve_tables(
    catalog: &RowCatalog<'_>,
    fields: &mut [BoundField<'_>],
    origin: PathOrigin,
) -> Vec<usize> {
    let mut tables = Vec::from_iter(0..catalog.tables.len());
    for field in fields {
        field.resolve_absent(origin);
        tables.retain(|&table| field.is_in_table(table));
    }
    tables
}

fn select_outermost(catalog: &RowCatalog<'_>, is_candidate: impl Fn(usize) -> bool) -> Vec<usize> {
    (0..catalog.tables.len())
        .filter(|&table| is_candidate(table) && !catalog.iter_ancestors(table).any(&is_candidate))
        .collect()
}

/// Whether `object` has the field of `predicate`, with a value that meets it.
fn matches_object(object: Node<'_>, predicate: &Predicate<'_>) -> bool {
    let path = predicate.field.path.as_ref();
    let Some(path) = path.filter(|path| !path.is_empty() && !path.is_absolute) else {
        return false;
    };
    let nodes = path.find_values(DataNode::new(object)).into_iter();
    let values: Vec<_> = nodes.map(|data| FieldValue::from_node(data.node)).collect();
    !values.is_empty() && predicate.matches(&values, &mut None)
}

/// Whether `search` matches in `node`, outside the subtrees with the sorted `excluded_ids`.
fn matches_excluding(node: Node<'_>, excluded_ids: &[NodeId], search: &Search) -> bool {
    match slice_within(excluded_ids, node, |&id| id) {
        [] => node.iter_subtree().any(|node| search.matches_node(node)),
        [first, ..] if *first == node.id() => false,
        ids => {
            search.matches_node(node)
                || node
                    .children()
                    .any(|child| matches_excluding(child, ids, search))
        }
    }
}
