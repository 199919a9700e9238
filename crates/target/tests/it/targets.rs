use gfxlens_target::{
    AgprFile, Compatibility, Feature, Gpu, Product, Resources, TargetId, Unit, WaveSize, llvm,
};

use crate::table;

#[test]
fn the_table_holds_what_llvm_24_reported() {
    let rows = table("targets.csv");
    assert_eq!((rows.len(), Gpu::all().len()), (62, 62));
    for row in rows {
        let gpu = Gpu::from_name(row.text("name")).unwrap();
        let mach = u8::from_str_radix(&row.text("elf_mach")[2..], 16).unwrap();
        assert_eq!(Gpu::from_elf_mach(mach), Some(gpu));
        assert_eq!(gpu.legacy_names().join(" "), row.text("aliases"));
        assert_eq!(gpu.triple_arch(), row.text("triple_arch"));
        assert_eq!(gpu.generic().map_or("", Gpu::name), row.text("generic"));
        assert_eq!(gpu.default_wave_size().lanes(), row.number("default_wave"));
        assert_eq!(gpu.has_wgp_mode(), row.number("has_wgp_mode") == 1);
        assert_eq!(gpu.agpr_file() == AgprFile::Unified, row.text("agprs") == "unified");
        assert_eq!(gpu.agpr_file() == AgprFile::Separate, row.text("agprs") == "separate");
        for feature in [Feature::Xnack, Feature::Sramecc] {
            assert_eq!(gpu.can_select(feature), row.text(feature.name()) == "selectable");
        }
        for size in [WaveSize::Wave32, WaveSize::Wave64] {
            let legal = row.text("wave_sizes").contains(&size.lanes().to_string());
            let granule = legal.then(|| row.number(&format!("vgpr_encoding_w{}", size.lanes())));
            assert_eq!(gpu.vgpr_encoding_granule(size), granule, "{gpu}");
        }
        let unit = Unit::new(gpu);
        assert_eq!(llvm::Model::new(unit).lds_pool_bytes(), row.number("lds_pool"));
        assert_eq!(unit.max_lds_bytes(), row.number("lds_addressable"));
        let by_lds = unit.workgroup_limits(Resources::new(1).with_lds_bytes(1)).last().unwrap().1;
        assert_eq!(by_lds, row.number("hw_lds_pool") / row.number("hw_lds_granule"), "{gpu}");
        assert!(!gpu.weakest_member().is_generic());
    }
}

#[test]
fn every_product_name_finds_its_gpu() {
    let rows = table("products.csv");
    assert_eq!(rows.len(), Product::all().len());
    for row in rows {
        for name in row.text("also_known_as").split_terminator(';').chain([row.text("product")]) {
            assert_eq!(TargetId::from_user_input(name).unwrap().to_string(), row.text("target"));
        }
    }
}

#[test]
fn people_may_type_a_gpu_in_many_ways() {
    for (typed, id) in [
        (" mi300x ", "gfx942"),
        ("AMD Instinct MI300X", "gfx942"),
        ("MI250X:XNACK+", "gfx90a:xnack+"),
        ("rx7900xtx", "gfx1100"),
        ("AMD Radeon(TM) RX 7900 XTX", "gfx1100"),
        ("7900-XT", "gfx1100"),
        ("AMD Instinct MI300X VF", "gfx942"),
        ("AMD Instinct MI250X / MI250", "gfx90a"),
        ("strix halo", "gfx1151"),
        ("GFX90A", "gfx90a"),
        ("Fiji", "gfx803"),
        ("amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-", "gfx942:sramecc+:xnack-"),
    ] {
        assert_eq!(TargetId::from_user_input(typed).unwrap().to_string(), id);
    }
    for typed in ["", "radeon", "MI300", "MI250X / MI300X", "MI250X /", "gfx1100:xnack+"] {
        assert!(TargetId::from_user_input(typed).is_err(), "{typed}");
    }
}

#[test]
fn target_ids_follow_clangs_grammar() {
    for (text, canonical) in [
        ("carrizo:xnack+", "gfx801:xnack+"),
        ("gfx90a:xnack-:sramecc+", "gfx90a:sramecc+:xnack-"),
        ("gfx90a:", "gfx90a"),
        ("gfx90a:xnack+:", "gfx90a:xnack+"),
    ] {
        assert_eq!(text.parse::<TargetId>().unwrap().to_string(), canonical);
    }
    for text in [
        "gfx90a:xnack",
        "gfx90a::xnack+",
        "gfx90a::",
        "gfx90a:xnack+:xnack+",
        "GFX90A",
        "gfx90a:cumode+",
        "gfx90a+xnack",
    ] {
        assert!(text.parse::<TargetId>().is_err(), "{text}");
    }
}

#[test]
fn each_llvm_version_spells_the_triple_its_own_way() {
    for (triple, id) in [
        ("amdgcn-amd-amdhsa--gfx942", "gfx942"),
        ("amdgcn-amd-amdhsa-unknown-gfx942", "gfx942"),
        ("amdgpu9.42-amd-amdhsa-unknown-gfx942", "gfx942"),
        ("amdgpu9.0a-amd-amdhsa--", "gfx90a"),
        ("amdgcn-amd-amdhsa--gfx9-4-generic:xnack-", "gfx9-4-generic:xnack-"),
        ("amdgcn-amd-amdhsa--gfx1250:xnack-", "gfx1250:xnack-"),
        ("amdgcn-amd-amdhsa--gfx906+xnack+sram-ecc", "gfx906"),
    ] {
        assert_eq!(TargetId::from_triple(triple).unwrap().to_string(), id);
    }
    assert!(TargetId::from_triple("amdgcn-amd-amdhsa--").is_err());
}

/// Where LLVM 24, whose rules hold here, differs from what clang 22 or 23 did.
fn changed_since(clang: &str, gpu: &str, case: &str) -> bool {
    let new_in_24 = gpu == "gfx1250-strict";
    let new_in_23 = gpu.starts_with("gfx117") || gpu.starts_with("gfx13");
    let new_in_23 = new_in_23 || ["gfx1154", "gfx11-7-generic", "gfx12-5-generic"].contains(&gpu);
    let gained_wave64 = gpu.starts_with("gfx13") && case.ends_with("wavefrontsize64");
    let gained_sramecc = case.starts_with("sramecc")
        && (gpu == "gfx12-5-generic" || (clang == "22" && gpu.starts_with("gfx125")));
    new_in_24 || (clang == "22" && new_in_23) || gained_wave64 || gained_sramecc
}

#[test]
fn verdicts_on_wave_sizes_and_target_ids_are_clangs() {
    let mut compared = 0;
    for row in table("target-errors.csv.zst") {
        let (clang, case) = (row.text("clang"), row.text("case"));
        let requested: &[WaveSize] = match case {
            "+wavefrontsize32" => &[WaveSize::Wave32],
            "+wavefrontsize64" | "-mwavefrontsize64" => &[WaveSize::Wave64],
            "both" => &[WaveSize::Wave32, WaveSize::Wave64],
            // The two versions contradict each other on taking a size away.
            "-wavefrontsize32" | "-wavefrontsize64" => continue,
            _ => &[],
        };
        if changed_since(clang, row.text("target"), case) {
            continue;
        }
        compared += 1;
        let id = row.text("args").split(' ').next().unwrap().trim_start_matches("-mcpu=");
        let message = row.text("message").replace("'+", "'");
        match id.parse::<TargetId>().map(|id| WaveSize::select(Some(id.gpu()), requested)) {
            Err(_) => assert!(message.contains("invalid target ID"), "{:?}", row.0),
            Ok(Err(error)) => assert_eq!(format!("error: {error}"), message, "{:?}", row.0),
            Ok(Ok(size)) => {
                assert_ne!(row.text("verdict"), "error", "{:?}", row.0);
                assert_eq!(size.unwrap().lanes(), row.number("wave_size"), "{:?}", row.0);
            }
        }
    }
    assert_eq!(compared, 1_552);
}

#[test]
fn without_a_gpu_no_wave_size_is_assumed() {
    assert_eq!(WaveSize::select(None, &[]), Ok(None));
    assert_eq!(WaveSize::select(None, &[WaveSize::Wave32]), Ok(Some(WaveSize::Wave32)));
    assert!(WaveSize::select(None, &[WaveSize::Wave32, WaveSize::Wave64]).is_err());
}

#[test]
fn code_loads_on_its_own_gpu_or_a_member_with_matching_settings() {
    for (code, device, verdict) in [
        ("gfx90a", "gfx90a:xnack+", Compatibility::Loads),
        ("gfx90a:xnack-", "gfx90a:sramecc+:xnack-", Compatibility::Loads),
        ("gfx90a:xnack-", "gfx90a", Compatibility::DependsOnDevice),
        ("gfx90a:xnack-", "gfx90a:xnack+", Compatibility::WrongSetting(Feature::Xnack)),
        ("gfx11-generic", "gfx1151", Compatibility::Loads),
        ("gfx11-generic", "gfx1170", Compatibility::WrongGpu),
        ("gfx1100", "gfx11-generic", Compatibility::WrongGpu),
        ("gfx942", "gfx950", Compatibility::WrongGpu),
        ("gfx1250", "gfx1250-strict", Compatibility::WrongGpu),
    ] {
        let (code, device): (TargetId, TargetId) = (code.parse().unwrap(), device.parse().unwrap());
        assert_eq!(code.compatibility(&device), verdict, "{code} on {device}");
    }
}
