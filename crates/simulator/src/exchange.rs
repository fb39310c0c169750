//! The record of one API call.

use std::collections::BTreeMap;

use crate::api::Call;
use crate::fault::Fault;

/// After [`Fault::LostReply`], `status` and `reply_body` are the reply that never arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exchange {
    /// `None` when the method and path match no route.
    pub call: Option<Call>,
    pub method: String,
    pub path: String,
    /// As sent, without the `?`.
    pub query: String,
    /// Names are in lower case.
    pub request_headers: BTreeMap<String, String>,
    pub request_body: String,
    pub status: u16,
    pub reply_body: String,
    pub fault: Option<Fault>,
}

impl Exchange {
    /// A request header, by its name in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.request_headers.get(&name.to_ascii_lowercase()).map(String::as_str)
    }
}
