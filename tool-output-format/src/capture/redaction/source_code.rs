//! Tells the expressions of source code, and the words of a message, from a value. Each test needs
//! positive evidence, so a value in doubt is hidden.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashSet;

use super::fields::{Separator, TextField};
use super::line::Line;
use super::line_prefix::strip_any_prefix;
use super::syntax::{limit_lookahead, split_word};
use crate::schema::key_names::split_label_words;

/// Text up to this far from a statement is source code too.
const MAX_STATEMENT_DISTANCE_BYTES: usize = 2048;
/// A shorter word with a digit is more likely a name such as `utf8` or `u128`.
const MIN_GENERATED_BYTES: usize = 6;

#[rustfmt::skip]
const KEYWORDS: [&str; 32] = [
    "let", "const", "var", "val", "pub", "pub(crate)", "public", "private", "readonly", "static", "final", "fn", "def", "func",
    "function", "async", "await", "class", "struct", "enum", "impl", "interface", "type", "use", "import", "return", "raise",
    "assert", "if", "elif", "for", "while",
];
#[rustfmt::skip]
const TYPE_NAMES: [&str; 11] = [
    "str", "string", "String", "bytes", "int", "bool", "boolean", "number", "any", "Option", "Optional",
];
const BUILTINS: [&str; 5] = ["self", "true", "false", "True", "False"];
/// These start a fence, a shell prompt, the next file, or an INI section.
const BOUNDARIES: [&str; 6] = ["```", "~~~", "$ ", "==> ", "diff ", "["];
/// A message such as `password: must not be empty` starts with one of these.
#[rustfmt::skip]
const MESSAGE_STARTS: [&str; 16] = [
    "too", "must", "is", "not", "no", "should", "cannot", "does", "expected", "to", "or", "and", "option", "options", "flag", "argument",
];
/// A message such as `invalid password: length below minimum` has one of these before the name.
pub(super) const ERROR_ADJECTIVES: [&str; 5] =
    ["invalid", "incorrect", "wrong", "missing", "expired"];

/// The parts of a text that are source code.
pub(super) struct CodeIndex<'t> {
    text: &'t str,
    /// Found on first use, since most texts have no excluded name with an unquoted value.
    regions: OnceCell<CodeRegions>,
}

#[derive(Default)]
struct CodeRegions {
    /// In ascending order of both ends.
    ranges: Vec<Range<usize>>,
    /// The words of all statements, and the declared names.
    identifiers: HashSet<String>,
}

impl CodeRegions {
    fn find(text: &str) -> Self {
        let mut regions = Self::default();
        let mut identifiers = HashSet::default();
        let mut block_start = 0;
        for line in Line::iter_all(text) {
            let content = strip_any_prefix(&text[line.start..line.end]);
            let statement = content.trim_start_matches([' ', '\t', '+', '-', '/', '!', '>', '}']);
            if BOUNDARIES.iter().any(|it| content.starts_with(it)) {
                block_start = line.start;
                if let Some(last) = regions.ranges.last_mut() {
                    last.end = last.end.min(line.start);
                }
            } else if is_statement(statement) {
                let start = line.start.saturating_sub(MAX_STATEMENT_DISTANCE_BYTES);
                let start = start.max(block_start);
                let previous = regions.ranges.pop_if(|last| last.end >= start);
                let start = previous.map_or(start, |range| range.start);
                let end = line.end + MAX_STATEMENT_DISTANCE_BYTES;
                regions.ranges.push(start..end);
                let words = statement.split(|c: char| !c.is_alphanumeric() && c != '_');
                identifiers.extend(words);
            }
        }
        if !regions.ranges.is_empty() {
            // Parameters, imports and the targets of assignments start their lines.
            let words = Line::iter_all(text).map(|line| split_word(line.get_text(text), "_"));
            let declarations = words.filter(|(_, rest)| {
                rest.starts_with([',', '='])
                    || (rest.starts_with(':') && rest.ends_with(','))
                    || rest.starts_with(" = ")
            });
            identifiers.extend(declarations.map(|(word, _)| word));
        }
        regions.identifiers = identifiers.into_iter().map(str::to_owned).collect();
        regions
    }
}

impl<'t> CodeIndex<'t> {
    pub fn new(text: &'t str) -> Self {
        let regions = OnceCell::new();
        Self { text, regions }
    }

    fn get_regions(&self) -> &CodeRegions {
        self.regions.get_or_init(|| CodeRegions::find(self.text))
    }

    pub fn contains(&self, offset: usize) -> bool {
        let ranges = &self.get_regions().ranges;
        let index = ranges.partition_point(|range| range.end <= offset);
        ranges.get(index).is_some_and(|it| it.start <= offset)
    }

    /// Whether the unquoted value at the start of `range` is an expression or a type.
    pub fn is_expression(&self, range: Range<usize>) -> bool {
        let value = limit_lookahead(&self.text[range.clone()]);
        let is_bracketed = value.starts_with(['(', '[']);
        let operand = value
            .trim_start_matches(['&', '*', '!', '$', '(', '['])
            .trim_start();
        let operand = operand.lines().next().unwrap_or_default();
        let (root, rest) = split_word(operand, "_");
        let is_builtin = TYPE_NAMES.contains(&root) || BUILTINS.contains(&root);
        // A log may follow a traceback, so a bare word needs more evidence than a nearby statement.
        let is_compound = rest.starts_with(['.', ':', '(', '<', '[', '!'])
            && rest.contains([',', ';', '(', ')', '}']);
        let is_item =
            matches!(rest, "," | ";") && root.contains(|c: char| c == '_' || c.is_uppercase());
        let has_data = (is_bracketed || rest.starts_with("![")) && operand.contains(['"', '\'']);
        root.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && !has_data
            && (root.contains('_') || rest.starts_with(['.', ':', '(', '<']) || !is_generated(root))
            && self.contains(range.start)
            && (is_builtin
                || is_compound
                || is_item
                || self.get_regions().identifiers.contains(root))
    }
}

/// Whether `line` is a declaration, a call or an assignment that no configuration format has.
fn is_statement(line: &str) -> bool {
    let (first_word, rest) = line.split_once(' ').unwrap_or((line, ""));
    if KEYWORDS.contains(&first_word) && !rest.trim_start().starts_with(['=', ':']) {
        let (_, after_name) = split_word(rest, "_.");
        return line.ends_with(['{', ';'])
            || after_name.starts_with(['(', '[', '<', ':', '=']) && first_word != "for"
            || [" = ", " == ", "):"].iter().any(|it| rest.contains(it));
    }
    let (path, after_path) = split_word(line, "_.:!");
    let is_call = !path.starts_with(|c: char| !c.is_ascii_lowercase() && c != '.')
        && after_path.starts_with('(')
        && !path.is_empty()
        && line.ends_with(['(', ')', ';']);
    let is_import = first_word == "from" && rest.contains(" import ");
    let (type_name, after_type) = split_word(rest, "_");
    let is_typed = first_word.ends_with(':')
        && TYPE_NAMES.contains(&type_name)
        && after_type.starts_with([',', ';', '<', '[']);
    let is_computed = line.split_once(" = ").is_some_and(|(_, value)| {
        let (callee, arguments) = split_word(value, "_.:");
        let has_literal = arguments
            .get(1..)
            .is_some_and(|it| it.starts_with(['"', '\'']));
        !callee.is_empty()
            && arguments.starts_with(['(', '['])
            && (has_literal || callee.contains(['_', '.', ':']))
    });
    let has_receiver = [path, rest.trim_start_matches("= ")]
        .iter()
        .any(|it| it.starts_with("self.") || it.starts_with("this."));
    is_call || is_import || is_typed || is_computed || has_receiver
}

/// Whether `word` mixes letters and digits, as no word of a sentence does.
pub(super) fn is_generated(word: &str) -> bool {
    word.len() >= MIN_GENERATED_BYTES
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(|c: char| c.is_ascii_alphabetic())
}

/// Whether `value` says that there is none, or refers to one that is stored elsewhere.
pub(super) fn is_placeholder(value: &str) -> bool {
    let unwrap = |open: &str, close: &str| value.strip_prefix(open)?.strip_suffix(close);
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| matches!(c, 'A'..='Z' | '_'))
    });
    let template = unwrap("${{ ", " }}").or(unwrap("{{ ", " }}"));
    is_variable
        || ["null", "None", "nil", "undefined", "%s", "?", "{}", "[]"].contains(&value)
        || unwrap("${", "}").is_some_and(|name| split_word(name, "_").1.is_empty())
        || unwrap("$(", ")").is_some_and(|command| command.contains(' ') && !command.contains('"'))
        || template.is_some_and(|it| !it.contains(['"', '\'']))
}

/// Whether `value` interpolates a variable that is named like the field: `token={self.token}`.
pub(super) fn is_interpolation(value: &str, name: &str) -> bool {
    let inside = value.trim_start_matches(['$', '#']).strip_prefix('{');
    let (variable, rest) = split_word(inside.unwrap_or_default(), "_.");
    let [variable_word, name_word] = [variable, name].map(|it| split_label_words(it).last());
    rest.trim_end_matches('\\') == "}"
        && variable_word
            .zip(name_word)
            .is_some_and(|(left, right)| left.eq_ignore_ascii_case(right))
}

/// Whether the name of `field` is a word of a sentence, which its value continues.
pub(super) fn is_message(text: &str, field: &TextField, code: &CodeIndex<'_>) -> bool {
    let previous = field.get_previous_word(text);
    let mut words = field.peek_value(text).split(' ');
    let first = words.next().unwrap_or_default();
    // A parser reports an `unexpected token: }`, and a docstring has `:param token: ..`.
    if [":param", ":type", "@param", "unexpected"].contains(&&*previous.to_ascii_lowercase()) {
        return !is_generated(first);
    }
    if field.separator == Separator::Flag {
        return MESSAGE_STARTS.contains(&first);
    }
    let Some(second) = words.next() else {
        return false;
    };
    let is_plain_second = second
        .trim_end_matches(['.', ','])
        .chars()
        .all(|c| c.is_ascii_lowercase());
    let is_plain_first = first.chars().all(|c| c.is_ascii_lowercase());
    let is_after_adjective = ERROR_ADJECTIVES
        .iter()
        .any(|it| it.eq_ignore_ascii_case(previous));
    match field.separator {
        Separator::Colon if matches!(previous, "" | "-") => {
            // A docstring describes a parameter.
            matches!(first, "The" | "A" | "An" | "Optional")
                && is_plain_second
                && code.contains(field.value_start)
        }
        Separator::Colon => {
            MESSAGE_STARTS.contains(&first)
                || (is_after_adjective && is_plain_first && is_plain_second)
        }

        _ => false,
    }
}
