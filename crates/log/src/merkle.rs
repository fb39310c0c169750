//! The Merkle tree of RFC 6962.

use sha2::{Digest, Sha256};

pub type Hash = [u8; 32];

pub fn leaf_hash(leaf: &[u8]) -> Hash {
    Sha256::new().chain_update([0]).chain_update(leaf).finalize().into()
}

fn node_hash(left: &Hash, right: &Hash) -> Hash {
    Sha256::new().chain_update([1]).chain_update(left).chain_update(right).finalize().into()
}

/// A tree that is only appended to, kept as the roots of its perfect subtrees, largest first.
///
/// There is one for each set bit of the size, so a tree of any size fits in a database row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    size: u64,
    peaks: Vec<Hash>,
}

impl Tree {
    /// The inverse of [`Tree::peaks`], if the bytes fit the size.
    pub fn from_peaks(size: u64, bytes: &[u8]) -> Option<Self> {
        let (peaks, rest) = bytes.as_chunks();
        (rest.is_empty() && peaks.len() == size.count_ones() as usize)
            .then(|| Self { size, peaks: peaks.to_vec() })
    }

    pub fn peaks(&self) -> &[u8] {
        self.peaks.as_flattened()
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn push(&mut self, leaf_hash: Hash) {
        let kept = self.peaks.len() - self.size.trailing_ones() as usize;
        let merged =
            self.peaks.drain(kept..).rfold(leaf_hash, |right, left| node_hash(&left, &right));
        self.peaks.push(merged);
        self.size += 1;
    }

    pub fn root(&self) -> Hash {
        let peaks = self.peaks.iter().rev().copied();
        peaks.reduce(|right, left| node_hash(&left, &right)).unwrap_or(Sha256::digest([]).into())
    }
}
