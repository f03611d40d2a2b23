use tool_output_format::format_output;

struct Json<T>(T);

#[format_output]
fn list_numbers() -> Json<Vec<u32>> {
    Json(vec![1, 2])
}

fn main() {}
