//! Which nodes must stay in their order.

use foldhash::HashMap;
use gfxlens_isa::File;
use gfxlens_machine::{Kinds, Mobility, Spaces, byte_ranges};

use super::Freedom;
use super::block::Node;
use super::surroundings::Surroundings;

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
    pub fn new(
        surroundings: &Surroundings<'_>,
        nodes: &[Node],
        mut ties: &[(u32, u32)],
        freedom: Freedom,
    ) -> Self {
        let machine = surroundings.code.machine;
        // For each byte behind each address, the last load of it.
        let mut last_loads: HashMap<_, HashMap<i64, u32>> = HashMap::default();
        let mut registers: HashMap<(File, u16), Cell> = HashMap::default();
        let [mut all, mut fences, mut stores, mut lds, mut global, mut matrix] =
            <[Cell; 6]>::default();
        // A reuse bit is a promise about the next WMMA.
        let has_reuse = nodes
            .iter()
            .filter_map(Node::described)
            .any(|each| each.kinds.intersects(Kinds::REUSE_A | Kinds::REUSE_B));
        let mut first_vector = None;

        let mut graph = Self { earlier: Vec::new(), later: vec![Vec::new(); nodes.len()] };
        for (node, at) in nodes.iter().zip(0..) {
            let own = ties.split_off(..ties.partition_point(|tie| tie.1 == at)).unwrap_or_default();
            let mut earlier: Vec<u32> = own.iter().map(|tie| tie.0).collect();
            let mobility = node.mobility(machine);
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
            if let Some(each) = node.described() {
                // Two loads of one address may be volatile.
                if matches!(mobility, Mobility::Load(spaces) if !spaces.is_empty())
                    && !each.kinds.contains(Kinds::SMEM)
                {
                    let sources = each.instruction.operands.iter().filter(|it| it.access.reads());
                    let bytes = last_loads
                        .entry(sources.map(|it| it.value).collect::<Vec<_>>())
                        .or_default();
                    let own = byte_ranges(each.instruction).into_iter().flatten();
                    earlier.extend(own.filter_map(|byte| bytes.insert(byte, at)));
                }
                for (register, access) in
                    each.instruction.accesses().chain(machine.hidden_reads(each))
                {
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
                if surroundings.has_cmpx && each.kinds.contains(Kinds::PERMLANE) {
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
