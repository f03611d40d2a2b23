//! Relaxes an `outputSchema`, so that a valid result is still valid without its secrets.
//!
//! The official clients reject structured content that fails its schema. `exclude` removes
//! properties and cells, and both options change strings, so the constraints on those must go.

use std::borrow::Cow;

use serde_json::Value;

use super::raw_json::{self, RawObject};
use super::redaction::sanitize_data;
use crate::ToolOutputFormat;
use crate::paths::PathMatcher;

/// A schema below this depth is replaced by one that accepts any value.
const MAX_SCHEMA_DEPTH: usize = 32;

/// Keywords that a changed string, a changed key or a removed value can violate.
const UNSAFE_KEYWORDS: [&str; 25] = [
    "pattern",
    "minLength",
    "maxLength",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "minItems",
    "uniqueItems",
    "contains",
    "minContains",
    "maxContains",
    "minProperties",
    "patternProperties",
    "propertyNames",
    "unevaluatedProperties",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "not",
    "if",
    "then",
    "else",
];

/// The schema to list in place of `schema`, if the secrets of `format` require another.
pub(super) fn relax_output_schema(schema: &str, format: &ToolOutputFormat) -> Option<String> {
    if format.redaction.is_empty() {
        return None;
    }
    let relaxed = relax_schema(schema, format, 0)?;
    let is_resolvable =
        serde_json::from_str(&relaxed).is_ok_and(|root| has_valid_refs(&root, &root));
    if is_resolvable {
        return Some(relaxed);
    }
    let root = RawObject::parse_or_empty(&relaxed);
    let root_type = root.get("type").map(|name| format!(r#""type":{name}"#));
    Some(format!("{{{}}}", root_type.unwrap_or_default()))
}

/// Whether each JSON Pointer in a `$ref` still has a target.
fn has_valid_refs(value: &Value, root: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(|item| has_valid_refs(item, root)),
        Value::Object(members) => {
            let pointer = value["$ref"].as_str().filter(|uri| uri.starts_with("#/"));
            pointer.is_none_or(|uri| root.pointer(&uri[1..]).is_some())
                && members.values().all(|member| has_valid_refs(member, root))
        }
        _ => true,
    }
}

/// Relaxes a schema, or each schema of a list.
fn relax_schema(json: &str, format: &ToolOutputFormat, depth: usize) -> Option<String> {
    if depth > MAX_SCHEMA_DEPTH {
        return Some(if json.starts_with('[') { "[{}]" } else { "{}" }.to_owned());
    }
    if let Some(items) = raw_json::parse_array(json) {
        let relaxed = items
            .iter()
            .map(|&item| relax_schema(item, format, depth + 1).map_or(item.into(), Cow::Owned));
        return Some(raw_json::build_array(&Vec::from_iter(relaxed)));
    }
    let mut schema = RawObject::parse(json)?;
    remove_constraints(&mut schema, format);
    relax_required(&mut schema, format);
    if format.redaction.has_redactors() {
        allow_redacted_numbers(&mut schema);
    }
    for keyword in ["items", "additionalProperties", "allOf", "anyOf"] {
        let subschema = schema.get(keyword);
        if let Some(relaxed) = subschema.and_then(|json| relax_schema(json, format, depth + 1)) {
            schema.set(keyword, relaxed);
        }
    }
    for keyword in ["properties", "$defs", "definitions"] {
        if let Some(subschemas) = schema.get(keyword).and_then(RawObject::parse) {
            let relaxed = relax_each_member(&subschemas, format, depth + 1);
            schema.set(keyword, relaxed);
        }
    }
    schema.to_edited_json()
}

fn relax_each_member(schemas: &RawObject<'_>, format: &ToolOutputFormat, depth: usize) -> String {
    let members = schemas.iter_members().map(|(name, json)| {
        let relaxed = relax_schema(json, format, depth).map_or(json.into(), Cow::Owned);
        (raw_json::quote_string(&name), relaxed)
    });
    raw_json::build_object(&Vec::from_iter(members))
}

fn remove_constraints(schema: &mut RawObject<'_>, format: &ToolOutputFormat) {
    // These two apply to what `prefixItems` and `patternProperties` did not match.
    let is_tuple = schema
        .get("items")
        .is_some_and(|json| json.starts_with('['));
    if is_tuple || schema.get("prefixItems").is_some() {
        schema.remove("items");
    }
    let may_rename_keys = format.redaction.has_redactors() && schema.get("properties").is_some();
    if may_rename_keys || schema.get("patternProperties").is_some() {
        schema.remove("additionalProperties");
    }
    for keyword in UNSAFE_KEYWORDS {
        schema.remove(keyword);
    }
    if !has_numeric_type(schema) {
        schema.remove("format");
    }
    for keyword in ["enum", "const"] {
        if schema
            .get(keyword)
            .is_some_and(|json| may_change(json, format))
        {
            schema.remove(keyword);
        }
    }
    // With fewer constraints, several alternatives may match.
    if let Some(alternatives) = schema.get("oneOf").map(str::to_owned) {
        schema.remove("oneOf");
        schema.set("anyOf", alternatives);
    }
}

/// Whether a value that `enum` or `const` allows may be changed, or may name the list item after it,
/// which then becomes a placeholder.
fn may_change(allowed: &str, format: &ToolOutputFormat) -> bool {
    let mut matcher = PathMatcher::new(format.redaction.get_excluded_paths());
    let literals = raw_json::find_strings(allowed);
    let mut texts = literals.filter_map(|range| raw_json::parse_string(&allowed[range]));
    allowed.contains('{')
        || texts.any(|text| matcher.may_match_step(&text))
        || !matches!(sanitize_data(allowed, &format.redaction), Ok(None))
}

fn relax_required(schema: &mut RawObject<'_>, format: &ToolOutputFormat) {
    let Some(required) = schema.get("required").and_then(raw_json::parse_array) else {
        return;
    };
    let kept_names: Vec<&str> = required
        .iter()
        .copied()
        .filter(|json| {
            raw_json::parse_string(json).is_some_and(|name| !may_be_removed(&name, format))
        })
        .collect();
    if kept_names.is_empty() {
        schema.remove("required");
    } else if kept_names.len() < required.len() {
        schema.set("required", raw_json::build_array(&kept_names));
    }
}

/// Whether a property may be excluded, as itself or as the value of a pair, or be renamed.
fn may_be_removed(name: &str, format: &ToolOutputFormat) -> bool {
    let lowercase_name = name.to_ascii_lowercase();
    let is_pair_value = lowercase_name.trim_end_matches('s').ends_with("value");
    (is_pair_value && format.redaction.has_excluded_paths())
        || PathMatcher::new(format.redaction.get_excluded_paths()).may_match_step(name)
        || format.redaction.sanitize_text(name) != name
}

/// `redact` turns a number that it matches into a string.
fn allow_redacted_numbers(schema: &mut RawObject<'_>) {
    const STRING_TYPE: &str = r#""string""#;
    let mut types = list_types(schema);
    if has_numeric_type(schema) && !types.contains(&STRING_TYPE) {
        types.push(STRING_TYPE);
        schema.set("type", raw_json::build_array(&types));
        schema.remove("format");
    }
}

fn has_numeric_type(schema: &RawObject<'_>) -> bool {
    let types = list_types(schema);
    types.contains(&r#""number""#) || types.contains(&r#""integer""#)
}

/// The names under `type`, each as JSON.
fn list_types<'a>(schema: &'a RawObject<'_>) -> Vec<&'a str> {
    schema
        .get("type")
        .map(raw_json::flatten_array)
        .unwrap_or_default()
}
