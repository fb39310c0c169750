//! An agent's request to buy.

use counterfoil_core::{Action, Item, Purchase};
use counterfoil_log::Fields;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::error::check_text;
use crate::proposals::{Proposed, amount, identifier};
use crate::{Answer, Caller, Engine, Error, Result};

const MAX_ITEMS: usize = 100;
/// The most that PayPal takes.
const MAX_NAME_CHARS: usize = 3000;
const MAX_QUANTITY: i64 = 9_999_999_999;

#[derive(Debug, Deserialize, ToSchema)]
pub struct PurchaseRequest {
    /// The PayPal merchant id of one of the mandate's merchants.
    pub merchant: String,
    #[schema(example = "USD")]
    pub currency: String,
    /// Must equal the sum of the items.
    #[schema(example = "19.98")]
    pub total: String,
    /// At most 100.
    pub items: Vec<ItemRequest>,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct ItemRequest {
    pub name: String,
    pub quantity: Quantity,
    #[schema(example = "9.99")]
    pub unit_price: String,
}

/// A whole number, or its digits as PayPal writes quantities.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(untagged, expecting = "a quantity is a whole number")]
pub enum Quantity {
    Number(i64),
    Digits(String),
}

impl Engine {
    pub async fn purchase(
        &self,
        caller: &Caller,
        key: &str,
        request: PurchaseRequest,
    ) -> Result<Answer> {
        self.propose(caller.grant()?, key, read(request)).await
    }
}

fn read(request: PurchaseRequest) -> Result<Proposed> {
    let PurchaseRequest { merchant, currency, total, items } = request;
    if items.len() > MAX_ITEMS {
        return Err(Error::invalid(
            "too_many_items",
            format!("a purchase has at most {MAX_ITEMS} items"),
        ));
    }
    let total = amount("total", &total, &currency)?;
    let (items, item_names): (_, Vec<String>) = items
        .into_iter()
        .map(|ItemRequest { name, quantity, unit_price }| {
            check_text("an item's name", &name, MAX_NAME_CHARS)?;
            let unit_price = amount("unit_price", &unit_price, &currency)?;
            Ok((Item { quantity: quantity.read()?, unit_price }, name))
        })
        .collect::<Result<_>>()?;
    let fields = Fields::none().with("item_names", &item_names);
    let (id, fields) = identifier(&merchant, fields);
    let action = Action::Purchase(Purchase { merchant: id, total, items });
    Ok(Proposed { action, fields, words: [item_names, vec![merchant]].concat() })
}

impl Quantity {
    fn read(self) -> Result<i64> {
        let number = match self {
            Self::Number(number) => Some(number),
            Self::Digits(digits) => digits.parse().ok(),
        };
        number.filter(|number| (-MAX_QUANTITY..=MAX_QUANTITY).contains(number)).ok_or_else(|| {
            Error::invalid("invalid_quantity", "a quantity is a whole number of at most 10 digits")
        })
    }
}
