//! Signing keys and mandates. These run on the signer's own machine, with no data folder.

use anyhow::{Context, Result, bail};
use counterfoil_core::mandate::{Jwk, Terms, sign};
use jiff::Timestamp;
use serde_json::json;

use super::read_text;
use crate::cli::MandateCommand;
use crate::folder::write_private;
use crate::output::Output;
use crate::settings::check_gateway_url;

pub fn run(output: Output, command: MandateCommand) -> Result<()> {
    match command {
        MandateCommand::Keygen { out } => {
            let key = Jwk::from_seed(rand::random());
            if !write_private(&out, &format!("{}\n", json!(key)))? {
                bail!("{} exists, and a key is never overwritten", out.display());
            }
            output.print(&key.public(), || json!(key.public()).to_string())
        }
        MandateCommand::Sign { terms: file, key, gateway } => {
            check_gateway_url(&gateway).context("--gateway")?;
            let text = read_text(&file)?;
            let terms: Terms =
                serde_json::from_str(&text).with_context(|| file.display().to_string())?;
            // The parser's message could quote the key.
            let Ok(key) = serde_json::from_str::<Jwk>(&read_text(&key)?) else {
                bail!("{} is not a key that `mandate keygen` wrote", key.display());
            };
            let mandate = sign(&terms, &key, &gateway, Timestamp::now(), rand::random())?;
            output.print(&json!({ "mandate": mandate }), || mandate.clone())
        }
    }
}
