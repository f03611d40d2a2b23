//! The arguments of `read_result`: the tool definition, and parsing and serializing a call.

use std::fmt::{Display, Write};

use serde_json::{Map, Value, json};

use super::message::{build_argument_error, escape_markup, quote_value, truncate_value};
use super::syntax::find_unquoted_offsets;
use crate::Error;

/// These limits bound the work of one call.
pub(super) const MAX_STRING_BYTES: usize = 500;
const MAX_CONDITIONS: usize = 16;
const MAX_FIELDS: usize = 100;

const USAGE: &str = r#"Call it as {"id":"…"}, with any of "path":"a.b", "where":["n>=5"], "search":"regex", "sort":"-n", "fields":["a"], "offset":0."#;

/// Every request to the model includes the definition, so it is short. It uses only the schema
/// keywords that strict hosts accept.
pub(crate) fn build_tool_definition() -> Value {
    json!({
        "name": "read_result",
        "description": "Read the rest of a tool result that was truncated, or query it. The tool is not run again.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "id": build_schema("string", "From the result's notice"),
                "path": build_schema("string", "A part, such as stdout or items.spec"),
                "where": build_list_schema("Conditions on rows, such as status>=500 or user.login=ab. Also != < <= >"),
                "search": build_schema("string", "Regex, any case. Gives matching rows, or lines with context"),
                "sort": build_schema("string", "A field, or -field for largest first"),
                "fields": build_list_schema("The only fields to show"),
                "offset": build_schema("integer", "Rows or lines to skip"),
                "part": build_schema("integer", "Only as a notice gives it"),
                "from": build_schema("integer", "Only as a notice gives it"),
            },
            "required": ["id"],
        },
        "annotations": {"readOnlyHint": true},
    })
}

fn build_schema(json_type: &str, description: &str) -> Value {
    json!({"type": json_type, "description": description})
}

fn build_list_schema(description: &str) -> Value {
    json!({"type": "array", "items": {"type": "string"}, "description": description})
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct QueryArguments {
    pub id: String,
    pub path: Option<String>,
    pub conditions: Vec<String>,
    pub search: Option<String>,
    pub sort: Option<String>,
    pub fields: Vec<String>,
    pub offset: usize,
    /// The start of the page within the row at `offset`.
    pub part: usize,
}

impl QueryArguments {
    /// Serializes the call that ends a first reply, which has shown `shown_row_count` rows in full.
    ///
    /// It has `from` in place of `offset`, so that a query that is added to it skips no match.
    pub fn format_first_call(id: &str, shown_row_count: usize) -> String {
        match shown_row_count {
            0 => format!(r#"read_result {{"id":"{id}"}}"#),
            _ => format!(r#"read_result {{"id":"{id}","from":{shown_row_count}}}"#),
        }
    }

    /// A null or blank argument counts as absent, since some hosts make a model send every key.
    pub fn parse(value: &Value) -> Result<Self, Error> {
        const NAMES: [&str; 9] = [
            "id", "path", "where", "search", "sort", "fields", "offset", "part", "from",
        ];
        let Value::Object(object) = value else {
            return Err(build_type_error("the arguments", "an object", value));
        };
        if let Some(name) = object.keys().find(|name| !NAMES.contains(&name.as_str())) {
            let name = quote_value(name);
            return Err(build_usage_error(format_args!("unknown argument {name}")));
        }
        let id = parse_string(object, "id")?.ok_or_else(|| build_usage_error("id is missing"))?;
        let mut arguments = Self {
            id: id.trim().to_owned(),
            path: parse_string(object, "path")?.filter(|path| !matches!(path.trim(), "." | "$")),
            conditions: parse_list(object.get("where"), "where", MAX_CONDITIONS)?,
            search: parse_string(object, "search")?,
            sort: parse_string(object, "sort")?,
            fields: parse_fields(object)?,
            offset: parse_integer(object, "offset")?,
            part: parse_integer(object, "part")?,
        };
        let has_query =
            arguments.path.is_some() || arguments.search.is_some() || arguments.references_fields();
        if !has_query && object.get("offset").is_none_or(is_blank) {
            arguments.offset = parse_integer(object, "from")?;
        }
        Ok(arguments)
    }

    /// Whether the call has `where` or `sort`, which apply only to rows.
    pub fn requires_rows(&self) -> bool {
        !self.conditions.is_empty() || self.sort.is_some()
    }

    /// Whether the call has `where`, `sort` or `fields`.
    pub fn references_fields(&self) -> bool {
        self.requires_rows() || !self.fields.is_empty()
    }

    /// The field name and whether the order is descending, for each way to read `sort`. A key may
    /// itself start with a sign.
    pub(super) fn iter_sort_orders(&self) -> impl Iterator<Item = (&str, bool)> {
        self.sort.iter().flat_map(|sort| {
            let sort = sort.trim();
            let name = sort
                .strip_prefix(['-', '+'])
                .filter(|name| !name.is_empty());
            let signed = name.map(|name| (name, sort.starts_with('-')));
            signed.into_iter().chain([(sort, false)])
        })
    }

    /// Serializes the call as `read_result {...}`, on one line.
    pub fn to_call(&self) -> String {
        let optional_arguments = [
            ("path", json!(self.path)),
            ("where", json!(self.conditions)),
            ("search", json!(self.search)),
            ("sort", json!(self.sort)),
            ("fields", json!(self.fields)),
            ("offset", json!(self.offset)),
            ("part", json!(self.part)),
        ];
        let defaults = [Value::Null, json!([]), json!(0)];
        let mut call = format!("read_result {{\"id\":{}", json!(self.id));
        for (name, value) in optional_arguments {
            if !defaults.contains(&value) {
                _ = write!(call, ",\"{name}\":{}", escape_markup(&value.to_string()));
            }
        }
        call + "}"
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn parse_string(object: &Map<String, Value>, name: &str) -> Result<Option<String>, Error> {
    match object.get(name).filter(|value| !is_blank(value)) {
        None => Ok(None),
        Some(Value::String(text)) => check_length(name, text).map(|()| Some(text.clone())),
        Some(other) => Err(build_type_error(name, "a string", other)),
    }
}

/// A single string counts as a list of one item.
fn parse_list(value: Option<&Value>, name: &str, max_items: usize) -> Result<Vec<String>, Error> {
    let items = match value {
        None => &[],
        Some(Value::Array(items)) if items.len() <= max_items => items.as_slice(),
        Some(other) => std::slice::from_ref(other),
    };
    let mut strings = Vec::new();
    for item in items.iter().filter(|item| !is_blank(item)) {
        let Value::String(text) = item else {
            let expected = format!("a list of at most {max_items} strings");
            return Err(build_type_error(name, &expected, item));
        };
        check_length(name, text)?;
        strings.push(text.clone());
    }
    Ok(strings)
}

/// A single string is split at its unquoted commas.
fn parse_fields(object: &Map<String, Value>) -> Result<Vec<String>, Error> {
    let Some(Value::String(joined)) = object.get("fields") else {
        return parse_list(object.get("fields"), "fields", MAX_FIELDS);
    };
    check_length("fields", joined)?;
    let commas =
        find_unquoted_offsets(joined, &['"']).filter(|&end| joined[end..].starts_with(','));
    let mut names = Vec::new();
    let mut start = 0;
    for end in commas.chain([joined.len()]) {
        names.push(joined[start..end].trim());
        start = end + 1;
    }
    parse_list(Some(&json!(names)), "fields", MAX_FIELDS)
}

fn parse_integer(object: &Map<String, Value>, name: &str) -> Result<usize, Error> {
    let Some(value) = object.get(name).filter(|value| !is_blank(value)) else {
        return Ok(0);
    };
    let digits = match value {
        Value::String(digits) => digits.trim().to_owned(),
        other => other.to_string(),
    };
    let integer = digits.strip_suffix(".0").unwrap_or(&digits).parse();
    integer.map_err(|_| build_type_error(name, "a non-negative integer", value))
}

fn check_length(name: &str, text: &str) -> Result<(), Error> {
    if text.len() <= MAX_STRING_BYTES {
        return Ok(());
    }
    Err(build_argument_error(format_args!(
        "{name}: {} has {} bytes, and the limit is {MAX_STRING_BYTES}.",
        quote_value(text),
        text.len()
    )))
}

fn build_type_error(name: &str, expected: &str, actual: &Value) -> Error {
    let actual = truncate_value(&actual.to_string());
    build_usage_error(format_args!("{name} must be {expected}, not {actual}"))
}

fn build_usage_error(problem: impl Display) -> Error {
    build_argument_error(format_args!("{problem}. {USAGE}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_arguments_are_absent() {
        let call = json!({"id": "abc", "where": [""], "fields": [null], "offset": "", "sort": " "});
        assert_eq!(
            QueryArguments::parse(&call).unwrap(),
            QueryArguments {
                id: "abc".to_owned(),
                ..QueryArguments::default()
            }
        );
    }

    #[test]
    fn fields_string_is_split_at_unquoted_commas() {
        let parse_call =
            |fields: &str| QueryArguments::parse(&json!({"id": "abc", "fields": fields}));
        assert_eq!(
            parse_call(r#"a, "b,c","#).unwrap().fields,
            ["a", r#""b,c""#]
        );
        assert!(parse_call(&"a,".repeat(MAX_FIELDS + 1)).is_err());
    }

    #[test]
    fn serialized_call_round_trips_and_contains_no_markup() {
        let arguments = QueryArguments {
            conditions: vec!["a<5".to_owned(), "b=<b>x</b>".to_owned()],
            search: Some("`a` *b* [c](d) _e_ \"f\"\n&amp;".to_owned()),
            offset: 3,
            id: "abc".to_owned(),
            ..QueryArguments::default()
        };
        let call = arguments.to_call();
        assert!(
            call.contains("a<5") && !call.contains(['`', '*', '\n', '&']) && !call.contains("<b"),
            "{call}"
        );
        let json = serde_json::from_str(call.strip_prefix("read_result ").unwrap()).unwrap();
        assert_eq!(QueryArguments::parse(&json).unwrap(), arguments);
    }
}
