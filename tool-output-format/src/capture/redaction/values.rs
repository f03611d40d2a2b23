//! The extent of the value after an excluded name.

use std::ops::Range;

use super::fields::{Separator, TextField};
use super::line::{Line, find_extent};
use super::source_code::{CodeIndex, is_message};
use super::syntax::{
    QUOTES, ValueSpan, find_brackets_end, find_quoted_value, limit_lookahead, split_word,
    starts_with_digit,
};

/// `None` if the field has no value to hide.
pub(super) fn find_value(text: &str, field: &TextField, code: &CodeIndex<'_>) -> Option<ValueSpan> {
    let value = if is_message(text, field, code) {
        return None;
    } else if field.separator == Separator::Operator {
        find_literal(text, field.value_start, field.limit)?
    } else if starts_on_next_line(text, field) {
        ValueSpan::from_range(find_block(text, field)?)
    } else if let Some(body) = find_heredoc(text, field) {
        ValueSpan::from_range(body)
    } else if field.is_first && field.line.is_bullet() && field.separator == Separator::Colon {
        find_bullet_value(text, field)
    } else if has_expression(text, field, code) {
        find_literal_in_expression(text, field)?
    } else if let Some(literal) = find_whole_literal(text, field) {
        literal
    } else {
        let end = find_unquoted_end(text, field, skip_arguments(text, field));
        ValueSpan::from_range(field.value_start..end)
    };
    Some(value)
}

/// `a=b` is an expression only as an argument, or in an assignment to a member or a variable.
fn has_expression(text: &str, field: &TextField, code: &CodeIndex<'_>) -> bool {
    let is_code_syntax = match field.separator {
        Separator::Flag => false,
        Separator::Equals => {
            field.bracket.is_some()
                || text[..field.limit].ends_with(',')
                || text[field.name.clone()].starts_with("self.")
        }
        _ => true,
    };
    is_code_syntax && code.is_expression(field.value_start..field.limit)
}

/// A string in a constructor, or the default in `pin: str = "1"` or `a || "1"`.
fn find_literal_in_expression(text: &str, field: &TextField) -> Option<ValueSpan> {
    if let Some(literal) = find_literal(text, field.value_start, field.limit) {
        let content = &text[literal.content.clone()];
        // A long struct is hidden too, so that nested ones are not measured again.
        let is_long = limit_lookahead(content).len() < content.len();
        if literal.end > literal.content.end || is_long || content.contains(QUOTES) {
            return Some(literal);
        }
    }
    let own_value = field.peek_value(text).split(": ").next()?;
    let operators = [" = ", " || ", " ?? ", " or "].into_iter();
    // The second argument of `getenv("PIN", "1")` is a default too.
    let arguments = ["\", ", "', "]
        .into_iter()
        .filter(|_| own_value.contains("env"));
    let ends = operators
        .chain(arguments)
        .filter_map(|operator| Some(own_value.find(operator)? + operator.len()));
    find_literal(text, field.value_start + ends.min()?, field.limit)
}

/// Whether the rest of the line has at most a YAML tag, anchor, block indicator or comment.
fn starts_on_next_line(text: &str, field: &TextField) -> bool {
    let rest = field.peek_value(text);
    if rest.is_empty() {
        return true;
    }
    let is_header = |word: &str| match word.as_bytes() {
        [b'|' | b'>', rest @ ..] => {
            rest.len() <= 2 && rest.iter().all(|it| b"+-123456789".contains(it))
        }
        _ => false,
    };
    let is_property = |word: &str| word.starts_with(['!', '&']);
    let header = rest.split(" #").next().unwrap_or_default();
    // In HTML, the label of a preformatted text follows the name.
    let is_label = rest.starts_with('(') && rest.ends_with(')');
    let has_fence = || {
        field
            .line
            .find_next(text)
            .is_some_and(|it| it.get_text(text).starts_with("~~~"))
    };
    field.separator == Separator::Colon
        && (rest.starts_with("# ") && field.is_first && !field.line.is_bullet()
            || (is_label && has_fence())
            || (header.split(' ').any(is_header)
                && header.split(' ').all(|it| is_header(it) || is_property(it))))
}

/// The value on the lines below the name.
fn find_block(text: &str, field: &TextField) -> Option<Range<usize>> {
    let next = field.line.find_next(text)?;
    if field.separator == Separator::Flag {
        // An argument list in YAML.
        let is_value =
            field.line.is_bullet() && next.is_bullet() && !next.get_content(text).starts_with("--");
        return is_value.then_some(next.content_start..next.end);
    }
    // `if not password:` opens a block of source code.
    let has_indicator = field.value_start < field.limit;
    if field.limit < field.line.end || !(field.is_first || has_indicator) {
        return None;
    }
    match next.find_fence(text) {
        Some((_, content)) if field.line.is_bullet() || text[next.next_start..].len() > 1 => {
            Some(content)
        }
        _ if field.separator == Separator::Equals => None,
        _ => field.line.find_nested_block(text),
    }
}

/// The lines between `<<EOT` and `EOT`, as in shell and HCL.
fn find_heredoc(text: &str, field: &TextField) -> Option<Range<usize>> {
    let opening = limit_lookahead(&text[field.value_start..field.line.end]);
    let opening = opening
        .strip_prefix("$(cat ")
        .unwrap_or(opening)
        .strip_prefix("<<")?;
    let delimiter = opening.trim_matches(['-', '~', '\'', '"']);
    let is_name = !delimiter.is_empty() && delimiter.chars().all(|c| matches!(c, 'A'..='Z' | '_'));
    let lines = field.line.iter_following(text);
    is_name.then(|| find_extent(lines.take_while(|line| line.get_text(text) != delimiter)))?
}

/// The value of `- name: value` fills its line, and the lines under it may be its exceptions.
fn find_bullet_value(text: &str, field: &TextField) -> ValueSpan {
    let start = field.value_start;
    if let Some(block) = field.line.find_nested_block(text) {
        return ValueSpan::from_range(start..block.end);
    }
    let end = field.line.end;
    match text.as_bytes()[start..end] {
        [b'"', .., b'"'] | [b'\'', .., b'\''] => ValueSpan::new(start + 1..end - 1, end),
        _ => ValueSpan::from_range(start..end),
    }
}

/// A literal, unless it is only the start of an unquoted value such as `[a]b`.
fn find_whole_literal(text: &str, field: &TextField) -> Option<ValueSpan> {
    let start = field.value_start;
    if !text[start..].starts_with(['[', '{', '(']) {
        return find_literal(text, start, field.limit)
            .filter(|_| !starts_with_digit(&text[start..]));
    }
    let end = find_brackets_end(text, start, field.limit);
    let is_closed = text[end..].starts_with([',', ';']) && field.separator != Separator::Equals;
    if is_closed || end >= field.limit {
        return Some(ValueSpan::from_range(start..end));
    }
    Some(ValueSpan::from_range(
        start..find_unquoted_end(text, field, end),
    ))
}

/// A number or a string at `start`, also inside constructors such as `Some(..)`, or a struct.
fn find_literal(text: &str, start: usize, line_end: usize) -> Option<ValueSpan> {
    let mut offset = start;
    while offset - start < limit_lookahead(&text[start..]).len() {
        let value = limit_lookahead(&text[offset..]);
        let (word, rest) = split_word(value, "_:#@");
        let word_end = offset + word.len();
        let is_type = word.starts_with(|c: char| c.is_ascii_uppercase());
        let is_string_prefix =
            matches!(word, "" | "b" | "r" | "f" | "u" | "br" | "rb" | "r#" | "@");
        if rest.starts_with(QUOTES) && is_string_prefix {
            return Some(find_quoted_value(text, word_end));
        }
        if !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit()) {
            let is_whole = offset == start || rest.starts_with([')', ',']);
            return is_whole.then(|| ValueSpan::from_range(offset..word_end));
        }
        if (is_type && word.contains(char::is_lowercase) && rest.starts_with(" {"))
            || (offset > start && value.starts_with('['))
        {
            let opening = word_end + usize::from(is_type);
            let line_end = if opening < line_end {
                line_end
            } else {
                Line::find(text, opening).end
            };
            return Some(ValueSpan::from_range(
                offset..find_brackets_end(text, opening, line_end),
            ));
        }
        let arguments = rest.strip_prefix('(').filter(|_| is_type)?;
        offset += value.len() - arguments.trim_start().len();
    }
    None
}

/// The offset after the arguments of a value such as `date(1990, 1, 2)`, which contain delimiters.
fn skip_arguments(text: &str, field: &TextField) -> usize {
    let (callee, rest) = split_word(field.peek_value(text), "_.");
    if !rest.starts_with('(') || !rest.contains(')') {
        return field.value_start;
    }
    let opening = field.value_start + callee.len();
    find_brackets_end(&text[..field.limit], opening, field.limit).max(opening)
}

/// An unquoted value extends to the first delimiter from `start` on that its context implies.
fn find_unquoted_end(text: &str, field: &TextField, start: usize) -> usize {
    let rest = &text[start..field.limit];
    let context = FieldContext::detect(text, field);
    let mut offsets =
        rest.match_indices([' ', '\t', ',', ';', '&', '#', ')', ']', '}', '<', '>', '"']);
    if let Some((offset, _)) = offsets.find(|&(offset, _)| {
        context.is_end(&rest[offset..], field.bracket.is_some())
            && (offset > 0 || text[..start].ends_with([']', '}', ')', '=']))
    }) {
        return start + rest[..offset].trim_end().len();
    }
    if field.limit < field.line.end {
        return start + rest.trim_end().len();
    }
    let mut line = field.line;
    while field.is_first && line.get_text(text).ends_with('\\') {
        let Some(next) = line.find_next(text) else {
            break;
        };
        line = next;
    }
    // An indented `name: value` is a sibling, as in the right-aligned records of mysql.
    let is_before_field = field.line.find_next(text).is_some_and(|next| {
        let (name, rest) = split_word(next.get_text(text), "_-.");
        !name.is_empty() && (rest == ":" || rest.starts_with(": ") || rest.starts_with(" = "))
    });
    let can_fold = field.is_first
        && !is_before_field
        && !matches!(field.separator, Separator::Equals | Separator::Flag);
    let block = can_fold
        .then(|| field.line.find_nested_block(text))
        .flatten();
    block.map_or(line.end, |block| block.end.max(line.end))
}

/// What delimits the fields around an unquoted value.
#[derive(Clone, Copy, PartialEq)]
enum FieldContext {
    /// `?a=1&b=2`
    Query,
    /// `a=1; b=2`, as in a cookie or a connection string.
    Semicolons,
    /// `{a: 1, b: 2}`
    Brackets,
    /// `a=1 b=2`, as in logfmt or a command.
    Words,
    /// `a: 1, b: 2` in a sentence.
    Sentence,
    /// `a=1` at the start of a line, which more fields may follow.
    Assignment,
    /// `A=1` at the start of a line, whose value may contain any punctuation.
    Variable,
    /// `a: 1` or `a = 1` on a line of its own.
    Line,
}

impl FieldContext {
    fn detect(text: &str, field: &TextField) -> Self {
        let before = &text[..field.name.start];
        let is_tight = field.separator == Separator::Equals;
        let is_variable = !text[field.name.clone()].contains(char::is_lowercase);
        match field.separator {
            Separator::Flag if field.bracket.is_none() => Self::Words,
            _ if is_tight
                && (before.ends_with(['?', '&', '#']) || before.ends_with("&amp;"))
                && !field.is_first =>
            {
                Self::Query
            }
            _ if !field.is_first && (before.ends_with(';') || before.ends_with("; ")) => {
                Self::Semicolons
            }
            _ if is_tight
                && !field.is_first
                && before.ends_with(' ')
                && !before.ends_with(", ") =>
            {
                Self::Words
            }
            _ if field.bracket.is_some() || (!field.is_first && before.ends_with(',')) => {
                Self::Brackets
            }
            Separator::Equals if !field.is_first => Self::Words,
            Separator::Equals if is_variable => Self::Variable,
            Separator::Equals => Self::Assignment,
            _ if field.is_first => Self::Line,
            _ => Self::Sentence,
        }
    }

    /// Whether the value ends where `rest` starts.
    fn is_end(self, rest: &str, is_bracketed: bool) -> bool {
        let delimiter = rest.as_bytes()[0];
        let after = limit_lookahead(&rest[1..]);
        let ends_word = after.is_empty() || after.starts_with([' ', '\t']);
        let ends_item = ends_word || after.starts_with([',', ';', '.', ')', ']', '}', '|']);
        let is_comment = delimiter == b' ' && after.starts_with("# ");
        match (self, delimiter) {
            (Self::Query, b')' | b']' | b'}' | b'>' | b'"' | b',') => ends_item,
            (Self::Query, _) => matches!(delimiter, b' ' | b'\t' | b'&' | b'#' | b'<'),
            (Self::Semicolons, b';') | (Self::Words, b' ' | b'\t') => true,
            (Self::Semicolons, b' ') => starts_with_field(after, false),
            (Self::Brackets, b',') => ends_word || starts_with_field(after, true),
            (Self::Brackets, b')' | b']' | b'}') => ends_item,
            (Self::Brackets | Self::Sentence, b' ') => {
                is_comment || starts_with_field(after, false)
            }
            (Self::Sentence, b',' | b';') => {
                after.is_empty() || starts_with_field(after.trim_start(), true)
            }
            (Self::Words | Self::Assignment, b',' | b';' | b'&') => {
                (ends_word && (self == Self::Words || delimiter == b';') && delimiter != b'&')
                    || starts_with_field(after.trim_start(), false)
                    || (delimiter == b';' && starts_with_field(&after.replacen(' ', "", 1), false))
            }
            (Self::Words, b')' | b']' | b'}') => ends_item && is_bracketed,
            (Self::Words | Self::Sentence, b'<') => after.starts_with('/'),
            (Self::Assignment | Self::Variable, b' ') => {
                is_comment
                    || starts_with_field(after, false)
                    || after == "\\"
                    || after.starts_with("&& ")
                    || after.starts_with("./")
            }
            (Self::Variable, b';') => ends_word && !after.is_empty(),
            (Self::Line, b' ') => {
                is_comment
                    || after
                        .strip_prefix("  ")
                        .is_some_and(|it| starts_with_field(it, true))
            }
            (Self::Line, b';' | b',') => after.is_empty(),
            _ => false,
        }
    }
}

/// Whether `text` starts with `name=value`, or with `name: ` if `allows_colon`.
fn starts_with_field(text: &str, allows_colon: bool) -> bool {
    let (name, rest) = split_word(text, "_-.[]%");
    // Base64 ends in `=`.
    let is_assignment = rest
        .strip_prefix('=')
        .is_some_and(|it| !it.is_empty() && !it.starts_with('='));
    !name.is_empty() && (is_assignment || (allows_colon && rest.starts_with(':')))
}
