//! Our options, which may stand anywhere among clang's.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use gfxlens_rewrite::instrument::{Request, Requests};

use crate::{Stop, pipes, words};

const PREFIX: &str = "--amdgpu-tools-";

/// Response files that name each other end here.
const MAX_RESPONSE_DEPTH: usize = 16;

/// The value of an option: decimal, hexadecimal or octal as in C. Nothing at all is 0.
pub fn register_count(text: &str) -> Option<u32> {
    if text.is_empty() { Some(0) } else { gfxlens_asm::integer(text)?.try_into().ok() }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Options {
    pub request: Request,
    pub keeps_occupancy: bool,
}

impl Options {
    /// Says whether `arg` was one of ours.
    pub fn take(&mut self, arg: &OsStr) -> Result<bool, Stop> {
        let Some((text, option)) =
            arg.to_str().and_then(|text| Some((text, text.strip_prefix(PREFIX)?)))
        else {
            return Ok(false);
        };
        let count = |value: &str| {
            register_count(value)
                .ok_or_else(|| Stop::Error(format!("invalid integral value '{value}' in '{text}'")))
        };
        match option.split_once('=') {
            Some(("num-reserved-vgpr", value)) => self.request.vgprs = count(value)?,
            Some(("num-reserved-sgpr", value)) => self.request.sgprs = count(value)?,
            None if option == "insert-nops" => self.request.nops = true,
            None if option == "keep-occupancy" => self.keeps_occupancy = true,
            _ => {
                let known =
                    "insert-nops, num-reserved-vgpr=N, num-reserved-sgpr=N or keep-occupancy";
                return Err(Stop::Error(format!(
                    "unknown argument '{text}'; {PREFIX} goes on with {known}"
                )));
            }
        }
        Ok(true)
    }

    /// What [`Self::take`] reads back.
    pub fn spell(self) -> String {
        let Request { nops, vgprs, sgprs, .. } = self.request;
        let flags = [(nops, "insert-nops"), (self.keeps_occupancy, "keep-occupancy")]
            .into_iter()
            .filter(|flag| flag.0);
        flags.fold(
            format!("{PREFIX}num-reserved-vgpr={vgprs} {PREFIX}num-reserved-sgpr={sgprs}"),
            |text, (_, flag)| format!("{text} {PREFIX}{flag}"),
        )
    }

    /// With no attributes yet.
    pub fn requests(self) -> Requests {
        Requests {
            options: self.request,
            keeps_occupancy: self.keeps_occupancy,
            ..Requests::default()
        }
    }
}

pub(crate) struct Invocation {
    pub options: Options,
    pub clang: OsString,
    /// Without our options.
    pub args: Vec<OsString>,
    /// The same with every response file opened.
    pub expanded: Vec<OsString>,
}

impl Invocation {
    pub fn parse(given: &[OsString]) -> Result<Self, Stop> {
        let (mut options, mut args, mut expanded) = (Options::default(), Vec::new(), Vec::new());
        for arg in given {
            let (mut inside, mut has_ours) = (Vec::new(), false);
            for word in expand(arg, 0) {
                match options.take(&word)? {
                    true => has_ours = true,
                    false => inside.push(word),
                }
            }
            // Clang can read any other response file itself.
            let is_drained = response_file(arg).is_some_and(|path| pipes::is_pipe(&path));
            args.extend(if has_ours || is_drained { inside.clone() } else { vec![arg.clone()] });
            expanded.extend(inside);
        }
        if args.first().is_none_or(|first| first.as_encoded_bytes().starts_with(b"-")) {
            return Err(Stop::Error(
                "the compiler is missing: gfxlens cc [OPTIONS] clang ARGS...".into(),
            ));
        }
        Ok(Self {
            options,
            clang: args.remove(0),
            args,
            expanded: expanded.into_iter().skip(1).collect(),
        })
    }

    /// The last value of one of the driver's options, be it separate or joined.
    pub fn value(&self, option: &str) -> Option<OsString> {
        let (mut found, mut args) = (None, self.expanded.iter().take_while(|&arg| arg != "--"));
        while let Some(arg) = args.next() {
            match arg.as_encoded_bytes().strip_prefix(option.as_bytes()) {
                Some([]) => found = args.next().cloned(),
                Some([b'=', value @ ..] | value) => found = Some(words::os_string(value.into())),
                None if arg == "-Xclang" => drop(args.next()),
                None => {}
            }
        }
        found
    }
}

fn response_file(arg: &OsStr) -> Option<PathBuf> {
    Some(words::os_string(arg.as_encoded_bytes().strip_prefix(b"@")?.into()).into())
}

/// As with clang, an `@name` that is no file stays as it is.
pub(crate) fn expand(arg: &OsStr, depth: usize) -> Vec<OsString> {
    let path = response_file(arg).filter(|_| depth < MAX_RESPONSE_DEPTH);
    let Some(bytes) = path.and_then(|path| std::fs::read(path).ok()) else {
        return vec![arg.into()];
    };
    // Paths need not be UTF-8, so the text is decoded only if it has a byte order mark.
    let has_mark =
        [&b"\xef\xbb\xbf"[..], b"\xff\xfe", b"\xfe\xff"].iter().any(|mark| bytes.starts_with(mark));
    let decoded = gfxlens_object::text(&bytes);
    let mut text = if has_mark { decoded.as_bytes() } else { &bytes };
    let lines = std::iter::from_fn(|| (!text.is_empty()).then(|| words::take_line(&mut text)));
    lines.flatten().flat_map(|word| expand(&word, depth + 1)).collect()
}
