use gfxlens_target::{Gpu, Resources, Unit, WaveSize, llvm};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn units() -> impl Strategy<Value = Unit> {
    (0..Gpu::all().len(), any::<bool>(), any::<bool>()).prop_map(|(index, wave64, cu_mode)| {
        let unit = Unit::new(&Gpu::all()[index]).with_cu_mode(cu_mode);
        if wave64 { unit.with_wave_size(WaveSize::Wave64).unwrap_or(unit) } else { unit }
    })
}

fn kernels() -> impl Strategy<Value = (Unit, Resources)> {
    let size = prop_oneof![1..=1024u32, (1..=16u32).prop_map(|waves| waves * 64)];
    let vgprs = prop_oneof![0..130u32, 0..1100u32];
    let lds_bytes = prop_oneof![Just(0), 0..20_000u32, 0..340_000u32];
    (units(), size, vgprs, 0..=108u32, lds_bytes).prop_map(|(unit, size, vgprs, sgprs, lds)| {
        let sgprs = unit.gpu().fixed_sgprs().unwrap_or(sgprs.min(unit.gpu().max_sgprs()));
        (unit, Resources::new(size).with_vgprs(vgprs).with_sgprs(sgprs).with_lds_bytes(lds))
    })
}

fn workgroups(unit: Unit, kernel: Resources) -> u32 {
    unit.occupancy(kernel).workgroups_per_unit
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn advice_reaches_the_step_and_one_unit_more_does_not((unit, kernel) in kernels()) {
        let now = workgroups(unit, kernel);
        let Some(step) = unit.next_step(kernel) else {
            let sgprs = unit.gpu().fixed_sgprs().unwrap_or(0);
            let smallest = Resources::new(kernel.workgroup_size).with_sgprs(sgprs);
            prop_assert_eq!(workgroups(unit, smallest), now, "a cut would have helped");
            return Ok(());
        };
        let cut = kernel
            .with_vgprs(kernel.vgprs - step.cut_vgprs)
            .with_sgprs(kernel.sgprs - step.cut_sgprs)
            .with_lds_bytes(kernel.lds_bytes - step.cut_lds_bytes);
        prop_assert_eq!(unit.occupancy(cut), step.occupancy);
        prop_assert!(step.occupancy.workgroups_per_unit > now);
        for (amount, one_more) in [
            (step.cut_vgprs, cut.with_vgprs(cut.vgprs + 1)),
            (step.cut_sgprs, cut.with_sgprs(cut.sgprs + 1)),
            (step.cut_lds_bytes, cut.with_lds_bytes(cut.lds_bytes + 1)),
        ] {
            prop_assert!(amount == 0 || workgroups(unit, one_more) == now);
        }
    }

    #[test]
    fn headroom_keeps_the_step_and_one_unit_more_loses_it((unit, kernel) in kernels()) {
        let now = workgroups(unit, kernel);
        let Some(budget) = unit.headroom(kernel) else {
            prop_assert_eq!(now, 0);
            return Ok(());
        };
        let full = kernel
            .with_vgprs(budget.max_vgprs)
            .with_sgprs(budget.max_sgprs)
            .with_lds_bytes(budget.max_lds_bytes);
        prop_assert_eq!(workgroups(unit, full), now);
        prop_assert!(workgroups(unit, kernel.with_vgprs(full.vgprs + 1)) < now);
        prop_assert!(workgroups(unit, kernel.with_lds_bytes(full.lds_bytes + 1)) < now);
        if full.sgprs < unit.gpu().max_sgprs() {
            prop_assert!(workgroups(unit, kernel.with_sgprs(full.sgprs + 1)) < now);
        }
    }

    #[test]
    fn no_size_beats_the_best_sizes((unit, kernel) in kernels()) {
        let best = unit.best_workgroup_sizes(kernel).first().map_or(0, |&size| {
            let mut resized = kernel;
            resized.workgroup_size = size;
            unit.occupancy(resized).waves_per_unit
        });
        prop_assert!(unit.occupancy(kernel).waves_per_unit <= best);
    }

    #[test]
    fn no_member_is_weaker_than_the_weakest((unit, kernel) in kernels()) {
        let weakest = workgroups(Unit::new(unit.gpu().weakest_member()), kernel);
        for member in unit.gpu().members() {
            prop_assert!(workgroups(Unit::new(member), kernel) >= weakest);
        }
    }

    #[test]
    fn any_counts_give_a_figure_within_the_slots(
        unit in units(),
        counts in prop::array::uniform6(prop_oneof![any::<u32>(), 0..2000u32, Just(u32::MAX)]),
    ) {
        let [size, other_size, vgprs, sgprs, lds, block_size] = counts;
        let kernel = Resources::new(size).with_vgprs(vgprs).with_sgprs(sgprs).with_lds_bytes(lds);
        let slots = unit.gpu().max_waves_per_simd();
        let reached = unit.next_step(kernel).map_or(unit.occupancy(kernel), |step| step.occupancy);
        prop_assert!(reached.waves_per_simd <= f64::from(slots));
        let model = llvm::Model::new(unit).with_dynamic_vgpr_block_size(block_size);
        prop_assert!((1..=slots).contains(&model.waves_per_simd(kernel)));
        prop_assert!(*model.waves_by_workgroup(lds, size..=other_size).end() <= slots);
    }
}
