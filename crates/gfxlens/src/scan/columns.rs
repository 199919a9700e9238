//! A record as named cells: the one list from which JSON and CSV are written.

use std::sync::Arc;

use gfxlens_target::{Gpu, Limiter, Limiters};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{KernelRecord, SizeSource};

/// The value of one field.
#[derive(Clone, Copy)]
pub(crate) enum Cell<'a> {
    Unknown,
    Text(&'a str),
    Count(u64),
    Fraction(f64),
    Flag(bool),
    Limiters(Limiters),
}

trait ToCell {
    fn to_cell(&self) -> Cell<'_>;
}

macro_rules! to_cell {
    ($($type:ty: $value:ident => $cell:expr,)*) => {$(
        impl ToCell for $type {
            fn to_cell(&self) -> Cell<'_> {
                let $value = self;
                $cell
            }
        }
    )*};
}

to_cell! {
    String: text => Cell::Text(text),
    Arc<str>: text => Cell::Text(text),
    &'static Gpu: gpu => Cell::Text(gpu.name()),
    SizeSource: source => Cell::Text(source.name()),
    u32: count => Cell::Count((*count).into()),
    u64: count => Cell::Count(*count),
    f64: fraction => Cell::Fraction(*fraction),
    bool: flag => Cell::Flag(*flag),
    Limiters: limiters => Cell::Limiters(*limiters),
}

impl<T: ToCell> ToCell for Option<T> {
    fn to_cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Unknown, T::to_cell)
    }
}

macro_rules! columns {
    ($($field:ident)*) => {
        impl KernelRecord {
            /// Calls `cell` with each field in order. `demangled` is left out if it is not there.
            pub(crate) fn try_for_each_cell<E>(
                &self,
                mut cell: impl FnMut(&'static str, Cell<'_>) -> Result<(), E>,
            ) -> Result<(), E> {
                // A field that the list lacks fails to compile here.
                let Self { $($field),* } = self;
                $(if stringify!($field) != "demangled" || self.demangled.is_some() {
                    cell(stringify!($field), $field.to_cell())?;
                })*
                Ok(())
            }
        }
    };
}

// New columns go at the end: programs may read the CSV by position.
columns! {
    file member bundle target name demangled wave_size max_workgroup_size vgprs agprs sgprs
    lds_bytes scratch_bytes vgpr_spills sgpr_spills dynamic_stack vgprs_requested
    sgprs_requested lds_bytes_requested scratch_bytes_requested wave_size_requested accum_offset
    cu_mode workgroup_size workgroup_size_source dynamic_lds_bytes modelled_gpu
    workgroups_per_unit waves_per_simd max_waves_per_simd limited_by next_waves_per_simd
    cut_vgprs cut_sgprs cut_lds_bytes next_waves_per_eu headroom_vgprs headroom_sgprs
    headroom_lds_bytes code_object_version symbol_bytes stub triton_hash num_warps num_stages
    num_ctas waves_per_eu reserved_vgpr_first reserved_vgpr_count reserved_sgpr_first
    reserved_sgpr_count triton_tiles
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Unknown => serializer.serialize_none(),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Count(count) => serializer.serialize_u64(count),
            Self::Fraction(fraction) => serializer.serialize_f64(fraction),
            Self::Flag(flag) => serializer.serialize_bool(flag),
            Self::Limiters(limiters) => serializer.collect_seq(limiters.iter().map(Limiter::name)),
        }
    }
}

impl Serialize for KernelRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.try_for_each_cell(|name, cell| map.serialize_entry(name, &cell))?;
        map.end()
    }
}
