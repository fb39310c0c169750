//! Random cases for the model. Each limit is placed by the amount, so most cases sit on an edge.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::model::{
    Action, Amount, Caps, Capture, Case, Grant, Item, MAX_MINOR, Mandate, Policy, Purchase, Role,
    Session, Usage,
};

const CURRENCIES: [&str; 5] = ["USD", "EUR", "JPY", "HUF", "KWD"];
const SECOND_NS: i128 = 1_000_000_000;

pub struct Generator {
    rng: Xoshiro256PlusPlus,
    /// How often each part of the current case goes wrong. A low rate gives allows and lone
    /// reasons; a high one shows which reasons hide which.
    fault_percent: u32,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { rng: Xoshiro256PlusPlus::seed_from_u64(seed), fault_percent: 0 }
    }

    pub fn case(&mut self) -> Case {
        self.fault_percent = self.pick(&[1, 4, 4, 10, 30]);
        let now_ns = 1_790_000_000 * SECOND_NS + self.pick(&[0, 1, SECOND_NS - 1]);
        let amount = self.amount();
        let usage = Usage {
            grant_minor: self.used(amount),
            orders: self.pick(&[0, 0, 1, 7, u32::MAX.into()]),
            capture_minor: self.used(amount),
            order_minor: self.used(amount),
            day_minor: self.used(amount),
        };
        let is_purchase = self.chance(45);
        let is_mismatched = self.chance(2);
        Case {
            grant: if is_purchase != is_mismatched {
                Grant::Mandate(self.mandate(amount, &usage, now_ns))
            } else {
                Grant::Session(self.session(now_ns), self.policy(amount, &usage))
            },
            action: if is_purchase {
                Action::Purchase(self.purchase(amount))
            } else {
                Action::Refund(amount)
            },
            approved: self.chance(20),
            capture: self.capture(amount, &usage),
            usage,
            now_ns,
        }
    }

    fn mandate(&mut self, total: Amount, usage: &Usage, now_ns: i128) -> Mandate {
        let orders_left = self.usually(&[1, 1, 2, 100], &[0, 0, -1]);
        Mandate {
            budget: self.limit(usage.grant_minor, total),
            per_order: self.limit(0, total),
            max_orders: (usage.orders + orders_left).max(0),
            approval_above: self.chance(70).then(|| self.threshold(0, total)),
            merchants: self.usually(&[&["SHOP1"][..], &["SHOP2", "SHOP1"]], &[&[]]).to_vec(),
            categories: self.chance(10).then(|| self.pick(&[&["office"][..], &[]]).to_vec()),
            expires_ns: self.expiry(now_ns),
        }
    }

    fn purchase(&mut self, total: Amount) -> Purchase {
        let strangers = [None, Some("SHOP3"), Some("shop1"), Some("SHOP"), Some("SHOP11")];
        let mut items = self.items(total);
        for _ in 0..2 {
            if self.fault() {
                self.spoil(&mut items, total);
            }
        }
        Purchase { merchant: self.usually(&[Some("SHOP1")], &strangers), total, items }
    }

    /// Lines that add up to `total`.
    fn items(&mut self, total: Amount) -> Vec<Item> {
        let mut items = Vec::new();
        let mut left = total.minor;
        for _ in 0..self.pick(&[0, 1, 3]) {
            let quantity = self.pick(&[1, 2, 13, i64::MAX.into()]);
            let minor = self.rng.random_range(0..=left.max(0) / quantity);
            left -= quantity * minor;
            items.push(Item { quantity, price: Amount { minor, ..total } });
        }
        items.push(Item { quantity: 1, price: Amount { minor: left, ..total } });
        items
    }

    fn spoil(&mut self, items: &mut Vec<Item>, total: Amount) {
        let line = |quantity, minor| Item { quantity, price: Amount { minor, ..total } };
        let to_maximum = MAX_MINOR - total.minor.max(1);
        let extra = match self.rng.random_range(0..9) {
            0 => return items.clear(),
            1 => return items.truncate(items.len().saturating_sub(1)),
            2 => line(self.pick(&[0, -1, i64::MIN.into()]), self.pick(&[0, 1])),
            3 => line(self.pick(&[1, -1]), self.pick(&[-1, -MAX_MINOR])),
            4 => line(1, 1),
            5 => line(1, to_maximum + self.pick(&[0, 1])),
            6 => line(self.pick(&[2, i64::MAX.into()]), self.pick(&[2, MAX_MINOR])),
            // The product wraps to zero in 64 bits.
            7 => line(1 << 32, 1 << 32),
            _ => Item { quantity: 1, price: Amount { minor: 0, currency: self.other(total) } },
        };
        items.insert(self.rng.random_range(0..=items.len()), extra);
    }

    fn session(&mut self, now_ns: i128) -> Session {
        Session {
            role: self.usually(&["support"], &["reader", "unknown", "Support"]),
            verified: !self.fault(),
            orders: self.usually(&[&["ORDER1"][..], &["ORDER2", "ORDER1"]], &[&[]]).to_vec(),
            expires_ns: self.expiry(now_ns),
        }
    }

    fn policy(&mut self, amount: Amount, usage: &Usage) -> Policy {
        let roles = vec![
            Role { name: "reader", may_refund: false },
            Role { name: "support", may_refund: true },
        ];
        let mut caps = Vec::new();
        if self.chance(90) {
            caps.push(self.caps(amount, usage));
        }
        if self.chance(50) {
            let other = Amount { currency: self.other(amount), ..self.amount() };
            caps.push(self.caps(other, usage));
        }
        Policy { roles, caps }
    }

    fn caps(&mut self, amount: Amount, usage: &Usage) -> Caps {
        Caps {
            currency: amount.currency,
            per_action: self.limit(0, amount),
            per_order: self.chance(70).then(|| self.limit(usage.order_minor, amount)),
            per_session: self.chance(70).then(|| self.limit(usage.grant_minor, amount)),
            per_day: self.chance(70).then(|| self.limit(usage.day_minor, amount)),
            approval_above: self.threshold(usage.order_minor, amount),
        }
    }

    fn capture(&mut self, amount: Amount, usage: &Usage) -> Capture {
        let found = Capture::Found {
            order_id: self.usually(&["ORDER1"], &["ORDER3", "order1", "ORDER"]),
            completed: !self.fault(),
            refundable: self.limit(usage.capture_minor, amount),
        };
        self.usually(&[found], &[Capture::Unread, Capture::NotInSession])
    }

    fn amount(&mut self) -> Amount {
        let (small, large) =
            (self.rng.random_range(2..100_000), self.rng.random_range(2..MAX_MINOR));
        let minor = self.usually(
            &[1, small, small, small, small, large, MAX_MINOR - 1, MAX_MINOR],
            &[0, 0, -1, -small, -MAX_MINOR],
        );
        Amount { minor, currency: self.pick(&CURRENCIES) }
    }

    fn used(&mut self, amount: Amount) -> i128 {
        let room = MAX_MINOR - amount.minor.max(0);
        let small = self.rng.random_range(0..100_000).min(room);
        self.usually(
            &[0, 1.min(room), small, small, small, room],
            &[-1, room + 1, MAX_MINOR, MAX_MINOR + 1, i64::MIN.into(), i64::MAX.into()],
        )
    }

    /// A limit that `used_minor` plus `amount` meets or just fits under, or else just passes.
    fn limit(&mut self, used_minor: i128, amount: Amount) -> Amount {
        let needed = used_minor + amount.minor;
        let minor = self.usually(
            &[needed, needed, needed + 1, needed + 5_000, MAX_MINOR],
            &[needed - 1, needed - 1, needed - 1, amount.minor, 0, -1, -MAX_MINOR],
        );
        let is_foreign = self.fault() && self.chance(40);
        let currency = if is_foreign { self.other(amount) } else { amount.currency };
        Amount { minor: minor.clamp(-MAX_MINOR, MAX_MINOR), currency }
    }

    /// Passed more often than a cap, since it shows only when nothing denies.
    fn threshold(&mut self, used_minor: i128, amount: Amount) -> Amount {
        let short = self.pick(&[0, 0, 0, 1]);
        self.limit(used_minor - short, amount)
    }

    fn expiry(&mut self, now_ns: i128) -> i128 {
        now_ns + self.usually(&[1, SECOND_NS, 3_600 * SECOND_NS], &[0, 0, -1, -SECOND_NS])
    }

    fn other(&mut self, amount: Amount) -> &'static str {
        let others: Vec<_> = CURRENCIES.into_iter().filter(|&c| c != amount.currency).collect();
        self.pick(&others)
    }

    fn usually<T: Copy>(&mut self, sound: &[T], faulty: &[T]) -> T {
        if self.fault() { self.pick(faulty) } else { self.pick(sound) }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.random_range(0..choices.len())]
    }

    fn fault(&mut self) -> bool {
        self.chance(self.fault_percent)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.random_ratio(percent, 100)
    }
}
