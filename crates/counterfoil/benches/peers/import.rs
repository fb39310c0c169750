//! Importing an Activity Download into stored, logged books, against hledger only reading it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::download::download;
use crate::process::BINARY;
use crate::{ROUNDS, beside_this_file, median, ratio, stdout_of};

const ROWS: usize = 100_000;

pub fn run(scratch: &Path) {
    let (text, closing) = download(rand::random(), ROWS);
    let file = scratch.join("download.csv").display().to_string();
    fs::write(&file, &text).unwrap();
    let rules = beside_this_file("paypal.rules");

    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let data = scratch.join(format!("books-{round}")).display().to_string();
        let balance = ["hledger", "-f", &file, "--rules-file", &rules, "balance", "Assets"];
        theirs.push(measure(scratch, &balance, &closing));
        ours.push(measure(
            scratch,
            &[BINARY, "import", "--json", "--data", &data, &file],
            &closing,
        ));
    }

    let time_ms = |rounds: &[(u64, u64)]| median(rounds.iter().map(|round| round.0));
    println!("\nimport: {ROWS} rows, {} MB, median of {ROUNDS} rounds", text.len() / 1_000_000);
    for (name, rounds) in [("hledger", &theirs), ("Counterfoil, SQLite", &ours)] {
        let (time, speed) = (time_ms(rounds), ratio(time_ms(&theirs), time_ms(rounds)));
        let peak_mb = median(rounds.iter().map(|round| round.1)) * 1024 / 1_000_000;
        println!("{name:<24} {time:>6} ms  {speed} x hledger  peak {peak_mb} MB");
    }
}

/// Milliseconds and peak KiB of a command, which must arrive at the file's closing balance.
fn measure(scratch: &Path, command: &[&str], closing: &str) -> (u64, u64) {
    let (peak, started) = (scratch.join("peak"), Instant::now());
    let output = stdout_of(Command::new("time").args(["-f", "%M", "-o"]).arg(&peak).args(command));
    let elapsed_ms = started.elapsed().as_millis() as u64;
    assert!(
        output.replace(',', "").contains(closing),
        "{command:?} did not reach {closing}: {output}"
    );
    (elapsed_ms, fs::read_to_string(peak).unwrap().trim().parse().unwrap())
}
