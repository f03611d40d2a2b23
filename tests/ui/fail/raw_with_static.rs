use tool_output_format::format_output;

use std::sync::atomic::{AtomicU32, Ordering};

#[format_output(raw = next_id_raw)]
fn next_id() -> u32 {
    static LAST: AtomicU32 = AtomicU32::new(0);
    LAST.fetch_add(1, Ordering::Relaxed)
}

fn main() {
    let _: (String, u32) = (next_id(), next_id_raw());
}
