//! Results on standard output, for people or for scripts.

use std::io::{self, Write};

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};
use serde::Serialize;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// One line of JSON, or the text.
    pub fn print(
        self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        let line = if self.json { serde_json::to_string(value)? } else { text() };
        Ok(writeln!(io::stdout(), "{}", line.trim_end())?)
    }
}

/// A table whose `amounts` columns are aligned right. No cell can send the terminal a control code.
pub fn table<const N: usize>(
    header: [&str; N],
    amounts: std::ops::Range<usize>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| cell.replace(char::is_control, " "))));
    for column in table.column_iter_mut().take(amounts.end).skip(amounts.start) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}
