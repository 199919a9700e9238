//! Bounded decompression, and the memory that it goes into.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use memmap2::MmapMut;

use crate::problem::{Fault, ProblemKind};

/// For one compressed bundle or kpack entry. The largest real one inflates to 114 MB.
const MAX_INFLATED_BYTES: u64 = 4 << 30;

/// For a zip member or a pipe. The largest real member inflates to 459 MB.
const MAX_STREAM_BYTES: u64 = 16 << 30;

/// A longer stream goes to a temporary file, so that memory does not follow the library's size.
const MAX_STREAM_BYTES_IN_MEMORY: u64 = 64 << 20;

/// From this size on, a buffer asks for huge pages. It is the size of one on x86-64.
#[cfg(target_os = "linux")]
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Buffers that come back after use: faulting in fresh pages costs more than inflating does.
#[derive(Clone, Default)]
pub(crate) struct Buffers(Arc<Mutex<Vec<MmapMut>>>);

struct Lease {
    /// `None` only once it has gone home.
    buffer: Option<MmapMut>,
    bytes: usize,
    home: Buffers,
}

impl Buffers {
    /// A buffer that `fill` has written all `bytes` of. Pages that it does not touch cost nothing,
    /// so a header that overstates the size does no harm.
    fn filled(
        &self,
        bytes: u64,
        fill: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> Result<Bytes, Fault> {
        let no_memory =
            || Fault::new(ProblemKind::OverLimit, format!("no memory for {bytes} inflated bytes"));
        let bytes = usize::try_from(bytes).map_err(|_| no_memory())?;
        let spare = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut buffer = spare
            .filter(|spare| spare.len() > bytes)
            .or_else(|| allocate(bytes + 1))
            .ok_or_else(no_memory)?;
        // One byte more shows data that goes on, and lets a zip member reach the check of its CRC.
        let written = fill(&mut buffer[..=bytes]);
        let lease = Lease { buffer: Some(buffer), bytes, home: self.clone() };
        if written.map_err(cannot_inflate)? != bytes {
            return Err(Fault::damaged(format!(
                "the data does not inflate to the stated size of {bytes} bytes"
            )));
        }
        Ok(Bytes::from_owner(lease))
    }
}

fn allocate(bytes: usize) -> Option<MmapMut> {
    // With room to spare, so that a run of growing bundles does not fault in a new buffer for each.
    let buffer = MmapMut::map_anon(bytes.checked_next_power_of_two()?).ok()?;
    #[cfg(target_os = "linux")]
    if bytes >= HUGE_PAGE_BYTES {
        // Only a hint, which a kernel may refuse.
        let _ = buffer.advise(memmap2::Advice::HugePage);
    }
    Some(buffer)
}

impl AsRef<[u8]> for Lease {
    fn as_ref(&self) -> &[u8] {
        self.buffer.as_ref().map_or(&[], |buffer| &buffer[..self.bytes])
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.home.0.lock().unwrap_or_else(PoisonError::into_inner).extend(self.buffer.take());
    }
}

/// Reads until `stream` ends or `buffer` is full.
fn read_into(mut stream: impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while let read @ 1.. = stream.read(&mut buffer[filled..])? {
        filled += read;
    }
    Ok(filled)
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
        buffers.filled(self.inflated_bytes, |buffer| match self.method {
            Method::Zlib => read_into(flate2::bufread::ZlibDecoder::new(data), buffer),
            Method::Zstd => zstd::bulk::decompress_to_buffer(data, buffer),
        })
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
    if bytes > MAX_STREAM_BYTES_IN_MEMORY {
        return spill(stream.take(bytes + 1), cannot_inflate);
    }
    buffers.filled(bytes, |buffer| read_into(stream, buffer))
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
    crate::mapped::map(&file, "a temporary file")
}
