//! The `Serializer` that writes to a tape.
//!
//! [`CaptureState`] holds the state of one capture and appends scalars. [`NodeSerializer`] is
//! passed to each value's `serialize`, and delegates lists and objects to a [`Compound`].

use std::borrow::Cow;
use std::fmt::{Display, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::ser::{Error as _, Serialize, SerializeMap, Serializer};

use super::compound::Compound;
use super::filter::{FieldFilter, FilterScope};
use super::json_text::{JsonLines, JsonText};
use super::options::{CaptureOptions, StringMode};
use super::private_types::{
    EMBEDDED_JSON_TYPE, GAP_TYPE, NUMBER_TYPE, REPORT_TYPE, StringRole, TAG_TYPES,
};
use super::text_projection::{MixedText, contains_selected_records};
use super::{embedded_json, number};
use crate::text::find_json_blocks;
use crate::value::{KeyId, Kind, MAX_DEPTH, NodeTag, ReportPart, Tape, acquire_tape};
use crate::{Error, ErrorKind};

/// Serializes `value` once. Unless `processes_strings` is set, strings are stored unchanged.
#[inline]
pub(super) fn serialize_to_tape<T: Serialize + ?Sized>(
    value: &T,
    options: CaptureOptions<'_>,
    processes_strings: bool,
) -> Result<Box<Tape>, Error> {
    let mut tape = acquire_tape();
    let mut state = CaptureState::new(&mut tape, options, processes_strings);
    match state.push_value(value).and_then(|()| state.finish()) {
        Ok(()) => Ok(tape),
        Err(error) if options.has_filters() => Err(error
            .remove_input_excerpt()
            .map_message(|text| options.redaction.sanitize_text(text))),
        Err(error) => Err(error),
    }
}

pub(super) struct CaptureState<'a> {
    pub tape: &'a mut Tape,
    pub options: CaptureOptions<'a>,
    pub filter: FieldFilter<'a>,
    /// True if an option may drop or rename a field.
    pub is_filtered: bool,
    processes_strings: bool,
    /// True if there are redactors, except while the count of a gap is serialized.
    redacts_numbers: bool,
    /// True inside a prose part of a report, which is never parsed as JSON.
    is_in_prose: bool,
    /// The key of the next node.
    pub key: KeyId,
    /// The scope of the next node.
    pub scope: FilterScope,
    pub string_role: StringRole,
    /// A stack of the scopes that enclose the open enum variants.
    pub variant_scopes: Vec<FilterScope>,
    /// The number of open containers.
    pub depth: usize,
    /// The number of open `Some`s and newtypes, which can form a cycle without any container.
    wrapper_depth: usize,
}

impl<'a> CaptureState<'a> {
    #[inline]
    fn new(tape: &'a mut Tape, options: CaptureOptions<'a>, processes_strings: bool) -> Self {
        let filter = FieldFilter::new(options.fields, options.redaction);
        Self {
            tape,
            options,
            is_filtered: options.has_filters(),
            processes_strings,
            redacts_numbers: options.redaction.has_redactors(),
            is_in_prose: false,
            key: KeyId::default(),
            scope: filter.get_root_scope(),
            filter,
            string_role: StringRole::Text,
            variant_scopes: Vec::new(),
            depth: 0,
            wrapper_depth: 0,
        }
    }

    #[inline]
    fn finish(&mut self) -> Result<(), Error> {
        self.check_size()?;
        if self.depth != 0 || self.tape.node_count() == 0 {
            let message = "its Serialize implementation ignored an error";
            return Err(Error::custom(message));
        }
        debug_assert_eq!(self.tape.view().root().node_count(), self.tape.node_count());
        self.filter.remove_named_values(self.tape);
        if self.processes_strings {
            self.filter.hide_list_items(self.tape);
            self.tape.unmatched_fields = self.filter.list_unmatched_fields();
        }
        self.filter.validate_paths()
    }

    #[inline(always)]
    pub fn leave_container(&mut self) -> Result<(), Error> {
        self.depth -= 1;
        self.check_size()
    }

    #[inline(always)]
    fn check_size(&self) -> Result<(), Error> {
        if self.tape.exceeds_size_limit() {
            let message = "the result contains more than 4 GiB of text or 268 million values";
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn push_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        value.serialize(NodeSerializer::<false>(self))
    }

    #[inline(always)]
    fn push_scalar(&mut self, kind: Kind, text: &str) -> Result<(), Error> {
        self.tape.push_scalar(kind, self.key, text);
        Ok(())
    }

    fn push_tagged_text(&mut self, text: &str, tag: NodeTag) -> Result<(), Error> {
        self.tape.push_scalar(Kind::Text, self.key, text);
        self.tape.set_tag(self.tape.node_count() - 1, tag);
        Ok(())
    }

    /// If a redactor changes `digits`, appends the result as a string and returns true.
    #[cold]
    fn try_push_redacted_number(&mut self, digits: &str) -> bool {
        let Cow::Owned(redacted) = self.options.redaction.apply_redactors(digits) else {
            return false;
        };
        self.tape.push_scalar(Kind::Text, self.key, &redacted);
        true
    }

    #[inline(always)]
    fn push_decimal(&mut self, digits: &str) -> Result<(), Error> {
        if self.redacts_numbers && self.try_push_redacted_number(digits) {
            return Ok(());
        }
        if let Some(precision) = self.options.precision
            && let Some(rounded) = number::round_decimal(digits, precision)
        {
            return self.push_scalar(Kind::Number, &rounded);
        }
        self.push_scalar(Kind::Number, digits)
    }

    #[inline]
    fn push_float<F: zmij::Float + Into<f64> + Copy>(&mut self, value: F) -> Result<(), Error> {
        if value.into().is_finite() {
            self.push_decimal(zmij::Buffer::new().format_finite(value))
        } else {
            self.push_scalar(Kind::Number, number::format_non_finite(value.into()))
        }
    }

    #[inline(always)]
    fn push_string(&mut self, text: &str) -> Result<(), Error> {
        if self.string_role == StringRole::Text && !self.processes_strings {
            self.push_scalar(Kind::Text, text)
        } else {
            self.push_string_slow(text)
        }
    }

    #[inline(never)]
    fn push_string_slow(&mut self, text: &str) -> Result<(), Error> {
        match std::mem::replace(&mut self.string_role, StringRole::Text) {
            StringRole::Number if number::is_numeric_literal(text) => self.push_decimal(text),
            StringRole::Json => self.push_value(&JsonText(text)),
            _ if self.processes_strings => self.push_processed_string(text),
            _ => self.push_scalar(Kind::Text, text),
        }
    }

    /// Appends `text` without its secrets and terminal sequences, as a string or as parsed JSON.
    fn push_processed_string(&mut self, text: &str) -> Result<(), Error> {
        let is_exact = self.options.is_exact();
        let (text, tag) = self.options.redaction.redact_and_emulate(text, is_exact);
        let sanitized = self.filter.hide_excluded_in_text(self.scope, &text);
        let may_parse = !is_exact && !self.is_in_prose;
        if may_parse
            && (sanitized.is_some() || self.should_parse_json(text.as_bytes()))
            && let Some(json) = JsonLines::parse(&text)
        {
            if self.options.row_skipping.is_none() {
                self.tape.reserve_for_json(&text);
            }
            if self.try_push_embedded_json(&json) {
                return Ok(());
            }
        }
        let text = sanitized.as_deref().unwrap_or(&text);
        if may_parse && self.scope.is_projected() && self.try_push_projected_text(text)? {
            return Ok(());
        }
        self.push_tagged_text(text, tag)
    }

    fn should_parse_json(&self, text: &[u8]) -> bool {
        let is_root = self.depth == 0;
        self.scope.is_projected()
            || (!is_root && embedded_json::is_cheaper_as_data(text))
            || (self.options.string_mode == StringMode::ParseAllJson
                && embedded_json::may_be_truncated_json(text, is_root))
    }

    /// Applies `fields` to the JSON blocks in `text`. Returns false if `text` must stay a string.
    #[cold]
    fn try_push_projected_text(&mut self, text: &str) -> Result<bool, Error> {
        let blocks = find_json_blocks(text);
        if self.depth > 0 {
            let lines = Vec::from_iter(blocks.into_iter().map(|block| &text[block])).join("\n");
            let json = JsonLines::parse(&lines);
            return Ok(json.is_some_and(|json| self.try_push_embedded_json(&json)));
        }
        let checkpoint = self.tape.create_checkpoint();
        let json_bytes: usize = blocks.iter().map(|block| block.len()).sum();
        if json_bytes > 0 {
            self.push_value(&MixedText::split(text, &blocks))?;
            // A document may quote JSON that is unrelated to `fields`.
            if self.filter.has_match || json_bytes * 2 > text.len() {
                return Ok(true);
            }
            self.tape.rewind(checkpoint);
            self.filter.clear_unselected_paths();
            self.key = KeyId::default();
        }
        if contains_selected_records(text, &|name| self.filter.is_selected(name)) {
            let paths = self.options.fields.get_source_text();
            let message =
                format!("fields ({paths}) cannot be applied to records that are not valid JSON");
            return Err(Error::new(ErrorKind::UnknownFields, message));
        }
        Ok(false)
    }

    /// Returns false, with the state restored, if `json` cannot be captured.
    fn try_push_embedded_json(&mut self, json: &JsonLines<'_>) -> bool {
        let checkpoint = self.tape.create_checkpoint();
        let variant_count = self.variant_scopes.len();
        let Self {
            key, scope, depth, ..
        } = *self;
        if self.push_embedded_json(json).is_ok() {
            return true;
        }
        self.tape.rewind(checkpoint);
        self.variant_scopes.truncate(variant_count);
        self.key = key;
        self.scope = scope;
        self.depth = depth;
        self.string_role = StringRole::Text;
        false
    }

    /// Appends `json`, which was parsed from a string. As the root, it needs no synthetic key.
    fn push_embedded_json<T: Serialize + ?Sized>(&mut self, json: &T) -> Result<(), Error> {
        if self.depth == 0 {
            self.push_value(json)
        } else {
            Compound::push_embedded_json(self, json)
        }
    }

    fn push_bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let is_typed = self.options.string_mode == StringMode::Typed;
        if !is_typed && let Ok(text) = simdutf8::basic::from_utf8(bytes) {
            return self.push_string(text);
        }
        // Base64 does not protect a secret, so each valid UTF-8 run is sanitized first.
        let mut sanitized = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            let text = self.options.redaction.sanitize_text(chunk.valid());
            sanitized.extend_from_slice(text.as_bytes());
            sanitized.extend_from_slice(chunk.invalid());
        }
        if is_typed {
            NodeSerializer::<false>(self).collect_seq(sanitized)
        } else {
            self.push_tagged_text(&STANDARD.encode(sanitized), NodeTag::Bytes)
        }
    }

    /// Appends the inner `value` of a newtype struct whose `name` starts with `$`.
    #[cold]
    fn push_private_newtype<T: Serialize + ?Sized>(
        &mut self,
        name: &str,
        value: &T,
    ) -> Result<(), Error> {
        if name == EMBEDDED_JSON_TYPE {
            return self.push_embedded_json(value);
        }
        let checkpoint = self.tape.create_checkpoint();
        let index = checkpoint.node_count;
        let redacts_numbers = self.redacts_numbers;
        self.redacts_numbers &= name != GAP_TYPE;
        let result = NodeSerializer::<false>(self).serialize_inner(value);
        self.redacts_numbers = redacts_numbers;
        result?;
        if name == GAP_TYPE
            && let Some(digits) = self.tape.get_scalar(index, Kind::Number)
            && let Ok(omitted_count) = digits.parse()
        {
            self.tape.rewind(checkpoint);
            self.tape.push_gap(omitted_count);
        } else if let Some(&(tag, _)) = TAG_TYPES.iter().find(|(_, candidate)| *candidate == name)
            && let Some(kind) = self.tape.get_kind(index)
            // A string that was parsed as JSON loses its tag.
            && (kind == Kind::Text || tag == NodeTag::Numbered)
        {
            self.tape.set_tag(index, tag);
        }
        Ok(())
    }

    /// The `key` of a report part bypasses the filter, since it is not a step of any path.
    fn push_report_part<T: Serialize + ?Sized>(
        &mut self,
        key: &str,
        value: &T,
    ) -> Result<(), Error> {
        self.key = self.tape.keys.intern(key);
        self.is_in_prose = ReportPart::from_key(key).is_prose();
        let result = NodeSerializer::<false>(self).serialize_inner(value);
        self.is_in_prose = false;
        result
    }
}

/// Serializes one value, or one map key if `IS_KEY` is set.
pub(super) struct NodeSerializer<'c, 'a, const IS_KEY: bool>(pub &'c mut CaptureState<'a>);

impl<const IS_KEY: bool> NodeSerializer<'_, '_, IS_KEY> {
    #[inline]
    fn serialize_inner<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        if self.0.wrapper_depth > 4 * MAX_DEPTH {
            return Err(Error::depth_limit_exceeded(MAX_DEPTH));
        }
        self.0.wrapper_depth += 1;
        let result = value.serialize(NodeSerializer::<IS_KEY>(self.0));
        self.0.wrapper_depth -= 1;
        result
    }

    /// A formatted key is appended as a node, so it is never interpreted as a private field.
    fn serialize_formatted(self, text: &str) -> Result<(), Error> {
        if IS_KEY {
            self.0.push_scalar(Kind::Text, text)
        } else {
            self.0.push_string(text)
        }
    }
}

#[inline]
fn get_exact_len(items: &impl Iterator) -> Option<usize> {
    let (min_len, max_len) = items.size_hint();
    max_len.filter(|&max_len| max_len == min_len)
}

/// serde does not report whether a map is ordered, so the type's name is the only evidence.
fn is_hash_map<T>() -> bool {
    let path = std::any::type_name::<T>().split('<').next();
    path.is_some_and(|path| path.ends_with("::HashMap"))
}

macro_rules! serialize_integers {
    ($($method:ident($type:ty))*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<(), Error> {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(value);
            // A key is redacted later, as a string.
            if !IS_KEY && self.0.redacts_numbers && self.0.try_push_redacted_number(digits) {
                return Ok(());
            }
            self.0.push_scalar(Kind::Number, digits)
        }
    )*};
}

impl<'c, 'a, const IS_KEY: bool> Serializer for NodeSerializer<'c, 'a, IS_KEY> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Compound<'c, 'a>;
    type SerializeTuple = Compound<'c, 'a>;
    type SerializeTupleStruct = Compound<'c, 'a>;
    type SerializeTupleVariant = Compound<'c, 'a>;
    type SerializeMap = Compound<'c, 'a>;
    type SerializeStruct = Compound<'c, 'a>;
    type SerializeStructVariant = Compound<'c, 'a>;

    serialize_integers! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
    }

    #[inline]
    fn serialize_bool(self, value: bool) -> Result<(), Error> {
        if value {
            self.0.push_scalar(Kind::Bool, "true")
        } else {
            self.0.push_scalar(Kind::Bool, "false")
        }
    }

    #[inline]
    fn serialize_f32(self, value: f32) -> Result<(), Error> {
        self.0.push_float(value)
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Result<(), Error> {
        self.0.push_float(value)
    }

    fn serialize_char(self, value: char) -> Result<(), Error> {
        self.serialize_formatted(value.encode_utf8(&mut [0; 4]))
    }

    #[inline(always)]
    fn serialize_str(self, text: &str) -> Result<(), Error> {
        let state = self.0;
        if IS_KEY {
            state.key = state.tape.keys.intern(text);
            Ok(())
        } else {
            state.push_string(text)
        }
    }

    fn collect_str<T: Display + ?Sized>(self, value: &T) -> Result<(), Error> {
        // The default implementation panics if `Display` fails.
        let mut text = String::new();
        write!(text, "{value}").map_err(|_| Error::custom("a Display implementation failed"))?;
        self.serialize_formatted(&text)
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<(), Error> {
        self.0.push_bytes(bytes)
    }

    #[inline]
    fn serialize_none(self) -> Result<(), Error> {
        self.0.push_scalar(Kind::Null, "null")
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        self.serialize_inner(value)
    }

    #[inline]
    fn serialize_unit(self) -> Result<(), Error> {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<(), Error> {
        self.serialize_none()
    }

    #[inline]
    fn serialize_unit_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
    ) -> Result<(), Error> {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        if name == NUMBER_TYPE {
            self.0.string_role = StringRole::Number;
        } else if name.starts_with('$') && !IS_KEY {
            return self.0.push_private_newtype(name, value);
        }
        self.serialize_inner(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<(), Error> {
        if name == REPORT_TYPE {
            return self.0.push_report_part(variant, value);
        }
        let mut object = Compound::open(self.0, Kind::Object, None)?;
        object.push_field(variant, value)?;
        object.close()
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Result<Compound<'c, 'a>, Error> {
        Compound::open(self.0, Kind::List, len)
    }

    #[inline]
    fn collect_seq<I>(self, items: I) -> Result<(), Error>
    where
        I: IntoIterator<Item: Serialize>,
    {
        let items = items.into_iter();
        self.serialize_seq(get_exact_len(&items))?
            .collect_items(items)
    }

    #[inline]
    fn serialize_tuple(self, len: usize) -> Result<Compound<'c, 'a>, Error> {
        self.serialize_seq(Some(len))
    }

    fn serialize_tuple_struct(
        self,
        name: &'static str,
        len: usize,
    ) -> Result<Compound<'c, 'a>, Error> {
        if name == REPORT_TYPE {
            Compound::open_report(self.0)
        } else {
            self.serialize_seq(Some(len))
        }
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Compound<'c, 'a>, Error> {
        Compound::open_variant(self.0, variant, Kind::List, Some(len))
    }

    #[inline]
    fn serialize_map(self, len: Option<usize>) -> Result<Compound<'c, 'a>, Error> {
        Compound::open(self.0, Kind::Object, len)
    }

    fn collect_map<K, V, I>(self, entries: I) -> Result<(), Error>
    where
        K: Serialize,
        V: Serialize,
        I: IntoIterator<Item = (K, V)>,
    {
        let mut entries = entries.into_iter();
        let len = get_exact_len(&entries);
        let mut sorted = Vec::new();
        // The pages of separate calls must agree on the order.
        if self.0.options.row_skipping.is_some() && is_hash_map::<I>() {
            sorted.extend(&mut entries);
            sorted.sort_by_cached_key(|(key, _)| serde_json::to_string(key).ok());
        }
        let mut map = self.serialize_map(len)?;
        for (key, value) in sorted.into_iter().chain(entries) {
            map.serialize_entry(&key, &value)?;
        }
        map.end()
    }

    #[inline]
    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Compound<'c, 'a>, Error> {
        Compound::open_struct(self.0, name)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Compound<'c, 'a>, Error> {
        Compound::open_variant(self.0, variant, Kind::Object, None)
    }

    fn is_human_readable(&self) -> bool {
        !matches!(self.0.string_role, StringRole::Number)
    }
}
