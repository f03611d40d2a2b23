//! One content block of a tool result, classified by its type and audience.

use std::borrow::Cow;

use super::raw_json::{self, RawObject};
use super::redaction::{decode_base64_text, encode_base64_text};

pub(super) struct ResultBlock<'a> {
    json: &'a str,
    object: RawObject<'a>,
    pub kind: BlockKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BlockKind {
    ModelText,
    /// An embedded resource that holds text, which hosts show to the model.
    ModelResource,
    /// Text whose `audience` excludes the model.
    UserText,
    /// An image, audio, a binary resource, a link, encrypted text, or an unknown type.
    Other,
}

impl BlockKind {
    pub fn detect(block: &RawObject<'_>) -> Self {
        let annotations = block.get_object("annotations");
        let audience = annotations.get_array("audience");
        let is_model =
            |role: &&str| raw_json::parse_string(role).is_some_and(|role| role == "assistant");
        let is_for_model = audience.is_empty() || audience.iter().any(is_model);

        match block.get_string("type").as_deref() {
            _ if is_encrypted(block) => Self::Other,
            Some("text") if has_text(block) && is_for_model => Self::ModelText,
            Some("text") if has_text(block) => Self::UserText,
            Some("resource") if is_for_model && is_text_resource(&block.get_object("resource")) => {
                Self::ModelResource
            }
            _ => Self::Other,
        }
    }
}

impl<'a> ResultBlock<'a> {
    pub fn parse(json: &'a str) -> Self {
        let object = RawObject::parse_or_empty(json);
        let kind = BlockKind::detect(&object);
        Self { json, object, kind }
    }

    pub fn with_text(text: &str) -> Self {
        let mut block = Self::parse(r#"{"type":"text","text":""}"#);
        block.set_text(text);
        block
    }

    /// The text of the block, or of its resource.
    pub fn get_text(&self) -> Cow<'_, str> {
        if self.kind != BlockKind::ModelResource {
            return self.object.get_string("text").unwrap_or_default();
        }
        let resource = self.object.get_object("resource");
        let text = resource.get_string("text").map(Cow::into_owned);
        text.or_else(|| decode_blob(&resource))
            .unwrap_or_default()
            .into()
    }

    pub fn get_resource_uri(&self) -> String {
        let resource = self.object.get_object("resource");
        resource.get_string("uri").unwrap_or_default().into_owned()
    }

    pub fn set_text(&mut self, text: &str) {
        if self.kind != BlockKind::ModelResource {
            return self.object.set_string("text", text);
        }
        let mut resource = self.object.get_object("resource");
        if has_text(&resource) {
            resource.set_string("text", text);
        } else if decode_blob(&resource).is_none_or(|old_text| old_text != text) {
            resource.set_string("blob", &encode_base64_text(text));
        }
        if let Some(json) = resource.to_edited_json() {
            self.object.set("resource", json);
        }
    }

    /// Whether `json` is a copy of this block, which some servers put in structured content.
    pub fn is_copied_by(&self, json: &str) -> bool {
        let copy = RawObject::parse_or_empty(json);
        let mut members = copy.iter_members();
        copy.get("type").is_some()
            && members.all(|(name, json)| self.object.get(&name) == Some(json))
    }

    pub fn is_edited(&self) -> bool {
        self.object.is_edited()
    }

    pub fn into_json(self) -> Cow<'a, str> {
        self.object
            .to_edited_json()
            .map_or(self.json.into(), Cow::Owned)
    }
}

/// Whether only the host can decrypt the block's text.
pub(super) fn is_encrypted(block: &RawObject<'_>) -> bool {
    let meta = block.get_object("_meta");
    meta.get("codex/encryptedContent") == Some("true")
}

fn is_text_resource(resource: &RawObject<'_>) -> bool {
    has_text(resource) || decode_blob(resource).is_some()
}

fn has_text(object: &RawObject<'_>) -> bool {
    object.get("text").is_some_and(|json| json.starts_with('"'))
}

/// The text of a resource's `blob`, if its media type is a textual one.
fn decode_blob(resource: &RawObject<'_>) -> Option<String> {
    let media_type = resource.get_string("mimeType")?;
    let is_textual = media_type.starts_with("text/") || media_type.contains("json");
    decode_base64_text(&resource.get_string("blob").filter(|_| is_textual)?)
}
