use gfxlens_target::{Gpu, Limiter, Resources, Unit, WaveSize, llvm};

use crate::{Row, table};

fn unit(name: &str) -> Unit {
    Unit::new(Gpu::from_name(name).unwrap())
}

fn unit_of(row: &Row) -> Unit {
    let features = row.text("mattr");
    let unit = unit(row.text("mcpu")).with_cu_mode(features.contains("+cumode"));
    match features.contains("+wavefrontsize64") {
        true => unit.with_wave_size(WaveSize::Wave64).unwrap(),
        false => unit,
    }
}

#[test]
fn llvm_model_gives_every_column_that_llvm_24_gave() {
    let rows = table("occupancy-llvm24.csv.zst");
    assert_eq!(rows.len(), 15_059);
    for row in rows {
        let unit = unit_of(&row);
        let model = llvm::Model::new(unit)
            .with_cumode_feature(row.text("mattr").contains("+cumode"))
            .with_dynamic_vgpr_block_size(row.number("dyn_block"));
        let sizes = row.number("wg_min")..=row.number("wg_max");
        let (low, high) = model.waves_by_workgroup(row.number("lds"), sizes).into_inner();
        let vgpr = model.waves_by_vgprs(row.number("vgprs"));
        let sgpr = model.waves_by_sgprs(row.number("sgprs"));
        let most = high.min(vgpr).min(sgpr);
        let total = unit.gpu().total_vgprs(row.number("used_arch_vgprs"), row.number("used_agprs"));
        let expected = [
            "occupancy",
            "occupancy_min",
            "wg_occ_min",
            "wg_occ_max",
            "vgpr_occ",
            "sgpr_occ",
            "used_vgprs",
        ]
        .map(|column| row.number(column));
        assert_eq!([most, low.min(most), low, high, vgpr, sgpr, total], expected, "{:?}", row.0);
    }
}

#[test]
fn hardware_cases_agree() {
    let rows = table("hardware-cases.csv");
    assert_eq!(rows.len(), 23);
    for row in rows {
        let unit = unit_of(&row);
        let kernel = Resources::new(row.number("wg"))
            .with_vgprs(row.number("vgprs"))
            .with_sgprs(row.number("sgprs"))
            .with_lds_bytes(row.number("lds"));
        let found = unit.occupancy(kernel);
        let limiters: Vec<_> = found.limited_by.iter().map(Limiter::name).collect();
        assert_eq!(found.workgroups_per_unit, row.number("hw_groups"), "{:?}", row.0);
        assert_eq!(found.waves_per_unit, row.number("hw_waves_per_unit"), "{:?}", row.0);
        assert_eq!(limiters.join(" "), row.text("hw_limiters"), "{:?}", row.0);
        let llvm_waves = llvm::Model::new(unit).waves_per_simd(kernel);
        assert_eq!(llvm_waves, row.number("llvm24_waves_per_simd"), "{:?}", row.0);
    }
}

#[test]
fn a_kernel_past_a_hard_limit_cannot_launch() {
    for (gpu, kernel, limiter) in [
        ("gfx1100", Resources::new(1025), Limiter::Slots),
        ("gfx1100", Resources::new(0), Limiter::Slots),
        ("gfx1100", Resources::new(32).with_vgprs(257), Limiter::Vgprs),
        ("gfx600", Resources::new(64).with_lds_bytes(32_769), Limiter::Lds),
        ("gfx942", Resources::new(64).with_lds_bytes(u32::MAX), Limiter::Lds),
    ] {
        let found = unit(gpu).occupancy(kernel);
        assert_eq!(found.workgroups_per_unit, 0);
        assert_eq!(found.limited_by.iter().collect::<Vec<_>>(), [limiter]);
    }
}

#[test]
fn padding_is_blamed_only_when_it_alone_costs_a_workgroup() {
    let limiters = |gpu, used: Resources, vgprs, sgprs| {
        let found = unit(gpu).padded_occupancy(used, used.with_vgprs(vgprs).with_sgprs(sgprs));
        (found.workgroups_per_unit, found.limited_by.iter().collect::<Vec<_>>())
    };
    let lds_bound = Resources::new(256).with_vgprs(37).with_sgprs(46).with_lds_bytes(20_000);
    assert_eq!(limiters("gfx942", lds_bound, 136, 104), (3, vec![Limiter::Lds]));
    let three_would_fit = Resources::new(768).with_vgprs(20).with_sgprs(24);
    assert_eq!(limiters("gfx906", three_would_fit, 28, 72), (2, vec![Limiter::Requested]));
}

#[test]
fn cu_mode_has_no_effect_without_wgps() {
    for name in ["gfx942", "gfx1250"] {
        assert_eq!(unit(name).with_cu_mode(true), unit(name));
    }
    assert_eq!(unit("gfx1100").with_cu_mode(true).simds(), 2);
}
