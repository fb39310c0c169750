//! A stateful, in-memory PayPal over HTTP, with seeded faults.
//!
//! It follows PayPal's documents and recorded traffic, and shares no type with our client, so that
//! one wrong assumption cannot pass on both sides.

mod account;
mod activity;
mod api;
mod balances;
mod capture;
mod checkout;
mod error;
mod exchange;
mod fault;
mod field;
mod idempotency;
mod ids;
mod money;
mod oauth;
mod order;
mod purchase;
mod refund;
mod transfer;
mod world;

use std::sync::{Arc, Mutex, MutexGuard};

use jiff::SignedDuration;

pub use account::{Credentials, NewAccount};
pub use api::Call;
pub use error::{ISSUE_CODES, SetupError};
pub use exchange::Exchange;
pub use fault::{Fault, Faults};

use money::{Currency, Money};
use purchase::Purchase;
use world::World;

/// One PayPal. Clones share its state.
///
/// Wherever a method takes an account, it takes the account's id or its e-mail address.
#[derive(Clone)]
pub struct Simulator {
    world: Arc<Mutex<World>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sale {
    pub order_id: String,
    pub capture_id: String,
}

/// All that was ever created, whatever became of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub orders: usize,
    pub captures: usize,
    pub refunds: usize,
    /// API requests, refused ones included. Visits to the approval page are not counted.
    pub requests: usize,
}

impl Simulator {
    /// Ids and faults follow the seed.
    pub fn new(seed: u64) -> Self {
        Self { world: Arc::new(Mutex::new(World::new(seed))) }
    }

    /// The API and the buyer's approval page. Links assume that it is served at the root.
    pub fn router(&self) -> axum::Router {
        api::routes().merge(checkout::routes()).with_state(self.clone())
    }

    /// Opening balances count as having always been there.
    pub fn open_account(&self, account: NewAccount<'_>) -> Result<Credentials, SetupError> {
        let world = &mut *self.world();
        world.accounts.open(account, &mut world.ids)
    }

    /// A checkout that the payee created and captured by itself.
    pub fn sell(
        &self,
        payee: &str,
        payer: &str,
        currency: &str,
        amount: &str,
    ) -> Result<Sale, SetupError> {
        let mut world = self.world();
        let (payee, payer) = (world.accounts.named(payee)?, world.accounts.named(payer)?);
        let amount = Money::parse(Currency::parse(currency)?, amount)?.positive()?;
        // Checked first, so that a refused sale leaves no order behind.
        if payer == payee {
            return Err(SetupError::PayerIsPayee);
        }
        if !world.accounts[payer].can_pay(amount) {
            return Err(error::INSTRUMENT_DECLINED.into());
        }
        let order = world.create_order(payee, Purchase::plain(payee, amount));
        world.approve(order, payer)?;
        let capture = world.capture(order)?;
        Ok(Sale {
            order_id: world.orders[order].id.clone(),
            capture_id: world.captures[capture].transfer.id.clone(),
        })
    }

    /// Does what the buyer does on the approval page.
    pub fn approve(&self, order_id: &str, payer: &str) -> Result<(), SetupError> {
        let mut world = self.world();
        let order =
            world.live_order(order_id).ok_or_else(|| SetupError::UnknownOrder(order_id.into()))?;
        let payer = world.accounts.named(payer)?;
        world.approve(order, payer)
    }

    /// A refund made on PayPal's own site. Returns its id.
    pub fn refund(&self, capture_id: &str, amount: &str) -> Result<String, SetupError> {
        let mut world = self.world();
        let capture = world
            .captures
            .find(capture_id)
            .ok_or_else(|| SetupError::UnknownCapture(capture_id.into()))?;
        let currency = world.captures[capture].transfer.gross.currency;
        let amount = Money::parse(currency, amount)?.positive()?;
        let refund = world.refund(capture, Some(amount), refund::Labels::default())?;
        Ok(world.refunds[refund].transfer.id.clone())
    }

    /// Such as `12.34`.
    ///
    /// # Panics
    /// If the account or the currency is unknown.
    pub fn balance(&self, account: &str, currency: &str) -> String {
        let currency = Currency::parse(currency).expect("a currency that PayPal supports");
        let balance = {
            let world = self.world();
            world.accounts.named(account).map(|key| world.accounts[key].balance(currency))
        };
        balance.expect("an open account").to_string()
    }

    pub fn counts(&self) -> Counts {
        let world = self.world();
        Counts {
            orders: world.orders.len(),
            captures: world.captures.len(),
            refunds: world.refunds.len(),
            requests: world.requests,
        }
    }

    /// The clock is the system clock plus an offset. Go back to seed the past.
    pub fn advance(&self, by: SignedDuration) {
        self.world().clock_offset += by;
    }

    /// While true, new captures and refunds are `PENDING`, those of [`Self::sell`] and
    /// [`Self::refund`] too. No balance changes until they settle.
    pub fn hold_payments(&self, pending: bool) {
        self.world().holding = pending;
    }

    /// Completes or fails every pending capture and refund.
    pub fn settle_pending(&self, succeed: bool) {
        self.world().settle_pending(succeed);
    }

    /// Seeded random faults, for every call that has none injected.
    pub fn set_faults(&self, faults: Faults) {
        self.world().faults.random = faults;
    }

    /// Strikes the next `times` such calls, after any faults injected earlier. A call with bad
    /// credentials is refused first, and uses up no fault.
    pub fn inject(&self, call: Call, fault: Fault, times: usize) {
        self.world().faults.inject(call, fault, times);
    }

    /// Removes both random and injected faults.
    pub fn clear_faults(&self) {
        self.world().faults.clear();
    }

    /// Keeps every API exchange from now on.
    pub fn record(&self) {
        self.world().exchanges.get_or_insert_default();
    }

    /// What was recorded, oldest first.
    pub fn exchanges(&self) -> Vec<Exchange> {
        self.world().exchanges.clone().unwrap_or_default()
    }

    /// The account's Activity Download, with US dates and Pacific time.
    ///
    /// # Panics
    /// If the account is unknown.
    pub fn activity_csv(&self, account: &str) -> String {
        let csv = {
            let world = self.world();
            world.accounts.named(account).map(|key| activity::csv(&world, key))
        };
        csv.expect("an open account")
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().expect("no panic left the simulator half changed")
    }
}
