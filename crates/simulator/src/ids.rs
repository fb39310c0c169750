//! Seeded identifiers in PayPal's shapes.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const UPPER: &[u8] = b"0123456789ABCDEFGHJKLMNPRSTUVWXY";
const MIXED: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// Two streams, so that retries and renewed tokens do not change the ids of orders and payments.
/// The generator is a named one because `StdRng` may change between versions of `rand`.
pub struct Ids {
    resources: Xoshiro256PlusPlus,
    others: Xoshiro256PlusPlus,
}

impl Ids {
    pub fn new(seed: u64) -> Self {
        let mut root = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self {
            resources: Xoshiro256PlusPlus::from_rng(&mut root),
            others: Xoshiro256PlusPlus::from_rng(&mut root),
        }
    }

    /// The id of an order or a transaction.
    pub fn resource(&mut self) -> String {
        draw(&mut self.resources, &UPPER[..10], 1) + &draw(&mut self.resources, UPPER, 16)
    }

    /// Predictable from the seed: it protects nothing but simulated money.
    pub fn secret(&mut self) -> String {
        draw(&mut self.others, MIXED, 48)
    }

    pub fn debug_id(&mut self) -> String {
        draw(&mut self.others, b"0123456789abcdef", 13)
    }

    pub fn below(&mut self, limit: i64) -> i64 {
        self.others.random_range(0..limit)
    }
}

fn draw(rng: &mut Xoshiro256PlusPlus, alphabet: &[u8], length: usize) -> String {
    (0..length).map(|_| char::from(alphabet[rng.random_range(0..alphabet.len())])).collect()
}
