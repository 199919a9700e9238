//! The models and rules against tables recorded from LLVM and clang.
#![cfg(test)]

mod advice;
mod occupancy;
mod targets;

use std::collections::HashMap;

struct Row(HashMap<String, String>);

impl Row {
    fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    fn number(&self, column: &str) -> u32 {
        self.text(column).parse().unwrap()
    }
}

fn table(name: &str) -> Vec<Row> {
    let path = format!("{}/../../tests/data/occupancy/{name}", env!("CARGO_MANIFEST_DIR"));
    let mut bytes = std::fs::read(path).unwrap();
    if name.ends_with(".zst") {
        bytes = zstd::decode_all(bytes.as_slice()).unwrap();
    }
    csv::Reader::from_reader(bytes.as_slice()).deserialize().map(|row| Row(row.unwrap())).collect()
}
