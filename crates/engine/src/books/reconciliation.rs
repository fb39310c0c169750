//! The books against PayPal's latest word, currency by currency.

use std::collections::BTreeMap;

use counterfoil_books::{Account, Journal, Kind, Line};
use counterfoil_core::Currency;
use counterfoil_log::event::Statement;
use counterfoil_store::Reader;
use serde::Serialize;
use utoipa::ToSchema;

use super::statements;
use crate::account::OTHER_ACCOUNT;
use crate::{Caller, Engine, Result, Role};

#[derive(Debug, Serialize, ToSchema)]
pub struct Reconciliation {
    /// Whether PayPal has stated a balance for every currency, and each difference is zero.
    pub ok: bool,
    pub currencies: Vec<CurrencyTie>,
    /// Why PayPal's latest balances are not in the report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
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
    /// The statements that reach furthest.
    latest: Vec<Statement>,
    opening: i128,
    movements: i128,
    later: i128,
    suspense: i128,
}

impl Engine {
    /// Asks PayPal first. If that fails, the report stands on its last word, and says why.
    pub async fn reconciliation(&self, caller: &Caller) -> Result<Reconciliation> {
        caller.require(Role::Auditor)?;
        let failure = if self.has_paypal() { self.read_balances().await.err() } else { None };
        let mut report = self.scan(|engine| engine.store.read_blocking(reconcile)).await?;
        report.ok &= failure.as_ref().is_none_or(|error| error.code() != OTHER_ACCOUNT);
        report.warning =
            failure.map(|error| format!("PayPal's balances were not recorded: {error}"));
        Ok(report)
    }
}

fn reconcile(reader: &mut Reader) -> Result<Reconciliation> {
    let mut sums = BTreeMap::<Currency, Sums>::new();
    for (currency, mut statements) in statements::all(reader)? {
        let end = statements.iter().map(|statement| statement.through).max();
        statements.retain(|statement| Some(statement.through) == end);
        sums.entry(currency).or_default().latest = statements;
    }
    reader.for_each_journal(|journal| sums.entry(journal.currency).or_default().add(journal))?;
    Ok(Reconciliation {
        warning: None,
        ok: sums.values().all(|sums| sums.difference() == Some(0)),
        currencies: sums.into_iter().map(|(currency, sums)| sums.view(currency)).collect(),
    })
}

impl Sums {
    fn add(&mut self, journal: &Journal) {
        let sum = match journal.kind {
            Kind::Opening | Kind::OpeningReversal => &mut self.opening,
            Kind::Movement
                if self.latest.first().is_some_and(|latest| journal.at > latest.through) =>
            {
                &mut self.later
            }
            Kind::Movement => &mut self.movements,
        };
        *sum += i128::from(journal.cash_minor());
        let in_suspense = journal.lines().iter().filter(|line| line.0 == Account::SUSPENSE);
        self.suspense += in_suspense.map(|Line(_, minor)| i128::from(*minor)).sum::<i128>();
    }

    /// A file can end among rows of one second. Of several that end then, the whole one ties.
    fn statement(&self) -> Option<&Statement> {
        let books = self.opening + self.movements;
        self.latest.iter().max_by_key(|statement| i128::from(statement.closing.minor()) == books)
    }

    fn difference(&self) -> Option<i128> {
        Some(i128::from(self.statement()?.closing.minor()) - self.opening - self.movements)
    }

    fn view(&self, currency: Currency) -> CurrencyTie {
        let text = |minor| currency.decimal(minor).to_string();
        CurrencyTie {
            currency: currency.to_string(),
            opening: text(self.opening),
            movements: text(self.movements),
            books: text(self.opening + self.movements),
            paypal: self.statement().map(|latest| latest.closing.decimal().to_string()),
            difference: self.difference().map(text),
            as_of: self.statement().map(|latest| latest.through.to_string()),
            later: text(self.later),
            available: text(self.opening + self.movements + self.later),
            suspense: text(self.suspense),
        }
    }
}
