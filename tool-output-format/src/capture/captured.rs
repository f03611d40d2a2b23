//! The result of a capture.

use serde::Serialize;

use super::json_text::JsonLines;
use super::options::{CaptureOptions, StringMode};
use super::serializer::serialize_to_tape;
use super::{embedded_json, redaction, terminal};
use crate::Error;
use crate::paths::PathMatcher;
use crate::value::{Kind, Node, Tape, TapeView, release_tape};

/// An owned, immutable value without its secrets. It can be stored, sent to another thread and
/// formatted again. Its nodes serialize with their tags and gaps, so a subtree can be recaptured.
///
/// Its buffers may have unused capacity, which a clone does not.
#[derive(Clone, Debug)]
pub(crate) struct Captured(Box<Tape>);

impl Captured {
    /// Calls `value.serialize` exactly once.
    #[inline]
    pub fn from_value<T: Serialize + ?Sized>(
        value: &T,
        options: CaptureOptions<'_>,
    ) -> Result<Self, Error> {
        // Few values have a string that must change. Searching the whole text buffer afterwards,
        // instead of processing each string, saves 29% on typed rows.
        let processes_strings = options.redaction.has_redactors()
            || !options.fields.is_empty()
            || options.string_mode == StringMode::ParseAllJson;
        let captured = Self(serialize_to_tape(value, options, processes_strings)?);
        if processes_strings || !captured.needs_string_processing(options) {
            return Ok(captured);
        }
        captured.recapture(options)
    }

    /// Captures the same rows again, and processes their strings according to `options`.
    pub fn recapture(self, options: CaptureOptions<'_>) -> Result<Self, Error> {
        let options = CaptureOptions {
            row_skipping: None,
            ..options
        };
        let mut tape = serialize_to_tape(&self.view().root(), options, true)?;
        tape.has_exclusions |= self.0.has_exclusions;
        tape.unmatched_fields = self.0.unmatched_fields;
        Ok(Self(tape))
    }

    /// Returns false only if processing the strings with `options` would change none of them.
    fn needs_string_processing(&self, options: CaptureOptions<'_>) -> bool {
        let text = self.view().text;
        if options.redaction.has_excluded_paths() {
            let mut matcher = PathMatcher::new(options.redaction.get_excluded_paths());
            if redaction::may_contain_excluded(text, &mut matcher)
                || redaction::may_have_named_items(&self.0, &matcher)
            {
                return true;
            }
        }
        let bytes = text.as_bytes();
        if options.is_exact() || memchr::memchr3(terminal::ESCAPE, b'\r', b'{', bytes).is_none() {
            return false;
        }
        let has_controls = terminal::has_control_characters(text);
        self.has_string(|string| {
            (embedded_json::is_cheaper_as_data(string.bytes()) && string.id() > 0)
                || (has_controls && terminal::has_terminal_sequences(string.text()))
        })
    }

    /// Returns true if [`StringMode::ParseAllJson`] may parse one of the strings.
    pub fn may_contain_json(&self) -> bool {
        self.has_string(|string| {
            embedded_json::may_be_truncated_json(string.bytes(), string.id() == 0)
                && JsonLines::parse(string.text()).is_some()
        })
    }

    fn has_string(&self, predicate: impl Fn(Node<'_>) -> bool) -> bool {
        let view = self.view();
        let mut nodes = view.root().iter_subtree();
        nodes.any(|node| node.kind() == Kind::Text && predicate(node))
    }

    #[inline]
    pub fn view(&self) -> TapeView<'_> {
        self.0.view()
    }

    #[cfg(feature = "store")]
    pub fn count_allocated_bytes(&self) -> usize {
        self.0.count_allocated_bytes()
    }

    /// Returns true if `exclude` removed a value.
    pub fn has_exclusions(&self) -> bool {
        self.0.has_exclusions
    }

    /// Returns the paths of `fields` that matched nothing, provided that another path matched. A
    /// path into a null or an empty list counts as matched.
    pub fn get_unmatched_fields(&self) -> &[String] {
        &self.0.unmatched_fields
    }

    /// Drops the value, and keeps its buffers for this thread's next capture.
    #[inline]
    pub fn release_buffers(self) {
        release_tape(self.0);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::capture::RedactionPolicy;
    use crate::paths::PathSet;
    use crate::value::NodeTag;

    /// Describes every property of `node` that later stages can read.
    fn describe_node(node: Node<'_>) -> String {
        let key = (node.key(), node.has_synthetic_key());
        let shape = (node.kind(), node.tag(), node.len(), node.node_count());
        let text = node.kind().is_scalar().then(|| node.text());
        format!("{key:?} {shape:?} {text:?}")
    }

    fn describe_nodes(captured: &Captured) -> Vec<String> {
        captured
            .view()
            .root()
            .iter_subtree()
            .map(describe_node)
            .collect()
    }

    fn build_sample_values() -> Vec<Value> {
        let json = json!({"a": 1, "b": [2], "c": {"pw": 3}, "d": "\u{1b}[1mx", "e": null});
        let texts = [
            "",
            "a\r\nb",
            "\u{1b}[1mx",
            "1%\r2%\n",
            "{}",
            "it's 'pw': 1",
            &json.to_string(),
        ]
        .map(Value::from);
        let rows = texts.iter().map(|text| {
            let env = json!([{"name": "pw", "value": 1}, {"name": "n", "value": text}]);
            json!([{"id": 1, "user": {"mail": text, "pw": 2}, "env": env, "x": [[text], {}]}])
        });
        rows.chain(texts.clone()).chain([json]).collect()
    }

    #[test]
    fn fast_and_slow_paths_capture_the_same_nodes() {
        // A redactor forces the slow path for strings, and `*` forces it for fields.
        let mut slow = RedactionPolicy::default();
        let every_field = PathSet::parse_anchored(["*"]);
        slow.add_redactor(|text| text.into());
        for exclude in [&[][..], &["pw"], &["user.mail", "$.id"]] {
            let mut fast = RedactionPolicy::default();
            fast.add_paths(PathSet::parse_unanchored(exclude));
            let mut slow = slow.clone();
            slow.merge(&fast);
            for string_mode in [
                StringMode::Typed,
                StringMode::Exact,
                StringMode::Default,
                StringMode::ParseAllJson,
            ] {
                for value in build_sample_values() {
                    let capture = |fields, redaction| {
                        let options = CaptureOptions {
                            fields,
                            redaction,
                            string_mode,
                            ..CaptureOptions::EXACT
                        };
                        describe_nodes(&Captured::from_value(&value, options).unwrap())
                    };
                    let fields = if value.is_string() {
                        PathSet::NONE
                    } else {
                        &every_field
                    };
                    assert_eq!(capture(PathSet::NONE, &fast), capture(fields, &slow));
                }
            }
        }
    }

    #[test]
    fn unmatched_fields_lists_only_disproved_paths() {
        let mut rows = Vec::from_iter((0..40).map(|id| json!({"id": id, "tags": [], "a,b": 1})));
        rows[30]["user"] = json!({"name": "ab"});
        let cases: [(&[&str], &[&str]); 5] = [
            (&["id", "nmae", "user.nmae"], &["nmae", "user.nmae"]),
            (&["id, nmae"], &["nmae"]),
            (&["id", "*d", "user", "user.name", "a,b"], &[]),
            (&["id", "user.name"], &[]),
            (&["id", "tags.label"], &[]),
        ];
        for (paths, expected) in cases {
            let options = CaptureOptions {
                fields: &PathSet::parse_anchored(paths),
                row_skipping: Some(crate::capture::RowSkipping {
                    keep: crate::Keep::Head,
                    is_ranked: false,
                    offset: 0,
                    max_rows: 2,
                    capacity: None,
                    store_capacity_bytes: 0,
                }),
                ..CaptureOptions::EXACT
            };
            let captured = Captured::from_value(&rows, options).unwrap();
            assert_eq!(captured.get_unmatched_fields(), expected, "{paths:?}");
        }
    }

    #[test]
    fn reserved_capacity_is_close_to_node_count() {
        let all_json = CaptureOptions {
            string_mode: StringMode::ParseAllJson,
            ..CaptureOptions::EXACT
        };
        for len in [1100, 2100, 4200] {
            let row = |n: usize| json!({"id": 10_000 + n, "state": "open", "owner": "somebody"});
            let map: Value = (0..len).map(|n| (format!("k{n}"), row(n))).collect();
            let in_string = Value::from(Value::from_iter((0..len).map(row)).to_string());
            for value in [map, in_string] {
                // Empties the tape pool.
                let _pooled = Captured::from_value(&(), all_json);
                let tape = Captured::from_value(&value, all_json).unwrap().0;
                assert!(
                    tape.get_node_capacity() < tape.node_count() * 5 / 4,
                    "{len}"
                );
            }
        }
    }

    #[test]
    fn recapture_on_another_thread_preserves_tags() {
        let options = CaptureOptions {
            string_mode: StringMode::Default,
            ..CaptureOptions::EXACT
        };
        let original = Captured::from_value(&(build_sample_values(), c"\xff"), options).unwrap();
        let tags: Vec<NodeTag> = original
            .view()
            .root()
            .iter_subtree()
            .map(Node::tag)
            .collect();
        assert!(tags.contains(&NodeTag::Terminal) && tags.contains(&NodeTag::Bytes));
        assert!(
            original
                .view()
                .root()
                .iter_subtree()
                .any(Node::has_synthetic_key)
        );
        let recaptured = std::thread::scope(|scope| {
            scope
                .spawn(|| Captured::from_value(&original.view().root(), CaptureOptions::EXACT))
                .join()
        });
        assert_eq!(
            describe_nodes(&recaptured.unwrap().unwrap()),
            describe_nodes(&original)
        );
    }
}
