//! Restores the shortest digits of each `f32` in structured content.
//!
//! rmcp converts `Json<T>` to a `Value`, which widens `0.92f32` to `0.9200000166893005`. Only the
//! tool's output schema still identifies those numbers, so it is traversed along with the value.

use serde_json::{Map, Value};

/// An output schema that declares at least one `f32`.
pub(super) struct FloatSchema(Value);

impl FloatSchema {
    pub fn detect(schema: &Map<String, Value>) -> Option<Self> {
        let schema = Value::Object(schema.clone());
        let has_f32 = schema.to_string().contains(r#""format":"float""#);
        has_f32.then_some(Self(schema))
    }

    pub fn narrow_floats(&self, value: &mut Value) {
        self.narrow_value(value, vec![&self.0]);
    }

    /// `schemas` may each describe `value`, as the variants of an enum do.
    fn narrow_value<'a>(&'a self, value: &mut Value, schemas: Vec<&'a Value>) {
        let schemas = self.expand_alternatives(schemas);
        match value {
            _ if schemas.is_empty() => {}
            Value::Object(members) => {
                for (key, member) in members {
                    let subschemas = schemas.iter().filter_map(|&schema| {
                        schema["properties"]
                            .get(key)
                            .or(schema.get("additionalProperties"))
                    });
                    self.narrow_value(member, subschemas.collect());
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let subschemas = schemas.iter().filter_map(|&schema| {
                        schema["prefixItems"].get(index).or(schema.get("items"))
                    });
                    self.narrow_value(item, subschemas.collect());
                }
            }
            Value::Number(number) if number.is_f64() && is_f32_schema(&schemas) => {
                let wide = number
                    .as_f64()
                    .filter(|&wide| f64::from(wide as f32) == wide);
                if let Some(Ok(narrow)) = wide.map(|wide| (wide as f32).to_string().parse::<f64>())
                {
                    *value = narrow.into();
                }
            }
            _ => {}
        }
    }

    /// Adds the schemas that are reachable through `$ref`, `allOf`, `anyOf` and `oneOf`, each once.
    fn expand_alternatives<'a>(&'a self, mut schemas: Vec<&'a Value>) -> Vec<&'a Value> {
        let mut index = 0;
        while let Some(&schema) = schemas.get(index) {
            let pointer = schema["$ref"]
                .as_str()
                .and_then(|uri| uri.strip_prefix('#'));
            let target = pointer.and_then(|pointer| self.0.pointer(pointer));
            let lists = ["allOf", "anyOf", "oneOf"].map(|key| schema[key].as_array());
            for next in lists.into_iter().flatten().flatten().chain(target) {
                if !schemas.iter().any(|&known| std::ptr::eq(known, next)) {
                    schemas.push(next);
                }
            }
            index += 1;
        }
        schemas
    }
}

fn is_f32_schema(schemas: &[&Value]) -> bool {
    let has_format = |format: &str| schemas.iter().any(|schema| schema["format"] == format);
    has_format("float") && !has_format("double")
}
