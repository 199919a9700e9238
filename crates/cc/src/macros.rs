//! The macros that stand in for the attributes.
//!
//! Each attribute borrows the name of a stock one that means nothing on a GPU, so that `__has_attribute`
//! finds it. What that name then expands to depends on the run.

/// In the order in which errors at one place are reported.
pub(crate) const ATTRIBUTES: [&str; 3] = [
    "amdgpu_tools_insert_nops",
    "amdgpu_tools_num_reserved_vgpr",
    "amdgpu_tools_num_reserved_sgpr",
];

/// For the two with an argument.
pub(crate) const BORROWED: [&str; 2] = ["__swift_async_name__", "__swift_async_error__"];

/// What the probe puts for the nops, in source and in IR.
pub(crate) const NOPS_PROBE: [&str; 2] =
    ["__cfi_canonical_jump_table__", "cfi-canonical-jump-table"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Nothing at all, so that only the user's other errors are left.
    Absent,
    /// For the real compile, whose code it does not change.
    Inert,
    /// The same for OpenCL C, in which a variadic macro is an extension.
    InertWithOneArgument,
    /// A stock attribute with the same subjects and arguments, so that clang finds the errors.
    Check,
    /// Something that shows in the IR.
    Probe,
}

/// An attribute that does nothing, so that a constant or macro in `count` is not unused.
fn mention(count: &str) -> String {
    format!("__diagnose_if__(({count})&0,\"\",\"warning\")")
}

/// Arguments for the real compile of a source.
pub(crate) fn inert(language: &str) -> Vec<String> {
    let is_c = matches!(language, "cl" | "cl-header");
    let mut args = defines([if is_c { Mode::InertWithOneArgument } else { Mode::Inert }; 3]);
    // That `diagnose_if` is an extension is not the user's concern.
    args.push("-Wno-gcc-compat".into());
    args
}

/// Arguments for `-cc1`. A header would show in dependency files.
pub(crate) fn defines(modes: [Mode; 3]) -> Vec<String> {
    let nops = match modes[0] {
        Mode::Absent | Mode::Inert | Mode::InertWithOneArgument => "__swift_private__",
        Mode::Check => "amdgpu_waves_per_eu(0)",
        Mode::Probe => NOPS_PROBE[0],
    };
    let mut defines =
        vec!["__AMDGPU_TOOLS_ATTRIBUTES__=1".into(), format!("{}={nops}", ATTRIBUTES[0])];
    defines.extend(ATTRIBUTES.map(|name| format!("__{name}__={name}")));
    for ((name, borrowed), mode) in ATTRIBUTES[1..].iter().zip(BORROWED).zip(&modes[1..]) {
        defines.push(format!("{name}={borrowed}"));
        defines.push(match mode {
            Mode::Absent => format!("{borrowed}(...)="),
            Mode::Inert => format!("{borrowed}(...)={}", mention("__VA_ARGS__")),
            Mode::InertWithOneArgument => format!("{borrowed}(count)={}", mention("count")),
            Mode::Check => {
                format!("{borrowed}(...)=amdgpu_waves_per_eu(__VA_ARGS__ __VA_OPT__(,0))")
            }
            Mode::Probe => format!("{borrowed}(...)=annotate(\"{name}\",(unsigned)(__VA_ARGS__))"),
        });
    }
    defines.into_iter().flat_map(|define| ["-D".into(), define]).collect()
}
