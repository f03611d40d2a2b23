//! Tracks the requests of a client, and passes each message of the server through the adapter.
//!
//! It answers `read_result` itself. All else is forwarded unchanged by default. Only the
//! client's ids are tracked: a server's own requests have ids of their own.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use tool_output_format::Error;
use tool_output_format::mcp::raw_json::{RawObject, locate_slice};
use tool_output_format::mcp::{Adapter, ToolCall};

use crate::generational_cache::GenerationalCache;
use crate::hosts::get_default_limits;
use crate::message::{
    Messages, RequestId, SliceEdit, apply_edits, build_error_reply, build_reply, join_messages,
};
use crate::message_headers::{MalformedMessage, MessageHeaders};

const CLIENT_INFO_META_KEY: &str = "io.modelcontextprotocol/clientInfo";
const TOOL_LIST_CHANGED: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;

/// The sender of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The MCP client, on the proxy's standard input.
    Client,
    /// The MCP server, which the proxy started.
    Server,
}

/// The lines to write for one that was read.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Routed<'a> {
    /// For the other side.
    pub onward: Option<Cow<'a, [u8]>>,
    /// For the sender, from the relay itself.
    pub back: Option<Vec<u8>>,
}

type Observer = Box<dyn FnMut(&str, Option<&str>, &str) + Send>;

/// The state of one session between a client and a server.
///
/// ```
/// use tool_output_format::{ToolOutputFormat, mcp::Adapter};
/// use tool_output_format_cli::{Relay, Side};
///
/// let mut relay = Relay::new(Adapter::new(ToolOutputFormat::new()));
/// let call = br#"{"id": 1, "method": "tools/call", "params": {"name": "disk"}}"#;
/// assert_eq!(relay.route(Side::Client, call).onward.unwrap(), &call[..]);
///
/// let reply = br#"{"id": 1, "result": {"structuredContent": {"free": 1.10}}}"#;
/// assert_eq!(
///     relay.route(Side::Server, reply).onward.unwrap(),
///     &br#"{"id": 1, "result": {"content":[{"type":"text","text":"- free: 1.10"}]}}"#[..],
/// );
/// ```
pub struct Relay {
    adapter: Adapter,
    pending_requests: BTreeMap<RequestId, ClientRequest>,
    /// Requests that the server need not answer soon: those that were cancelled, and subscriptions.
    background_requests: GenerationalCache<RequestId, ClientRequest>,
    /// The call that each task runs, or `None` if its result is forwarded unchanged.
    tasks: GenerationalCache<String, Option<ToolCall>>,
    /// Whether the client has received a list of tools. Until then a call of `read_result` may be meant
    /// for the server's own tool.
    has_listed_tools: bool,
    /// The tools that the options name, and that no page of the list has had so far.
    unlisted_tools: BTreeSet<String>,
    /// The relay's replies to the requests that it withheld from the current line of the server.
    server_replies: Vec<String>,
    warnings: Vec<String>,
    observer: Option<Observer>,
}

/// A request of the client.
enum ClientRequest {
    ListTools {
        is_first_page: bool,
    },
    /// `None` if the result is forwarded unchanged.
    CallTool(Option<ToolCall>),
    /// A call of `read_result` that may be the server's, and the result that the client gets if
    /// the server fails it, as it does for a tool that it lacks.
    ReadResult(Option<ToolCall>, String),
    /// `tasks/get`, whose reply contains the tool result once there is one.
    GetTask(String),
    /// `tasks/result` of revision 2025-11-25, whose reply is the tool result.
    TaskResult(String),
    Other,
}

/// The action for one message of the server.
enum RelayAction {
    Forward,
    Replace(String),
    /// It cannot be checked for secrets, so the client gets these error replies instead.
    Withhold(Vec<String>),
}

impl Relay {
    /// A relay that formats results with `adapter`. A tool whose options have no size limit gets
    /// the default limits for the client.
    pub fn new(mut adapter: Adapter) -> Self {
        adapter.set_default_limits(get_default_limits(""));
        Self {
            unlisted_tools: adapter.list_configured_tools(),
            adapter,
            pending_requests: BTreeMap::new(),
            background_requests: GenerationalCache::new(),
            tasks: GenerationalCache::new(),
            has_listed_tools: false,
            server_replies: Vec::new(),
            warnings: Vec::new(),
            observer: None,
        }
    }

    /// Calls `observer` for each tool result, with the tool's name and the result's JSON before
    /// and after. A result of the relay's own `read_result` has no before.
    #[must_use]
    pub fn with_observer(
        mut self,
        observer: impl FnMut(&str, Option<&str>, &str) + Send + 'static,
    ) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }

    /// The number of requests that the server has not answered.
    pub fn count_pending_requests(&self) -> usize {
        self.pending_requests.len()
    }

    /// Returns and clears the accumulated warnings for the user.
    pub fn take_warnings(&mut self) -> Vec<String> {
        mem::take(&mut self.warnings)
    }

    /// Returns the lines to write for `line`, which includes its line terminator.
    pub fn route<'a>(&mut self, sender: Side, line: &'a [u8]) -> Routed<'a> {
        // A client may also decode lossily, so invalid UTF-8 must not bypass the adapter.
        let text = String::from_utf8_lossy(line);
        match sender {
            Side::Client => self.route_client_line(line, &text),
            Side::Server => self.route_server_line(line, &text),
        }
    }

    /// Handles a line that exceeds the size limit. The peer that would wait for it, or for its
    /// reply, gets an error with the message `reason`.
    pub fn reject_line(
        &mut self,
        sender: Side,
        line: &MessageHeaders,
        reason: &str,
    ) -> Routed<'static> {
        let mut onward = Vec::new();
        let mut back = Vec::new();
        for header in &line.headers {
            let Some(id) = &header.id else { continue };
            let error = build_error_reply(id.get(), reason);
            if header.method.is_some() {
                back.push(error);
                continue;
            }
            if sender == Side::Server {
                self.take_request(id.get());
            }
            onward.push(error);
        }
        Routed {
            onward: join_messages(&onward, line.is_batch).map(Cow::Owned),
            back: join_messages(&back, line.is_batch),
        }
    }

    fn route_client_line<'a>(&mut self, line: &'a [u8], text: &str) -> Routed<'a> {
        let messages = Messages::parse(text);
        let mut answers = Vec::new();
        let mut forwarded = Vec::new();
        for &json in &messages.items {
            match self.handle_client_message(json) {
                Some(answer) => answers.push(answer),
                None => forwarded.push(json),
            }
        }
        let onward = if answers.is_empty() {
            Some(Cow::Borrowed(line))
        } else {
            join_messages(&forwarded, messages.is_batch).map(Cow::Owned)
        };
        let back = join_messages(&answers, messages.is_batch);
        Routed { onward, back }
    }

    fn route_server_line<'a>(&mut self, line: &'a [u8], text: &str) -> Routed<'a> {
        let messages = Messages::parse(text);
        let mut edits = Vec::new();
        let mut forwarded: Vec<Cow<'_, str>> = Vec::new();
        let was_list_outdated = self.adapter.is_tool_list_outdated();
        let mut has_withheld = false;
        for &old in &messages.items {
            match self.handle_server_message(old) {
                RelayAction::Forward => forwarded.push(old.into()),
                RelayAction::Replace(new) => {
                    forwarded.push(new.clone().into());
                    edits.push(SliceEdit { old, new });
                }
                RelayAction::Withhold(replies) => {
                    has_withheld = true;
                    forwarded.extend(replies.into_iter().map(Cow::Owned));
                }
            }
        }
        let mut onward = if has_withheld {
            join_messages(&forwarded, messages.is_batch).map(Cow::Owned)
        } else if edits.is_empty() {
            Some(Cow::Borrowed(line))
        } else {
            Some(apply_edits(text, &edits).into_bytes().into())
        };
        if !was_list_outdated && self.adapter.is_tool_list_outdated() {
            let lines = onward.get_or_insert_default().to_mut();
            lines.extend(TOOL_LIST_CHANGED.bytes().chain([b'\n']));
        }
        let back = join_messages(&mem::take(&mut self.server_replies), messages.is_batch);
        Routed { onward, back }
    }

    /// Records a message of the client. Returns a reply if the relay answers it itself.
    fn handle_client_message(&mut self, json: &str) -> Option<String> {
        let message = RawObject::parse(json)?;
        let method = message.get_string("method")?;
        let params = message.get_object("params");
        if method == "notifications/cancelled" {
            let id = RequestId::parse(params.get("requestId")?);
            let request = self.pending_requests.remove(&id)?;
            self.background_requests.insert(id, request);
            return None;
        }
        let id_json = message.get("id")?;
        if let Some(name) = find_client_name(&method, &params) {
            self.adapter.set_default_limits(get_default_limits(&name));
        }
        let request = match &*method {
            "tools/list" => ClientRequest::ListTools {
                is_first_page: params.get_string("cursor").is_none(),
            },
            "tools/call" => match self.start_call(&params) {
                Ok(request) => request,
                Err(result) => return Some(build_reply(id_json, "result", &result)),
            },
            "tasks/get" => ClientRequest::GetTask(get_task_id(&params)),
            "tasks/result" => ClientRequest::TaskResult(get_task_id(&params)),
            _ => ClientRequest::Other,
        };
        let id = RequestId::parse(id_json);
        if method == "subscriptions/listen" {
            self.background_requests.insert(id, request);
        } else {
            self.background_requests.remove(&id);
            self.pending_requests.insert(id, request);
        }
        None
    }

    /// The request to await from the server, or else the result that the relay gives itself.
    fn start_call(&mut self, params: &RawObject<'_>) -> Result<ClientRequest, String> {
        let tool = params.get_string("name").unwrap_or_default();
        let arguments = params.get("arguments").unwrap_or("{}");
        if let Some(refusal) = self.adapter.refuse_call(&tool, arguments) {
            return Err(refusal);
        }
        let call = self.adapter.call(&tool, arguments);
        let Some(result) = self.adapter.answer(&tool, arguments) else {
            return Ok(ClientRequest::CallTool(call));
        };
        if !self.has_listed_tools && is_error_result(&result) {
            return Ok(ClientRequest::ReadResult(call, result));
        }
        self.notify_observer(&tool, None, &result);
        Err(result)
    }

    fn handle_server_message(&mut self, json: &str) -> RelayAction {
        let Some(message) = RawObject::parse(json) else {
            return self.handle_malformed_line(json);
        };
        let id_json = message.get_non_null("id");
        let mut client_ids = Vec::new();
        let mut server_id = None;
        let action = if let Some(method) = message.get_string("method") {
            server_id = id_json;
            let params = message.get_object("params");
            let is_task = method == "notifications/tasks" && params.get("taskId").is_some();
            let call = is_task
                .then(|| self.find_task_call(get_task_id(&params)))
                .flatten();
            let edit = self.rewrite_outcome(call, &params);
            self.apply_edit_and_sanitize(json, edit)
        } else if let Some((id, request)) = id_json.and_then(|id| self.take_request(id)) {
            client_ids.push(id);
            self.rewrite_reply(json, &message, &client_ids[0], request)
        } else {
            // An error with no id reports a request that the server could not parse.
            let is_anonymous_error = id_json.is_none() && message.get("error").is_some();
            if !is_anonymous_error && self.adapter.has_secrets() {
                return self.withhold_message("it answers no request", Vec::new(), None);
            }
            self.apply_edit_and_sanitize(json, None)
        };
        action.unwrap_or_else(|cause| {
            self.withhold_message(&cause.to_string(), client_ids, server_id)
        })
    }

    fn handle_malformed_line(&mut self, line: &str) -> RelayAction {
        if line.is_empty() || !self.adapter.has_secrets() {
            return RelayAction::Forward;
        }
        let message = MalformedMessage::scan(line);
        let cause = "it is not a JSON object";
        if message.has_method {
            return self.withhold_message(cause, Vec::new(), message.id);
        }
        let waiting_ids = match message.id {
            Some(id) => Vec::from_iter(self.take_request(id).map(|(id, _)| id)),
            // It may answer any request.
            None if message.has_outcome => {
                mem::take(&mut self.pending_requests).into_keys().collect()
            }
            None => Vec::new(),
        };
        self.withhold_message(cause, waiting_ids, None)
    }

    /// Drops a message. `client_ids` are the requests that it answered, and `server_id` is its own
    /// id if it was a request.
    fn withhold_message(
        &mut self,
        cause: &str,
        client_ids: Vec<RequestId>,
        server_id: Option<&str>,
    ) -> RelayAction {
        let reason = format!(
            "a message of the server was withheld, since it cannot be checked for secrets: {cause}"
        );
        // An agent that took this for a failure of the tool might repeat its side effects.
        let client_reason = format!("the request may have run, but {reason}");
        let client_ids = client_ids.iter().map(RequestId::to_json);
        let client_replies = client_ids.map(|id| build_error_reply(&id, &client_reason));
        let server_reply = server_id.map(|id| build_error_reply(id, &reason));
        self.server_replies.extend(server_reply);
        self.warnings.push(reason);
        RelayAction::Withhold(client_replies.collect())
    }

    fn rewrite_reply(
        &mut self,
        json: &str,
        message: &RawObject<'_>,
        id: &RequestId,
        request: ClientRequest,
    ) -> Result<RelayAction, Error> {
        let result = message.get_object("result");
        let edit = match request {
            ClientRequest::ListTools { is_first_page } => {
                let Some(page) = message.get("result") else {
                    return self.apply_edit_and_sanitize(json, None);
                };
                self.has_listed_tools = true;
                let new = self.adapter.rewrite_tool_page(page, is_first_page)?;
                self.warn_about_unlisted_tools(&result);
                Some(SliceEdit::new(page, new))
            }
            ClientRequest::ReadResult(_, fallback) if has_failed(message) => {
                let reply = build_reply(&id.to_json(), "result", &fallback);
                return Ok(RelayAction::Replace(reply));
            }
            ClientRequest::CallTool(call) | ClientRequest::ReadResult(call, _) => {
                if let Some(task_id) = find_new_task_id(&result) {
                    self.tasks.insert(task_id, call.clone());
                }
                self.rewrite_outcome(call, message)
            }
            ClientRequest::GetTask(id) => self.rewrite_outcome(self.find_task_call(id), &result),
            ClientRequest::TaskResult(id) => self.rewrite_outcome(self.find_task_call(id), message),
            ClientRequest::Other => None,
        };
        self.apply_edit_and_sanitize(json, edit)
    }

    fn warn_about_unlisted_tools(&mut self, page: &RawObject<'_>) {
        for tool in page.get_array("tools") {
            if let Some(name) = RawObject::parse_or_empty(tool).get_string("name") {
                self.unlisted_tools.remove(&*name);
            }
        }
        if page.get_string("nextCursor").is_none() {
            for name in mem::take(&mut self.unlisted_tools) {
                self.warnings.push(format!(
                    "there are options for the tool `{name}`, but the server lists no such tool"
                ));
            }
        }
    }

    /// Applies `edit` to the message `json`, and removes the secrets from all the rest of it.
    fn apply_edit_and_sanitize(
        &self,
        json: &str,
        edit: Option<SliceEdit<'_>>,
    ) -> Result<RelayAction, Error> {
        let Some(edit) = edit else {
            let sanitized = self.adapter.sanitize_message(json)?;
            return Ok(sanitized.map_or(RelayAction::Forward, RelayAction::Replace));
        };
        let start = locate_slice(json, edit.old).start;
        let range = start..start + edit.new.len();
        let edited = apply_edits(json, &[edit]);
        let sanitized = self
            .adapter
            .sanitize_message_except(&edited, Some(&edited[range]))?;
        Ok(match sanitized.unwrap_or(edited) {
            new if new == json => RelayAction::Forward,
            new => RelayAction::Replace(new),
        })
    }

    /// Removes the request that a reply with this id answers, and returns it with its own id.
    fn take_request(&mut self, id_json: &str) -> Option<(RequestId, ClientRequest)> {
        let id = RequestId::parse(id_json);
        let coerced_id = id.coerce_type();
        [id, coerced_id].into_iter().find_map(|id| {
            let request = self.pending_requests.remove(&id);
            let request = request.or_else(|| self.background_requests.remove(&id))?;
            Some((id, request))
        })
    }

    /// A task may outlive the session that started it. It then gets the server's options.
    fn find_task_call(&self, task_id: String) -> Option<ToolCall> {
        let known = self.tasks.get(&task_id).cloned();
        known.unwrap_or_else(|| self.adapter.call("", "{}"))
    }

    /// Rewrites the `result` or the `error` of a reply or of a task.
    fn rewrite_outcome<'a>(
        &mut self,
        call: Option<ToolCall>,
        outcome: &'a RawObject<'_>,
    ) -> Option<SliceEdit<'a>> {
        let call = call?;
        let Some(result) = outcome.get_non_null("result") else {
            let error = outcome.get_non_null("error")?;
            return Some(SliceEdit::new(error, call.rewrite_error(error)));
        };
        let edit = SliceEdit::new(result, call.rewrite_result(result));
        self.notify_observer(call.tool(), Some(result), &edit.new);
        Some(edit)
    }

    fn notify_observer(&mut self, tool: &str, before: Option<&str>, after: &str) {
        if let Some(observer) = &mut self.observer {
            observer(tool, before, after);
        }
    }
}

/// A client names itself in `initialize`, and from revision 2026-07-28 in each request's `_meta`.
fn find_client_name(method: &str, params: &RawObject<'_>) -> Option<String> {
    let meta = params.get_object("_meta");
    let client_info = match method {
        "initialize" => params.get_object("clientInfo"),
        _ => meta.get_object(CLIENT_INFO_META_KEY),
    };
    client_info.get_string("name").map(Cow::into_owned)
}

fn get_task_id(params: &RawObject<'_>) -> String {
    params.get_string("taskId").unwrap_or_default().into()
}

fn has_failed(reply: &RawObject<'_>) -> bool {
    reply.get_non_null("error").is_some() || reply.get("result").is_some_and(is_error_result)
}

fn is_error_result(result: &str) -> bool {
    RawObject::parse(result).is_some_and(|result| result.get("isError") == Some("true"))
}

/// The id of the task that a result announces. Revision 2025-11-25 has it one level down.
fn find_new_task_id(result: &RawObject<'_>) -> Option<String> {
    let task = result.get_object("task");
    let task_id = result.get_string("taskId").or(task.get_string("taskId"));
    task_id.map(Cow::into_owned)
}
