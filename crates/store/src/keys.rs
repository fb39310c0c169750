//! The index from idempotency keys to actions, written behind and in key order.
//!
//! Keys are random, so indexing each as it arrives would rewrite a page for every decision. But a
//! key is already durable in its action's row. So the writer holds the latest keys in memory, and
//! writes them out as sorted runs that share pages. `tenants.keys_indexed` says where the index may
//! stop being whole, and any process finds the rest by reading the actions from there.

use std::collections::BTreeMap;

use crate::Result;
use crate::rows::Request;
use crate::sql::{Column, Connection};

/// The more keys are gathered, the more share a page, and the more a new process must read.
const GATHER: usize = 32_768;

pub type KeyHash = [u8; 16];

#[derive(Default)]
pub struct RecentKeys {
    gathering: BTreeMap<KeyHash, u64>,
    draining: BTreeMap<KeyHash, u64>,
    /// Once `draining` is written, the index is whole below this `seq`.
    draining_below: u64,
    /// Every action below this `seq` is in the index or in one of the maps.
    known_below: u64,
    added: usize,
}

impl RecentKeys {
    /// Learns the keys of the actions that others have stored below `size`.
    pub fn catch_up(
        &mut self,
        connection: &mut dyn Connection,
        tenant: i64,
        indexed_below: u64,
        size: u64,
    ) -> Result<()> {
        if indexed_below >= self.draining_below {
            self.draining.clear();
        }
        let from = self.known_below.max(indexed_below);
        if from < size {
            let sql = "SELECT key_hash, seq FROM actions WHERE tenant = $1 AND seq >= $2";
            connection.query(sql, &[tenant.value(), from.value()], &mut |mut row| {
                self.add(row.take()?, row.take()?);
                Ok(())
            })?;
        }
        self.known_below = size;
        Ok(())
    }

    pub fn get(&self, key: &KeyHash) -> Option<u64> {
        self.gathering.get(key).or_else(|| self.draining.get(key)).copied()
    }

    pub fn add(&mut self, key: KeyHash, seq: u64) {
        self.gathering.insert(key, seq);
        self.added += 1;
    }

    /// Ends a transaction that leaves the log at `size`. Gives `write` twice as many keys as came
    /// in, so that no commit waits on a long run, and returns where the index is then whole.
    pub fn drain(&mut self, size: u64, write: impl FnMut(Request)) -> Option<u64> {
        self.known_below = size;
        let quota = 2 * std::mem::take(&mut self.added);
        if self.draining.is_empty() {
            if self.gathering.len() < GATHER {
                return None;
            }
            (self.draining, self.draining_below) = (std::mem::take(&mut self.gathering), size);
        }
        let run = std::iter::from_fn(|| self.draining.pop_first()).take(quota);
        run.map(|(key_hash, seq)| Request { key_hash, seq }).for_each(write);
        self.draining.is_empty().then_some(self.draining_below)
    }
}
