//! Splits a key into words, and infers from its last word what the value is.
//!
//! A key means what its last word means: `billing_address` is an address. The word lists describe
//! data in general, and none belongs to one service.

/// Whether `byte` separates the words of a key without being part of any.
#[inline]
pub(crate) fn is_word_separator(byte: u8) -> bool {
    // With `matches!`, the loop of `paths::keyword` is not vectorized and takes four times as long.
    (byte == b'_') | (byte == b'-') | (byte == b' ')
}

/// Whether a capital at `index` starts a new word, as `K` does in `apiKey` and in `APIKey`.
///
/// The plural of an acronym, as in `userIDs`, is one word.
#[inline]
pub(crate) fn is_case_boundary(text: &[u8], index: usize) -> bool {
    let is_lowercase = |index: usize| text.get(index).is_some_and(u8::is_ascii_lowercase);
    let starts_capitalized_word =
        || is_lowercase(index + 1) && (text[index + 1] != b's' || is_lowercase(index + 2));
    index > 0
        && text.get(index).is_some_and(u8::is_ascii_uppercase)
        && (!text[index - 1].is_ascii_uppercase() || starts_capitalized_word())
}

/// Whether no word of ASCII letters continues across `index`.
#[inline]
pub(crate) fn is_word_boundary(text: &[u8], index: usize) -> bool {
    let is_letter = |index: usize| text.get(index).is_some_and(u8::is_ascii_alphabetic);
    index == 0 || !is_letter(index - 1) || !is_letter(index) || is_case_boundary(text, index)
}

/// Splits `key` into the words of a label: at separators, and before a capital that follows a
/// lowercase letter. Unlike [`is_case_boundary`], this keeps `IPv4` and `OAuth` intact.
#[inline]
pub(crate) fn split_label_words(key: &str) -> impl Iterator<Item = &str> {
    let mut rest = key;
    std::iter::from_fn(move || {
        let separators = rest.bytes().take_while(|&byte| is_word_separator(byte));
        rest = &rest[separators.count()..];
        let len = rest.bytes().enumerate().position(|(index, byte)| {
            !byte.is_ascii_lowercase()
                && (is_word_separator(byte) || is_capital_after_lowercase(rest, index))
        });
        let word;
        (word, rest) = rest.split_at(len.unwrap_or(rest.len()));
        (!word.is_empty()).then_some(word)
    })
}

fn is_capital_after_lowercase(text: &str, index: usize) -> bool {
    text.split_at_checked(index).is_some_and(|(before, after)| {
        after.starts_with(char::is_uppercase) && before.ends_with(char::is_lowercase)
    })
}

/// Whether `key` starts with one of `prefixes`, in any case.
#[inline]
pub(crate) fn starts_with_any(key: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| {
        let start = key.as_bytes().get(..prefix.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
    })
}

/// What a field tells a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Id,
    Name,
    State,
    /// A state that, as a number, is an error from 400 on.
    HttpStatus,
    /// A state that is an error unless it is 0.
    ExitStatus,
    /// Populated only on failure.
    Error,
    /// True on success.
    Success,
    /// A message, a description or a program's output.
    Body,
    Time,
    Amount,
    Kind,
    /// An author, owner or other party.
    Person,
    /// Only wraps its parent's value, or groups a record's own fields.
    Wrapper,
    /// Meant for programs, such as a checksum or an icon.
    Technical,
    Other,
}

impl Role {
    pub const COUNT: usize = Role::Other as usize + 1;

    pub fn is_state(self) -> bool {
        matches!(
            self,
            Role::State | Role::HttpStatus | Role::ExitStatus | Role::Success
        )
    }
}

/// A key, with its last word in lower case.
pub(crate) struct KeyName<'a> {
    key: &'a str,
    last_word_start: usize,
    /// The end of the last word, since no listed word is longer.
    buffer: [u8; 16],
    buffer_len: usize,
}

impl<'a> KeyName<'a> {
    #[inline]
    pub fn parse(key: &'a str) -> Self {
        let bytes = key.as_bytes();
        let end = bytes
            .iter()
            .rposition(u8::is_ascii_alphabetic)
            .map_or(0, |index| index + 1);
        let last_word_start = (0..end)
            .rfind(|&index| is_word_boundary(bytes, index))
            .unwrap_or(0);
        let mut buffer = [0; 16];
        let word = &bytes[last_word_start.max(end.saturating_sub(buffer.len()))..end];
        buffer[..word.len()].copy_from_slice(word);
        buffer.make_ascii_lowercase();
        Self {
            key,
            last_word_start,
            buffer,
            buffer_len: word.len(),
        }
    }

    fn last_word(&self) -> &[u8] {
        &self.buffer[..self.buffer_len]
    }

    /// The number of words before the last: 0 for `id`, and 1 for `parent_id`.
    pub fn count_qualifiers(&self) -> usize {
        let bytes = self.key.as_bytes();
        let starts_word =
            |&index: &usize| bytes[index].is_ascii_alphabetic() && is_word_boundary(bytes, index);
        (0..self.last_word_start).filter(starts_word).count()
    }

    fn starts_with_any(&self, prefixes: &[&str]) -> bool {
        starts_with_any(self.key, prefixes)
    }

    /// Whether the value identifies an entity.
    pub fn is_id(&self) -> bool {
        matches!(
            self.last_word(),
            b"id"
                | b"key"
                | b"uuid"
                | b"uid"
                | b"pid"
                | b"iid"
                | b"sha"
                | b"hash"
                | b"doi"
                | b"sku"
                | b"slug"
        )
    }

    /// Whether the value is an id or an opaque handle, and so is useless if shortened.
    pub fn is_id_or_token(&self) -> bool {
        self.is_id() || matches!(self.last_word(), b"cursor" | b"token" | b"arn")
    }

    /// Whether an agent passes the value back to a tool, so that it must be written verbatim.
    pub fn is_verbatim(&self) -> bool {
        self.is_id_or_token()
            || self.is_path()
            || matches!(self.last_word(), b"name" | b"file" | b"image")
    }

    pub fn is_link(&self) -> bool {
        matches!(self.last_word(), b"url" | b"link" | b"href")
    }

    pub fn is_path(&self) -> bool {
        match self.last_word() {
            b"path" | b"paths" | b"filepath" | b"filename" | b"dir" | b"directory" | b"folder"
            | b"cwd" => true,
            b"name" => self.starts_with_any(&["file"]) && self.count_qualifiers() == 1,
            _ => false,
        }
    }

    /// Whether the value is a cursor or a total, with which a caller asks for more rows.
    pub fn is_pagination(&self) -> bool {
        let is_listed = matches!(
            self.last_word(),
            b"next"
                | b"cursor"
                | b"token"
                | b"continuation"
                | b"marker"
                | b"after"
                | b"offset"
                | b"page"
                | b"pages"
                | b"more"
                | b"total"
        );
        is_listed
            || self.key.eq_ignore_ascii_case("count")
            || self.starts_with_any(&["next"])
            || (self.starts_with_any(&["total"]) && self.count_qualifiers() < 2)
    }

    pub fn infer_role(&self) -> Role {
        let is_bare_or_after =
            |prefixes| self.count_qualifiers() == 0 || self.starts_with_any(prefixes);
        match self.last_word() {
            _ if self.is_id() => Role::Id,
            b"number" | b"symbol" => Role::Id,
            b"name" | b"names" | b"title" | b"heading" | b"caption" | b"summary" | b"subject"
            | b"headline" | b"label" | b"login" | b"handle" | b"email" | b"address" | b"place"
            | b"path" | b"file" | b"branch" | b"ref" | b"host" | b"namespace" | b"command"
            | b"endpoint" | b"route" => Role::Name,
            b"code" | b"status" if self.starts_with_any(&["exit", "return"]) => Role::ExitStatus,
            b"exitcode" | b"returncode" | b"exit" | b"rc" => Role::ExitStatus,
            b"code" if is_bare_or_after(&["status", "http", "response"]) => Role::HttpStatus,
            b"status" => Role::HttpStatus,
            b"level" if is_bare_or_after(&["log"]) => Role::State,
            b"state" | b"phase" | b"stage" | b"conclusion" | b"outcome" | b"severity"
            | b"priority" | b"urgency" | b"health" | b"result" => Role::State,
            b"error" | b"errors" | b"err" | b"exception" | b"failure" | b"failures" | b"failed"
            | b"errno"
                if is_bare_or_after(&["is", "has", "last", "num"]) =>
            {
                Role::Error
            }
            b"message" | b"msg" | b"code" | b"count" if self.starts_with_any(&["err", "fail"]) => {
                Role::Error
            }
            b"ok" | b"success" | b"succeeded" | b"passed" | b"healthy" | b"ready" => Role::Success,
            b"text" | b"message" | b"msg" | b"body" | b"description" | b"content" | b"snippet"
            | b"reason" | b"stdout" | b"stderr" | b"output" | b"log" | b"comment" => Role::Body,
            b"at" | b"time" | b"date" | b"timestamp" | b"ts" | b"created" | b"updated"
            | b"modified" | b"due" => Role::Time,
            b"amount" | b"price" | b"cost" | b"total" | b"balance" | b"quantity" | b"count"
            | b"score" | b"points" | b"votes" | b"stars" | b"average" | b"percent" | b"rating"
            | b"size" | b"duration" | b"ms" | b"seconds" | b"latency" | b"currency" => Role::Amount,
            b"type" | b"kind" | b"category" | b"version" | b"method" | b"role" | b"language"
            | b"region" | b"location" | b"city" | b"country" | b"labels" | b"tags" => Role::Kind,
            b"user" | b"author" | b"owner" | b"assignee" | b"creator" | b"sender" | b"from"
            | b"customer" | b"actor" => Role::Person,
            b"value" | b"data" | b"attributes" | b"properties" | b"fields" | b"metadata"
            | b"node" | b"source" | b"json"
                if is_bare_or_after(&[]) =>
            {
                Role::Wrapper
            }
            b"etag" | b"checksum" | b"digest" | b"signature" | b"icon" | b"avatar" | b"color"
            | b"url" | b"uri" | b"href" | b"self" | b"links" => Role::Technical,
            // Some keys have no boundary between their words.
            word if word.ends_with(b"name") => Role::Name,
            word if word.ends_with(b"date") && word != b"update" => Role::Time,
            _ => Role::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(key: &str) -> (Role, usize) {
        let name = KeyName::parse(key);
        (name.infer_role(), name.count_qualifiers())
    }

    #[test]
    fn last_word_decides_the_role_in_any_spelling() {
        for key in ["order_id", "orderId", "OrderID", "ORDER-ID", "APIKey"] {
            assert_eq!(describe(key), (Role::Id, 1), "{key}");
        }
        assert_eq!(describe("_id"), (Role::Id, 0));
        assert_eq!(describe("paid"), (Role::Other, 0));
        assert_eq!(describe("hostname"), (Role::Name, 0));
        assert_eq!(describe("名前"), (Role::Other, 0));
    }

    #[test]
    fn verbatim_key_must_end_with_a_complete_word() {
        for key in ["id", "ID", "user_id", "userId", "fileName", "mount-path"] {
            assert!(KeyName::parse(key).is_verbatim(), "{key}");
        }
        for key in ["valid", "monkey", "profile", "id_card", "url"] {
            assert!(!KeyName::parse(key).is_verbatim(), "{key}");
        }
    }

    #[test]
    fn plural_of_an_acronym_is_one_word() {
        assert_eq!(KeyName::parse("userIDs").last_word(), b"ids");
        assert_eq!(KeyName::parse("HTTPAssets").last_word(), b"assets");
    }
}
