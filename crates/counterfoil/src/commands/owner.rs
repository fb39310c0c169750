//! Setting up, keys, the policy and the audit.

use std::process::ExitCode;

use anyhow::{Context as _, Result};
use counterfoil_engine::{AuditReport, Caller, NewKey, NewPolicy};
use serde_json::json;

use super::{Context, read_text};
use crate::cli::{KeyCommand, PolicyCommand};
use crate::folder::IfNew;

pub fn init(Context { folder, output, runtime }: &Context) -> Result<()> {
    let key = runtime.block_on(folder.open(IfNew::Create)?.issue_owner_key())?;
    output.print(&json!({ "admin_key": key }), || {
        format!(
            "The owner's key, shown only this once:\n\n  {key}\n\nBack up {}: without its master.key \
             the log can be neither checked nor continued.\nPut your PayPal credentials in {}, then \
             run `counterfoil serve`.",
            folder.0.display(),
            folder.settings_file().display(),
        )
    })
}

pub fn key(context: &Context, KeyCommand::Create { name, role }: KeyCommand) -> Result<()> {
    let engine = context.folder.open(IfNew::Refuse)?;
    let issued =
        context.runtime.block_on(engine.issue_key(&Caller::operator(), NewKey { name, role }))?;
    context.output.print(&issued, || issued.key.clone())
}

pub fn policy(Context { folder, output, runtime }: &Context, command: PolicyCommand) -> Result<()> {
    let (engine, owner) = (folder.open(IfNew::Refuse)?, Caller::operator());
    match command {
        PolicyCommand::Show => {
            let policy = runtime.block_on(engine.policy(&owner))?;
            output.print(&policy, || policy.text.clone())
        }
        PolicyCommand::Apply { file } => {
            let approve = engine.approve_policy(&owner, NewPolicy { text: read_text(&file)? });
            let policy = runtime.block_on(approve).with_context(|| file.display().to_string())?;
            output.print(&policy, || format!("Policy version {} is in force.", policy.version))
        }
    }
}

pub fn audit(Context { folder, output, runtime }: &Context) -> Result<ExitCode> {
    let report = runtime.block_on(folder.open(IfNew::Refuse)?.audit(&Caller::operator()))?;
    let (text, code) = match &report {
        AuditReport::Sound { entries, cases, journals, erased, withheld, checkpoint, .. } => {
            let text = format!(
                "The log verifies: {entries} entries in {cases} cases, and {journals} journals.\n\
                 Erasable fields that are gone: {erased} erased, {withheld} withheld.\n\n{checkpoint}"
            );
            (text, ExitCode::SUCCESS)
        }
        AuditReport::Broken { seq, problem, .. } => {
            (format!("The log does not verify at entry {seq}: {problem}."), ExitCode::FAILURE)
        }
    };
    output.print(&report, || text)?;
    Ok(code)
}
