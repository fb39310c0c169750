//! Reading one subject's entries, and erasing their personal data and free text.

use counterfoil_log::{Disclosure, Entry, Event, Fields};
use counterfoil_store::{Reader, Tx};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{Caller, Engine, Error, Page, PageQuery, Result, Role};

const ERASED_AT_ONCE: u64 = 500;

#[derive(Debug, Serialize, ToSchema)]
pub struct EntryView {
    pub seq: u64,
    /// The entry's index within the case.
    pub n: u64,
    /// The exact text that was hashed.
    pub body: String,
    /// The erasable fields that remain, by name.
    #[schema(value_type = Object)]
    pub fields: Map<String, Value>,
    /// The leaf hash, in hex.
    pub hash: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Erased {
    /// How many fields were deleted.
    pub erased: usize,
}

impl Engine {
    /// Newest first.
    pub async fn case_entries(
        &self,
        caller: &Caller,
        case: u64,
        page: PageQuery,
    ) -> Result<Page<EntryView>> {
        caller.require(Role::Auditor)?;
        let (from, limit) = page.read()?;
        let entries = self.store.read(move |reader| entries(reader, case, from, limit)).await?;
        let next = entries.last().and_then(|entry| entry.previous).map(|seq| seq.to_string());
        let items = entries.into_iter().map(|Entry { seq, n, body, fields, hash, .. }| EntryView {
            seq,
            n,
            body,
            fields: fields.iter().filter_map(Disclosure::open).collect(),
            hash: hex::encode(hash),
        });
        Ok(Page { items: items.collect(), next })
    }

    /// Deletes every erasable field of the case's entries. No hash changes.
    pub async fn erase_case(&self, caller: &Caller, case: u64) -> Result<Erased> {
        let by = caller.require(Role::Admin)?;
        let (mut erased, mut from) = (0, None);
        loop {
            let erase = move |tx: &mut Tx| {
                let page = entries(&mut tx.reader()?, case, from, ERASED_AT_ONCE)?;
                let fields = page.iter().flat_map(|entry| entry.fields.iter());
                let digests: Vec<_> = fields.map(Disclosure::digest).collect();
                let count = digests.len();
                if count > 0 {
                    let receipt = tx.append(case, &Event::Erase { digests, by }, Fields::none())?;
                    for entry in page.iter().filter(|entry| !entry.fields.is_empty()) {
                        tx.erase_fields(receipt, entry.seq)?;
                    }
                }
                Ok::<_, Error>((count, page.last().and_then(|entry| entry.previous)))
            };
            let (count, rest) = self.store.write(|_| {}, erase).await?;
            (erased, from) = (erased + count, rest);
            if from.is_none() {
                return Ok(Erased { erased });
            }
        }
    }
}

fn entries(reader: &mut Reader, case: u64, from: Option<u64>, limit: u64) -> Result<Vec<Entry>> {
    Some(reader.case_entries(case, from, limit)?)
        .filter(|page| !page.is_empty())
        .ok_or(Error::NotFound("case"))
}
