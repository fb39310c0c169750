//! The full check of the log and the books.

use counterfoil_store::Audit;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Caller, Engine, Result, Role};

#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum AuditReport {
    Sound {
        /// `true`.
        ok: bool,
        entries: u64,
        cases: u64,
        journals: u64,
        /// Fields that are gone, with an `erase` entry to say so.
        erased: u64,
        /// Fields that are gone without one.
        withheld: u64,
        /// The signed note that covers every entry. Kept elsewhere, it shows a later rollback.
        checkpoint: String,
        verifier_key: String,
    },
    Broken {
        /// `false`.
        ok: bool,
        /// The first entry that does not hold.
        seq: u64,
        /// The first journal that does not match that entry, if the fault is in the books.
        #[serde(skip_serializing_if = "Option::is_none")]
        journal: Option<u64>,
        problem: String,
    },
}

impl Engine {
    pub async fn audit(&self, caller: &Caller) -> Result<AuditReport> {
        caller.require(Role::Auditor)?;
        Ok(match self.scan(|engine| Ok(engine.store.audit()?)).await? {
            Audit::Sound { summary, journals, checkpoint } => AuditReport::Sound {
                ok: true,
                entries: summary.entries,
                cases: summary.cases,
                journals,
                erased: summary.erased,
                withheld: summary.withheld,
                checkpoint,
                verifier_key: self.verifier_key.clone(),
            },
            Audit::Broken { fault, journal } => {
                AuditReport::Broken { ok: false, seq: fault.seq, journal, problem: fault.problem }
            }
        })
    }
}
