//! A kernel's metadata, from the MessagePack note or from YAML.

use std::ops::Range;

use foldhash::HashMap;
use gfxlens_asm::Error;
use gfxlens_asm::metadata::Entry;

use crate::msgpack::Cursor;
use crate::problem::Fault;

/// What the metadata states of one kernel. An absent key is `None`, never 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// Lanes per wave.
    pub wave_size: Option<u32>,
    /// The largest workgroup that may be launched.
    pub max_workgroup_size: Option<u32>,
    /// The work-items of the only workgroup shape that may be launched.
    pub required_workgroup_size: Option<u32>,
    /// That shape, with 0 for a dimension that is not stated.
    pub required_workgroup_shape: [u32; 3],
    /// VGPRs in use, AGPRs included.
    pub vgprs: Option<u32>,
    /// AGPRs in use.
    pub agprs: Option<u32>,
    /// SGPRs in use, extras included.
    pub sgprs: Option<u32>,
    /// Static LDS per workgroup.
    pub lds_bytes: Option<u32>,
    /// Scratch per work-item.
    pub scratch_bytes: Option<u32>,
    /// The compiler's count of spilled VGPRs.
    pub vgpr_spills: Option<u32>,
    /// The compiler's count of spilled SGPRs.
    pub sgpr_spills: Option<u32>,
    /// Whether recursion or indirect calls make `scratch_bytes` a lower bound.
    pub dynamic_stack: Option<bool>,
    /// The VGPRs that are set aside for tools.
    pub reserved_vgprs: Reservation,
    /// The SGPRs that are set aside for tools.
    pub reserved_sgprs: Reservation,
}

/// Registers that are allocated to a kernel, and that it does not touch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reservation {
    first: Option<u32>,
    count: Option<u32>,
}

impl Reservation {
    /// The header of code object v2 has two of them: for VGPRs, then for SGPRs.
    pub(super) fn of_v2_header(field: impl Fn(usize, &str) -> Option<u32>) -> [Self; 2] {
        [(88, "vgpr"), (92, "sgpr")].map(|(offset, file)| Self {
            first: field(offset, &format!("reserved_{file}_first")),
            count: field(offset + 2, &format!("reserved_{file}_count")),
        })
    }

    /// Their numbers, if there are any.
    pub fn numbers(self) -> Option<Range<u32>> {
        let (first, count) = self.first.zip(self.count.filter(|&count| count > 0))?;
        Some(first..first.saturating_add(count))
    }
}

/// A kernel's entry in the metadata.
#[derive(Default)]
pub(super) struct Described<'a> {
    pub name: &'a [u8],
    symbol: &'a [u8],
    pub metadata: Metadata,
}

/// Where the value of a key goes.
enum Slot<'s, 'a> {
    Text(&'s mut &'a [u8]),
    Count(&'s mut Option<u32>),
    Flag(&'s mut Option<bool>),
    Dimensions(&'s mut Metadata),
}

impl<'a> Described<'a> {
    /// The descriptor's symbol without its `.kd`.
    pub fn function(&self) -> &'a [u8] {
        if self.symbol.is_empty() {
            self.name
        } else {
            self.symbol.strip_suffix(b".kd").unwrap_or(self.symbol)
        }
    }

    /// The second spelling of each key is that of code object v2.
    fn slot(&mut self, key: &[u8]) -> Option<Slot<'_, 'a>> {
        let metadata = &mut self.metadata;
        Some(match key {
            b".name" | b"Name" => Slot::Text(&mut self.name),
            b".symbol" => Slot::Text(&mut self.symbol),
            b".wavefront_size" | b"WavefrontSize" => Slot::Count(&mut metadata.wave_size),
            b".max_flat_workgroup_size" | b"MaxFlatWorkGroupSize" => {
                Slot::Count(&mut metadata.max_workgroup_size)
            }
            b".reqd_workgroup_size" | b"ReqdWorkGroupSize" => Slot::Dimensions(metadata),
            b".vgpr_count" | b"NumVGPRs" => Slot::Count(&mut metadata.vgprs),
            b".agpr_count" => Slot::Count(&mut metadata.agprs),
            b".sgpr_count" | b"NumSGPRs" => Slot::Count(&mut metadata.sgprs),
            b".group_segment_fixed_size" | b"GroupSegmentFixedSize" => {
                Slot::Count(&mut metadata.lds_bytes)
            }
            b".private_segment_fixed_size" | b"PrivateSegmentFixedSize" => {
                Slot::Count(&mut metadata.scratch_bytes)
            }
            b".vgpr_spill_count" | b"NumSpilledVGPRs" => Slot::Count(&mut metadata.vgpr_spills),
            b".sgpr_spill_count" | b"NumSpilledSGPRs" => Slot::Count(&mut metadata.sgpr_spills),
            b".uses_dynamic_stack" | b"IsDynamicCallStack" => {
                Slot::Flag(&mut metadata.dynamic_stack)
            }
            b".amdgpu_tools.reserved_vgpr_first" => Slot::Count(&mut metadata.reserved_vgprs.first),
            b".amdgpu_tools.reserved_vgpr_count" => Slot::Count(&mut metadata.reserved_vgprs.count),
            b".amdgpu_tools.reserved_sgpr_first" => Slot::Count(&mut metadata.reserved_sgprs.first),
            b".amdgpu_tools.reserved_sgpr_count" => Slot::Count(&mut metadata.reserved_sgprs.count),
            _ => return None,
        })
    }

    pub fn from_yaml(entries: &'a [Entry]) -> Result<Self, Error> {
        let mut kernel = Self::default();
        for Entry { line, key, value } in entries {
            let count = || {
                let count = gfxlens_asm::integer(value).and_then(|count| u32::try_from(count).ok());
                count.ok_or_else(|| Error::new(*line, format!("{key} is '{value}', not a count")))
            };
            match kernel.slot(key.as_bytes()) {
                Some(Slot::Text(text)) => *text = value.as_bytes(),
                Some(Slot::Count(slot)) => *slot = Some(count()?),
                Some(Slot::Flag(flag)) => {
                    *flag = Some(
                        value.to_ascii_lowercase().parse().or_else(|_| count().map(|n| n != 0))?,
                    );
                }
                Some(Slot::Dimensions(metadata)) => add_dimension(metadata, count()?),
                None => {}
            }
        }
        Ok(kernel)
    }
}

/// The entries of the metadata that no descriptor has been matched with yet.
pub(super) struct Unclaimed<'d, 'a> {
    entries: Vec<Option<&'d Described<'a>>>,
    next: usize,
    by_function: Option<HashMap<&'a [u8], usize>>,
}

impl<'d, 'a> Unclaimed<'d, 'a> {
    pub fn new(described: &'d [Described<'a>]) -> Self {
        Self { entries: described.iter().map(Some).collect(), next: 0, by_function: None }
    }

    /// Compilers list the kernels in the order of their descriptors, which saves hashing the names.
    pub fn claim(&mut self, function: &[u8]) -> Option<&'d Described<'a>> {
        let expected = self.entries.get(self.next).copied().flatten();
        if expected.is_none_or(|expected| expected.function() != function) {
            let index = || {
                self.entries
                    .iter()
                    .zip(0..)
                    .filter_map(|(entry, at)| Some(((*entry)?.function(), at)))
                    .collect()
            };
            self.next = *self.by_function.get_or_insert_with(index).get(function)?;
        }
        self.next += 1;
        self.entries[self.next - 1].take()
    }

    pub fn rest(self) -> impl Iterator<Item = &'d Described<'a>> {
        self.entries.into_iter().flatten()
    }
}

fn add_dimension(metadata: &mut Metadata, dimension: u32) {
    let product = metadata.required_workgroup_size.unwrap_or(1);
    metadata.required_workgroup_size = Some(product.saturating_mul(dimension));
    if let Some(next) = metadata.required_workgroup_shape.iter_mut().find(|size| **size == 0) {
        *next = dimension;
    }
}

/// Appends the kernels of one note, and returns its `amdhsa.target`.
pub(super) fn read_note<'a>(
    data: &'a [u8],
    kernels: &mut Vec<Described<'a>>,
) -> Result<Option<&'a [u8]>, Fault> {
    let mut target = None;
    // Argument lists are most of a note, and neighbouring template instances tend to share theirs.
    let mut arguments: &[u8] = &[];
    Cursor::new(data).map(|cursor, key| match key {
        b"amdhsa.target" => cursor.string().map(|text| target = Some(text)),
        b"amdhsa.kernels" => cursor.array(|cursor| {
            let mut kernel = Described::default();
            cursor.map(|cursor, key| match kernel.slot(key) {
                Some(Slot::Text(text)) => cursor.string().map(|value| *text = value),
                Some(Slot::Count(count)) => cursor.unsigned().map(|value| *count = Some(value)),
                Some(Slot::Flag(flag)) => cursor.flag().map(|value| *flag = Some(value)),
                Some(Slot::Dimensions(metadata)) => cursor
                    .array(|cursor| cursor.unsigned().map(|value| add_dimension(metadata, value))),
                None if key == b".args" => {
                    cursor.skip_like(arguments).map(|bytes| arguments = bytes)
                }
                None => cursor.skip(),
            })?;
            kernels.push(kernel);
            Ok(())
        }),
        _ => cursor.skip(),
    })?;
    Ok(target)
}
