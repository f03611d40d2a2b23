//! A substring of a tape's text buffer or key buffer.

use std::ops::Range;

/// Unlike a `&str`, it needs no boundary check to create, and can be read in blocks past its end.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    buffer: &'a String,
    /// The length in the high half and the start in the low half, so that a span fits two
    /// registers.
    packed_range: u64,
}

impl<'a> Span<'a> {
    pub const BLOCK_BYTES: usize = 32;

    #[inline]
    pub fn new(buffer: &'a String, start: usize, len: usize) -> Self {
        Self {
            buffer,
            packed_range: (len as u64) << 32 | start as u64,
        }
    }

    #[inline]
    pub fn len(self) -> usize {
        (self.packed_range >> 32) as usize
    }

    #[inline]
    fn start(self) -> usize {
        self.packed_range as u32 as usize
    }

    /// The byte range in the buffer.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start()..self.start() + self.len()
    }

    #[inline]
    pub fn as_str(self) -> &'a str {
        &self.buffer[self.range()]
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        &self.buffer.as_bytes()[self.range()]
    }

    /// Returns the bytes from its start to the end of the buffer.
    #[inline]
    pub fn get_bytes_to_buffer_end(self) -> &'a [u8] {
        &self.buffer.as_bytes()[self.start()..]
    }

    /// Returns the block at its start, if the span fits in one and the buffer is long enough.
    #[inline]
    pub fn get_block(self) -> Option<&'a [u8; Span::BLOCK_BYTES]> {
        if self.len() > Self::BLOCK_BYTES {
            return None;
        }
        self.buffer
            .as_bytes()
            .get(self.start()..self.start() + Self::BLOCK_BYTES)?
            .first_chunk()
    }

    /// Returns the span without its first `prefix_len` bytes, which must end at a character
    /// boundary.
    #[inline]
    pub fn skip_prefix(self, prefix_len: usize) -> Self {
        Self::new(
            self.buffer,
            self.start() + prefix_len,
            self.len() - prefix_len,
        )
    }
}
