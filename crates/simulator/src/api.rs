//! The one path that every API call takes: authenticate, draw a fault, act, record, reply.

use std::borrow::Cow;
use std::io;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, any};
use serde_json::{Value, json};

use crate::account::Account;
use crate::error::{self, ApiError};
use crate::exchange::Exchange;
use crate::fault::Fault;
use crate::world::{Key, World};
use crate::{Simulator, balances, capture, oauth, order, refund};

/// A kind of API call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Token,
    CreateOrder,
    GetOrder,
    Capture,
    GetCapture,
    Refund,
    GetRefund,
    Balances,
}

pub(crate) type Answer = Result<(StatusCode, Value), ApiError>;
type Action = fn(&mut World, Key<Account>, &Request) -> Answer;

/// The call that a request is, or the status that says it is none.
type Route = Result<(Call, Action), StatusCode>;

pub(crate) fn routes() -> Router<Simulator> {
    let (get, post) = (MethodFilter::GET, MethodFilter::POST);
    let table: [(MethodFilter, &str, Call, Action); 8] = [
        (post, "/v1/oauth2/token", Call::Token, oauth::issue),
        (post, "/v2/checkout/orders", Call::CreateOrder, order::create),
        (get, "/v2/checkout/orders/{id}", Call::GetOrder, order::get),
        (post, "/v2/checkout/orders/{id}/capture", Call::Capture, capture::create),
        (get, "/v2/payments/captures/{id}", Call::GetCapture, capture::get),
        (post, "/v2/payments/captures/{id}/refund", Call::Refund, refund::create),
        (get, "/v2/payments/refunds/{id}", Call::GetRefund, refund::get),
        (get, "/v1/reporting/balances", Call::Balances, balances::get),
    ];
    let handler = |route: Route| {
        move |State(simulator), method, uri, headers, body| {
            serve(simulator, route, Request { method, uri, headers, body })
        }
    };
    let mut router = Router::new();
    for (method, path, call, action) in table {
        router = router.route(path, MethodRouter::new().on(method, handler(Ok((call, action)))));
    }
    // Routes and not a fallback, so that the router can be merged with one that has its own.
    let unknown = any(handler(Err(StatusCode::NOT_FOUND)));
    router
        .method_not_allowed_fallback(handler(Err(StatusCode::METHOD_NOT_ALLOWED)))
        .route("/v1/{*rest}", unknown.clone())
        .route("/v2/{*rest}", unknown.clone())
        .route("/v3/{*rest}", unknown)
}

async fn serve(simulator: Simulator, route: Route, request: Request) -> Response {
    let (reply, fault) = simulator.world().answer(route, &request);
    let body = match fault {
        // A body that fails makes the server drop the connection.
        Some(Fault::LostReply) => Body::from_stream(futures_util::stream::iter([Err::<Bytes, _>(
            io::Error::from(io::ErrorKind::ConnectionReset),
        )])),
        Some(Fault::Delay(delay)) => {
            tokio::time::sleep(delay).await;
            Body::from(reply.body)
        }
        _ => Body::from(reply.body),
    };
    let headers = [("content-type", reply.content_type), ("paypal-debug-id", &reply.debug_id)];
    (reply.status, headers, body).into_response()
}

struct Reply {
    status: StatusCode,
    content_type: &'static str,
    debug_id: String,
    body: String,
}

impl Reply {
    fn new(answer: Answer, debug_id: String) -> Self {
        let (status, body) = answer.unwrap_or_else(|error| (error.status(), error.json(&debug_id)));
        // A 503 stands for a proxy in front of PayPal, which knows nothing of JSON.
        let (content_type, body) = match status {
            StatusCode::SERVICE_UNAVAILABLE => ("text/html", "<h1>503</h1>".into()),
            _ => ("application/json", body.to_string()),
        };
        Self { status, content_type, debug_id, body }
    }
}

impl World {
    fn answer(&mut self, route: Route, request: &Request) -> (Reply, Option<Fault>) {
        self.requests += 1;
        let mut fault = None;
        let answer = route.map_err(ApiError::Bare).and_then(|(call, action)| {
            let caller =
                if call == Call::Token { self.client(request)? } else { self.bearer(request)? };
            fault = self.faults.next(call);
            self.act(action, caller, request, fault)
        });
        let reply = Reply::new(answer, self.ids.debug_id());
        if let Some(exchanges) = &mut self.exchanges {
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            let headers = request.headers.iter();
            exchanges.push(Exchange {
                call: route.ok().map(|(call, _)| call),
                method: request.method.to_string(),
                path: request.uri.path().into(),
                query: request.uri.query().unwrap_or_default().into(),
                request_headers: headers
                    .map(|(k, v)| (k.to_string(), text(v.as_bytes())))
                    .collect(),
                request_body: text(&request.body),
                status: reply.status.as_u16(),
                reply_body: reply.body.clone(),
                fault,
            });
        }
        (reply, fault)
    }

    fn act(
        &mut self,
        action: Action,
        caller: Key<Account>,
        request: &Request,
        fault: Option<Fault>,
    ) -> Answer {
        Err(match fault {
            None | Some(Fault::LostReply | Fault::Delay(_)) => {
                return action(self, caller, request);
            }
            Some(Fault::ErrorAfterEffect) => {
                // The caller must not learn whether it worked.
                let _ = action(self, caller, request);
                ApiError::Bare(StatusCode::INTERNAL_SERVER_ERROR)
            }
            Some(Fault::ServerError) if self.faults.coin() => {
                ApiError::Bare(StatusCode::SERVICE_UNAVAILABLE)
            }
            Some(Fault::ServerError) => ApiError::Bare(StatusCode::INTERNAL_SERVER_ERROR),
            Some(Fault::RateLimited) => ApiError::Bare(StatusCode::TOO_MANY_REQUESTS),
            Some(Fault::InProgress) => error::PREVIOUS_REQUEST_IN_PROGRESS.into(),
            Some(Fault::ExpiredToken) => {
                self.expire_bearer(request);
                if self.faults.coin() { oauth::EXPIRED } else { oauth::UNRECOGNISED }
            }
        })
    }
}

pub(crate) struct Request {
    method: Method,
    uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    /// The id in `/version/api/collection/id`.
    pub fn id(&self) -> &str {
        self.uri.path().split('/').nth(4).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<Cow<'_, str>> {
        self.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()))
    }

    pub fn query(&self, name: &str) -> Option<String> {
        form_value(self.uri.query()?.as_bytes(), name)
    }

    /// An empty body reads as an empty object.
    pub fn json(&self) -> Result<Value, ApiError> {
        if self.body.is_empty() {
            return Ok(json!({}));
        }
        if !self.header("content-type").is_some_and(|kind| kind.starts_with("application/json")) {
            return Err(ApiError::Bare(StatusCode::UNSUPPORTED_MEDIA_TYPE));
        }
        let body = serde_json::from_slice(&self.body).ok().filter(Value::is_object);
        Ok(body.ok_or(error::MALFORMED_REQUEST_JSON)?)
    }

    pub fn wants_representation(&self) -> bool {
        self.header("prefer").is_some_and(|prefer| prefer.contains("return=representation"))
    }

    /// Points at the host that the caller used, so the link works wherever the simulator listens.
    pub fn link(&self, rel: &str, method: &str, path: &str) -> Value {
        let host = self.header("host").unwrap_or("localhost".into());
        json!({ "href": format!("http://{host}{path}"), "rel": rel, "method": method })
    }
}

pub(crate) fn form_value(form: &[u8], name: &str) -> Option<String> {
    url::form_urlencoded::parse(form).find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// PayPal leaves an absent field out, and never writes `null`.
pub(crate) fn put(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[key] = value.into();
    }
}
