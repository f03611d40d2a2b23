//! Scores each field by how likely a reader is to need it.
//!
//! A field starts with the base score of its key's role. It is penalized for each sign that it says
//! less: it is deep, sparse, long, a duplicate, or not the first of its role.

use foldhash::HashSet;

use super::increments::INITIAL_CHARS;
use crate::schema::collections::Collections;
use crate::schema::fields::{Field, FieldId, FieldTree, ROOT_FIELD, ValueStatistics};
use crate::schema::key_names::Role;
use crate::schema::scalars::{Blob, is_indivisible, is_url, starts_with_date};
use crate::schema::shapes::PairRole;
use crate::value::{Kind, Node};

pub(super) type Score = i32;

/// The score of a cursor, a total or a field that reports a failure. These are omitted last.
pub(super) const ESSENTIAL_SCORE: Score = 200;
/// A field with a lower score is noise to most readers.
pub(super) const MIN_USEFUL_SCORE: Score = 20;
/// The score of a field that is blank everywhere.
const BLANK_SCORE: Score = -100;

/// For each level of nesting, each doubling of length, and each word before the key's last.
const DEPTH_PENALTY: Score = 22;
const LENGTH_PENALTY: Score = 9;
const QUALIFIER_PENALTY: Score = 10;
/// The id of something that a record only refers to tells a reader nothing.
const FOREIGN_ID_PENALTY: Score = 40;
/// A list inside a row needs a table of its own.
const NESTED_LIST_PENALTY: Score = 12;
/// For each earlier nested object that has a field of the same role.
const NESTED_REPEAT_PENALTY: Score = 4;
/// It is scaled by the fraction of rows in which the field is blank.
pub(super) const SPARSE_PENALTY: Score = 40;
const DUPLICATE_PENALTY: Score = 70;
const CONSTANT_PENALTY: Score = 12;
const FIRST_FIELD_BONUS: Score = 16;
/// A number with decimals was measured, whatever its key is.
const MEASUREMENT_BONUS: Score = 22;

fn get_base_score(role: Role) -> Score {
    match role {
        Role::Id | Role::Name => 100,
        Role::State | Role::HttpStatus | Role::ExitStatus | Role::Success | Role::Error => 90,
        Role::Body | Role::Person => 84,
        Role::Time | Role::Amount => 76,
        Role::Kind => 64,
        Role::Wrapper | Role::Other => 44,
        Role::Technical => -10,
    }
}

/// The penalty for each earlier field with `role` in the same object.
fn get_repeat_penalty(role: Role, max_bytes: usize) -> Score {
    match role {
        // A short second id is the one that people use.
        Role::Id if max_bytes <= 8 => 10,
        Role::Id => 45,
        Role::Time => 30,
        Role::Name | Role::Body => 20,
        Role::Wrapper | Role::Other | Role::Technical => 0,
        _ => 10,
    }
}

fn get_qualifier_penalty(field: &Field<'_>) -> Score {
    QUALIFIER_PENALTY * field.qualifier_count.min(3) as Score
}

/// Returns the score of each field. A field without values has that of its best descendant.
pub(super) fn score_fields(fields: &FieldTree<'_>, collections: &Collections<'_>) -> Vec<Score> {
    let scorer = FieldScorer {
        fields,
        collections,
        owners: find_owners(fields),
    };
    let populated = (0..fields.all.len()).filter(|&id| fields.all[id].values.populated_count > 0);
    let mut scores = penalize_repeats(fields, populated.map(|id| scorer.score_field(id)).collect());
    equalize_pairs(fields, &mut scores);
    for (id, field) in fields.all.iter().enumerate() {
        if field.values.count > 0 && scorer.is_essential(id) {
            scores[id] = ESSENTIAL_SCORE;
        }
    }
    for id in (1..scores.len()).rev() {
        let parent = fields.all[id].parent;
        if fields.all[parent].values.populated_count == 0 {
            scores[parent] = scores[parent].max(scores[id]);
        }
    }
    scores
}

/// The score of a field before it is compared with the others.
struct ScoredField {
    id: FieldId,
    score: Score,
    role: Role,
    owner: Owner,
}

/// The object that a field describes.
#[derive(Clone, Copy)]
struct Owner {
    field: FieldId,
    depth_penalty: Score,
}

/// Returns, for each field, the owner of its children.
fn find_owners(fields: &FieldTree<'_>) -> Vec<Owner> {
    let mut subtree_bytes: Vec<usize> = fields
        .all
        .iter()
        .map(|field| field.values.total_bytes)
        .collect();
    for id in (1..fields.all.len()).rev() {
        subtree_bytes[fields.all[id].parent] += subtree_bytes[id];
    }
    let mut owners = vec![
        Owner {
            field: ROOT_FIELD,
            depth_penalty: 0
        };
        fields.all.len()
    ];
    for (id, field) in fields.all.iter().enumerate().skip(1) {
        // The one large member of a small record is what the record is about.
        let is_dominant = fields.all[field.parent].children.len() <= 6
            && 5 * subtree_bytes[id] >= 4 * subtree_bytes[field.parent];
        let outer = owners[field.parent];
        let build_owner = |penalty| Owner {
            field: id,
            depth_penalty: outer.depth_penalty + penalty,
        };
        owners[id] = match field.role {
            _ if fields.is_collection(id) => Owner {
                field: id,
                depth_penalty: 0,
            },
            Role::Wrapper => outer,
            _ if is_dominant || fields.is_report_part(id) => build_owner(0),
            Role::Technical => build_owner(3 * DEPTH_PENALTY),
            _ => build_owner(
                DEPTH_PENALTY
                    + get_qualifier_penalty(field) / 2
                    + NESTED_LIST_PENALTY * Score::from(field.max_item_count > 1),
            ),
        };
    }
    owners
}

/// Returns the score of each field, after the penalties for repeating a better field's values or role.
fn penalize_repeats(fields: &FieldTree<'_>, mut scored_fields: Vec<ScoredField>) -> Vec<Score> {
    scored_fields.sort_by_key(|field| -field.score);
    let mut scores = vec![BLANK_SCORE; fields.all.len()];
    // The fields of each role so far: in each object, and in all nested objects.
    let mut owner_role_counts = vec![[0; Role::COUNT]; fields.all.len()];
    let mut nested_role_counts = [0; Role::COUNT];
    let mut seen_hashes =
        HashSet::with_capacity_and_hasher(scored_fields.len(), Default::default());
    for ScoredField {
        id,
        score,
        role,
        owner,
    } in scored_fields
    {
        let Field {
            values, collection, ..
        } = &fields.all[id];
        // Short values, such as `true` or `0`, are equal by chance.
        let is_distinctive = values.total_bytes > 4 * values.populated_count + 4
            || (values.is_varying && values.populated_count > 8);
        scores[id] = if is_distinctive && !seen_hashes.insert((*collection, values.hash)) {
            score - DUPLICATE_PENALTY
        } else if values.has_failure {
            ESSENTIAL_SCORE
        } else {
            let mut penalty = post_increment(&mut owner_role_counts[owner.field][role as usize])
                * get_repeat_penalty(role, values.max_bytes);
            if owner.depth_penalty > 0 {
                penalty +=
                    post_increment(&mut nested_role_counts[role as usize]) * NESTED_REPEAT_PENALTY;
            }
            // However often it repeats, a known role scores nearly as high as an unknown one.
            score
                - penalty
                    .min(get_base_score(role) - get_base_score(Role::Other) + 10)
                    .max(0)
        };
    }
    scores
}

fn post_increment(count: &mut u8) -> Score {
    Score::from(std::mem::replace(count, count.saturating_add(1)))
}

/// The two fields of a `{name, value}` pair are useless alone, so they get one score.
fn equalize_pairs(fields: &FieldTree<'_>, scores: &mut [Score]) {
    for pair in fields
        .all
        .iter()
        .filter(|field| field.is_repeated && field.children.len() == 2)
    {
        let find_child = |role| {
            pair.children
                .iter()
                .copied()
                .find(|&id| PairRole::from_bare_key(fields.all[id].node.key()) == Some(role))
        };
        let Some((name, value)) = find_child(PairRole::Name).zip(find_child(PairRole::Value))
        else {
            continue;
        };
        let score =
            scores[name].clamp(MIN_USEFUL_SCORE, get_base_score(Role::Kind) - DEPTH_PENALTY);
        for &id in [name, value].iter().chain(&fields.all[value].children) {
            if scores[id] != ESSENTIAL_SCORE {
                scores[id] = score;
            }
        }
    }
}

struct FieldScorer<'s, 'a> {
    fields: &'s FieldTree<'a>,
    collections: &'s Collections<'a>,
    owners: Vec<Owner>,
}

impl FieldScorer<'_, '_> {
    /// The field `id` must be populated.
    fn score_field(&self, id: FieldId) -> ScoredField {
        let Field {
            values, collection, ..
        } = &self.fields.all[id];
        let naming_field = &self.fields.all[self.find_naming_field(id)];
        let owner = self.owners[if self.fields.is_collection(id) {
            id
        } else {
            naming_field.parent
        }];
        let role = refine_role(naming_field.role, values);
        let row_count = collection.map_or(1, |index| self.collections.all[index].node.len());
        let blank_fraction =
            row_count.saturating_sub(values.populated_count) as f64 / row_count as f64;
        let is_constant =
            row_count > 2 && !values.is_varying && values.populated_count >= row_count;
        let is_decimal =
            |value: Node<'_>| value.kind() == Kind::Number && value.bytes().contains(&b'.');
        let bonus = match role {
            Role::Other => {
                self.get_position_bonus(id)
                    + MEASUREMENT_BONUS
                        * Score::from(values.is_varying && values.first.is_some_and(is_decimal))
            }
            _ => 0,
        };
        let penalty = owner.depth_penalty
            + get_qualifier_penalty(naming_field)
            + get_length_penalty(role, values)
            + FOREIGN_ID_PENALTY * Score::from(role == Role::Id && owner.depth_penalty > 0)
            + CONSTANT_PENALTY * Score::from(is_constant)
            + (f64::from(SPARSE_PENALTY) * blank_fraction) as Score;
        let score = get_base_score(role) + bonus - penalty;
        ScoredField {
            id,
            score,
            role,
            owner,
        }
    }

    /// An author puts the important fields first, unless the keys were sorted.
    fn get_position_bonus(&self, id: FieldId) -> Score {
        let siblings = &self.fields.all[self.fields.all[id].parent].children;
        let index = siblings.iter().take(3).position(|&sibling| sibling == id);
        let keys = siblings
            .iter()
            .take(8)
            .map(|&sibling| self.fields.all[sibling].node.key());
        index
            .filter(|_| !keys.is_sorted())
            .map_or(0, |index| FIRST_FIELD_BONUS >> index)
    }

    /// Finds the field whose key gives the role of `id`: `status.name` is a state, not a name.
    fn find_naming_field(&self, id: FieldId) -> FieldId {
        let mut naming_id = id;
        for parent in self.fields.iter_ancestors(id).skip(1) {
            let Field {
                role,
                qualifier_count,
                ..
            } = self.fields.all[naming_id];
            let parent_role = self.fields.all[parent].role;
            let is_named_by_parent = match (role, parent_role) {
                (Role::Wrapper, _) => naming_id == id,
                (Role::Id, Role::Id)
                | (Role::Name, Role::Person | Role::Name)
                | (Role::Body, Role::Name | Role::Body) => true,
                (Role::Name, _) => {
                    qualifier_count == 0 && (parent_role.is_state() || parent_role == Role::Kind)
                }
                _ => role.is_state() && parent_role.is_state(),
            };
            if !is_named_by_parent {
                break;
            }
            naming_id = parent;
        }
        naming_id
    }

    fn is_essential(&self, id: FieldId) -> bool {
        self.fields.is_collection(id)
            || self.fields.is_report_part(id)
            || self.is_cursor_or_total(id)
            || self
                .fields
                .iter_ancestors(id)
                .any(|id| self.collections.is_header(self.fields.all[id].node))
    }

    /// These are beside the rows or above them, or in an object that is.
    fn is_cursor_or_total(&self, id: FieldId) -> bool {
        let field = &self.fields.all[id];
        let parent = &self.fields.all[field.parent];
        let has_list = self
            .collections
            .all
            .iter()
            .any(|collection| collection.unit.is_list());
        if field.collection.is_some() || field.is_repeated || !has_list {
            return false;
        }
        if self.contains_rows(parent) {
            field.is_pagination
                || (field.role == Role::Other && field.values.first.is_some_and(is_opaque_token))
        } else {
            (field.is_pagination || parent.is_pagination)
                && self.contains_rows(&self.fields.all[parent.parent])
        }
    }

    fn contains_rows(&self, field: &Field<'_>) -> bool {
        self.collections
            .all
            .iter()
            .any(|collection| field.node.contains(collection.node.id()))
    }
}

/// Whether `value` is a long word, which beside the rows is likely to be a cursor.
fn is_opaque_token(value: Node<'_>) -> bool {
    value.text_len() >= 32
        && !value.text().contains([' ', ':', '\n'])
        && Blob::detect(value).is_none()
}

fn get_length_penalty(role: Role, values: &ValueStatistics<'_>) -> Score {
    let mut average_bytes = values.total_bytes / values.populated_count;
    // A longer string is shortened, so its length costs nothing more.
    if average_bytes > INITIAL_CHARS && !values.first.is_some_and(is_indivisible) {
        average_bytes = INITIAL_CHARS;
    }
    // A name or a body says more as it grows, unlike an id or a code.
    let free_bytes = if matches!(role, Role::Name | Role::Body) {
        32
    } else {
        10
    };
    LENGTH_PENALTY * (average_bytes / free_bytes).checked_ilog2().unwrap_or(0) as Score
}

/// Corrects the `role` that a key suggests by the field's first value.
fn refine_role(role: Role, values: &ValueStatistics<'_>) -> Role {
    let Some(value) = values.first else {
        return role;
    };
    let count_digits = || {
        value
            .bytes()
            .iter()
            .filter(|byte| byte.is_ascii_digit())
            .count()
    };
    match value.kind() {
        Kind::Text if is_url(value.text()) => Role::Technical,
        Kind::Text if role == Role::Other && starts_with_date(value.bytes()) => Role::Time,
        // A small number is a duration, and not a timestamp.
        Kind::Number if role == Role::Time && count_digits() < 9 => Role::Amount,
        Kind::Bool if !role.is_state() => Role::Other,
        _ if role.is_state() && count_digits() > 4 => Role::Other,
        _ => role,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::schema::tests::with_root;
    use crate::truncate::{Budget, window::RowWindow};

    /// The paths of the leaf fields of `value`, by descending score.
    fn rank_paths(value: &Value) -> Vec<String> {
        with_root(value, |root| {
            let budget = Budget::default();
            let window = RowWindow::new(root, &budget);
            let fields = window.infer_fields(usize::MAX, usize::MAX);
            let scores = score_fields(&fields, &window.collections);
            let mut ids =
                Vec::from_iter((1..scores.len()).filter(|&id| fields.all[id].children.is_empty()));
            ids.sort_by_key(|&id| -scores[id]);
            let format_path =
                |id| Vec::from_iter(fields.get_path(id).into_iter().map(Node::key)).join(".");
            ids.into_iter().map(format_path).collect()
        })
    }

    #[test]
    fn names_and_states_precede_links_duplicates_and_blanks() {
        let build_row = |id: usize| {
            let title = format!("Ticket number {id}");
            json!({
                "link": format!("https://example.com/{id}"), "closed_by": null, "title": title,
                "x_title": title, "status": {"name": (["open", "held"][id % 2])}, "weight": id,
            })
        };
        let expected = [
            "title",
            "status.name",
            "weight",
            "x_title",
            "link",
            "closed_by",
        ];
        assert_eq!(rank_paths(&(0..9).map(build_row).collect()), expected);
    }

    #[test]
    fn cursor_and_failure_precede_all_other_fields() {
        let rows = Vec::from_iter((0..9).map(|id| json!({"id": id, "a": {"b": {"ok": id != 4}}})));
        let value = json!({"items": rows, "next": "https://example.com/2"});
        assert_eq!(rank_paths(&value), ["a.b.ok", "next", "id"]);
    }
}
