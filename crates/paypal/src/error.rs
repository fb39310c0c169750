//! What a failed call tells us about its effect.

use reqwest::StatusCode;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// PayPal understood this attempt and did nothing. An earlier attempt may have succeeded.
    #[error("PayPal refused with status {status}: {issue}")]
    Refused { status: u16, issue: String },
    /// This attempt was not accepted for want of a token.
    #[error("PayPal does not accept the client id and secret")]
    Credentials,
    /// A timeout, a server error or an unreadable reply. Any of them can hide a success.
    #[error("PayPal gave no usable answer: {0}")]
    Unanswered(String),
}

impl Error {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { status: 404, .. })
    }

    pub(crate) fn from_reply(status: StatusCode, body: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Body {
            name: String,
            details: Option<Vec<Detail>>,
        }
        #[derive(Deserialize)]
        struct Detail {
            issue: Option<String>,
        }

        // A 409 means that an earlier attempt is still running. A body that is not PayPal's own
        // may come from a proxy, which cannot speak for it.
        let is_final = status.is_client_error() && ![408, 409, 429].contains(&status.as_u16());
        match serde_json::from_slice::<Body>(body) {
            Ok(Body { name, details }) if is_final => {
                // The code goes into the log, and some APIs put prose where a code belongs.
                let mut codes = details.into_iter().flatten().filter_map(|d| d.issue).chain([name]);
                let issue = codes.find(|code| counterfoil_core::is_identifier(code));
                Self::Refused { status: status.as_u16(), issue: issue.unwrap_or("REFUSED".into()) }
            }
            _ => Self::Unanswered(format!("status {status}")),
        }
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let mut cause: &dyn std::error::Error = &error;
        while let Some(source) = cause.source() {
            cause = source;
        }
        Self::Unanswered(cause.to_string())
    }
}
