//! Rust values as the three SQL types that both databases share.

use std::borrow::Cow;

use counterfoil_books::{Kind, Line, Meaning, Source};
use counterfoil_core::Currency;
use jiff::Timestamp;
use jiff::civil::{Date, Time};

use crate::{Result, StoreError};

#[derive(Clone, Copy, Debug)]
pub enum Type {
    Integer,
    Text,
    Bytes,
}

#[derive(Clone, Debug)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

impl<'a> Value<'a> {
    /// PostgreSQL cannot store NUL in text, so neither database is given one.
    pub fn text(text: &'a str) -> Self {
        if text.contains('\0') {
            return Self::Text(text.replace('\0', "\u{fffd}").into());
        }
        Self::Text(text.into())
    }
}

/// A result row, read from left to right.
pub struct Row<'a>(pub &'a [Value<'a>]);

impl Row<'_> {
    pub fn take<T: Column>(&mut self) -> Result<T> {
        self.0.split_off_first().and_then(T::read).ok_or_else(|| {
            StoreError::Corrupt(format!("a column is not a {}", std::any::type_name::<T>()))
        })
    }
}

pub trait Column: Sized {
    const TYPE: Type;

    fn value(&self) -> Value<'_>;
    fn read(value: &Value) -> Option<Self>;
}

impl<T: Column> Column for Option<T> {
    const TYPE: Type = T::TYPE;

    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::value)
    }

    fn read(value: &Value) -> Option<Self> {
        if let Value::Null = value { Some(None) } else { T::read(value).map(Some) }
    }
}

impl<const N: usize> Column for [u8; N] {
    const TYPE: Type = Type::Bytes;

    fn value(&self) -> Value<'_> {
        Value::Bytes(self.into())
    }

    fn read(value: &Value) -> Option<Self> {
        if let Value::Bytes(bytes) = value { bytes.as_ref().try_into().ok() } else { None }
    }
}

/// Implements [`Column`] from the [`Value`] variant, how to make its content, and how to read it.
macro_rules! stored_as {
    ($type:ty, $variant:ident, |$this:ident| $write:expr, |$stored:ident| $read:expr) => {
        impl $crate::sql::Column for $type {
            const TYPE: $crate::sql::Type = $crate::sql::Type::$variant;

            fn value(&self) -> $crate::sql::Value<'_> {
                let $this = self;
                $write
            }

            fn read(value: &$crate::sql::Value) -> Option<Self> {
                if let $crate::sql::Value::$variant($stored) = value { $read } else { None }
            }
        }
    };
}

/// Enums that are stored by name.
macro_rules! text_columns {
    ($($type:ty),*) => {$(
        $crate::sql::stored_as!(
            $type,
            Text,
            |this| $crate::sql::Value::Text(<&str>::from(this).into()),
            |text| text.parse().ok()
        );
    )*};
}

macro_rules! json_columns {
    ($($type:ty),*) => {$(
        $crate::sql::stored_as!(
            $type,
            Text,
            |this| $crate::sql::Value::Text(
                serde_json::to_string(this).expect("stored JSON has only string keys").into()
            ),
            |text| serde_json::from_str(text).ok()
        );
    )*};
}

pub(crate) use {json_columns, stored_as, text_columns};

stored_as!(i64, Integer, |this| Value::Integer(*this), |number| Some(*number));
stored_as!(u64, Integer, |this| Value::Integer(this.cast_signed()), |n| (*n).try_into().ok());
stored_as!(Timestamp, Integer, |this| Value::Integer(this.as_millisecond()), |ms| {
    Timestamp::from_millisecond(*ms).ok()
});
stored_as!(String, Text, |this| Value::text(this), |text| Some(text.to_string()));
stored_as!(Box<str>, Text, |this| Value::text(this), |text| Some(text.as_ref().into()));
stored_as!(Currency, Text, |this| Value::Text(this.code().into()), |text| text.parse().ok());
stored_as!(Date, Text, |this| Value::Text(this.to_string().into()), |text| text.parse().ok());
stored_as!(Time, Text, |this| Value::Text(this.to_string().into()), |text| text.parse().ok());
stored_as!(Vec<u8>, Bytes, |this| Value::Bytes(this.into()), |bytes| Some(bytes.to_vec()));
text_columns!(Kind, Meaning, Source);
json_columns!(Vec<Line>);
