//! Which nodes must stay in their order.

use foldhash::HashMap;
use gfxlens_isa::{File, Flags, Function, Instruction, Modifier, Register};

use super::Freedom;
use super::block::Node;

/// The `scope` of the cache policy. Volatile and atomic accesses have one.
const SCOPE_BITS: u16 = 0b1_1000;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Memories: u8 {
        const LDS = 1;
        const GLOBAL = 2;
    }
}

/// The part that an instruction has in the order of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Traffic {
    None,
    /// A plain load, or a permute.
    Load(Memories),
    /// A plain store or a copy, with what it writes.
    Store(Memories),
    /// An atomic, a volatile access, a cache operation or a wait for copies.
    Fence,
    Barrier,
}

impl Traffic {
    pub fn of(instruction: &Instruction) -> Self {
        let (name, is) = (instruction.mnemonic(), |flags| instruction.is(flags));
        let memories = match () {
            () if name.starts_with("s_barrier") => return Self::Barrier,
            () if name.starts_with("s_wait") => return Self::Fence,
            () if is(Flags::DS) => Memories::LDS,
            () if name.starts_with("flat_") => Memories::all(),
            () if is(Flags::FLAT | Flags::VM_CNT | Flags::SMEM | Flags::TENSOR_CNT) => {
                Memories::GLOBAL
            }
            () => return Self::None,
        };
        let is_volatile = instruction.modifiers[Modifier::CachePolicy] & SCOPE_BITS != 0;
        match () {
            () if is_volatile || is(Flags::SIDEFX) || name.contains("monitor") => Self::Fence,
            () if name.contains("_to_lds") => Self::Store(Memories::LDS),
            () if name.contains("_from_lds") => Self::Store(Memories::GLOBAL),
            () if is(Flags::LOAD) && !is(Flags::STORE) => Self::Load(memories),
            () if is(Flags::STORE) && !is(Flags::LOAD) => Self::Store(memories),
            () if is(Flags::DS) && !is(Flags::LOAD) => Self::Load(Memories::empty()),
            () => Self::Fence,
        }
    }
}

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
        function: &Function,
        nodes: &[Node],
        mut ties: &[(u32, u32)],
        freedom: Freedom,
    ) -> Self {
        let mut registers: HashMap<(File, u16), Cell> = HashMap::default();
        let [mut all, mut fences, mut stores, mut lds, mut global, mut matrix] =
            <[Cell; 6]>::default();
        let instruction = |node: &Node| node.instruction.map(|at| &function.instructions[at]);
        // A reuse bit is a promise about the next WMMA.
        let has_reuse = nodes.iter().filter_map(instruction).any(|each| {
            each.modifiers[Modifier::MatrixAReuse] | each.modifiers[Modifier::MatrixBReuse] != 0
        });
        let has_cmpx = function
            .instructions
            .iter()
            .any(|each| each.is(Flags::VALU) && each.writes(Register::EXEC));
        let mut first_vector = None;

        let mut graph = Self { earlier: Vec::new(), later: vec![Vec::new(); nodes.len()] };
        for (node, at) in nodes.iter().zip(0..) {
            let own = ties.split_off(..ties.partition_point(|tie| tie.1 == at)).unwrap_or_default();
            let mut earlier: Vec<u32> = own.iter().map(|tie| tie.0).collect();
            let traffic = instruction(node).map_or(Traffic::None, Traffic::of);
            let stops_all =
                node.is_pinned || (traffic == Traffic::Barrier && !freedom.crosses_barriers);
            all.touch(at, stops_all, &mut earlier);
            match traffic {
                Traffic::None => {}
                Traffic::Load(memories) | Traffic::Store(memories) => {
                    let writes = matches!(traffic, Traffic::Store(_));
                    fences.touch(at, !freedom.moves_loads, &mut earlier);
                    let cells = [
                        (writes, &mut stores),
                        (memories.contains(Memories::LDS), &mut lds),
                        (memories.contains(Memories::GLOBAL), &mut global),
                    ];
                    cells
                        .into_iter()
                        .filter(|cell| cell.0)
                        .for_each(|cell| cell.1.touch(at, writes, &mut earlier));
                }
                Traffic::Fence | Traffic::Barrier => fences.touch(at, true, &mut earlier),
            }
            if let Some(instruction) = instruction(node) {
                for (register, access) in instruction.accesses() {
                    for number in register.numbers() {
                        registers.entry((register.file, number)).or_default().touch(
                            at,
                            access.writes(),
                            &mut earlier,
                        );
                    }
                }
                if has_reuse && instruction.opcode.is_matrix() {
                    matrix.touch(at, true, &mut earlier);
                }
                // A permlane may not be the first vector instruction after a `v_cmpx`.
                if has_cmpx && instruction.mnemonic().starts_with("v_permlane") {
                    earlier.extend(first_vector);
                }
                if instruction.is(Flags::VALU) && traffic == Traffic::None {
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
