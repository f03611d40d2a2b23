use tool_output_format::format_output;

type Lookup<T> = Result<T, String>;

#[format_output]
fn list_numbers() -> Lookup<Vec<u32>> {
    Err("offline".to_owned())
}

fn main() {}
