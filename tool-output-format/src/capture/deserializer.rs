//! Implements `Deserializer` for [`Node`], to build the argument of a registered closure.
//!
//! Numbers and keys are stored as text, and are parsed as the requested type.

use std::fmt::{self, Display};

use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};

use crate::value::{Kind, Node};

/// A type mismatch. The message never quotes the value, which the closure may be meant to hide.
#[derive(Debug)]
pub(crate) struct DeserializeError(String);

impl Display for DeserializeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for DeserializeError {}

impl de::Error for DeserializeError {
    fn custom<T: Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Bool(_) => "a boolean",
            Unexpected::Unsigned(_) | Unexpected::Signed(_) | Unexpected::Float(_) => "a number",
            Unexpected::Str(_) | Unexpected::Char(_) => "a string",
            Unexpected::Unit | Unexpected::Option => "null",
            Unexpected::Seq => "a list",
            Unexpected::Map => "an object",
            _ => "another type",
        };
        Self(format!("expected {expected}, found {found}"))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self(format!("expected {expected}, found another value"))
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self(format!(
            "expected one of the variants {}",
            expected.join(", ")
        ))
    }
}

/// Implements each `$method` by parsing `$get_text`, with `deserialize_any` as the fallback.
macro_rules! deserialize_parsed {
    ($get_text:ident: $($method:ident => $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
            match self.$get_text().parse() {
                Ok(value) => visitor.$visit(value),
                Err(_) => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Node<'de> {
    fn get_digits(self) -> &'de str {
        if self.kind() == Kind::Number {
            self.text()
        } else {
            ""
        }
    }
}

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = DeserializeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        match self.kind() {
            Kind::Bool => visitor.visit_bool(self.text() == "true"),
            Kind::Number => visit_number(self.text(), visitor),
            Kind::Text => visitor.visit_borrowed_str(self.text()),
            Kind::List => SeqDeserializer::new(self.children()).deserialize_any(visitor),
            Kind::Object => build_map_deserializer(self).deserialize_any(visitor),
            Kind::Null | Kind::Gap | Kind::TruncatedText => visitor.visit_unit(),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        if self.kind() == Kind::Null {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        match self.kind() {
            Kind::Text => visitor.visit_enum(self.text().into_deserializer()),
            Kind::Object => {
                visitor.visit_enum(MapAccessDeserializer::new(build_map_deserializer(self)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(
        self,
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        visitor.visit_unit()
    }

    deserialize_parsed! { get_digits:
        deserialize_f32 => visit_f32 deserialize_f64 => visit_f64
        deserialize_i128 => visit_i128 deserialize_u128 => visit_u128
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier
    }
}

fn visit_number<'de, V: Visitor<'de>>(
    digits: &'de str,
    visitor: V,
) -> Result<V::Value, DeserializeError> {
    if let Ok(number) = digits.parse() {
        visitor.visit_u64(number)
    } else if let Ok(number) = digits.parse() {
        visitor.visit_i64(number)
    } else if digits
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'-')
    {
        // `serde_json::Value` has no integer this wide, and a float would lose digits.
        visitor.visit_borrowed_str(digits)
    } else {
        visitor.visit_f64(digits.parse().unwrap_or(f64::NAN))
    }
}

fn build_map_deserializer<'de>(
    object: Node<'de>,
) -> MapDeserializer<'de, impl Iterator<Item = (KeyDeserializer<'de>, Node<'de>)>, DeserializeError>
{
    MapDeserializer::new(
        object
            .children()
            .map(|field| (KeyDeserializer(field.key()), field)),
    )
}

/// Deserializes a key as a string, a number, a boolean or a unit variant.
#[derive(Clone, Copy)]
struct KeyDeserializer<'de>(&'de str);

impl<'de> KeyDeserializer<'de> {
    fn get_text(self) -> &'de str {
        self.0
    }
}

impl<'de> Deserializer<'de> for KeyDeserializer<'de> {
    type Error = DeserializeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DeserializeError> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, DeserializeError> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    deserialize_parsed! { get_text:
        deserialize_bool => visit_bool deserialize_f32 => visit_f32 deserialize_f64 => visit_f64
        deserialize_i8 => visit_i8 deserialize_i16 => visit_i16 deserialize_i32 => visit_i32
        deserialize_i64 => visit_i64 deserialize_i128 => visit_i128
        deserialize_u8 => visit_u8 deserialize_u16 => visit_u16 deserialize_u32 => visit_u32
        deserialize_u64 => visit_u64 deserialize_u128 => visit_u128
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}

macro_rules! impl_into_deserializer {
    ($($type:ident)*) => {$(
        impl<'de> IntoDeserializer<'de, DeserializeError> for $type<'de> {
            type Deserializer = Self;

            fn into_deserializer(self) -> Self {
                self
            }
        }
    )*};
}

impl_into_deserializer!(Node KeyDeserializer);
