//! Decoded instructions for people, with the immediates that matter to a reader spelled out.

use crate::function::{Flow, Function};
use crate::id::InstId;
use crate::instruction::Instruction;
use crate::modifier::Modifier;
use crate::opcode::Flags;
use crate::text::spell_fields;

/// `isa` is the major and minor number of the GPU's ISA version.
pub(crate) fn spell(function: &Function, at: InstId, isa: (u8, u8)) -> String {
    let instruction = &function.instructions[at];
    let mnemonic = instruction.mnemonic();
    if let (Flow::Jump(target) | Flow::Branch(target), false) =
        (function.flows[at], instruction.is(Flags::INDIRECT))
    {
        return format!("{mnemonic} {}", function.positions[target]);
    }
    if let Some(fields) =
        instruction.integer(0).and_then(|bits| spell_fields(mnemonic, bits, isa.0))
    {
        return format!("{mnemonic} {fields}");
    }
    // Only a modifier tells such a load from one whose first operand is its result.
    let is_to_lds =
        instruction.is(Flags::VALU) && instruction.is(Flags::VM_CNT) && !mnemonic.contains("lds");
    let modifiers = &instruction.modifiers;
    // The mix instructions are not packed, although they have the encoding.
    let is_packed = instruction.is(Flags::VOP3P) && !mnemonic.contains("_mix");
    let marks = |bit: usize| {
        let has = |modifier| !is_packed && modifiers[modifier] >> bit & 1 != 0;
        [[["", ""], ["|", "|"]], [["-", ""], ["-|", "|"]]][usize::from(has(Modifier::Neg))]
            [usize::from(has(Modifier::Abs))]
    };
    let mut text = String::new();
    let _ = instruction.write_operation(&mut text, marks);
    let has_default_halves = instruction.is(Flags::OP_SEL_HI);
    let words = modifiers.named().filter_map(|(name, value)| match name {
        "op_sel_hi" if has_default_halves => None,
        "neg_lo" | "neg_hi" if !is_packed => None,
        "neg_lo" | "neg_hi" | "op_sel" | "op_sel_hi" => Some(bit_list(instruction, name, value)),
        "cache_policy" => Some(cache_policy(instruction, value, isa)),
        "gds" | "clamp" | "matrix_a_reuse" | "matrix_b_reuse" => Some(name.into()),
        "omod" => Some(["mul:2", "mul:4", "div:2"][(value - 1) as usize % 3].into()),
        "dst_sel" | "src0_sel" | "src1_sel" | "dst_unused" => None,
        _ => Some(format!("{name}:{value}")),
    });
    let all_halves = (1 << instruction.opcode.source_count().min(3)) - 1;
    let halves = Some(modifiers[Modifier::OpSelHi])
        .filter(|&bits| has_default_halves && bits != all_halves)
        .map(|bits| bit_list(instruction, "op_sel_hi", bits.into()));
    let rest = halves.into_iter().chain(sdwa(instruction)).chain(is_to_lds.then(|| "lds".into()));
    words.chain(rest).fold(text, |text, word| text + " " + &word)
}

fn bit_list(instruction: &Instruction, name: &str, bits: i32) -> String {
    let sources = instruction.opcode.source_count().min(3);
    // Outside VOP3P, the result has the last entry.
    let places: Vec<usize> = match instruction.mnemonic() {
        lanes if lanes.starts_with("v_permlane") => vec![0, 1],
        _ => (0..sources).chain((!instruction.is(Flags::VOP3P)).then_some(3)).collect(),
    };
    let entries: Vec<String> = places.iter().map(|place| (bits >> place & 1).to_string()).collect();
    format!("{name}:[{}]", entries.join(","))
}

fn sdwa(instruction: &Instruction) -> Vec<String> {
    const PARTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
    const UNUSED: [&str; 3] = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
    let has_result = !["v_cmp", "v_cvt_f32_fp8", "v_cvt_f32_bf8", "v_cvt_pk_f32_"]
        .iter()
        .any(|start| instruction.mnemonic().starts_with(start));
    let fields = [
        ("dst_sel", Modifier::DstSel, &PARTS[..], has_result),
        ("dst_unused", Modifier::DstUnused, &UNUSED, has_result),
        ("src0_sel", Modifier::Src0Sel, &PARTS, true),
        ("src1_sel", Modifier::Src1Sel, &PARTS, instruction.opcode.source_count() > 1),
    ];
    let present = fields.into_iter().filter(|field| field.3 && instruction.is(Flags::SDWA));
    present
        .map(|(name, modifier, values, _)| {
            format!(
                "{name}:{}",
                values.get(usize::from(instruction.modifiers[modifier])).unwrap_or(&"?")
            )
        })
        .collect()
}

/// The bits are those of [`Modifier::CachePolicy`].
fn cache_policy(instruction: &Instruction, bits: i32, isa: (u8, u8)) -> String {
    let flags: &[(&str, i32)] = match isa {
        (12.., _) => &[("nv", 32), ("scale_offset", 2048)],
        (9, 4..) if instruction.mnemonic().starts_with("s_") => &[("glc", 1)],
        (9, 4..) => &[("sc0", 1), ("nt", 2), ("sc1", 16)],
        _ => &[("glc", 1), ("slc", 2), ("dlc", 4), ("scc", 16)],
    };
    let scope =
        ["", "scope:SCOPE_SE", "scope:SCOPE_DEV", "scope:SCOPE_SYS"][(bits >> 3 & 3) as usize];
    let hint = if bits & 7 == 0 { String::new() } else { format!("th:{}", bits & 7) };
    let fields = [&*hint, scope].into_iter().filter(|field| isa.0 >= 12 && !field.is_empty());
    let set = flags.iter().filter(|flag| bits & flag.1 != 0).map(|flag| flag.0);
    fields.chain(set).collect::<Vec<_>>().join(" ")
}
