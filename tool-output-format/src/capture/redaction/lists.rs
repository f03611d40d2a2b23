//! Bracketed lists in text: name-value tuples, argument lists, rows under a header row,
//! `{columns, rows}`, and the rows of an SQL `INSERT`.

use super::edit::Edit;
use super::grid::{find_hidden_cells, find_named_items};
use super::line::Line;
use super::source_code::is_placeholder;
use super::syntax::{find_string, limit_lookahead, split_word, starts_with_digit};
use super::{Finder, MARKER};
use crate::schema::shapes::{PairRole, is_column_names_key};
use crate::text::{HeaderPresence, locate_slice};

/// Substrings of the text, with their quotes.
type Items<'t> = Vec<&'t str>;

/// An open bracket, or the whole text.
#[derive(Default)]
struct OpenList<'t> {
    start: usize,
    item_start: usize,
    items: Items<'t>,
    /// The items of each child that is a list.
    rows: Vec<Items<'t>>,
    /// The names in a child such as `columns`, if some are excluded.
    column_names: Option<Items<'t>>,
    /// The rows of the children that are lists of lists.
    nested_rows: Vec<Items<'t>>,
    /// The last child that the keyword `VALUES` follows.
    insert_columns: Items<'t>,
}

impl<'t> OpenList<'t> {
    fn end_item(&mut self, text: &'t str, end: usize) {
        let item = text[self.item_start.min(end)..end].trim();
        if !item.is_empty() {
            self.items.push(item);
        }
        self.item_start = end + 1;
    }
}

impl<'f> Finder<'f, '_, '_> {
    pub(super) fn hide_bracketed_items(&mut self) {
        let text = self.text;
        let mut root = OpenList::default();
        let mut open: Vec<OpenList<'f>> = Vec::new();
        let mut line = Line::default();
        let mut offset = 0;
        while let Some(&byte) = text.as_bytes().get(offset) {
            match byte {
                b'"' | b'\'' | b'`' => {
                    if offset >= line.next_start {
                        line = Line::find(text, offset);
                    }
                    offset = find_string(text, offset, line.end).map_or(offset, |it| it.end - 1);
                }
                b'[' | b'(' | b'{' => open.push(OpenList {
                    start: offset,
                    item_start: offset + 1,
                    ..OpenList::default()
                }),
                b',' => {
                    if let Some(list) = open.last_mut() {
                        list.end_item(text, offset);
                    }
                }
                b']' | b')' | b'}' => {
                    if let Some(list) = open.pop() {
                        self.close_list(list, offset, open.last_mut().unwrap_or(&mut root));
                    }
                }
                _ => {}
            }
            offset += 1;
        }
        // The lists that are still open were truncated.
        let end = text.trim_end().len();
        while let Some(list) = open.pop() {
            self.close_list(list, end, open.last_mut().unwrap_or(&mut root));
        }
        self.hide_named_columns(root.column_names, root.nested_rows);
    }

    fn close_list(&mut self, mut list: OpenList<'f>, end: usize, parent: &mut OpenList<'f>) {
        list.end_item(self.text, end);
        let OpenList {
            start, items, rows, ..
        } = list;
        if list.column_names.is_some() && !list.nested_rows.is_empty() {
            self.hide_named_columns(list.column_names, list.nested_rows);
        } else if self.text[start..].starts_with('{') {
            // The names and the rows may be in different objects.
            parent.column_names = parent.column_names.take().or(list.column_names);
            append_rows(&mut parent.nested_rows, list.nested_rows);
        }
        let before = self.text[..start].trim_end();
        let after = self.text.get(end + 1..).unwrap_or_default().trim_start();
        let key = find_key(before);
        if split_word(after, "_").0.eq_ignore_ascii_case("values") {
            parent.insert_columns = items.clone();
        } else if items.len() == parent.insert_columns.len()
            && ["VALUES", "values", "),"]
                .iter()
                .any(|it| before.ends_with(it))
        {
            self.hide_cells(
                &[parent.insert_columns.clone(), items.clone()],
                HeaderPresence::Present,
            );
        }
        if is_column_names_key(key) && rows.is_empty() {
            let state = self.states.get_states(start)[0];
            let column_names = Vec::from_iter(items.iter().map(|item| find_column_name(item)));
            if column_names
                .iter()
                .any(|name| self.names.is_excluded(state, name))
            {
                parent.column_names = Some(column_names);
            }
        }
        let is_table = rows.len() > 1 && rows[0].iter().all(|cell| self.is_text(cell));
        if is_table {
            self.hide_cells(&rows, HeaderPresence::Assumed);
        }
        for row in &rows[usize::from(is_table && rows[0].len() == 2)..] {
            self.hide_named_items(row, "");
        }
        parent.nested_rows.extend(rows);
        if self.text[start..].starts_with('{') {
            return;
        }
        if parent.item_start > 0 && before.len() <= parent.item_start {
            parent.rows.push(items);
        } else {
            self.hide_named_items(&items, key);
        }
    }

    fn hide_named_columns(&mut self, column_names: Option<Items<'f>>, mut rows: Vec<Items<'f>>) {
        if let Some(column_names) = column_names {
            rows.insert(0, column_names);
            self.hide_cells(&rows, HeaderPresence::Present);
        }
    }

    fn hide_cells(&mut self, rows: &[Items<'f>], header: HeaderPresence) {
        let Some(first) = rows[0].first() else { return };
        let texts = Vec::from_iter(rows.iter().map(|row| unquote_all(row)));
        let states = self.states.get_states(locate_slice(self.text, first).start);
        for (row, column) in find_hidden_cells(&texts, header, self.names, states).cells {
            self.hide_item(rows[row][column], first);
        }
    }

    fn hide_named_items(&mut self, items: &[&'f str], key: &str) {
        let Some(first) = items.first() else { return };
        let start = locate_slice(self.text, first).start;
        let state = self.states.get_states(start)[0];
        for index in find_named_items(&unquote_all(items), key, self.names, state) {
            let name = items[index - 1];
            let value = items[index];
            // `f(password, user)` and `f("password", variable)` are source code.
            let is_data = if get_quote(name).is_some() {
                get_quote(value).is_some()
                    || starts_with_digit(value)
                    || value.starts_with(['[', '{', '-'])
            } else {
                self.text[..start].ends_with('[') && !name.contains(['=', ':'])
            };
            if is_data {
                self.hide_item(value, name);
            }
        }
    }

    /// An `item` that is no string gets the quotes of its `name`, so that JSON stays valid.
    fn hide_item(&mut self, item: &str, name: &str) {
        let start = locate_slice(self.text, item).start;
        if is_placeholder(unquote(item)) || self.code.is_expression(start..self.text.len()) {
            return;
        }
        let quote = get_quote(name)
            .filter(|_| get_quote(item).is_none())
            .unwrap_or_default();
        let edit = Edit::new(locate_slice(self.text, unquote(item)));
        self.edits
            .push(edit.with_replacement([quote, MARKER, quote].concat()));
    }

    fn is_text(&self, item: &str) -> bool {
        let before = &self.text[..locate_slice(self.text, item).start];
        get_quote(item).is_some()
            || (before.ends_with(['[', ' ']) && item.starts_with(char::is_alphabetic))
    }
}

/// Moves the shorter list, so that deep nesting does not take quadratic time. Order is irrelevant.
fn append_rows<'t>(target: &mut Vec<Items<'t>>, mut rows: Vec<Items<'t>>) {
    if rows.len() > target.len() {
        std::mem::swap(target, &mut rows);
    }
    target.extend(rows);
}

fn get_quote(item: &str) -> Option<&str> {
    let unprefixed = item.strip_prefix(['b', 'u']).unwrap_or(item);
    unprefixed
        .get(..1)
        .filter(|quote| matches!(*quote, "\"" | "'"))
}

fn unquote(item: &str) -> &str {
    let Some(quote) = get_quote(item) else {
        return item;
    };
    let content = &item[locate_slice(item, quote).end..];
    content.strip_suffix(quote).unwrap_or(content)
}

fn unquote_all<'t>(items: &[&'t str]) -> Items<'t> {
    Vec::from_iter(items.iter().map(|item| limit_lookahead(unquote(item))))
}

/// A column is a name, or an object with a member such as `name`.
fn find_column_name(item: &str) -> &str {
    let members = limit_lookahead(item).strip_prefix('{').unwrap_or_default();
    let mut members = members
        .split([',', '}'])
        .filter_map(|it| it.split_once(':'));
    let name =
        members.find(|(key, _)| PairRole::from_key(unquote(key.trim())) == Some(PairRole::Name));
    name.map_or(item, |(_, value)| value.trim())
}

/// The key of the value that follows `before`, or `""`.
fn find_key(before: &str) -> &str {
    let label = before.strip_suffix([':', '=']).unwrap_or_default();
    let label = label.trim_end().trim_end_matches(['"', '\'']);
    let mut words = label.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
    words.next().unwrap_or_default()
}
