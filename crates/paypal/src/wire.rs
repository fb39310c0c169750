//! The pieces of JSON that PayPal's APIs share.

use counterfoil_core::{Money, MoneyError};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "RawAmount")]
pub struct Amount(pub Money);

#[derive(Deserialize)]
struct RawAmount {
    currency_code: String,
    value: String,
}

impl TryFrom<RawAmount> for Amount {
    type Error = MoneyError;

    fn try_from(raw: RawAmount) -> Result<Self, MoneyError> {
        Money::parse_reported(&raw.value, raw.currency_code.parse()?).map(Self)
    }
}

pub fn amount(money: Money) -> Value {
    let (currency, value) = (money.currency(), money.decimal().to_string());
    let whole = value.strip_suffix(".00").filter(|_| currency.paypal_decimals() == 0);
    json!({ "currency_code": currency, "value": whole.unwrap_or(&value) })
}

#[derive(Deserialize)]
pub struct Breakdown {
    paypal_fee: Option<Amount>,
    net_amount: Option<Amount>,
}

impl Breakdown {
    /// All that lies between gross and net, which includes any platform's fee.
    pub fn fee(&self, gross: Money) -> Money {
        let stated =
            self.paypal_fee.map(|fee| fee.0).filter(|fee| fee.currency() == gross.currency());
        let difference = self.net_amount.and_then(|net| gross.minus(net.0).ok());
        difference.or(stated).unwrap_or(Money::zero(gross.currency()))
    }
}

#[derive(Deserialize)]
pub struct Link {
    pub rel: String,
    pub href: String,
}
