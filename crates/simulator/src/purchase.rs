//! What an order buys: the body of a create call, checked as PayPal checks it.

use serde_json::{Value, json};
use url::Url;

use crate::account::{self, Account, Accounts};
use crate::api::put;
use crate::error::{self, ApiError};
use crate::field::Field;
use crate::money::{Currency, Money};
use crate::world::Key;

/// The parts of a breakdown, and the sign with which each counts towards the amount.
const PARTS: [(&str, i128); 7] = [
    ("item_total", 1),
    ("tax_total", 1),
    ("shipping", 1),
    ("handling", 1),
    ("insurance", 1),
    ("shipping_discount", -1),
    ("discount", -1),
];

/// PayPal accepts longer names and descriptions, and keeps this much of them.
const KEPT_CHARS: usize = 127;

pub struct Purchase {
    pub payee: Key<Account>,
    /// An order that names its payee by address alone shows no merchant id until it is captured.
    pub payee_by_email: bool,
    pub amount: Money,
    breakdown: Vec<(&'static str, Money)>,
    pub items: Vec<Item>,
    reference_id: Option<String>,
    pub description: Option<String>,
    pub custom_id: Option<String>,
    pub invoice_id: Option<String>,
    /// Whether the order came with `payment_source.paypal`, which changes its status and links.
    pub has_payment_source: bool,
    pub return_url: Option<Url>,
}

pub struct Item {
    pub name: String,
    pub quantity: i128,
    pub unit_amount: Money,
    tax: Option<Money>,
    pub sku: Option<String>,
    description: Option<String>,
    category: Option<&'static str>,
}

impl Purchase {
    pub fn plain(payee: Key<Account>, amount: Money) -> Self {
        Self {
            payee,
            payee_by_email: false,
            amount,
            breakdown: Vec::new(),
            items: Vec::new(),
            reference_id: None,
            description: None,
            custom_id: None,
            invoice_id: None,
            has_payment_source: false,
            return_url: None,
        }
    }

    pub fn read(body: &Field, caller: Key<Account>, accounts: &Accounts) -> Result<Self, ApiError> {
        let intent = body.require("intent")?;
        if intent.one_of(&["CAPTURE", "AUTHORIZE"])? != "CAPTURE" {
            return Err(intent.refuse(error::UNSUPPORTED_INTENT));
        }
        let units = body.require("purchase_units")?;
        let unit = match <[Field; 1]>::try_from(units.list(10)?) {
            Ok([unit]) => unit,
            Err(list) if list.is_empty() => {
                return Err(units.refuse(error::INVALID_ARRAY_MIN_ITEMS));
            }
            Err(_) => return Err(units.refuse(error::NOT_SUPPORTED)),
        };
        let amount_field = unit.require("amount")?;
        let amount = amount_field.positive_money()?;
        let breakdown =
            amount_field.optional("breakdown", |field| read_breakdown(field, amount.currency))?;
        let items = unit.optional("items", |field| {
            field.list(32_767)?.iter().map(|item| Item::read(item, amount.currency)).collect()
        })?;
        let wallet = body.optional("payment_source", read_wallet)?;
        let context = match wallet.as_ref().map(|w| w.get("experience_context")).transpose()? {
            Some(Some(context)) => Some(context),
            _ => body.get("application_context")?,
        };
        let payee = unit.optional("payee", |field| read_payee(field, accounts))?;
        let (payee, payee_by_email) = payee.unwrap_or((caller, false));
        let purchase = Self {
            payee,
            payee_by_email,
            amount,
            breakdown: breakdown.unwrap_or_default(),
            items: items.unwrap_or_default(),
            reference_id: unit.optional("reference_id", |field| field.text(1, 256))?,
            description: unit.optional("description", |field| field.text(1, 3000).map(shorten))?,
            custom_id: unit.optional("custom_id", |field| field.text(1, 255))?,
            invoice_id: unit.optional("invoice_id", |field| field.text(1, 127))?,
            has_payment_source: wallet.is_some(),
            return_url: context.as_ref().map(read_return_url).transpose()?.flatten(),
        };
        purchase.check_sums(&amount_field)?;
        Ok(purchase)
    }

    pub fn part(&self, name: &str) -> Option<Money> {
        self.breakdown.iter().find(|part| part.0 == name).map(|part| part.1)
    }

    /// The purchase unit, without its payee and payments.
    pub fn json(&self) -> Value {
        let mut unit = json!({
            "reference_id": self.reference_id.as_deref().unwrap_or("default"),
            "amount": self.amount.json(),
        });
        for (name, amount) in &self.breakdown {
            unit["amount"]["breakdown"][name] = amount.json();
        }
        if !self.items.is_empty() {
            unit["items"] = self.items.iter().map(Item::json).collect();
        }
        put(&mut unit, "description", self.description.as_deref());
        put(&mut unit, "custom_id", self.custom_id.as_deref());
        put(&mut unit, "invoice_id", self.invoice_id.as_deref());
        unit
    }

    fn check_sums(&self, amount: &Field) -> Result<(), ApiError> {
        let sum = |each: fn(&Item) -> Option<Money>| {
            let lines =
                self.items.iter().filter_map(|item| Some(each(item)?.minor * item.quantity));
            lines.reduce(|sum, line| sum + line)
        };
        let (prices, taxes) = (sum(|item| Some(item.unit_amount)), sum(|item| item.tax));
        for (name, sum, required, mismatch) in [
            ("item_total", prices, error::ITEM_TOTAL_REQUIRED, error::ITEM_TOTAL_MISMATCH),
            ("tax_total", taxes, error::TAX_TOTAL_REQUIRED, error::TAX_TOTAL_MISMATCH),
        ] {
            let (path, issue) = match (sum, self.part(name)) {
                (Some(_), None) => (format!("breakdown/{name}"), required),
                (Some(sum), Some(total)) if sum != total.minor => {
                    (format!("breakdown/{name}/value"), mismatch)
                }
                _ => continue,
            };
            return Err(amount.refuse_below(&path, issue));
        }
        let parts = PARTS.iter().filter_map(|(name, sign)| Some(self.part(name)?.minor * sign));
        if !self.breakdown.is_empty() && parts.sum::<i128>() != self.amount.minor {
            return Err(amount.refuse_below("value", error::AMOUNT_MISMATCH));
        }
        Ok(())
    }
}

impl Item {
    fn read(item: &Field, currency: Currency) -> Result<Self, ApiError> {
        let is_count =
            |text: &str| !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit());
        let quantity = item.require("quantity")?.matching(10, is_count)?;
        Ok(Self {
            name: shorten(item.require("name")?.text(1, 3000)?),
            quantity: quantity.parse().expect("ten digits at most"),
            unit_amount: read_part(&item.require("unit_amount")?, currency)?,
            tax: item.optional("tax", |field| read_part(field, currency))?,
            sku: item.optional("sku", |field| field.text(0, 127))?,
            description: item.optional("description", |field| field.text(0, 4000).map(shorten))?,
            category: item.optional("category", |field| {
                field.one_of(&["DIGITAL_GOODS", "PHYSICAL_GOODS", "DONATION"])
            })?,
        })
    }

    fn json(&self) -> Value {
        let mut item = json!({
            "name": self.name,
            "quantity": self.quantity.to_string(),
            "unit_amount": self.unit_amount.json(),
        });
        put(&mut item, "tax", self.tax.map(Money::json));
        put(&mut item, "sku", self.sku.as_deref());
        put(&mut item, "description", self.description.as_deref());
        put(&mut item, "category", self.category);
        item
    }
}

fn shorten(text: String) -> String {
    text.chars().take(KEPT_CHARS).collect()
}

fn read_breakdown(
    breakdown: &Field,
    currency: Currency,
) -> Result<Vec<(&'static str, Money)>, ApiError> {
    let mut parts = Vec::new();
    for (name, _) in PARTS {
        let amount = breakdown.optional(name, |field| read_part(field, currency))?;
        parts.extend(amount.map(|amount| (name, amount)));
    }
    Ok(parts)
}

fn read_part(field: &Field, currency: Currency) -> Result<Money, ApiError> {
    let amount = field.money()?;
    if amount.currency != currency {
        return Err(field.refuse_below("currency_code", error::MULTI_CURRENCY_ORDER));
    }
    if amount.minor < 0 {
        return Err(field.refuse_below("value", error::CANNOT_BE_NEGATIVE));
    }
    Ok(amount)
}

/// Returns the account, and whether its address alone named it.
fn read_payee(payee: &Field, accounts: &Accounts) -> Result<(Key<Account>, bool), ApiError> {
    let id = payee.optional("merchant_id", |field| field.matching(13, account::is_account_id))?;
    let email = payee.optional("email_address", |field| field.matching(254, account::is_email))?;
    let find = |name: Option<String>| name.map(|name| accounts.named(&name));
    match (find(id), find(email)) {
        (Some(Ok(by_id)), None) => Ok((by_id, false)),
        (None, Some(Ok(by_email))) => Ok((by_email, true)),
        (Some(Ok(by_id)), Some(Ok(by_email))) if by_id == by_email => Ok((by_id, false)),
        _ => Err(payee.refuse(error::PAYEE_ACCOUNT_INVALID)),
    }
}

/// Refuses other ways to pay: ignoring one would hide that the buyer must still approve.
fn read_wallet<'a>(source: &Field<'a>) -> Result<Field<'a>, ApiError> {
    let wallet = source.get("paypal")?.ok_or_else(|| source.refuse(error::NOT_SUPPORTED))?;
    for saved in ["vault_id", "billing_agreement_id"] {
        if let Some(field) = wallet.get(saved)? {
            return Err(field.refuse(error::NOT_SUPPORTED));
        }
    }
    Ok(wallet)
}

fn read_return_url(context: &Field) -> Result<Option<Url>, ApiError> {
    context.optional("cancel_url", Field::url)?;
    context.optional("brand_name", |field| field.line(127))?;
    context.optional("user_action", |field| field.one_of(&["CONTINUE", "PAY_NOW"]))?;
    context.optional("shipping_preference", |field| {
        field.one_of(&["GET_FROM_FILE", "NO_SHIPPING", "SET_PROVIDED_ADDRESS"])
    })?;
    context.optional("return_url", Field::url)
}
