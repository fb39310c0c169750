//! One change of the PayPal balance, however many sources report it.

use counterfoil_core::Money;
use jiff::Timestamp;
use jiff::civil::{Date, Time};

use crate::Account;

/// Holds no personal data: the counterparty is only an id.
#[derive(Clone, Debug, PartialEq)]
pub struct Movement {
    /// The day that it is booked on: as written in a file, and in UTC for an action.
    pub date: Date,
    /// The clock time as written, if the file has one.
    pub time: Option<Time>,
    /// The instant, taking a zone that is missing or unknown as UTC.
    pub at: Timestamp,
    pub meaning: Meaning,
    /// What the available balance gained.
    pub net: Money,
    /// The part of `net` that is PayPal's fee: negative, and positive when returned.
    pub fee_minor: i64,
    /// PayPal's transaction id, unless a spreadsheet destroyed it. It is not unique.
    pub transaction_id: Option<Box<str>>,
    /// The gateway's action behind this movement.
    pub action_id: Option<Box<str>>,
    pub party: Option<i64>,
    pub source: Source,
}

/// Which source reported a movement first.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    Action,
    File,
}

/// What a row's type means. It gives no direction: that is the sign's job.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Meaning {
    Payment,
    Donation,
    Payout,
    CardPurchase,
    Fee,
    DisputeFee,
    FeeReversal,
    Conversion,
    DepositBank,
    DepositCard,
    DepositReversal,
    WithdrawalBank,
    WithdrawalCard,
    WithdrawalReversal,
    Refund,
    Reversal,
    Chargeback,
    ChargebackReversal,
    Hold,
    Release,
    ReserveHold,
    ReserveRelease,
    DisputeHold,
    DisputeRelease,
    Bonus,
    TaxWithheld,
    Adjustment,
    MemoAuthorization,
    MemoInvoice,
    MemoItem,
    Unknown,
}

impl Meaning {
    /// Whether rows of this type normally leave the balance alone.
    pub fn is_memo(self) -> bool {
        matches!(self, Self::MemoAuthorization | Self::MemoInvoice | Self::MemoItem)
    }
}

impl Movement {
    pub fn gross_minor(&self) -> i64 {
        self.net.minor() - self.fee_minor
    }

    /// The account that takes the gross amount. Doubt goes to Suspense, and never delays the cash.
    pub fn other_side(&self) -> Account {
        use Meaning::*;
        let incoming = self.gross_minor() > 0;
        match self.meaning {
            Payment if incoming => Account::SALES,
            Donation if incoming => Account::DONATIONS,
            Payment | Donation | CardPurchase => Account::OTHER_EXPENSES,
            // Money back from a supplier undoes an expense. It is never a sale.
            Refund | Reversal if incoming => Account::OTHER_EXPENSES,
            Refund | Reversal => Account::REFUNDS,
            Payout => Account::COMMISSIONS,
            Fee | FeeReversal => Account::FEES,
            DisputeFee => Account::DISPUTE_FEES,
            Conversion => Account::EXCHANGE,
            // Not the bank account itself: the bank's own line clears these.
            DepositBank | DepositReversal | WithdrawalBank | WithdrawalReversal => {
                Account::IN_TRANSIT
            }
            DepositCard | WithdrawalCard => Account::CARD_FUNDING,
            Chargeback | ChargebackReversal => Account::CHARGEBACKS,
            Hold | Release => Account::HELD,
            ReserveHold | ReserveRelease => Account::RESERVE,
            DisputeHold | DisputeRelease => Account::DISPUTED,
            Bonus => Account::OTHER_INCOME,
            TaxWithheld => Account::TAX_WITHHELD,
            Adjustment | Unknown | MemoAuthorization | MemoInvoice | MemoItem => Account::SUSPENSE,
        }
    }
}
