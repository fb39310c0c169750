//! Lists, paged by cursor.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Error, Result};

const MAX_LIMIT: u64 = 500;

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass this as `cursor` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The `next` of the previous page.
    pub cursor: Option<String>,
    /// 1 to 500; 100 by default.
    pub limit: Option<u64>,
}

impl PageQuery {
    /// The first `seq` wanted, and how many.
    pub(crate) fn read(&self) -> Result<(Option<u64>, u64)> {
        let from = self.cursor.as_deref().map(str::parse).transpose();
        match (from, self.limit.unwrap_or(100)) {
            (Ok(from), limit @ 1..=MAX_LIMIT) => Ok((from, limit)),
            (Ok(_), _) => {
                Err(Error::invalid("invalid_page", format!("limit must be 1 to {MAX_LIMIT}")))
            }
            (Err(_), _) => Err(Error::invalid("invalid_page", "cursor must be a page's `next`")),
        }
    }
}
