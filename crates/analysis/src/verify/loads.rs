//! Two loads of the same address keep their order. A compiler would have merged plain ones, so they are
//! volatile or atomic, and the second may not see an older value than the first.

use foldhash::HashMap;
use gfxlens_machine::{Kinds, Mobility, byte_ranges};

use super::Difference;
use super::operations::Cell;
use super::pairing::{Blocks, Originals};

pub(super) fn compare(blocks: &Blocks<'_>, originals: &Originals) -> Result<(), Difference> {
    let (before, [olds, news]) = (blocks.sides[0], &blocks.runs);
    let mut places = vec![0; originals.len()];
    originals.iter().enumerate().for_each(|(place, &old)| places[old] = place);
    // For each byte behind each address, the last load of it.
    let mut last_loads: HashMap<_, HashMap<i64, usize>> = HashMap::default();
    for (load, place) in olds.operations.iter().zip(places) {
        let described = before.code.at(load.at);
        let is_plain =
            matches!(before.mobilities[load.at], Mobility::Load(spaces) if !spaces.is_empty());
        if !is_plain || described.kinds.contains(Kinds::SMEM) {
            continue;
        }
        let sources = described.instruction.named_accesses().filter(|(_, access)| access.reads());
        let cells = sources.flat_map(|(register, _)| Cell::all_of(register));
        let writer = |cell| load.reads.iter().find(|it| it.cell == cell).and_then(|it| it.writer);
        let address: Vec<_> = cells.map(|cell| (cell, writer(cell))).collect();
        let constants = described.instruction.operands.iter().filter(|it| it.register().is_none());
        let constants: Vec<_> = constants.map(|operand| operand.value).collect();
        let path = described.op.memory().map(|access| access.path as u8);
        let bytes = last_loads.entry((path, address, constants)).or_default();
        for byte in byte_ranges(described.instruction).into_iter().flatten() {
            if let Some(earlier) = bytes.insert(byte, place).filter(|&earlier| earlier > place) {
                let [after, now] = [place, earlier].map(|place| news.operations[place].at);
                return Err(Difference::RepeatedLoad { after, now });
            }
        }
    }
    Ok(())
}
