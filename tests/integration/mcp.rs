//! The rmcp adapter and the macro under `#[tool]`, as a real client sees them.
#![cfg(feature = "rmcp")]

use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, InputRequiredResult,
    Tool,
};
use rmcp::schemars::{self, JsonSchema};
use rmcp::service::{RunningService, ServiceError};
use rmcp::{ErrorData, RoleClient, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_output_format::mcp::{self, Adapter, FormatRouter};
use tool_output_format::{
    JsonText, Keep, Registry, TableStyle, ToolOutputFormat, format_output, format_tool_output,
    register_formatter,
};

const TABLE: &str = "|id|name|secret|\n|-|-|-|\n|1|user 1|hush1|\n|2|user 2|hush2|";

#[derive(Serialize, Deserialize, JsonSchema)]
struct User {
    id: usize,
    name: String,
    secret: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Team {
    members: Vec<User>,
}

#[derive(Deserialize, JsonSchema)]
struct Count {
    count: usize,
}

#[derive(Serialize, JsonSchema)]
struct Floats {
    narrow: Option<f32>,
    wide: f64,
    more: Vec<Floats>,
    pair: (f32, f64),
}

fn build_users(count: usize) -> Vec<User> {
    let user = |id| User {
        id,
        name: format!("user {id}"),
        secret: format!("hush{id}"),
    };
    (1..=count).map(user).collect()
}

fn try_build_users(count: usize) -> Result<Vec<User>, String> {
    match count {
        0 => Err("the count is zero".to_owned()),
        _ => Ok(build_users(count)),
    }
}

fn as_json(users: &[User]) -> String {
    serde_json::to_string(users).unwrap()
}

#[format_output]
fn load_users(count: usize) -> Vec<User> {
    build_users(count)
}

#[format_output]
fn load_user() -> User {
    build_users(1).remove(0)
}

struct Server {
    tools: ToolRouter<Self>,
    team_size: usize,
}

#[tool_router]
impl Server {
    #[format_output]
    #[tool]
    fn above(&self, Parameters(Count { count }): Parameters<Count>) -> Result<Vec<User>, String> {
        try_build_users(count)
    }

    #[tool]
    #[format_output]
    fn below(&self, Parameters(input): Parameters<Count>) -> Result<Vec<User>, String> {
        try_build_users(input.count)
    }

    #[format_output]
    #[tool]
    async fn async_above(&self, input: Parameters<Count>) -> Result<Vec<User>, String> {
        tokio::task::yield_now().await;
        try_build_users(input.0.count)
    }

    #[tool]
    #[format_output]
    async fn async_below(&self, input: Parameters<Count>) -> Result<Vec<User>, String> {
        tokio::task::yield_now().await;
        let users = try_build_users(input.0.count)?;
        Ok(users)
    }

    #[format_output(format_errors)]
    #[tool(name = "team.count")]
    async fn renamed(&self, input: Parameters<Count>) -> Result<Vec<User>, String> {
        try_build_users(input.0.count * self.team_size)
    }

    #[tool(name = "team.size")]
    #[format_output(name = "team.size")]
    fn renamed_below(&self) -> Vec<User> {
        build_users(self.team_size)
    }

    #[format_output(with = as_json)]
    #[tool]
    fn own_json(&self) -> Vec<User> {
        build_users(1)
    }

    #[format_output(table_style = TableStyle::Html)]
    #[tool]
    fn own_html(&self) -> Vec<User> {
        build_users(2)
    }

    #[tool(name = "team")]
    fn structured(&self, input: Parameters<Count>) -> Json<Team> {
        let members = build_users(input.0.count);
        Json(Team { members })
    }

    #[tool]
    fn by_hand(&self, input: Parameters<Count>) -> CallToolResult {
        let users = build_users(input.0.count);
        let text = ToolOutputFormat::new().fields(["name"]).auto_format(&users);
        let mut result = CallToolResult::structured(json!({"members": users}));
        result.content = vec![ContentBlock::text(text)];
        result
    }

    #[tool]
    fn floats(&self) -> Json<Floats> {
        let leaf = Floats {
            narrow: None,
            wide: 0.5,
            more: Vec::new(),
            pair: (0.3, 0.5),
        };
        Json(Floats {
            narrow: Some(0.92),
            wide: f64::from(0.7_f32),
            more: vec![leaf],
            pair: (0.1, f64::from(0.2_f32)),
        })
    }

    #[tool]
    fn direct(&self, input: Parameters<Count>) -> String {
        format_tool_output(&build_users(input.0.count))
    }

    #[tool]
    fn saved(&self) -> CallToolResult {
        let mut result = CallToolResult::structured(json!({"id": 7}));
        let status = ToolOutputFormat::new().format_success("saved");
        result.content = vec![ContentBlock::text(status)];
        result
    }

    #[format_output]
    #[tool]
    fn count(&self, input: Parameters<Count>) -> usize {
        input.0.count
    }

    #[format_output(max_chars = 200, fields = ["id", "secret"], title = "Own")]
    #[tool]
    fn limited(&self, input: Parameters<Count>) -> Vec<User> {
        build_users(input.0.count)
    }

    #[tool]
    async fn blocking(&self, input: Parameters<Count>) -> String {
        let task = tokio::task::spawn_blocking(move || match input.0.count {
            1 => load_user(),
            count => load_users(count),
        });
        task.await.unwrap()
    }

    #[tool]
    fn refuse(&self) -> Result<String, ErrorData> {
        Err(ErrorData::internal_error("down", Some(json!({"a": 1}))))
    }
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Server {}

struct Client(RunningService<RoleClient, ()>);

impl Client {
    async fn connect(tools: ToolRouter<Server>) -> Self {
        let (client_end, server_end) = tokio::io::duplex(1 << 16);
        let team_size = 2;
        tokio::spawn(async move {
            let running = Server { tools, team_size }.serve(server_end).await.unwrap();
            running.waiting().await.unwrap();
        });
        Self(().serve(client_end).await.unwrap())
    }

    async fn connect_formatted(format: ToolOutputFormat) -> Self {
        Self::connect(Server::tool_router().formatted(format)).await
    }

    async fn try_call(&self, tool: &str, count: Value) -> Result<CallToolResult, ServiceError> {
        let arguments = rmcp::model::object(json!({"count": count}));
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        self.0.call_tool(request).await
    }

    async fn call(&self, tool: &str, count: usize) -> CallToolResult {
        self.try_call(tool, count.into()).await.unwrap()
    }

    async fn call_for_text(&self, tool: &str, count: usize) -> String {
        get_single_text(&self.call(tool, count).await).to_owned()
    }
}

/// A router whose only tool, `fixed`, gives `response`.
fn build_fixed_router(response: CallToolResponse) -> ToolRouter<Server> {
    let tool = Tool::new("fixed", "", rmcp::model::object(json!({"type": "object"})));
    ToolRouter::new().with_route(ToolRoute::new_dyn(tool, move |_| {
        Box::pin(std::future::ready(Ok(response.clone())))
    }))
}

async fn rewrite_result(format: ToolOutputFormat, result: CallToolResult) -> CallToolResult {
    let tools = build_fixed_router(result.into()).formatted(format);
    let result = Client::connect(tools).await.call("fixed", 0).await;
    let first_json = get_texts(&result)
        .first()
        .and_then(|text| serde_json::from_str::<Value>(text).ok());
    if first_json.is_none_or(|json| json.is_object()) {
        assert_eq!(result.structured_content, None);
    }
    result
}

fn build_result(texts: &[&str], structured: Option<Value>) -> CallToolResult {
    let blocks = texts.iter().copied().map(ContentBlock::text);
    let mut result = CallToolResult::success(blocks.collect());
    result.structured_content = structured;
    result
}

fn mark_as_error(mut result: CallToolResult) -> CallToolResult {
    result.is_error = Some(true);
    result
}

fn get_texts(result: &CallToolResult) -> Vec<&str> {
    let blocks = result.content.iter().filter_map(ContentBlock::as_text);
    blocks.map(|block| block.text.as_str()).collect()
}

fn get_single_text(result: &CallToolResult) -> &str {
    let [text] = get_texts(result)[..] else {
        panic!("expected one text block: {result:?}");
    };
    text
}

fn build_default_format() -> ToolOutputFormat {
    ToolOutputFormat::new()
}

fn build_user_count_format(tool: &str) -> ToolOutputFormat {
    let registry = Registry::new();
    registry.register_formatter(tool, |team: &Team| format!("{} users", team.members.len()));
    build_default_format().registry(registry)
}

const ANNOTATED: [&str; 4] = ["above", "below", "async_above", "async_below"];

#[test]
fn results_as_json_are_valid_for_rmcp() {
    let parse = |json| serde_json::from_value::<CallToolResult>(json).unwrap();
    let (success, failure) = (parse(mcp::text_result("a")), parse(mcp::error_result("b")));
    assert_eq!(
        (get_single_text(&success), success.is_error),
        ("a", Some(false))
    );
    assert_eq!(
        (get_single_text(&failure), failure.is_error),
        ("b", Some(true))
    );
}

#[tokio::test]
async fn macro_works_above_and_below_tool_with_or_without_the_adapter() {
    let direct_client = Client::connect(Server::tool_router()).await;
    for (client, is_adapted) in [
        (direct_client, false),
        (
            Client::connect_formatted(build_default_format()).await,
            true,
        ),
    ] {
        for tool in ANNOTATED {
            assert_eq!(client.call_for_text(tool, 2).await, TABLE, "{tool}");
            let failure = client.call(tool, 0).await;
            assert_eq!(failure.is_error, Some(true), "{tool}");
            let prefix = is_adapted.then(|| format!("**Error in {tool}:** "));
            let expected = prefix.unwrap_or_default() + "the count is zero";
            assert_eq!(get_single_text(&failure), expected);
        }
    }
}

#[tokio::test]
async fn renamed_tool_is_formatted_once_under_its_new_name() {
    for tool in ["team.count", "team.size"] {
        register_formatter(tool, |users: &Vec<User>| format!("[{}]", users.len()));
    }
    let client = Client::connect_formatted(build_default_format()).await;
    assert_eq!(client.call_for_text("team.count", 3).await, "[6]");
    assert_eq!(client.call_for_text("team.size", 0).await, "[2]");

    let failure = client.call("team.count", 0).await;
    let message = "**Error in team.count:** the count is zero";
    assert_eq!(
        (get_single_text(&failure), failure.is_error),
        (message, Some(true))
    );
}

#[tokio::test]
async fn annotated_output_is_never_formatted_again() {
    let direct_client = Client::connect(Server::tool_router()).await;
    for style in [TableStyle::Compact, TableStyle::Html] {
        let client =
            Client::connect_formatted(build_default_format().title("Server").table_style(style))
                .await;
        for tool in ["own_json", "own_html", "above"] {
            assert_eq!(
                client.call_for_text(tool, 2).await,
                direct_client.call_for_text(tool, 2).await
            );
        }
    }
}

#[tokio::test]
async fn annotated_tool_truncates_its_rows_to_the_adapter_budget() {
    let format = build_default_format().max_chars(300);
    let client = Client::connect_formatted(format.clone()).await;
    for tool in ANNOTATED {
        assert_eq!(
            client.call_for_text(tool, 90).await,
            format.auto_format(&build_users(90))
        );
    }
}

#[tokio::test]
async fn calls_that_share_a_thread_keep_their_own_options() {
    let hiding = Client::connect_formatted(build_default_format().exclude(["secret"])).await;
    let direct_client = Client::connect(Server::tool_router()).await;
    let (hidden, shown) = tokio::join!(
        hiding.call_for_text("async_above", 2),
        direct_client.call_for_text("async_above", 2)
    );
    assert_eq!(hidden, "|id|name|\n|-|-|\n|1|user 1|\n|2|user 2|");
    assert_eq!(shown, TABLE);
}

#[tokio::test]
async fn second_adapter_does_not_format_again() {
    let inner = Server::tool_router().formatted(build_user_count_format("team"));
    let client = Client::connect(inner.formatted(build_user_count_format("team"))).await;
    assert_eq!(client.call_for_text("team", 3).await, "3 users");
}

#[tokio::test]
async fn secrets_and_limits_of_every_enclosing_adapter_apply() {
    let inner = Server::tool_router().formatted(build_default_format().title("Inner"));
    let middle = ToolRouter::new() + inner;
    let middle = middle
        .formatted(build_default_format().redact(|text| text.replace("user", "person").into()));
    let client = Client::connect(
        middle.formatted(build_default_format().exclude(["secret"]).max_chars(400)),
    )
    .await;
    for tool in ANNOTATED.into_iter().chain(["team", "by_hand", "direct"]) {
        let text = client.call_for_text(tool, 90).await;
        assert!(
            text.contains("person 1") && text.chars().count() <= 400,
            "{text}"
        );
        assert!(!text.contains("hush") && !text.contains("user"), "{text}");
    }
}

#[tokio::test]
async fn tool_can_have_options_of_its_own() {
    let adapter = Adapter::new(build_default_format().exclude(["secret"]))
        .tool("team", |format| format.exclude(["id"]))
        .except("above");
    let client = Client::connect(Server::tool_router().formatted(adapter)).await;
    let names = json!({"members": [{"name": "user 1"}, {"name": "user 2"}]});
    assert_eq!(
        client.call_for_text("team", 2).await,
        format_tool_output(&names)
    );
    assert_eq!(
        client.call_for_text("above", 1).await,
        "|id|name|\n|-|-|\n|1|user 1|"
    );
    assert_eq!(
        client.call_for_text("below", 1).await,
        "|id|name|\n|-|-|\n|1|user 1|"
    );
}

#[tokio::test]
async fn ui_tool_keeps_its_structured_content() {
    let mut tools = Server::tool_router();
    let meta = serde_json::from_value(json!({"ui": {"resourceUri": "ui://team"}})).unwrap();
    tools.map.get_mut("team").unwrap().attr.meta = Some(meta);
    let tools = tools.formatted(build_default_format().max_chars(5));
    assert!(tools.get("team").unwrap().output_schema.is_some());
    let result = Client::connect(tools).await.call("team", 2).await;
    assert_eq!(
        result.structured_content,
        Some(json!({"members": build_users(2)}))
    );
}

#[tokio::test]
async fn value_gives_the_same_text_with_or_without_its_compact_json() {
    let values = [
        json!({"a": [0.1, 1e300, -7], "b": "x\ny"}),
        json!("{}"),
        json!({}),
        json!(build_users(40)),
    ];
    for value in values {
        for format in [
            build_default_format(),
            build_default_format().max_chars(200),
            build_default_format().fields(["id"]),
        ] {
            let compact =
                rewrite_result(format.clone(), CallToolResult::structured(value.clone())).await;
            assert_eq!(
                compact.content,
                rewrite_result(format, build_result(&[], Some(value.clone())))
                    .await
                    .content
            );
        }
    }
}

#[tokio::test]
async fn structured_content_and_its_schema_are_removed_together() {
    let expected = format_tool_output(&Team {
        members: build_users(2),
    });
    let adapted = Server::tool_router().formatted_except(build_default_format(), ["above"]);
    let unformatted =
        Server::tool_router().formatted_except(build_default_format(), ["team", "unknown"]);
    for (tools, is_spared) in [(adapted, false), (unformatted, true)] {
        let client = Client::connect(tools).await;
        let listed = client.0.list_all_tools().await.unwrap();
        let tool = listed.iter().find(|tool| tool.name == "team").unwrap();
        let result = client.call("team", 2).await;
        assert_eq!(tool.output_schema.is_some(), is_spared);
        assert_eq!(result.structured_content.is_some(), is_spared);
        assert_eq!(get_single_text(&result) != expected, is_spared);
    }
}

#[tokio::test]
async fn json_text_keeps_its_key_order_and_digits() {
    let json = "\u{feff} {\"z\": 1.10,\r\n \"a\": 123456789012345678901234567890}\r\n";
    let structured = serde_json::from_str(&json[3..]).unwrap();
    for structured in [None, Some(structured)] {
        let result =
            rewrite_result(build_default_format(), build_result(&[json], structured)).await;
        let expected = "- z: 1.10\n- a: 123456789012345678901234567890";
        assert_eq!(get_single_text(&result), expected);
    }
}

#[tokio::test]
async fn f32_keeps_its_digits_and_so_does_an_f64() {
    let text = Client::connect_formatted(build_default_format())
        .await
        .call_for_text("floats", 0)
        .await;
    for part in [
        "narrow: 0.92\n",
        "wide: 0.699999988079071\n",
        "[0.1, 0.20000000298023224]",
        "[0.3, 0.5]",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[tokio::test]
async fn structured_content_is_shown_once() {
    let cases = [
        (&[][..], json!({"a": 1}), &["- a: 1"][..]),
        (&["{\"a\":1}"], json!({"a": 1}), &["- a: 1"]),
        (&["{\"a\": 0.92}"], json!({"a": 0.92_f32}), &["- a: 0.92"]),
        (&["42"], json!(42), &["42"]),
        (&["\"All good.\""], json!("All good."), &["All good."]),
        (&["All good."], json!("All good."), &["All good."]),
        (&["Found."], json!({"a": 1}), &["Found.", "- a: 1"]),
        (&["{\"a\":2}"], json!({"a": 1}), &["- a: 2", "- a: 1"]),
    ];
    for (blocks, structured, expected) in cases {
        let result = rewrite_result(
            build_default_format(),
            build_result(blocks, Some(structured)),
        )
        .await;
        assert_eq!(get_texts(&result), expected);
    }
}

#[tokio::test]
async fn tool_rendering_replaces_its_structured_content() {
    let client = Client::connect_formatted(build_default_format()).await;
    let result = client.call("by_hand", 2).await;
    assert_eq!(get_single_text(&result), "|name|\n|-|\n|user 1|\n|user 2|");
    assert_eq!(result.structured_content, None);

    let result = client.call("saved", 0).await;
    assert_eq!(get_texts(&result), ["Success: saved", "- id: 7"]);
}

#[tokio::test]
async fn other_text_is_formatted_as_a_string() {
    let code = "fn main() {\n    run();\n}";
    for text in ["Done.", "[INFO] ready [ok]", "{\"a\": }", "007", "", code] {
        let result = rewrite_result(build_default_format(), build_result(&[text], None)).await;
        assert_eq!(get_single_text(&result), format_tool_output(text));
    }
}

#[tokio::test]
async fn json_that_is_too_deep_is_refused_and_not_shown() {
    let json = format!("{}\"hush\"{}", "[".repeat(500), "]".repeat(500));
    let result = rewrite_result(
        build_default_format().exclude(["secret"]),
        build_result(&[&json], None),
    )
    .await;
    let text = get_single_text(&result);
    assert!(
        text.contains("levels deep") && !text.contains("hush"),
        "{text}"
    );
}

#[tokio::test]
async fn data_reaches_the_registry_and_summaries_and_errors_do_not() {
    let team = json!({"members": build_users(2)});
    let json = team.to_string();
    let format = || build_user_count_format("fixed");
    for result in [
        build_result(&["Found.", &json], None),
        build_result(&["Found."], Some(team)),
    ] {
        assert_eq!(
            get_texts(&rewrite_result(format(), result).await),
            ["Found.", "2 users"]
        );
    }
    let result = rewrite_result(format(), mark_as_error(build_result(&[&json], None))).await;
    assert!(get_single_text(&result).ends_with(&format_tool_output(&JsonText(&json))));
    assert_eq!(result.is_error, Some(true));
}

#[tokio::test]
async fn summary_takes_no_title_offset_or_fields() {
    let format = build_default_format()
        .title("Users")
        .offset(1)
        .fields(["name"]);
    let result = build_result(&["Found.", &as_json(&build_users(2))], None);
    let expected = ["Found.", &format.auto_format(&build_users(2))];
    assert_eq!(get_texts(&rewrite_result(format, result).await), expected);
}

#[tokio::test]
async fn text_is_escaped_under_html() {
    let format = build_default_format().table_style(TableStyle::Html);
    let result = build_result(&["<script>"], Some(json!({"a": "<script>"})));
    for text in get_texts(&rewrite_result(format, result).await) {
        assert!(text.contains("&lt;script"), "{text}");
    }
}

#[tokio::test]
async fn result_without_content_reports_its_status() {
    for format in [build_default_format(), build_user_count_format("fixed")] {
        let result = rewrite_result(format.clone(), build_result(&[], None)).await;
        assert_eq!(get_single_text(&result), format_tool_output(&()));

        let result = rewrite_result(format, mark_as_error(build_result(&[], None))).await;
        let message = "**Error in fixed:** the call failed, and the tool gave no reason";
        assert_eq!(get_single_text(&result), message);
    }
}

#[tokio::test]
async fn everything_but_text_passes_untouched() {
    let wire = |text: &str| {
        let result = json!({
            "content": [
                {"type": "image", "data": "aGk=", "mimeType": "image/png"},
                {"type": "text", "text": text, "annotations": {"audience": ["user"]}, "_meta": {"k": 1}},
                {"type": "resource", "resource": {"uri": "memo://a", "text": "{\"a\":1}"}},
                {"type": "resource_link", "uri": "memo://b", "name": "b"},
            ],
            "isError": false,
            "_meta": {"trace": "t1"},
        });
        serde_json::from_value::<CallToolResult>(result).unwrap()
    };
    let result = rewrite_result(build_default_format().max_chars(20), wire("{\"a\":1}")).await;
    let expected = wire("- a: 1");
    assert_eq!(result.content, expected.content);
    assert_eq!(result.is_error, Some(false));
    assert_eq!(result.meta.unwrap().get("trace"), Some(&json!("t1")));

    let image = CallToolResult::success(vec![ContentBlock::image("aGk=", "image/png")]);
    assert_eq!(
        rewrite_result(build_default_format(), image.clone())
            .await
            .content,
        image.content
    );
}

#[tokio::test]
async fn protocol_errors_within_the_budget_pass_untouched() {
    let client = Client::connect_formatted(build_default_format().max_chars(200)).await;
    let Err(ServiceError::McpError(error)) = client.try_call("refuse", json!(0)).await else {
        panic!("the call did not fail");
    };
    let expected = ErrorData::internal_error("down", Some(json!({"a": 1})));
    assert_eq!(error, expected);

    let result = client.try_call("above", json!("two")).await.unwrap();
    assert_eq!(result.is_error, Some(true));
    assert!(
        get_single_text(&result).contains("invalid type"),
        "{result:?}"
    );
}

#[tokio::test]
async fn protocol_error_keeps_no_secret() {
    let format = build_default_format()
        .exclude(["a"])
        .redact(|text| text.replace("down", "off").into());
    let outcome = Client::connect_formatted(format)
        .await
        .try_call("refuse", json!(0))
        .await;
    let Err(ServiceError::McpError(error)) = outcome else {
        panic!("the call did not fail");
    };
    assert_eq!(error.message, "off");
    assert_ne!(error.data.unwrap()["a"], 1);
}

#[tokio::test]
async fn budget_applies_to_all_texts_of_a_result() {
    let (rows, prose) = (as_json(&build_users(60)), "A long sentence. ".repeat(60));
    let results = [
        build_result(&[&prose], None),
        build_result(&[&rows], None),
        build_result(&["Found.", &rows], None),
        build_result(&[&prose, &rows, &rows], Some(json!({"next": "c2"}))),
        build_result(&["One line of many."; 200], None),
        mark_as_error(build_result(&[&prose, &rows], None)),
    ];
    for result in results {
        for limit in [0, 1, 2, 7, 30, 80, 150, 400, 900] {
            for style in [TableStyle::Compact, TableStyle::Html] {
                let format = build_default_format().max_chars(limit).table_style(style);
                let text = get_texts(&rewrite_result(format, result.clone()).await).join("\n\n");
                assert!(text.chars().count() <= limit, "{limit}: {text}");
                assert!(limit == 0 || !text.is_empty());
            }
        }
        let by_lines = build_default_format().max_by(12, |text| text.lines().count());
        let text = get_texts(&rewrite_result(by_lines, result).await).join("\n\n");
        assert!(text.lines().count() <= 12, "{text}");
    }
}

#[tokio::test]
async fn large_blocks_share_the_remaining_budget() {
    let rows = as_json(&build_users(77));
    let result = build_result(&[&rows, &rows, "Next page: c2"], None);
    let result = rewrite_result(build_default_format().max_chars(1000), result).await;
    let [first, second, cursor] = get_texts(&result)[..] else {
        panic!("expected three blocks: {result:?}");
    };
    for table in [first, second] {
        assert!(table.len() > 400 && table.contains("of 77"), "{table}");
    }
    assert_eq!(cursor, "Next page: c2");
}

#[tokio::test]
async fn hidden_field_appears_in_no_output() {
    let (rows, json) = (json!(build_users(40)), as_json(&build_users(40)));
    let pretty = format!("{rows:#}");
    let results = [
        build_result(&[&json], None),
        build_result(&[&json, &pretty], None),
        build_result(&["Found."], Some(rows.clone())),
        build_result(&[&pretty], Some(rows.clone())),
        CallToolResult::structured(rows.clone()),
        CallToolResult::structured_error(rows),
        mark_as_error(build_result(&[&json], None)),
    ];
    let assert_hidden = |result: CallToolResult| {
        let wire = serde_json::to_string(&result).unwrap();
        assert!(wire.contains("user "), "{wire}");
        assert!(!wire.contains("secret") && !wire.contains("hush"), "{wire}");
    };
    for format in [
        build_default_format().exclude(["secret"]),
        build_default_format().fields(["id", "name"]),
    ] {
        for result in &results {
            assert_hidden(rewrite_result(format.clone(), result.clone()).await);
            assert_hidden(rewrite_result(format.clone().max_chars(400), result.clone()).await);
        }
    }
    let client = Client::connect_formatted(build_default_format().exclude(["secret"])).await;
    for tool in ANNOTATED.into_iter().chain(["team", "by_hand", "direct"]) {
        assert_hidden(client.call(tool, 40).await);
    }
}

#[tokio::test]
async fn request_for_input_passes_untouched() {
    let asking = CallToolResponse::from(InputRequiredResult::from_request_state("{\"step\":1}"));
    let adapted = build_fixed_router(asking.clone()).formatted(build_default_format().max_chars(1));
    // A client would answer the request by itself, so an outer route describes it instead.
    let route = adapted.into_iter().next().unwrap();
    let describing = ToolRoute::new_dyn(route.attr, move |context| {
        let pending = (route.call)(context);
        Box::pin(async { Ok(build_result(&[&format!("{:?}", pending.await?)], None).into()) })
    });
    let client = Client::connect(ToolRouter::new().with_route(describing)).await;
    assert_eq!(
        client.call_for_text("fixed", 0).await,
        format!("{asking:?}")
    );
}

#[tokio::test]
async fn blocks_that_cannot_fit_are_counted() {
    let lines: Vec<String> = (100..300).map(|n| format!("Line {n}.")).collect();
    let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
    let note = "Showing 2 of 200 text blocks.";
    for (keep, expected) in [
        (Keep::Head, ["Line 100.", "Line 101.", note]),
        (Keep::Tail, [note, "Line 298.", "Line 299."]),
        (Keep::Ends, ["Line 100.", note, "Line 299."]),
    ] {
        let result = rewrite_result(
            build_default_format().max_chars(55).keep(keep),
            build_result(&lines, None),
        )
        .await;
        assert_eq!(get_texts(&result), expected);
    }
}

#[tokio::test]
async fn text_that_was_formatted_on_another_thread_keeps_no_secret() {
    let client = Client::connect_formatted(build_default_format().exclude(["secret"])).await;
    for count in [1, 2, 40] {
        let text = client.call_for_text("blocking", count).await;
        assert!(text.contains("user 1") && !text.contains("hush"), "{text}");
    }
}

#[tokio::test]
async fn adapter_tool_options_override_the_macro() {
    let adapter = Adapter::new(build_default_format().title("Server").max_chars(100))
        .tool("limited", |format| format.fields(["name"]).max_chars(5000))
        .tool("own_json", |format| format.fields(["name"]));
    let client = Client::connect(Server::tool_router().formatted(adapter)).await;
    let expected = build_default_format()
        .title("Own")
        .fields(["name"])
        .auto_format(&build_users(90));
    assert_eq!(client.call_for_text("limited", 90).await, expected);
    assert!(!client.call_for_text("own_json", 1).await.contains("hush"));
}

#[tokio::test]
async fn failing_formatter_is_an_error_result() {
    let registry = Registry::new();
    for tool in ["above", "team"] {
        registry.register_formatter(tool, |count: &u32| count.to_string());
    }
    let adapter = Adapter::new(build_default_format().registry(registry.clone()))
        .tool("above", |format| format.registry(registry));
    let client = Client::connect(
        Server::tool_router()
            .formatted(adapter)
            .formatted(build_default_format()),
    )
    .await;
    for tool in ["above", "team"] {
        let result = client.call(tool, 2).await;
        assert_eq!(result.is_error, Some(true), "{result:?}");
        assert_eq!(
            get_single_text(&result).matches("**Error").count(),
            1,
            "{result:?}"
        );
    }
}

#[tokio::test]
async fn scalar_from_the_macro_has_structured_content() {
    let result = Client::connect_formatted(build_default_format())
        .await
        .call("count", 42)
        .await;
    assert_eq!(get_single_text(&result), "42");
    assert_eq!(result.structured_content, Some(json!({"result": 42})));
}

#[tokio::test]
async fn structured_content_that_is_kept_loses_its_secrets() {
    let adapter = || Adapter::new(build_default_format().exclude(["secret"]));
    for (adapter, is_markdown) in [
        (adapter().keep_structured_content("team"), true),
        (adapter().except("team"), false),
    ] {
        let tools = Server::tool_router().formatted(adapter);
        let schema = json!(tools.get("team").unwrap().output_schema);
        assert_eq!(schema["$defs"]["User"]["required"], json!(["id", "name"]));
        let result = Client::connect(tools).await.call("team", 1).await;
        let expected = json!({"members": [{"id": 1, "name": "user 1"}]});
        assert_eq!(
            get_single_text(&result) == format_tool_output(&expected),
            is_markdown
        );
        assert!(!get_single_text(&result).contains("hush"));
        assert_eq!(result.structured_content, Some(expected));
    }
}

#[tokio::test]
async fn router_refuses_a_placeholder_that_it_emitted() {
    for tool in ["above", "team"] {
        let format = build_default_format().redact(|text| text.replace("hush1", "<hidden>").into());
        let client = Client::connect_formatted(format).await;
        let send_placeholder = || client.try_call("saved", json!("secret=<hidden>"));
        assert_eq!(send_placeholder().await.unwrap().is_error, Some(false));
        client.call(tool, 1).await;
        let refusal = send_placeholder().await.unwrap();
        assert_eq!(refusal.is_error, Some(true));
        assert!(
            get_single_text(&refusal).contains("was not run"),
            "{refusal:?}"
        );
    }
}

#[tokio::test]
async fn result_of_a_task_gets_the_options_of_its_tool() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let tool = Tool::new("export", "", rmcp::model::object(json!({"type": "object"})));
    let route = ToolRoute::new_dyn(tool, move |_| {
        let task = async { Ok(CallToolResult::structured(json!(build_users(1)))) };
        sender.send(mcp::format_task(task)).unwrap();
        Box::pin(std::future::ready(Ok(
            build_result(&["Started."], None).into()
        )))
    });
    let tools = ToolRouter::new().with_route(route);
    let client = Client::connect(tools.formatted(build_default_format().exclude(["secret"]))).await;
    client.call("export", 0).await;
    let result = tokio::spawn(receiver.recv().unwrap())
        .await
        .unwrap()
        .unwrap();
    assert_eq!(get_single_text(&result), "|id|name|\n|-|-|\n|1|user 1|");
}

#[tokio::test]
async fn wrapped_transport_sanitizes_what_bypasses_the_router() {
    struct Instructor;

    impl ServerHandler for Instructor {
        fn get_info(&self) -> rmcp::model::ServerConfig {
            rmcp::model::ServerConfig::default().with_instructions("Log in with hush.")
        }
    }

    let adapter =
        Adapter::new(build_default_format().redact(|text| text.replace("hush", "KEY").into()));
    let (client_end, server_end) = tokio::io::duplex(1 << 16);
    let transport = adapter.wrap_transport(server_end);
    tokio::spawn(async move { Instructor.serve(transport).await.unwrap().waiting().await });
    let client = ().serve(client_end).await.unwrap();
    let instructions = client.peer_info().unwrap().instructions.clone();
    assert_eq!(instructions.as_deref(), Some("Log in with KEY."));
}

#[cfg(feature = "store")]
mod read_result {
    use tool_output_format::ResultStore;

    use super::*;

    fn build_format_with_store(max_chars: usize) -> ToolOutputFormat {
        build_default_format()
            .max_chars(max_chars)
            .result_store(ResultStore::new())
    }

    impl Client {
        /// Makes the call that ends `text`, from the first row and with one more argument.
        async fn call_read_result(&self, text: &str, name: &str, value: Value) -> CallToolResult {
            let (_, call) = text.rsplit_once("read_result ").expect(text);
            let mut arguments = rmcp::model::object(serde_json::from_str(call).unwrap());
            arguments.insert(name.to_owned(), value);
            let request = CallToolRequestParams::new("read_result").with_arguments(arguments);
            self.0.call_tool(request).await.unwrap()
        }

        async fn assert_omitted_row_is_readable(&self, tool: &str) {
            let text = self.call_for_text(tool, 90).await;
            let found = self
                .call_read_result(&text, "where", json!(["id=77"]))
                .await;
            assert!(
                get_single_text(&found).contains("|77|user 77|"),
                "{found:?}"
            );
        }
    }

    #[tokio::test]
    async fn store_adds_read_result_and_saves_every_truncated_result() {
        let client =
            Client::connect_formatted(build_format_with_store(400).exclude(["secret"])).await;
        let tools = client.0.list_all_tools().await.unwrap();
        assert_eq!(tools.len(), Server::tool_router().list_all().len() + 1);
        for tool in ANNOTATED.into_iter().chain(["team"]) {
            client.assert_omitted_row_is_readable(tool).await;
        }
        let text = client.call_for_text("direct", 90).await;
        let found = client
            .call_read_result(&text, "search", json!("user 77"))
            .await;
        assert!(
            get_single_text(&found).contains("|77|user 77|"),
            "{found:?}"
        );
        let wrong = client.call_read_result(&text, "offset", json!("far")).await;
        assert_eq!(wrong.is_error, Some(true));
    }

    #[tokio::test]
    async fn server_tool_with_the_same_name_disables_the_store() {
        let mut own = build_fixed_router(build_result(&["{\"own\":1}"], None).into())
            .into_iter()
            .next()
            .unwrap();
        own.attr.name = "read_result".into();
        let client = Client::connect(
            Server::tool_router()
                .with_route(own)
                .formatted(build_format_with_store(400)),
        )
        .await;
        assert_eq!(client.call_for_text("read_result", 0).await, "- own: 1");
        for tool in ["above", "team"] {
            assert!(!client.call_for_text(tool, 90).await.contains("read_result"));
        }
    }

    #[tokio::test]
    async fn every_id_can_be_read_under_nested_adapters() {
        let inner = || Server::tool_router().formatted(build_format_with_store(800));
        for outer in [
            build_format_with_store(400),
            build_default_format().max_chars(400),
        ] {
            let client = Client::connect(inner().formatted_except(outer, ["below"])).await;
            for tool in ["above", "below", "team"] {
                client.assert_omitted_row_is_readable(tool).await;
            }
            let page = client
                .call_read_result(&client.call_for_text("team", 90).await, "offset", json!(0))
                .await;
            let page = get_single_text(&page);
            assert!(
                page.chars().count() <= 400 && page.contains("Next: read_result"),
                "{page}"
            );
        }
    }
}
