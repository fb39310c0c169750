//! Public ids. Each holds the `seq` of the entry that made the thing, so none needs an index.

use counterfoil_core::action::ID_PREFIX;

/// PayPal sees this id, so it must differ from those of every other gateway, and of this one
/// before a restore.
pub fn new_action(seq: u64) -> String {
    format!("{ID_PREFIX}{seq}_{:016x}", rand::random::<u64>())
}

/// The caller must still compare the whole id with the entry's.
pub fn action_seq(id: &str) -> Option<u64> {
    id.strip_prefix(ID_PREFIX)?.split_once('_')?.0.parse().ok()
}

pub fn review(seq: u64) -> String {
    format!("rev_{seq}")
}

pub fn review_seq(id: &str) -> Option<u64> {
    id.strip_prefix("rev_")?.parse().ok()
}

pub fn session(seq: u64) -> String {
    format!("ses_{seq}")
}
