//! Parses markdown with comrak. Markup that the library never emits is an error.

use comrak::nodes::{AstNode, ListType, NodeValue};
use comrak::{Arena, Options, parse_document};

/// Sentinels that enclose code spans, strong text and emphasis in parsed inline text. The library
/// escapes control characters, so these cannot originate from data.
pub const CODE_SPAN_SENTINELS: [char; 2] = ['\u{1}', '\u{2}'];
pub const STRONG_SENTINEL: char = '\u{3}';
pub const EMPHASIS_SENTINEL: char = '\u{4}';
const CR_SENTINEL: char = '\u{5}';

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Heading(usize, String),
    Paragraph(String),
    Bullets(Vec<Bullet>),
    /// The header row, followed by the body rows.
    Table(Vec<Vec<String>>),
    Code(String),
    Rule,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bullet {
    pub line: String,
    pub code: Option<String>,
    pub children: Vec<Bullet>,
}

pub fn parse_blocks(markdown: &str) -> Result<Vec<Block>, String> {
    let mut options = Options::default();
    options.extension.table = true;
    options.extension.strikethrough = true;
    options.extension.autolink = true;
    options.extension.tasklist = true;
    options.extension.footnotes = true;
    let arena = Arena::new();
    let mut blocks = Vec::new();
    let mut is_after_field_code = false;
    // comrak strips the CR of CR LF, which a model would see, so substitute a sentinel.
    let markdown = markdown.replace("\r\n", &format!("{CR_SENTINEL}\n"));
    for node in parse_document(&arena, &markdown, &options).children() {
        // A field's code block is unindented, which splits the list. Attach it to its bullet, and
        // join the two lists.
        let was_after_field_code = std::mem::take(&mut is_after_field_code);
        match (blocks.last_mut(), convert_block(node)?) {
            (Some(Block::Bullets(bullets)), Block::Code(code)) => {
                bullets
                    .last_mut()
                    .filter(|last| last.line.ends_with(':'))
                    .ok_or("code block follows a bullet that does not end with a colon")?
                    .code = Some(code);
                is_after_field_code = true;
            }
            (Some(Block::Bullets(bullets)), Block::Bullets(continuation))
                if was_after_field_code =>
            {
                bullets.extend(continuation)
            }
            (_, block) => blocks.push(block),
        }
    }
    Ok(blocks)
}

fn convert_block<'a>(node: &'a AstNode<'a>) -> Result<Block, String> {
    Ok(match &node.data.borrow().value {
        NodeValue::Heading(heading) if !heading.setext => {
            Block::Heading(heading.level.into(), convert_inline(node)?)
        }
        NodeValue::Paragraph => Block::Paragraph(convert_inline(node)?),
        NodeValue::List(list) if list.list_type == ListType::Bullet => Block::Bullets(
            node.children()
                .map(convert_bullet)
                .collect::<Result<_, _>>()?,
        ),
        NodeValue::Table(_) => {
            let row = |row: &'a AstNode<'a>| row.children().map(convert_inline).collect();
            Block::Table(node.children().map(row).collect::<Result<_, _>>()?)
        }
        NodeValue::CodeBlock(code) if code.fenced && code.closed => {
            let text = code.literal.strip_suffix('\n').unwrap_or(&code.literal);
            let text = text.replace(CR_SENTINEL, "\r");
            Block::Code(if code.info.ends_with("escaped") {
                decode_escapes(&text)
            } else {
                text
            })
        }
        NodeValue::ThematicBreak(_) => Block::Rule,
        other => return Err(format!("unexpected block {other:?}")),
    })
}

/// Decodes the `\uXXXX` escapes of a code block that is labelled `escaped`.
fn decode_escapes(text: &str) -> String {
    let mut parts = text.split("\\u");
    let mut code_units: Vec<u16> = parts.next().unwrap_or_default().encode_utf16().collect();
    for part in parts {
        code_units
            .push(u16::from_str_radix(&part[..4], 16).expect("escape has four hexadecimal digits"));
        code_units.extend(part[4..].encode_utf16());
    }
    String::from_utf16(&code_units).expect("escapes form valid UTF-16")
}

fn convert_bullet<'a>(node: &'a AstNode<'a>) -> Result<Bullet, String> {
    if !matches!(node.data.borrow().value, NodeValue::Item(_)) {
        return Err("list item was parsed as a task item".to_owned());
    }
    let mut bullet = Bullet::default();
    for (index, child) in node.children().enumerate() {
        match convert_block(child)? {
            Block::Paragraph(line) if index == 0 => bullet.line = line,
            Block::Bullets(children) if index > 0 => bullet.children = children,
            other => return Err(format!("unexpected {other:?} in a bullet")),
        }
    }
    Ok(bullet)
}

fn convert_inline<'a>(node: &'a AstNode<'a>) -> Result<String, String> {
    let mut text = String::new();
    for child in node.children() {
        text += &match &child.data.borrow().value {
            NodeValue::Text(text) => text.to_string(),
            NodeValue::SoftBreak => "\n".to_owned(),
            NodeValue::Code(code) => format!(
                "{}{}{}",
                CODE_SPAN_SENTINELS[0], code.literal, CODE_SPAN_SENTINELS[1]
            ),
            NodeValue::Strong(_) => format!(
                "{STRONG_SENTINEL}{}{STRONG_SENTINEL}",
                convert_inline(child)?
            ),
            NodeValue::Emph(_) => format!(
                "{EMPHASIS_SENTINEL}{}{EMPHASIS_SENTINEL}",
                convert_inline(child)?
            ),
            // The autolink extension turns a bare URL into a link to itself.
            NodeValue::Link(link) if link.url.ends_with(&convert_inline(child)?) => {
                convert_inline(child)?
            }
            other => return Err(format!("unexpected markup {other:?}")),
        };
    }
    Ok(text)
}
