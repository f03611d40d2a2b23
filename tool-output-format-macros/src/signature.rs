//! Analyzes the declared return type, and generates its replacement.

use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, PathArguments, PathSegment, ReturnType, Signature, Token, Type,
    TypeParamBound, parse_quote, parse_quote_spanned,
};

use crate::arguments::Arguments;
use crate::tokens;

const ITERATOR_TRAITS: [&str; 5] = [
    "Iterator",
    "IntoIterator",
    "ExactSizeIterator",
    "DoubleEndedIterator",
    "FusedIterator",
];

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// Whether the function returns its output directly or through a future.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReturnKind {
    Direct,
    Async,
    /// `Pin<Box<dyn Future>>`, which `#[async_trait]` and rmcp's `#[tool]` generate from `async`.
    BoxedFuture,
    ImplFuture,
}

pub(crate) struct ReturnInfo {
    pub kind: ReturnKind,
    /// The return type in the signature.
    pub declared_type: Type,
    /// The future's `Output` if `declared_type` is a future, else `declared_type`.
    pub output_type: Type,
    /// True if `output_type` is named `Result`, or the `result` argument marks it as an alias.
    pub is_result: bool,
}

impl ReturnInfo {
    pub fn from_signature(signature: &Signature, arguments: &Arguments) -> Self {
        let declared_type = match &signature.output {
            ReturnType::Type(_, ty) => (**ty).clone(),
            ReturnType::Default => parse_quote_spanned!(signature.ident.span()=> ()),
        };
        let (kind, output_type) = match find_future_output(&mut declared_type.clone()) {
            _ if signature.asyncness.is_some() => (ReturnKind::Async, declared_type.clone()),
            Some((kind, output_type)) => (kind, output_type.clone()),
            None => (ReturnKind::Direct, declared_type.clone()),
        };
        let is_result = arguments.result.is_some() || has_type_name(&output_type, "Result");
        Self {
            kind,
            declared_type,
            output_type,
            is_result,
        }
    }

    /// Returns the type to format: the `T` of `Result<T, ..>`, else `output_type`.
    pub fn get_value_type(&self) -> &Type {
        match get_type_arguments(&self.output_type).first() {
            Some(value_type) if has_type_name(&self.output_type, "Result") => value_type,
            _ => &self.output_type,
        }
    }

    /// Returns `signature` with the value type replaced by `String`.
    pub fn rewrite_signature(&self, signature: &Signature, arguments: &Arguments) -> Signature {
        let formatted_type = self.build_formatted_type(arguments);
        let mut return_type = self.declared_type.clone();
        match find_future_output(&mut return_type) {
            Some((_, output_type)) if self.kind != ReturnKind::Async => {
                *output_type = formatted_type
            }
            _ => return_type = formatted_type,
        }
        let arrow = match signature.output {
            ReturnType::Type(arrow, _) => arrow,
            ReturnType::Default => parse_quote!(->),
        };
        let output = ReturnType::Type(arrow, Box::new(return_type));
        Signature {
            output,
            ..signature.clone()
        }
    }

    /// Builds the replacement for `output_type`: `String` or `Result<String, E>`.
    fn build_formatted_type(&self, arguments: &Arguments) -> Type {
        let string_type: Type = parse_quote!(::std::string::String);
        if !self.is_result {
            return string_type;
        }
        let error_type = if arguments.format_errors.is_some() {
            string_type.clone()
        } else {
            self.build_error_type(arguments)
        };
        // A literal two-argument `Result`, because `#[rig_tool]` parses its type arguments.
        let (start_span, end_span) = tokens::get_span_range(&self.output_type);
        let result_path = quote_spanned!(start_span=> ::core::result::Result);
        parse_quote_spanned!(end_span=> #result_path<#string_type, #error_type>)
    }

    /// True if the rewritten signature must name the error type as `<Alias as Fallible>::Error`.
    pub fn needs_error_projection(&self, arguments: &Arguments) -> bool {
        self.is_result
            && arguments.format_errors.is_none()
            && self.find_explicit_error_type().is_none()
    }

    /// Returns the `E` of `Result<T, E>`, or `None` for an alias such as `io::Result<T>`.
    fn find_explicit_error_type(&self) -> Option<&Type> {
        match get_type_arguments(&self.output_type)[..] {
            [_, error_type] if has_type_name(&self.output_type, "Result") => Some(error_type),
            _ => None,
        }
    }

    fn build_error_type(&self, arguments: &Arguments) -> Type {
        if let Some(error_type) = self.find_explicit_error_type() {
            return error_type.clone();
        }
        // `impl Trait` is not allowed in a projection, and the error type does not depend on it.
        let alias = replace_impl_trait(&self.output_type, parse_quote!(()));
        let projection = self.expand_fallible_path(&alias, "Error", arguments);
        parse_quote!(#projection)
    }

    /// Generates `<alias as Fallible>::item_name`. Every use has the span of `output_type`, so that
    /// rustc deduplicates the errors for a type that is not a `Result`.
    pub fn expand_fallible_path(
        &self,
        alias: &Type,
        item_name: &str,
        arguments: &Arguments,
    ) -> TokenStream {
        let (start_span, end_span) = tokens::get_span_range(&self.output_type);
        let private = arguments.get_private_path();
        let item = Ident::new(item_name, end_span);
        quote_spanned!(start_span=> <#alias as #private::Fallible>::#item)
    }
}

/// Replaces each `impl Trait` in `ty` with `_`, because a function body does not allow it.
pub(crate) fn to_type_annotation(ty: &Type) -> Type {
    replace_impl_trait(ty, parse_quote!(_))
}

/// Returns the segments of `ty`, or an empty list if `ty` is not a path.
pub(crate) fn get_path_segments(ty: &Type) -> Vec<&PathSegment> {
    match ty {
        Type::Group(group) => get_path_segments(&group.elem),
        Type::Paren(parenthesized) => get_path_segments(&parenthesized.elem),
        Type::Path(type_path) => type_path.path.segments.iter().collect(),
        _ => Vec::new(),
    }
}

/// True if the last path segment of `ty` is `name`.
pub(crate) fn has_type_name(ty: &Type, name: &str) -> bool {
    get_path_segments(ty)
        .last()
        .is_some_and(|segment| segment.ident == name)
}

/// Returns the generic type arguments of the last path segment of `ty`.
pub(crate) fn get_type_arguments(ty: &Type) -> Vec<&Type> {
    let last_segment = get_path_segments(ty).pop();
    let Some(PathArguments::AngleBracketed(list)) = last_segment.map(|segment| &segment.arguments)
    else {
        return Vec::new();
    };
    let types = list.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(argument) => Some(argument),
        _ => None,
    });
    types.collect()
}

/// Finds the `T` of `impl Future<Output = T>` or `Pin<Box<dyn Future<Output = T>>>`.
fn find_future_output(ty: &mut Type) -> Option<(ReturnKind, &mut Type)> {
    let (kind, bounds) = match strip_parentheses(ty) {
        Type::ImplTrait(opaque) => (ReturnKind::ImplFuture, &mut opaque.bounds),
        other => (
            ReturnKind::BoxedFuture,
            find_boxed_dyn_bounds(find_inner_type(other, "Pin")?)?,
        ),
    };
    let output_type = bounds.iter_mut().find_map(|bound| {
        find_associated_type(get_trait_segment(bound).filter(|segment| segment.ident == "Future")?)
    })?;
    Some((kind, output_type))
}

/// Finds the item type of `impl Trait` or `Box<dyn Trait>`, for a trait in `ITERATOR_TRAITS`. The
/// type is `_` if the bound does not specify `Item`.
pub(crate) fn find_iterator_item_type(ty: &Type) -> Option<Type> {
    let mut ty = ty.clone();
    let bounds = match strip_parentheses(&mut ty) {
        Type::ImplTrait(opaque) => &mut opaque.bounds,
        other => find_boxed_dyn_bounds(other)?,
    };
    let iterator_trait = bounds
        .iter_mut()
        .filter_map(get_trait_segment)
        .find(|segment| ITERATOR_TRAITS.iter().any(|name| segment.ident == name))?;
    match find_associated_type(iterator_trait) {
        Some(item_type) => Some(to_type_annotation(item_type)),
        None => Some(parse_quote!(_)),
    }
}

/// Finds the `Bounds` of `Box<dyn Bounds>`.
fn find_boxed_dyn_bounds(ty: &mut Type) -> Option<&mut Bounds> {
    match strip_parentheses(find_inner_type(ty, "Box")?) {
        Type::TraitObject(object) => Some(&mut object.bounds),
        _ => None,
    }
}

/// Finds the `T` of `wrapper_name<T>`.
fn find_inner_type<'a>(ty: &'a mut Type, wrapper_name: &str) -> Option<&'a mut Type> {
    let Type::Path(type_path) = strip_parentheses(ty) else {
        return None;
    };
    let last_segment = type_path.path.segments.last_mut();
    match get_first_argument(last_segment.filter(|segment| segment.ident == wrapper_name)?)? {
        GenericArgument::Type(inner_type) => Some(inner_type),
        _ => None,
    }
}

/// Returns the last path segment of `bound`, or `None` if `bound` is not a trait.
fn get_trait_segment(bound: &mut TypeParamBound) -> Option<&mut PathSegment> {
    match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last_mut(),
        _ => None,
    }
}

/// Finds the `T` of `Trait<Name = T>`.
fn find_associated_type(segment: &mut PathSegment) -> Option<&mut Type> {
    match get_first_argument(segment)? {
        GenericArgument::AssocType(binding) => Some(&mut binding.ty),
        _ => None,
    }
}

fn get_first_argument(segment: &mut PathSegment) -> Option<&mut GenericArgument> {
    match &mut segment.arguments {
        PathArguments::AngleBracketed(list) => list.args.first_mut(),
        _ => None,
    }
}

/// Also strips the invisible delimiters around a `macro_rules!` fragment.
fn strip_parentheses(ty: &mut Type) -> &mut Type {
    match ty {
        Type::Group(group) => strip_parentheses(&mut group.elem),
        Type::Paren(parenthesized) => strip_parentheses(&mut parenthesized.elem),
        other => other,
    }
}

fn replace_impl_trait(ty: &Type, replacement: Type) -> Type {
    struct ImplTraitReplacer(Type);

    impl VisitMut for ImplTraitReplacer {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = self.0.clone(),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    let mut replaced = ty.clone();
    ImplTraitReplacer(replacement).visit_type_mut(&mut replaced);
    replaced
}
