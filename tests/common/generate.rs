//! Seeded random values that trigger each layout rule, almost trigger it, or imitate its notation.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const MAX_JSON_BYTES: usize = 40_000;

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "a", "b", "x", "word", "é", "漢", "🙂", "e\u{301}", "Ⓐ", "1", "0", "42", "3.10", "1e5", "-", "+", "true", "null", "NaN",
    " ", " ", "  ", "\t", "\n", "\n\n", "\r", "\r\n", "\0", "\u{1b}", "\u{85}", "\u{a0}", "\u{2028}", "\u{3000}", "\u{feff}",
    "*", "**", "_", "__", "~", "~~", "~~~", "`", "``", "```", "\\", "|", "\\|", "#", "# ", "## ", ">", "<", "<b>", "</b>", "<!--",
    "[", "]", "(", ")", "](", "![", "[x]", "[^1]", "[a]: ", "]:", "{", "}", "&", "&amp;", "&#35;", ";", "!", "\"", "'", ":", ": ", ",", ", ", ".",
    "1. ", "2) ", "- ", "---", "===", "|-|", "http://a.b/c", "www.a.b", "a@b.cd", "$", "${id}", "${", "…",
    "Item 1", " (text)", " (end)", " (3)", "(row)", "(key)", "(value)", "(absent)", "(2 rows)", "(parent id)", " (link to id)",
    "Same in every row:", "except where id is 1", "20 rows", "[]", "a.b", "id", "row", "key",
    "\u{200b}", "\u{200d}", "\u{202e}", "\u{f0d7}", "\u{e0041}", "\\u0041", "… 3 left out", "(terminal) ", "(text)", "(json)",
    "(below)", "(same as id)", "(value by key) {", "(other fields)",
];

/// A generator of random values. The same seed produces the same sequence.
pub struct ValueGenerator(pub Rng);

/// The schema of the values in one column, or at one position in a value.
enum Shape {
    Any,
    SerialNumber,
    Constant(Value),
    OneOf(Vec<Value>),
    /// A string of at least four digits, zero-padded.
    DigitString,
    /// The row's serial number between `prefix` and `suffix`.
    Template {
        prefix: String,
        suffix: String,
    },
    Url,
    MultilineText,
    Record(Vec<Field>),
    List {
        item: Box<Shape>,
        max_len: usize,
    },
    Tuple {
        len: usize,
    },
    Map {
        item: Box<Shape>,
        max_len: usize,
    },
    SingletonList(Box<Shape>),
    /// Records that are nested under `children`, at most `max_depth` times.
    Tree {
        record: Box<Shape>,
        max_depth: usize,
    },
    NameValuePairs,
    /// `{columns, rows}`.
    ColumnsAndRows {
        column_count: usize,
    },
    /// `[timestamp, record]`.
    Timestamped(Box<Shape>),
    /// An object with one URL that is a prefix of the others.
    UrlsWithCommonPrefix,
    /// Two fields that usually have the same value.
    DuplicateFields(Box<Shape>),
}

struct Field {
    key: String,
    shape: Shape,
    /// The field is absent with probability `1 / anomaly_period`. If present, it is null or an
    /// arbitrary value with the same probability.
    anomaly_period: usize,
}

impl ValueGenerator {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    pub fn pick_one<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    /// Generates text that consists mostly of markdown syntax and of the library's notation.
    pub fn generate_text(&mut self) -> String {
        (0..self.pick_one(&[0, 1, 1, 2, 2, 3, 4, 6, 9]))
            .map(|_| self.pick_one(FRAGMENTS))
            .collect()
    }

    /// Generates a non-empty array or object of less than `MAX_JSON_BYTES`.
    pub fn generate_value(&mut self) -> Value {
        loop {
            let record = self.generate_record_shape(3);
            let shape = match self.0.u8(..5) {
                0 => record,
                2 if self.0.bool() => Shape::Tree {
                    record: Box::new(self.generate_record_shape(1)),
                    max_depth: 3,
                },
                1 => Shape::Map {
                    item: Box::new(record),
                    max_len: 12,
                },
                2 => self.generate_shape(3),
                _ => Shape::List {
                    item: Box::new(record),
                    max_len: self.pick_one(&[3, 8, 30]),
                },
            };
            let value = self.instantiate_shape(&shape, 1);
            let is_non_empty = value.as_array().is_some_and(|list| !list.is_empty())
                || value.as_object().is_some_and(|map| !map.is_empty());
            if is_non_empty && value.to_string().len() < MAX_JSON_BYTES {
                return value;
            }
        }
    }

    fn generate_key(&mut self) -> String {
        match self.0.u8(..8) {
            0 => self.generate_text(),
            1 => self
                .pick_one(&["id", "name", "login", "user_id", "key", "row"])
                .to_owned(),
            _ => format!("k{}", self.0.u8(..)),
        }
    }

    fn generate_arbitrary_value(&mut self, max_depth: usize) -> Value {
        match self.0.u8(..if max_depth == 0 { 7 } else { 9 }) {
            0 => self
                .pick_one(&[&json!(null), &json!(""), &json!([]), &json!({})])
                .clone(),
            1 => json!(self.0.bool()),
            2 => json!(self.0.i32(-50..5000)),
            3 => json!(f64::from(self.0.i16(..)) / 8.0),
            4..7 => json!(self.generate_text()),
            7 => (0..self.0.u8(..4))
                .map(|_| self.generate_arbitrary_value(max_depth - 1))
                .collect(),
            _ => Value::Object(
                (0..self.0.u8(..4))
                    .map(|_| {
                        (
                            self.generate_key(),
                            self.generate_arbitrary_value(max_depth - 1),
                        )
                    })
                    .collect(),
            ),
        }
    }

    fn generate_record_shape(&mut self, max_depth: usize) -> Shape {
        let field_count = self.pick_one(&[1, 2, 3, 4, 6, 9, if max_depth == 3 { 30 } else { 14 }]);
        let mut fields: Vec<_> = (0..field_count)
            .map(|_| Field {
                key: self.generate_key(),
                shape: self.generate_shape(max_depth - 1),
                anomaly_period: self.pick_one(&[3, 25, 1000, 1000, 1000]),
            })
            .collect();
        if self.0.bool() {
            fields.push(Field {
                key: "id".to_owned(),
                shape: Shape::SerialNumber,
                anomaly_period: self.pick_one(&[30, 1000, 1000]),
            });
        }
        Shape::Record(fields)
    }

    fn generate_shape(&mut self, max_depth: usize) -> Shape {
        match self.0.u8(..if max_depth == 0 { 11 } else { 20 }) {
            0..4 => Shape::Any,
            4 => Shape::SerialNumber,
            5 => Shape::Constant(self.generate_arbitrary_value(2)),
            6 => Shape::DigitString,
            7 => Shape::Template {
                prefix: "https://example.com/items/".to_owned(),
                suffix: self.pick_one(&["", "/a{/b}"]).to_owned(),
            },
            8 => Shape::Template {
                prefix: format!("{}a long enough start", self.generate_text()),
                suffix: self.generate_text(),
            },
            9 => Shape::Url,
            10 if self.0.u8(..4) == 0 => Shape::MultilineText,
            10 => Shape::Tuple {
                len: self.0.usize(1..4),
            },
            11 | 12 => self.generate_record_shape(max_depth),
            13 => {
                let record = self.generate_record_shape(max_depth);
                Shape::OneOf(
                    (0..self.0.usize(1..4))
                        .map(|serial| self.instantiate_shape(&record, serial))
                        .collect(),
                )
            }
            14 => Shape::List {
                item: Box::new(self.generate_record_shape(max_depth)),
                max_len: self.pick_one(&[3, 6]),
            },
            15 => Shape::List {
                item: Box::new(self.generate_shape(max_depth - 1)),
                max_len: self.pick_one(&[4, 20]),
            },
            16 => Shape::Map {
                item: Box::new(self.generate_record_shape(max_depth)),
                max_len: 5,
            },
            17 => Shape::SingletonList(Box::new(self.generate_record_shape(max_depth))),
            _ => match self.0.u8(..6) {
                0 => Shape::NameValuePairs,
                1 => Shape::ColumnsAndRows {
                    column_count: self.pick_one(&[1, 3, 5, 25]),
                },
                2 => Shape::List {
                    item: Box::new(Shape::Timestamped(Box::new(self.generate_record_shape(1)))),
                    max_len: 8,
                },
                3 => Shape::UrlsWithCommonPrefix,
                4 => Shape::Tree {
                    record: Box::new(self.generate_record_shape(1)),
                    max_depth: 2,
                },
                _ => Shape::DuplicateFields(Box::new(self.generate_shape(max_depth - 1))),
            },
        }
    }

    /// Generates an instance of `shape` for the row with the serial number `serial`.
    fn instantiate_shape(&mut self, shape: &Shape, serial: usize) -> Value {
        match shape {
            Shape::Any => self.generate_arbitrary_value(1),
            Shape::SerialNumber => json!(serial),
            Shape::Constant(value) => value.clone(),
            Shape::OneOf(values) => values[self.0.usize(..values.len())].clone(),
            Shape::DigitString => json!(format!("{:04}", self.0.u16(..))),
            Shape::Template { prefix, suffix } => json!(format!("{prefix}{serial}{suffix}")),
            Shape::Url => json!(format!(
                "https://files.example.com/store/{}{}",
                self.0.u8(..),
                self.generate_text()
            )),
            Shape::MultilineText => {
                let line_ending = self.pick_one(&["\n", "\n", "\r\n"]);
                json!(
                    (0..12)
                        .map(|_| format!(
                            "{}some more words{line_ending}",
                            self.pick_one(FRAGMENTS)
                        ))
                        .collect::<String>()
                )
            }
            Shape::Tuple { len } => (0..*len)
                .map(|_| self.generate_arbitrary_value(0))
                .collect(),
            Shape::List { item, max_len } => (0..self.0.usize(..=*max_len))
                .map(|index| self.instantiate_shape_or_anomaly(item, serial * 100 + index, 40))
                .collect(),
            Shape::Map { item, max_len } => Value::Object(
                (0..self.0.usize(..=*max_len))
                    .map(|index| {
                        (
                            self.generate_key(),
                            self.instantiate_shape_or_anomaly(item, index, 15),
                        )
                    })
                    .collect(),
            ),
            Shape::SingletonList(record) => json!([self.instantiate_shape(record, serial)]),
            Shape::Tree { record, max_depth } => self.generate_tree(record, *max_depth, serial),
            Shape::NameValuePairs => {
                let [name_key, value_key] = self.pick_one(&[["key", "value"], ["Name", "Value"]]);
                (0..self.0.u8(..5))
                    .map(|_| json!({name_key: self.generate_key(), value_key: self.generate_arbitrary_value(1)}))
                    .collect()
            }
            Shape::ColumnsAndRows { column_count } => self.generate_columns_and_rows(*column_count),
            Shape::Timestamped(record) => json!([serial, self.instantiate_shape(record, serial)]),
            Shape::UrlsWithCommonPrefix => {
                let url = format!("https://api.example.com/v2/projects/{serial}");
                let mut urls: Map<_, _> = (0..5)
                    .map(|_| {
                        (
                            self.generate_key(),
                            json!(format!("{url}/{}", self.generate_text())),
                        )
                    })
                    .collect();
                urls.insert(self.generate_key(), json!(url));
                Value::Object(urls)
            }
            Shape::DuplicateFields(shape) => {
                let value = self.instantiate_shape(shape, serial);
                let duplicate = if self.0.u8(..20) == 0 {
                    self.generate_arbitrary_value(1)
                } else {
                    value.clone()
                };
                json!({"first": value, "second": duplicate})
            }
            Shape::Record(fields) => {
                let mut record = Map::new();
                for Field {
                    key,
                    shape,
                    anomaly_period,
                } in fields
                {
                    if self.0.usize(..*anomaly_period) > 0 {
                        record.insert(
                            key.clone(),
                            self.instantiate_shape_or_anomaly(shape, serial, *anomaly_period),
                        );
                    }
                }
                Value::Object(record)
            }
        }
    }

    fn generate_tree(&mut self, record: &Shape, max_depth: usize, serial: usize) -> Value {
        let mut nodes = Vec::new();
        for index in serial % 4..3 {
            let node_serial = serial * 10 + index;
            let mut node = self.instantiate_shape(record, node_serial);
            if max_depth > 0 && self.0.u8(..4) > 0 {
                node["children"] = self.generate_tree(record, max_depth - 1, node_serial);
            }
            nodes.push(node);
        }
        Value::Array(nodes)
    }

    fn generate_columns_and_rows(&mut self, column_count: usize) -> Value {
        let header_variant = self.0.u8(..3);
        let mut columns = Vec::new();
        for index in 0..column_count {
            let name = format!("{}{index}", self.generate_key());
            columns.push(match header_variant {
                0 => json!(name),
                1 => json!({"name": name}),
                _ => json!({"name": name, "type": "any"}),
            });
        }
        let rows: Value = (0..self.0.u8(..5))
            .map(|_| {
                (0..column_count)
                    .map(|_| self.generate_arbitrary_value(1))
                    .collect::<Value>()
            })
            .collect();
        json!({"columns": columns, "rows": rows})
    }

    /// Returns null or an arbitrary value with probability `1 / anomaly_period`, else an instance
    /// of `shape`.
    fn instantiate_shape_or_anomaly(
        &mut self,
        shape: &Shape,
        serial: usize,
        anomaly_period: usize,
    ) -> Value {
        match self.0.usize(..2 * anomaly_period) {
            0 => Value::Null,
            1 => self.generate_arbitrary_value(1),
            _ => self.instantiate_shape(shape, serial),
        }
    }
}
