//! Emulates a terminal, to reduce its output to the final screen text.
//!
//! Text between control characters is copied in runs. `anstyle-parse` parses each escape sequence,
//! and those that move the cursor or erase are applied to the [`Screen`].

mod screen;

use anstyle_parse::{DefaultCharAccumulator, Params, Parser, Perform};
use memchr::{memchr_iter, memchr2_iter, memchr3_iter};

use screen::Screen;

pub(super) const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;

/// Returns true if `text` has escape sequences or redrawn lines.
pub(super) fn has_terminal_sequences(text: &str) -> bool {
    has_control_characters(text) && (has_escape_sequences(text) || has_redraws(text))
}

/// Returns true if `text` has an escape, or a carriage return that is not part of CR LF.
pub(super) fn has_control_characters(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr2_iter(ESCAPE, b'\r', bytes).any(|index| !bytes[index..].starts_with(b"\r\n"))
}

/// Detects a sequence for a colour, an erasure, a cursor movement, a mode, a title or a link.
fn has_escape_sequences(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr_iter(ESCAPE, bytes).any(|index| match &bytes[index + 1..] {
        [b'[', rest @ ..] => {
            let action = rest.iter().find(|byte| !(b'0'..=b'?').contains(byte));
            matches!(action, Some(b'm' | b'A'..=b'K' | b'h' | b'l'))
        }
        rest => matches!(rest, [b']', b'0'..=b'9', b';', ..]),
    })
}

/// A carriage return may also be data or a line ending. Treating that as a redraw would lose text,
/// so a redraw needs further evidence.
fn has_redraws(text: &str) -> bool {
    let has_line_feeds = text.contains('\n');
    text.split('\n')
        .any(|line| is_redrawn(line, has_line_feeds))
}

/// Without `has_line_feeds`, carriage returns may be the line endings, so only percentages count.
fn is_redrawn(line: &str, has_line_feeds: bool) -> bool {
    let mut states = line.split('\r').filter(|state| !state.is_empty());
    let (Some(first), Some(second)) = (states.next(), states.next()) else {
        return false;
    };
    let third = states.next();
    if !has_line_feeds {
        return second.contains('%') && third.is_some_and(|third| third.contains('%'));
    }
    let is_overwritten = second.ends_with("  ") && second.len() >= first.len();
    is_progress(first, second)
        || (is_phrase(first) && is_overwritten)
        || third.is_some_and(|third| [first, second, third].into_iter().all(is_phrase))
}

fn is_phrase(state: &str) -> bool {
    state.len() >= 4 && state.contains(char::is_alphanumeric)
}

/// Returns true if both states of a line have a percentage, or have the same letters.
fn is_progress(before: &str, after: &str) -> bool {
    let get_letters = |state: &str| state.replace(|c: char| !c.is_alphabetic(), "");
    (before.contains('%') && after.contains('%'))
        || (before != after
            && get_letters(before).len() > 1
            && get_letters(before) == get_letters(after))
}

/// Returns the final text of the screen, including its scrollback.
pub(super) fn emulate_terminal(text: &str) -> String {
    let bytes = text.as_bytes();
    let mut parser = Parser::<DefaultCharAccumulator>::new();
    let mut terminal = TerminalEmulator {
        screen: Screen::with_capacity(text.len()),
        is_in_sequence: false,
    };
    let mut offset = 0;
    for control_offset in memchr3_iter(ESCAPE, b'\r', BACKSPACE, bytes) {
        if control_offset < offset {
            continue;
        }
        terminal.screen.write(&text[offset..control_offset]);
        offset = control_offset + 1;
        match bytes[control_offset..] {
            [b'\r', b'\n', ..] => {}
            [b'\r', ..] => terminal.screen.move_to_column(|_| 0),
            [BACKSPACE, ..] => terminal
                .screen
                .move_to_column(|column| column.saturating_sub(1)),
            _ => {
                offset =
                    control_offset + terminal.execute_sequence(&mut parser, &text[control_offset..])
            }
        }
    }
    terminal.screen.write(&text[offset..]);
    terminal.screen.into_text()
}

struct TerminalEmulator {
    screen: Screen,
    is_in_sequence: bool,
}

impl TerminalEmulator {
    /// Executes the sequence at the start of `text`, and returns its length in bytes.
    fn execute_sequence(&mut self, parser: &mut Parser, text: &str) -> usize {
        self.is_in_sequence = true;
        for (index, byte) in text.bytes().enumerate() {
            // An unterminated sequence must not consume the following lines.
            if byte == b'\n' {
                *parser = Parser::default();
                return index;
            }
            parser.advance(self, byte);
            if !self.is_in_sequence && text.is_char_boundary(index + 1) {
                return index + 1;
            }
        }
        text.len()
    }
}

impl Perform for TerminalEmulator {
    /// Called when the parser aborts a sequence and returns to text.
    fn print(&mut self, character: char) {
        self.screen.write(character.encode_utf8(&mut [0; 4]));
        self.is_in_sequence = false;
    }

    fn osc_dispatch(&mut self, _: &[&[u8]], is_ended_by_bell: bool) {
        // The other terminator is a separate escape sequence.
        self.is_in_sequence = !is_ended_by_bell;
    }

    fn esc_dispatch(&mut self, _: &[u8], _: bool, _: u8) {
        self.is_in_sequence = false;
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _: bool, action: u8) {
        self.is_in_sequence = false;
        if !intermediates.is_empty() {
            return;
        }
        let first = params.iter().next().and_then(<[u16]>::first);
        let mode = first.copied().map_or(0, usize::from);
        let count = mode.max(1);
        let screen = &mut self.screen;
        match (action, mode) {
            (b'A' | b'F', _) => screen.move_up(count),
            (b'B' | b'E', _) => screen.move_down(count),
            (b'C', _) => screen.move_to_column(|column| column + count),
            (b'D', _) => screen.move_to_column(|column| column.saturating_sub(count)),
            (b'G', _) => screen.move_to_column(|_| count - 1),
            (b'K', 0) => screen.erase_rest_of_line(),
            (b'K', 1) => screen.erase_start_of_line(),
            (b'K', 2) => screen.erase_line(),
            (b'J', 0) => screen.erase_rest_of_screen(),
            // The screen size is unknown, so an absolute position starts a new line.
            (b'H' | b'f', _) => screen.start_new_line(),
            _ => {}
        }
        if matches!(action, b'E' | b'F') {
            screen.move_to_column(|_| 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_removed() {
        let link = "\x1b]8;;https://example.com\x1b\\größe\x1b]8;;\x07";
        assert_eq!(
            emulate_terminal(&format!("\x1b[1;31m{link}\x1b(B\x1b[m\r\n")),
            "größe\n"
        );
        assert_eq!(emulate_terminal("\x1b]0;cut off\nnext\x1b[?25h"), "\nnext");
    }

    #[test]
    fn redrawn_line_keeps_last_state() {
        assert_eq!(emulate_terminal("10%\r50%\r100%\ndone"), "100%\ndone");
        assert_eq!(emulate_terminal("abcdef\rXY\n"), "XYcdef\n");
        assert_eq!(emulate_terminal("abcdef\r\x1b[KXY\r\r\n"), "XY\n");
        assert_eq!(emulate_terminal("working\x1b[2K\x1b[1Gok"), "ok");
        assert_eq!(emulate_terminal("wait |\x08/\x08!"), "wait !");
    }

    #[test]
    fn cursor_up_redraws_earlier_lines() {
        let pull = "start\na: 1%\nb: 1%\n\x1b[2A\x1b[2Ka: done\r\x1b[2Bend\n";
        assert_eq!(emulate_terminal(pull), "start\na: done\nb: 1%\nend\n");
        assert_eq!(emulate_terminal("x\n1\n2\n\x1b[2F\x1b[J3\n"), "x\n3\n");
    }

    #[test]
    fn lone_carriage_return_is_not_a_redraw() {
        for text in [
            "a\r\nb\r\n",
            "a\r\r\nb",
            "a\rb",
            "10%\r90%",
            "id\r1\r2\r",
            "a\rb\nc",
            "\x1b",
        ] {
            assert!(!has_terminal_sequences(text), "{text:?}");
        }
        for text in [
            "1%\r2%\r3%",
            "Got 1 of 2\rGot 2 of 2\n",
            "wait...\rok     \n",
            "\x1b[0m",
        ] {
            assert!(has_terminal_sequences(text), "{text:?}");
        }
    }
}
