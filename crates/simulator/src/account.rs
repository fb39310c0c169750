//! Accounts and what they hold.

use std::collections::{HashMap, HashSet};
use std::ops::{Index, IndexMut};

use serde_json::{Value, json};

use crate::error::SetupError;
use crate::ids::Ids;
use crate::money::{Currency, Money};
use crate::transfer::Entry;
use crate::world::{Key, Table};

#[derive(Clone, Copy, Debug)]
pub struct NewAccount<'a> {
    /// PayPal's merchant id: 13 of `2-9` and `A-Z`, without `I` and `O`.
    pub id: &'a str,
    pub name: &'a str,
    pub email: &'a str,
    /// Currency and amount, which may be negative. The first currency is the primary one.
    pub balances: &'a [(&'a str, &'a str)],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credentials {
    pub client_id: String,
    pub client_secret: String,
}

pub struct Account {
    pub id: String,
    pub name: String,
    pub email: String,
    client_secret: String,
    /// One for each currency ever held, the primary one first.
    pub purses: Vec<Purse>,
    pub history: Vec<Entry>,
    /// Invoice ids on the payments that this account received, and on the refunds that it gave.
    pub sale_invoice_ids: HashSet<String>,
    pub refund_invoice_ids: HashSet<String>,
}

pub struct Purse {
    pub opening: Money,
    pub balance_minor: i128,
    /// Promised to pending payments. It is still in the balance, but cannot be spent again.
    pub reserved_minor: i128,
}

impl Purse {
    fn new(opening: Money) -> Self {
        Self { opening, balance_minor: opening.minor, reserved_minor: 0 }
    }
}

impl Account {
    pub fn balance(&self, currency: Currency) -> Money {
        currency.of(self.purse(currency).map_or(0, |purse| purse.balance_minor))
    }

    pub fn can_pay(&self, amount: Money) -> bool {
        self.purse(amount.currency)
            .is_some_and(|purse| purse.balance_minor - purse.reserved_minor >= amount.minor)
    }

    pub fn purse_mut(&mut self, currency: Currency) -> &mut Purse {
        let held = self.purses.iter().position(|purse| purse.opening.currency == currency);
        let index = held.unwrap_or_else(|| {
            self.purses.push(Purse::new(currency.of(0)));
            self.purses.len() - 1
        });
        &mut self.purses[index]
    }

    pub fn payee_json(&self) -> Value {
        json!({ "email_address": self.email, "merchant_id": self.id })
    }

    pub fn name_json(&self) -> Value {
        match self.name.split_once(' ') {
            Some((given, surname)) => json!({ "given_name": given, "surname": surname }),
            None => json!({ "given_name": self.name }),
        }
    }

    fn purse(&self, currency: Currency) -> Option<&Purse> {
        self.purses.iter().find(|purse| purse.opening.currency == currency)
    }
}

#[derive(Default)]
pub struct Accounts {
    table: Table<Account>,
    by_email: HashMap<String, Key<Account>>,
    by_client_id: HashMap<String, Key<Account>>,
}

impl Accounts {
    pub fn open(&mut self, new: NewAccount<'_>, ids: &mut Ids) -> Result<Credentials, SetupError> {
        if !is_account_id(new.id) {
            return Err(SetupError::InvalidAccountId(new.id.into()));
        }
        if !is_email(new.email) {
            return Err(SetupError::InvalidEmail(new.email.into()));
        }
        if let Some(taken) = [new.id, new.email].into_iter().find(|name| self.named(name).is_ok()) {
            return Err(SetupError::DuplicateAccount(taken.into()));
        }
        let mut purses = Vec::<Purse>::new();
        for &(code, amount) in new.balances {
            let opening = Money::parse(Currency::parse(code)?, amount)?;
            if purses.iter().any(|purse| purse.opening.currency == opening.currency) {
                return Err(SetupError::DuplicateCurrency(code.into()));
            }
            purses.push(Purse::new(opening));
        }
        let credentials = Credentials { client_id: ids.secret(), client_secret: ids.secret() };
        let account = Account {
            id: new.id.into(),
            name: new.name.into(),
            email: new.email.into(),
            client_secret: credentials.client_secret.clone(),
            purses,
            history: Vec::new(),
            sale_invoice_ids: HashSet::new(),
            refund_invoice_ids: HashSet::new(),
        };
        let key = self.table.insert(new.id.into(), account);
        self.by_email.insert(new.email.to_lowercase(), key);
        self.by_client_id.insert(credentials.client_id.clone(), key);
        Ok(credentials)
    }

    /// By id, or by e-mail address in any case.
    pub fn named(&self, name: &str) -> Result<Key<Account>, SetupError> {
        let key =
            self.table.find(name).or_else(|| self.by_email.get(&name.to_lowercase()).copied());
        key.ok_or_else(|| SetupError::UnknownAccount(name.into()))
    }

    pub fn sign_in(&self, client_id: &str, client_secret: &str) -> Option<Key<Account>> {
        let key = self.by_client_id.get(client_id).copied();
        key.filter(|&key| self[key].client_secret == client_secret)
    }

    /// Every account but one, oldest first.
    pub fn other_than(&self, account: Key<Account>) -> impl Iterator<Item = Key<Account>> + use<> {
        self.table.keys().filter(move |&key| key != account)
    }
}

impl Index<Key<Account>> for Accounts {
    type Output = Account;

    fn index(&self, key: Key<Account>) -> &Account {
        &self.table[key]
    }
}

impl IndexMut<Key<Account>> for Accounts {
    fn index_mut(&mut self, key: Key<Account>) -> &mut Account {
        &mut self.table[key]
    }
}

pub fn is_account_id(text: &str) -> bool {
    let allowed = |byte| matches!(byte, b'2'..=b'9' | b'A'..=b'H' | b'J'..=b'N' | b'P'..=b'Z');
    text.len() == 13 && text.bytes().all(allowed)
}

pub fn is_email(text: &str) -> bool {
    let is_domain = |domain: &str| {
        domain.contains('.') && !domain.contains('@') && !domain.split('.').any(str::is_empty)
    };
    !text.contains(char::is_whitespace)
        && text
            .split_once('@')
            .is_some_and(|(local, domain)| !local.is_empty() && is_domain(domain))
}
