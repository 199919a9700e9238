//! The generated tables, parsed when a GPU's instructions are first needed.

use std::sync::OnceLock;

use foldhash::HashMap;
use gfxlens_target::{Gpu, WaveSize};
use smallvec::SmallVec;

use crate::binary::Decoder;
use crate::dialect::Dialect;
use crate::opcode::Opcode;

const TABLES: &[&str] = include!("../tables/all.rs");

/// A row's mask has a bit for each group of GPUs with identical tables.
const MAX_GROUPS: usize = u16::BITS as usize;

/// No table has more `O` rows.
const MAX_OPCODES_PER_TABLE: usize = 4_096;
pub(crate) const MAX_OPCODES: usize = TABLES.len() * MAX_OPCODES_PER_TABLE;

/// About what the largest table has; only a capacity.
const MAX_MNEMONICS: usize = 3_000;

static LOADED: [[OnceLock<Isa>; MAX_GROUPS]; TABLES.len()] =
    [const { [const { OnceLock::new() }; MAX_GROUPS] }; TABLES.len()];

/// The `O` rows of a mnemonic. A kernel uses few, so they are parsed on first use.
#[derive(Default)]
struct Forms {
    /// Each with the number of its opcode.
    rows: SmallVec<[(&'static str, u16); 2]>,
    parsed: OnceLock<Box<[Opcode]>>,
}

/// The instruction set of a GPU in one wave size.
pub struct Isa {
    table: &'static str,
    group: usize,
    pub(crate) dialect: Dialect,

    pub(crate) mask_dwords: u8,
    opcodes: HashMap<&'static str, Forms>,
    /// Few listings need them.
    aliases: OnceLock<HashMap<&'static str, Vec<&'static str>>>,
    /// The hardware registers, messages and buffer formats.
    names: Vec<(&'static str, u16)>,
    decoder: OnceLock<Decoder>,
}

/// For each GPU and number of lanes, its table and its group there.
type Places = HashMap<(&'static str, u32), (usize, usize)>;

fn places() -> Places {
    let mut places = HashMap::default();
    for (index, table) in TABLES.iter().enumerate() {
        let header = table.lines().skip_while(|line| line.starts_with('#'));
        for (group, modes) in header.map_while(|line| line.strip_prefix("G ")).enumerate() {
            let modes = modes.split(' ').filter_map(|mode| mode.split_once(':'));
            places.extend(
                modes.filter_map(|(gpu, lanes)| Some(((gpu, lanes.parse().ok()?), (index, group)))),
            );
        }
    }
    places
}

impl Isa {
    /// `None` for gfx6 and gfx7, and for a wave size that the GPU lacks.
    pub fn of(gpu: &Gpu, wave_size: WaveSize) -> Option<&'static Self> {
        // Each function asks, so the headers of the tables are read only once.
        static PLACES: OnceLock<Places> = OnceLock::new();
        // LLVM 24 withholds most WMMAs from a strict target, but later versions emit some of them there.
        let name = gpu.name().trim_end_matches("-strict");
        let &(table, group) = PLACES.get_or_init(places).get(&(name, wave_size.lanes()))?;
        Some(LOADED[table].get(group)?.get_or_init(|| Self::load(table, group, gpu, wave_size)))
    }

    fn load(table: usize, group: usize, gpu: &Gpu, wave_size: WaveSize) -> Self {
        let mut isa = Self {
            table: TABLES[table],
            group,
            dialect: Dialect::of(gpu),
            mask_dwords: if wave_size == WaveSize::Wave64 { 2 } else { 1 },
            opcodes: HashMap::default(),
            aliases: OnceLock::new(),
            names: Vec::new(),
            decoder: OnceLock::new(),
        };
        isa.opcodes.reserve(MAX_MNEMONICS);
        for (row, number) in isa.rows("O ").zip((table * MAX_OPCODES_PER_TABLE) as u16..) {
            let Some(row) = isa.if_own(row) else { continue };
            let mnemonic = &row[..memchr::memchr(b'/', row.as_bytes()).unwrap_or(0)];
            isa.opcodes.entry(mnemonic).or_default().rows.push((row, number));
        }
        let named = |row: &'static str| {
            row.split_once(' ').and_then(|(name, value)| Some((name, value.parse().ok()?)))
        };
        isa.names = isa.own_rows("N ").filter_map(named).collect();

        isa
    }

    /// The rows that start with `tag`, without it. They stand together.
    pub(crate) fn rows(&self, tag: &'static str) -> impl Iterator<Item = &'static str> + use<> {
        // This runs at every start, and `str::find` and `lines` take several times as long.
        let table = self.table;
        let before = memchr::memmem::find(table.as_bytes(), format!("\n{tag}").as_bytes());
        let rest = before.map_or("", |at| &table[at + 1..]);
        let mut start = 0;
        memchr::memchr_iter(b'\n', rest.as_bytes()).map_while(move |end| {
            rest[std::mem::replace(&mut start, end + 1)..end].strip_prefix(tag)
        })
    }

    /// Those of them whose mask has this group, without the mask.
    pub(crate) fn own_rows(&self, tag: &'static str) -> impl Iterator<Item = &'static str> {
        self.rows(tag).filter_map(|row| self.if_own(row))
    }

    fn if_own(&self, row: &'static str) -> Option<&'static str> {
        let (mask, rest) = split_hex(row);
        (mask >> self.group & 1 == 1).then_some(rest)
    }

    /// The forms of a printed mnemonic, which differ in their number of operands.
    pub(crate) fn forms(&'static self, mnemonic: &str) -> &'static [Opcode] {
        let Some(forms) = self.opcodes.get(mnemonic) else { return &[] };
        let parse = |&(row, number): &(&'static str, u16)| Opcode::parse(row, number, self);
        forms.parsed.get_or_init(|| forms.rows.iter().filter_map(parse).collect())
    }

    /// What an instruction of another generation is called here, without a suffix.
    pub(crate) fn aliases(&self, stem: &str) -> &[&'static str] {
        let aliases = self.aliases.get_or_init(|| {
            let mut aliases: HashMap<_, Vec<_>> = HashMap::default();
            for (alias, name) in self.own_rows("A ").filter_map(|row| row.split_once(' ')) {
                aliases.entry(alias).or_default().push(name);
            }
            aliases
        });
        aliases.get(stem).map_or(&[], |names| names)
    }

    /// The number of a hardware register, message or buffer format.
    pub(crate) fn named_value(&self, name: &str) -> Option<u16> {
        // From gfx12 on, most hardware registers have `WAVE_` in their names, which may be left out.
        let short =
            |name| str::strip_prefix(name, "HW_REG_").map(|rest| rest.trim_start_matches("WAVE_"));
        let is_meant =
            |known| known == name || short(known).is_some_and(|own| Some(own) == short(name));
        self.names.iter().find(|entry| is_meant(entry.0)).map(|entry| entry.1)
    }

    /// The name that starts with `prefix` and stands for `value`.
    pub(crate) fn name_of(&self, prefix: &str, value: u16) -> Option<&'static str> {
        self.names
            .iter()
            .find(|entry| entry.1 == value && entry.0.starts_with(prefix))
            .map(|entry| entry.0)
    }

    pub(crate) fn decoder(&'static self) -> &'static Decoder {
        self.decoder.get_or_init(|| Decoder::load(self))
    }
}

/// The hexadecimal number in the first column of a row, and the other columns.
pub(crate) fn split_hex(row: &str) -> (u128, &str) {
    let digits = row.bytes().map_while(|byte| char::from(byte).to_digit(16));
    let (value, length) =
        digits.fold((0, 0), |(value, length), digit| (value << 4 | u128::from(digit), length + 1));
    (value, row.get(length + 1..).unwrap_or(""))
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// Each GPU in each of its wave sizes, from gfx8 on.
    pub(crate) fn all() -> impl Iterator<Item = (&'static Gpu, WaveSize, &'static Isa)> {
        let modes =
            Gpu::all().iter().flat_map(|gpu| [(gpu, WaveSize::Wave32), (gpu, WaveSize::Wave64)]);
        let decoded = modes.filter(|(gpu, size)| gpu.isa_version().0 >= 8 && gpu.supports(*size));
        decoded.map(|(gpu, size)| (gpu, size, Isa::of(gpu, size).unwrap()))
    }

    #[test]
    fn every_row_of_every_table_is_understood() {
        for (gpu, _, isa) in all() {
            for row in isa.own_rows("O ") {
                let opcode = Opcode::parse(row, 0, isa);
                assert!(opcode.is_some_and(|each| !each.signatures().is_empty()), "{gpu}: {row}");
            }
            assert!(isa.rows("O ").count() <= MAX_OPCODES_PER_TABLE);
            assert_eq!(isa.decoder().encodings().count(), isa.own_rows("E ").count(), "{gpu}");
        }
        assert!(Isa::of(Gpu::from_name("gfx700").unwrap(), WaveSize::Wave64).is_none());
    }

    #[test]
    #[ignore = "needs Triton"]
    fn the_committed_tables_are_current() {
        let mut generator = std::process::Command::new("python3");
        generator
            .args(["-m", "isa_tables", "--check"])
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools"));
        let output = generator.output().unwrap();
        assert!(
            output.status.success() && output.stdout == b"7 tables are current\n",
            "{output:?}"
        );
    }
}
