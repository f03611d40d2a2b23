//! Parses a column name as the output prints it, and reads that column's values from rows.

use foldhash::HashMap;

use super::arguments::MAX_STRING_BYTES;
use super::data_node::{DataNode, KeySet, slice_within};
use super::path::{FieldPath, LookupMode, format_paths};
use super::row_catalog::{CatalogRow, RowCatalog, is_list_of_rows};
use super::syntax::{split_header_suffix, strip_code_span, unquote_json_string};
use crate::notation;
use crate::schema::shapes::NameValuePair;
use crate::value::{Kind, Node};

/// The column that gives each row's location.
pub(super) const PATH_COLUMN: &str = "(path)";

pub(super) struct QueryField {
    /// The name as the caller wrote it.
    pub name: String,
    pub source: FieldSource,
    /// `None` for a synthetic column that does not depend on the row's fields.
    pub path: Option<FieldPath>,
    /// A header suffix that changes how values compare, such as ` (text)`, or else `""`.
    pub suffix: String,
}

pub(super) enum FieldSource {
    /// The values at the path.
    Data,
    /// `(row)`
    RowNumber,
    /// `(key)`
    MapKey,
    /// `(path)`
    RowPath,
    /// `(parent id)`
    Parent(Box<QueryField>),
    /// `customer (link to row)`: the number of the value among the distinct values at the path.
    DistinctNumber,
}

impl QueryField {
    pub fn parse(name: &str, keys: &KeySet<'_>) -> Self {
        let mut field = Self {
            name: name.trim().to_owned(),
            source: FieldSource::Data,
            path: None,
            suffix: String::new(),
        };
        field.parse_label(name.trim(), keys);
        field
    }

    fn parse_label(&mut self, label: &str, keys: &KeySet<'_>) {
        let label = strip_code_span(label);
        if let Some(source) = parse_synthetic_name(label, keys) {
            self.source = source;
        } else if let Some(unquoted) = unquote_json_string(label)
            && unquoted.contains(['[', '('])
            && !keys.contains_label(&unquoted)
        {
            // A query's own output prints a column with an index in quotes, as `"items[0].qty"`.
            self.parse_label(&unquoted, keys);
        } else if let Some((label, suffix)) = split_header_suffix(label, keys) {
            self.parse_label(label, keys);
            self.suffix = suffix.to_owned();
            match suffix[..suffix.len() - 1].strip_prefix(notation::LINK_TO) {
                Some(notation::ROW) => self.source = FieldSource::DistinctNumber,
                Some(id) => self.parse_label(&[label, id].map(strip_code_span).join("."), keys),
                None => {}
            }
        } else {
            // A table cell escapes each pipe with a backslash.
            self.path = Some(FieldPath::parse(&label.replace("\\|", "|"), keys));
        }
    }

    /// The text inside the parentheses of a synthetic column's name, unless it needs escapes.
    pub fn get_synthetic_label(&self) -> Option<&str> {
        let label = self.name.strip_prefix('(')?.strip_suffix(')')?;
        let mut words = label.split([' ', '_']);
        words
            .all(|word| !word.is_empty() && word.chars().all(char::is_alphanumeric))
            .then_some(label)
    }
}

fn parse_synthetic_name(name: &str, keys: &KeySet<'_>) -> Option<FieldSource> {
    let label = name.strip_suffix(')')?;
    if let Some(id) = label.strip_prefix(notation::PARENT)
        && !id.contains(')')
    {
        return Some(FieldSource::Parent(Box::new(QueryField::parse(id, keys))));
    }
    match label.strip_prefix('(')? {
        notation::ROW => Some(FieldSource::RowNumber),
        notation::KEY => Some(FieldSource::MapKey),
        _ => (name == PATH_COLUMN).then_some(FieldSource::RowPath),
    }
}

/// One value of a field in a row.
#[derive(Clone, Copy)]
pub(super) struct FieldValue<'a> {
    pub kind: Kind,
    /// The text of a scalar.
    pub text: &'a str,
    /// The node of a list or an object.
    pub container: Option<Node<'a>>,
}

impl<'a> FieldValue<'a> {
    #[inline]
    pub fn from_node(node: Node<'a>) -> Self {
        let node = DataNode::new(node).unwrap_json().node;
        let is_scalar = node.kind().is_scalar();
        Self {
            kind: node.kind(),
            text: if is_scalar { node.text() } else { "" },
            container: (!is_scalar).then_some(node),
        }
    }

    /// The first scalar that passes `test`: the value itself, or one inside it.
    #[inline]
    pub fn find_scalar(self, mut test: impl FnMut(Self) -> bool) -> Option<Self> {
        let Some(container) = self.container else {
            return test(self).then_some(self);
        };
        iter_scalars(container).find(|&scalar| test(scalar))
    }

    /// Whether the value is a scalar other than null and `""`.
    pub fn is_populated(self) -> bool {
        self.kind != Kind::Null && !self.text.is_empty()
    }
}

fn iter_scalars(container: Node<'_>) -> impl Iterator<Item = FieldValue<'_>> {
    let scalars = container
        .iter_subtree()
        .filter(|node| node.kind().is_scalar());
    scalars.map(FieldValue::from_node)
}

/// The values of one field in a sequence of rows. A row may have any number of values.
pub(super) struct Column<'a> {
    pub values: Vec<FieldValue<'a>>,
    /// The start of each row in `values`, and the end of the last.
    boundaries: Vec<usize>,
}

impl<'a> Column<'a> {
    pub fn iter_rows(&self) -> impl Iterator<Item = &[FieldValue<'a>]> {
        let ranges = self.boundaries.windows(2);
        ranges.map(|range| &self.values[range[0]..range[1]])
    }

    /// The scalars of all rows, except null and `""`.
    pub fn iter_populated_scalars(&self) -> impl Iterator<Item = FieldValue<'a>> {
        let values = self.values.iter().flat_map(|&value| {
            let nested = value.container.into_iter().flat_map(iter_scalars);
            nested.chain([value])
        });
        values.filter(|value| value.is_populated())
    }
}

/// Where the path of a field starts for the rows of one table, in the order of preference.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PathOrigin {
    /// The path starts at the row.
    Row,
    /// The path starts at the root or at the target of `path`, and leads into the row.
    Root,
    /// The path starts at an object that is nested in the row, but not in a list.
    NestedObject,
    /// The path starts anywhere in the row.
    Descendant,
}

/// The kind and the text of a synthetic column in each row.
type SyntheticValues = Vec<Option<(Kind, String)>>;

/// A field that is resolved against each table of a catalog.
pub(super) struct BoundField<'a> {
    pub field: QueryField,
    catalog: &'a RowCatalog<'a>,
    /// By table index. `None` if the table lacks the field.
    origins: Vec<Option<PathOrigin>>,
    /// The values for [`PathOrigin::Root`], in document order.
    root_values: Vec<DataNode<'a>>,
    /// Empty unless the column is synthetic.
    synthetic_values: SyntheticValues,
}

impl<'a> BoundField<'a> {
    pub fn bind(name: &str, catalog: &'a RowCatalog<'a>) -> Self {
        let field = QueryField::parse(name, catalog.keys);
        let mut bound = Self {
            catalog,
            origins: vec![None; catalog.tables.len()],
            root_values: Vec::new(),
            synthetic_values: compute_synthetic_values(&field, catalog),
            field,
        };
        bound.resolve_absent(PathOrigin::Row);
        if bound.origins.contains(&None)
            && let Some(path) = &bound.field.path
        {
            let root = DataNode::new(catalog.keys.root);
            let targets = catalog
                .targets
                .iter()
                .filter(|target| target.get_id() != root.get_id());
            for &start in targets.chain([&root]) {
                path.push_values(start, LookupMode::Values, &mut bound.root_values);
            }
            bound.root_values.sort_by_key(DataNode::get_id);
            bound.root_values.dedup_by_key(|value| value.get_id());
        }
        bound.resolve_absent(PathOrigin::Root);
        bound
    }

    pub fn is_in_table(&self, table: usize) -> bool {
        self.origins[table].is_some()
    }

    pub fn starts_at_row(&self, table: usize) -> bool {
        self.origins[table] == Some(PathOrigin::Row)
    }

    /// Tries `origin` for each table in which the field is absent so far.
    pub fn resolve_absent(&mut self, origin: PathOrigin) {
        for (index, table) in self.catalog.tables.iter().enumerate() {
            let mut rows = table.rows.iter();
            if !self.is_in_table(index) && rows.any(|&row| self.is_in_row(row, origin)) {
                self.origins[index] = Some(origin);
            }
        }
    }

    fn is_in_row(&self, index: usize, origin: PathOrigin) -> bool {
        let row = &self.catalog.rows[index];
        let is_last_resort = origin == PathOrigin::Descendant;
        let Some(path) = &self.field.path else {
            // Every row has a number, so it selects only outermost tables, and prefers records.
            let is_record = origin == PathOrigin::Root && row.data.node.len() > 0;
            return self.synthetic_values[index].is_some()
                && (!matches!(self.field.source, FieldSource::RowNumber)
                    || is_record
                    || is_last_resort);
        };
        if path.is_empty() {
            return is_last_resort || !row.data.has_named_children();
        }
        let mut values = Vec::new();
        // The items of a list of rows are rows themselves, and must not be counted twice.
        if is_last_resort || path.has_index() || !is_list_of_rows(row.data) {
            self.push_row_values(row, origin, LookupMode::Values, &mut values);
        }
        // The name of a pair is a key of the pair's list, and yields to the keys of real rows.
        let name = NameValuePair::detect(row.data.node).map(|pair| pair.name);
        let is_pair_name = name.is_some_and(|name| path.is_key(name.text()))
            && values.iter().all(|value| !path.is_key(value.node.key()));
        !values.is_empty() && (is_last_resort || !is_pair_name)
    }

    /// Appends the nodes that the field's path names in the row `index`.
    #[inline]
    pub fn push_values(&self, index: usize, mode: LookupMode, values: &mut Vec<DataNode<'a>>) {
        let row = &self.catalog.rows[index];
        if let Some(origin) = self.origins[row.table] {
            self.push_row_values(row, origin, mode, values);
        }
    }

    #[inline]
    fn push_row_values(
        &self,
        row: &CatalogRow<'a>,
        origin: PathOrigin,
        mode: LookupMode,
        values: &mut Vec<DataNode<'a>>,
    ) {
        let Some(path) = &self.field.path else { return };
        // The name of a list of scalars denotes its items: `ids>5`.
        let scalar_list = || row.collection.filter(|list| list.is_flat());
        match origin {
            PathOrigin::Root => {
                let inside = slice_within(&self.root_values, row.data.node, DataNode::get_id);
                values.extend(
                    inside
                        .iter()
                        .filter(|value| value.get_id() != row.data.get_id()),
                );
                let is_named = scalar_list().is_some_and(|list| {
                    self.root_values
                        .binary_search_by_key(&list.id(), DataNode::get_id)
                        .is_ok()
                });
                values.extend(is_named.then_some(row.data));
            }
            _ if path.is_absolute => {}
            PathOrigin::Row => path.push_values(row.data, mode, values),
            _ if path.is_empty() || scalar_list().is_some_and(|list| path.is_key(list.key())) => {
                values.push(row.data)
            }
            _ => push_nested_values(path, row.data, origin, mode, values),
        }
    }

    pub fn get_synthetic_value(&self, row: usize) -> Option<FieldValue<'_>> {
        let (kind, text) = self.synthetic_values.get(row)?.as_ref()?;
        Some(FieldValue {
            kind: *kind,
            text,
            container: None,
        })
    }

    pub fn read_column(&self, rows: &[usize]) -> Column<'_> {
        let mut values = Vec::with_capacity(rows.len());
        let mut boundaries = vec![0];
        let mut nodes = Vec::new();
        for &row in rows {
            match self.get_synthetic_value(row) {
                Some(value) => values.push(value),
                None => self.push_values(row, LookupMode::Values, &mut nodes),
            }
            values.extend(nodes.iter().map(|data| FieldValue::from_node(data.node)));
            nodes.clear();
            boundaries.push(values.len());
        }
        Column { values, boundaries }
    }
}

/// Appends the values that `path` names from `start`, and from the descendants that `origin` allows.
fn push_nested_values<'a>(
    path: &FieldPath,
    start: DataNode<'a>,
    origin: PathOrigin,
    mode: LookupMode,
    values: &mut Vec<DataNode<'a>>,
) {
    let start = start.unwrap_json();
    // A name is not looked up in a list, whose items are visited below.
    if start.has_named_children() || path.starts_with_index() {
        path.push_values(start, mode, values);
    }
    if start.has_named_children() || origin == PathOrigin::Descendant {
        for (_, child) in start
            .iter_children()
            .filter(|(_, child)| child.node.len() > 0)
        {
            push_nested_values(path, child, origin, mode, values);
        }
    }
}

fn compute_synthetic_values(field: &QueryField, catalog: &RowCatalog<'_>) -> SyntheticValues {
    let rows = catalog.rows.iter();
    match &field.source {
        FieldSource::Data => Vec::new(),
        FieldSource::RowNumber => number_rows(catalog, |row| Some(row.data.get_id())),
        FieldSource::DistinctNumber => number_rows(catalog, |row| {
            let record = find_first_value(field, row).filter(|value| value.is_record())?;
            serde_json::to_string(&record).ok()
        }),
        FieldSource::MapKey => rows
            .map(|row| Some((Kind::Text, row.get_key()?.to_owned())))
            .collect(),
        FieldSource::RowPath => {
            let paths =
                format_paths(catalog.keys.root, rows.map(|row| row.data.get_id())).into_iter();
            paths.map(|path| Some((Kind::Text, path))).collect()
        }
        FieldSource::Parent(id) => {
            let ids = list_row_ids(id, catalog);
            // Each child gets a copy, so the length limit keeps memory linear.
            let is_short = |(_, text): &&(Kind, String)| text.len() <= MAX_STRING_BYTES;
            rows.map(|row| ids[row.parent?].as_ref().filter(is_short).cloned())
                .collect()
        }
    }
}

/// Numbers the rows of each table from 1. Rows with equal results of `identify` get the same number.
fn number_rows<T: std::hash::Hash + Eq>(
    catalog: &RowCatalog<'_>,
    identify: impl Fn(&CatalogRow<'_>) -> Option<T>,
) -> SyntheticValues {
    let mut tables: HashMap<(usize, bool), HashMap<T, usize>> = HashMap::default();
    let numbers = catalog.rows.iter().map(|row| {
        let numbers = tables.entry((row.table, row.is_in_scope)).or_default();
        let next_number = numbers.len() + 1;
        let number = numbers.entry(identify(row)?).or_insert(next_number);
        Some((Kind::Number, number.to_string()))
    });
    numbers.collect()
}

/// The value by which `(parent ID)` refers to each row. `row` and `key` mean the synthetic columns
/// in a row that has no such field.
fn list_row_ids(id: &QueryField, catalog: &RowCatalog<'_>) -> SyntheticValues {
    let mut ids = Vec::new();
    if matches!(id.name.as_str(), notation::ROW | notation::KEY) {
        let column = QueryField::parse(&format!("({})", id.name), catalog.keys);
        ids = compute_synthetic_values(&column, catalog);
    }
    ids.resize(catalog.rows.len(), None);
    for (row, row_id) in catalog.rows.iter().zip(&mut ids) {
        if let Some(node) = find_first_value(id, row).filter(|node| node.kind().is_scalar()) {
            *row_id = Some((node.kind(), node.text().to_owned()));
        }
    }
    ids
}

fn find_first_value<'a>(field: &QueryField, row: &CatalogRow<'a>) -> Option<Node<'a>> {
    Some(field.path.as_ref()?.find_values(row.data).first()?.node)
}
