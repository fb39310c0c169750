//! The demo: a gateway and a simulated PayPal in one process, with a day's work already done.

mod shop;
mod story;

use std::fs;

use anyhow::{Result, ensure};
use counterfoil_engine::{Caller, NewKey, Role};
use jiff::SignedDuration;
use serde_json::json;

use self::shop::Shop;
use crate::commands::Context;
use crate::commands::serve::{Socket, stop_signal};
use crate::folder::{Folder, IfNew, write_private};
use crate::settings::Settings;

/// Marks a folder as the demo's, so that simulated money never enters real books.
const MARKER: &str = "demo";
const OPENING_USD: &str = "2500.00";

pub fn run(context: &Context, listen: &str, keep_in_folder: bool) -> Result<()> {
    let Context { output, runtime, .. } = context;
    let temporary = (!keep_in_folder).then(tempfile::tempdir).transpose()?;
    let folder = Folder(temporary.as_ref().map_or(&*context.folder.0, |dir| dir.path()).into());
    ensure!(
        folder.0.join(MARKER).exists() || !(folder.is_set_up() || folder.settings_file().exists()),
        "{} is a real data folder, and the demo's money is simulated; give it an empty folder",
        folder.0.display()
    );
    let socket = runtime.block_on(Socket::bind(listen))?;
    fs::create_dir_all(&folder.0)?;
    write_private(&folder.0.join(MARKER), "The money in this folder is simulated.\n")?;
    if folder.settings_file().exists() {
        fs::remove_file(folder.settings_file())?;
    }

    // The simulator forgets everything when it stops, so it resumes from the books' balance.
    let owner = Caller::operator();
    let Settings { database_url, public_url, .. } = folder.settings()?;
    // A database must not be left under a master key that goes with the temporary folder.
    let database_url = database_url.filter(|_| keep_in_folder);
    let offline = || Settings {
        database_url: database_url.clone(),
        public_url: public_url.clone(),
        ..Settings::default()
    };
    let books = runtime.block_on(
        folder.open_with(offline(), IfNew::Create, &socket.url)?.reconciliation(&owner),
    )?;
    let usd = books.currencies.iter().find(|tie| tie.currency == "USD");
    let shop = runtime.block_on(Shop::open(
        "127.0.0.1:0",
        usd.map_or(OPENING_USD, |tie| &tie.available),
        SignedDuration::ZERO,
    ))?;
    fs::write(folder.settings_file(), shop.settings_text())?;
    let engine = folder.open_with(shop.connect(offline()), IfNew::Refuse, &socket.url)?;

    runtime.block_on(async {
        let (url, stop) = (socket.url.clone(), stop_signal()?);
        let server = socket.serve_gateway(&engine);
        let admin_key = engine.issue_key(&owner, NewKey { name: "owner".into(), role: Role::Admin }).await?.key;
        let told = story::tell(&engine, &shop, &url, public_url.as_ref().unwrap_or(&url), &admin_key).await?;
        let result = json!({
            "url": url,
            "admin_key": admin_key,
            "agent_token": told.agent_token,
            "session_token": told.session_token,
            "capture_id": shop.sale.capture_id,
            "paypal_url": shop.url,
            "data": folder.0,
            "story": told.steps,
        });
        output.print(&result, || {
            let steps = (1..).zip(&told.steps).map(|(n, step)| format!("{n}. {}\n\n", step.replace('\n', "\n   ")));
            format!(
                "{}The gateway is at {url}, and its data is in {}. Try it, or stop it with Ctrl-C:\n\n  \
                 curl {url}/v1/audit/verify -H 'Authorization: Bearer {admin_key}'\n  \
                 curl {url}/v1/purchases -H 'Authorization: Bearer {}' -H 'Idempotency-Key: mine-1' \\\n    -d '{}'",
                steps.collect::<String>(),
                folder.0.display(),
                told.agent_token,
                story::basket("Pens", 3, "4.00", "12.00"),
            )
        })?;
        stop.await;
        server.stop().await
    })
}

/// Serves the simulated shop alone, for a gateway that the user sets up.
pub fn simulator(Context { output, runtime, .. }: &Context, listen: &str) -> Result<()> {
    runtime.block_on(async {
        // The sale is in the past, so that it is part of a new gateway's opening balance.
 let (shop, stop) = (Shop::open(listen, OPENING_USD, SignedDuration::from_hours(1)).await?, stop_signal()?);
        let result = json!({
            "url": shop.url,
            "client_id": shop.credentials.client_id,
            "client_secret": shop.credentials.client_secret,
            "merchant_id": shop::SUPPLIER,
            "order_id": shop.sale.order_id,
            "capture_id": shop.sale.capture_id,
        });
        output.print(&result, || {
            format!(
                "A simulated PayPal is listening. For counterfoil.toml:\n\n{}\nBuy from the merchant {}, or \
                 refund capture {} of order {}.",
                shop.settings_text(),
                shop::SUPPLIER,
                shop.sale.capture_id,
                shop.sale.order_id,
            )
        })?;
        stop.await;
        shop.server.stop().await
    })
}
