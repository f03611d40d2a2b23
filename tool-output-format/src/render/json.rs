//! Formats a value as indented JSON, preserving its exact digits and duplicate keys.

use super::quote::{push_data_literal, push_literal, push_truncated_literal};
use super::scan::{self, CONTROL, ESCAPE, MAYBE_INVISIBLE};
use crate::layout::format_truncated_text;
use crate::notation;
use crate::value::{Kind, Node, NodeTag, Span};

pub(super) fn format_pretty(value: Node<'_>) -> String {
    let mut out = String::with_capacity(value.estimate_inline_bytes() + 8 * value.node_count());
    push_value(&mut out, value, 0);
    out
}

fn push_value(out: &mut String, node: Node<'_>, depth: usize) {
    match node.kind() {
        // JSON has no NaN or infinity, so they are written as strings.
        Kind::Number if node.bytes().last().is_some_and(u8::is_ascii_alphabetic) => {
            push_literal(out, node.text(), false)
        }
        Kind::Null | Kind::Bool | Kind::Number => out.push_str(node.text()),
        Kind::Text => push_string(out, node.span()),
        Kind::TruncatedText if node.tag() == NodeTag::Bytes => {
            push_literal(out, &format_truncated_text(node), false)
        }
        Kind::TruncatedText => push_truncated_literal(out, node, false),
        Kind::Gap => push_literal(out, &notation::format_item_gap(node.gap_count()), false),
        Kind::List | Kind::Object => push_container(out, node, depth),
    }
}

fn push_container(out: &mut String, node: Node<'_>, depth: usize) {
    let is_object = node.kind() == Kind::Object;
    // The truncation notice counts the omitted rows of a top-level list, so it needs no gap item.
    let is_included = |child: &Node<'_>| child.kind() != Kind::Gap || depth > 0 || is_object;
    out.push(if is_object { '{' } else { '[' });
    for (index, child) in node.children().filter(is_included).enumerate() {
        if index > 0 {
            out.push(',');
        }
        start_line(out, depth + 1);
        if is_object {
            match child.kind() {
                Kind::Gap => push_literal(out, notation::ELLIPSIS, false),
                _ if child.has_synthetic_key() => out.extend(["\"(", child.key(), ")\""]),
                _ => push_string(out, child.key_span()),
            }
            out.push_str(": ");
        }
        push_value(out, child, depth + 1);
    }
    if node.len() > 0 {
        start_line(out, depth);
    }
    out.push(if is_object { '}' } else { ']' });
}

#[inline]
fn start_line(out: &mut String, depth: usize) {
    out.push('\n');
    (0..depth).for_each(|_| out.push_str("  "));
}

/// The fast path for a string without escapes saves 25% of `format_json`.
fn push_string(out: &mut String, text: Span<'_>) {
    if scan::contains_none::<{ CONTROL | MAYBE_INVISIBLE | ESCAPE }>(text, |_| true) {
        out.push('"');
        out.push_str(text.as_str());
        out.push('"');
    } else {
        push_data_literal(out, text.as_str(), false);
    }
}
