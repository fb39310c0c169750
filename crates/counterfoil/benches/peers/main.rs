//! Counterfoil beside its peers, in interleaved rounds. `scripts/bench` runs this.
//!
//! Arguments choose what to run: `decisions`, `import`, or by default both.

mod decisions;
#[path = "../../tests/counterfoil/download.rs"]
mod download;
mod import;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/counterfoil/process.rs"]
mod process;

use std::io::Write;
use std::process::Command;
use std::time::Instant;

const ROUNDS: usize = 3;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let wants = |name| chosen.is_empty() || chosen.iter().any(|arg| arg == name);
    // Not the system's temporary folder, which may be memory, where a sync costs nothing.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    println!("disk sync: {} µs", sync_us(&scratch.path().join("sync")));
    if wants("decisions") {
        decisions::run(scratch.path()).await;
    }
    if wants("import") {
        import::run(scratch.path());
    }
}

fn sync_us(path: &std::path::Path) -> u64 {
    let mut file = std::fs::File::create(path).unwrap();
    median((0..200).map(|_| {
        file.write_all(&[1; 4096]).unwrap();
        let started = Instant::now();
        file.sync_data().unwrap();
        started.elapsed().as_micros() as u64
    }))
}

fn median(samples: impl Iterator<Item = u64>) -> u64 {
    let mut sorted: Vec<_> = samples.collect();
    sorted.sort_unstable();
    sorted[sorted.len() / 2]
}

/// `a / b` to two decimal places.
fn ratio(a: u64, b: u64) -> String {
    format!("{}.{:02}", a / b, a * 100 / b % 100)
}

fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn beside_this_file(name: &str) -> String {
    format!("{}/benches/peers/{name}", env!("CARGO_MANIFEST_DIR"))
}
