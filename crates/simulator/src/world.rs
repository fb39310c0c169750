//! All of the simulator's state. One lock covers it, so each call happens whole or not at all.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use jiff::{SignedDuration, Timestamp};

use crate::account::Accounts;
use crate::capture::Capture;
use crate::exchange::Exchange;
use crate::fault::FaultPlan;
use crate::idempotency::RequestIds;
use crate::ids::Ids;
use crate::oauth::Token;
use crate::order::Order;
use crate::refund::Refund;
use crate::transfer::Payment;

pub struct World {
    pub accounts: Accounts,
    pub orders: Table<Order>,
    pub captures: Table<Capture>,
    pub refunds: Table<Refund>,
    pub pending: Vec<Payment>,
    pub holding: bool,
    pub tokens: HashMap<String, Token>,
    pub request_ids: RequestIds,
    pub ids: Ids,
    pub faults: FaultPlan,
    pub clock_offset: SignedDuration,
    pub requests: usize,
    pub exchanges: Option<Vec<Exchange>>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self {
            accounts: Accounts::default(),
            orders: Table::default(),
            captures: Table::default(),
            refunds: Table::default(),
            pending: Vec::new(),
            holding: false,
            tokens: HashMap::new(),
            request_ids: RequestIds::default(),
            ids: Ids::new(seed),
            faults: FaultPlan::new(seed),
            clock_offset: SignedDuration::ZERO,
            requests: 0,
            exchanges: None,
        }
    }

    /// PayPal reports whole seconds, so nothing finer is kept.
    pub fn now(&self) -> Timestamp {
        whole_second(Timestamp::now() + self.clock_offset)
    }
}

pub fn whole_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).expect("the second of a valid time is valid")
}

/// Rows in the order of their creation, found by id. None is ever removed, so a key stays good.
pub struct Table<T> {
    rows: Vec<T>,
    by_id: HashMap<String, Key<T>>,
}

impl<T> Table<T> {
    pub fn insert(&mut self, id: String, row: T) -> Key<T> {
        let key = Key(self.rows.len(), PhantomData);
        assert!(self.by_id.insert(id, key).is_none(), "an id is given out once");
        self.rows.push(row);
        key
    }

    pub fn find(&self, id: &str) -> Option<Key<T>> {
        self.by_id.get(id).copied()
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn keys(&self) -> impl Iterator<Item = Key<T>> + use<T> {
        (0..self.rows.len()).map(|index| Key(index, PhantomData))
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), by_id: HashMap::new() }
    }
}

impl<T> Index<Key<T>> for Table<T> {
    type Output = T;

    fn index(&self, key: Key<T>) -> &T {
        &self.rows[key.0]
    }
}

impl<T> IndexMut<Key<T>> for Table<T> {
    fn index_mut(&mut self, key: Key<T>) -> &mut T {
        &mut self.rows[key.0]
    }
}

/// Names one row of a `Table<T>`. Its traits are written out because deriving them would ask the
/// same of `T`.
pub struct Key<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Key<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Key<T> {}

impl<T> PartialEq for Key<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Key<T> {}

impl<T> std::hash::Hash for Key<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}
