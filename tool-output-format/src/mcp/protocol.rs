//! The members of MCP's objects, and how `exclude` and `redact` apply to each.
//!
//! A member that is not listed here is data, so an extension or a later revision cannot leak.

use super::raw_json::RawObject;
use super::result_block::{BlockKind, is_encrypted};
use crate::paths::MatchState;

const UNSUPPORTED_PROTOCOL_VERSION: &str = "-32022";

/// The type of a protocol object.
#[derive(Clone, Copy)]
pub(super) enum ObjectType {
    Message,
    Params,
    /// The result of any method.
    Result,
    /// The result of `tools/call`.
    ToolResult,
    /// The same, after its texts have been formatted.
    FormattedToolResult,
    Error,
    ErrorData,
    /// A content block, a resource's contents, or a message of a prompt or a sampling request.
    Block,
    /// A block of a `FormattedToolResult`.
    FormattedBlock,
    /// The `resource` of a `FormattedBlock` whose text has been formatted.
    FormattedResource,
    /// An item of a list of tools, prompts, arguments, resources or icons, or `serverInfo`.
    Descriptor,
    Annotations,
    Capabilities,
    Completion,
    /// Scalar settings, such as `modelPreferences` or `toolChoice`.
    Settings,
    /// The `data` of an error about the protocol version.
    VersionErrorData,
    /// A schema's `dependentRequired`, whose keys and values are property names.
    PropertyNames,
    Meta,
    /// A JSON Schema, with the state of the `exclude` matcher at the value that it describes.
    Schema(MatchState),
    /// The JSON Schema of an excluded property.
    ExcludedSchema,
}

/// How a member is sanitized. A rule applies to each item of a list, and a value of another type
/// than the rule expects is data.
#[derive(Clone, Copy)]
pub(super) enum MemberRule {
    /// A scalar that the protocol interprets, or that has been sanitized already.
    Verbatim,
    Text,
    /// Text that may document the tool's parameters as `name: explanation`.
    ToolDescription,
    UriTemplate,
    Base64,
    /// Any JSON. `exclude` removes its fields.
    Data,
    Object(ObjectType),
    /// An object with arbitrary keys, whose values have this type.
    Map(ObjectType),
    /// The `properties` of a schema.
    Properties(MatchState),
    Remove,
}

/// The rule for the member `name` of `object`, or `None` if the protocol does not define it.
pub(super) fn find_rule(
    object_type: ObjectType,
    object: &RawObject<'_>,
    name: &str,
) -> Option<MemberRule> {
    use MemberRule::*;
    use ObjectType::*;

    let rule = match (object_type, name) {
        (Schema(_) | ExcludedSchema, _) => return find_schema_rule(object_type, name),
        (PropertyNames, _) => Verbatim,
        (_, "_meta") => Object(Meta),

        (Message, "jsonrpc" | "id" | "method") => Verbatim,
        (Message, "params") => Object(Params),
        (Message, "result") => Object(Result),
        (Message, "error") => Object(Error),

        (Error, "code") => Verbatim,
        (Error, "message") => Text,
        (Error, "data") if object.get("code") == Some(UNSUPPORTED_PROTOCOL_VERSION) => {
            Object(VersionErrorData)
        }
        (VersionErrorData, "supported" | "requested") => Verbatim,
        (Error, "data") => Object(ErrorData),
        (ErrorData, "elicitations") => Object(Params),

        (
            Params,
            "progressToken" | "progress" | "total" | "requestId" | "elicitationId" | "mode"
            | "level" | "maxTokens" | "temperature" | "includeContext",
        ) => Verbatim,
        (Params, "message" | "systemPrompt" | "reason" | "logger" | "uri" | "url") => Text,
        (Params, "data") => Data,
        (Params, "modelPreferences" | "toolChoice" | "task") | (Descriptor, "execution") => {
            Object(Settings)
        }
        (
            Settings,
            "costPriority"
            | "speedPriority"
            | "intelligencePriority"
            | "mode"
            | "ttl"
            | "taskSupport",
        ) => Verbatim,
        (Settings, "hints") => Object(Descriptor),
        (Params, "requestedSchema") => Object(Schema(MatchState::NO_ACTIVE_PATH)),
        (Params | Result, "messages") => Object(Block),
        (Params | Result, "tools") => Object(Descriptor),

        (
            Result,
            "nextCursor" | "requestState" | "protocolVersion" | "supportedVersions" | "ttlMs"
            | "cacheScope",
        ) => Verbatim,
        (Result, "instructions" | "description") => Text,
        (Result, "contents") => Object(Block),
        (Result, "prompts" | "resources" | "resourceTemplates" | "serverInfo") => {
            Object(Descriptor)
        }
        (Result, "capabilities") => Object(Capabilities),
        (Result, "completion") => Object(Completion),
        (Result, "task" | "tasks") => Object(Result),
        (Params | Result, "inputRequests") => Map(Message),

        (Result | ToolResult | FormattedToolResult, "resultType" | "isError") => Verbatim,
        (Result | ToolResult, "content") => Object(Block),
        (FormattedToolResult, "content") => Object(FormattedBlock),
        (Result | ToolResult | FormattedToolResult, "structuredContent") => Data,
        (Params | Result, _) => return object.get("taskId").and_then(|_| find_task_rule(name)),

        (FormattedBlock, _) => match (BlockKind::detect(object), name) {
            (BlockKind::ModelText | BlockKind::UserText, "text") => Verbatim,
            (BlockKind::ModelResource, "resource") => Object(FormattedResource),
            _ => return find_rule(Block, object, name),
        },
        (FormattedResource, "text") => Verbatim,
        (FormattedResource, _) => return find_rule(Block, object, name),
        (Block, "text") if is_encrypted(object) => Verbatim,
        (Block, "type" | "role" | "id" | "toolUseId" | "isError") => Verbatim,
        (Block, "text" | "name") => Text,
        (Block, "blob" | "data") => Base64,
        (Block, "resource" | "content") => Object(Block),
        (Block, "input" | "structuredContent") => Data,

        // A client calls a tool or a prompt by its name, but reads a resource by its URI.
        (Descriptor, "name") if object.get("uri").or(object.get("uriTemplate")).is_some() => Text,
        (Descriptor, "name" | "version" | "required") => Verbatim,
        (Descriptor, "uriTemplate") => UriTemplate,
        (Descriptor, "description") if object.get("inputSchema").is_some() => ToolDescription,
        (Descriptor, "src") | (Annotations, "title") => Text,
        (Descriptor, "arguments") => Object(Descriptor),
        (Descriptor, "inputSchema" | "outputSchema") => Object(Schema(MatchState::NO_ACTIVE_PATH)),
        (Block | Descriptor, "mimeType" | "size") => Verbatim,
        (Block | Descriptor, "uri" | "title" | "description") => Text,
        (Block | Descriptor, "annotations") => Object(Annotations),
        (Block | Descriptor, "icons") => Object(Descriptor),

        (
            Annotations,
            "audience" | "priority" | "lastModified" | "readOnlyHint" | "destructiveHint"
            | "idempotentHint" | "openWorldHint",
        ) => Verbatim,
        (
            Capabilities,
            "tools" | "resources" | "prompts" | "logging" | "completions" | "tasks" | "extensions"
            | "experimental" | "listChanged" | "subscribe" | "list" | "cancel" | "requests"
            | "call",
        ) => Object(Capabilities),
        (Completion, "values") => Text,
        (Completion, "total" | "hasMore") => Verbatim,

        (
            Meta,
            "progressToken"
            | "taskId"
            | "resourceUri"
            | "ui/resourceUri"
            | "openai/outputTemplate"
            | "codex/encryptedContent"
            | "io.modelcontextprotocol/subscriptionId",
        ) => Verbatim,
        (Meta, "ui" | "io.modelcontextprotocol/related-task") => Object(Meta),
        (Meta, "io.modelcontextprotocol/serverInfo") => Object(Descriptor),
        _ => return None,
    };
    Some(rule)
}

fn find_task_rule(name: &str) -> Option<MemberRule> {
    use MemberRule::*;

    match name {
        "taskId" | "status" | "createdAt" | "lastUpdatedAt" | "ttl" | "ttlMs" | "pollInterval"
        | "pollIntervalMs" => Some(Verbatim),
        "statusMessage" => Some(Text),
        "result" => Some(Object(ObjectType::Result)),
        "error" => Some(Object(ObjectType::Error)),
        _ => None,
    }
}

fn find_schema_rule(schema: ObjectType, keyword: &str) -> Option<MemberRule> {
    use MemberRule::*;

    let rule = match (schema, keyword) {
        (ObjectType::ExcludedSchema, "default" | "examples" | "const") => Remove,
        (_, "default" | "examples" | "const") => Data,
        // As data, its first item could be taken for the name of the second.
        (_, "enum") => Text,
        (_, "dependentRequired") => Object(ObjectType::PropertyNames),
        (ObjectType::Schema(state), "properties") => Properties(state),
        (_, "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions") => {
            Map(schema)
        }
        (
            _,
            "items"
            | "prefixItems"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "propertyNames"
            | "allOf"
            | "anyOf"
            | "oneOf"
            | "not"
            | "if"
            | "then"
            | "else",
        ) => Object(schema),
        (_, "title" | "description") => Text,
        (
            _,
            "type" | "required" | "format" | "pattern" | "$ref" | "$id" | "$schema" | "$anchor"
            | "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
            | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" | "uniqueItems" | "readOnly" | "writeOnly" | "deprecated"
            | "nullable",
        ) => Verbatim,
        (ObjectType::ExcludedSchema, _) => Remove,
        _ => return None,
    };
    Some(rule)
}
