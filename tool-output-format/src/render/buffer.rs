//! The output buffer.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use crate::value::Span;

const CHUNK_BYTES: usize = 1024;

/// A string builder that is optimized for appending a few bytes at a time.
///
/// The content is `text` followed by `chunk[..chunk_len]`, which is always valid UTF-8. A short
/// span is copied into `chunk` as one fixed-size block, which avoids a call to `memcpy`.
pub(super) struct OutputBuffer {
    text: String,
    chunk: [u8; CHUNK_BYTES],
    chunk_len: u32,
}

impl OutputBuffer {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            text: String::with_capacity(capacity),
            chunk: [0; CHUNK_BYTES],
            chunk_len: 0,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.text.len() + self.chunk_len as usize
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the next `len` unused bytes of the chunk, or `None` if fewer remain.
    #[inline]
    fn get_spare_bytes(&mut self, len: usize) -> Option<&mut [u8]> {
        let start = self.chunk_len as usize;
        self.chunk.get_mut(start..start + len)
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        let new_len = self.chunk_len.wrapping_add(text.len() as u32);
        if let Some(spare) = self.get_spare_bytes(text.len()) {
            spare.copy_from_slice(text.as_bytes());
            self.chunk_len = new_len;
        } else {
            self.push_str_slow(text);
        }
    }

    #[cold]
    fn push_str_slow(&mut self, text: &str) {
        self.flush().push_str(text);
    }

    #[inline]
    pub fn push_all<const N: usize>(&mut self, parts: [&str; N]) {
        parts.into_iter().for_each(|part| self.push_str(part));
    }

    #[inline]
    pub fn push_span(&mut self, span: Span<'_>) {
        self.push_span_with_suffix(span, "");
    }

    /// Appends `span` and `suffix`, which should be a constant so that its copy is inlined.
    #[inline(always)]
    pub fn push_span_with_suffix(&mut self, span: Span<'_>, suffix: &str) {
        let chunk_len = self.chunk_len;
        if let Some(block) = span.get_block()
            && let Some(spare) = self.get_spare_bytes(Span::BLOCK_BYTES + suffix.len())
        {
            spare[..Span::BLOCK_BYTES].copy_from_slice(block);
            spare[span.len()..][..suffix.len()].copy_from_slice(suffix.as_bytes());
            self.chunk_len = chunk_len + (span.len() + suffix.len()) as u32;
        } else {
            self.push_span_slow(span);
            self.push_str(suffix);
        }
    }

    fn push_span_slow(&mut self, span: Span<'_>) {
        self.push_str(span.as_str());
    }

    #[inline]
    pub fn push(&mut self, c: char) {
        let chunk_len = self.chunk_len;
        match self.chunk.get_mut(chunk_len as usize) {
            Some(byte) if c.is_ascii() => {
                *byte = c as u8;
                self.chunk_len = chunk_len + 1;
            }
            _ => self.push_slow(c),
        }
    }

    #[cold]
    fn push_slow(&mut self, c: char) {
        self.push_str(c.encode_utf8(&mut [0; 4]));
    }

    #[inline]
    pub fn push_repeated(&mut self, c: char, count: usize) {
        (0..count).for_each(|_| self.push(c));
    }

    /// Returns the display width of the content from the byte offset `start` to the end.
    #[inline]
    pub fn measure_width_from(&mut self, start: usize) -> usize {
        let chunk_offset = start.checked_sub(self.text.len());
        match chunk_offset.map(|offset| &self.chunk[offset..self.chunk_len as usize]) {
            Some(bytes) if bytes.is_ascii() => bytes.len(),
            _ => self.flush()[start..].width(),
        }
    }

    pub fn truncate(&mut self, len: usize) {
        self.text.truncate(len);
        self.chunk_len = self.chunk_len.min((len - self.text.len()) as u32);
    }

    /// Empties the chunk into `text`, and returns the entire content.
    pub fn flush(&mut self) -> &mut String {
        let bytes = &self.chunk[..std::mem::take(&mut self.chunk_len) as usize];
        let chunk = simdutf8::basic::from_utf8(bytes).expect("only complete strings are pushed");
        self.text.push_str(chunk);
        &mut self.text
    }

    #[inline]
    pub fn take_string(&mut self) -> String {
        std::mem::take(self.flush())
    }
}

impl fmt::Write for OutputBuffer {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }

    #[inline]
    fn write_char(&mut self, c: char) -> fmt::Result {
        self.push(c);
        Ok(())
    }
}
