//! Builds the undecorated copy of the function for `raw = ident`.

use syn::{Attribute, Ident, Meta, parse_quote};

use crate::arguments::Arguments;
use crate::function::Function;

/// Any other attribute may be a macro, such as `#[tool]`, that must expand only once.
const COPIED_ATTRIBUTES: &[&str] = &[
    "allow",
    "cfg",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "forbid",
    "inline",
    "must_use",
    "target_feature",
    "track_caller",
    "warn",
];

/// Returns `None` without a `raw` argument. The body is duplicated rather than shared through a
/// call, because a macro cannot determine whether that call would need `Self::`.
pub(crate) fn build_raw_function(function: &Function, arguments: &Arguments) -> Option<Function> {
    let name = arguments.raw.clone()?;
    let mut raw_function = function.clone();
    raw_function.signature.ident = name;
    raw_function.attributes.retain(|attribute| {
        COPIED_ATTRIBUTES
            .iter()
            .any(|name| attribute.path().is_ident(name))
    });
    raw_function
        .attributes
        .iter_mut()
        .for_each(replace_expect_with_allow);
    // The copy may be called only from tests, a parameter may be used only by the options, and the
    // user cannot make only the copy `const`.
    raw_function.attributes.push(parse_quote! {
        #[allow(
            dead_code,
            unused_variables,
            clippy::unused_self,
            clippy::needless_pass_by_value,
            clippy::missing_const_for_fn
        )]
    });
    Some(raw_function)
}

/// A lint in `#[expect]` on the annotated function does not necessarily fire on the copy.
fn replace_expect_with_allow(attribute: &mut Attribute) {
    if let Meta::List(list) = &mut attribute.meta
        && list.path.is_ident("expect")
    {
        list.path = Ident::new("allow", proc_macro2::Span::call_site()).into();
    }
}
