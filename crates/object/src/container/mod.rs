//! Containers, opened one level at a time so that the levels can run on different threads.

mod archive;
mod bundle;
mod embedded;
mod host;
pub(crate) mod inflate;
pub(crate) mod kpack;
mod moved;
mod offload;
pub(crate) mod sniff;
pub(crate) mod stray;

use std::path::Path;

use bytes::Bytes;

use crate::code::{Body, Code};
use crate::problem::{Fault, Place, Problem, ProblemKind};
use inflate::{Buffers, Compressed};
pub(crate) use moved::Moved;
use sniff::Format;

/// The deepest real input has three levels: wheel, library, compressed bundle.
const MAX_NESTING: u8 = 8;

pub(crate) struct Context {
    pub buffers: Buffers,
    pub search_embedded: bool,
}

impl Context {
    /// Whether a file in a folder or archive that starts with `head` can hold GPU code.
    pub fn is_worth_reading(&self, head: &[u8], name: &Path) -> bool {
        self.search_embedded || sniff::format(head).is_some() || stray::may_hold_code(name)
    }
}

/// How we came to some bytes, which decides what to say if they are not understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The user named them.
    Named,
    /// They lie in a folder or archive, among unrelated files.
    Found,
    /// A container files them under an AMD GPU target.
    Entry,
}

pub(crate) enum Item {
    Blob(Blob),
    Compressed(Blob, Compressed),
    ZipMember(archive::ZipMember),
    Moved(Moved),
    Code(Code),
    Problem(Problem),
}

impl Item {
    pub fn place(&self) -> &Place {
        match self {
            Self::Blob(blob) | Self::Compressed(blob, _) => &blob.place,
            Self::ZipMember(member) => &member.place,
            Self::Moved(moved) => &moved.place,
            Self::Code(code) => &code.place,
            Self::Problem(problem) => &problem.place,
        }
    }

    /// Opens one level.
    pub fn open(self, context: &Context) -> Vec<Self> {
        match self {
            Self::Blob(blob) => blob.open(context),
            Self::Compressed(blob, how) => match how.inflate(&blob.bytes, &context.buffers) {
                Ok(bytes) => Blob { bytes, ..blob }.open(context),
                Err(fault) => vec![blob.problem(fault)],
            },
            Self::ZipMember(member) => member.open(context),
            Self::Moved(moved) => vec![Self::Problem(moved.problem("scan that"))],
            Self::Code(_) | Self::Problem(_) => vec![self],
        }
    }
}

/// Bytes whose format has not been looked at.
pub(crate) struct Blob {
    place: Place,
    bytes: Bytes,
    origin: Origin,
    depth: u8,
}

impl Blob {
    pub fn new(place: Place, bytes: Bytes, origin: Origin) -> Self {
        Self { place, bytes, origin, depth: 0 }
    }

    /// `part` must be a slice of this blob's bytes.
    fn nested(&self, place: Place, part: &[u8], origin: Origin) -> Self {
        Self { place, bytes: self.bytes.slice_ref(part), origin, depth: self.depth + 1 }
    }

    fn problem(&self, fault: Fault) -> Item {
        Item::Problem(fault.at(&self.place))
    }

    fn code(&self, body: Body) -> Item {
        Item::Code(Code { place: self.place.clone(), body, triton: None, doubt: None })
    }

    pub fn open(self, context: &Context) -> Vec<Item> {
        let mut items = Vec::new();
        if let Err(fault) = self.open_into(context, &mut items) {
            items.push(self.problem(fault));
        }
        items
    }

    /// What was found before a fault stays in `items`.
    fn open_into(&self, context: &Context, items: &mut Vec<Item>) -> Result<(), Fault> {
        if self.depth > MAX_NESTING {
            let reason = format!("containers nest more than {MAX_NESTING} deep");
            return Err(Fault::new(ProblemKind::OverLimit, reason));
        }
        let is_expected = self.origin != Origin::Found;
        match sniff::format(&self.bytes) {
            Some(Format::CodeObject) => items.push(self.code(Body::Elf(self.bytes.clone()))),
            Some(Format::Host) => host::open(self, context, items)?,
            Some(Format::Bundles) => bundle::open_sequence(self, &self.bytes, &mut 0, items),
            Some(Format::Archive) => archive::open_ar(self, items)?,
            Some(Format::Zip) => archive::open_zip(self, items)?,
            Some(Format::Kpack) => kpack::open(self, None, items)?,
            Some(Format::Bitcode) if is_expected || sniff::mentions_amdgpu(&self.bytes) => {
                let reason = "LLVM bitcode, compiled at link time; scan the linked file";
                return Err(Fault::new(ProblemKind::Bitcode, reason));
            }
            Some(Format::SpirV) if is_expected => {
                return Err(Fault::new(ProblemKind::SpirV, "SPIR-V, compiled when loaded"));
            }
            Some(Format::Bitcode | Format::SpirV) => {}
            None => self.open_unmarked(context, items)?,
        }
        Ok(())
    }

    /// Bytes without a magic number: assembly, or nothing of ours.
    fn open_unmarked(&self, context: &Context, items: &mut Vec<Item>) -> Result<(), Fault> {
        let name = Path::new(self.place.member.as_deref().unwrap_or(&self.place.file));
        let is_found = self.origin == Origin::Found;
        let may_be_assembly = !is_found || sniff::is_assembly_name(name);
        if may_be_assembly && sniff::is_assembly(&self.bytes, self.origin == Origin::Named)? {
            bundle::open_listing(self, items);
        } else if let Some(doubt) =
            (may_be_assembly && is_found).then(|| stray::doubt(&self.bytes)).flatten()
        {
            bundle::open_listing(self, items);
            if let Some(Item::Code(code)) = items.last_mut() {
                code.doubt = Some(doubt);
            }
        } else if self.origin != Origin::Entry && stray::is_apple_double(&self.bytes) {
            // It only has the name of a code object.
        } else if sniff::is_code_object_name(name) {
            let cause = stray::lfs_pointer(&self.bytes);
            return Err(Fault::damaged(cause.unwrap_or("it is empty or not a code object")));
        } else if self.origin == Origin::Entry {
            return Err(Fault::damaged("the entry is not a code object, bitcode or SPIR-V"));
        } else if let Some(packing) =
            sniff::packing(&self.bytes).filter(|_| self.origin == Origin::Named)
        {
            let reason = format!("{packing} is not read; unpack it first");
            return Err(Fault::new(ProblemKind::Unsupported, reason));
        } else {
            if context.search_embedded {
                embedded::search(self, &[], items);
            }
            let cause = match is_found {
                true => stray::cause(name, &self.bytes),
                false => stray::lfs_pointer(&self.bytes).map(String::from),
            };
            if let Some(cause) = cause.filter(|_| items.is_empty()) {
                return Err(Fault::new(ProblemKind::PassedOver, format!("passed over: {cause}")));
            }
        }
        Ok(())
    }
}
