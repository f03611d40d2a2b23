use tool_output_format::format_output;

#[derive(serde::Serialize)]
struct CallToolResult;

#[format_output]
fn find_ticket() -> Result<CallToolResult, String> {
    Ok(CallToolResult)
}

fn main() {}
