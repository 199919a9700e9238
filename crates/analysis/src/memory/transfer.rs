//! Works out the addresses of a memory instruction, and what it loads.

use gfxlens_isa::{Half, Register};
use gfxlens_machine::operation::{
    Addressing, LDS_APERTURE, LdsSide, SCRATCH_APERTURE, Source, TensorTile, Transfer, ones,
};
use gfxlens_machine::{Direction, Path};

use super::launch::{SCRATCH_ADDRESS, Segments};
use super::order::LdsAccess;
use super::program::At;
use super::value::{Lanes, Origin, Scalar, Taint, Vector};
use super::wave::Wave;
use super::workgroup::Workgroup;

/// Compilers drop a lane of a buffer access with an offset from here on, and one of a copy with an address
/// in LDS near it.
const DROPPED_OFFSET: u64 = 1 << 31;
const DROPPED_WITHIN_BYTES: u64 = 1 << 20;

/// Where the lanes of an instruction go.
enum Target {
    Lds(Lanes),
    /// With the lanes that are not dropped.
    Global(Lanes, u64),
    Scratch(Lanes),
}

impl Wave {
    /// Returns the bytes of LDS that it is known to touch.
    pub fn transfer(
        &mut self,
        group: &mut Workgroup<'_>,
        at: At,
        transfer: &Transfer,
    ) -> Option<LdsAccess> {
        let active = self.registers.active();
        let target = match transfer.addressing {
            Addressing::Scalar { base, offset } => {
                self.load_scalars(group, at, transfer, base, offset);
                return None;
            }
            Addressing::Tensor(groups) => return self.copy_tensor(group, at, transfer, groups),
            _ if active == 0 => return None,
            Addressing::Lds(Some(register)) => Target::Lds(self.registers.lanes(register)),
            Addressing::Lds(None) => Target::Lds(self.after_m0(16, 4)),
            Addressing::Flat { base, lane, is_offset_signed } => {
                self.flat_target(transfer, base, lane, is_offset_signed)
            }
            Addressing::Buffer { resource, index, offset, scalar_offset } => {
                self.buffer_target(group, transfer, resource, [index, offset], scalar_offset)
            }
            Addressing::Unmodelled => {
                let unknown = Lanes::uniform(Scalar::unknown(Origin::caused_by(at)));
                match transfer.access.path {
                    Path::Ds => Target::Lds(unknown),
                    Path::Scratch => Target::Scratch(unknown),
                    _ => Target::Global(unknown, active),
                }
            }
        };
        match target {
            Target::Lds(addresses) => {
                let access = group.record_lds(self, at, transfer, &addresses, active);
                self.forget_results(group.program, at);
                access
            }
            Target::Scratch(offsets) => {
                group.record_scratch(at);
                self.use_scratch(group, at, transfer, &offsets);
                None
            }
            Target::Global(addresses, lanes) => {
                group.record_global(self, at, transfer, &addresses, lanes);
                if let Some(side) = transfer.lds_side {
                    let (addresses, lanes) = self.lds_side(side);
                    return group.record_lds(self, at, transfer, &addresses, lanes);
                }
                let writes = transfer.access.direction != Direction::Load;
                if transfer.access.path == Path::Flat && writes && addresses.unknown & lanes != 0 {
                    self.scratch.forget(at);
                }
                self.load_vectors(group, at, transfer, &addresses, lanes);
                None
            }
        }
    }

    /// The lowest `bits` of M0, and `lane_bytes` more for each lane.
    fn after_m0(&self, bits: u32, lane_bytes: u32) -> Lanes {
        let mut addresses = Lanes::uniform(self.registers.scalar(Register::M0).masked(ones(bits)));
        for (address, lane) in addresses.values.iter_mut().zip(0..) {
            *address += u64::from(lane * lane_bytes);
        }
        addresses
    }

    fn lds_side(&self, side: LdsSide) -> (Lanes, u64) {
        let active = self.registers.active();
        match side {
            LdsSide::FromM0 { lane_bytes } => (self.after_m0(18, lane_bytes), active),
            LdsSide::Register(register) => {
                let addresses = self.registers.lanes(register);
                let is_kept =
                    |address: u64| address.abs_diff(DROPPED_OFFSET) > DROPPED_WITHIN_BYTES;
                let lanes = addresses.lanes_where(active, is_kept) | addresses.unknown & active;
                (addresses, lanes)
            }
        }
    }

    fn flat_target(
        &self,
        transfer: &Transfer,
        base: Option<Register>,
        lane: Option<Register>,
        is_offset_signed: bool,
    ) -> Target {
        let (registers, active) = (&self.registers, self.registers.active());
        let mut addresses =
            Lanes::uniform(base.map_or(Scalar::default(), |it| registers.scalar(it)));
        if let Some(lane) = lane {
            let extend = |offset: u64| match is_offset_signed && lane.count == 1 {
                true => offset as i32 as u64,
                false => offset,
            };
            let scale = transfer.offset_scale.into();
            addresses.add(&registers.lanes(lane), |offset| extend(offset).wrapping_mul(scale));
        }
        let is_in = |aperture: u64| {
            addresses.unknown & active == 0
                && addresses.lanes_where(active, |address| address >> 32 == aperture) == active
        };
        // The aperture is often known where the offset is not. With a scalar base, only the sum shows it.
        let high = lane.filter(|lane| lane.count == 2 && transfer.access.path == Path::Flat);
        let aperture = high.and_then(|lane| registers.lanes(lane.dword(1)).shared_by(active));
        match transfer.access.path {
            Path::Scratch => Target::Scratch(addresses),
            Path::Flat if aperture == Some(SCRATCH_APERTURE) || is_in(SCRATCH_APERTURE) => {
                Target::Scratch(addresses)
            }
            Path::Flat if aperture == Some(LDS_APERTURE) || is_in(LDS_APERTURE) => {
                Target::Lds(addresses)
            }
            _ => Target::Global(addresses, active),
        }
    }

    fn buffer_target(
        &self,
        group: &Workgroup<'_>,
        transfer: &Transfer,
        resource: Register,
        [index, offset]: [Option<Register>; 2],
        scalar_offset: Option<Source>,
    ) -> Target {
        let (registers, active) = (&self.registers, self.registers.active());
        let words = [0, 1, 2, 3].map(|word| registers.scalar(resource.dword(word)));
        let buffer = group.program.machine.buffer_resource(words.map(|word| word.bits as u32));
        let shared = scalar_offset.map_or(Scalar::default(), |source| registers.uniform(&source));
        let mut offsets =
            offset.map_or(Lanes::uniform(Scalar::default()), |it| registers.lanes(it));
        // The wave's own offset is added to the low word, and is not known.
        if words[1].masked(0xffff).value() == Some(SCRATCH_ADDRESS >> 32)
            || group.is_scratch(resource)
        {
            // The scalar offset counts the bytes of all lanes.
            offsets.add(&Lanes::uniform(shared), |bytes| bytes / u64::from(registers.lane_count));
            return Target::Scratch(offsets);
        }
        // A size that rests on a trial value would drop lanes that a real launch has.
        let has_size = words[2].unknown == 0 && words[2].origin.taint == Taint::NONE;
        let is_raw = index.is_none() && buffer.stride_bytes == 0;
        let limit = if has_size && is_raw { buffer.records } else { DROPPED_OFFSET };
        let added = transfer.offsets_bytes.first().map_or(0, |&bytes| bytes as u32);
        let is_kept = |offset: u64| u64::from((offset as u32).wrapping_add(added)) < limit;
        let lanes = offsets.lanes_where(active, is_kept) | offsets.unknown & active;
        // The sum with the instruction's offset has 32 bits.
        offsets.values = (offsets.values).map(|offset| {
            u64::from((offset as u32).wrapping_add(added)).wrapping_sub(added.into())
        });
        if let Some(index) = index {
            offsets.add(&registers.lanes(index), |index| index * buffer.stride_bytes);
        }
        let mut base = registers.scalar(Register { count: 2, ..resource }).masked(ones(48));
        base.bits = buffer.base;
        base.unknown |= u64::from(buffer.is_swizzled);
        offsets.add(&Lanes::uniform(base), |address| address);
        offsets.add(&Lanes::uniform(shared), |offset| offset);
        Target::Global(offsets, lanes)
    }

    fn load_scalars(
        &mut self,
        group: &Workgroup<'_>,
        at: At,
        transfer: &Transfer,
        base: Register,
        offset: Option<Source>,
    ) {
        let Some(result) = transfer.result.filter(|_| transfer.access.direction == Direction::Load)
        else {
            return self.forget_results(group.program, at);
        };
        let base = self.registers.scalar(base).masked(ones(48));
        // The address of a function, from the table that the loader fills.
        if base.origin.cause.is_some_and(|cause| group.program.callee(cause).is_some()) {
            return self.registers.forget(result, 0, base.origin);
        }
        let offset = offset.map_or(Scalar::default(), |source| self.registers.uniform(&source));
        let added = transfer.offsets_bytes.first().map_or(0, |bytes| bytes.cast_unsigned());
        let address = base.value().zip(offset.value()).map_or(0, |(base, offset)| {
            (base + offset * u64::from(transfer.offset_scale)).wrapping_add(added)
        });
        for index in 0..result.count.into() {
            let mut word = group
                .segments
                .load(address.wrapping_add(4 * u64::from(index)), transfer.size_bytes);
            word.origin.taint |= offset.origin.taint;
            let is_exact =
                transfer.is_plain || word.bits >> (8 * transfer.size_bytes.min(4) - 1) == 0;
            let word = if is_exact { word } else { Scalar::unknown(Origin::caused_by(at)) };
            self.registers.set_scalar(result.dword(index), word);
        }
    }

    fn load_vectors(
        &mut self,
        group: &Workgroup<'_>,
        at: At,
        transfer: &Transfer,
        addresses: &Lanes,
        lanes: u64,
    ) {
        self.forget_results(group.program, at);
        let is_load =
            transfer.access.direction == Direction::Load && lanes == self.registers.active();
        let Some((result, shared)) =
            transfer.result.zip(addresses.shared_by(lanes)).filter(|_| is_load)
        else {
            return;
        };
        let address =
            shared.wrapping_add_signed(transfer.offsets_bytes.first().copied().unwrap_or(0));
        // One active lane says nothing about whether the address is meant for all.
        let is_uniform =
            transfer.is_plain && addresses.shared_by(self.registers.launched).is_some();
        let is_narrow = transfer.size_bytes < 4;
        if !is_uniform && !(Segments::holds(address) && (transfer.is_plain || is_narrow)) {
            return;
        }
        for index in 0..result.count.into() {
            let word = group
                .segments
                .load(address.wrapping_add(4 * u64::from(index)), transfer.size_bytes);
            // Whether a narrow load extends the sign is not looked at.
            if transfer.is_plain || word.bits >> (8 * transfer.size_bytes.min(4) - 1) == 0 {
                let (shift, mask) = match result.half {
                    Half::Both => (0, u32::MAX),
                    Half::Low => (0, 0xffff),
                    Half::High => (16, 0xffff_0000),
                };
                let value = Vector::known([(word.bits as u32) << shift; 64], word.origin.taint);
                self.registers.set_vector(result.dword(index), &value, lanes, mask);
            }
        }
    }

    fn use_scratch(&mut self, group: &Workgroup<'_>, at: At, transfer: &Transfer, offsets: &Lanes) {
        let (active, launched) = (self.registers.active(), self.registers.launched);
        let added = transfer.offsets_bytes.first().map_or(0, |&bytes| bytes as u32);
        let dwords = (0..transfer.size_bytes.div_ceil(4) as u16)
            .map(|index| (index, added.wrapping_add(4 * u32::from(index))));
        if transfer.access.direction == Direction::Load {
            self.forget_results(group.program, at);
            if let Some(result) = transfer.result.filter(|_| transfer.is_plain) {
                for (index, added) in dwords {
                    let value = self.scratch.load(offsets, added, active, at);
                    self.registers.set_vector(result.dword(index), &value, active, u32::MAX);
                }
            }
        } else if offsets.unknown & active != 0 || transfer.access.direction != Direction::Store {
            self.scratch.forget(at);
            self.forget_results(group.program, at);
        } else {
            for (index, added) in dwords {
                let data = transfer.data.filter(|_| transfer.is_plain);
                let mut value =
                    data.map_or(Vector::UNSET, |it| self.registers.vector(it.dword(index)).clone());
                value.unknown = value.unknown.map(|lanes| lanes | self.registers.exec.unknown);
                self.scratch.store(offsets, added, active, &value, launched);
            }
        }
    }

    fn copy_tensor(
        &mut self,
        group: &mut Workgroup<'_>,
        at: At,
        transfer: &Transfer,
        [first, second]: [Register; 2],
    ) -> Option<LdsAccess> {
        let is_load = transfer.access.direction == Direction::ToLds;
        let (mut origin, mut is_known) = (Origin::tainted(Taint::ASSUMED_LAYOUT), true);
        let mut word = |tuple: Register, index, mask: u32| {
            let value = self.registers.scalar(tuple.dword(index)).masked(mask.into());
            is_known &= value.unknown == 0;
            origin.add(if mask == 0 { Origin::default() } else { value.origin });
            value.bits as u32
        };
        // A load fills its tile whatever the size of the tensor.
        let size_mask = if is_load { 0 } else { u32::MAX };
        let head = [word(first, 0, 3), word(first, 1, u32::MAX)];
        let masks =
            [0xffff_0000, size_mask & 0xffff_0000, size_mask & 0xffff, 0xffff_0000, u32::MAX];
        let sizes = std::array::from_fn(|index| word(second, index as u16, masks[index]));
        let tile = is_known.then(|| TensorTile::of(head, sizes, is_load));
        group.record_tensor(self, at, transfer, tile, origin)
    }
}
