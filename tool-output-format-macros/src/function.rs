//! Parses the annotated function.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, Result, Signature, Token, Visibility, braced, token};

/// A function whose statements stay unparsed, so that IDEs keep working in an incomplete body.
#[derive(Clone)]
pub(crate) struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    pub braces: token::Brace,
    pub inner_attributes: Vec<Attribute>,
    pub statements: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let signature: Signature = input.parse().map_err(|_| {
            Error::new(
                Span::call_site(),
                "`#[format_output]` applies only to functions; move it onto a `fn`",
            )
        })?;
        if input.peek(Token![;]) {
            return Err(Error::new(
                signature.ident.span(),
                "this function has no body; declare it as returning `String`, \
                 and put `#[format_output]` on its implementations",
            ));
        }
        let body;
        Ok(Self {
            attributes,
            visibility,
            signature,
            braces: braced!(body in input),
            inner_attributes: body.call(Attribute::parse_inner)?,
            statements: body.parse()?,
        })
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.attributes.iter().map(ToTokens::to_token_stream));
        self.visibility.to_tokens(tokens);
        self.signature.to_tokens(tokens);
        self.braces.surround(tokens, |body| {
            body.extend(self.inner_attributes.iter().map(ToTokens::to_token_stream));
            self.statements.to_tokens(body);
        });
    }
}
