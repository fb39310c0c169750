//! The data folder: settings, the master key and the SQLite file.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use counterfoil_engine::{Clock, Engine, MasterKey, Options};
use counterfoil_store::Location;
use hex::FromHex;

use crate::cli::DEFAULT_LISTEN;
use crate::settings::{self, Settings};

const MASTER_KEY: &str = "master.key";
const SQLITE: &str = "counterfoil.db";

pub struct Folder(pub PathBuf);

/// What to do when the folder or its database is new.
#[derive(Clone, Copy, PartialEq)]
pub enum IfNew {
    Create,
    Refuse,
}

impl Folder {
    pub fn settings_file(&self) -> PathBuf {
        self.0.join("counterfoil.toml")
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::load(&self.settings_file())
    }

    pub fn is_set_up(&self) -> bool {
        self.0.join(MASTER_KEY).exists()
    }

    pub fn open(&self, if_new: IfNew) -> Result<Engine> {
        self.open_with(self.settings()?, if_new, &format!("http://{DEFAULT_LISTEN}"))
    }

    /// `own_url` serves as the public URL when the settings give none.
    pub fn open_with(&self, settings: Settings, if_new: IfNew, own_url: &str) -> Result<Engine> {
        let (paypal, sqlite) = (settings.paypal()?, self.0.join(SQLITE));
        // In this order, since another process may be creating the key and then the database.
        match (sqlite.exists(), self.is_set_up(), if_new) {
            (_, true, _) => {}
            (true, false, _) => {
                bail!("{} has a database but no {MASTER_KEY}; restore that file", self.0.display())
            }
            (false, false, IfNew::Refuse) => {
                bail!(
                    "{} is not a data folder; run `counterfoil init`, or pass --data",
                    self.0.display()
                )
            }
            (false, false, IfNew::Create) => {
                self.create().with_context(|| self.0.display().to_string())?
            }
        }
        let location = match settings.database_url {
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Location::Postgres(url)
            }
            Some(_) => bail!("database_url must start with postgres://"),
            None => {
                // SQLite would make the file readable by everyone.
                if !sqlite.exists() {
                    write_private(&sqlite, "")?;
                }
                Location::Sqlite(sqlite)
            }
        };
        let public_url = settings.public_url.unwrap_or(own_url.into());
        let (master_key, clock, create) =
            (self.master_key()?, Clock::default(), if_new == IfNew::Create);
        Ok(Engine::open(Options { location, master_key, public_url, paypal, clock, create })?)
    }

    fn create(&self) -> Result<()> {
        fs::create_dir_all(&self.0)?;
        write_private(&self.settings_file(), settings::TEMPLATE)?;
        write_private(&self.0.join(MASTER_KEY), &(hex::encode(rand::random::<[u8; 32]>()) + "\n"))?;
        Ok(())
    }

    fn master_key(&self) -> Result<MasterKey> {
        let file = self.0.join(MASTER_KEY);
        let text = fs::read_to_string(&file).with_context(|| file.display().to_string())?;
        let secret = FromHex::from_hex(text.trim()).ok();
        Ok(MasterKey::new(
            secret.with_context(|| format!("{} is not 64 hex digits", file.display()))?,
        ))
    }
}

/// Creates a file that only its owner can read, whole and durably or not at all.
///
/// Returns `false`, and changes nothing, if the file exists.
pub fn write_private(path: &Path, text: &str) -> Result<bool> {
    let write = || {
        let folder =
            path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Err(failed) if failed.error.kind() == std::io::ErrorKind::AlreadyExists => {
                return Ok(false);
            }
            other => other?,
        };
        if cfg!(unix) {
            fs::File::open(folder)?.sync_all()?;
        }
        std::io::Result::Ok(true)
    };
    write().with_context(|| path.display().to_string())
}
