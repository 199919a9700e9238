//! What a launch puts into registers and the kernarg segment.

use foldhash::HashMap;
use gfxlens_isa::{File, Register, Setup};
use gfxlens_machine::operation::ones;

use super::program::Program;
use super::registers::Registers;
use super::value::{Scalar, Taint, Vector};

/// The addresses are far apart and well aligned. Nothing else about them matters.
const KERNARG_ADDRESS: u64 = 0x10 << 32;
const DISPATCH_ADDRESS: u64 = 0x20 << 32;
const QUEUE_ADDRESS: u64 = 0x30 << 32;
/// The base in the descriptor of scratch.
pub(super) const SCRATCH_ADDRESS: u64 = 0x40 << 32;
pub(super) const CODE_ADDRESS: u64 = 0x50 << 32;
const FIRST_BUFFER_ADDRESS: u64 = 0x100 << 32;

/// No runtime passes more arguments than this.
const MAX_KERNARG_BYTES: u32 = 64 * 1024;
const DISPATCH_PACKET_BYTES: u64 = 64;
/// The workgroups of the grid, in each dimension, unless the workgroup's ID needs more.
const GRID_WORKGROUPS: u32 = 64;

/// What a kernel gets for the values that only the host knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trial {
    /// For each integer argument, and each dword of a struct.
    pub argument: u32,
    /// For an argument of one byte, which is usually a flag.
    pub byte: u8,
    /// For each dword that all lanes load from one address.
    pub load: u32,
}

impl Trial {
    /// That of the first launch, and that of the second. Sizes and strides must often be multiples of a tile.
    pub const BOTH: [Self; 2] =
        [Self { argument: 512, byte: 1, load: 256 }, Self { argument: 768, byte: 0, load: 384 }];
}

/// What an argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// A value that is known. It is extended with zeros.
    Known(u64),
    /// The address of a buffer of its own.
    Buffer,
    /// A trial value.
    Trial,
    /// The number of workgroups in this dimension, counted from 0.
    GridSize(usize),
}

/// A part of the kernarg segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    /// Where it lies.
    pub offset_bytes: u32,
    /// Its size.
    pub size_bytes: u32,
    /// What it holds.
    pub content: Content,
}

/// One workgroup of a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// Its work-items in each dimension.
    pub shape: [u32; 3],
    /// Which workgroup.
    pub group_id: [u32; 3],
    /// By position.
    pub arguments: Vec<Argument>,
    /// The registers that are set up.
    pub setup: Setup,
    /// Whether v0 holds all the work-item's IDs.
    pub packs_workitem_ids: bool,
    /// Whether the kernel has scratch memory.
    pub has_scratch: bool,
    /// The kernel's own LDS.
    pub static_lds_bytes: u32,
    /// `None` if it is not known.
    pub dynamic_lds_bytes: Option<u32>,
}

impl Launch {
    pub(super) fn work_items(&self) -> u32 {
        self.shape.iter().fold(1, |all, &size| all.saturating_mul(size))
    }

    fn grid_size(&self, dimension: usize) -> u32 {
        let id = self.group_id.get(dimension).copied().unwrap_or(0);
        GRID_WORKGROUPS.max(id.saturating_add(1))
    }
}

/// The memory whose contents a launch decides.
pub(super) struct Segments {
    bytes: HashMap<u64, (u8, Taint)>,
    pub trial: Trial,
}

impl Segments {
    pub fn new(launch: &Launch, trial: Trial) -> Self {
        let mut segments = Self { bytes: HashMap::default(), trial };
        let mut budget_bytes = MAX_KERNARG_BYTES;
        for (position, argument) in launch.arguments.iter().enumerate() {
            let size = argument.size_bytes.min(budget_bytes);
            budget_bytes -= size;
            let start = KERNARG_ADDRESS + u64::from(argument.offset_bytes);
            let tried = Taint::of_argument(position);
            let (value, taint) = match argument.content {
                Content::Known(value) => (value, Taint::NONE),
                Content::Buffer => (FIRST_BUFFER_ADDRESS + ((position as u64) << 32), Taint::NONE),
                Content::GridSize(dimension) => (launch.grid_size(dimension).into(), Taint::GRID),
                Content::Trial if size == 1 => (trial.byte.into(), tried),
                Content::Trial if size <= 8 => (trial.argument.into(), tried),
                Content::Trial => {
                    for offset in (0..size).step_by(4) {
                        let bytes = (size - offset).min(4);
                        segments.put(
                            start + u64::from(offset),
                            bytes,
                            trial.argument.into(),
                            tried,
                        );
                    }
                    continue;
                }
            };
            segments.put(start, size, value, taint);
        }
        // The layout is that of `hsa_kernel_dispatch_packet_t`.
        for (dimension, (&size, at)) in launch.shape.iter().zip(0..).enumerate() {
            let work_items = u64::from(size) * u64::from(launch.grid_size(dimension));
            segments.put(DISPATCH_ADDRESS + 4 + 2 * at, 2, size.into(), Taint::NONE);
            segments.put(DISPATCH_ADDRESS + 12 + 4 * at, 4, work_items, Taint::GRID);
        }
        segments
    }

    fn put(&mut self, address: u64, size_bytes: u32, value: u64, taint: Taint) {
        let byte = |index: u32| value.checked_shr(8 * index).unwrap_or(0) as u8;
        let bytes = (0..size_bytes).map(|index| (address + u64::from(index), (byte(index), taint)));
        self.bytes.extend(bytes);
    }

    /// Whether a launch decides what is at `address`.
    pub fn holds(address: u64) -> bool {
        address.wrapping_sub(KERNARG_ADDRESS) < MAX_KERNARG_BYTES.into()
            || address.wrapping_sub(DISPATCH_ADDRESS) < DISPATCH_PACKET_BYTES
    }

    /// Up to four bytes, extended with zeros.
    pub fn load(&self, address: u64, size_bytes: u32) -> Scalar {
        let bytes = (0..size_bytes.min(4)).filter_map(|index| {
            Some((index, *self.bytes.get(&address.wrapping_add(index.into()))?))
        });
        let join = |word: Option<Scalar>, (index, (byte, taint)): (u32, (u8, Taint))| {
            let word = word.unwrap_or_default();
            Some(Scalar::known(
                word.bits | u64::from(byte) << (8 * index),
                word.origin.taint | taint,
            ))
        };
        bytes.fold(None, join).unwrap_or_else(|| {
            // Without metadata, the segment is taken for a list of integers.
            let value = if Self::holds(address) { self.trial.argument } else { self.trial.load };
            Scalar::known(u64::from(value) & ones(8 * size_bytes), Taint::TRIAL_LOAD)
        })
    }
}

/// The registers with which a wave starts, by LLVM's "Initial Kernel Execution State".
pub(super) fn start(
    program: &Program<'_>,
    launch: &Launch,
    segments: &Segments,
    wave: u32,
) -> Registers {
    let (lane_count, setup) = (program.wave_size.lanes(), launch.setup);
    let mut registers = Registers::new(lane_count, launch.work_items() - wave * lane_count);
    let [width, height, _] = launch.shape;
    let ids = |lane: usize| {
        let flat = wave * lane_count + lane as u32;
        [flat % width, flat / width % height, flat / width / height]
    };
    let dimensions = usize::from(setup.workitem_dimensions.clamp(1, 3));
    let is_packed = launch.packs_workitem_ids;
    for vgpr in 0..if is_packed { 1 } else { dimensions } {
        let packed = |lane| (0..dimensions).fold(0, |all, it| all | ids(lane)[it] << (10 * it));
        let lanes =
            std::array::from_fn(|lane| if is_packed { packed(lane) } else { ids(lane)[vgpr] });
        *registers.vector_mut(Register::new(File::Vgpr, vgpr as u16, 1)) =
            Vector::known(lanes, Taint::NONE);
    }

    let mut set = |file, number, count, value| {
        registers.set_scalar(Register::new(file, number, count), value);
    };
    let pointers = [
        ("private_segment_buffer", SCRATCH_ADDRESS),
        ("dispatch_ptr", DISPATCH_ADDRESS),
        ("queue_ptr", QUEUE_ADDRESS),
        ("kernarg_segment_ptr", KERNARG_ADDRESS),
    ];
    for (name, address) in pointers {
        if let Some(first) = setup.user_sgpr(name) {
            set(File::Sgpr, first.into(), 2, Scalar::known(address, Taint::NONE));
        }
    }
    let mut next = setup.first_preloaded_sgpr().into();
    let (first_dword, dwords) = setup.preloaded_dwords;
    for index in 0..u16::from(dwords) {
        let address = KERNARG_ADDRESS + 4 * u64::from(first_dword + index);
        set(File::Sgpr, next + index, 1, segments.load(address, 4));
    }
    let [x, y, z] = launch.group_id.map(u64::from);
    let of_grid = |value| Scalar::known(value, Taint::GRID);
    if program.machine.has_architected_sgprs() {
        set(File::Ttmp, 6, 1, of_grid(0));
        set(File::Ttmp, 7, 1, of_grid(y & 0xffff | z << 16));
        set(File::Ttmp, 8, 1, Scalar::known(u64::from(wave) << 25, Taint::NONE));
        set(File::Ttmp, 9, 1, of_grid(x));
    } else {
        next = setup.user_sgprs.into();
        for (id, _) in [x, y, z].into_iter().zip(setup.has_workgroup_ids).filter(|each| each.1) {
            set(File::Sgpr, next, 1, of_grid(id));
            next += 1;
        }
    }
    registers
}
