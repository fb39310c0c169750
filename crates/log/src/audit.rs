//! The full check of a log, one entry at a time.

use std::collections::HashSet;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::{CaseHead, Checkpoint, Entry, Head, LogKey};

/// Where the log first disagrees with itself.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("entry {seq}: {problem}")]
pub struct Fault {
    pub seq: u64,
    pub problem: String,
}

impl Fault {
    pub fn at(seq: u64, problem: impl Into<String>) -> Self {
        Self { seq, problem: problem.into() }
    }
}

#[derive(Debug, PartialEq)]
pub struct Summary {
    pub entries: u64,
    pub cases: u64,
    /// Fields that are gone, with an `erase` entry to say so.
    pub erased: u64,
    /// Fields that are gone without one.
    pub withheld: u64,
}

/// Rebuilds every leaf, both chains and the tree. Memory grows with the cases, not the entries.
pub struct Auditor<'a> {
    key: &'a LogKey,
    head: Head,
    cases: Vec<CaseHead>,
    missing: HashSet<(u64, String)>,
    erased: u64,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    kind: &'a str,
    #[serde(default, rename = "_sd")]
    listed: Vec<&'a str>,
    #[serde(default)]
    digests: Vec<&'a str>,
}

impl<'a> Auditor<'a> {
    pub fn new(key: &'a LogKey) -> Self {
        Self { key, head: Head::default(), cases: Vec::new(), missing: HashSet::new(), erased: 0 }
    }

    /// The `seq` that the next entry must have.
    pub fn next_seq(&self) -> u64 {
        self.head.tree.size()
    }

    /// Checks the next entry, and returns its kind.
    pub fn check<'e>(&mut self, entry: &'e Entry) -> Result<&'e str, Fault> {
        let seq = self.next_seq();
        let fault = |problem| Err(Fault::at(seq, problem));
        if entry.seq != seq {
            return fault("the entry is missing");
        }
        if entry.case == self.head.cases {
            self.cases.push(CaseHead::default());
        }
        let Some(chain) = usize::try_from(entry.case).ok().and_then(|at| self.cases.get_mut(at))
        else {
            return fault("the entry names a case that had not been opened");
        };
        if (entry.n, entry.previous) != (chain.count, chain.previous()) {
            return fault("the entry does not follow the previous entry of its case");
        }
        self.head.extend(entry.case, chain, Sha256::digest(&entry.body).into());
        if entry.hash != self.head.last {
            return fault("the entry does not match its hash: it was edited or moved");
        }
        if entry.tag != self.key.tag(&entry.hash) {
            return fault("the entry was not written with this log's key");
        }

        let Ok(mut body) = serde_json::from_str::<Envelope>(&entry.body) else {
            return fault("the entry's body is unreadable");
        };
        for disclosure in entry.fields.iter() {
            let digest = disclosure.digest();
            match body.listed.iter().position(|listed| *listed == digest) {
                Some(index) => _ = body.listed.swap_remove(index),
                None => return fault("one of the entry's erasable fields was edited or added"),
            }
        }
        let in_case = |digest: &str| (entry.case, digest.to_owned());
        self.missing.extend(body.listed.into_iter().map(in_case));
        if body.kind == "erase" {
            for digest in body.digests {
                self.erased += u64::from(self.missing.remove(&in_case(digest)));
            }
        }
        Ok(body.kind)
    }

    /// What the entries so far add up to, for comparison with the stored heads.
    pub fn heads(&self) -> (&Head, &[CaseHead]) {
        (&self.head, &self.cases)
    }

    /// Checks that the signed checkpoint covers exactly the entries seen.
    pub fn finish(&self, note: &str) -> Result<Summary, Fault> {
        let entries = self.next_seq();
        let signed = Checkpoint::verify(note, self.key.verifier())
            .map_err(|error| Fault::at(entries, error.to_string()))?;
        if signed.size > entries {
            return Err(Fault::at(entries, "the entry is missing: the log's end was cut off"));
        }
        if signed.size < entries {
            return Err(Fault::at(signed.size, "the entry lies beyond the signed checkpoint"));
        }
        if signed.root != self.head.tree.root() {
            return Err(Fault::at(entries, "the signed checkpoint is of another history"));
        }
        let withheld = self.missing.len() as u64;
        Ok(Summary { entries, cases: self.head.cases, erased: self.erased, withheld })
    }
}
