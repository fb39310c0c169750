//! A tenant's books are one PayPal account, so no call is made with another's credentials.

use counterfoil_log::{Event, Fields};
use counterfoil_paypal::Client;
use counterfoil_store::rows::Name;
use counterfoil_store::{Logged, Reader, Tx};
use jiff::Timestamp;

use crate::books::record_balances;
use crate::engine::LOG_CASE;
use crate::{Engine, Error, Result};

/// Leads to the books' account. `account/` and a hash does so for each app that has shown to be its.
const ACCOUNT: &str = "account";

pub(crate) const OTHER_ACCOUNT: &str = "other_account";

impl Engine {
    /// The client, unless the books have an account and its credentials are not shown to be that.
    pub(crate) async fn paypal(&self) -> Result<&Client> {
        let client = self.unchecked_paypal()?;
        if self.own_party.get().is_none() {
            let app = self.app_name(client);
            let read = move |reader: &mut Reader| {
                Ok::<_, Error>((account(reader, &app)?, account(reader, ACCOUNT)?))
            };
            match self.store.read(read).await? {
                (Some(id), _) => _ = self.own_party.set(self.keyed.party(&id)),
                (None, Some(_)) => self.read_balances().await?,
                (None, None) => {}
            }
        }
        Ok(client)
    }

    /// Records what PayPal says the balances are, and with them whose the credentials are.
    pub(crate) async fn read_balances(&self) -> Result<()> {
        let client = self.unchecked_paypal()?;
        // PayPal's times are whole seconds, so only a second that is over has a settled balance.
        let last_second = Timestamp::from_second(self.clock.now().as_second() - 1);
        let balances = client.balances(last_second.expect("the clock is in range")).await?;
        let (app, party) = (self.app_name(client), self.keyed.party(&balances.account_id));
        let record = move |tx: &mut Tx| {
            claim_account(tx, &app, &balances.account_id)?;
            record_balances(tx, &balances)
        };
        self.store.write(|_| {}, record).await?;
        self.own_party.get_or_init(|| party);
        Ok(())
    }

    fn app_name(&self, client: &Client) -> String {
        format!(
            "{ACCOUNT}/{}",
            hex::encode(self.keyed.hash::<16>("app", &[client.identity().as_bytes()]))
        )
    }
}

fn account(reader: &mut Reader, name: &str) -> Result<Option<String>> {
    Ok(match reader.named(name)? {
        Some(Logged { event: Event::Account { account_id }, .. }) => Some(account_id),
        _ => None,
    })
}

fn claim_account(tx: &mut Tx, app: &str, account_id: &str) -> Result<()> {
    if let Some(ours) = account(&mut tx.reader()?, ACCOUNT)?.filter(|ours| ours != account_id) {
        let detail = format!(
            "these books are PayPal account {ours}'s, and the credentials are {account_id}'s; \
             give each account a data folder of its own"
        );
        return Err(Error::conflict(OTHER_ACCOUNT, detail));
    }
    if tx.get::<Name>(&app.into())?.is_none() {
        let entry =
            tx.append(LOG_CASE, &Event::Account { account_id: account_id.into() }, Fields::none())?;
        for name in [ACCOUNT, app] {
            tx.put(entry, Name { name: name.into(), seq: entry.seq });
        }
    }
    Ok(())
}
