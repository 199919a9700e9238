//! Statements, expressions, conditionals and metadata.
#![cfg(test)]

use gfxlens_asm::{Kind, Listing, Program, metadata};
use gfxlens_target::Gpu;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The value of the `.long` in `text`.
fn long(text: &str) -> Result<i64, String> {
    let listing = Listing::parse(text);
    let program = Program::new(&listing, Gpu::from_name("gfx942")).map_err(|e| e.to_string())?;
    let (at, long) = program.statements().find(|(_, s)| s.is_directive(".long")).unwrap();
    program
        .require_plain(at)
        .and_then(|()| program.evaluate(&long.arguments, at))
        .map_err(|e| e.to_string())
}

#[test]
fn statements_lose_their_comments_but_not_their_strings() {
    let text = "\u{feff}a: \"b c\": v_mov_b32 v1 /*v257*/, v2 ; x\r\n/* y\n z */ n = 4 // w\r# note\n.ascii \"a;\\\"//\"";
    let listing = Listing::parse(text);
    let found: Vec<_> = listing
        .statements()
        .iter()
        .map(|s| (s.origin.line, s.kind, &*s.name, &*s.arguments))
        .collect();
    let expected = [
        (1, Kind::Label, "a", ""),
        (1, Kind::Label, "b c", ""),
        (1, Kind::Instruction, "v_mov_b32", "v1  , v2"),
        (3, Kind::Assignment, "n", "4"),
        (5, Kind::Directive, ".ascii", "\"a;\\\"//\""),
    ];
    assert_eq!(found, expected);
}

#[test]
fn operators_bind_as_in_the_assembler() {
    for (expression, value) in [
        ("1+2&4", 1),
        ("1<<2+1", 5),
        ("1|2&4", 0),
        ("3>2", -1),
        ("-1>>63", 1),
        ("7-2-1", 4),
        ("2>1 && !0", 1),
        ("010 + 0x10 + 0b10", 26),
        ("max(totalnumvgprs(21, 10), 1, 0)", 33),
        ("alignto(9, 8) + or(1, 2) + extrasgprs(0, 0, 0)", 25),
        (".amdgcn.gfx_generation_number", 9),
    ] {
        assert_eq!(long(&format!(".long {expression}")), Ok(value), "{expression}");
    }
}

#[test]
fn a_symbol_has_the_value_in_force_where_it_is_used() {
    assert_eq!(long(".long a\n.set a, max(b, 2)\n.set b, 7"), Ok(7));
    assert_eq!(long("n = 1\nn = n + 1\n.long n\nn = 9"), Ok(2));
    assert_eq!(long(&format!("n = 0\n{}.long n", "n = n + 1\n".repeat(5000))), Ok(5000));
}

#[test]
fn the_running_count_follows_instructions_and_resets() {
    let count = "\n.long .amdgcn.next_free_vgpr\nv_mov_b32 v99, 0";
    assert_eq!(long(&format!("b = 8\nv_op v[b:b+3], s50, -|v010|{count}")), Ok(12));
    assert_eq!(long(&format!("v_op v40\n.set .amdgcn.next_free_vgpr, 0\nv_op v1{count}")), Ok(2));
}

#[test]
fn conditionals_are_decided() {
    let text =
        "a = 2\n.if a == 1\nn = 1\n.elseif a == 2\n.ifndef b\nn = 2\n.endif\n.else\nn = 3\n.endif";
    assert_eq!(long(&format!("{text}\n.long n")), Ok(2));
    assert_eq!(long(".macro unused\nv_op v9\n.endm\n.long .amdgcn.next_free_vgpr"), Ok(0));
}

#[test]
fn what_cannot_change_a_symbol_does_not_hide_it() {
    for text in [
        "#if you change this, retune\n# include the bias\nn = 1\n.SET n, 2\n.long n",
        "n = 2\n.macro unused\nn = 3\n.endm\n.long n",
        ".include \"x\"\nn = 2\nv_mov_b32 v0, n\n.long n",
        ".long n\nn = 2\n.end\n.if 1",
    ] {
        assert_eq!(long(text), Ok(2), "{text}");
    }
}

#[test]
fn what_cannot_be_followed_is_an_error_with_its_line() {
    for (text, error) in [
        ("a = b\nb = a\n.long a", "line 3: 'a' depends on itself"),
        (".long a", "line 1: 'a' is not defined in this file"),
        ("n = 0\n.rept 4\nn = n + 1\n.endr\n.long n", "line 5: 'n' depends on the .rept at line 2"),
        (".macro m\nv_op v9\n.endm\nm\n.long .amdgcn.next_free_vgpr", "the .macro at line 1"),
        (".include \"x\"\n.long n", "'n' depends on the .include at line 1"),
        (".include \"x\"\n.ifdef n\n.long 1\n.endif", "'.long' depends on the .ifdef at line 2"),
        ("#if A\n.long 1\n#else\n.long 2\n#endif", "depends on the #if at line 1"),
        (
            ".macro inc s\n.set \\s, \\s+1\n.endm\nn = 1\ninc n\n.long n",
            "'n' depends on the .macro at line 1",
        ),
        (
            ".macro inc s\n\\s = \\s+1\n.endm\nn = 1\ninc n\n.long n",
            "'n' depends on the .macro at line 1",
        ),
        ("n = 1\n.irp s, n\n.set \\s, 2\n.endr\n.long n", "'n' depends on the .irp at line 2"),
        (".include \"x\"\nn = 0\nallocate 4\n.long n", "'n' depends on the .include at line 1"),
        ("n = 0\n.include \"x\"\n.long n", "'n' depends on the .include at line 2"),
        ("n = 0\n#define n 2\n.long n", "'n' depends on the #define at line 2"),
        ("n = 0\n# if(0)\nn = 1\n# endif\n.long n", "'n' depends on the #if at line 2"),
        (".error \"too big\"\n.long 1", "line 1: .error \"too big\""),
        (".if 1\n.long 1", "line 1: .if has no end"),
        (".long 1/0", "division by zero"),
        (&format!(".long {}1", "(".repeat(100_000)), "more than 256 deep"),
    ] {
        let found = long(text).unwrap_err();
        assert!(found.contains(error), "{found}");
    }
}

#[test]
fn metadata_reads_alike_in_block_style_flow_style_and_with_tabs() {
    let block = "---\namdhsa.kernels:\n  - .args:\n      - .name: x\n    .name: 123 /* a\n b */ // why\n    \
                 .reqd_workgroup_size:\n      - 64\n      - 1\namdhsa.target: t\n...";
    let flow = "amdhsa.target: t\namdhsa.kernels:\n- { .name: '123', .args: [{.name: x}],\n    \
                .reqd_workgroup_size: [64, 1] }";
    let tabs = [block.replace("    ", "\t"), block.replace("  ", "\t"), block.replace(": ", ":\t")];
    for text in [block, flow].into_iter().chain(tabs.iter().map(String::as_str)) {
        let document = metadata::parse(&text.lines().collect::<Vec<_>>(), 1).unwrap();
        let entries: Vec<_> = document.kernels[0].iter().map(|e| (&*e.key, &*e.value)).collect();
        let size = ".reqd_workgroup_size";
        assert_eq!(entries, [(".name", "123"), (size, "64"), (size, "1")], "{text}");
        assert_eq!((document.kernels.len(), document.target.as_deref()), (1, Some("t")));
    }
}

#[test]
fn a_yaml_error_counts_lines_from_the_top_of_the_listing() {
    assert_eq!(metadata::parse(&["a: 1", "b: c: d"], 40).unwrap_err().line, 41);
}

#[rustfmt::skip]
const PIECES: [&str; 30] = [
    "\n", "\r", " ", "a", "é", ":", "=", "(", ")", "1", "/*", "*/", ";", "\"", "\\", "#if ", ".if ",
    ".else", ".endif", ".macro ", ".endm", ".set a,", "v[", "]", "-", "\u{feff}", ".amdgpu_metadata",
    ".end_amdgpu_metadata", ".amdgcn.next_free_vgpr", "\n",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_prints_back_and_can_be_followed(
        pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..40),
    ) {
        let text = pieces.concat();
        let listing = Listing::parse(&text);
        prop_assert_eq!(listing.to_string(), text.clone());
        let Ok(program) = Program::new(&listing, None) else { return Ok(()) };
        for (at, statement) in program.statements() {
            if let Err(error) = program.evaluate(&statement.arguments, at) {
                prop_assert_eq!(error.line, statement.origin.line);
            }
        }
    }
}
