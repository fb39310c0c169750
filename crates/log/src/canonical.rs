//! Canonical JSON (RFC 8785), for the integers that every reader keeps exact.

use serde_json::Value;

const MAX_INTEGER: i64 = (1 << 53) - 1;

#[derive(Debug, thiserror::Error)]
#[error("{0} cannot be logged: only integers within ±(2^53 - 1) read the same everywhere")]
pub struct NotCanonical(serde_json::Number);

pub fn canonical(value: &Value) -> Result<String, NotCanonical> {
    let mut text = Vec::with_capacity(512);
    write(value, &mut text)?;
    Ok(String::from_utf8(text).expect("JSON is UTF-8"))
}

fn write(value: &Value, text: &mut Vec<u8>) -> Result<(), NotCanonical> {
    match value {
        Value::Object(object) => {
            let mut members: Vec<_> = object.iter().collect();
            members.sort_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
            text.push(b'{');
            for (index, (name, value)) in members.into_iter().enumerate() {
                text.extend((index > 0).then_some(b','));
                write_scalar(name, text);
                text.push(b':');
                write(value, text)?;
            }
            text.push(b'}');
        }
        Value::Array(elements) => {
            text.push(b'[');
            for (index, element) in elements.iter().enumerate() {
                text.extend((index > 0).then_some(b','));
                write(element, text)?;
            }
            text.push(b']');
        }
        Value::Number(number)
            if number.as_i64().is_none_or(|n| !(-MAX_INTEGER..=MAX_INTEGER).contains(&n)) =>
        {
            return Err(NotCanonical(number.clone()));
        }
        scalar => write_scalar(scalar, text),
    }
    Ok(())
}

/// `serde_json` escapes strings exactly as RFC 8785 asks.
fn write_scalar(scalar: &impl serde::Serialize, text: &mut Vec<u8>) {
    serde_json::to_writer(text, scalar).expect("writing to memory cannot fail");
}
