//! Leaves, and the two chains that run through them: the log's and each case's.

use sha2::{Digest, Sha256};

use crate::merkle::{Tree, leaf_hash};
use crate::{Body, Fields, Hash, LogKey};

/// What the tree hashes for one entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leaf {
    pub seq: u64,
    pub case: u64,
    /// The entry's index within its case.
    pub n: u64,
    pub prev: Hash,
    pub case_prev: Hash,
    pub body_hash: Hash,
}

impl Leaf {
    pub fn to_bytes(&self) -> [u8; 121] {
        let mut bytes = [1; 121];
        bytes[1..9].copy_from_slice(&self.seq.to_be_bytes());
        bytes[9..17].copy_from_slice(&self.case.to_be_bytes());
        bytes[17..25].copy_from_slice(&self.n.to_be_bytes());
        bytes[25..57].copy_from_slice(&self.prev);
        bytes[57..89].copy_from_slice(&self.case_prev);
        bytes[89..].copy_from_slice(&self.body_hash);
        bytes
    }
}

/// An entry as it is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub seq: u64,
    pub case: u64,
    pub n: u64,
    /// The `seq` of the case's previous entry, so that a case is read without an index.
    pub previous: Option<u64>,
    pub body: String,
    pub fields: Fields,
    pub hash: Hash,
    /// See [`LogKey::tag`].
    pub tag: [u8; 16],
}

/// The end of one case's chain. The default is a case with no entry yet.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CaseHead {
    pub count: u64,
    pub last: Hash,
    pub last_seq: u64,
}

impl CaseHead {
    pub fn previous(&self) -> Option<u64> {
        (self.count > 0).then_some(self.last_seq)
    }
}

/// The end of the log: all that is needed to append to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Head {
    pub tree: Tree,
    pub last: Hash,
    /// Cases are numbered densely, so this is also the next case's number.
    pub cases: u64,
}

impl Head {
    pub fn append(&mut self, key: &LogKey, case: u64, chain: &mut CaseHead, body: Body) -> Entry {
        let previous = chain.previous();
        let Leaf { seq, n, .. } = self.extend(case, chain, Sha256::digest(&body.text).into());
        let (hash, tag) = (self.last, key.tag(&self.last));
        Entry { seq, case, n, previous, body: body.text, fields: body.fields, hash, tag }
    }

    /// Adds the leaf for a body's hash. Writing and auditing share this one definition.
    pub fn extend(&mut self, case: u64, chain: &mut CaseHead, body_hash: Hash) -> Leaf {
        let seq = self.tree.size();
        let (n, prev, case_prev) = (chain.count, self.last, chain.last);
        let leaf = Leaf { seq, case, n, prev, case_prev, body_hash };
        self.last = leaf_hash(&leaf.to_bytes());
        self.tree.push(self.last);
        self.cases = self.cases.max(case + 1);
        *chain = CaseHead { count: n + 1, last: self.last, last_seq: seq };
        leaf
    }
}
