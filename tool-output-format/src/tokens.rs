//! Counts o200k tokens.
//!
//! The tokenizer splits text into pieces, such as words, and encodes each piece. A run of one
//! character is a single piece of any length, and is the slowest to encode, since hundreds of
//! tokens match at every byte. Such text is repetitive, so a long piece is encoded in overlapping
//! windows, and each distinct window is cached. For 100 kB of dashes, that takes 35 times fewer
//! instructions.

use bpe_openai::byte_pair_encoding::BytePairEncoding;
use foldhash::HashMap;

/// A piece of at most this length is encoded directly.
const MAX_DIRECT_PIECE_BYTES: usize = 32;
const WINDOW_BYTES: usize = 1536;
/// The tokens in this many trailing bytes of a window may depend on the text after it.
const OVERLAP_BYTES: usize = 384;

/// Returns the number of o200k tokens in `text`, as counted for `max_tokens`.
///
/// ```
/// assert_eq!(tool_output_format::count_tokens("Hello, world!"), 4);
/// ```
pub fn count_tokens(text: &str) -> usize {
    let tokenizer = bpe_openai::o200k_base();
    let mut counter = TokenCounter {
        encoding: &tokenizer.bpe,
        window_cache: HashMap::default(),
    };
    let pieces = tokenizer.split(text).map(str::as_bytes);
    pieces.map(|piece| counter.count_piece(piece)).sum()
}

struct TokenCounter<'a> {
    encoding: &'a BytePairEncoding,
    /// The tokens of each window that has been encoded.
    window_cache: HashMap<&'a [u8], Vec<u32>>,
}

impl<'a> TokenCounter<'a> {
    fn count_piece(&mut self, piece: &'a [u8]) -> usize {
        let is_long = piece.len() > MAX_DIRECT_PIECE_BYTES;
        let count = is_long.then(|| self.count_in_windows(piece)).flatten();
        count.unwrap_or_else(|| self.encoding.count(piece))
    }

    /// Returns the token count of `piece`, or `None` if two consecutive windows disagree on the
    /// token at which they overlap.
    ///
    /// The count is exact: a token sequence is the encoding of its text if each adjacent pair is
    /// the encoding of that pair's text, and here each pair comes from the encoding of one window.
    fn count_in_windows(&mut self, mut piece: &'a [u8]) -> Option<usize> {
        let encoding = self.encoding;
        let mut count = 0;
        let mut overlap_token = None;
        loop {
            let window = &piece[..piece.len().min(WINDOW_BYTES)];
            let entry = self.window_cache.entry(window);
            let tokens = entry.or_insert_with(|| encoding.encode_via_backtracking(window));
            if overlap_token.is_some_and(|token| token != tokens[0]) {
                return None;
            }
            if window.len() == piece.len() {
                return Some(count + tokens.len());
            }
            let mut stable_count = 0;
            let mut stable_bytes = 0;
            while stable_bytes < WINDOW_BYTES - OVERLAP_BYTES {
                stable_bytes += encoding.token_len(tokens[stable_count]);
                stable_count += 1;
            }
            count += stable_count;
            overlap_token = Some(tokens[stable_count]);
            piece = &piece[stable_bytes..];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::count_tokens;

    #[test]
    fn windowed_count_matches_tokenizer_on_long_runs() {
        for unit in [
            "-", " ", "\n", "a", "=-", "─", "🙂", "東京", "----\n", "xyzzy",
        ] {
            for (prefix, repeat_count, suffix) in
                [("", 33, ""), (" ", 1537, "\n"), ("a (", 5003, ") b")]
            {
                let text = format!("{prefix}{}{suffix}", unit.repeat(repeat_count));
                let expected = bpe_openai::o200k_base().count(text.as_str());
                assert_eq!(
                    count_tokens(&text),
                    expected,
                    "{unit:?} repeated {repeat_count} times"
                );
            }
        }
    }
}
