//! Refusals in PayPal's shapes. Names and issue codes are PayPal's; the wording is ours.

use axum::http::StatusCode;
use serde_json::{Value, json};

/// Why a method of the simulator could not do what a test or a demo asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    #[error("`{0}` is not a PayPal account id: use 13 of 2-9 and A-Z, without I and O")]
    InvalidAccountId(String),
    #[error("`{0}` is not an e-mail address")]
    InvalidEmail(String),
    #[error("an account `{0}` is already open")]
    DuplicateAccount(String),
    #[error("the opening balances name {0} twice")]
    DuplicateCurrency(String),
    #[error("there is no account `{0}`")]
    UnknownAccount(String),
    #[error("there is no order `{0}`, or it has expired")]
    UnknownOrder(String),
    #[error("there is no capture `{0}`")]
    UnknownCapture(String),
    #[error("an account cannot pay itself")]
    PayerIsPayee,
    /// The API would refuse the same thing with this issue code.
    #[error("{issue}: {description}")]
    Refused { issue: &'static str, description: &'static str },
}

impl From<Issue> for SetupError {
    fn from(issue: Issue) -> Self {
        Self::Refused { issue: issue.code, description: issue.description }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Issue {
    status: StatusCode,
    code: &'static str,
    description: &'static str,
}

macro_rules! issues {
    ($($status:ident { $($code:ident: $description:literal,)+ })+) => {
        $($(pub const $code: Issue = Issue {
            status: StatusCode::$status,
            code: stringify!($code),
            description: $description,
        };)+)+

        /// Every `details[].issue` that the simulator can give.
        pub const ISSUE_CODES: &[&str] = &[$($(stringify!($code),)+)+];
    };
}

issues! {
    BAD_REQUEST {
        INVALID_ARRAY_MAX_ITEMS: "This list is longer than allowed.",
        INVALID_ARRAY_MIN_ITEMS: "This list needs an entry.",
        INVALID_PARAMETER_SYNTAX: "This value has the wrong form.",
        INVALID_PARAMETER_VALUE: "This value is none of those allowed.",
        INVALID_STRING_LENGTH: "This text has a length outside its limits.",
        MALFORMED_REQUEST_JSON: "The body must be one JSON object.",
        MISSING_REQUIRED_PARAMETER: "This field must be given.",
        NOT_SUPPORTED: "The simulator does not model this.",
    }
    FORBIDDEN {
        PERMISSION_DENIED: "Only the account that was paid may do this.",
    }
    NOT_FOUND {
        INVALID_RESOURCE_ID: "Nothing that this account can see has that id.",
    }
    CONFLICT {
        PREVIOUS_REQUEST_IN_PROGRESS: "An earlier call is still at work on this. Ask again soon.",
    }
    UNPROCESSABLE_ENTITY {
        AMOUNT_MISMATCH: "The breakdown does not add up to the amount.",
        CANNOT_BE_NEGATIVE: "This amount is below zero.",
        CANNOT_BE_ZERO_OR_NEGATIVE: "This amount must be above zero.",
        CAPTURE_FULLY_REFUNDED: "Nothing of this capture is left to refund.",
        DECIMALS_NOT_SUPPORTED: "This currency is counted in whole units.",
        DECIMAL_PRECISION: "This amount has more than two decimal places.",
        DUPLICATE_INVOICE_ID: "The payee has used this invoice id before.",
        INSTRUMENT_DECLINED: "The payer's balance does not cover the amount.",
        INVALID_CURRENCY_CODE: "No account can hold this currency.",
        ITEM_TOTAL_MISMATCH: "The items do not add up to the item total.",
        ITEM_TOTAL_REQUIRED: "An order with items needs an item total in its breakdown.",
        MAX_NUMBER_OF_REFUNDS_EXCEEDED: "This capture can take no more refunds.",
        MAX_VALUE_EXCEEDED: "This amount has more than fifteen whole digits.",
        MULTI_CURRENCY_ORDER: "An order's amounts must share one currency.",
        ORDER_ALREADY_CAPTURED: "This order has its capture already.",
        ORDER_NOT_APPROVED: "The buyer has yet to approve this order.",
        PAYEE_ACCOUNT_INVALID: "No account matches this payee.",
        PENDING_CAPTURE: "A capture can be refunded only once it has completed.",
        REFUND_AMOUNT_EXCEEDED: "This is more than is left to refund.",
        REFUND_CAPTURE_CURRENCY_MISMATCH: "The capture was made in another currency.",
        REFUND_FAILED_INSUFFICIENT_FUNDS: "The payee's balance does not cover the refund.",
        REFUND_NOT_ALLOWED: "This capture was declined, so nothing was paid.",
        REFUND_TIME_LIMIT_EXCEEDED: "This capture is more than 180 days old.",
        TAX_TOTAL_MISMATCH: "The items' taxes do not add up to the tax total.",
        TAX_TOTAL_REQUIRED: "An order with taxed items needs a tax total in its breakdown.",
        UNSUPPORTED_INTENT: "The simulator models the intent CAPTURE only.",
    }
}

impl Issue {
    /// `location` is `body`, `path`, `query` or `header`.
    pub fn at(self, location: &'static str, field: &str, value: Option<&str>) -> ApiError {
        let place = Place { location, field: field.into(), value: value.map(Into::into) };
        ApiError::Issue(self, Some(Box::new(place)))
    }
}

pub struct Place {
    location: &'static str,
    field: String,
    value: Option<String>,
}

pub enum ApiError {
    Issue(Issue, Option<Box<Place>>),
    /// The usual shape, without `details`.
    Bare(StatusCode),
    /// The shape of RFC 6749, which the token service uses.
    OAuth {
        status: StatusCode,
        error: &'static str,
        description: &'static str,
    },
}

impl From<Issue> for ApiError {
    fn from(issue: Issue) -> Self {
        Self::Issue(issue, None)
    }
}

impl ApiError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Issue(issue, _) => issue.status,
            Self::Bare(status) | Self::OAuth { status, .. } => *status,
        }
    }

    pub fn json(&self, debug_id: &str) -> Value {
        if let Self::OAuth { error, description, .. } = self {
            return json!({ "error": error, "error_description": description });
        }
        let (name, message) = heading(self.status());
        let mut body = json!({ "name": name, "message": message, "debug_id": debug_id });
        if let Self::Issue(issue, place) = self {
            let mut detail = json!({ "issue": issue.code, "description": issue.description });
            if let Some(place) = place {
                detail["location"] = place.location.into();
                detail["field"] = place.field.as_str().into();
                if let Some(value) = &place.value {
                    detail["value"] = value.as_str().into();
                }
            }
            body["details"] = json!([detail]);
            let href = format!("https://developer.paypal.com/api/rest/responses/#{}", issue.code);
            body["links"] = json!([{ "href": href, "rel": "information_link", "method": "GET" }]);
        }
        body
    }
}

fn heading(status: StatusCode) -> (&'static str, &'static str) {
    match status.as_u16() {
        400 => ("INVALID_REQUEST", "The request could not be read."),
        401 => ("AUTHENTICATION_FAILURE", "The request carries no usable access token."),
        403 => ("NOT_AUTHORIZED", "This account may not do that."),
        404 => ("RESOURCE_NOT_FOUND", "There is no such thing."),
        405 => ("METHOD_NOT_SUPPORTED", "This path takes another method."),
        409 => ("RESOURCE_CONFLICT", "Another request got there first."),
        415 => ("UNSUPPORTED_MEDIA_TYPE", "Send the body as application/json."),
        422 => ("UNPROCESSABLE_ENTITY", "The request was understood and refused."),
        429 => ("RATE_LIMIT_REACHED", "Slow down and try again."),
        _ => ("INTERNAL_SERVER_ERROR", "Something failed on the server."),
    }
}
