//! Money passing between two accounts. Captures and refunds both move it here, and nothing else does.

use jiff::Timestamp;

use crate::account::Account;
use crate::capture::Capture;
use crate::money::Money;
use crate::refund::Refund;
use crate::world::{Key, World};

pub struct Transfer {
    /// The id that the API and the merchant know.
    pub id: String,
    /// The buyer's account lists the same event under an id of its own.
    pub buyer_side_id: String,
    pub from: Key<Account>,
    pub to: Key<Account>,
    pub gross: Money,
    /// Taken from what `to` receives.
    pub fee: Money,
    pub state: State,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Transfer {
    pub fn net(&self) -> Money {
        self.gross.currency.of(self.gross.minor - self.fee.minor)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Pending,
    Completed,
    Failed,
}

#[derive(Clone, Copy)]
pub enum Payment {
    Capture(Key<Capture>),
    Refund(Key<Refund>),
}

/// One line of an account's history: a payment reached a state.
#[derive(Clone, Copy)]
pub struct Entry {
    pub at: Timestamp,
    pub payment: Payment,
    pub state: State,
    /// What this did to the balance: zero unless the payment completed.
    pub change: Money,
}

impl World {
    /// The caller has checked that `from` can pay, and passes the stored payment to `start`.
    pub fn new_transfer(
        &mut self,
        from: Key<Account>,
        to: Key<Account>,
        gross: Money,
        fee: Money,
    ) -> Transfer {
        let now = self.now();
        Transfer {
            id: self.ids.resource(),
            buyer_side_id: self.ids.resource(),
            from,
            to,
            gross,
            fee,
            state: State::Pending,
            created_at: now,
            updated_at: now,
        }
    }

    pub fn start(&mut self, payment: Payment) {
        let &Transfer { from, gross, created_at, .. } = self.transfer(payment);
        if self.holding {
            self.accounts[from].purse_mut(gross.currency).reserved_minor += gross.minor;
            self.pending.push(payment);
            self.enter(payment, State::Pending, created_at);
        } else {
            self.enter(payment, State::Completed, created_at);
        }
    }

    pub fn settle_pending(&mut self, succeed: bool) {
        let now = self.now();
        for payment in std::mem::take(&mut self.pending) {
            let &Transfer { from, gross, .. } = self.transfer(payment);
            self.accounts[from].purse_mut(gross.currency).reserved_minor -= gross.minor;
            self.enter(payment, if succeed { State::Completed } else { State::Failed }, now);
        }
    }

    pub fn transfer(&self, payment: Payment) -> &Transfer {
        match payment {
            Payment::Capture(key) => &self.captures[key].transfer,
            Payment::Refund(key) => &self.refunds[key].transfer,
        }
    }

    fn enter(&mut self, payment: Payment, state: State, at: Timestamp) {
        let transfer = match payment {
            Payment::Capture(key) => &mut self.captures[key].transfer,
            Payment::Refund(key) => &mut self.refunds[key].transfer,
        };
        transfer.state = state;
        transfer.updated_at = at;
        let currency = transfer.gross.currency;
        let sides = [(transfer.from, -transfer.gross.minor), (transfer.to, transfer.net().minor)];
        for (account, minor) in sides {
            let change = currency.of(if state == State::Completed { minor } else { 0 });
            let account = &mut self.accounts[account];
            account.purse_mut(currency).balance_minor += change.minor;
            account.history.push(Entry { at, payment, state, change });
        }
        match (payment, state) {
            (Payment::Capture(key), State::Failed) => self.capture_failed(key),
            (Payment::Refund(key), State::Failed) => self.refund_failed(key),
            (Payment::Refund(key), State::Completed) => self.refund_completed(key),
            (Payment::Capture(_), State::Completed) | (_, State::Pending) => {}
        }
    }
}
