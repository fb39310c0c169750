//! The chart of accounts.

use serde::{Deserialize, Serialize};

/// An account's number in the chart. Journals record numbers, so names may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Account(pub u16);

macro_rules! chart {
    ($($constant:ident $number:literal $name:literal,)*) => {
        impl Account {
            $(pub const $constant: Self = Self($number);)*
            pub const CHART: &[(Self, &str)] = &[$((Self::$constant, $name)),*];

            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some($name),)*
                    _ => None,
                }
            }
        }
    };
}

chart! {
    AVAILABLE 1010 "Assets:PayPal:Available",
    HELD 1020 "Assets:PayPal:Held",
    RESERVE 1030 "Assets:PayPal:Reserve",
    DISPUTED 1040 "Assets:PayPal:Disputed",
    IN_TRANSIT 1090 "Assets:TransfersInTransit",
    TAX_WITHHELD 1210 "Assets:TaxWithheld",
    SUSPENSE 1999 "Assets:Suspense",
    CARD_FUNDING 2100 "Liabilities:CardFunding",
    OPENING 3000 "Equity:OpeningBalances",
    EXCHANGE 3200 "Equity:CurrencyExchange",
    SALES 4000 "Income:Sales",
    DONATIONS 4200 "Income:Donations",
    REFUNDS 4500 "Income:Refunds",
    CHARGEBACKS 4510 "Income:Chargebacks",
    OTHER_INCOME 4900 "Income:Other",
    FEES 6000 "Expenses:PayPalFees",
    DISPUTE_FEES 6010 "Expenses:DisputeFees",
    COMMISSIONS 6310 "Expenses:Commissions",
    OTHER_EXPENSES 6900 "Expenses:Other",
}
