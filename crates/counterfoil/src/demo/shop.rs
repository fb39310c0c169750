//! A simulated PayPal that holds a shop, its supplier, a customer, and one sale.

use anyhow::Result;
use counterfoil_simulator::{Credentials, NewAccount, Sale, Simulator};

use jiff::SignedDuration;

use crate::commands::serve::{Server, Socket};
use crate::settings::Settings;

pub const SHOP: &str = "SHP4DEM5ACCT2";
pub const SUPPLIER: &str = "7XK2M9QW4RTLA";
const CUSTOMER: &str = "CUST4DEM5ACC3";
pub const CUSTOMER_EMAIL: &str = "customer@example.com";

pub struct Shop {
    pub paypal: Simulator,
    pub url: String,
    pub credentials: Credentials,
    pub sale: Sale,
    pub server: Server,
}

impl Shop {
    pub async fn open(listen: &str, balance_usd: &str, sale_age: SignedDuration) -> Result<Self> {
        let paypal = Simulator::new(rand::random());
        let open = |id, name, email, usd| {
            paypal.open_account(NewAccount { id, name, email, balances: &[("USD", usd)] })
        };
        let credentials = open(SHOP, "Demo Shop", "shop@example.com", balance_usd)?;
        open(SUPPLIER, "Acme Office", "supplier@example.com", "0.00")?;
        open(CUSTOMER, "Demo Customer", CUSTOMER_EMAIL, "1000.00")?;
        paypal.advance(-sale_age);
        let sale = paypal.sell(SHOP, CUSTOMER, "USD", "86.99")?;
        paypal.advance(sale_age);
        let socket = Socket::bind(listen).await?;
        Ok(Self {
            url: socket.url.clone(),
            server: socket.serve(paypal.router()),
            paypal,
            credentials,
            sale,
        })
    }

    pub fn connect(&self, settings: Settings) -> Settings {
        Settings {
            paypal_url: Some(self.url.clone()),
            paypal_client_id: Some(self.credentials.client_id.clone()),
            paypal_client_secret: Some(self.credentials.client_secret.clone()),
            ..settings
        }
    }

    pub fn settings_text(&self) -> String {
        let (url, Credentials { client_id, client_secret }) = (&self.url, &self.credentials);
        format!(
            "paypal_url = {url:?}\npaypal_client_id = {client_id:?}\npaypal_client_secret = {client_secret:?}\n"
        )
    }
}
