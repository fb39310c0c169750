//! What can go wrong with a call, and which call it happens to.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::api::Call;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The effect happens, then the connection breaks.
    LostReply,
    /// The effect happens, then the reply is a 500.
    ErrorAfterEffect,
    /// No effect. A 500, or a 503 whose body is not JSON.
    ServerError,
    /// No effect. A 429 without `Retry-After`.
    RateLimited,
    /// No effect. A 401 in either shape, and the token never works again.
    ExpiredToken,
    /// No effect. A 409.
    InProgress,
    /// The effect happens at once, and the reply is this late.
    Delay(Duration),
}

/// Shares of all calls. A call suffers one fault at most, so the shares should total 100 or less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Faults {
    /// Split evenly between [`Fault::LostReply`] and [`Fault::ErrorAfterEffect`].
    pub lost_reply_percent: u8,
    pub server_error_percent: u8,
    pub rate_limit_percent: u8,
    /// Spares the call that fetches a token.
    pub expired_token_percent: u8,
}

pub(crate) struct FaultPlan {
    pub random: Faults,
    injected: HashMap<Call, VecDeque<(Fault, usize)>>,
    rng: Xoshiro256PlusPlus,
}

impl FaultPlan {
    pub fn new(seed: u64) -> Self {
        // Inverted, so that faults and ids do not draw the same numbers.
        let rng = Xoshiro256PlusPlus::seed_from_u64(!seed);
        Self { random: Faults::default(), injected: HashMap::new(), rng }
    }

    pub fn inject(&mut self, call: Call, fault: Fault, times: usize) {
        if times > 0 {
            self.injected.entry(call).or_default().push_back((fault, times));
        }
    }

    pub fn clear(&mut self) {
        self.random = Faults::default();
        self.injected.clear();
    }

    pub fn next(&mut self, call: Call) -> Option<Fault> {
        self.next_injected(call).or_else(|| self.next_random(call))
    }

    pub fn coin(&mut self) -> bool {
        self.rng.random()
    }

    fn next_injected(&mut self, call: Call) -> Option<Fault> {
        let queue = self.injected.get_mut(&call)?;
        let (fault, times) = queue.pop_front()?;
        if times > 1 {
            queue.push_front((fault, times - 1));
        }
        Some(fault)
    }

    fn next_random(&mut self, call: Call) -> Option<Fault> {
        let shares = self.random;
        if shares == Faults::default() {
            return None;
        }
        let lost = if self.coin() { Fault::LostReply } else { Fault::ErrorAfterEffect };
        let expired_percent = if call == Call::Token { 0 } else { shares.expired_token_percent };
        let mut roll = self.rng.random_range(0..100_u8);
        for (percent, fault) in [
            (shares.lost_reply_percent, lost),
            (shares.server_error_percent, Fault::ServerError),
            (shares.rate_limit_percent, Fault::RateLimited),
            (expired_percent, Fault::ExpiredToken),
        ] {
            match roll.checked_sub(percent) {
                Some(rest) => roll = rest,
                None => return Some(fault),
            }
        }
        None
    }
}
