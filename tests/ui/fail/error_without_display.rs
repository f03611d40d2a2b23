use tool_output_format::format_output;

struct OfflineError;

#[format_output(format_errors)]
fn list_numbers() -> Result<Vec<u32>, OfflineError> {
    Err(OfflineError)
}

fn main() {}
