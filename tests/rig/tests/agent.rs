//! Tests that a rig agent sends an annotated tool's markdown to its model as literal text.

use rig::agent::AgentBuilder;
use rig::message::{Message, ToolResult, ToolResultContent, UserContent};
use rig::rig_tool;
use rig::test_utils::{MockCompletionModel, MockTurn};
use rig::tool::ToolExecutionError;
use serde::Serialize;
use serde_json::json;
use tool_output_format::format_output;

#[derive(Serialize)]
struct Ticket {
    id: &'static str,
    subject: &'static str,
}

#[format_output(max_chars = 500, empty_message = "No ticket matched.")]
#[rig_tool(description = "Find tickets by subject")]
async fn find_tickets(query: String) -> Result<Vec<Ticket>, ToolExecutionError> {
    if query.is_empty() {
        return Err(ToolExecutionError::invalid_args("the query is empty"));
    }
    let tickets = [("t_7", "Printer offline"), ("t_8", "Printer says \"jam\"")];
    let matches = tickets
        .into_iter()
        .filter(|(_, subject)| subject.contains(&query));
    Ok(matches
        .map(|(id, subject)| Ticket { id, subject })
        .collect())
}

/// Scripts one tool call with `query`, and returns the tool result that the model received.
async fn call_tool_through_agent(query: &str) -> ToolResult {
    let model = MockCompletionModel::from_turns([
        MockTurn::tool_call("call_1", "find_tickets", json!({"query": query})),
        MockTurn::text("Done."),
    ]);
    let agent = AgentBuilder::new(model.clone()).tool(FindTickets).build();
    agent.prompt("Any tickets?").max_turns(2).await.unwrap();

    let history = model.requests().pop().unwrap().chat_history;
    let Some(Message::User { content }) = history.last() else {
        panic!("the last message is not a user message: {history:?}");
    };
    let [UserContent::ToolResult(result)] = content.as_slice() else {
        panic!("the last message is not one tool result: {content:?}");
    };
    result.clone()
}

#[tokio::test]
async fn model_receives_table_as_literal_text() {
    let result = call_tool_through_agent("Printer").await;
    let table = "|id|subject|\n|-|-|\n|t_7|Printer offline|\n|t_8|Printer says \"jam\"|";
    assert_eq!(result.content, [ToolResultContent::text(table)]);
    assert!(!result.is_error);
}

#[tokio::test]
async fn model_receives_empty_message_for_empty_result() {
    let result = call_tool_through_agent("Scanner").await;
    let message = ToolResultContent::text("No ticket matched.");
    assert_eq!(result.content, [message]);
}

#[tokio::test]
async fn model_receives_tool_error_with_is_error_set() {
    assert!(call_tool_through_agent("").await.is_error);
}
