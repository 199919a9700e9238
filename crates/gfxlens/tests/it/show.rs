//! `show`: code, addresses, arguments, classes and graphs.

use serde_json::{Value, json};

use crate::{Folder, Run, compile, corpus, data, listing, pick, run, run_on_code};

fn show(path: &str, options: &[&str]) -> Run {
    run(&[&["show", &data(path)], options].concat())
}

fn show_json(path: &str, options: &[&str]) -> Run {
    show(path, &[options, &["--format", "json"]].concat())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn texts(kernel: &Value) -> Vec<&str> {
    list(&kernel["code"]).iter().map(|each| each["text"].as_str().unwrap()).collect()
}

#[test]
fn no_field_of_an_instruction_is_lost() {
    let fields = ["0 offen", "0 idxen", "row_shr:1", "quad_perm:[1,0,3,2]"];
    show("show/lossy.co", &[]).prints(0, &fields);
    show("show/lossy.s", &[]).prints(0, &fields);
    show("show/lossy.co", &["--format=asm"]).prints(0, &fields);
}

#[test]
fn code_has_labels_loops_source_lines_and_the_names_of_its_callees() {
    let text = show("show/sums.co", &["-k", "powers"]);
    text.prints(
        0,
        &["kernel for gfx942", "; the address of power", "function for gfx942", "; sums.hip:10"],
    );
    let records = show_json("show/sums.co", &["-k", "powers"]).kernels();
    assert_eq!(pick(&records[1], &["name", "is_function"]), json!(["_Z5powerfj", true]));
    let label = records[1]["loops"][0]["label"].as_str().unwrap();
    text.prints(0, &[&format!("{label}: ; loop of depth 1"), &format!(" {label} ")]);
    assert_eq!(show_json("show/sums.co", &["-k", "power(float"]).kernels(), records[1..]);
}

#[test]
fn the_rows_cover_each_byte_once_and_agree_with_the_listing() {
    let folder = Folder::new();
    for set in corpus::sets().into_iter().step_by(7) {
        let record =
            |path: String| run(&["show", &path, "--format=json", "--mix", "--at=+0"]).kernels();
        let path = folder.write("k.co", &set.code_object);
        let binary = run(&["show", &path, "--format=json"]).kernels().remove(0);
        let mut address = binary["address"].as_u64().unwrap();
        for row in list(&binary["code"]) {
            assert_eq!(row["address"], address, "{}", set.name);
            address += row["size_bytes"].as_u64().unwrap();
        }
        assert_eq!(binary["code_bytes"], address - binary["address"].as_u64().unwrap());

        let text =
            run(&["show", &folder.write("k.s", &set.listing), "--format=json", "--mix"]).kernels();
        let classes = &record(path)[0]["mix"]["classes"];
        assert_eq!(&text[0]["mix"]["classes"], classes, "{}", set.name);
        let total: u64 = classes.as_object().unwrap().values().map(|n| n.as_u64().unwrap()).sum();
        assert_eq!(binary["instructions"], total);
    }
}

#[test]
#[ignore = "needs clang"]
fn the_same_word_is_shown_for_its_own_gpu_and_vgprs() {
    let folder = Folder::new();
    let object = |gpu: &str, code: &str| {
        let source =
            format!(".type k,@function\nk: s_nop 0\n{code}\ns_nop 0\ns_endpgm\n.size k, .-k\n");
        compile(
            &folder.write(&format!("{gpu}.s"), source),
            gpu,
            &["-Wno-unused-command-line-argument"],
        )
    };
    let word = ".long 0x02020702";
    let banked = format!("{word}\ns_set_vgpr_msb 0x40\n{word}\ns_set_vgpr_msb 0\n{word}");
    let paths = [object("gfx942", word), object("gfx1250", &banked)];
    let functions =
        run(&["show", &paths[0], &paths[1], "-j1", "-k", "k", "--format=json"]).kernels();
    let vector: Vec<_> =
        functions.iter().flat_map(texts).filter(|text| text.starts_with("v_")).collect();
    let plain = "v_cndmask_b32_e32 v1, v2, v3, vcc_lo";
    let high = "v_cndmask_b32_e32 v1 /*v257*/, v2, v3, vcc_lo";
    assert_eq!(vector, ["v_add_f32_e32 v1, v2, v3", plain, high, plain]);
}

#[test]
fn one_unknown_word_does_not_hide_the_rest() {
    for format in ["text", "asm", "dot", "json"] {
        let shown = show("show/unsized.co", &["--format", format]);
        shown.prints(2, &["v_add_u32_e32 v2, v1, v0", ".long 0xffffffff", "v_mov_b32_e32 v5, 5"]);
        shown.complains(2, &["instruction"]);
    }
    show("show/unsized.co", &[]).prints(2, &["0xffffffff ; not understood", "v4, 4 ; not reached"]);
    let kernel = show_json("show/unsized.co", &[]).kernels().remove(0);
    assert_eq!((texts(&kernel).len(), &kernel["undecoded"]), (10, &json!(1)));
    run_on_code("show", "gfx942", "v_nop\nv_frob v0\ns_endpgm", &[])
        .prints(2, &["v_nop", "v_frob v0 ; not understood", "s_endpgm"]);
}

/// For each register that the instruction at `line` reads, the lines of its writers. 0 is the entry, and a
/// line is negative if its instruction only may write the register.
fn writers(gpu: &str, code: &str, line: usize) -> Value {
    let shown = run_on_code("show", gpu, code, &["--at", &format!("line:{line}"), "--format=json"]);
    let operand = |operand: &Value| {
        let line = |writer: &Value| {
            writer["listing_line"].as_i64().unwrap()
                * if writer["is_certain"] == true { 1 } else { -1 }
        };
        let entry = (operand["from_entry"] == true).then_some(0);
        let lines: Value =
            entry.into_iter().chain(list(&operand["writers"]).iter().map(line)).collect();
        (operand["register"].as_str().unwrap().to_string(), lines)
    };
    let operands = list(&shown.kernels()[0]["at"]["operands"]).iter().map(operand).collect();
    Value::Object(operands)
}

#[test]
fn the_writers_of_an_operand_are_found_on_every_path() {
    // The first line is the label of the function.
    let code = "v_mov_b32 v1, 0
        v_mov_b32 v1, 1
        s_cbranch_scc0 top
        v_mov_b32 v1, 2
        top: v_add_f32 v2, v1, v2
        v_mov_b32 v3, 3
        s_cbranch_scc1 top
        v_mov_b32 v1, 4
        v_add_f64 v[4:5], v[2:3], v[0:1]
        s_endpgm";
    assert_eq!(writers("gfx942", code, 6), json!({"v1": [3, 5], "v2": [0, 6], "exec": [0]}));
    assert_eq!(
        writers("gfx942", code, 10),
        json!({"v[2:3]": [6, 7], "v[0:1]": [0, 9], "exec": [0]})
    );
}

#[test]
fn a_partial_write_or_a_call_does_not_hide_the_earlier_writer() {
    let code = "v_mov_b32 v1, 0\nv_writelane_b32 v1, s0, 3\ns_swappc_b64 s[30:31], s[4:5]\nv_mov_b32 v2, v1\ns_endpgm";
    assert_eq!(writers("gfx942", code, 5)["v1"], json!([2, 3, -4]));
    let halves = "v_mov_b32 v1, 0\nv_mov_b16 v1.l, 0\nv_mov_b16 v1.h, 0\nv_mov_b16 v2.l, v1.l\nv_mov_b32 v3, v1\ns_endpgm";
    assert_eq!(writers("gfx1201", halves, 5)["v1.l"], json!([3]));
    assert_eq!(writers("gfx1201", halves, 6)["v1"], json!([3, 4]));
}

#[test]
fn a_subroutine_is_shown_once_with_the_writers_of_all_its_callers() {
    let code =
        "v_mov_b32 v1, 1\ns_call_b64 s[4:5], sub\nv_mov_b32 v1, 2\ns_call_b64 s[4:5], sub\ns_endpgm
        sub: v_mov_b32 v2, v1\ns_setpc_b64 s[4:5]";
    let kernel = run_on_code("show", "gfx942", code, &["--format=json"]).kernels().remove(0);
    let lines: Vec<_> = list(&kernel["code"]).iter().map(|each| &each["listing_line"]).collect();
    assert_eq!(lines, [2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(writers("gfx942", code, 7)["v1"], json!([2, 4]));
}

#[test]
fn an_address_is_found_however_it_is_spelled() {
    let function = show_json("show/sums.co", &["-k", "power(float"]).kernels().remove(0);
    let row = list(&function["code"])
        .iter()
        .find(|row| row["text"].as_str().unwrap().contains("v_mul"))
        .unwrap();
    let address = row["address"].as_u64().unwrap();
    let loaded = 0x7f12_3456_0000;
    let spellings = [
        format!("{address:#x}"),
        format!("{address:012X}"),
        address.to_string(),
        format!("{:#x}-{loaded:#x}", loaded + address),
    ];
    for at in spellings {
        // The pattern selects the caller, as the name in a crash's report does.
        for options in [&["--at", &at][..], &["--at", &at, "-k", "powers"]] {
            let found = show_json("show/sums.co", options).kernels();
            assert!(found.len() == 1 && found[0]["at"]["text"] == row["text"], "{at}");
        }
    }
    let offset = format!("+{}", address - function["address"].as_u64().unwrap() + 1);
    show("show/sums.co", &["--at", &offset, "-k", "power(float"]).prints(
        0,
        &[
            "from sums.hip:10, in the loop",
            "1 byte into it",
            &format!("> {address:#x}"),
            "LAST WRITTEN",
        ],
    );
    show("show/sums.co", &["--at", "0x7f1234561900"])
        .complains(2, &["no selected function", "LOAD_ADDRESS"]);
    show("show/lossy.s", &["--at", "0x0"]).complains(2, &["line:N"]);
    show("show/sums.co", &["--at", "here"]).complains(2, &["expected an address"]);
}

#[test]
fn a_listing_and_its_code_object_have_the_same_arguments() {
    let arguments = |path| -> Vec<Value> {
        show_json(path, &["--args"])
            .kernels()
            .iter()
            .map(|each| each["arguments"].clone())
            .collect()
    };
    assert_eq!(arguments("formats/calls-clang22.s"), arguments("formats/calls-clang22.co"));
    let fields = ["offset_bytes", "size_bytes", "value_kind"];
    let sums: Vec<_> =
        list(&arguments("show/sums.co")[0]).iter().map(|each| pick(each, &fields)).collect();
    assert_eq!(
        sums,
        [
            json!([0, 8, "global_buffer"]),
            json!([8, 8, "global_buffer"]),
            json!([16, 4, "by_value"])
        ]
    );
    assert_eq!(arguments("formats/v2-gfx803.co")[0][1]["offset_bytes"], 8);
    show("show/sums.co", &["--args", "-k", "powers"])
        .prints(0, &["0 0x0 8 global_buffer", "1 0x8 4 by_value"]);
    show("formats/hand-no-note.co", &["--args"]).prints(0, &["arguments are unknown"]);
    assert_eq!(show("formats/bad/broken-note.co", &["--args"]).code, 2);
}

#[test]
fn the_mix_of_a_loop_adds_up_by_line() {
    let function = show_json("show/sums.co", &["--mix", "-k", "sums<2"]).kernels().remove(0);
    let found = &function["loops"][0];
    let lines = list(&found["mix"]["lines"]);
    assert_eq!(
        found["instructions"],
        lines.iter().map(|line| line["instructions"].as_u64().unwrap()).sum::<u64>()
    );
    assert_eq!(
        (&lines[0]["source_line"], &lines[0]["classes"]["global"]),
        (&json!(19), &json!(16))
    );
    show("show/sums.co", &["--mix", "-k", "sums<2"]).prints(
        0,
        &["In all:", "Loop .L", "32 float, 16 global, 16 wait, 1 integer", "sums.hip:19"],
    );
}

#[test]
fn many_kernels_give_a_list_unless_all_are_asked_for() {
    let count = crate::scan_json(&data("formats/libfat.so"), &[]).kernels().len();
    let three = [data("formats/libfat.so"), data("formats/libfat.so"), data("formats/libfat.so")];
    let show =
        |options: &[&str]| run(&[&["show", &three[0], &three[1], &three[2]], options].concat());
    let short = show(&[]);
    short.prints(0, &[&format!("{} kernels.", 3 * count), "--all"]);
    assert!(!short.out.contains("s_endpgm"));
    let all = show(&["--all", "-j1"]);
    assert_eq!(all.out.matches("  kernel for ").count(), 3 * count);
    assert_eq!(all.out, show(&["--all", "-j4"]).out);
    show(&["--at", "+0"]).prints(0, &["functions have code there"]);
    show(&["--format=dot"]).complains(2, &["choose with -k"]);
    show(&["--format=asm"]).complains(2, &["a listing holds one"]);
}

#[test]
fn a_graph_has_the_blocks_edges_and_loops() {
    let code = "outer: v_nop\ninner: s_cbranch_scc0 inner\ns_cbranch_scc1 outer\ns_endpgm";
    let graph = run_on_code("show", "gfx942", code, &["--format=dot"]);
    let frames = "subgraph cluster_0 { label=\"loop of depth 1, 3 instructions\\l\" b0 b2 \
        subgraph cluster_1 { label=\"loop of depth 2, 1 instruction\\l\" b1 } } }";
    graph.prints(
        0,
        &["digraph {", "b0 -> b1", "b1 -> b1", "b1 -> b2", "b2 -> b0", "b2 -> b3", frames],
    );
    assert_eq!(graph.out.matches(" -> ").count(), 5);
}

#[test]
fn names_and_source_lines_stay_text() {
    let folder = Folder::new();
    let source = folder.write("a.hip", "x = \"\x1b[2J\";\n");
    let directives = ".amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 1";
    let text =
        listing("gfx900", "a\"]\\N&lt;\x1b[2J", directives, ".args: [{ .name: \"\\e[2J\" }]")
            .replace(
                "  s_endpgm",
                &format!(".file 1 \"{source}\"\n.loc 1 1\n  s_endpgm ; \x1b[2J"),
            );
    let path = folder.write("k.s", text);
    for options in [
        "--all",
        "--args",
        "--mix",
        "--at=line:10",
        "--format=dot",
        "--format=asm",
        "--format=json",
    ] {
        let shown = run(&["show", &path, options]);
        assert!(
            shown.code == 0 && shown.out.contains("[2J") && !shown.out.contains('\x1b'),
            "{shown:?}"
        );
    }
    run(&["show", &path, "--format=dot"]).prints(0, &[r#"a\"]\\N&amp;lt;\\u{1b}[2J"#]);
}

#[test]
fn damaged_code_objects_do_not_panic() {
    let (folder, sound) = (Folder::new(), crate::read("show/sums.co"));
    let mut refused = 0;
    for round in 0..400 {
        let mut bytes = sound.clone();
        for step in 0..12 {
            let at = (round * 7919 + step * 104_729) % bytes.len();
            bytes[at] = [0xff, 0, 0x80, 0xbf][(round + step) % 4];
        }
        let options = ["--all", "--format=asm", "--format=dot", "--at=+12", "--args"][round % 5];
        refused += usize::from(run(&["show", &folder.write("k.co", bytes), options]).code == 2);
    }
    assert!((1..400).contains(&refused));
}
