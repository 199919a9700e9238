//! A record as named cells, from which JSON and CSV are written.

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

pub(super) trait ToCell {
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

/// Defines the record, the walk over its cells, and the part of it that a saved scan restores.
macro_rules! kernel_record {
    (
        $(#[$attribute:meta])*
        pub struct KernelRecord {
            $($(#[$field_attribute:meta])* pub $field:ident: $type:ty $(=> $saved:ident)?,)*
        }
    ) => {
        $(#[$attribute])*
        pub struct KernelRecord {
            $($(#[$field_attribute])* pub $field: $type,)*
        }

        impl KernelRecord {
            /// Calls `cell` with each field in order. `demangled` is left out if it is not there.
            pub(crate) fn try_for_each_cell<E>(
                &self,
                mut cell: impl FnMut(&'static str, super::Cell<'_>) -> Result<(), E>,
            ) -> Result<(), E> {
                $(if stringify!($field) != "demangled" || self.demangled.is_some() {
                    cell(stringify!($field), super::columns::ToCell::to_cell(&self.$field))?;
                })*
                Ok(())
            }
        }

        super::saved::saved_kernel! { $($($saved $field: $type,)?)* }
    };
}
pub(super) use kernel_record;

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
