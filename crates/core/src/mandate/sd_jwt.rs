//! Selective disclosure (RFC 9901), and the strict JSON that signed documents need.

use std::collections::{HashMap, HashSet};
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::MandateError;

const MAX_DEPTH: usize = 16;

pub fn digest(text: &str) -> String {
    BASE64URL.encode(Sha256::digest(text))
}

pub fn malformed(problem: impl fmt::Display) -> MandateError {
    MandateError::Malformed(problem.to_string())
}

/// Decodes one base64url segment of JSON.
///
/// A repeated key is refused, since two readers could keep different values. A number that is not
/// an integer becomes a string of its own digits, so that no amount passes through a float.
pub fn decode(segment: &str) -> Result<Value, MandateError> {
    let bytes = BASE64URL.decode(segment).map_err(|_| malformed("a part is not base64url"))?;
    strict(serde_json::from_slice(&bytes).map_err(malformed)?, 0)
}

fn strict(raw: &RawValue, depth: usize) -> Result<Value, MandateError> {
    check_depth(depth)?;
    let text = raw.get();
    match text.as_bytes()[0] {
        b'{' => {
            let Members(members) = serde_json::from_str(text).map_err(malformed)?;
            let mut object = Map::new();
            for (name, value) in members {
                insert_new(&mut object, name, strict(value, depth + 1)?)?;
            }
            Ok(object.into())
        }
        b'[' => {
            let elements: Vec<&RawValue> = serde_json::from_str(text).map_err(malformed)?;
            elements.into_iter().map(|element| strict(element, depth + 1)).collect()
        }
        b'-' | b'0'..=b'9' => Ok(text.parse::<i64>().map_or_else(|_| text.into(), Value::from)),
        _ => serde_json::from_str(text).map_err(malformed),
    }
}

/// An object's members in order, repeats included.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Replaces each digest in `payload` with its disclosure.
///
/// Only an element of an `allowed` list may stay undisclosed, as that narrows the mandate. Any
/// other could hide a limit.
pub fn resolve(payload: Value, disclosures: &[&str]) -> Result<Value, MandateError> {
    let mut resolver = Resolver { unused: HashMap::new(), seen: HashSet::new() };
    for text in disclosures {
        if resolver.unused.insert(digest(text), decode(text)?).is_some() {
            return Err(malformed("a disclosure is repeated"));
        }
    }
    let resolved = resolver.value(payload, false, 0)?;
    if !resolver.unused.is_empty() {
        return Err(malformed("it carries a disclosure that was edited or never signed"));
    }
    Ok(resolved)
}

struct Resolver {
    unused: HashMap<String, Value>,
    seen: HashSet<String>,
}

impl Resolver {
    fn value(&mut self, value: Value, optional: bool, depth: usize) -> Result<Value, MandateError> {
        check_depth(depth)?;
        match value {
            Value::Array(elements) => {
                let mut resolved = Vec::new();
                for element in elements {
                    let element = match element.get("...") {
                        None => element,
                        Some(_) if element.as_object().is_some_and(|object| object.len() > 1) => {
                            return Err(malformed("a digest has other fields beside it"));
                        }
                        Some(digest) => match self.take(digest, optional)? {
                            None => continue,
                            Some(parts) => {
                                let [_salt, value] = Self::split(parts)?;
                                value
                            }
                        },
                    };
                    resolved.push(self.value(element, false, depth + 1)?);
                }
                Ok(resolved.into())
            }
            Value::Object(mut object) => {
                let digests = object.remove("_sd").unwrap_or(Value::Array(Vec::new()));
                for digest in digests.as_array().ok_or_else(|| malformed("`_sd` is not a list"))? {
                    match Self::split(self.take(digest, false)?.unwrap_or_default())? {
                        [_salt, Value::String(name), value] if name != "_sd" && name != "..." => {
                            insert_new(&mut object, name, value)?;
                        }
                        _ => return Err(malformed("a disclosure has an unusable name")),
                    }
                }
                for (name, value) in &mut object {
                    *value = self.value(value.take(), name == "allowed", depth + 1)?;
                }
                Ok(object.into())
            }
            plain => Ok(plain),
        }
    }

    fn take(&mut self, digest: &Value, optional: bool) -> Result<Option<Value>, MandateError> {
        let digest = digest.as_str().ok_or_else(|| malformed("a digest is not a string"))?;
        if !self.seen.insert(digest.to_owned()) {
            return Err(malformed("a digest is repeated"));
        }
        match self.unused.remove(digest) {
            None if !optional => Err(malformed("a signed part was edited or withheld")),
            disclosure => Ok(disclosure),
        }
    }

    fn split<const N: usize>(disclosure: Value) -> Result<[Value; N], MandateError> {
        match disclosure {
            Value::Array(parts) => parts.try_into().ok(),
            _ => None,
        }
        .ok_or_else(|| malformed("a disclosure has the wrong number of elements"))
    }
}

fn insert_new(
    object: &mut Map<String, Value>,
    name: String,
    value: Value,
) -> Result<(), MandateError> {
    if object.contains_key(&name) {
        return Err(malformed(format_args!("the key {name:?} is repeated")));
    }
    object.insert(name, value);
    Ok(())
}

fn check_depth(depth: usize) -> Result<(), MandateError> {
    if depth > MAX_DEPTH {
        return Err(malformed(format_args!("it is nested more than {MAX_DEPTH} deep")));
    }
    Ok(())
}
