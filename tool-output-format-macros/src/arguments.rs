//! Parses the arguments of the attribute.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Expr, Ident, Path, Result, Token};

use crate::keys;

#[derive(Default)]
pub(crate) struct Arguments {
    pub options: Vec<BuilderCall>,
    pub name: Option<Expr>,
    pub base: Option<Expr>,
    pub with: Option<Expr>,
    pub raw: Option<Ident>,
    pub format_errors: Option<Ident>,
    pub result: Option<Ident>,
    crate_path: Option<Path>,
}

/// An option, as a call of the `ToolOutputFormat` builder method that sets it.
pub(crate) struct BuilderCall {
    pub method: Ident,
    pub values: Vec<Expr>,
}

impl Arguments {
    /// Continues after an error, because the remaining arguments still determine the signature that
    /// the function's callers expect. The `Result` combines all errors.
    pub fn parse(tokens: TokenStream) -> (Self, Result<()>) {
        let mut arguments = Self::default();
        let mut errors = Vec::new();
        let parser = |input: ParseStream| arguments.parse_list(input, &mut errors);
        let fatal_error = parser.parse2(tokens).err();
        errors.extend(fatal_error);
        let combined_error = errors.into_iter().reduce(|mut combined, error| {
            combined.combine(error);
            combined
        });
        (arguments, combined_error.map_or(Ok(()), Err))
    }

    /// The path of the module that generated code calls.
    pub fn get_private_path(&self) -> TokenStream {
        match &self.crate_path {
            Some(path) => quote!(#path::__private),
            None => quote!(::tool_output_format::__private),
        }
    }

    /// Appends recoverable errors to `errors`. Returns `Err` if parsing cannot continue.
    fn parse_list(&mut self, input: ParseStream, errors: &mut Vec<Error>) -> Result<()> {
        let mut seen_keys = Vec::new();
        while !input.is_empty() {
            let key = Ident::parse_any(input).map_err(|error| {
                Error::new(
                    error.span(),
                    "expected an argument such as `max_chars = 500`",
                )
            })?;
            let result = if seen_keys.contains(&key) {
                let message = format!("duplicate argument `{key}`; remove one");
                Err(Error::new(key.span(), message))
            } else {
                self.parse_argument(&key, input)
            };
            if let Err(error) = result {
                errors.push(error);
                skip_argument(input)?;
            }
            if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                return Err(input.error("expected `,` between arguments"));
            }
            seen_keys.push(key);
        }
        Ok(())
    }

    fn parse_argument(&mut self, key: &Ident, input: ParseStream) -> Result<()> {
        match key.to_string().as_str() {
            "name" => self.name = Some(parse_value(key, input, "\"tool_name\"")?),
            "base" => self.base = Some(parse_value(key, input, "expression")?),
            "with" => self.with = Some(parse_value(key, input, "function")?),
            "raw" => self.raw = Some(parse_value(key, input, "function_name")?),
            "crate" => self.crate_path = Some(parse_value(key, input, "path")?),
            "format_errors" => self.format_errors = Some(parse_flag(key, input)?),
            "result" => self.result = Some(parse_flag(key, input)?),
            "max_by" => self.push_option(key, parse_limit_and_measure(key, input)?),
            option if keys::OPTIONS.contains(&option) => {
                self.push_option(key, vec![parse_value(key, input, "expression")?]);
            }
            unknown => {
                return Err(Error::new(
                    key.span(),
                    keys::format_unknown_key_error(unknown),
                ));
            }
        }
        Ok(())
    }

    fn push_option(&mut self, key: &Ident, values: Vec<Expr>) {
        let method = key.clone();
        self.options.push(BuilderCall { method, values });
    }
}

/// Parses `= value`. `placeholder` represents the value in error messages.
fn parse_value<T: Parse>(key: &Ident, input: ParseStream, placeholder: &str) -> Result<T> {
    let help = format!("write `{key} = {placeholder}`");
    if input.parse::<Option<Token![=]>>()?.is_none() || is_at_argument_end(input) {
        return Err(Error::new(
            key.span(),
            format!("`{key}` needs a value; {help}"),
        ));
    }
    input
        .parse()
        .map_err(|error| Error::new(error.span(), format!("{error}; {help}")))
}

fn parse_flag(key: &Ident, input: ParseStream) -> Result<Ident> {
    if input.peek(Token![=]) {
        let message = format!("`{key}` takes no value; write `{key}` without `=`, or omit it");
        return Err(Error::new(key.span(), message));
    }
    Ok(key.clone())
}

fn parse_limit_and_measure(key: &Ident, input: ParseStream) -> Result<Vec<Expr>> {
    match parse_value(key, input, "(limit, measure)")? {
        Expr::Tuple(pair) if pair.elems.len() == 2 => Ok(pair.elems.into_iter().collect()),
        other => Err(Error::new_spanned(
            other,
            "`max_by` takes a pair; write `max_by = (limit, measure)`",
        )),
    }
}

fn is_at_argument_end(input: ParseStream) -> bool {
    input.is_empty() || input.peek(Token![,])
}

fn skip_argument(input: ParseStream) -> Result<()> {
    input.parse::<Option<Token![=]>>()?;
    // An expression can contain commas, as in `|a, b| a + b`.
    if input.fork().parse::<Expr>().is_ok() {
        input.parse::<Expr>()?;
    }
    while !is_at_argument_end(input) {
        input.parse::<proc_macro2::TokenTree>()?;
    }
    Ok(())
}
