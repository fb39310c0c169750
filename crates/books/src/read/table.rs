//! From a file's bytes to the cells that we need, found by the names in its header.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;
use strum::EnumCount;

use super::ReadError;
use super::vocabulary::{self, Field};

/// How far down the header may be, below a title or notes.
const MAX_TITLE_LINES: usize = 100;
const MAX_HEADER_BYTES: usize = 64 * 1024;

/// For each [`Field`], its position in the file's rows.
type Positions = [Option<usize>; Field::COUNT];

/// The trimmed cells of every transaction row, in one buffer.
pub struct Table {
    /// The old Download History has a space after each comma of its header.
    pub is_old_layout: bool,
    positions: Positions,
    text: String,
    /// Where each cell starts in `text`, row by row, and then where the last one ends.
    bounds: Vec<u32>,
    lines: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    table: &'a Table,
    index: usize,
}

impl Table {
    pub fn read(bytes: &[u8]) -> Result<Self, ReadError> {
        if bytes.starts_with(b"PK\x03\x04") {
            return Err(ReadError::OtherFormat("a ZIP archive or a workbook"));
        }
        let mut text = decode(bytes);
        if !text.contains('\n') {
            text = text.replace('\r', "\n").into();
        }
        let Header { start, line, separator, positions } = find_header(&text)?;
        let body = &text.as_bytes()[start..];
        let mut reader = reader(body, separator);
        let mut table = Self {
            is_old_layout: false,
            positions,
            text: String::with_capacity(body.len()),
            bounds: vec![0],
            lines: Vec::new(),
        };
        let (mut header, mut row) = (StringRecord::new(), StringRecord::new());
        let mut next = |row: &mut StringRecord| {
            reader.read_record(row).expect("flexible CSV in decoded text always reads")
        };
        next(&mut header);
        table.is_old_layout = header.iter().skip(1).take(2).all(|name| name.starts_with(' '));
        while next(&mut row) {
            // The reader's position is that of any line ends that it skipped to reach the row.
            let position = row.position().expect("a row that was read has a position");
            let skipped =
                body[position.byte() as usize..].iter().take_while(|b| b"\r\n".contains(b));
            let line = line + position.line() - 1 + skipped.filter(|b| **b == b'\n').count() as u64;
            table.push(&header, &row, line).map_err(|problem| ReadError::Line { line, problem })?;
        }
        Ok(table)
    }

    fn push(&mut self, header: &StringRecord, row: &StringRecord, line: u64) -> Result<(), String> {
        let cell =
            |position: Option<usize>| position.and_then(|at| row.get(at)).unwrap_or("").trim();
        let field = |field: Field| cell(self.positions[field as usize]);
        // Empty rows, totals and notes have no date; joined files repeat the header.
        let date = field(Field::Date);
        let is_dated = date.starts_with(|c: char| c.is_ascii_digit());
        let is_note = !is_dated && field(Field::Type).is_empty() && field(Field::Id).is_empty();
        if is_note || !is_dated && vocabulary::column(date).is_some() {
            return Ok(());
        }
        if row.iter().skip(header.len()).any(|extra| !extra.trim().is_empty()) {
            return Err(format!(
                "the row has {} cells, and the header {}",
                row.len(),
                header.len()
            ));
        }
        // Some programs drop a row's last cells when they are empty. But a row with a net amount
        // and no place for its balance would pass for a memo, and its money would be lost.
        let lacks = |field: Field| self.positions[field as usize].is_some_and(|at| at >= row.len());
        let is_memo = || vocabulary::meaning(field(Field::Type), field(Field::Code)).is_memo();
        if [Field::Net, Field::Balance, Field::Impact].into_iter().any(lacks) && !is_memo() {
            return Err(format!("the row is cut short: {} of {} cells", row.len(), header.len()));
        }
        for position in self.positions {
            self.text.push_str(cell(position));
            self.bounds.push(self.text.len().try_into().map_err(|_| "the file is too large")?);
        }
        self.lines.push(line);
        Ok(())
    }

    pub fn has(&self, field: Field) -> bool {
        self.positions[field as usize].is_some()
    }

    /// Whether any row has something in this column.
    pub fn fills(&self, field: Field) -> bool {
        self.has(field) && self.records().any(|record| !record.cell(field).is_empty())
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    pub fn record(&self, index: usize) -> Record<'_> {
        Record { table: self, index }
    }

    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        (0..self.rows()).map(|index| self.record(index))
    }
}

impl<'a> Record<'a> {
    /// Empty if the file has no such column.
    pub fn cell(self, field: Field) -> &'a str {
        let at = self.index * Field::COUNT + field as usize;
        &self.table.text[self.table.bounds[at] as usize..self.table.bounds[at + 1] as usize]
    }

    pub fn has(self, field: Field) -> bool {
        self.table.has(field)
    }

    pub fn line(self) -> u64 {
        self.table.lines[self.index]
    }
}

fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // The detector is slow, and ASCII lines tell it nothing.
    for line in bytes.split_inclusive(|b| *b == b'\n').filter(|line| !line.is_ascii()).take(100) {
        detector.feed(line, false);
    }
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0
}

fn reader(bytes: &[u8], separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(bytes)
}

struct Header {
    start: usize,
    line: u64,
    separator: u8,
    positions: Positions,
}

fn find_header(text: &str) -> Result<Header, ReadError> {
    if text.trim().is_empty() {
        return Err(ReadError::Empty);
    }
    let mut closest = (0, "the date, type, currency and amount columns");
    let mut start = 0;
    for (line, content) in (1..).zip(text.split_inclusive('\n').take(MAX_TITLE_LINES)) {
        let bytes = &content.as_bytes()[..content.len().min(MAX_HEADER_BYTES)];
        for separator in *b",\t;|" {
            let Some(Ok(names)) = reader(bytes, separator).records().next() else { continue };
            if line == 1 && &names[0] == "RH" {
                return Err(ReadError::OtherFormat("a settlement report"));
            }
            let positions = positions(&names);
            let has = |field: Field| positions[field as usize].is_some();
            let needs = [
                (has(Field::Date), "a Date column"),
                (has(Field::Type) || has(Field::Code), "a Type or Description column"),
                (has(Field::Currency), "a Currency column"),
                (has(Field::Gross) || has(Field::Net), "a Gross, Net or Amount column"),
                (
                    [Field::Fee, Field::Net, Field::Balance].into_iter().any(has)
                        || names
                            .iter()
                            .filter_map(vocabulary::column)
                            .any(|column| column.is_amount),
                    "a Fee or Net column, without which Gross does not say what the balance gained",
                ),
                // A bank's statement has all of the above.
                (
                    has(Field::Zone) || has(Field::Id) || has(Field::Fee) && has(Field::Net),
                    PAYPALS_OWN,
                ),
            ];
            let met = needs.iter().filter(|(met, _)| *met).count();
            match needs.iter().find(|(met, _)| !met) {
                None => return Ok(Header { start, line, separator, positions }),
                Some((_, missing)) if met > closest.0.max(3) => closest = (met, missing),
                Some(_) => {}
            }
        }
        start += content.len();
    }
    Err(ReadError::NotAnExport(closest.1))
}

const PAYPALS_OWN: &str = "a Time Zone or Transaction ID column, or both Fee and Net";

/// A name can occur twice, and the first is taken.
fn positions(names: &StringRecord) -> Positions {
    let mut positions = Positions::default();
    let mut description = None;
    for (position, name) in names.iter().enumerate() {
        match vocabulary::column(name) {
            Some(column) if column.is_description => description.get_or_insert(position),
            Some(column) => positions[column.field as usize].get_or_insert(position),
            None => continue,
        };
    }
    let described =
        if positions[Field::Type as usize].is_none() { Field::Type } else { Field::Item };
    positions[described as usize] = positions[described as usize].or(description);
    positions
}
