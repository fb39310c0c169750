//! Importing, exporting and reporting.

use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use counterfoil_books::read::{DateOrder, MAX_FILE_BYTES};
use counterfoil_engine::{Caller, ExportFile, ImportReport, Reconciliation};
use serde_json::json;

use super::Context;
use crate::folder::IfNew;
use crate::output::table;

/// Every file is read first, so one that is refused leaves the books as they were.
pub fn import(context: &Context, paths: &[PathBuf], dates: Option<DateOrder>) -> Result<()> {
    let engine = context.folder.open(IfNew::Create)?;
    let files =
        paths.iter().map(|path| read(path, dates).with_context(|| path.display().to_string()));
    let files = files.collect::<Result<Vec<_>>>()?;
    let reports = files.iter().map(|file| engine.import(&Caller::operator(), file));
    let reports = reports.collect::<Result<Vec<_>, _>>()?;

    let text = || reports.iter().map(import_text).collect::<Vec<_>>().join("\n\n");
    if let [report] = &reports[..] {
        return context.output.print(report, text);
    }
    let sum = |count: fn(&ImportReport) -> usize| reports.iter().map(count).sum::<usize>();
    let all = json!({
        "rows": sum(|report| report.rows),
        "booked": sum(|report| report.booked),
        "duplicates": sum(|report| report.duplicates),
        "memos": sum(|report| report.memos),
        "files": reports,
    });
    context.output.print(&all, text)
}

fn read(path: &Path, dates: Option<DateOrder>) -> Result<ExportFile> {
    let check = |size: u64| {
        ensure!(
            size <= MAX_FILE_BYTES,
            "the file is over the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        );
        Ok(size)
    };
    let file = File::open(path)?;
    let mut bytes = Vec::with_capacity(check(file.metadata()?.len())? as usize);
    // A pipe has no size until it is read.
    check(file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(ExportFile::read(&path.file_name().unwrap_or_default().to_string_lossy(), bytes, dates)?)
}

fn import_text(report: &ImportReport) -> String {
    let ImportReport { file, rows, booked, duplicates, memos, .. } = report;
    let counts = format!(
        "{file}: {rows} rows: {booked} booked, {duplicates} already in the books, {memos} memos"
    );
    let (Some(first), Some(last)) = (&report.first_date, &report.last_date) else { return counts };
    let rows = report.balances.iter().map(|(currency, closing)| {
        [currency, &report.opening[currency], &report.fees[currency], closing].map(String::clone)
    });
    format!(
        "{counts}\n{first} to {last}\n{}",
        table(["Currency", "Opening", "Fees", "Closing"], 1..4, rows)
    )
}

pub fn export(context: &Context) -> Result<()> {
    let out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    Ok(context.folder.open(IfNew::Refuse)?.export_hledger(&Caller::operator(), out)?)
}

pub fn reconciliation(Context { folder, output, runtime }: &Context) -> Result<()> {
    let report =
        runtime.block_on(folder.open(IfNew::Refuse)?.reconciliation(&Caller::operator()))?;
    output.print(&report, || reconciliation_text(&report))
}

pub fn reconciliation_text(Reconciliation { ok, currencies, warning }: &Reconciliation) -> String {
    let warning = warning.as_deref().unwrap_or_default();
    if currencies.is_empty() {
        return format!("The books are empty.\n{warning}");
    }
    let rows = currencies.iter().map(|tie| {
        let [paypal, difference, as_of] =
            [&tie.paypal, &tie.difference, &tie.as_of].map(|cell| cell.as_deref().unwrap_or("-"));
        [
            &tie.currency,
            &tie.opening,
            &tie.movements,
            &tie.books,
            paypal,
            difference,
            &tie.later,
            &tie.suspense,
            as_of,
        ]
        .map(str::to_owned)
    });
    let header = [
        "Currency",
        "Opening",
        "Movements",
        "Books",
        "PayPal",
        "Difference",
        "Later",
        "Suspense",
        "As of",
    ];
    let finding = if *ok {
        "The books tie to PayPal to the cent."
    } else {
        "The books are not tied to PayPal. Import a download of all transactions, with its Balance \
         column, for each period that is missing."
    };
    format!("{}\n{finding}\n{warning}", table(header, 1..8, rows)).trim_end().into()
}
