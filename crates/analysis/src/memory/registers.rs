//! The registers of one wave.

use foldhash::HashMap;
use gfxlens_isa::{File, Half, Register};
use gfxlens_machine::operation::{Place, Source, ones};

use super::masks::Masks;
use super::value::{Lanes, Origin, Scalar, Taint, Vector};

/// The SGPRs, then the trap handler's registers, then those with names.
const FIRST_TTMP: usize = 128;
const FIRST_SPECIAL: usize = FIRST_TTMP + 16;
const SCALAR_COUNT: usize = FIRST_SPECIAL + 32;

#[derive(Clone)]
pub(super) struct Registers {
    scalars: Box<[Scalar; SCALAR_COUNT]>,
    /// The VGPRs and the AGPRs, as far as they were written.
    vectors: [Vec<Vector>; 2],
    /// SGPRs that were spilled to a lane keep their own taint and unknown bits here.
    spilled: HashMap<Register, HashMap<usize, Scalar>>,
    pub masks: Masks,
    /// A copy of EXEC.
    pub exec: Scalar,
    /// 32 or 64.
    pub lane_count: u32,
    /// The lanes that have a work-item.
    pub launched: u64,
}

impl Registers {
    pub fn new(lane_count: u32, work_items: u32) -> Self {
        let launched = ones(work_items.min(lane_count));
        let mut registers = Self {
            scalars: Box::new([Scalar::unknown(Origin::default()).masked(ones(32)); SCALAR_COUNT]),
            vectors: Default::default(),
            spilled: HashMap::default(),
            masks: Masks::default(),
            exec: Scalar::default(),
            lane_count,
            launched,
        };
        registers.set_scalar(Register::EXEC, Scalar::known(launched, Taint::NONE));
        registers
    }

    /// The lanes that are or may be active.
    pub fn active(&self) -> u64 {
        self.exec.possible()
    }

    /// VCC or EXEC, as wide as the wave.
    pub fn mask_register(&self, pair: Register) -> Register {
        Register { count: (self.lane_count / 32) as u8, ..pair }
    }

    fn slot(register: Register, dword: u16) -> usize {
        let start = match register.file {
            File::Ttmp => FIRST_TTMP,
            File::Special => FIRST_SPECIAL,
            _ => 0,
        };
        (start + usize::from(register.first + dword)).min(SCALAR_COUNT - 1)
    }

    /// The first one or two dwords of `register`.
    pub fn scalar(&self, register: Register) -> Scalar {
        let mut value = self.scalars[Self::slot(register, 0)];
        if register.count > 1 {
            let high = self.scalars[Self::slot(register, 1)];
            value.bits |= high.bits << 32;
            value.unknown |= high.unknown << 32;
            value.origin.add(high.origin);
        }
        value
    }

    pub fn set_scalar(&mut self, register: Register, value: Scalar) {
        for dword in 0..u16::from(register.count) {
            let shifted = |bits: u64| bits >> (32 * dword.min(1));
            let part =
                Scalar { bits: shifted(value.bits), unknown: shifted(value.unknown), ..value };
            self.scalars[Self::slot(register, dword)] = part.masked(ones(32));
        }
        if register.overlaps(Register::EXEC) {
            self.exec = self.scalar(self.mask_register(Register::EXEC));
        }
    }

    pub fn vector(&self, register: Register) -> &Vector {
        let file = &self.vectors[usize::from(register.file == File::Agpr)];
        file.get(usize::from(register.first)).unwrap_or(&Vector::UNSET)
    }

    pub fn vector_mut(&mut self, register: Register) -> &mut Vector {
        let (file, number) =
            (usize::from(register.file == File::Agpr), usize::from(register.first));
        if self.vectors[file].len() <= number {
            self.vectors[file].resize(number + 1, Vector::UNSET);
        }
        &mut self.vectors[file][number]
    }

    /// Replaces the bits of `mask` in some lanes of one VGPR.
    pub fn set_vector(&mut self, register: Register, new: &Vector, lanes: u64, mask: u32) {
        let (register, launched) = (register.dword(0), self.launched);
        if !self.spilled.is_empty() {
            self.spilled.remove(&register);
        }
        let doubtful = lanes & self.exec.unknown & !(new.unknown[0] & new.unknown[1]);
        if doubtful != 0 {
            self.masks.note_write(register, doubtful);
        }
        self.vector_mut(register).merge(new, lanes, mask, launched);
    }

    /// Makes a register unknown, in `lanes` if it has any.
    pub fn forget(&mut self, register: Register, lanes: u64, origin: Origin) {
        if !register.is_vector() {
            return self.set_scalar(register, Scalar::unknown(origin));
        }
        let halves = match register.half {
            Half::Both => 0..2,
            Half::Low => 0..1,
            Half::High => 1..2,
        };
        let is_whole = lanes & self.launched == self.launched && register.half == Half::Both;
        for one in (0..register.count.into()).map(|index| register.dword(index)) {
            if !self.spilled.is_empty() {
                self.spilled.remove(&one);
            }
            let vector = self.vector_mut(one);
            vector.unknown[halves.clone()].iter_mut().for_each(|unknown| *unknown |= lanes);
            let kept = if is_whole { Taint::NONE } else { vector.origin.taint };
            vector.origin = Origin { taint: origin.taint | kept, ..origin };
        }
    }

    pub fn read_lane(&self, register: Register, lane: usize) -> Scalar {
        let spilled = self.spilled.get(&register).and_then(|lanes| lanes.get(&lane));
        spilled.copied().unwrap_or_else(|| {
            let vector = self.vector(register);
            let half =
                |index: usize| (vector.unknown[index] >> lane & 1) * (0xffff << (16 * index));
            Scalar::partly(vector.lanes[lane].into(), half(0) | half(1), vector.origin)
        })
    }

    pub fn write_lane(&mut self, register: Register, lane: usize, value: Scalar) {
        let vector = self.vector_mut(register);
        vector.lanes[lane] = value.bits as u32;
        for unknown in &mut vector.unknown {
            *unknown = *unknown & !(1 << lane) | u64::from(value.unknown != 0) << lane;
        }
        vector.origin.add(value.origin);
        self.spilled.entry(register).or_default().insert(lane, value);
    }

    /// What a source that is the same for all lanes holds, before its modifiers.
    pub fn uniform(&self, source: &Source) -> Scalar {
        let whole = match source.place {
            Place::Register(register) if !register.is_vector() => self.scalar(register),
            Place::Constant(bits) => Scalar::known(bits, Taint::NONE),
            _ => Scalar::unknown(Origin::default()),
        };
        whole.masked(source.field.mask())
    }

    /// The lanes in which any of the bits of `mask` is not known in a source, and where it came from.
    pub fn unknown_lanes(&self, source: &Source, mask: u64) -> (u64, Origin) {
        let mask = mask & source.field.mask();
        match source.place {
            Place::Register(register) if register.is_vector() => {
                let low = self.vector(register);
                let (mut unknown, mut origin) = (low.unknown_in(mask as u32), low.origin);
                origin.cause = origin.cause.filter(|_| unknown & self.active() != 0);
                if mask >> 32 != 0 {
                    let high = self.vector(register.dword(1));
                    unknown |= high.unknown_in(u32::MAX);
                    origin.add(high.origin);
                }
                (unknown, origin)
            }
            Place::LaneBit(register) => {
                let bits = self.scalar(register);
                (bits.unknown, bits.origin)
            }
            Place::LanesBelow => (0, Origin::default()),
            _ => {
                let value = self.uniform(source).masked(mask);
                (if value.unknown == 0 { 0 } else { u64::MAX }, value.origin)
            }
        }
    }

    /// What each lane gets from a source. Where that is not known, it is anything.
    pub fn values(&self, source: &Source) -> [u64; 64] {
        match source.place {
            Place::Register(register) if register.is_vector() => {
                let low = &self.vector(register).lanes;
                let high = &self.vector(register.dword(1)).lanes;
                let joined = |lane: usize| u64::from(high[lane]) << 32 | u64::from(low[lane]);
                std::array::from_fn(|lane| source.select(joined(lane)))
            }
            Place::LaneBit(register) => {
                let bits = self.scalar(register).bits;
                std::array::from_fn(|lane| bits >> lane & 1)
            }
            Place::LanesBelow => std::array::from_fn(|lane| ones(lane as u32)),
            _ => [source.select(self.uniform(source).bits); 64],
        }
    }

    /// One register or a pair, in each lane.
    pub fn lanes(&self, register: Register) -> Lanes {
        let source = Source::plain(Place::Register(register), 32 * register.count.min(2));
        let (unknown, origin) = self.unknown_lanes(&source, u64::MAX);
        Lanes { values: self.values(&source), unknown, origin }
    }
}
