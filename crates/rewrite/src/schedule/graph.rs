//! Which nodes must stay in their order.

use foldhash::HashMap;
use gfxlens_analysis::Code;
use gfxlens_isa::{File, Register};
use gfxlens_machine::{Kinds, Mobility, Spaces};

use super::Freedom;
use super::block::Node;

pub(super) struct Graph {
    /// For each node, those that must come before it.
    pub earlier: Vec<Vec<u32>>,
    pub later: Vec<Vec<u32>>,
}

/// Anything that is written in order and read freely in between.
#[derive(Default)]
struct Cell {
    writer: Option<u32>,
    readers: Vec<u32>,
}

impl Cell {
    fn touch(&mut self, node: u32, writes: bool, earlier: &mut Vec<u32>) {
        earlier.extend(self.writer);
        if writes {
            earlier.append(&mut self.readers);
            self.writer = Some(node);
        } else {
            self.readers.push(node);
        }
    }
}

impl Graph {
    /// `ties` are further pairs, sorted by their second node.
    pub fn new(code: &Code<'_>, nodes: &[Node], mut ties: &[(u32, u32)], freedom: Freedom) -> Self {
        let mut registers: HashMap<(File, u16), Cell> = HashMap::default();
        let [mut all, mut fences, mut stores, mut lds, mut global, mut matrix] =
            <[Cell; 6]>::default();
        let described = |node: &Node| node.instruction.map(|at| code.at(at));
        // A reuse bit is a promise about the next WMMA.
        let has_reuse = nodes
            .iter()
            .filter_map(described)
            .any(|each| each.kinds.intersects(Kinds::REUSE_A | Kinds::REUSE_B));
        let has_cmpx = code.ids().any(|at| {
            code.kinds(at).contains(Kinds::VALU) && code.at(at).instruction.writes(Register::EXEC)
        });
        let mut first_vector = None;

        let mut graph = Self { earlier: Vec::new(), later: vec![Vec::new(); nodes.len()] };
        for (node, at) in nodes.iter().zip(0..) {
            let own = ties.split_off(..ties.partition_point(|tie| tie.1 == at)).unwrap_or_default();
            let mut earlier: Vec<u32> = own.iter().map(|tie| tie.0).collect();
            let mobility = node.mobility(code);
            let stops_all =
                node.is_pinned || (mobility == Mobility::Barrier && !freedom.crosses_barriers);
            all.touch(at, stops_all, &mut earlier);
            match mobility {
                Mobility::Alu | Mobility::Filler | Mobility::Immovable => {}
                Mobility::Load(spaces) | Mobility::Store(spaces) => {
                    let writes = matches!(mobility, Mobility::Store(_));
                    fences.touch(at, !freedom.moves_loads, &mut earlier);
                    let cells = [
                        (writes, &mut stores),
                        (spaces.contains(Spaces::LDS), &mut lds),
                        (spaces.contains(Spaces::GLOBAL), &mut global),
                    ];
                    cells
                        .into_iter()
                        .filter(|cell| cell.0)
                        .for_each(|cell| cell.1.touch(at, writes, &mut earlier));
                }
                Mobility::Fence | Mobility::Barrier => fences.touch(at, true, &mut earlier),
            }
            if let Some(each) = described(node) {
                for (register, access) in each.instruction.accesses() {
                    for number in register.numbers() {
                        registers.entry((register.file, number)).or_default().touch(
                            at,
                            access.writes(),
                            &mut earlier,
                        );
                    }
                }
                if has_reuse && each.kinds.contains(Kinds::MATRIX) {
                    matrix.touch(at, true, &mut earlier);
                }
                // A permlane may not be the first vector instruction after a `v_cmpx`.
                if has_cmpx && each.kinds.contains(Kinds::PERMLANE) {
                    earlier.extend(first_vector);
                }
                if each.kinds.intersects(Kinds::VECTOR) {
                    first_vector.get_or_insert(at);
                }
            }
            first_vector = first_vector.filter(|_| !node.is_pinned);
            earlier.retain(|&other| other != at);
            earlier.sort_unstable();
            earlier.dedup();
            earlier.iter().for_each(|&other| graph.later[other as usize].push(at));
            graph.earlier.push(earlier);
        }
        graph
    }
}
