//! The log's formats, against their definitions and against published answers.

mod format;
mod vectors;
