//! Writing the books out for other tools.

use std::io::Write;

use counterfoil_books::hledger;

use crate::{Caller, Engine, Result, Role};

impl Engine {
    /// Every journal in the order of booking, a page at a time. Blocks.
    pub fn export_hledger(&self, caller: &Caller, out: impl Write) -> Result<()> {
        caller.require(Role::Auditor)?;
        let mut writer = hledger::Writer::new(out)?;
        self.store.read_blocking(|reader| {
            let mut from = 0;
            loop {
                let page = reader.bookings(from)?;
                if page.is_empty() {
                    return Ok(writer.finish()?);
                }
                for stored in page {
                    let stored = stored?;
                    writer.write(stored.booking(), &stored.payee, &stored.note)?;
                    from = stored.id.cast_signed() + 1;
                }
            }
        })
    }
}
