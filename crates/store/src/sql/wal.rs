//! Folding SQLite's write-ahead log into the main file, mostly off the writer's thread.
//!
//! Left to SQLite, the commit that fills the WAL copies and syncs all of it while every request
//! waits. Here a second connection copies the bulk. The WAL can only start over once nothing in it
//! is left to copy, so the writer still copies the few pages that it added in the meantime.

use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use rusqlite::Connection;
use rusqlite::hooks::Wal;

/// 64 MiB. The longer the WAL, the more rewrites of one page cost a single copy.
const FOLD_AT_PAGES: i32 = 8192;

pub struct Folding {
    path: PathBuf,
    copying: Option<JoinHandle<()>>,
    next_at_pages: i32,
}

impl Folding {
    pub fn new(path: PathBuf) -> Self {
        Self { path, copying: None, next_at_pages: FOLD_AT_PAGES }
    }

    /// The commit is already durable, so a failure here loses nothing, and is left to the next try.
    pub fn after_commit(&mut self, wal: &mut Wal, pages: i32) {
        if self.copying.take_if(|thread| thread.is_finished()).is_some() {
            let _ = wal.checkpoint();
            // A long read can keep the WAL from starting over. Trying at every commit won't help.
            self.next_at_pages = pages + FOLD_AT_PAGES / 8;
        } else if pages < FOLD_AT_PAGES {
            self.next_at_pages = FOLD_AT_PAGES;
        } else if pages >= self.next_at_pages && self.copying.is_none() {
            let path = self.path.clone();
            let copy = move || {
                let script = "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA wal_checkpoint(PASSIVE)";
                let _ = Connection::open(path).and_then(|other| other.execute_batch(script));
            };
            self.copying = thread::Builder::new().name("wal".into()).spawn(copy).ok();
        }
    }
}

impl Drop for Folding {
    fn drop(&mut self) {
        if let Some(thread) = self.copying.take() {
            let _ = thread.join();
        }
    }
}
