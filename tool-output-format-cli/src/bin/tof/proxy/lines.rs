//! Reads lines of a bounded length.

use std::io::{self, BufRead, BufReader, Read};

use tool_output_format_cli::MessageHeaders;

/// This bounds the proxy's memory.
pub const MAX_LINE_MIB: u64 = 64;
const MAX_LINE_BYTES: u64 = MAX_LINE_MIB << 20;
/// The capacity of a pipe.
const READ_BUFFER_BYTES: usize = 1 << 16;

pub enum InputLine {
    /// With its line terminator, if it had one.
    Complete(Vec<u8>),
    TooLong(MessageHeaders),
}

/// Iterates over the lines of `pipe`, until its end or an error.
pub fn read_lines(pipe: impl Read) -> impl Iterator<Item = InputLine> {
    let mut input = BufReader::with_capacity(READ_BUFFER_BYTES, pipe);
    std::iter::from_fn(move || read_line(&mut input).ok().flatten())
}

fn read_line(input: &mut impl BufRead) -> io::Result<Option<InputLine>> {
    let mut line = Vec::new();
    let length = input
        .take(MAX_LINE_BYTES + 1)
        .read_until(b'\n', &mut line)?;
    if length as u64 <= MAX_LINE_BYTES || line.ends_with(b"\n") {
        return Ok((length > 0).then_some(InputLine::Complete(line)));
    }
    let mut rest = RestOfLine {
        input,
        has_ended: false,
    };
    let headers = MessageHeaders::read(line.as_slice().chain(&mut rest));
    io::copy(&mut rest, &mut io::sink())?;
    Ok(Some(InputLine::TooLong(headers)))
}

/// A reader that ends after the next line terminator.
struct RestOfLine<'a, R> {
    input: &'a mut R,
    has_ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        let mut chunk = Vec::new();
        let length = (self.input.take(buffer.len() as u64)).read_until(b'\n', &mut chunk)?;
        buffer[..length].copy_from_slice(&chunk);
        self.has_ended = chunk.ends_with(b"\n");
        Ok(length)
    }
}
