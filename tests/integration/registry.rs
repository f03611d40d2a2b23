//! Tests registered formatters.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_output_format::{
    JsonText, Registry, ToolOutputFormat, format_tool_output, register_formatter,
    unregister_formatter,
};

fn create_isolated_registry() -> (Registry, ToolOutputFormat) {
    let registry = Registry::new();
    (registry.clone(), ToolOutputFormat::new().registry(registry))
}

#[test]
fn global_registry_is_consulted_on_each_call() {
    let call = || ToolOutputFormat::new().format_for_tool("global_tool", &[1, 2]);
    assert_eq!(call(), "- 1\n- 2");
    register_formatter("global_tool", |value: &Value| {
        format!("first is {}", value[0])
    });
    assert_eq!(call(), "first is 1");
    assert_eq!(
        create_isolated_registry()
            .1
            .format_for_tool("global_tool", &1),
        "1"
    );
    assert_eq!(
        [
            unregister_formatter("global_tool"),
            unregister_formatter("global_tool")
        ],
        [true, false]
    );
    assert_eq!(call(), "- 1\n- 2");
}

#[test]
fn typed_formatter_receives_value_equal_to_original() {
    #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
    enum Step {
        Stop,
        Wait(u8),
        Move(i8, i8),
        Say { text: String },
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct AllTypes {
        numbers: (f32, f64, u128, i128, i64),
        steps: Vec<Step>,
        by_number: BTreeMap<i32, Option<char>>,
        by_variant: BTreeMap<Step, ()>,
    }
    let value = AllTypes {
        numbers: (0.92, f64::NEG_INFINITY, u128::MAX, i128::MIN, -1),
        steps: vec![
            Step::Stop,
            Step::Wait(1),
            Step::Move(1, -1),
            Step::Say { text: "7".into() },
        ],
        by_number: BTreeMap::from([(-1, Some('é')), (2, None)]),
        by_variant: BTreeMap::from([(Step::Stop, ())]),
    };
    let (registry, format) = create_isolated_registry();
    let expected = value.clone();
    registry.register_formatter("tool", move |actual: &AllTypes| {
        (*actual == expected).to_string()
    });
    // `fields` and `precision` must not alter the closure's argument.
    assert_eq!(
        format
            .fields(["steps"])
            .precision(0)
            .format_for_tool("tool", &value),
        "true"
    );
}

#[test]
fn untyped_formatter_preserves_digits_of_large_integer() {
    let (registry, format) = create_isolated_registry();
    registry.register_formatter("tool", |value: &Value| value.to_string());
    assert_eq!(
        format.format_for_tool("tool", &JsonText("[0.1,123456789012345678901234]")),
        r#"[0.1,"123456789012345678901234"]"#
    );
}

#[test]
fn type_mismatch_error_names_types_without_leaking_data() {
    let (registry, format) = create_isolated_registry();
    registry.register_formatter("tool", |pins: &BTreeMap<String, u8>| pins.len().to_string());
    assert_eq!(
        format.format_for_tool("tool", &json!({"pin": "secret"})),
        "**Error in tool:** the tool ran, but its formatter could not read the result: expected u8, found a string"
    );
    assert!(
        !format
            .format_for_tool("tool", &json!({"pin": 4711}))
            .contains("4711")
    );
}

#[test]
fn budgets_and_empty_message_apply_to_formatter_output() {
    let (registry, format) = create_isolated_registry();
    registry.register_formatter("tool", |count: &usize| "line\n".repeat(*count));
    assert_eq!(
        format
            .clone()
            .empty_message("None.")
            .format_for_tool("tool", &0),
        "None."
    );
    assert_eq!(
        format.max_rows(1).format_for_tool("tool", &3),
        "line\n\nShowing 1 of 3 lines (2 left out)."
    );
}

#[test]
fn formatter_can_reenter_library_and_its_panic_is_caught() {
    let (registry, format) = create_isolated_registry();
    let inner_registry = registry.clone();
    let inner_format = format.clone();
    registry.register_formatter("outer", move |value: &Value| {
        inner_registry.register_formatter("inner", |value: &Value| format_tool_output(&[value]));
        inner_format.format_for_tool("inner", value)
    });
    registry.register_formatter("panicking", |number: &u8| (10 / number).to_string());
    assert_eq!(
        format.format_for_tool("panicking", &0),
        "**Error in panicking:** the tool ran, but its formatter panicked"
    );
    assert_eq!(format.format_for_tool("panicking", &2), "5");
    assert_eq!(format.format_for_tool("outer", &1), "- 1");
}

#[test]
fn concurrent_registrations_are_not_lost() {
    let (registry, format) = create_isolated_registry();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let registry = &registry;
            let format = &format;
            scope.spawn(move || {
                for tool in (0..50).map(|tool| thread * 100 + tool) {
                    registry
                        .register_formatter(tool.to_string(), move |_: &u8| format!("tool {tool}"));
                    assert_eq!(
                        format.format_for_tool(&tool.to_string(), &0),
                        format!("tool {tool}")
                    );
                }
            });
        }
    });
    assert!(
        (0..200)
            .all(|tool| registry.unregister_formatter(&(tool / 50 * 100 + tool % 50).to_string()))
    );
}
