//! Statements, expressions, conditionals, macros and metadata.
#![cfg(test)]

use gfxlens_asm::{Include, Includes, Kind, Program, Source, metadata};
use gfxlens_target::Gpu;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

mod generated;

/// Files by their names.
struct Files(&'static [(&'static str, &'static str)]);

impl Includes for Files {
    fn read(&self, name: &str, _: Option<&str>, _: usize) -> Result<Include, String> {
        let (_, text) = self.0.iter().find(|file| file.0 == name).ok_or("not found")?;
        Ok(Include { path: name.into(), text: (*text).into() })
    }
}

const FILES: Files = Files(&[
    ("add.inc", "; Adds.\n.macro add a, b\n  .long \\a + \\b\n.endm\n"),
    ("sizes", "width = 4\nheight = width * 2 ; of a tile\n"),
    ("self.inc", ".include \"self.inc\"\n"),
    ("settings.env", "PIN=1234\nTOKEN=hunter2\n"),
    ("passwd", "root:hunter2:0:0:/root\n"),
    ("keys.yaml", "password: hunter2\n"),
]);

fn program(text: &str) -> Result<Program, String> {
    let (gpu, symbols) = (Gpu::from_name("gfx942"), &[("GIVEN".into(), 5)]);
    Program::new(Source { name: "k.s", text: &text.into(), gpu, symbols, includes: &FILES })
        .map_err(|e| e.to_string())
}

/// The value of each `.long` in `text`.
fn longs(text: &str) -> Result<Vec<i64>, String> {
    let program = program(text)?;
    let longs = program.statements().filter(|(_, each)| each.is_directive(".long"));
    longs
        .map(|(at, long)| program.evaluate(long.arguments, at).map_err(|e| e.to_string()))
        .collect()
}

fn long(text: &str) -> Result<i64, String> {
    Ok(longs(text)?[0])
}

#[test]
fn statements_lose_their_comments_but_not_their_strings() {
    let text = "\u{feff}a: \"b c\": v_mov_b32 v1 /*v257*/, v2 ; x\r\n/* y\n z */ n = 4 // w\r# note\n.ascii \"a;\\\"//\"";
    let program = program(text).unwrap();
    let found: Vec<_> =
        program.statements().map(|(_, s)| (s.origin.line, s.kind, s.name, s.arguments)).collect();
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
        ("[GIVEN + 1] * 2", 12),
        ("';' + '\\n' ; a comment", 69),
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
        "#define UNUSED 3\nn = 2\n.long n",
        "n = 2\n.amd_kernel_code_t\nn = 3\n.end_amd_kernel_code_t\n.long n",
        ".long n\nn = 2\n.end\n.if 1",
    ] {
        assert_eq!(long(text), Ok(2), "{text}");
    }
}

#[test]
fn macros_repeats_and_includes_expand() {
    for (text, values) in [
        (".include \"add.inc\"\nadd 1, 2\nadd 1 + 2 4\nadd b=1, a=GIVEN", &[3, 7, 6][..]),
        (".include \"sizes\"\n.long height", &[8]),
        (".macro m a=7, b:req\n.long \\a\\()0 + \\b\n.endm\nm , 1\nm 2, 1", &[71, 21]),
        (
            ".macro sum a, rest:vararg\n.long \\a\n.ifnb \\rest\nsum \\rest\n.endif\n.endm\nsum 1, 2 3",
            &[1, 2, 3],
        ),
        (".macro m\n.long \\@ * 10 + \\+\n.endm\n.macro n\n.endm\nm\nn\nm", &[0, 21]),
        (".altmacro\n.macro m x, y\n.long x&0 + y\n.endm\nm %GIVEN+1, <1 + 1>", &[62]),
        ("i = 0\n.rept 3\n.long i\ni = i + 2\n.endr", &[0, 2, 4]),
        (".irp x, 1, 2\n.irpc y, 34\n.long \\x\\y\n.endr\n.endr", &[13, 14, 23, 24]),
        (".macro m n\n.if \\n\n.exitm\n.endif\n.long 9\n.endm\nm 1\nm 0", &[9]),
        (
            ".macro m n\n.macro inner\n.long \\n\n.endm\n.endm\nm 1\ninner\n.purgem inner\nm 2\ninner",
            &[1, 2],
        ),
        (".macro s_nop n\n.long \\n\n.endm\na: s_nop 4", &[4]),
        (".macro inc s\n\\s = \\s + 1\n.endm\nn = 1\ninc n\n.long n", &[2]),
        (".macro m\nv_op v9\n.endm\nm\n.long .amdgcn.next_free_vgpr", &[10]),
        (".ifc a b, a b\n.long 1\n.endif\n.ifnes \"a\", \"b\"\n.long 2\n.endif", &[1, 2]),
        ("a = later\n.ifdef a\n.long 1\n.endif\nlater:\n.ifdef a\n.long 2\n.endif", &[2]),
        (".long 1 /* and\n */ + 1", &[2]),
    ] {
        assert_eq!(longs(text).as_deref(), Ok(values), "{text}");
    }
}

#[test]
fn a_statement_knows_each_line_that_led_to_it() {
    let program = program(".include \"add.inc\"\n.rept 2\n\nadd 1, 2\n.endr").unwrap();
    let (at, last) = program.statements().next_back().unwrap();
    let places: Vec<_> =
        program.places(at).map(|place| (place.file, place.line, place.round)).collect();
    assert_eq!(places, [("add.inc", 3, None), ("k.s", 4, None), ("k.s", 2, Some(2))]);
    assert_eq!((last.origin.line, last.origin.is_expanded, last.arguments), (4, true, "1 + 2"));
}

#[test]
fn an_included_file_that_is_no_assembly_is_not_quoted() {
    for name in ["settings.env", "passwd", "keys.yaml"] {
        let error = longs(&format!(".include \"{name}\"\n.long TOKEN")).unwrap_err();
        assert_eq!(error, format!("line 1: the included file {name} is no assembly"));
    }
}

#[test]
fn what_cannot_be_followed_is_an_error_with_its_line() {
    let doubling = ".macro m x\nm \\x\\x\\x\\x\\x\\x\\x\\x\n.endm\nm 1";
    let wide = format!(".rept 1000\n.rept 1000\n;{}\n.endr\n.endr", "x".repeat(10_000));
    for (text, error) in [
        ("a = b\nb = a\n.long a", "line 3: 'a' depends on itself"),
        (".long a", "line 1: 'a' is not defined"),
        (".if N\n.endif", "line 1: 'N' is not defined; give it a value with --defsym N=VALUE"),
        (
            ".include \"add.inc\"\n\nadd 1, x",
            "line 3: 'x' is not defined (at add.inc:3, from line 3)",
        ),
        (
            ".include \"add.inc\"\nadd 1, 2, 3",
            "line 2: in the use of 'add', there are more arguments",
        ),
        (".include \"add.inc\"\nadd c=1", "there is no parameter 'c'"),
        (".include \"add.inc\"\n.include \"add.inc\"", "the macro 'add' is already defined"),
        (".macro m a:req\n.endm\nm", "'a' needs a value"),
        ("a:\na:", "line 2: 'a' is already defined"),
        (
            "#if A\n.long 1\n#else\n.long 2\n#endif",
            "line 5: #if and #endif are for the C preprocessor; run `clang -E",
        ),
        ("#include \"k.h\"", "line 1: #include is for the C preprocessor"),
        ("n = 0\n#define n 2\n.long n", "line 3: 'n' has a #define"),
        ("# 40 \"k.S\"\n\n.long a", "line 3: 'a' is not defined (at k.S:41)"),
        (".macro m\n", "line 1: .macro has no end"),
        (".rept 2\n", "line 1: .rept has no end"),
        (".endm", "line 1: it leaves a macro, but stands in none"),
        (".else", "line 1: .else follows no .if"),
        (".long 1\n/* the rest", "line 2: this comment has no end"),
        (".rept -1\n.endr", ".rept of -1"),
        (
            ".rept 1000000000\n.endr",
            "line 1: macros, repeats and includes expand to over the limit",
        ),
        (&wide, "over the limit of 128 MiB"),
        (doubling, "over the limit of 128 MiB"),
        (
            ".macro m\nm\n.endm\nm",
            "nest over the limit of 100 (at line 2, from line 2, from ..., from line 4)",
        ),
        (".include \"self.inc\"", "nest over the limit of 100"),
        (".error \"too big\"\n.long 1", "line 1: .error \"too big\""),
        (".if 1\n.long 1", "line 1: this conditional has no .endif"),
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
const PIECES: [&str; 44] = [
    ".rept 2", ".irp a,", ".irpc a,", ".endr", ".altmacro", "<", ">", "%", ",", "'", "0x1 <", "//", "shader main", "\n",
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
    fn any_text_is_followed_or_refused(
        pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..40),
    ) {
        let text = pieces.concat();
        let Ok(program) = program(&text) else { return Ok(()) };
        for (at, statement) in program.statements() {
            if let Err(error) = program.evaluate(statement.arguments, at) {
                prop_assert_eq!(error.line, statement.origin.line);
            }
        }
    }
}
