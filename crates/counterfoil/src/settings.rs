//! `counterfoil.toml`, and the environment variables that win over it.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail};
use counterfoil_paypal::{Client, Config};
use serde::Deserialize;

pub const TEMPLATE: &str = r#"# Each key is also an environment variable, which wins: COUNTERFOIL_ and the key in capitals.

# PostgreSQL instead of the SQLite file in this folder.
# database_url = "postgres://user:password@localhost/counterfoil"

# The gateway's address as others see it. Mandates name it. By default, that of --listen.
# public_url = "https://gateway.example.com"

# "sandbox", "live" or a base URL, and the credentials of your PayPal app.
# paypal_url = "sandbox"
# paypal_client_id = ""
# paypal_client_secret = ""
"#;

/// No `Debug`: it holds secrets.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub database_url: Option<String>,
    pub public_url: Option<String>,
    pub paypal_url: Option<String>,
    pub paypal_client_id: Option<String>,
    pub paypal_client_secret: Option<String>,
}

impl Settings {
    pub fn load(file: &Path) -> Result<Self> {
        let mut settings = if file.exists() { Self::read(file)? } else { Self::default() };
        for (name, setting) in [
            ("DATABASE_URL", &mut settings.database_url),
            ("PUBLIC_URL", &mut settings.public_url),
            ("PAYPAL_URL", &mut settings.paypal_url),
            ("PAYPAL_CLIENT_ID", &mut settings.paypal_client_id),
            ("PAYPAL_CLIENT_SECRET", &mut settings.paypal_client_secret),
        ] {
            let values = [env::var(format!("COUNTERFOIL_{name}")).ok(), setting.take()];
            *setting = values.into_iter().flatten().find(|value| !value.is_empty());
        }
        if let Some(url) = &settings.public_url {
            check_gateway_url(url).context("public_url")?;
        }
        Ok(settings)
    }

    fn read(file: &Path) -> Result<Self> {
        let text = fs::read_to_string(file).with_context(|| file.display().to_string())?;
        // The usual message quotes the line, which may hold a secret.
        toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].split('\n').count());
            anyhow!("{}, line {line}: {}", file.display(), error.message())
        })
    }

    pub fn paypal(&self) -> Result<Option<Client>> {
        match (&self.paypal_url, &self.paypal_client_id, &self.paypal_client_secret) {
            (None, None, None) => Ok(None),
            (Some(url), Some(id), Some(secret)) => {
                let config = Config {
                    url: url.clone(),
                    client_id: id.clone(),
                    client_secret: secret.clone().into(),
                };
                Ok(Some(Client::new(config)?))
            }
            _ => bail!(
                "set all three of paypal_url, paypal_client_id and paypal_client_secret, or none"
            ),
        }
    }
}

pub fn check_gateway_url(text: &str) -> Result<()> {
    match url::Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.query().is_none() => Ok(()),
        _ => bail!("{text:?} is not a base URL such as https://gateway.example.com"),
    }
}
