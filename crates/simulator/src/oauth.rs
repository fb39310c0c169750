//! Client credentials and the access tokens that they buy.

use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::account::Account;
use crate::api::{Answer, Request, form_value};
use crate::error::ApiError;
use crate::world::{Key, World};

/// Recorded lifetimes lie between these, so a client must read `expires_in`.
const LONGEST_LIFE_S: i64 = 32_400;
const SHORTEST_LIFE_S: i64 = 30_000;

const SCOPE: &str = "https://uri.paypal.com/services/payments/payment/authcapture \
                     https://uri.paypal.com/services/payments/refund";

/// The two shapes of a 401 from the API.
pub const EXPIRED: ApiError = ApiError::OAuth {
    status: StatusCode::UNAUTHORIZED,
    error: "invalid_token",
    description: "This access token has run out.",
};
pub const UNRECOGNISED: ApiError = ApiError::Bare(StatusCode::UNAUTHORIZED);

pub struct Token {
    account: Key<Account>,
    expires_at: Timestamp,
}

pub fn issue(world: &mut World, account: Key<Account>, request: &Request) -> Answer {
    if form_value(&request.body, "grant_type").as_deref() != Some("client_credentials") {
        return Err(ApiError::OAuth {
            status: StatusCode::BAD_REQUEST,
            error: "unsupported_grant_type",
            description: "Send the form field grant_type=client_credentials.",
        });
    }
    let life_s = LONGEST_LIFE_S - world.ids.below(LONGEST_LIFE_S - SHORTEST_LIFE_S);
    let token = world.ids.secret();
    let body = json!({
        "scope": SCOPE,
        "access_token": token,
        "token_type": "Bearer",
        "app_id": format!("APP-{}", world.accounts[account].id),
        "expires_in": life_s,
        "nonce": world.ids.secret(),
    });
    let expires_at = world.now() + SignedDuration::from_secs(life_s);
    world.tokens.insert(token, Token { account, expires_at });
    Ok((StatusCode::OK, body))
}

impl World {
    pub fn client(&self, request: &Request) -> Result<Key<Account>, ApiError> {
        let account = || {
            let pair = BASE64_STANDARD.decode(authorization(request, "Basic")?).ok()?;
            let (id, secret) = str::from_utf8(&pair).ok()?.split_once(':')?;
            self.accounts.sign_in(id, secret)
        };
        account().ok_or(ApiError::OAuth {
            status: StatusCode::UNAUTHORIZED,
            error: "invalid_client",
            description: "No account has this client id and secret.",
        })
    }

    pub fn bearer(&self, request: &Request) -> Result<Key<Account>, ApiError> {
        match authorization(request, "Bearer").and_then(|token| self.tokens.get(token)) {
            Some(token) if self.now() < token.expires_at => Ok(token.account),
            Some(_) => Err(EXPIRED),
            None => Err(UNRECOGNISED),
        }
    }

    /// For good, however far the clock is turned back.
    pub fn expire_bearer(&mut self, request: &Request) {
        if let Some(token) = authorization(request, "Bearer").and_then(|t| self.tokens.get_mut(t)) {
            token.expires_at = Timestamp::MIN;
        }
    }
}

fn authorization<'a>(request: &'a Request, scheme: &str) -> Option<&'a str> {
    let (given, value) = request.headers.get("authorization")?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(value)
}
