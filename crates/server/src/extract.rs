//! Reading requests, with every rejection a problem document.

use axum::body::Bytes;
use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use counterfoil_engine::{Caller, Engine, Error};
use serde::de::DeserializeOwned;

use crate::MAX_BODY_BYTES;
use crate::problem::Problem;

pub struct Bearer(pub Caller);

impl FromRequestParts<Engine> for Bearer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, engine: &Engine) -> Result<Self, Problem> {
        let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        match header.and_then(|text| text.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                Ok(Self(engine.authenticate(token.trim()).await?))
            }
            _ => Err(Error::Unauthenticated.into()),
        }
    }
}

/// Empty if the header is absent, which the engine refuses.
pub struct IdempotencyKey(pub String);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let header = parts.headers.get("idempotency-key");
        Ok(Self(header.and_then(|value| value.to_str().ok()).unwrap_or_default().into()))
    }
}

/// A JSON body, whatever its content type says. No body reads as `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let bytes =
            Bytes::from_request(request, state).await.map_err(|error| match error.status() {
                status @ StatusCode::PAYLOAD_TOO_LARGE => Problem::new(
                    status,
                    "body_too_large",
                    format!("A body is at most {MAX_BODY_BYTES} bytes."),
                ),
                status => Problem::new(status, "malformed_request", error.body_text()),
            })?;
        let json = if bytes.is_empty() { b"{}" } else { &bytes[..] };
        serde_json::from_slice(json).map(Self).map_err(|error| {
            if !error.is_data() {
                return Problem::new(
                    StatusCode::BAD_REQUEST,
                    "malformed_json",
                    format!("The body is not JSON: {error}"),
                );
            }
            // Tracking the path is slow, so it is done only to name the field at fault.
            let tracked = serde_path_to_error::deserialize::<_, T>(
                &mut serde_json::Deserializer::from_slice(json),
            );
            let detail = tracked.err().map_or(error.to_string(), |error| error.to_string());
            Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_body", detail)
        })
    }
}

macro_rules! with_problems {
    ($($name:ident),*) => {$(
        pub struct $name<T>(pub T);

        impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for $name<T> {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
                match extract::$name::from_request_parts(parts, state).await {
                    Ok(extract::$name(value)) => Ok(Self(value)),
                    Err(error) => Err(Problem::new(error.status(), "malformed_request", error.body_text())),
                }
            }
        }
    )*};
}
with_problems!(Path, Query);
