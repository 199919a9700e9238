//! The integer arithmetic of the ALUs, and the f32 arithmetic that division expands to.
//!
//! The formulas follow the pseudocode of AMD's ISA manuals. A name lacks its `v_` or `s_`.

use gfxlens_isa::Opcode;

use super::number::{Formula, Number, formula};
use crate::opcodes::{ByOpcode, without_unit};

/// What becomes of SCC, or of a lane's carry.
#[derive(Clone, Copy)]
pub(super) enum Flag {
    Untouched,
    IsNonZero,
    Is(Formula),
}

/// One name for an operation that generations spell differently.
pub(super) fn canonical(opcode: &Opcode) -> &'static str {
    const SPELLINGS: [(&str, &str); 14] = [
        ("add_co_ci_", "addc_"),
        ("sub_co_ci_", "subb_"),
        ("subrev_co_ci_", "subbrev_"),
        ("_nc_", "_"),
        ("_co_", "_"),
        ("_not1_", "n2_"),
        ("_not0_", "n1_"),
        ("_legacy_u16", "_u16"),
        ("_legacy_i16", "_i16"),
        ("clz_i32_u", "ffbh_u"),
        ("flbit_i32_b", "ffbh_u"),
        ("ctz_i32_", "ffbl_"),
        ("ff1_i32_", "ffbl_"),
        ("bfrev_", "brev_"),
    ];
    static NAMES: ByOpcode<String> = ByOpcode::new();
    NAMES.get(opcode, || {
        let name = without_unit(opcode.stem()).into();
        SPELLINGS.iter().fold(name, |name: String, (own, common)| name.replace(own, common))
    })
}

/// Operations in which each bit of the result depends on the same bit of the sources alone.
pub(super) fn bitwise(name: &str) -> Option<Formula> {
    let (operation, number_type) = name.rsplit_once('_')?;
    macro_rules! of_type {
        ($type:ty) => {
            match operation {
                "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => formula!(|a: $type| a),
                "not" => formula!(|a: $type| !a),
                "and" => formula!(|a: $type, b: $type| a & b),
                "or" => formula!(|a: $type, b: $type| a | b),
                "xor" => formula!(|a: $type, b: $type| a ^ b),
                "nand" => formula!(|a: $type, b: $type| !(a & b)),
                "nor" => formula!(|a: $type, b: $type| !(a | b)),
                "xnor" => formula!(|a: $type, b: $type| !(a ^ b)),
                "andn1" => formula!(|a: $type, b: $type| !a & b),
                "andn2" => formula!(|a: $type, b: $type| a & !b),
                "orn1" => formula!(|a: $type, b: $type| !a | b),
                "orn2" => formula!(|a: $type, b: $type| a | !b),
                _ => return None,
            }
        };
    }
    Some(match number_type {
        "b16" => of_type!(u16),
        "b32" => of_type!(u32),
        "b64" => of_type!(u64),
        _ => return None,
    })
}

/// The third source chooses the second, or else the first.
pub(super) fn select(bits: u8) -> Formula {
    match bits {
        16 => formula!(|a: u16, b: u16, takes_b: bool| if takes_b { b } else { a }),
        32 => formula!(|a: u32, b: u32, takes_b: bool| if takes_b { b } else { a }),
        _ => formula!(|a: u64, b: u64, takes_b: bool| if takes_b { b } else { a }),
    }
}

/// `name` is what follows `cmp_`, such as `lt_u32`.
pub(super) fn comparison(name: &str) -> Option<Formula> {
    let (relation, number_type) = name.split_once('_')?;
    macro_rules! of_type {
        ($type:ty) => {
            match relation {
                "eq" => formula!(|a: $type, b: $type| a == b),
                "ne" | "neq" => formula!(|a: $type, b: $type| a != b),
                "lg" => {
                    formula!(|a: $type, b: $type| a.partial_cmp(&b).is_some_and(|it| it.is_ne()))
                }
                "lt" => formula!(|a: $type, b: $type| a < b),
                "le" => formula!(|a: $type, b: $type| a <= b),
                "gt" => formula!(|a: $type, b: $type| a > b),
                "ge" => formula!(|a: $type, b: $type| a >= b),
                _ => return None,
            }
        };
    }
    Some(match number_type {
        "u16" => of_type!(u16),
        "i16" => of_type!(i16),
        "u32" => of_type!(u32),
        "i32" => of_type!(i32),
        "u64" => of_type!(u64),
        "i64" => of_type!(i64),
        "f32" => of_type!(f32),
        _ => return None,
    })
}

/// What both ALUs compute alike, and without a flag.
fn common(name: &str) -> Option<Formula> {
    Some(match name {
        "mul_lo_u32" | "mul_i32" | "mulk_i32" => formula!(|a: u32, b: u32| a.wrapping_mul(b)),
        "mul_hi_u32" => formula!(|a: u32, b: u32| (u64::from(a) * u64::from(b)) >> 32),
        "mul_hi_i32" => formula!(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "add_u64" => formula!(|a: u64, b: u64| a.wrapping_add(b)),
        "sub_u64" => formula!(|a: u64, b: u64| a.wrapping_sub(b)),
        "mul_u64" => formula!(|a: u64, b: u64| a.wrapping_mul(b)),
        "bfm_b32" => formula!(|width: u32, at: u32| (ones(width & 31) as u32).wrapping_shl(at)),
        "bfm_b64" => formula!(|width: u32, at: u32| ones(width & 63).wrapping_shl(at)),
        "brev_b32" => formula!(|a: u32| a.reverse_bits()),
        "brev_b64" => formula!(|a: u64| a.reverse_bits()),
        "ffbh_u32" => formula!(|a: u32| if a == 0 { u32::MAX } else { a.leading_zeros() }),
        "ffbh_u64" => formula!(|a: u64| if a == 0 { u32::MAX } else { a.leading_zeros() }),
        "ffbl_b32" => formula!(|a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }),
        "ffbl_b64" => formula!(|a: u64| if a == 0 { u32::MAX } else { a.trailing_zeros() }),
        "ffbh_i32" | "cls_i32" | "flbit_i32" => {
            formula!(|a: i32| if a == a >> 31 { u32::MAX } else { (a ^ a >> 31).leading_zeros() })
        }
        "cvt_f32_u32" => formula!(|a: u32| a as f32),
        "cvt_f32_i32" => formula!(|a: i32| a as f32),
        "cvt_u32_f32" => formula!(|a: f32| a as u32),
        "cvt_i32_f32" => formula!(|a: f32| a as i32),
        // The hardware may be off by one in the last place, which every division corrects.
        "rcp_f32" | "rcp_iflag_f32" => formula!(|a: f32| 1.0 / a),
        "trunc_f32" => formula!(|a: f32| a.trunc()),
        "mul_f32" => formula!(|a: f32, b: f32| a * b),
        "fma_f32" | "fmac_f32" | "fmamk_f32" | "fmaak_f32" => {
            // `mul_add` calls the C library, and MinGW's rounds twice.
            formula!(|a: f32, b: f32, c: f32| libm::fmaf(a, b, c))
        }
        "mad_f32" | "mac_f32" | "madmk_f32" | "madak_f32" => {
            formula!(|a: f32, b: f32, c: f32| a * b + c)
        }
        _ => return None,
    })
}

/// Additions and subtractions with their carry. A third source is the carry that comes in.
fn with_carry(name: &str) -> Option<(Formula, Flag)> {
    let (result, carry) = match name {
        "add_u32" => (
            formula!(|a: u32, b: u32| a.wrapping_add(b)),
            formula!(|a: u32, b: u32| a.checked_add(b).is_none()),
        ),
        "sub_u32" => {
            (formula!(|a: u32, b: u32| a.wrapping_sub(b)), formula!(|a: u32, b: u32| a < b))
        }
        "subrev_u32" => {
            (formula!(|a: u32, b: u32| b.wrapping_sub(a)), formula!(|a: u32, b: u32| b < a))
        }
        "addc_u32" => (
            formula!(|a: u32, b: u32, c: bool| a.wrapping_add(b).wrapping_add(c.into())),
            formula!(|a: u32, b: u32, c: bool| (u64::from(a) + u64::from(b) + u64::from(c)) >> 32),
        ),
        "subb_u32" => (
            formula!(|a: u32, b: u32, c: bool| a.wrapping_sub(b).wrapping_sub(c.into())),
            formula!(|a: u32, b: u32, c: bool| a < b || (a == b && c)),
        ),
        "subbrev_u32" => (
            formula!(|a: u32, b: u32, c: bool| b.wrapping_sub(a).wrapping_sub(c.into())),
            formula!(|a: u32, b: u32, c: bool| b < a || (a == b && c)),
        ),
        "add_i32" | "addk_i32" => (
            formula!(|a: i32, b: i32| a.wrapping_add(b)),
            formula!(|a: i32, b: i32| a.checked_add(b).is_none()),
        ),
        "sub_i32" => (
            formula!(|a: i32, b: i32| a.wrapping_sub(b)),
            formula!(|a: i32, b: i32| a.checked_sub(b).is_none()),
        ),
        _ => return None,
    };
    Some((result, Flag::Is(carry)))
}

pub(super) fn scalar(name: &str) -> Option<(Formula, Flag)> {
    macro_rules! shifted_sum {
        ($shift:literal) => {
            (
                formula!(|a: u32, b: u32| (a << $shift).wrapping_add(b)),
                Flag::Is(formula!(
                    |a: u32, b: u32| (u64::from(a) << $shift) + u64::from(b) > u32::MAX.into()
                )),
            )
        };
    }
    let nonzero = |formula| (formula, Flag::IsNonZero);
    let plain = |formula| (formula, Flag::Untouched);
    let choice = |formula, takes_first| (formula, Flag::Is(takes_first));
    Some(match name {
        "movk_i32" => plain(formula!(|a: u32| a)),
        "lshl_b32" => nonzero(formula!(|a: u32, b: u32| a.wrapping_shl(b))),
        "lshr_b32" => nonzero(formula!(|a: u32, b: u32| a.wrapping_shr(b))),
        "ashr_i32" => nonzero(formula!(|a: i32, b: u32| a.wrapping_shr(b))),
        "lshl_b64" => nonzero(formula!(|a: u64, b: u32| a.wrapping_shl(b))),
        "lshr_b64" => nonzero(formula!(|a: u64, b: u32| a.wrapping_shr(b))),
        "ashr_i64" => nonzero(formula!(|a: i64, b: u32| a.wrapping_shr(b))),
        "lshl1_add_u32" => shifted_sum!(1),
        "lshl2_add_u32" => shifted_sum!(2),
        "lshl3_add_u32" => shifted_sum!(3),
        "lshl4_add_u32" => shifted_sum!(4),
        "abs_i32" => nonzero(formula!(|a: i32| a.wrapping_abs())),
        "absdiff_i32" => nonzero(formula!(|a: i32, b: i32| a.wrapping_sub(b).wrapping_abs())),
        "min_u32" => choice(formula!(|a: u32, b: u32| a.min(b)), comparison("lt_u32")?),
        "min_i32" => choice(formula!(|a: i32, b: i32| a.min(b)), comparison("lt_i32")?),
        "max_u32" => choice(formula!(|a: u32, b: u32| a.max(b)), comparison("ge_u32")?),
        "max_i32" => choice(formula!(|a: i32, b: i32| a.max(b)), comparison("ge_i32")?),
        "bfe_u32" => {
            nonzero(formula!(|a: u32, b: u32| a.wrapping_shr(b) & ones(b >> 16 & 127) as u32))
        }
        "bfe_u64" => nonzero(formula!(|a: u64, b: u32| a.wrapping_shr(b) & ones(b >> 16 & 127))),
        "bfe_i32" => nonzero(formula!(|a: i32, b: u32| {
            signed_field(a.wrapping_shr(b).into(), b >> 16 & 127) as i32
        })),
        "bfe_i64" => {
            nonzero(formula!(|a: i64, b: u32| signed_field(a.wrapping_shr(b), b >> 16 & 127)))
        }
        "bitset0_b32" => plain(formula!(|a: u32, bit: u32| a & !1u32.wrapping_shl(bit))),
        "bitset1_b32" => plain(formula!(|a: u32, bit: u32| a | 1u32.wrapping_shl(bit))),
        "bitset0_b64" => plain(formula!(|a: u64, bit: u32| a & !1u64.wrapping_shl(bit))),
        "bitset1_b64" => plain(formula!(|a: u64, bit: u32| a | 1u64.wrapping_shl(bit))),
        "sext_i32_i8" => plain(formula!(|a: i8| i32::from(a))),
        "sext_i32_i16" => plain(formula!(|a: i16| i32::from(a))),
        "bcnt0_i32_b32" => nonzero(formula!(|a: u32| a.count_zeros())),
        "bcnt0_i32_b64" => nonzero(formula!(|a: u64| a.count_zeros())),
        "bcnt1_i32_b32" => nonzero(formula!(|a: u32| a.count_ones())),
        "bcnt1_i32_b64" => nonzero(formula!(|a: u64| a.count_ones())),
        "pack_ll_b32_b16" => plain(formula!(|a: u32, b: u32| a & 0xffff | b << 16)),
        "pack_lh_b32_b16" => plain(formula!(|a: u32, b: u32| a & 0xffff | b & !0xffff)),
        "pack_hl_b32_b16" => plain(formula!(|a: u32, b: u32| a >> 16 | b << 16)),
        "pack_hh_b32_b16" => plain(formula!(|a: u32, b: u32| a >> 16 | b & !0xffff)),
        _ => return with_carry(name).or_else(|| common(name).map(plain)),
    })
}

/// `s_bitcmp0_b32` and its kin.
pub(super) fn bit_test(name: &str) -> Option<Formula> {
    Some(match name {
        "bitcmp0_b32" => formula!(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        "bitcmp1_b32" => formula!(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        "bitcmp0_b64" => formula!(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        "bitcmp1_b64" => formula!(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        _ => return None,
    })
}

/// With the `clamp` modifier.
pub(super) fn saturating(name: &str) -> Option<Formula> {
    Some(match name {
        "add_u32" => formula!(|a: u32, b: u32| a.saturating_add(b)),
        "sub_u32" => formula!(|a: u32, b: u32| a.saturating_sub(b)),
        "subrev_u32" => formula!(|a: u32, b: u32| b.saturating_sub(a)),
        "add_i32" => formula!(|a: i32, b: i32| a.saturating_add(b)),
        "sub_i32" => formula!(|a: i32, b: i32| a.saturating_sub(b)),
        _ => return None,
    })
}

pub(super) fn vector(name: &str) -> Option<(Formula, Flag)> {
    let plain = || {
        let found = vector_32(name).or_else(|| vector_64(name)).or_else(|| vector_16(name));
        found.or_else(|| extreme(name)).or_else(|| common(name)).or_else(|| bitwise(name))
    };
    with_carry(name).or_else(|| Some((plain()?, Flag::Untouched)))
}

fn vector_32(name: &str) -> Option<Formula> {
    Some(match name {
        "lshlrev_b32" => formula!(|a: u32, b: u32| b.wrapping_shl(a)),
        "lshrrev_b32" => formula!(|a: u32, b: u32| b.wrapping_shr(a)),
        "ashrrev_i32" => formula!(|a: u32, b: i32| b.wrapping_shr(a)),
        "add3_u32" => formula!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "or3_b32" => formula!(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => formula!(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => formula!(|a: u32, b: u32, c: u32| a & b | c),
        "xad_u32" => formula!(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "lshl_or_b32" => formula!(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        "lshl_add_u32" => formula!(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        "add_lshl_u32" => formula!(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        "mad_u32" => formula!(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
        "sad_u32" => formula!(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        "mul_u32_u24" => formula!(|a: u32, b: u32| (u24(a) * u24(b)) as u32),
        "mul_i32_i24" => formula!(|a: u32, b: u32| (i24(a) * i24(b)) as u32),
        "mul_hi_u32_u24" => formula!(|a: u32, b: u32| (u24(a) * u24(b)) >> 32),
        "mul_hi_i32_i24" => formula!(|a: u32, b: u32| ((i24(a) * i24(b)) >> 32) as u32),
        "mad_u32_u24" => {
            formula!(|a: u32, b: u32, c: u32| c.wrapping_add((u24(a) * u24(b)) as u32))
        }
        "mad_i32_i24" => {
            formula!(|a: u32, b: u32, c: u32| c.wrapping_add((i24(a) * i24(b)) as u32))
        }
        "mad_u32_u16" => {
            formula!(|a: u16, b: u16, c: u32| c.wrapping_add(u32::from(a) * u32::from(b)))
        }
        "mad_i32_i16" => {
            formula!(|a: i16, b: i16, c: i32| c.wrapping_add(i32::from(a) * i32::from(b)))
        }
        "bfe_u32" => formula!(|a: u32, b: u32, c: u32| a.wrapping_shr(b) & ones(c & 31) as u32),
        "bfe_i32" => {
            formula!(|a: i32, b: u32, c: u32| signed_field(a.wrapping_shr(b).into(), c & 31) as i32)
        }
        "bfi_b32" => formula!(|a: u32, b: u32, c: u32| a & b | !a & c),
        "alignbit_b32" => formula!(|a: u32, b: u32, c: u8| (joined(a, b) >> (c & 31)) as u32),
        "alignbyte_b32" => formula!(|a: u32, b: u32, c: u8| (joined(a, b) >> (8 * (c & 3))) as u32),
        "perm_b32" => formula!(|a: u32, b: u32, c: u32| permuted_bytes(joined(a, b), c)),
        "bitop3_b32" | "bitop2_b32" => {
            formula!(|a: u32, b: u32, c: u32, table: u8| by_truth_table([a, b, c], table))
        }
        "bcnt_u32_b32" => formula!(|a: u32, b: u32| b.wrapping_add(a.count_ones())),
        "mbcnt_lo_u32_b32" => {
            formula!(|a: u32, b: u32, below: u64| b.wrapping_add((a & below as u32).count_ones()))
        }
        "mbcnt_hi_u32_b32" => formula!(|a: u32, b: u32, below: u64| {
            b.wrapping_add((a & (below >> 32) as u32).count_ones())
        }),
        "cvt_f32_ubyte0" => formula!(|a: u8| f32::from(a)),
        "cvt_f32_ubyte1" => formula!(|a: u32| f32::from((a >> 8) as u8)),
        "cvt_f32_ubyte2" => formula!(|a: u32| f32::from((a >> 16) as u8)),
        "cvt_f32_ubyte3" => formula!(|a: u32| f32::from((a >> 24) as u8)),
        "cvt_u32_u16" => formula!(|a: u16| u32::from(a)),
        "cvt_i32_i16" => formula!(|a: i16| i32::from(a)),
        _ => return None,
    })
}

fn vector_64(name: &str) -> Option<Formula> {
    Some(match name {
        "lshlrev_b64" => formula!(|a: u32, b: u64| b.wrapping_shl(a)),
        "lshrrev_b64" => formula!(|a: u32, b: u64| b.wrapping_shr(a)),
        "ashrrev_i64" => formula!(|a: u32, b: i64| b.wrapping_shr(a)),
        "lshl_add_u64" => formula!(|a: u64, b: u32, c: u64| (a << (b & 7)).wrapping_add(c)),
        "mad_u64_u32" => {
            formula!(|a: u32, b: u32, c: u64| c.wrapping_add(u64::from(a) * u64::from(b)))
        }
        "mad_i64_i32" => {
            formula!(|a: i32, b: i32, c: i64| c.wrapping_add(i64::from(a) * i64::from(b)))
        }
        _ => return None,
    })
}

fn vector_16(name: &str) -> Option<Formula> {
    Some(match name {
        "add_u16" | "add_i16" => formula!(|a: u16, b: u16| a.wrapping_add(b)),
        "sub_u16" | "sub_i16" => formula!(|a: u16, b: u16| a.wrapping_sub(b)),
        "subrev_u16" => formula!(|a: u16, b: u16| b.wrapping_sub(a)),
        "mul_lo_u16" => formula!(|a: u16, b: u16| a.wrapping_mul(b)),
        "mad_u16" | "mad_i16" => {
            formula!(|a: u16, b: u16, c: u16| a.wrapping_mul(b).wrapping_add(c))
        }
        "lshlrev_b16" => formula!(|a: u16, b: u16| b.wrapping_shl(a.into())),
        "lshrrev_b16" => formula!(|a: u16, b: u16| b.wrapping_shr(a.into())),
        "ashrrev_i16" => formula!(|a: u16, b: i16| b.wrapping_shr(a.into())),
        "bitop3_b16" => formula!(|a: u16, b: u16, c: u16, table: u8| {
            by_truth_table([a, b, c].map(u32::from), table) as u16
        }),
        _ => return None,
    })
}

/// Minimum, maximum and median.
fn extreme(name: &str) -> Option<Formula> {
    let (operation, number_type) = name.rsplit_once('_')?;
    macro_rules! of_type {
        ($type:ty) => {
            match operation {
                "min" => formula!(|a: $type, b: $type| a.min(b)),
                "max" => formula!(|a: $type, b: $type| a.max(b)),
                "min3" => formula!(|a: $type, b: $type, c: $type| a.min(b).min(c)),
                "max3" => formula!(|a: $type, b: $type, c: $type| a.max(b).max(c)),
                "med3" => formula!(|a: $type, b: $type, c: $type| c.clamp(a.min(b), a.max(b))),
                "minmax" => formula!(|a: $type, b: $type, c: $type| a.min(b).max(c)),
                "maxmin" => formula!(|a: $type, b: $type, c: $type| a.max(b).min(c)),
                "add_min" => formula!(|a: $type, b: $type, c: $type| a.saturating_add(b).min(c)),
                "add_max" => formula!(|a: $type, b: $type, c: $type| a.saturating_add(b).max(c)),
                _ => return None,
            }
        };
    }
    Some(match number_type {
        "u16" => of_type!(u16),
        "i16" => of_type!(i16),
        "u32" => of_type!(u32),
        "i32" => of_type!(i32),
        "u64" => of_type!(u64),
        "i64" => of_type!(i64),
        _ => return None,
    })
}

/// The lowest `count` bits.
pub fn ones(count: u32) -> u64 {
    1u64.checked_shl(count).map_or(u64::MAX, |bit| bit - 1)
}

/// The lowest `bits` of `number`, with their sign extended.
pub(super) fn signed_field(number: i64, bits: u32) -> i64 {
    let unused = 64 - bits.min(64);
    number.checked_shl(unused).map_or(0, |field| field >> unused)
}

fn u24(number: u32) -> u64 {
    u64::from(number) & ones(24)
}

fn i24(number: u32) -> i64 {
    signed_field(number.into(), 24)
}

fn joined(high: u32, low: u32) -> u64 {
    high.into_bits() << 32 | low.into_bits()
}

fn permuted_bytes(bytes: u64, selectors: u32) -> u32 {
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match selector {
        0..8 => (bytes >> (8 * selector)) as u8,
        8..12 => 0xff * ((bytes >> (16 * (selector - 8) + 15)) as u8 & 1),
        12 => 0,
        _ => 0xff,
    }))
}

fn by_truth_table([a, b, c]: [u32; 3], table: u8) -> u32 {
    let term = |row: u8| {
        let pick = |value: u32, bit: u8| if row & bit != 0 { value } else { !value };
        pick(a, 4) & pick(b, 2) & pick(c, 1)
    };
    (0..8).filter(|row| table >> row & 1 == 1).map(term).fold(0, |all, term| all | term)
}
