//! Tables that keep within the page.
//!
//! One column, the flexible one, gets the room that the others leave. A cell too long for it ends
//! its line and the row goes on below, as in `df`. The last column wraps.

use std::io::{self, Write};

use anstyle::Style;

use super::console::{Console, HEADING};
use super::text::{PAGE_COLUMNS, columns, elide, printable};

const GAP: usize = 2;

/// The room that a long last column keeps when the flexible one competes for it.
const MIN_LAST_COLUMNS: usize = 22;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Align {
    Left,
    Right,
    /// Left, and the flexible column.
    Flexible,
}

#[derive(Clone, Default)]
pub(super) struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub fn styled(self, style: Style, on: bool) -> Self {
        if on { Self { style, ..self } } else { self }
    }
}

impl<T: ToString> From<T> for Cell {
    fn from(value: T) -> Self {
        Self { text: printable(&value.to_string()).into_owned(), style: Style::new() }
    }
}

pub(super) struct Table {
    header: Vec<Cell>,
    aligns: Vec<Align>,
    widths: Vec<usize>,
}

impl Table {
    /// Sizes the columns to `sample`. Rows printed later may be wider.
    pub fn new(header: &[(&str, Align)], sample: &[Vec<Cell>]) -> Self {
        let aligns: Vec<_> = header.iter().map(|column| column.1).collect();
        let header: Vec<_> =
            header.iter().map(|column| Cell::from(column.0).styled(HEADING, true)).collect();
        let widest = |at: usize, limit: usize| {
            let widths =
                sample.iter().filter_map(|row| row.get(at)).map(|cell| columns(&cell.text));
            widths.filter(|&width| width <= limit).fold(columns(&header[at].text), usize::max)
        };
        let mut widths: Vec<_> = (0..header.len()).map(|at| widest(at, PAGE_COLUMNS)).collect();
        if let Some(flexible) = aligns.iter().position(|&align| align == Align::Flexible) {
            let last = widths.len() - 1;
            let (last_width, others) = (widths[last].min(MIN_LAST_COLUMNS), &widths[..last]);
            let taken = others.iter().sum::<usize>() - widths[flexible] + last * GAP + last_width;
            widths[flexible] = widest(flexible, PAGE_COLUMNS.saturating_sub(taken));
        }
        Self { header, aligns, widths }
    }

    /// Prints a whole table.
    pub fn print(
        console: &mut Console<'_>,
        header: &[(&str, Align)],
        rows: &[Vec<Cell>],
    ) -> io::Result<()> {
        let table = Self::new(header, rows);
        table.print_header(console)?;
        rows.iter().try_for_each(|row| table.print_row(console, row))
    }

    /// The room for a flexible cell that has its line to itself.
    pub fn room_after(first_cell: &str) -> usize {
        PAGE_COLUMNS.saturating_sub(columns(first_cell).max(8) + GAP)
    }

    pub fn print_header(&self, console: &mut Console<'_>) -> io::Result<()> {
        self.print_row(console, &self.header)
    }

    pub fn print_row(&self, console: &mut Console<'_>, row: &[Cell]) -> io::Result<()> {
        let (mut cursor, mut start) = (0, 0);
        for (at, ((cell, &width), &align)) in
            row.iter().zip(&self.widths).zip(&self.aligns).enumerate()
        {
            let style = console.style(cell.style);
            let is_last = at + 1 == self.widths.len();
            let room = PAGE_COLUMNS.saturating_sub(start).max(1);
            let pieces = match is_last && align != Align::Right {
                true => textwrap::wrap(&cell.text, room.max(MIN_LAST_COLUMNS)),
                false => vec![elide(&cell.text, room * 2 / 3, room.max(width))],
            };
            for piece in pieces.iter().filter(|piece| !piece.is_empty()) {
                let length = columns(piece);
                let column = if align == Align::Right {
                    (start + width).saturating_sub(length)
                } else {
                    start
                };
                let column = column.min(PAGE_COLUMNS.saturating_sub(length));
                if cursor > 0 && cursor >= column {
                    console.blank_line()?;
                    cursor = 0;
                }
                write!(console.out, "{:1$}{style}{piece}{style:#}", "", column - cursor)?;
                cursor = column + length;
            }
            start += width + GAP;
            // The rest of the row must not stand beside an overlong name as if it were its end.
            if align == Align::Flexible && cursor + GAP > start && !is_last {
                console.blank_line()?;
                cursor = 0;
            }
        }
        console.blank_line()
    }
}
