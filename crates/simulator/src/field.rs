//! Reads a JSON body field by field, so that each refusal points at its cause.

use serde_json::Value;

use crate::error::{self, ApiError, Issue};
use crate::money::{Currency, Money};

/// A value and its JSON pointer. `null` counts as absent, and unknown keys are ignored.
pub struct Field<'a> {
    value: &'a Value,
    pointer: String,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value, pointer: String::new() }
    }

    pub fn refuse(&self, issue: Issue) -> ApiError {
        issue.at("body", &self.pointer, self.value.as_str())
    }

    /// Blames a field below this one, which may be absent.
    pub fn refuse_below(&self, path: &str, issue: Issue) -> ApiError {
        let value = self.value.pointer(&format!("/{path}")).and_then(Value::as_str);
        issue.at("body", &format!("{}/{path}", self.pointer), value)
    }

    pub fn get(&self, key: &str) -> Result<Option<Self>, ApiError> {
        let object = self.value.as_object().ok_or_else(|| self.malformed())?;
        let value = object.get(key).filter(|value| !value.is_null());
        Ok(value.map(|value| Self { value, pointer: format!("{}/{key}", self.pointer) }))
    }

    pub fn require(&self, key: &str) -> Result<Self, ApiError> {
        self.get(key)?.ok_or_else(|| self.refuse_below(key, error::MISSING_REQUIRED_PARAMETER))
    }

    /// Reads the field `key` if it is there.
    pub fn optional<T>(
        &self,
        key: &str,
        read: impl FnOnce(&Self) -> Result<T, ApiError>,
    ) -> Result<Option<T>, ApiError> {
        self.get(key)?.as_ref().map(read).transpose()
    }

    pub fn list(&self, max: usize) -> Result<Vec<Self>, ApiError> {
        let entries = self.value.as_array().ok_or_else(|| self.malformed())?;
        if entries.len() > max {
            return Err(self.refuse(error::INVALID_ARRAY_MAX_ITEMS));
        }
        let entry = |(index, value)| Self { value, pointer: format!("{}/{index}", self.pointer) };
        Ok(entries.iter().enumerate().map(entry).collect())
    }

    pub fn text(&self, min: usize, max: usize) -> Result<String, ApiError> {
        let text = self.value.as_str().ok_or_else(|| self.malformed())?;
        if !(min..=max).contains(&text.chars().count()) {
            return Err(self.refuse(error::INVALID_STRING_LENGTH));
        }
        Ok(text.into())
    }

    /// Text that is not empty and has the form that `fits` describes.
    pub fn matching(&self, max: usize, fits: fn(&str) -> bool) -> Result<String, ApiError> {
        Some(self.text(1, max)?).filter(|text| fits(text)).ok_or_else(|| self.malformed())
    }

    pub fn line(&self, max: usize) -> Result<String, ApiError> {
        self.matching(max, |text| !text.contains(['\n', '\r']))
    }

    pub fn one_of(&self, allowed: &[&'static str]) -> Result<&'static str, ApiError> {
        let found = allowed.iter().find(|word| self.value.as_str() == Some(word));
        found.copied().ok_or_else(|| self.refuse(error::INVALID_PARAMETER_VALUE))
    }

    pub fn url(&self) -> Result<url::Url, ApiError> {
        self.value.as_str().and_then(|text| text.parse().ok()).ok_or_else(|| self.malformed())
    }

    pub fn money(&self) -> Result<Money, ApiError> {
        let (code, value) = (self.require("currency_code")?, self.require("value")?);
        let currency = Currency::parse(&code.text(3, 3)?).map_err(|issue| code.refuse(issue))?;
        Money::parse(currency, &value.text(0, 32)?).map_err(|issue| value.refuse(issue))
    }

    pub fn positive_money(&self) -> Result<Money, ApiError> {
        self.money()?.positive().map_err(|issue| self.refuse_below("value", issue))
    }

    fn malformed(&self) -> ApiError {
        self.refuse(error::INVALID_PARAMETER_SYNTAX)
    }
}
