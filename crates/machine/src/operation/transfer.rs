//! How a memory instruction forms its addresses.

use gfxlens_isa::{Flags, Modifier, Name, Register, cache_policy};
use smallvec::SmallVec;

use super::alu::{Lowering, copy, crossed};
use super::{Crossing, Operation, Pattern, Place, Source, ones};
use crate::banks::AccessClass;
use crate::counters::Scheme;
use crate::{Direction, Machine, MemoryAccess, Path, byte_ranges};

/// What the address of a lane is made of, besides the instruction's offsets.
#[derive(Clone, Copy, Debug)]
pub enum Addressing {
    /// In LDS: this VGPR, or without one the low half of M0 and four bytes for each lane.
    Lds(Option<Register>),
    /// A scalar load.
    Scalar {
        /// A pair with the address, or a buffer's descriptor.
        base: Register,
        /// Added to it.
        offset: Option<Source>,
    },
    /// A global, flat or scratch access.
    Flat {
        /// The address that all lanes share.
        base: Option<Register>,
        /// Each lane's address or offset.
        lane: Option<Register>,
        /// Whether an offset of 32 bits has a sign, as on gfx1250.
        is_offset_signed: bool,
    },
    /// A buffer access.
    Buffer {
        /// See [`BufferResource`].
        resource: Register,
        /// Each lane's record.
        index: Option<Register>,
        /// Each lane's offset.
        offset: Option<Register>,
        /// The offset that all lanes share.
        scalar_offset: Option<Source>,
    },
    /// The first two groups of a descriptor: see [`TensorTile`].
    Tensor([Register; 2]),
    /// An image, or a buffer whose format decides the size.
    Unmodelled,
}

/// Where in LDS a copy reads or writes, besides the instruction's offset.
#[derive(Clone, Copy, Debug)]
pub enum LdsSide {
    /// At each lane's address in this VGPR.
    Register(Register),
    /// At M0, and this far on for each lane.
    FromM0 {
        /// 4 or 16.
        lane_bytes: u32,
    },
}

/// A memory access.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// Its path and direction.
    pub access: MemoryAccess,
    /// How it forms addresses.
    pub addressing: Addressing,
    /// Added to each address. A DS instruction can have two.
    pub offsets_bytes: SmallVec<[i64; 2]>,
    /// What a lane accesses at each.
    pub size_bytes: u32,
    /// What an offset in a register is multiplied by.
    pub offset_scale: u32,
    /// What is stored.
    pub data: Option<Register>,
    /// What is loaded.
    pub result: Option<Register>,
    /// Whether the result is the memory's dwords as they are.
    pub is_plain: bool,
    /// Whether it is a compare-and-swap.
    pub compares: bool,
    /// For a copy.
    pub lds_side: Option<LdsSide>,
    /// Its row in the bank table, if it reaches LDS.
    pub class: AccessClass,
}

impl Machine {
    pub(super) fn transfer(
        &self,
        lowering: Lowering<'_>,
        access: MemoryAccess,
    ) -> Option<Operation> {
        let instruction = lowering.instruction;
        let (name, modifiers) = (instruction.mnemonic(), &instruction.modifiers);
        let register = |name| instruction.register(name);
        if instruction.is(Flags::GWS) || name.contains("barrier") {
            return Some(Operation::OtherSynchronization);
        }
        match access.direction {
            Direction::Permute => return self.permute(lowering),
            Direction::Nop | Direction::Control => return None,
            _ if modifiers[Modifier::Gds] != 0 || name.contains("_gs_reg") => return None,
            _ => {}
        }
        let ranges = byte_ranges(instruction);
        let size_bytes = ranges.first().map_or(0, |range| (range.end - range.start) as u32);
        let lane = register(Name::Address);
        let by_lane = name.contains("addtid");
        let addressing = match access.path {
            Path::Tensor => Addressing::Tensor([lane?, register(Name::Other)?]),
            _ if size_bytes == 0 || name.contains("block") => Addressing::Unmodelled,
            Path::Ds if lane.is_some() || by_lane => Addressing::Lds(lane),
            Path::Scalar => Addressing::Scalar {
                base: register(Name::ScalarAddress).or(register(Name::Resource))?,
                offset: lowering.dword(Name::ScalarOffset),
            },
            Path::Global | Path::Flat | Path::Scratch if !by_lane => Addressing::Flat {
                base: register(Name::ScalarAddress),
                lane,
                is_offset_signed: self.has_xcnt,
            },
            Path::Buffer => {
                let (has_index, has_offset) =
                    (modifiers[Modifier::Idxen], modifiers[Modifier::Offen]);
                let dword = |at| lane.map(|lane| Register::new(lane.file, lane.first + at, 1));
                Addressing::Buffer {
                    resource: register(Name::Resource)?,
                    index: dword(0).filter(|_| has_index != 0),
                    offset: dword(has_index).filter(|_| has_offset != 0),
                    scalar_offset: lowering.dword(Name::ScalarOffset),
                }
            }
            _ => Addressing::Unmodelled,
        };
        let is_copy = matches!(access.direction, Direction::ToLds | Direction::FromLds);
        let from_m0 = LdsSide::FromM0 { lane_bytes: if size_bytes > 4 { 16 } else { 4 } };
        let scales = modifiers[Modifier::CachePolicy] & cache_policy::SCALE_OFFSET != 0;
        let is_transposed = name.contains("_tr");
        Some(Operation::Transfer(Box::new(Transfer {
            access,
            addressing,
            offsets_bytes: ranges.iter().map(|range| range.start).collect(),
            size_bytes,
            offset_scale: if scales && self.has_xcnt { size_bytes } else { 1 },
            data: register(Name::Data),
            result: register(Name::Dst),
            is_plain: size_bytes >= 4 && !is_transposed && modifiers[Modifier::Tfe] == 0,
            compares: name.contains("cmp"),
            lds_side: is_copy.then(|| register(Name::Data).map_or(from_m0, LdsSide::Register)),
            class: AccessClass {
                is_read: access.direction == Direction::Load,
                is_pair: ranges.len() == 2,
                is_transposed,
                bits: 8 * size_bytes.clamp(4, 16) as u8,
            },
        })))
    }

    fn permute(&self, lowering: Lowering<'_>) -> Option<Operation> {
        let instruction = lowering.instruction;
        let (result, address) =
            (instruction.register(Name::Dst)?, instruction.register(Name::Address)?);
        let copy_of = |register| copy(Source::plain(Place::Register(register), 32), result);
        let offset_bytes = instruction.modifiers.offset_bytes.cast_unsigned();
        match instruction.mnemonic() {
            "ds_swizzle_b32" => {
                let crossing = Crossing::of_swizzle(offset_bytes as u16)?;
                Some(Operation::Vector([crossed(copy_of(address), crossing)].into()))
            }
            "ds_bpermute_b32" => {
                // gfx10 and gfx11 permute each half of a wave64 by itself.
                let has_halves = matches!(self.counters, Scheme::Gfx10 | Scheme::Gfx11);
                let group_lanes = if has_halves { 32 } else { lowering.lanes };
                Some(Operation::Permute {
                    copy: Box::new(copy_of(instruction.register(Name::Data)?)),
                    pattern: Pattern::Addresses { register: address, offset_bytes, group_lanes },
                })
            }
            _ => None,
        }
    }

    /// The fields of a buffer's descriptor, from the table "Buffer Resource Descriptor" of the ISA manuals.
    /// Those of gfx1250 are from LLVM's `lowerPointerAsRsrcIntrin`.
    pub fn buffer_resource(&self, words: [u32; 4]) -> BufferResource {
        let all = words.iter().rev().fold(0u128, |all, &word| all << 32 | u128::from(word));
        let field = |low: u32, bits: u32| (all >> low) as u64 & ones(bits);
        if self.has_xcnt {
            let (base, records) = (field(0, 57), field(57, 45));
            return BufferResource {
                base,
                records,
                stride_bytes: field(108, 14),
                is_swizzled: false,
            };
        }
        BufferResource {
            base: field(0, 48),
            stride_bytes: field(48, 14),
            records: field(64, 32),
            is_swizzled: field(63, 1) | field(119, 1) != 0,
        }
    }
}

/// The descriptor of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferResource {
    /// Its address.
    pub base: u64,
    /// Its size in records, or without a stride in bytes. Lanes beyond it are dropped.
    pub records: u64,
    /// The size of a record.
    pub stride_bytes: u64,
    /// Whether lanes are interleaved, as in scratch.
    pub is_swizzled: bool,
}

/// The bytes of LDS that a tensor copy touches. No manual gives the layout of its descriptor: it is assumed from
/// the code that Triton makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TensorTile {
    /// Where the first run starts.
    pub base_bytes: u32,
    /// The length of each run, but for the last.
    pub run_bytes: u64,
    /// From the start of one run to that of the next.
    pub pitch_bytes: u64,
    /// All runs together.
    pub total_bytes: u64,
}

impl TensorTile {
    /// From the first two words of the first group, and the first five of the second.
    pub fn of([predicate, base_bytes]: [u32; 2], words: [u32; 5], is_load: bool) -> Self {
        let [flags, low, high, first_size, other_sizes] = words.map(u64::from);
        let element_bytes = 1 << (flags >> 16 & 3);
        let rows = (other_sizes & 0xffff).max(1) * (other_sizes >> 16).max(1);
        let rows = if predicate & 3 == 0 { 0 } else { rows };
        let row_bytes = (first_size >> 16) * element_bytes;
        let (run_bytes, pitch_bytes, total_bytes) = if !is_load {
            // A store skips what lies beyond the tensor's first dimension, which is how Triton pads.
            let run_bytes = row_bytes.min((low >> 16 | (high & 0xffff) << 16) * element_bytes);
            (run_bytes, row_bytes, rows * run_bytes)
        } else if flags >> 20 & 1 == 1 {
            let interval_bytes = 8 << (flags >> 22 & 7);
            (interval_bytes, interval_bytes + 4 * ((flags >> 25) + 1), rows * row_bytes)
        } else {
            (rows * row_bytes, rows * row_bytes, rows * row_bytes)
        };
        Self { base_bytes, run_bytes, pitch_bytes, total_bytes }
    }
}
