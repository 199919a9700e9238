//! Bounded decompression, and the memory that it goes into.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use crate::problem::{Fault, ProblemKind};

/// For one compressed bundle or kpack entry. The largest real one inflates to 114 MB.
const MAX_INFLATED_BYTES: u64 = 4 << 30;

/// For a zip member or a pipe. The largest real member inflates to 459 MB.
const MAX_STREAM_BYTES: u64 = 16 << 30;

/// A longer stream goes to a temporary file, so that memory does not follow the library's size.
const MAX_STREAM_BYTES_IN_MEMORY: u64 = 64 << 20;

/// Buffers that come back after use: faulting in fresh pages costs more than inflating does.
#[derive(Clone, Default)]
pub(crate) struct Buffers(Arc<Mutex<Vec<Vec<u8>>>>);

struct Lease {
    buffer: Vec<u8>,
    home: Buffers,
}

impl Buffers {
    fn lease(&self, bytes: u64) -> Result<Lease, Fault> {
        let mut buffer =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        buffer.clear();
        buffer.try_reserve_exact(usize::try_from(bytes).unwrap_or(usize::MAX)).map_err(|_| {
            Fault::new(ProblemKind::OverLimit, format!("no memory for {bytes} inflated bytes"))
        })?;
        Ok(Lease { buffer, home: self.clone() })
    }
}

impl AsRef<[u8]> for Lease {
    fn as_ref(&self) -> &[u8] {
        &self.buffer
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let buffer = std::mem::take(&mut self.buffer);
        self.home.0.lock().unwrap_or_else(PoisonError::into_inner).push(buffer);
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Method {
    Zlib,
    Zstd,
}

/// How some bytes were compressed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Compressed {
    method: Method,
    inflated_bytes: u64,
}

impl Compressed {
    pub fn new(method: Method, inflated_bytes: u64) -> Result<Self, Fault> {
        check_limit(inflated_bytes, MAX_INFLATED_BYTES).map(|()| Self { method, inflated_bytes })
    }

    pub fn inflate(self, data: &[u8], buffers: &Buffers) -> Result<Bytes, Fault> {
        let expected = self.inflated_bytes;
        let wrong_size = || {
            Fault::damaged(format!(
                "the data does not inflate to the stated size of {expected} bytes"
            ))
        };
        if let Method::Zstd = self.method
            && let Ok(Some(in_frame)) = zstd::zstd_safe::get_frame_content_size(data)
            && in_frame != expected
        {
            return Err(wrong_size());
        }
        let mut lease = buffers.lease(expected)?;
        let buffer = &mut lease.buffer;
        let inflated = match self.method {
            Method::Zlib => {
                flate2::bufread::ZlibDecoder::new(data).take(expected + 1).read_to_end(buffer)
            }
            Method::Zstd => zstd::bulk::Decompressor::new()
                .and_then(|mut decompressor| decompressor.decompress_to_buffer(data, buffer)),
        };
        if inflated.map_err(cannot_inflate)? as u64 != expected {
            return Err(wrong_size());
        }
        Ok(Bytes::from_owner(lease))
    }

    /// The length of the compressed stream at the start of `data`, where no header states it.
    pub fn stream_bytes(self, data: &[u8]) -> Result<u64, Fault> {
        match self.method {
            Method::Zlib => {
                let mut decoder = flate2::bufread::ZlibDecoder::new(data);
                let mut bounded = decoder.by_ref().take(self.inflated_bytes + 1);
                io::copy(&mut bounded, &mut io::sink()).map_err(cannot_inflate)?;
                Ok(decoder.total_in())
            }
            Method::Zstd => match zstd::zstd_safe::find_frame_compressed_size(data) {
                Ok(bytes) => Ok(bytes as u64),
                Err(code) => Err(cannot_inflate(zstd::zstd_safe::get_error_name(code))),
            },
        }
    }
}

pub(super) fn cannot_inflate(error: impl std::fmt::Display) -> Fault {
    Fault::damaged(format!("the compressed data cannot be inflated: {error}"))
}

fn check_limit(bytes: u64, limit: u64) -> Result<(), Fault> {
    if bytes <= limit {
        return Ok(());
    }
    let reason =
        format!("the inflated size of {bytes} bytes is over the limit of {} GiB", limit >> 30);
    Err(Fault::new(ProblemKind::OverLimit, reason))
}

/// Reads a zip member that claims to have `bytes`.
pub(super) fn read_member(
    stream: impl Read,
    bytes: u64,
    buffers: &Buffers,
) -> Result<Bytes, Fault> {
    check_limit(bytes, MAX_STREAM_BYTES)?;
    // One byte more, so that the reader comes to its end and checks the CRC.
    let mut stream = stream.take(bytes + 1);
    if bytes > MAX_STREAM_BYTES_IN_MEMORY {
        return spill(stream, cannot_inflate);
    }
    let mut lease = buffers.lease(bytes)?;
    stream.read_to_end(&mut lease.buffer).map_err(cannot_inflate)?;
    Ok(Bytes::from_owner(lease))
}

/// Reads a pipe to its end.
pub(crate) fn read_stream(mut stream: impl Read) -> Result<Bytes, Fault> {
    let mut start = Vec::new();
    if (stream.by_ref().take(MAX_STREAM_BYTES_IN_MEMORY).read_to_end(&mut start)? as u64)
        < MAX_STREAM_BYTES_IN_MEMORY
    {
        return Ok(start.into());
    }
    let bytes = spill(start.as_slice().chain(stream).take(MAX_STREAM_BYTES + 1), Fault::from)?;
    check_limit(bytes.len() as u64, MAX_STREAM_BYTES).map(|()| bytes)
}

/// Copies `stream` to a temporary file without a name, which no interruption can leave behind.
fn spill(mut stream: impl Read, read_fault: fn(io::Error) -> Fault) -> Result<Bytes, Fault> {
    let write_fault = |error: io::Error| {
        Fault::from(error).within(format!("a temporary file in {}", std::env::temp_dir().display()))
    };
    let mut file = tempfile::tempfile().map_err(write_fault)?;
    let mut chunk = Vec::new();
    while stream.by_ref().take(1 << 20).read_to_end(&mut chunk).map_err(read_fault)? > 0 {
        file.write_all(&chunk).map_err(write_fault)?;
        chunk.clear();
    }
    map(&file)
}

#[expect(unsafe_code, reason = "mapping leaves the unread gigabytes of a library on the disk")]
pub(crate) fn map(file: &File) -> Result<Bytes, Fault> {
    // SAFETY: the map is read-only and every read of it is bounds-checked. As with a linker, the
    // file must not be changed while it is being read.
    Ok(Bytes::from_owner(unsafe { memmap2::Mmap::map(file) }?))
}
