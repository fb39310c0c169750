//! Connecting, holding a token, and making one call.

use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::Mutex;
use url::{Host, Url};

use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REPLY_BYTES: usize = 8 * 1024 * 1024;

#[derive(Clone, Debug)]
pub struct Config {
    /// `sandbox`, `live` or a base URL.
    pub url: String,
    pub client_id: String,
    pub client_secret: SecretString,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("the PayPal URL must be `sandbox`, `live`, an https URL, or an http URL on loopback")]
    Url,
    #[error("the PayPal client could not be set up: {0}")]
    Http(#[from] reqwest::Error),
}

pub struct Client {
    http: reqwest::Client,
    base: Url,
    config: Config,
    /// Locked while renewing, so that concurrent calls share one renewal.
    token: Mutex<Renewal>,
}

#[derive(Default)]
struct Renewal {
    token: Option<Token>,
    failure: Option<(Instant, Error)>,
}

struct Token {
    secret: SecretString,
    renew_at: Instant,
}

impl Client {
    pub fn new(config: Config) -> Result<Self, ConfigError> {
        let base = Url::parse(match config.url.as_str() {
            "sandbox" => "https://api-m.sandbox.paypal.com",
            "live" => "https://api-m.paypal.com",
            other => other,
        })
        .map_err(|_| ConfigError::Url)?;
        let on_loopback = match base.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        // This fails only when a provider is installed already.
        #[expect(deprecated, reason = "the alternative needs a C toolchain and minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = reqwest::Client::builder()
            .timeout(TIMEOUT)
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("counterfoil/", env!("CARGO_PKG_VERSION")));
        let builder = match base.scheme() {
            "https" => builder,
            "http" if on_loopback => builder.no_proxy().tls_certs_only([]),
            _ => return Err(ConfigError::Url),
        };
        Ok(Self { http: builder.build()?, base, config, token: Mutex::default() })
    }

    /// Tells this app and environment from any other. It holds no secret.
    pub fn identity(&self) -> String {
        format!("{} {}", self.base, self.config.client_id)
    }

    /// Obtains a token, unless one is in hand.
    pub async fn sign_in(&self) -> Result<(), Error> {
        self.token(None).await.map(drop)
    }

    /// A read changes nothing, so a brief failure is tried again here.
    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, String)],
    ) -> Result<T, Error> {
        let started = Instant::now();
        let pauses =
            ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_jitter();
        (|| self.call(|| self.request(Method::GET, path).query(query)))
            .retry(pauses)
            .when(|error| matches!(error, Error::Unanswered(_)) && started.elapsed() < TIMEOUT / 4)
            .await
    }

    /// A write is tried once. Its caller stored `request_id`, and decides when to try again.
    pub(crate) async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        request_id: &str,
        body: &Value,
    ) -> Result<T, Error> {
        self.call(|| {
            self.request(Method::POST, path)
                .header("PayPal-Request-Id", request_id)
                .header("Prefer", "return=representation")
                .json(body)
        })
        .await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<T, Error> {
        let mut rejected = None;
        for _ in 0..2 {
            let token = self.token(rejected.as_ref()).await?;
            match send(request().bearer_auth(token.expose_secret())).await? {
                (StatusCode::UNAUTHORIZED, _) => rejected = Some(token),
                (status, body) => return read(status, &body),
            }
        }
        Err(Error::Unanswered("a new token was rejected".into()))
    }

    async fn token(&self, rejected: Option<&SecretString>) -> Result<SecretString, Error> {
        let asked = Instant::now();
        let mut renewal = self.token.lock().await;
        if let Some(Token { secret, renew_at }) = &renewal.token
            && Instant::now() < *renew_at
            && rejected.is_none_or(|rejected| rejected.expose_secret() != secret.expose_secret())
        {
            return Ok(secret.clone());
        }
        // Calls that waited on a renewal share its failure, or each would time out in turn.
        if let Some((_, error)) = renewal.failure.as_ref().filter(|(at, _)| *at > asked) {
            return Err(error.clone());
        }
        let token = self.renew().await;
        renewal.failure = token.as_ref().err().map(|error| (Instant::now(), error.clone()));
        renewal.token = None;
        Ok(renewal.token.insert(token?).secret.clone())
    }

    async fn renew(&self) -> Result<Token, Error> {
        #[derive(Deserialize)]
        struct Reply {
            access_token: SecretString,
            expires_in: u32,
        }

        let request = self
            .request(Method::POST, &["v1", "oauth2", "token"])
            .basic_auth(&self.config.client_id, Some(self.config.client_secret.expose_secret()))
            .form(&[("grant_type", "client_credentials")]);
        let reply: Reply = match send(request).await? {
            (StatusCode::UNAUTHORIZED, _) => return Err(Error::Credentials),
            // A refusal here says nothing about the call that wanted the token.
            (status, body) => read(status, &body).map_err(|error| match error {
                Error::Refused { .. } => Error::Credentials,
                other => other,
            })?,
        };
        let lifetime = Duration::from_secs(reply.expires_in.into());
        Ok(Token { secret: reply.access_token, renew_at: Instant::now() + lifetime * 9 / 10 })
    }

    /// Each part of `path` is escaped, so no id can lead to another resource.
    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an http URL has a path").pop_if_empty().extend(path);
        self.http.request(method, url)
    }
}

async fn send(request: RequestBuilder) -> Result<(StatusCode, Vec<u8>), Error> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            return Err(Error::Unanswered("the reply is too large".into()));
        }
    }
    Ok((response.status(), body))
}

fn read<T: DeserializeOwned>(status: StatusCode, body: &[u8]) -> Result<T, Error> {
    if !status.is_success() {
        return Err(Error::from_reply(status, body));
    }
    serde_json::from_slice(body)
        .map_err(|error| Error::Unanswered(format!("unreadable reply: {error}")))
}
