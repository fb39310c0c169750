//! Why a command was not carried out. A denial is not among these: it is an answer.

use counterfoil_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The bearer token is missing or not valid.")]
    Unauthenticated,
    #[error("This needs {0}.")]
    Forbidden(&'static str),
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    /// The input cannot be used as it is.
    #[error("{detail}")]
    Invalid { code: &'static str, detail: String },
    /// The input is sound, but the present state forbids it.
    #[error("{detail}")]
    Conflict { code: &'static str, detail: String },
    #[error("PayPal is not configured: set its URL, client id and client secret")]
    NoPayPal,
    #[error(transparent)]
    PayPal(#[from] counterfoil_paypal::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

impl Error {
    pub fn invalid(code: &'static str, detail: impl ToString) -> Self {
        Self::Invalid { code, detail: detail.to_string() }
    }

    pub(crate) fn conflict(code: &'static str, detail: impl ToString) -> Self {
        Self::Conflict { code, detail: detail.to_string() }
    }

    /// A row points at something that is absent, or is not what it should be.
    pub(crate) fn corrupt(what: impl ToString) -> Self {
        Self::Store(StoreError::Corrupt(what.to_string()))
    }

    /// A stable name for programs to match on.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unauthenticated => "unauthenticated",
            Self::Forbidden(_) => "forbidden",
            Self::NotFound(_) => "not_found",
            Self::Invalid { code, .. } | Self::Conflict { code, .. } => code,
            Self::NoPayPal | Self::PayPal(_) => "paypal_unavailable",
            Self::Store(StoreError::Database(_)) => "database_unavailable",
            Self::Store(_) | Self::Output(_) => "internal",
        }
    }
}

/// Refuses free text that is blank or longer than `max` characters.
pub(crate) fn check_text(field: &str, text: &str, max: usize) -> Result<(), Error> {
    if text.trim().is_empty() || text.chars().nth(max).is_some() {
        return Err(Error::invalid(
            "invalid_text",
            format!("{field} must be 1 to {max} characters"),
        ));
    }
    Ok(())
}
