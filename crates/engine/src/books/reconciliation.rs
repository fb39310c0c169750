//! The books against PayPal's latest word, currency by currency.

use std::collections::BTreeMap;

use counterfoil_books::{Account, Journal, Kind, Line};
use counterfoil_core::Currency;
use counterfoil_log::event::Statement;
use counterfoil_store::Reader;
use serde::Serialize;
use utoipa::ToSchema;

use super::statements;
use crate::{Caller, Engine, Result, Role};

#[derive(Debug, Serialize, ToSchema)]
pub struct Reconciliation {
    /// Whether PayPal has stated a balance for every currency, and each difference is zero.
    pub ok: bool,
    pub currencies: Vec<CurrencyTie>,
}

/// `opening + movements = books`, and `books + later = available`.
#[derive(Debug, Serialize, ToSchema)]
pub struct CurrencyTie {
    pub currency: String,
    pub opening: String,
    /// The net of the movements up to `as_of`.
    pub movements: String,
    /// The available balance in the books at `as_of`.
    pub books: String,
    /// PayPal's balance at `as_of`, from an export's Balance column or from its API.
    pub paypal: Option<String>,
    /// `paypal - books`: activity that has not been imported.
    pub difference: Option<String>,
    #[schema(format = DateTime)]
    pub as_of: Option<String>,
    /// The net of the movements after `as_of`, which PayPal has not yet confirmed.
    pub later: String,
    /// The available balance in the books now.
    pub available: String,
    /// What is in Suspense because its type is unknown.
    pub suspense: String,
}

#[derive(Default)]
struct Sums {
    latest: Option<Statement>,
    opening: i128,
    movements: i128,
    later: i128,
    suspense: i128,
}

impl Engine {
    /// Asks PayPal first. If that fails, the report stands on its last word, and `as_of` shows it.
    pub async fn reconciliation(&self, caller: &Caller) -> Result<Reconciliation> {
        caller.require(Role::Auditor)?;
        if self.has_paypal()
            && let Err(error) = self.read_balances().await
        {
            tracing::warn!("PayPal's balances were not read: {error}");
        }
        self.scan(|engine| engine.store.read_blocking(reconcile)).await
    }
}

fn reconcile(reader: &mut Reader) -> Result<Reconciliation> {
    let mut sums = BTreeMap::<Currency, Sums>::new();
    for (currency, statements) in statements::all(reader)? {
        sums.entry(currency).or_default().latest = statements.into_iter().max_by_key(|s| s.through);
    }
    reader.for_each_journal(|journal| sums.entry(journal.currency).or_default().add(journal))?;
    Ok(Reconciliation {
        ok: sums.values().all(|sums| sums.difference() == Some(0)),
        currencies: sums.into_iter().map(|(currency, sums)| sums.view(currency)).collect(),
    })
}

impl Sums {
    fn add(&mut self, journal: &Journal) {
        let sum = match journal.kind {
            Kind::Opening | Kind::OpeningReversal => &mut self.opening,
            Kind::Movement if self.latest.is_some_and(|latest| journal.at > latest.through) => {
                &mut self.later
            }
            Kind::Movement => &mut self.movements,
        };
        *sum += i128::from(journal.cash_minor());
        let in_suspense = journal.lines().iter().filter(|line| line.0 == Account::SUSPENSE);
        self.suspense += in_suspense.map(|Line(_, minor)| i128::from(*minor)).sum::<i128>();
    }

    fn difference(&self) -> Option<i128> {
        Some(i128::from(self.latest?.closing.minor()) - self.opening - self.movements)
    }

    fn view(&self, currency: Currency) -> CurrencyTie {
        let text = |minor| currency.decimal(minor).to_string();
        CurrencyTie {
            currency: currency.to_string(),
            opening: text(self.opening),
            movements: text(self.movements),
            books: text(self.opening + self.movements),
            paypal: self.latest.map(|latest| latest.closing.decimal().to_string()),
            difference: self.difference().map(text),
            as_of: self.latest.map(|latest| latest.through.to_string()),
            later: text(self.later),
            available: text(self.opening + self.movements + self.later),
            suspense: text(self.suspense),
        }
    }
}
