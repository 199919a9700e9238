//! Target IDs, sizes and LLVM's option syntax: the commands that read no file.
#![no_main]

use gfxlens::target::TargetId;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(id) = TargetId::from_user_input(text) {
        assert_eq!(id.to_string().parse(), Ok(id));
    }
    for start in
        [["gfxlens", "calc-occupancy", "-mcpu=gfx1201"], ["gfxlens", "occupancy", "--gpu=gfx942"]]
    {
        let args = start.into_iter().chain(text.split(' '));
        assert!(gfxlens::cli::run(args, &mut std::io::sink(), &mut std::io::sink()) <= 2);
    }
});
