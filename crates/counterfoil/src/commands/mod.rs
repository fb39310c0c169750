//! What each command does. Most are one call of the engine, and its result as text.

pub mod books;
mod mandate;
mod owner;
mod review;
pub mod serve;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use tokio::runtime::{Builder, Runtime};

use crate::cli::{Cli, Command, Format, Listen, Report};
use crate::demo;
use crate::folder::Folder;
use crate::output::Output;

pub struct Context {
    pub folder: Folder,
    pub output: Output,
    pub runtime: Runtime,
}

pub fn run(Cli { data, json, command }: Cli) -> Result<ExitCode> {
    let is_given = data.is_some();
    let folder = Folder(data.unwrap_or("counterfoil-data".into()));
    let context = &Context { folder, output: Output { json }, runtime: runtime()? };
    match command {
        Command::Demo(Listen { listen }) => demo::run(context, &listen, is_given),
        Command::Init => owner::init(context),
        Command::Serve(Listen { listen }) => serve::run(context, &listen),
        Command::Import { files, dates } => books::import(context, &files, dates),
        Command::Export { format: Format::Hledger } => books::export(context),
        Command::Report { name: Report::Reconciliation } => books::reconciliation(context),
        Command::Audit => return owner::audit(context),
        Command::Mandate(command) => mandate::run(context.output, command),
        Command::Review(command) => return review::run(context, command),
        Command::Policy(command) => owner::policy(context, command),
        Command::Key(command) => owner::key(context, command),
        Command::Simulator { listen } => demo::simulator(context, &listen),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Leaves one core to the store's writer, which every request waits for.
fn runtime() -> Result<Runtime> {
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get() - 1).max(1);
    Ok(Builder::new_multi_thread().worker_threads(workers).enable_all().build()?)
}

/// Reads a file that a person wrote. Some editors begin one with a byte order mark.
fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| path.display().to_string())?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
}
