//! The `L` and `E` rows of a table: bit patterns and their fields.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use crate::modifier::Modifier;
use crate::opcode::{Opcode, Role};
use crate::operand::{Access, Form, Name, Operand, Value};
use crate::register::{File, Register};
use crate::table::{Isa, split_hex};

/// An opcode's bits. Each field is read from `word ^ base`.
pub(crate) struct Encoding {
    pub opcode: &'static Opcode,
    pub dual: Option<&'static Opcode>,
    pub base: u128,
    pub layout: Arc<Layout>,
    /// That of the layout, which most words thus never load.
    pub size_bytes: u8,
    /// Whether its size counts a 32-bit constant, which a literal operand then shares.
    pub has_constant: bool,
    /// Whether the formats in its modifiers decide the widths of A and B.
    pub has_formats: bool,
    /// Unless one of these bits is set, it has no modifier. `None` if it always has one.
    pub modifier_bits: Option<u128>,
    /// One for each of the layout's operands.
    pub slots: SmallVec<[Slot; 4]>,
}

/// An operand without its value.
pub(crate) struct Slot {
    pub name: Name,
    access: Access,
    pub vopd_half: u8,
    pub place: u8,
    plain: Option<PlainRegister>,
}

/// Most operands are a numbered register in one run of bits, which needs none of the other rules.
struct PlainRegister {
    /// With any of these bits, the field means something else.
    switches: u64,
    position: u8,
    mask: u8,
    value_bit: u8,
    highest: u8,
    file: File,
    dwords: u8,
}

/// The scalar codes up to this are SGPRs on every GPU.
const LAST_COMMON_SGPR: u8 = 101;

impl Slot {
    #[inline]
    pub fn with(&self, value: Value, form: Form) -> Operand {
        let &Self { name, access, vopd_half, place, .. } = self;
        Operand { value, name, access, form, vopd_half, place }
    }

    /// `None` if [`Field`] has to decide.
    #[inline]
    pub fn plain_register(&self, bits: u64) -> Option<Register> {
        let plain = self.plain.as_ref()?;
        let number = ((bits >> plain.position) as u8 & plain.mask) << plain.value_bit;
        (bits & plain.switches == 0 && number <= plain.highest)
            .then(|| Register::new(plain.file, number.into(), plain.dwords))
    }

    fn new(opcode: &Opcode, &(vopd_half, place, ref field): &(u8, u8, Field)) -> Option<Self> {
        let spec = opcode.operands.get(usize::from(place))?;
        let access = match spec.role {
            Role::Register(access) => access,
            _ => Access::Read,
        };
        // The second result of a VOPD may depend on the first.
        let is_own = (vopd_half, place) != (1, 0) && spec.name != Name::Constant;
        let plain = field.plain_register().filter(|_| is_own);
        Some(Self { name: spec.name, access, vopd_half, place, plain })
    }
}

pub(crate) struct Layout {
    pub size_bytes: u8,
    /// Each with its VOPD half and its place.
    pub operands: Vec<(u8, u8, Field)>,
    pub modifiers: Vec<(Modifier, Field)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Vgpr,
    VgprHalf,
    Agpr,
    Scalar,
    Signed,
    Unsigned,
}

/// Each switch is a mask of one bit, or 0 if the field has no such switch.
pub(crate) struct Field {
    pub kind: Kind,
    pub dwords: u8,
    runs: SmallVec<[Run; 4]>,
    /// The bits of all its runs.
    pub mask: u128,
    is_64_bits: bool,
    pub to_scalar: u128,
    pub to_agpr: u128,
    pub to_high_half: u128,
    /// Bit 7 of the scalar code, where a VGPR's number has none or another.
    pub code_bit_7: u128,
    pub fixed_code: u8,
}

#[derive(Clone, Copy)]
struct Run {
    value_bit: u8,
    position: u8,
    length: u8,
}

impl Field {
    #[inline]
    pub fn read(&self, bits: u128) -> u64 {
        let run = |run: &Run| {
            ((bits >> run.position) as u64 & u64::MAX >> (64 - run.length)) << run.value_bit
        };
        match self.runs.as_slice() {
            // Nearly every field, so it skips the loop.
            [only] => run(only),
            runs => runs.iter().map(run).fold(0, |value, bits| value | bits),
        }
    }

    /// Whether its value is not 0.
    pub fn is_set(&self, bits: u128) -> bool {
        bits & self.mask != 0 || self.fixed_code != 0
    }

    pub fn read_number(&self, bits: u128) -> i64 {
        let value = self.read(bits).cast_signed() | i64::from(self.fixed_code);
        let unused = self.runs.last().map_or(0, |run| 64 - run.value_bit - run.length);
        if self.kind == Kind::Signed { value << unused >> unused } else { value }
    }

    pub fn is_64_bits(&self) -> bool {
        self.is_64_bits
    }

    fn plain_register(&self) -> Option<PlainRegister> {
        let (file, highest) = match self.kind {
            Kind::Vgpr | Kind::VgprHalf => (File::Vgpr, u8::MAX),
            Kind::Agpr => (File::Agpr, u8::MAX),
            Kind::Scalar if self.fixed_code == 0 => (File::Sgpr, LAST_COMMON_SGPR),
            _ => return None,
        };
        let &[Run { value_bit, position, length }] = self.runs.as_slice() else { return None };
        let switches = self.to_scalar | self.to_agpr | self.to_high_half | self.code_bit_7;
        let switches = u64::try_from(switches).ok()?;
        (value_bit + length <= 8 && position + length <= 64).then(|| {
            let mask = (self.mask >> position) as u8;
            PlainRegister {
                switches,
                position,
                mask,
                value_bit,
                highest,
                file,
                dwords: self.dwords,
            }
        })
    }

    pub fn has_bit_0(&self) -> bool {
        self.runs.first().is_some_and(|run| run.value_bit == 0)
    }

    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(':');
        let kind = match parts.next()? {
            "v" => Kind::Vgpr,
            "l" => Kind::VgprHalf,
            "a" => Kind::Agpr,
            "s" => Kind::Scalar,
            "signed" => Kind::Signed,
            "unsigned" => Kind::Unsigned,
            _ => return None,
        };
        let dwords = parts.next()?.parse().ok()?;
        let run = |text: &str| {
            let mut numbers = text.split(['@', '/']).map(|number| number.parse().ok());
            Some(Run {
                value_bit: numbers.next()??,
                position: numbers.next()??,
                length: numbers.next()??,
            })
        };
        let runs: SmallVec<[Run; 4]> =
            parts.next()?.split_terminator('+').map(run).collect::<Option<_>>()?;
        let mask: u128 =
            runs.iter().fold(0, |mask, run| mask | ((1 << run.length) - 1) << run.position);
        let mut field = Self {
            kind,
            dwords,
            runs,
            mask,
            is_64_bits: mask.count_ones() == 64,
            to_scalar: 0,
            to_agpr: 0,
            to_high_half: 0,
            code_bit_7: 0,
            fixed_code: 0,
        };
        for switch in parts {
            let (name, number) = switch.split_at_checked(1)?;
            let number: u8 = number.parse().ok()?;
            match name {
                "s" => field.to_scalar = 1 << number,
                "a" => field.to_agpr = 1 << number,
                "h" => field.to_high_half = 1 << number,
                "c" => field.code_bit_7 = 1 << number,
                "k" => field.fixed_code = number,
                _ => return None,
            }
        }
        Some(field)
    }
}

impl Layout {
    fn parse(row: &str) -> Option<Self> {
        let mut columns = row.split(' ');
        let mut layout = Self {
            size_bytes: columns.next()?.parse().ok()?,
            operands: Vec::new(),
            modifiers: Vec::new(),
        };
        // The mask, which the `Row` has.
        columns.next();
        for column in columns {
            let (name, field) = column.split_once('=')?;
            let field = Field::parse(field)?;
            if let Some((half, place)) = name.split_once('.') {
                layout.operands.push((half.parse().ok()?, place.parse().ok()?, field));
                continue;
            }
            layout.modifiers.push((Modifier::from_name(name)?, field));
        }
        Some(layout)
    }
}

/// The encodings of an instruction set. A kernel uses few, so a row is parsed on first use. A test
/// confirms that every row can be.
pub(super) struct Encodings {
    isa: &'static Isa,
    layouts: Vec<(&'static str, OnceLock<Option<Arc<Layout>>>)>,
    pub rows: Vec<Row>,
}

/// An `E` row, with just enough read to match a word: `(word ^ base) & mask` must be 0.
pub(super) struct Row {
    pub base: u128,
    pub mask: u128,
    keys: &'static str,
    layout: usize,
    parsed: OnceLock<Option<Box<Encoding>>>,
}

impl Encodings {
    pub fn load(isa: &'static Isa) -> Self {
        let layouts: Vec<_> = isa.rows("L ").map(|row| (row, OnceLock::new())).collect();
        let masks: Vec<_> = layouts.iter().map(|(row, _)| split_hex(split_hex(row).1).0).collect();
        let row = |text: &'static str| {
            let (keys, rest) = text.split_at(memchr::memchr(b' ', text.as_bytes())?);
            let (base, layout) = split_hex(&rest[1..]);
            let layout: usize = layout.parse().ok()?;
            Some(Row { base, mask: *masks.get(layout)?, keys, layout, parsed: OnceLock::new() })
        };
        Self { isa, rows: isa.own_rows("E ").filter_map(row).collect(), layouts }
    }

    #[inline]
    pub fn get<'a>(&self, row: &'a Row) -> Option<&'a Encoding> {
        row.parsed.get_or_init(|| self.parse(row).map(Box::new)).as_deref()
    }

    fn parse(&self, row: &Row) -> Option<Encoding> {
        let opcode = |key: &str| {
            let mut parts = key.split('/');
            let (forms, operands, returns) = (
                self.isa.forms(parts.next()?),
                parts.next()?.parse().ok()?,
                parts.next().is_some(),
            );
            forms.iter().find(|form| (form.operands.len(), form.returns) == (operands, returns))
        };
        let (text, layout) = &self.layouts[row.layout];
        let layout = layout.get_or_init(|| Layout::parse(text).map(Arc::new)).clone()?;
        let (first, second) =
            row.keys.split_once("::").map_or((row.keys, None), |(x, y)| (x, Some(y)));
        let is_constant = |(_, _, field): &(_, _, Field)| {
            field.kind == Kind::Unsigned && field.read(u128::MAX) >> 31 != 0
        };
        let (opcode, dual) =
            (opcode(first)?, second.map_or(Some(None), |key| opcode(key).map(Some))?);
        let slot = |operand: &(u8, u8, Field)| {
            Slot::new(if operand.0 == 0 { opcode } else { dual? }, operand)
        };
        let modifier_bits = layout.modifiers.iter().try_fold(0, |bits, (modifier, field)| {
            (field.fixed_code == 0 && *modifier != Modifier::Dpp8).then_some(bits | field.mask)
        });
        Some(Encoding {
            opcode,
            dual,
            slots: layout.operands.iter().map(slot).collect::<Option<_>>()?,
            modifier_bits,
            base: row.base,
            size_bytes: layout.size_bytes,
            has_constant: layout.operands.iter().any(is_constant),
            has_formats: first.contains("f8f6f4"),
            layout,
        })
    }
}
