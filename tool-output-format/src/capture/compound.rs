//! Serializes the children of a list or an object.
//!
//! A child to which no option can apply takes the fast path, which appends and counts it. The slow
//! path consults the filter or the row skipper, and counts the children when the container closes.
//!
//! The fast path, here and in `serializer`, is `inline(always)`, so that a derived `serialize`
//! compiles to one function with constant field names.

use serde::ser::{self, Serialize};

use super::filter::{FilterDecision, FilterScope};
use super::options::CaptureOptions;
use super::private_types::StringRole;
use super::row_skipping::{MAX_SHORT_LIST_ITEMS, RowSkipper, RowSkipping};
use super::serializer::{CaptureState, NodeSerializer, serialize_to_tape};
use super::{embedded_json, named_values, redaction};
use crate::schema::shapes::{PairRole, is_column_names_key};
use crate::value::{
    KeyFilterClass, KeyId, KeyPrediction, Kind, MAX_DEPTH, Node, NodeId, NodeTag, release_tape,
};
use crate::{Error, ErrorKind};

/// The size of a long container is estimated from this fraction of its children.
const SAMPLE_DIVISOR: usize = 15;
/// Fewer entries may be the fields of a record, whose sizes are unrelated.
const MIN_SAMPLE_ENTRIES: usize = 32;

/// An open list or object. Between its children, `state.scope` is the scope of this container.
pub(super) struct Compound<'c, 'a> {
    state: &'c mut CaptureState<'a>,
    /// The index of the container on the tape.
    index: usize,
    key: KeyId,
    /// The prediction for the next key of the enclosing object.
    outer_prediction: KeyPrediction,
    declared_len: Option<usize>,
    /// A child that fails is not counted, since the caller may ignore the error and continue.
    child_count: usize,
    /// While `child_count` is below this, it is exact, and items take the fast path.
    fast_path_limit: usize,
    fast_path_keys: FastPathKeys,
    kind: CompoundKind,
    has_reserved: bool,
    skipper: Option<Box<RowSkipper>>,
}

/// The keys of an object that take the fast path.
#[derive(Clone, Copy, PartialEq)]
enum FastPathKeys {
    All,
    /// Those of the class [`KeyFilterClass::Included`].
    Included,
    None,
}

#[derive(Clone, Copy, PartialEq)]
enum CompoundKind {
    Plain,
    /// A struct whose name starts with `$`, which may represent a scalar.
    PrivateStruct,
    Report,
    /// The only field of an object, keyed by the variant's name. Both containers close together.
    Variant {
        is_included: bool,
    },
}

impl<'c, 'a> Compound<'c, 'a> {
    #[inline(always)]
    pub fn open(
        state: &'c mut CaptureState<'a>,
        kind: Kind,
        declared_len: Option<usize>,
    ) -> Result<Self, Error> {
        if state.depth >= MAX_DEPTH {
            return Err(Error::depth_limit_exceeded(MAX_DEPTH));
        }
        state.depth += 1;
        state.string_role = StringRole::Text;
        let key = state.key;
        let scope = state.scope;
        let index = state.tape.open_container(kind, key);
        let outer_prediction = state.tape.keys.prediction;
        if kind == Kind::Object {
            state.tape.keys.enter_object(key);
        }
        let fast_path_keys = if !state.is_filtered {
            FastPathKeys::All
        } else if scope.is_neutral() {
            FastPathKeys::Included
        } else {
            FastPathKeys::None
        };
        let fast_path_limit = if scope.is_projected() {
            0
        } else if kind == Kind::List && state.options.row_skipping.is_some() {
            MAX_SHORT_LIST_ITEMS
        } else {
            usize::MAX
        };
        Ok(Self {
            state,
            index,
            key,
            outer_prediction,
            declared_len,
            child_count: 0,
            fast_path_limit,
            fast_path_keys,
            kind: CompoundKind::Plain,
            has_reserved: false,
            skipper: None,
        })
    }

    /// Every kind other than `Plain` takes the slow path.
    #[inline]
    fn with_kind(mut self, kind: CompoundKind) -> Self {
        self.kind = kind;
        self.fast_path_keys = FastPathKeys::None;
        self.fast_path_limit = 0;
        self
    }

    #[inline(always)]
    pub fn open_struct(state: &'c mut CaptureState<'a>, name: &str) -> Result<Self, Error> {
        let object = Self::open(state, Kind::Object, None)?;
        Ok(if name.starts_with('$') {
            object.with_kind(CompoundKind::PrivateStruct)
        } else {
            object
        })
    }

    pub fn open_report(state: &'c mut CaptureState<'a>) -> Result<Self, Error> {
        let report = Self::open(state, Kind::Object, None)?;
        report.state.tape.set_tag(report.index, NodeTag::Report);
        Ok(report.with_kind(CompoundKind::Report))
    }

    pub fn open_variant(
        state: &'c mut CaptureState<'a>,
        variant: &str,
        kind: Kind,
        declared_len: Option<usize>,
    ) -> Result<Self, Error> {
        let mut outer = Self::open(state, Kind::Object, None)?;
        let key = outer.state.tape.keys.intern(variant);
        let decision = outer.filter_field(key);
        let state = outer.state;
        state.variant_scopes.push(state.scope);
        state.key = key;
        if let FilterDecision::Included(stored_key, scope) = decision {
            state.key = stored_key;
            state.scope = scope;
        }
        let mut inner = Self::open(state, kind, declared_len)?;
        inner.outer_prediction = outer.outer_prediction;
        let is_included = matches!(decision, FilterDecision::Included(..));
        Ok(inner.with_kind(CompoundKind::Variant { is_included }))
    }

    /// Appends `json`, which was parsed from a string, as the only field of an object.
    pub fn push_embedded_json<T: Serialize + ?Sized>(
        state: &'c mut CaptureState<'a>,
        json: &T,
    ) -> Result<(), Error> {
        let mut object = Self::open(state, Kind::Object, None)?;
        let scope = object.state.scope;
        let keys = &mut object.state.tape.keys;
        let key = keys.intern_synthetic(embedded_json::KEY);
        object.state.key = keys.intern_ranked(key, scope.rank);
        object.push_scoped_child(scope, json)?;
        object.close()
    }

    /// Appends `items` and closes the list. Skipped items are counted without being serialized.
    #[inline]
    pub fn collect_items(mut self, mut items: impl Iterator<Item: Serialize>) -> Result<(), Error> {
        let expected_count = self.get_expected_child_count();
        while let Some(item) = items.next() {
            self.push_item(&item)?;
            self.reserve_after_sample(expected_count);
            if self.skipper.is_some() && !self.skip_items(&mut items) {
                break;
            }
        }
        self.close()
    }

    /// Returns the number of children that will be captured, if it is known and large.
    #[inline]
    fn get_expected_child_count(&self) -> Option<usize> {
        let len = self.declared_len.filter(|&len| len > SAMPLE_DIVISOR)?;
        match self.state.options.row_skipping {
            Some(skipping) if self.is_list() => skipping.get_captured_prefix_len(len),
            _ => Some(len),
        }
    }

    /// Grows the tape once, by extrapolating the first children to `expected_count`. Compared with
    /// doubling, that saves over 90% of the page faults on 20,000 rows.
    #[inline]
    fn reserve_after_sample(&mut self, expected_count: Option<usize>) {
        // A dropped child leaves `child_count` unchanged, hence `has_reserved`.
        if let Some(count) = expected_count
            && self.child_count == count.div_ceil(SAMPLE_DIVISOR)
            && !self.has_reserved
        {
            self.has_reserved = true;
            let skipping = self.state.options.row_skipping;
            let max_bytes = skipping.map_or(usize::MAX, RowSkipping::get_max_captured_bytes);
            let factor = count.div_ceil(self.child_count);
            let tape = &mut *self.state.tape;
            tape.reserve_from_sample(self.index, factor, max_bytes);
        }
    }

    /// Advances `items` to the next item to capture. Returns false if there is none.
    fn skip_items(&mut self, items: &mut impl Iterator) -> bool {
        let is_searching = self.is_searching_for_fields();
        let Some(skipper) = self.skipper.as_mut().filter(|_| !is_searching) else {
            return true;
        };
        let skippable_count = skipper.count_skippable_items();
        skipper.record_skipped(match (skippable_count, self.declared_len) {
            (Some(count), _) => items.take(count).count(),
            (None, Some(len)) => len.saturating_sub(skipper.get_next_index()),
            (None, None) => items.count(),
        });
        skippable_count.is_some()
    }

    /// While a path of `fields` is unmatched, every row must be serialized, since it may match.
    fn is_searching_for_fields(&self) -> bool {
        self.state.scope.is_projected() && self.state.filter.has_unmatched_fields()
    }

    #[inline(always)]
    fn push_item<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.state.key = self.key;
        if self.child_count < self.fast_path_limit {
            self.push_child(value)
        } else {
            self.push_item_slow(value)
        }
    }

    #[inline(never)]
    fn push_item_slow<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        if self.kind == (CompoundKind::Variant { is_included: false }) {
            return Ok(());
        }
        let mut scope = self.state.scope;
        scope.is_in_later_item |= self.child_count > 0 && self.kind != CompoundKind::Report;
        if self.accept_next_item() {
            self.push_scoped_child(scope, value)?;
        } else if self.is_searching_for_fields() {
            let checkpoint = self.state.tape.create_checkpoint();
            self.push_scoped_child(scope, value)?;
            self.state.tape.rewind(checkpoint);
        }
        Ok(())
    }

    /// Returns true if the next item must be captured. Starts row skipping as soon as it applies.
    fn accept_next_item(&mut self) -> bool {
        let tape = &mut *self.state.tape;
        let options = &self.state.options;
        if self.skipper.is_none()
            && self.child_count >= MAX_SHORT_LIST_ITEMS
            && self.kind != CompoundKind::Report
            && let Some(skipping) = options.row_skipping
            && tape.count_used_bytes() > skipping.store_capacity_bytes
            && !(options.redaction.has_excluded_paths()
                && redaction::may_be_arguments(tape, self.index))
        {
            let is_root = self.state.depth == 1;
            let skipper =
                RowSkipper::new(skipping, self.declared_len, self.child_count, is_root, tape);
            self.skipper = Some(Box::new(skipper));
        }
        let skipper = self.skipper.as_mut();
        skipper.is_none_or(|skipper| skipper.accept_next_item(tape))
    }

    #[inline(always)]
    pub fn push_field<T: Serialize + ?Sized>(
        &mut self,
        name: &str,
        value: &T,
    ) -> Result<(), Error> {
        self.state.key = self.state.tape.keys.intern(name);
        self.push_field_value(value)
    }

    /// Appends `value` under `state.key`.
    #[inline(always)]
    fn push_field_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        let key = self.state.key;
        if self.fast_path_keys == FastPathKeys::All || self.is_included_unchanged(key) {
            self.push_child(value)
        } else {
            self.push_field_slow(key, value)
        }
    }

    #[inline(always)]
    fn is_included_unchanged(&mut self, key: KeyId) -> bool {
        let keys = &mut self.state.tape.keys;
        // The first comparison avoids a call for a key that is already classified.
        self.fast_path_keys == FastPathKeys::Included
            && (keys.get_filter_class(key) == KeyFilterClass::Included
                || self.state.filter.get_key_class(keys, key) == KeyFilterClass::Included)
    }

    #[inline(always)]
    fn push_child<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.state.push_value(value)?;
        self.child_count += 1;
        Ok(())
    }

    /// `cold` lets the compiler inline number formatting into the fast path.
    #[cold]
    fn push_field_slow<T: Serialize + ?Sized>(
        &mut self,
        key: KeyId,
        value: &T,
    ) -> Result<(), Error> {
        if self.kind == (CompoundKind::Variant { is_included: false }) {
            return Ok(());
        }
        if self.kind == CompoundKind::PrivateStruct
            && let Some(role) = StringRole::from_private_field(self.get_key_name(key))
        {
            return self.push_private_value(role, value);
        }
        let decision = self.filter_field(key);
        if self.may_drop_names(key, decision) {
            self.push_with_placeholders(key, decision, value)
        } else {
            self.push_if_included(decision, value)
        }
    }

    fn filter_field(&mut self, key: KeyId) -> FilterDecision {
        let state = &mut *self.state;
        let keys = &mut state.tape.keys;
        let decision = state.filter.filter_field(keys, state.scope, key);
        state.tape.has_exclusions |= matches!(decision, FilterDecision::Excluded);
        decision
    }

    fn push_if_included<T: Serialize + ?Sized>(
        &mut self,
        decision: FilterDecision,
        value: &T,
    ) -> Result<(), Error> {
        let FilterDecision::Included(key, scope) = decision else {
            return Ok(());
        };
        self.state.key = key;
        self.push_scoped_child(scope, value)
    }

    /// Appends `value` with its own `scope`, and removes it again if `fields` selects nothing in
    /// it.
    fn push_scoped_child<T: Serialize + ?Sized>(
        &mut self,
        scope: FilterScope,
        value: &T,
    ) -> Result<(), Error> {
        let checkpoint = self.state.tape.create_checkpoint();
        let outer_scope = std::mem::replace(&mut self.state.scope, scope);
        let result = self.push_child(value);
        self.state.scope = outer_scope;
        result?;
        if scope.is_projected() && self.is_unselected(checkpoint.node_count, scope) {
            self.state.tape.rewind(checkpoint);
            if self.is_list() {
                // An empty object preserves the indexes of the later items.
                self.state.tape.open_container(Kind::Object, self.key);
            }
        }
        Ok(())
    }

    /// Returns true if the paths of `fields` that lead into the child at `index` select nothing.
    /// A null or an empty list cannot disprove them, so it is recorded as a match.
    fn is_unselected(&mut self, index: usize, scope: FilterScope) -> bool {
        if index == self.state.tape.node_count() {
            return false;
        }
        let is_report = self.kind == CompoundKind::Report;
        let is_field = !self.is_list() && !is_report;
        let is_top_level = !is_field && (is_report || self.state.depth == 1);
        let view = self.state.tape.view();
        let child = view.node(index as NodeId);
        match child.kind() {
            Kind::Bool | Kind::Number | Kind::Text => !is_top_level,
            Kind::Object => is_field && child.is_blank(),
            _ => {
                if is_field && child.is_blank() {
                    self.state.filter.record_blank_value(scope);
                }
                false
            }
        }
    }

    fn is_list(&self) -> bool {
        self.state.tape.get_kind(self.index) == Some(Kind::List)
    }

    fn get_key_name(&self, key: KeyId) -> &str {
        self.state.tape.keys.get_name(key).as_str()
    }

    /// Returns true if `decision` may drop a name that `exclude` needs: of a pair, or of a column.
    fn may_drop_names(&self, key: KeyId, decision: FilterDecision) -> bool {
        let state = &*self.state;
        if !state.options.redaction.has_excluded_paths() {
            return false;
        }
        match decision {
            FilterDecision::Included(_, scope) => scope.is_projected() && self.is_name_key(key),
            // Any other excluded field, such as `api_key`, is never serialized.
            FilterDecision::Excluded => {
                PairRole::from_bare_key(self.get_key_name(key)) == Some(PairRole::Name)
            }
            // Items have the same shape, so later ones are searched only after a header was found.
            FilterDecision::NotSelected => {
                !state.scope.is_in_later_item
                    || state.filter.has_unselected_header
                    || self.is_name_key(key)
            }
        }
    }

    fn is_name_key(&self, key: KeyId) -> bool {
        let name = self.get_key_name(key);
        PairRole::from_key(name) == Some(PairRole::Name) || is_column_names_key(name)
    }

    /// Captures `value` on a separate tape, to append placeholders for its names before filtering
    /// it.
    #[cold]
    fn push_with_placeholders<T: Serialize + ?Sized>(
        &mut self,
        key: KeyId,
        decision: FilterDecision,
        value: &T,
    ) -> Result<(), Error> {
        let is_included = matches!(decision, FilterDecision::Included(..));
        let is_name_key = self.is_name_key(key);
        let options = CaptureOptions {
            row_skipping: (!is_name_key).then_some(RowSkipping::HEADER_SEARCH),
            ..CaptureOptions::EXACT
        };
        let tape = match serialize_to_tape(value, options, false) {
            Ok(tape) => tape,
            Err(error) if is_included || (is_name_key && error.kind() == ErrorKind::Limit) => {
                return Err(error);
            }
            // The error message of a dropped field could reveal its value.
            Err(_) => return Ok(()),
        };
        let view = tape.view();
        self.push_placeholders(key, view.root(), is_included);
        let result = self.push_if_included(decision, &view.root());
        release_tape(tape);
        result
    }

    /// The nested headers of an included `value` get their placeholders when it is filtered.
    fn push_placeholders(&mut self, key: KeyId, value: Node<'_>, is_included: bool) {
        let is_header_key = is_column_names_key(self.get_key_name(key));
        let role = PairRole::from_key(self.get_key_name(key));
        let tape = &mut *self.state.tape;
        let filter = &mut self.state.filter;
        let node_count = tape.node_count();
        if value.kind() == Kind::List && is_header_key {
            named_values::push_header_placeholder(tape, value);
        } else if value.kind() == Kind::Text && role == Some(PairRole::Name) {
            if filter.is_excluded(self.state.scope, value.text()) {
                named_values::push_name_placeholder(tape, value.text());
            }
        } else if !is_included {
            for header in named_values::find_nested_headers(value) {
                filter.has_unselected_header = true;
                named_values::push_header_placeholder(tape, header);
            }
        }
        if tape.node_count() > node_count {
            filter.may_have_named_values = true;
            self.fast_path_limit = 0;
        }
    }

    /// Appends the `value` of a private field. As the only field, it replaces its struct. Under
    /// `flatten` or an internal tag, it is merged with the other fields.
    #[inline(never)]
    fn push_private_value<T: Serialize + ?Sized>(
        &mut self,
        role: StringRole,
        value: &T,
    ) -> Result<(), Error> {
        // The value may add any number of children.
        self.fast_path_limit = 0;
        let state = &mut *self.state;
        let checkpoint = state.tape.create_checkpoint();
        let index = checkpoint.node_count;
        let is_only_field = self.kind == CompoundKind::PrivateStruct && index == self.index + 1;
        state.string_role = role;
        state.key = self.key;
        state.depth -= usize::from(is_only_field);
        let result = state.push_value(value);
        state.depth += usize::from(is_only_field);
        state.string_role = StringRole::Text;
        result?;
        match state.tape.get_kind(index) {
            None => {}
            Some(_) if is_only_field => state.tape.unwrap_container(self.index),
            Some(Kind::Object) => state.tape.unwrap_container(index),
            Some(_) => {
                let key = state.tape.keys.intern("value");
                match self.filter_field(key) {
                    FilterDecision::Included(key, _) => self.state.tape.set_key(index, key),
                    _ => self.state.tape.rewind(checkpoint),
                }
            }
        }
        Ok(())
    }

    /// Interns a map's `key` as `state.key`. Returns the role of its value if it is a private
    /// field.
    #[inline(always)]
    fn intern_map_key<T: Serialize + ?Sized>(
        &mut self,
        key: &T,
    ) -> Result<Option<StringRole>, Error> {
        let checkpoint = self.state.tape.create_checkpoint();
        if self.fast_path_keys == FastPathKeys::None {
            self.serialize_key_unscoped(key)?;
        } else {
            key.serialize(NodeSerializer::<true>(self.state))?;
        }
        // A string is interned directly. Any other key has been appended as a node.
        if self.state.tape.node_count() > checkpoint.node_count {
            let name = self.format_key_node(checkpoint.node_count)?;
            self.state.tape.rewind(checkpoint);
            self.state.key = self.state.tape.keys.intern(&name);
        } else if self.state.tape.keys.has_private_name && self.declared_len.is_none() {
            // Only `flatten` passes a private field to a map, and it declares no length.
            let name = self.get_key_name(self.state.key);
            return Ok(StringRole::from_private_field(name));
        }
        Ok(None)
    }

    /// `fields` must not apply to a `key` that is itself a struct.
    #[cold]
    fn serialize_key_unscoped<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        let scope = std::mem::take(&mut self.state.scope);
        let result = key.serialize(NodeSerializer::<true>(self.state));
        self.state.scope = scope;
        result
    }

    #[cold]
    fn format_key_node(&self, index: usize) -> Result<String, Error> {
        let view = self.state.tape.view();
        let node = view.node(index as NodeId);
        if node.kind().is_scalar() {
            Ok(node.text().to_owned())
        } else {
            serde_json::to_string(&node).map_err(ser::Error::custom)
        }
    }

    #[inline(always)]
    pub fn close(self) -> Result<(), Error> {
        if self.child_count >= self.fast_path_limit {
            return self.close_slow();
        }
        let tape = &mut *self.state.tape;
        tape.close_container(self.index, self.child_count);
        tape.keys.prediction = self.outer_prediction;
        self.state.leave_container()
    }

    #[inline(never)]
    fn close_slow(mut self) -> Result<(), Error> {
        let tape = &mut *self.state.tape;
        if let Some(skipper) = &mut self.skipper {
            skipper.flush_gap(tape);
        }
        // A private value may have replaced the container with a scalar.
        let node_kind = tape.get_kind(self.index);
        if node_kind.is_some_and(Kind::has_children) {
            tape.close_container(self.index, tape.count_children(self.index));
        }
        tape.keys.prediction = self.outer_prediction;
        let is_record = node_kind == Some(Kind::Object) && self.kind != CompoundKind::Report;
        if is_record && self.state.scope.is_projected() {
            tape.sort_fields(self.index);
        }
        if let CompoundKind::Variant { is_included } = self.kind {
            if !is_included {
                tape.remove_siblings(self.index, 1);
            }
            tape.close_container(self.index - 1, usize::from(is_included));
            self.state.depth -= 1;
            self.state.scope = self.state.variant_scopes.pop().unwrap_or_default();
        }
        self.state.leave_container()
    }
}

macro_rules! impl_compound_traits {
    ($($trait:ident::$method:ident($($name:ident)?) => $target:ident;)*) => {$(
        impl ser::$trait for Compound<'_, '_> {
            type Ok = ();
            type Error = Error;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<(), Error> {
                self.$target($($name,)? value)
            }

            #[inline(always)]
            fn end(self) -> Result<(), Error> {
                self.close()
            }
        }
    )*};
}

impl_compound_traits! {
    SerializeSeq::serialize_element() => push_item;
    SerializeTuple::serialize_element() => push_item;
    SerializeTupleStruct::serialize_field() => push_item;
    SerializeTupleVariant::serialize_field() => push_item;
    SerializeStruct::serialize_field(name) => push_field;
    SerializeStructVariant::serialize_field(name) => push_field;
}

impl ser::SerializeMap for Compound<'_, '_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.state.string_role = self.intern_map_key(key)?.unwrap_or(StringRole::Text);
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        match self.state.string_role {
            StringRole::Text => self.push_field_value(value),
            role => self.push_private_value(role, value),
        }
    }

    #[inline(always)]
    fn serialize_entry<K, V>(&mut self, key: &K, value: &V) -> Result<(), Error>
    where
        K: Serialize + ?Sized,
        V: Serialize + ?Sized,
    {
        if self.child_count >= MIN_SAMPLE_ENTRIES {
            self.reserve_after_sample(self.get_expected_child_count());
        }
        match self.intern_map_key(key)? {
            None => self.push_field_value(value),
            Some(role) => self.push_private_value(role, value),
        }
    }

    #[inline(always)]
    fn end(self) -> Result<(), Error> {
        self.close()
    }
}
