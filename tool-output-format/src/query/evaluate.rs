//! Applies `where`, `search`, `sort` and `fields` to the targets of `path`, in that order.

use super::arguments::QueryArguments;
use super::column::QueryField;
use super::condition::Condition;
use super::data_node::{DataNode, KeySet};
use super::message::{build_argument_error, build_unknown_field_error, quote_value};
use super::output::{NO_KEY, OutputBuilder, QueryResult};
use super::projection::Projection;
use super::row_catalog::{MapDetection, RowCatalog};
use super::row_set::RowSet;
use super::search::Search;
use crate::Error;
use crate::schema::collections::Collections;
use crate::value::{Kind, Node};

pub(super) fn evaluate_query<'a>(
    targets: &'a [DataNode<'a>],
    keys: &'a KeySet<'a>,
    arguments: &'a QueryArguments,
) -> Result<QueryResult, Error> {
    let sources = arguments.conditions.iter();
    let conditions = sources.map(|source| Condition::parse(source, keys));
    let pattern = arguments.search.as_deref();
    let evaluator = QueryEvaluator {
        targets,
        keys,
        arguments,
        conditions: conditions.collect::<Result<_, _>>()?,
        search: pattern.map(Search::compile).transpose()?,
    };
    if arguments.references_fields() {
        evaluator.evaluate_fields()
    } else {
        Ok(evaluator.apply_search(evaluator.concatenate_targets()))
    }
}

struct QueryEvaluator<'a> {
    targets: &'a [DataNode<'a>],
    keys: &'a KeySet<'a>,
    arguments: &'a QueryArguments,
    conditions: Vec<Condition<'a>>,
    search: Option<Search>,
}

impl<'a> QueryEvaluator<'a> {
    /// Joins the targets of a path that passed through a list. `None` if a single target needs no copy.
    fn concatenate_targets(&self) -> Option<OutputBuilder> {
        if matches!(self.targets, [target] if !target.has_column_names) {
            return None;
        }
        let mut projection = Projection::new(self.keys.root);
        let list = (self.targets.len() > 1).then(|| projection.output.open(NO_KEY, Kind::List));
        for &target in self.targets {
            if target.node.kind() == Kind::List && !target.has_column_names {
                for (_, item) in target.iter_children() {
                    projection.write_row(NO_KEY, item, true);
                }
            } else {
                projection.write_row(NO_KEY, target, true);
            }
        }
        if let Some(list) = list {
            projection.output.close(list);
        }
        Some(projection.output)
    }

    /// Applies `search`, if the call has one, to `copy` or else to the single target.
    fn apply_search(&self, copy: Option<OutputBuilder>) -> QueryResult {
        let Some(search) = &self.search else {
            return QueryResult {
                output: copy,
                ..QueryResult::default()
            };
        };
        let view = copy.as_ref().map(OutputBuilder::view);
        search.filter_value(
            view.as_ref()
                .map_or(self.targets[0].node, |view| view.root()),
        )
    }

    /// Evaluates a call that has `where`, `sort` or `fields`.
    fn evaluate_fields(&self) -> Result<QueryResult, Error> {
        let catalog = RowCatalog::build(self.keys, self.targets, MapDetection::SimilarEntries);
        let row_set = self.select_rows(&catalog)?;
        if self.is_record_projection(row_set.as_ref()) {
            return Ok(self.project_record());
        }
        if let Some(row_set) = row_set {
            return self.evaluate_rows(row_set);
        }
        // A map that is too small or irregular to be detected has rows too.
        let map_catalog = RowCatalog::build(self.keys, self.targets, MapDetection::AnyObject);
        match self.select_rows(&map_catalog)? {
            Some(row_set) => self.evaluate_rows(row_set),
            None => Err(self.build_selection_error(&catalog)),
        }
    }

    /// The rows that meet `where`. Without conditions, `sort` or else `fields` selects the tables.
    /// `None` if no table has the fields.
    fn select_rows<'c>(&self, catalog: &'c RowCatalog<'c>) -> Result<Option<RowSet<'c>>, Error> {
        if !self.conditions.is_empty() {
            return RowSet::from_conditions(catalog, &self.conditions);
        }
        if self.arguments.sort.is_none() {
            return Ok(RowSet::from_field_names(catalog, &self.arguments.fields));
        }
        let mut orders = self.arguments.iter_sort_orders();
        Ok(orders.find_map(|(name, _)| RowSet::from_field_names(catalog, &[name])))
    }

    fn evaluate_rows(&self, mut row_set: RowSet<'_>) -> Result<QueryResult, Error> {
        if let Some(search) = &self.search {
            row_set.filter_by_search(search);
        }
        row_set.sort_rows(self.arguments)?;
        row_set.project_rows(&self.arguments.fields)
    }

    /// The error for a call whose fields select no table.
    fn build_selection_error<'c>(&self, catalog: &'c RowCatalog<'c>) -> Error {
        let mut names = self.conditions.iter().map(|test| test.field_name);
        let all_names: Vec<String> = names.clone().map(quote_value).collect();
        if let Some(name) = names.find(|name| RowSet::from_field_names(catalog, &[name]).is_none())
        {
            build_missing_field_error(catalog, "where", name)
        } else if !all_names.is_empty() {
            build_argument_error(format_args!(
                "where: no list has all of the fields {}. Query each list in a separate call.",
                all_names.join(", ")
            ))
        } else if let Some((name, _)) = self.arguments.iter_sort_orders().next() {
            build_missing_field_error(catalog, "sort", name)
        } else {
            let name = &self.arguments.fields[0];
            build_unknown_field_error("fields", name, self.targets.iter().copied())
        }
    }

    /// Whether `fields` applies to the single target and not to `row_set`: the target has more of the
    /// fields, or it has them all and `path` names it, or it has as many and its lists are minor.
    fn is_record_projection(&self, row_set: Option<&RowSet<'_>>) -> bool {
        let &[target] = self.targets else {
            return false;
        };
        let is_record = target.unwrap_json().node.kind() == Kind::Object || target.has_column_names;
        if self.arguments.requires_rows() || !is_record {
            return false;
        }
        let names = self.arguments.fields.iter();
        let own_count = names
            .clone()
            .filter_map(|name| self.find_own_field(name))
            .count();
        let row_field_count =
            row_set.map_or(0, |rows| names.filter(|name| rows.has_field(name)).count());
        if own_count == 0 || (self.search.is_some() && row_field_count > 0) {
            return false;
        }
        own_count > row_field_count
            || (self.arguments.path.is_some() && own_count == self.arguments.fields.len())
            || (own_count == row_field_count && !has_main_list(target.node))
    }

    /// The field `name`, if the single target has it.
    fn find_own_field(&self, name: &str) -> Option<QueryField> {
        let field = QueryField::parse(name, self.keys);
        let path = field.path.as_ref().filter(|path| !path.is_empty())?;
        (!path.find_values(self.targets[0]).is_empty()).then_some(field)
    }

    fn project_record(&self) -> QueryResult {
        let mut projection = Projection::new(self.keys.root);
        let mut absent_fields = Vec::new();
        for (name, rank) in self.arguments.fields.iter().zip(1..) {
            match self.find_own_field(name) {
                Some(field) => projection.select_in_record(&field, rank, self.targets[0]),
                None => absent_fields.push(name.clone()),
            }
        }
        projection.write_row(NO_KEY, self.targets[0], false);
        QueryResult {
            absent_fields,
            ..self.apply_search(Some(projection.output))
        }
    }
}

/// The error for a `name` in `argument` that no table has.
fn build_missing_field_error(catalog: &RowCatalog<'_>, argument: &str, name: &str) -> Error {
    let first_rows = (0..catalog.tables.len()).filter_map(|table| catalog.get_first_row(table));
    let mut rows = first_rows
        .chain(&catalog.rows)
        .filter(|row| row.is_in_scope && !catalog.is_nested(row))
        .peekable();
    if rows.peek().is_some() {
        return build_unknown_field_error(argument, name, rows.map(|row| row.data));
    }
    build_argument_error(format_args!(
        "{argument}: {} requires rows, and the data has none. Pass the path of a list, or use search.",
        quote_value(name)
    ))
}

/// Whether a list or a map below `node` makes up most of it.
fn has_main_list(node: Node<'_>) -> bool {
    let collections = Collections::detect(node);
    let mut inner = collections
        .all
        .iter()
        .filter(|collection| collection.node.id() != node.id());
    inner.any(|collection| collection.unit.is_list() && collections.is_primary(collection))
}
