//! A code object as a listing that assembles to the same code, descriptors and metadata.

mod pieces;
mod writer;

use std::convert::Infallible;

use foldhash::{HashMap, HashSet};
use gfxlens_isa::Reader;
use gfxlens_object::{Body, Code, Image, Kernel, MachineCode};
use gfxlens_target::{TargetId, WaveSize};

use crate::functions;
use crate::notice::{Notice, NoticeKind};
use crate::read::Input;
use crate::scan::{ModuleScan, ScanOptions, ScanSummary, scan_modules};
use writer::{Header, Written};

/// A listing, and where it falls short of its code object.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Assembly {
    /// `None` if there is no one code object to print, or it cannot be written as a listing.
    pub text: Option<String>,
    /// Each reason why the listing would not work like the code object is among its failures.
    pub summary: ScanSummary,
}

/// The one code object or listing that is to be printed.
struct Chosen {
    code: Code,
    target: Option<TargetId>,
    version: Option<u32>,
    kernels: Vec<Kernel>,
    /// The symbols of the kernels that patterns select. `None` stands for the whole.
    selection: Option<HashSet<String>>,
}

/// Prints the code object of `inputs` as a listing, with its descriptors and metadata. Patterns narrow it
/// to some kernels and what those call. An input that is a listing is returned whole, as it is.
///
/// The options must leave one code object, since a listing has one target.
pub fn assembly(inputs: &[Input], options: &ScanOptions) -> Assembly {
    let choose = |module: &mut ModuleScan<'_>, kernels: Vec<Kernel>| {
        let is_selected = |kernel: &&Kernel| module.record_with((*kernel).clone(), false).is_some();
        let selected: HashSet<String> =
            kernels.iter().filter(is_selected).map(|kernel| kernel.function().into()).collect();
        let selection = module.has_patterns().then_some(selected);
        selection.as_ref().is_none_or(|selected| !selected.is_empty()).then(|| Chosen {
            code: module.code.clone(),
            target: module.target_id,
            version: module.version,
            kernels,
            selection,
        })
    };
    let (mut summary, mut first, mut count) = (ScanSummary::default(), None, 0);
    let Ok(()) = scan_modules(inputs, options, &mut summary, choose, |chosen| {
        count += usize::from(chosen.is_some());
        first = first.take().or(chosen);
        Ok::<(), Infallible>(())
    });
    let Some(chosen) = first else { return Assembly { text: None, summary } };
    // A code object of functions alone is an answer too.
    summary.kernels_selected = summary.kernels_selected.max(1);
    let written = match count {
        1 => write(&chosen),
        _ => Err(format!(
            "it is one of {count} code objects, and a listing holds one. Choose with --gpu and -k, or \
             write them to files with extract"
        )),
    };
    let (text, shortfalls) = match written {
        Ok(Written { text, shortfalls }) => (Some(text), shortfalls),
        Err(reason) => (None, vec![(NoticeKind::Unsupported, reason)]),
    };
    for (kind, reason) in shortfalls {
        summary.notices.push(Notice::new(&chosen.code.place, kind, reason));
    }
    Assembly { text, summary }
}

fn write(chosen: &Chosen) -> Result<Written, String> {
    let bytes = match &chosen.code.body {
        Body::Elf(bytes) => bytes,
        Body::Listing(listing) => {
            return Ok(Written {
                text: gfxlens_object::text(listing.bytes()).into(),
                shortfalls: Vec::new(),
            });
        }
    };
    let target = chosen.target.ok_or("the instructions of its GPU are not known")?;
    let version = chosen.version.filter(|&version| version > 2).ok_or(
        "it is a code object of version 2, which LLVM no longer assembles; the text format shows its code",
    )?;
    let reason = |fault: gfxlens_object::Fault| fault.reason;
    let image = Image::parse(bytes).map_err(reason)?;
    let sections = image.code_sections().map_err(reason)?;
    if sections.is_empty() {
        return Err(
            "no section header says where its code is; the text format shows its kernels".into()
        );
    }
    let wave_sizes = wave_sizes(chosen, target).map_err(reason)?;
    let mut pieces = pieces::cut(&sections, target.gpu(), &wave_sizes)?;
    pieces::select(&mut pieces, chosen.selection.as_ref());

    let mut note = image.note().map_err(reason)?;
    if let Some((note, selection)) = note.as_mut().zip(chosen.selection.as_ref()) {
        note.retain_kernels(|symbol| selection.contains(symbol));
    }
    let machine_code = MachineCode::parse(bytes).map_err(reason)?;
    let mut is_linked = true;
    for function in sections.iter().filter_map(|section| section.functions.first()) {
        let name = String::from_utf8_lossy(function.name);
        is_linked &= machine_code.relocations(&name).map_err(reason)?.is_empty();
    }
    let header = Header {
        origin: chosen.code.place.to_string(),
        target,
        version,
        is_linked,
        data_symbols: image.data_symbols().map_err(reason)?.len(),
        yaml: note.map(|note| note.yaml()).transpose().map_err(reason)?,
    };
    Ok(writer::write(&header, &pieces, &chosen.kernels, &image))
}

/// The wave size that each function was written for, by its symbol.
fn wave_sizes(
    chosen: &Chosen,
    target: TargetId,
) -> Result<HashMap<String, WaveSize>, gfxlens_object::Fault> {
    let gpu = target.gpu();
    Reader::with(&chosen.code.body, gpu, |reader| {
        let wave_size = |entry: functions::Entry| {
            let shown = entry.decode(reader, gpu).map(|decoded| decoded.wave_size);
            (entry.symbol.function().to_string(), shown.unwrap_or(entry.wave_size))
        };
        functions::list(reader, gpu, &chosen.kernels).into_iter().map(wave_size).collect()
    })
}
