//! Splits and forms VOPD pairs. A pair takes one issue slot, but cannot run in the window of a WMMA.

use gfxlens_isa::Instruction;
use gfxlens_machine::{Kinds, Machine, Mobility};

use super::block::{Block, Node};

/// How far behind an instruction its partner may stand.
const MAX_DISTANCE: usize = 4;

/// Whether `later` uses a register that `earlier` writes.
fn uses_result(earlier: &Instruction, later: &Instruction) -> bool {
    later.accesses().any(|(register, _)| earlier.writes(register))
}

/// The block with each pair as two instructions, but for those whose halves read each other's result register.
pub(super) fn split(block: &Block, machine: &Machine) -> Block {
    let halves = |node: &Node| {
        let [x, y] = node.described().filter(|_| !node.is_pinned)?.instruction.halves()?;
        let [first, second] = if uses_result(&x, &y) { [y, x] } else { [x, y] };
        (!uses_result(&first, &second)).then_some(())?;
        let without_comments = Node { lines: Vec::new(), ..node.clone() };
        Some(vec![
            node.with(first, machine, &block.indent)?,
            without_comments.with(second, machine, &block.indent)?,
        ])
    };
    let nodes =
        block.nodes.iter().flat_map(|node| halves(node).unwrap_or_else(|| vec![node.clone()]));
    block.with_nodes(nodes.collect())
}

/// The block with neighbours as pairs, where no window is open.
pub(super) fn form(block: &Block, machine: &Machine) -> Block {
    let mut nodes: Vec<Option<Node>> = block.nodes.iter().cloned().map(Some).collect();
    let mut window_steps = 0;
    for at in 0..nodes.len() {
        let Some(described) = nodes[at].as_ref().and_then(Node::described) else { continue };
        if described.kinds.contains(Kinds::MATRIX) {
            window_steps = machine.form(described.instruction).map_or(0, |form| form.clocks);
        } else if window_steps > 0 {
            window_steps -= 1;
        } else if let Some((partner, pair)) = find_partner(&nodes, at, block, machine) {
            (nodes[at], nodes[partner]) = (Some(pair), None);
        }
    }
    block.with_nodes(nodes.into_iter().flatten().collect())
}

/// A later node that can move up to the one at `at`, and the pair of both.
fn find_partner(
    nodes: &[Option<Node>],
    at: usize,
    block: &Block,
    machine: &Machine,
) -> Option<(usize, Node)> {
    let near =
        nodes.iter().enumerate().skip(at).filter_map(|(place, node)| Some((place, node.as_ref()?)));
    let is_free = |node: &Node| {
        !node.is_pinned && matches!(node.mobility(machine), Mobility::Alu | Mobility::Load(_))
    };
    let near: Vec<(usize, &Node, &Instruction)> = near
        .take(1 + MAX_DISTANCE)
        .map_while(|(place, node)| {
            Some((place, node, node.described().filter(|_| is_free(node))?.instruction))
        })
        .collect();
    let &(_, own, first) = near.first()?;
    (1..near.len()).find_map(|distance| {
        let (place, partner, second) = near[distance];
        let mut passed = near[..distance].iter().map(|each| each.2);
        (!passed.any(|other| uses_result(other, second) || uses_result(second, other)))
            .then_some(())?;
        // It takes the place of the later one among the waits of the old block.
        let latest = if partner.rank > own.rank { partner } else { own };
        let comments = |node: &Node| node.lines[..node.lines.len() - 1].to_vec();
        let lines = [comments(partner), own.lines.clone()].concat();
        let old_registers = [&own.old_registers[..], &partner.old_registers].concat();
        let node =
            Node { lines, old_registers, offset: latest.offset, rank: latest.rank, ..own.clone() };
        Some((place, node.with(first.paired_with(second)?, machine, &block.indent)?))
    })
}
