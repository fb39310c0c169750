//! Work that nobody is waiting for: retries, polls, expiries and PayPal's balances.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::{Engine, Result};

const TICK: Duration = Duration::from_millis(250);
const AFTER_FAILURE: Duration = Duration::from_secs(5);
const STEPS_AT_ONCE: usize = 32;
const BALANCES_EVERY: Duration = Duration::from_secs(3600);
const BALANCES_RETRY: Duration = Duration::from_secs(300);

impl Engine {
    /// Runs until it is dropped. Any number of processes may run it on one database.
    pub async fn run_jobs(&self) -> Infallible {
        tokio::select! {
            never = self.run_outbox() => never,
            never = self.run_expiry() => never,
            never = self.run_balances(), if self.has_paypal() => never,
        }
    }

    /// Does all that is due now, and returns when nothing is. Simulations call it in place of
    /// [`Engine::run_jobs`] after moving the clock.
    pub async fn catch_up(&self) -> Result<()> {
        loop {
            let steps = self.claim_due(STEPS_AT_ONCE).await?;
            if self.expire_reviews().await? == 0 && steps.is_empty() {
                return Ok(());
            }
            join_all(steps.into_iter().map(|step| self.resume(step))).await;
        }
    }

    async fn run_outbox(&self) -> Infallible {
        let mut running = JoinSet::new();
        loop {
            while running.len() > STEPS_AT_ONCE / 2 {
                running.join_next().await;
            }
            let claimed = self.claim_due(STEPS_AT_ONCE - running.len()).await;
            let found = claimed.map(|steps| {
                let count = steps.len();
                for step in steps {
                    let engine = self.clone();
                    running.spawn(async move { engine.resume(step).await });
                }
                count
            });
            pause(found).await;
        }
    }

    async fn run_expiry(&self) -> Infallible {
        loop {
            pause(self.expire_reviews().await).await;
        }
    }

    async fn run_balances(&self) -> Infallible {
        loop {
            let read = self.read_balances().await;
            let read = read
                .inspect_err(|error| tracing::warn!("PayPal's balances were not read: {error}"));
            sleep(if read.is_ok() { BALANCES_EVERY } else { BALANCES_RETRY }).await;
        }
    }
}

async fn pause(work_found: Result<usize>) {
    match work_found {
        Ok(0) => sleep(TICK).await,
        Ok(_) => {}
        Err(error) => {
            tracing::error!("a background job failed: {error}");
            sleep(AFTER_FAILURE).await;
        }
    }
}
