//! The floor of the scan benchmark: inflates the version 3 zstd bundles of a library into one
//! reused buffer, and does nothing else.

use std::error::Error;
use std::io::Write;

use object::{Object, ObjectSection};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: inflate_only LIBRARY")?;
    let cache = object::ReadCache::new(std::fs::File::open(path)?);
    let library = object::File::parse(&cache)?;
    let mut rest = library.section_by_name(".hip_fatbin").ok_or("no .hip_fatbin")?.data()?;

    let mut decompressor = zstd::bulk::Decompressor::new()?;
    let mut buffer = Vec::new();
    let mut inflated_bytes = 0;
    while rest.starts_with(b"CCOB\x03\0\x01\0") {
        let size_at = |offset: usize| rest[offset..][..8].try_into().map(usize::from_le_bytes);
        let (bundle, after) = rest.split_at(size_at(8)?);
        buffer.clear();
        buffer.reserve(size_at(16)?);
        inflated_bytes += decompressor.decompress_to_buffer(&bundle[32..], &mut buffer)?;
        rest = &after[after.iter().take_while(|&&byte| byte == 0).count()..];
    }
    Ok(writeln!(std::io::stdout(), "{inflated_bytes}")?)
}
