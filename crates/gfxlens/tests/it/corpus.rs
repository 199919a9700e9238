//! Triton's listings against the code objects assembled from them.

use gfxlens_isa::{File, Function, Instruction, Position, Value};
use gfxlens_object::Body;

use crate::{Folder, function, pick, run, unzip};

pub struct Set {
    pub name: String,
    pub gpu: String,
    pub listing: String,
    pub code_object: Vec<u8>,
}

pub fn sets() -> Vec<Set> {
    let members = unzip("corpus.zip");
    let set = |name: &str| Set {
        name: name.into(),
        gpu: name.split(['.', '-']).nth(1).unwrap().into(),
        listing: String::from_utf8(members[&format!("{name}.amdgcn")].clone()).unwrap(),
        code_object: members[&format!("{name}.hsaco")].clone(),
    };
    let sets: Vec<Set> =
        members.keys().filter_map(|name| name.strip_suffix(".amdgcn")).map(set).collect();
    assert_eq!(sets.len(), 60);
    sets
}

impl Set {
    fn function(&self, body: &Body) -> Function {
        let name =
            self.listing.lines().find_map(|line| line.trim().strip_prefix(".amdhsa_kernel "));
        let function = function(&self.gpu, body, name.unwrap());
        assert_eq!(function.gaps, [], "{}", self.name);
        function
    }

    fn text(&self) -> Function {
        self.function(&Body::Listing(gfxlens_object::Listing::new(self.listing.clone())))
    }
}

#[test]
fn a_listing_and_its_code_object_give_the_same_function() {
    for set in sets() {
        let (text, binary) = (set.text(), set.function(&Body::Elf(set.code_object.clone().into())));
        for (at, (parsed, decoded)) in
            text.instructions.iter().zip(&binary.instructions).enumerate()
        {
            // Where a label leads is compared with the flows.
            let mut decoded: Instruction = decoded.clone();
            for (ours, theirs) in decoded.operands.iter_mut().zip(&parsed.operands) {
                if theirs.value == Value::Symbolic && parsed.is(gfxlens_isa::Flags::BRANCH) {
                    ours.value = Value::Symbolic;
                }
            }
            assert!(
                *parsed == decoded,
                "{}, {}:\n{parsed}\n{decoded}",
                set.name,
                text.positions[gfxlens_isa::InstId::new(at)]
            );
        }
        assert!(text.flows == binary.flows && text.blocks == binary.blocks, "{}", set.name);
        assert_eq!(text.loops, binary.loops, "{}", set.name);
        let headers = set.listing.matches("Loop Header: Depth").count();
        assert_eq!(text.loops.len(), headers, "{}", set.name);
    }
}

#[test]
fn they_give_the_same_peak_and_holders_within_the_registers_in_use() {
    let folder = Folder::new();
    for set in sets() {
        let figures = |path: String| {
            let kernel = run(&["regs", &path, "--format", "json"]).kernels().remove(0);
            assert!(
                kernel["peak_live_vgprs"].as_u64().unwrap() <= kernel["vgprs"].as_u64().unwrap(),
                "{}",
                set.name
            );
            let holders = kernel["holders"].as_array().unwrap().iter();
            let fields = ["source_file", "source_line", "vgprs", "accumulators", "registers"];
            let holders: Vec<_> = holders.map(|holder| pick(holder, &fields)).collect();
            (
                pick(&kernel, &["peak_live_vgprs", "peak_live_sgprs", "in_loops", "outside_loops"]),
                holders,
            )
        };
        let text = figures(folder.write("k.amdgcn", &set.listing));
        assert_eq!(text, figures(folder.write("k.hsaco", &set.code_object)), "{}", set.name);
    }
}

/// The first VGPR of each operand: that of its `/*v264*/` comment, if it has one.
fn true_vgprs(line: &str) -> Vec<u16> {
    let mut numbers = Vec::new();
    for (at, _) in line.split(';').next().unwrap().match_indices('v') {
        let digits =
            line[at + 1..].trim_start_matches('[').split(|c: char| !c.is_ascii_digit()).next();
        let is_operand = line[..at].ends_with([' ', '*', '-', '|', '(']);
        if let (Ok(number), true) = (digits.unwrap().parse(), is_operand) {
            numbers.truncate(numbers.len() - usize::from(line[..at].ends_with("/*")));
            numbers.push(number);
        }
    }
    numbers
}

#[test]
fn each_resolved_vgpr_is_the_one_in_the_compilers_comment() {
    let mut above_255 = 0;
    for set in sets().iter().filter(|set| set.gpu == "gfx1250") {
        let (function, lines) = (set.text(), set.listing.lines().collect::<Vec<_>>());
        for (instruction, position) in function.instructions.iter().zip(&function.positions) {
            let Position::Line(line) = position else { panic!() };
            let registers = instruction.operands.iter().filter_map(|operand| operand.register());
            let resolved: Vec<u16> =
                registers.filter(|r| r.file == File::Vgpr).map(|r| r.first).collect();
            assert_eq!(resolved, true_vgprs(lines[line - 1]), "{}: {}", set.name, lines[line - 1]);
            above_255 += resolved.iter().filter(|&&number| number > 255).count();
        }
    }
    println!("{above_255} operands above v255");
    assert!(above_255 > 10_000);
}

#[test]
fn decoded_modifiers_are_spelt_as_the_compiler_spells_them() {
    let (folder, mut compared) = (Folder::new(), std::collections::BTreeSet::new());
    let names = ["-v", "|v", "op_sel", "neg_", "scope:", "dst_", "src0_", "sc0", "nv", "clamp"];
    for set in sets() {
        let [listing, decoded] = [set.listing.as_bytes(), &set.code_object].map(|bytes| {
            let found = run(&["regs", &folder.write("k", bytes), "--annotate", "--format", "json"]);
            found.kernels()[0]["annotation"].as_array().unwrap().clone()
        });
        // On a scaled MFMA, `op_sel` is a scale selector.
        let is_plain =
            |pair: &[&serde_json::Value; 2]| !pair[0]["text"].to_string().contains("mfma_scale");
        for pair in listing.iter().zip(&decoded).map(<[_; 2]>::from).filter(is_plain) {
            let [written, spelt] = pair.map(|each| {
                let words = each["text"].as_str().unwrap().split(';').next().unwrap().split(' ');
                let own = words.filter(|word| names.iter().any(|name| word.starts_with(name)));
                // A listing names VGPRs above v255 by their low bits.
                let mut own: Vec<&str> = own
                    .map(|word| if word.starts_with(['-', '|']) { &word[..2] } else { word })
                    .collect();
                own.sort_unstable();
                own
            });
            assert_eq!(written, spelt, "{}: {pair:?}", set.name);
            compared.extend(written.into_iter().map(String::from));
        }
    }
    assert!(compared.len() > 15, "{compared:?}");
}
