//! Generates seeded values for pagination tests, in which every leaf consists of unique tokens.

use fastrand::Rng;
use serde_json::{Map, Value, json};

/// Returns the id of each `R<id>Z` token in `text`, in order.
pub fn extract_token_ids(text: &str) -> Vec<usize> {
    let parse_id = |rest: &str| rest.split_once('Z')?.0.parse().ok();
    text.split('R').skip(1).filter_map(parse_id).collect()
}

pub struct UniqueTokenGenerator {
    pub rng: Rng,
    /// The number of tokens generated so far, which is also the next id.
    pub token_count: usize,
}

impl UniqueTokenGenerator {
    pub fn new(seed: u64) -> Self {
        let rng = Rng::with_seed(seed);
        Self {
            rng,
            token_count: 0,
        }
    }

    pub fn generate_token(&mut self) -> String {
        self.token_count += 1;
        format!("R{}Z", self.token_count - 1)
    }

    fn join_tokens(&mut self, count: usize, separator: &str) -> String {
        (0..count)
            .map(|_| self.generate_token() + separator)
            .collect()
    }

    fn generate_row(&mut self, row_kind: u8) -> Value {
        match row_kind {
            0 => json!(self.generate_token()),
            1 => json!({"a": self.generate_token(), "b": {"c": self.generate_token()}}),
            2 => json!([self.generate_token(), self.generate_token()]),
            _ => {
                json!({"a": self.generate_token(), "tags": [self.generate_token(), self.generate_token()]})
            }
        }
    }

    /// Generates rows or lines that each fit in a page, inside wrappers that contain no tokens.
    pub fn generate_pageable_value(&mut self) -> Value {
        let count = self.rng.usize(40..200);
        let row_kind = self.rng.u8(..4);
        let row = |this: &mut Self| this.generate_row(row_kind);
        let body = match self.rng.u8(..7) {
            0 | 1 => (0..count).map(|_| row(self)).collect(),
            2 => Value::Object(
                (0..count)
                    .map(|key| (format!("key{key}"), row(self)))
                    .collect(),
            ),
            3 => json!(self.join_tokens(count, " = 1;\n")),
            4 => json!(
                self.join_tokens(5, "\n")
                    + &self.join_tokens(count + 200, " ")
                    + "\n"
                    + &self.join_tokens(5, "\n")
            ),
            5 => {
                json!({"out": self.join_tokens(count, " is a line\n"), "err": self.join_tokens(30, " is a line\n")})
            }
            _ => {
                json!({"a": (0..count).map(|_| row(self)).collect::<Value>(), "b": (0..20).map(|_| row(self)).collect::<Value>()})
            }
        };
        (0..self.rng.u8(..3)).fold(body, |inner, _| match self.rng.u8(..3) {
            0 => json!({"data": inner, "next": "c"}),
            1 => json!({"ok": true, "x": inner}),
            _ => json!([{"in": inner}]),
        })
    }

    /// Generates a value of any shape, whose parts may be too large for a page.
    pub fn generate_arbitrary_value(&mut self, depth: usize) -> Value {
        let count = [1, 2, 3, 6, 25][self.rng.usize(..5)];
        let is_leaf = depth == 0 || self.token_count > 1500;
        match self.rng.u8(..if is_leaf { 8 } else { 20 }) {
            0..6 => json!(self.generate_token()),
            6 => json!(self.join_tokens(8 * count, " and more\n")),
            7 => json!(self.join_tokens(8 * count, " ")),
            8..14 => (0..count)
                .map(|_| self.generate_arbitrary_value(depth - 1))
                .collect(),
            _ => {
                let field = |key| (format!("k{key}"), self.generate_arbitrary_value(depth - 1));
                Value::Object((0..count).map(field).collect::<Map<_, _>>())
            }
        }
    }
}
