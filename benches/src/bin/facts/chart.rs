//! Draws a bar chart of the facts that each method retains.

use std::fmt::{self, Write};

use crate::logs::Score;
use crate::method::Method;

const LEFT_MARGIN_PX: usize = 215;
/// The width of a bar that represents all facts.
const FULL_BAR_WIDTH_PX: usize = 460;
const ROW_HEIGHT_PX: usize = 20;

pub fn render_svg(scores: &[Score]) -> Result<String, fmt::Error> {
    let mut body = String::new();
    let mut y = 34;
    for score in scores {
        y += ROW_HEIGHT_PX;
        writeln!(
            body,
            r#"<text x="12" y="{y}" font-weight="bold">{} tokens</text>"#,
            score.max_tokens
        )?;
        for (method, retained_count) in Method::ALL.into_iter().zip(score.retained_counts) {
            let top = y - 11;
            let width = FULL_BAR_WIDTH_PX * retained_count / score.fact_count.max(1);
            let fill = if method == Method::DEFAULT {
                "#2b6cb0"
            } else {
                "#999"
            };
            writeln!(
                body,
                r#"<text x="{}" y="{y}" text-anchor="end">{}</text>"#,
                LEFT_MARGIN_PX - 8,
                method.get_name()
            )?;
            writeln!(
                body,
                r##"<rect x="{LEFT_MARGIN_PX}" y="{top}" width="{FULL_BAR_WIDTH_PX}" height="14" fill="#eee"/>"##
            )?;
            writeln!(
                body,
                r#"<rect x="{LEFT_MARGIN_PX}" y="{top}" width="{width}" height="14" fill="{fill}"/>"#
            )?;
            writeln!(
                body,
                r#"<text x="{}" y="{y}">{retained_count} of {}</text>"#,
                LEFT_MARGIN_PX + FULL_BAR_WIDTH_PX + 8,
                score.fact_count
            )?;
            y += ROW_HEIGHT_PX;
        }
    }
    Ok(format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{y}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="22" font-size="15" font-weight="bold">Facts that explain a failing log, kept within a budget (more is better)</text>
{body}</svg>
"##
    ))
}
