//! Group commit: one thread takes whatever is queued, with no timer, and commits it together.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use foldhash::HashMap;
use tokio::sync::{mpsc, oneshot};

use crate::store::{Log, Pool};
use crate::tx::Memory;
use crate::{Result, StoreError, Tx, Wants};

const QUEUE: usize = 4096;
const MAX_BATCH: usize = 512;

type Queued = (Arc<Log>, Box<dyn Job>);

pub struct Writer {
    queue: mpsc::Sender<Queued>,
    /// Declared after `queue`, so that the thread has been told to stop before it is awaited.
    _thread: Joined,
}

/// Waits for the last commit, and for SQLite to fold its WAL into the main file.
struct Joined(Option<JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        if let Some(handle) = self.0.take().filter(|h| h.thread().id() != thread::current().id()) {
            let _ = handle.join();
        }
    }
}

impl Writer {
    pub fn start(pool: Pool) -> Result<Self> {
        let (queue, mut waiting) = mpsc::channel::<Queued>(QUEUE);
        let work = move || {
            let (mut queued, mut memories) = (Vec::new(), HashMap::<_, Memory>::default());
            while waiting.blocking_recv_many(&mut queued, MAX_BATCH) > 0 {
                while let Some((log, _)) = queued.first() {
                    let log = log.clone();
                    let of_tenant = queued.extract_if(.., |(other, _)| Arc::ptr_eq(other, &log));
                    let memory = memories.entry(log.tenant).or_default();
                    commit(&pool, &log, memory, of_tenant.map(|(_, job)| job).collect());
                }
            }
        };
        let thread = thread::Builder::new().name("writer".into()).spawn(work);
        let thread = thread.map_err(|error| StoreError::Internal(error.to_string()))?;
        Ok(Self { queue, _thread: Joined(Some(thread)) })
    }

    pub async fn submit<T, E>(
        &self,
        log: Arc<Log>,
        wants: impl Fn(&mut Wants) + Send + 'static,
        run: impl Fn(&mut Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let stopped = || StoreError::Internal("the writer has stopped".into());
        let (reply, answer) = oneshot::channel();
        let job = Box::new(Command { wants, run, output: None, reply });
        self.queue.send((log, job)).await.map_err(|_| stopped())?;
        answer.await.map_err(|_| stopped())?
    }
}

/// Why a transaction did not commit.
enum Abort {
    /// A command failed after changing something.
    Command,
    Store(StoreError),
}

impl From<StoreError> for Abort {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// One bad command must not fail its batch. A refusal changes nothing and needs no undoing;
/// anything worse undoes the batch, and then each command runs alone.
fn commit(pool: &Pool, log: &Log, memory: &mut Memory, mut jobs: Vec<Box<dyn Job>>) {
    let (mut started, mut written) = (false, false);
    let attempt = AssertUnwindSafe(|| {
        pool.write(log, memory, |tx| {
            started = true;
            tx.prefetch(|wants| jobs.iter().for_each(|job| job.want(wants)))?;
            jobs.iter_mut().try_for_each(|job| {
                let before = tx.changes;
                if job.run(tx) || tx.changes == before { Ok(()) } else { Err(Abort::Command) }
            })?;
            tx.flush()?;
            written = true;
            Ok(())
        })
    });
    let outcome = catch_unwind(attempt)
        .unwrap_or_else(|_| Err(StoreError::Internal("a command panicked".into()).into()));
    match outcome {
        // A commit that reports failure may still have happened, so it is never run again.
        Err(_) if started && !written && jobs.len() > 1 => {
            jobs.into_iter().for_each(|job| commit(pool, log, memory, vec![job]));
        }
        Err(Abort::Store(error)) => {
            jobs.into_iter().for_each(|job| job.answer(Some(error.clone())))
        }
        Ok(()) | Err(Abort::Command) => jobs.into_iter().for_each(|job| job.answer(None)),
    }
}

trait Job: Send {
    fn want(&self, wants: &mut Wants);
    /// Whether the command succeeded. Its output is kept until the commit is known.
    fn run(&mut self, tx: &mut Tx) -> bool;
    fn answer(self: Box<Self>, failure: Option<StoreError>);
}

struct Command<W, R, T, E> {
    wants: W,
    run: R,
    output: Option<Result<T, E>>,
    reply: oneshot::Sender<Result<T, E>>,
}

impl<W, R, T, E> Job for Command<W, R, T, E>
where
    W: Fn(&mut Wants) + Send,
    R: Fn(&mut Tx) -> Result<T, E> + Send,
    T: Send,
    E: From<StoreError> + Send,
{
    fn want(&self, wants: &mut Wants) {
        (self.wants)(wants);
    }

    fn run(&mut self, tx: &mut Tx) -> bool {
        self.output.insert((self.run)(tx)).is_ok()
    }

    fn answer(self: Box<Self>, failure: Option<StoreError>) {
        if let Some(output) = failure.map(|error| Err(error.into())).or(self.output) {
            // The caller may have hung up, which cancels nothing.
            let _ = self.reply.send(output);
        }
    }
}
