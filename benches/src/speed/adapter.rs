//! One tool call through an rmcp router, with and without the adapter, and with no transport.

use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject, RequestId, Tool};
use rmcp::service::{RequestContext, serve_directly};
use tool_output_format::ToolOutputFormat;
use tool_output_format::mcp::FormatRouter;
use tool_output_format_benches::data::Ticket;

use crate::timer::{Timer, consume_value};

struct IdleServer;

impl rmcp::ServerHandler for IdleServer {}

/// The time of a call of a tool that returns `Json(rows)` with the adapter, over that without.
pub fn measure_slowdown(timer: &mut Timer, rows: Vec<Ticket>) -> f64 {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .expect("a runtime");
    let _runtime_guard = runtime.enter();
    let service = serve_directly(IdleServer, tokio::io::duplex(64).0, None);
    let tool = Tool::new("tickets", "", JsonObject::new());
    let unformatted = ToolRouter::new().with_route(ToolRoute::new_dyn(
        tool,
        |context: ToolCallContext<'_, Vec<Ticket>>| {
            let result =
                CallToolResult::structured(serde_json::to_value(context.service).expect("rows"));
            Box::pin(async { Ok(result.into()) })
        },
    ));
    let formatted = unformatted.clone().formatted(ToolOutputFormat::new());
    let call = |router: &ToolRouter<Vec<Ticket>>| {
        let request = RequestContext::new(RequestId::Number(1), service.peer().clone());
        let context = ToolCallContext::new(&rows, CallToolRequestParams::new("tickets"), request);
        consume_value(runtime.block_on(router.call(context)));
    };
    timer.measure_ratio(&|| call(&formatted), &|| call(&unformatted))
}
