//! The commands and their flags. The comments here are the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use counterfoil_books::read::DateOrder;
use counterfoil_engine::Role;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8400";

/// A gateway between a business's AI agents and its PayPal account
#[derive(Parser)]
#[command(name = "counterfoil", version)]
pub struct Cli {
    /// The data folder, which holds settings, keys and the SQLite file [default: counterfoil-data]
    #[arg(long, global = true, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the whole product on a simulated PayPal, then keep serving
    Demo(Listen),
    /// Set up a data folder, and print the owner's key
    Init,
    /// Serve the API, and carry out actions at PayPal
    Serve(Listen),
    /// Book PayPal export files
    Import {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// How to read a date such as 03/04/2025, when the file does not settle it
        #[arg(long, value_name = "day-first|month-first")]
        dates: Option<DateOrder>,
    },
    /// Write the books to standard output
    Export {
        #[arg(long)]
        format: Format,
    },
    /// Report on the books
    Report { name: Report },
    /// Check the whole log and every journal
    Audit,
    /// Make a signing key, or sign a mandate
    #[command(subcommand)]
    Mandate(MandateCommand),
    /// List, approve or reject what waits for a person
    #[command(subcommand)]
    Review(ReviewCommand),
    /// Show or replace the policy for customer sessions
    #[command(subcommand)]
    Policy(PolicyCommand),
    /// Issue API keys
    #[command(subcommand)]
    Key(KeyCommand),
    /// Serve a simulated PayPal, to try `serve` without credentials
    Simulator {
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8401")]
        listen: String,
    },
}

#[derive(Args)]
pub struct Listen {
    /// The address to listen on; port 0 takes any free port
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_LISTEN)]
    pub listen: String,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Hledger,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Report {
    /// The books against PayPal's balance
    Reconciliation,
}

#[derive(Subcommand)]
pub enum MandateCommand {
    /// Write a new private key, and print its public JWK
    Keygen {
        #[arg(long, value_name = "KEY")]
        out: PathBuf,
    },
    /// Sign the terms in a JSON file
    Sign {
        terms: PathBuf,
        /// The file that `keygen` wrote
        #[arg(long)]
        key: PathBuf,
        /// The public URL of the one gateway that may honour the mandate
        #[arg(long, value_name = "URL")]
        gateway: String,
    },
}

#[derive(Subcommand)]
pub enum ReviewCommand {
    /// List reviews, oldest first
    List {
        /// open, approved, rejected, expired, resolved or all
        #[arg(long, default_value = "open")]
        state: String,
        /// Continue from a previous page
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Approve one action, which the guard then checks again
    Approve(Ruling),
    /// Reject one action, and free its hold
    Reject(Ruling),
}

#[derive(Args)]
pub struct Ruling {
    /// The review's id, such as rev_12
    pub id: String,
    /// Why, for the log
    #[arg(long)]
    pub note: Option<String>,
}

#[derive(Subcommand)]
pub enum PolicyCommand {
    /// Print the policy in force
    Show,
    /// Approve the policy in a TOML file
    Apply { file: PathBuf },
}

#[derive(Subcommand)]
pub enum KeyCommand {
    /// Print a new key
    Create {
        /// Who holds it
        #[arg(long)]
        name: String,
        #[arg(long, value_name = "admin|approver|backend|auditor")]
        role: Role,
    },
}
