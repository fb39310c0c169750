//! Money, policies, mandates and the decision, through the crate's public interface.

mod decide;
mod generator;
mod mandate;
mod model;
mod money;
mod policy;
