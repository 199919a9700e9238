//! A code object as LLVM's tools show it. It judges `cc` and `instrument`, so it uses none of our readers.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::process::Command;

use crate::Folder;

pub const LLVM_BIN: &str = "/usr/lib/llvm-22/bin";

/// The standard output of one of LLVM's tools, which must succeed.
pub fn llvm(tool: &str, args: &[&str]) -> Vec<u8> {
    let output = Command::new(format!("{LLVM_BIN}/{tool}")).args(args).output().unwrap();
    assert!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn llvm_text(tool: &str, args: &[&str]) -> String {
    String::from_utf8(llvm(tool, args)).unwrap()
}

fn hex(digits: &str) -> u64 {
    u64::from_str_radix(digits.trim_start_matches("0x"), 16).unwrap()
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

struct Instruction {
    address: u64,
    text: String,
    words: String,
    /// Where its branch offset or its distance from an `s_getpc` leads.
    target: Option<u64>,
}

impl Instruction {
    fn name(&self) -> &str {
        self.text.split(' ').next().unwrap()
    }

    fn is_branch(&self) -> bool {
        self.name() == "s_branch" || self.name().starts_with("s_cbranch")
    }

    fn is_getpc(&self) -> bool {
        matches!(self.name(), "s_getpc_b64" | "s_get_pc_i64")
    }

    /// The highest number that it names in the register file `v` or `s`.
    fn highest(&self, file: char) -> Option<u32> {
        let words = self.text.split(|c: char| !c.is_ascii_alphanumeric() && !"_[:".contains(c));
        let last = |word: &str| word.strip_prefix(file)?.rsplit(['[', ':']).next()?.parse().ok();
        words.filter_map(last).max()
    }
}

#[derive(Debug, PartialEq)]
pub struct Site {
    pub address: u64,
    pub line: u64,
    pub is_after: bool,
}

pub struct CodeObject {
    _folder: Folder,
    path: String,
    gpu: String,
    /// The address and the bytes of each.
    pub sections: BTreeMap<String, (u64, Vec<u8>)>,
    functions: BTreeMap<String, Range<u64>>,
    variables: BTreeMap<String, Range<u64>>,
    /// The keys of each kernel's metadata.
    pub kernels: BTreeMap<String, BTreeMap<String, String>>,
    /// Empty for gfx700, which LLVM cannot disassemble.
    code: Vec<Instruction>,
    pub sites: Vec<Site>,
}

impl CodeObject {
    /// The file itself, or those embedded in it.
    #[cfg(unix)]
    pub fn all_in(bytes: &[u8]) -> Vec<Self> {
        let starts =
            (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"\x7fELF\x02\x01\x01@"));
        starts.map(|at| Self::new(&bytes[at..])).collect()
    }

    pub fn new(bytes: &[u8]) -> Self {
        let folder = Folder::new();
        let mut path = folder.write("k.o", bytes);
        let is_relocatable = bytes[16] == 1;
        if is_relocatable {
            llvm("ld.lld", &["-shared", &path, "-o", &format!("{path}.co")]);
            path += ".co";
        }
        let mut object = Self {
            _folder: folder,
            path,
            gpu: String::new(),
            sections: BTreeMap::new(),
            functions: BTreeMap::new(),
            variables: BTreeMap::new(),
            kernels: BTreeMap::new(),
            code: Vec::new(),
            sites: Vec::new(),
        };
        object.read_headers();
        if object.gpu != "gfx700" {
            object.disassemble();
        }
        object
    }

    fn read_headers(&mut self) {
        let (bytes, mut keys) = (std::fs::read(&self.path).unwrap(), BTreeMap::new());
        let text = llvm_text("llvm-readelf", &["-W", "-S", "-s", "--notes", &self.path]);
        for line in text.lines() {
            let entry = line.strip_prefix("  - .").or(line.strip_prefix("    ."));
            if entry.is_none() && !line.starts_with("     ") || line.starts_with("  - .") {
                let kernel: BTreeMap<String, String> = std::mem::take(&mut keys);
                self.kernels.extend(kernel.get("name").cloned().map(|name| (name, kernel)));
            }
            if let Some((key, value)) = entry.and_then(|entry| entry.split_once(':')) {
                keys.insert(key.into(), value.trim().into());
            }
            match line.rsplit(']').next().unwrap().split_whitespace().collect::<Vec<_>>()[..] {
                [name, "PROGBITS", address, offset, size, ..] => {
                    let content = &bytes[hex(offset) as usize..][..hex(size) as usize];
                    self.sections.insert(name.into(), (hex(address), content.into()));
                }
                [_, address, size, kind @ ("FUNC" | "OBJECT"), .., name] => {
                    let map =
                        if kind == "FUNC" { &mut self.functions } else { &mut self.variables };
                    map.insert(
                        name.into(),
                        hex(address)..hex(address) + size.parse::<u64>().unwrap(),
                    );
                }
                ["amdhsa.target:", target] => {
                    let gpu = target.trim_matches('\'').split(':').next().unwrap();
                    self.gpu = gpu.rsplit('-').next().unwrap().into();
                }
                _ => {}
            }
        }
        let table = self.sections.get(".amdgpu_tools.sites").map_or(&[][..], |(_, bytes)| bytes);
        let site = |row: &[u8]| Site {
            address: little_endian(&row[..8]),
            line: little_endian(&row[8..12]),
            is_after: little_endian(&row[14..16]) == 1,
        };
        self.sites = table.chunks(16).map(site).collect();
    }

    fn disassemble(&mut self) {
        // LLVM 22 would otherwise take `v1.h` for `v129`.
        let halves = if self.gpu == "gfx1250" { "--mattr=+real-true16" } else { "-d" };
        let text =
            llvm_text("llvm-objdump", &["-d", &format!("--mcpu={}", self.gpu), halves, &self.path]);
        // What an `s_getpc` has read, and whether the low half of the distance is added already.
        let mut pc: Option<(u64, bool)> = None;
        for (text, comment) in text.lines().filter_map(|line| line.split_once("// ")) {
            let (address, words) = comment.split_once(": ").unwrap();
            let (address, words) = (hex(address), words.split(" <").next().unwrap().to_string());
            let word = |index| hex(words.split(' ').nth(index).unwrap());
            let mut each = Instruction {
                address,
                text: text.trim().into(),
                words: words.clone(),
                target: None,
            };
            if each.is_branch() {
                each.target =
                    Some((address + 4).wrapping_add_signed(4 * i64::from(word(0) as i16)));
            } else if each.is_getpc() {
                pc = Some((address + 4, false));
            } else if let Some((base, has_low)) = pc.filter(|_| each.name().starts_with("s_add")) {
                let target =
                    if has_low { base } else { base.wrapping_add_signed((word(1) as i32).into()) };
                pc = (!has_low && !each.name().ends_with("64")).then_some((target, true));
                each.target = Some(target);
            }
            self.code.push(each);
        }
    }

    fn code_of(&self, function: &str) -> &[Instruction] {
        let Range { start, end } = self.functions[function];
        let index = |address| self.code.partition_point(|each| each.address < address);
        &self.code[index(start)..index(end)]
    }

    /// The kernel and its callees. A call whose target is not to be seen may reach any function.
    fn reached_by<'a>(&'a self, kernel: &'a str) -> Vec<&'a str> {
        let mut reached = vec![kernel];
        let mut next = 0;
        while let Some(code) = reached.get(next).map(|name| self.code_of(name)) {
            let others =
                self.functions.iter().filter(|(name, _)| !self.kernels.contains_key(*name));
            let is_named =
                |start| code.iter().any(|each| !each.is_branch() && each.target == Some(start));
            let is_blind = code.iter().any(|each| each.name().starts_with("s_swap"))
                && !others.clone().any(|(_, range)| is_named(range.start));
            for (name, _) in others.filter(|(_, range)| is_blind || is_named(range.start)) {
                reached.extend((!reached.contains(&name.as_str())).then_some(name.as_str()));
            }
            next += 1;
        }
        reached
    }

    pub fn number(&self, kernel: &str, key: &str) -> Option<u32> {
        self.kernels[kernel].get(key).map(|value| value.parse().unwrap())
    }

    /// For the register file `v` or `s`.
    pub fn reserved(&self, kernel: &str, file: char) -> Option<Range<u32>> {
        let [first, count] = ["first", "count"]
            .map(|key| self.number(kernel, &format!("amdgpu_tools.reserved_{file}gpr_{key}")));
        assert_eq!(first.is_some(), count.is_some());
        Some(first?..first? + count?)
    }

    pub fn has_sites(&self, function: &str) -> bool {
        self.sites.iter().any(|site| self.functions[function].contains(&site.address))
    }

    /// The VGPRs, SGPRs and `accum_offset` that the descriptor asks for, by AMDGPUUsage's tables.
    fn allocated(&self, kernel: &str) -> (u32, Option<u32>, Option<u32>) {
        let (start, bytes) = &self.sections[".rodata"];
        let descriptor = &bytes[(self.variables[&format!("{kernel}.kd")].start - start) as usize..];
        let [rsrc3, rsrc1] = [44, 48].map(|at| little_endian(&descriptor[at..at + 4]) as u32);
        let is_unified = ["gfx90a", "gfx942", "gfx950"].contains(&self.gpu.as_str());
        let granule = match self.number(kernel, "wavefront_size").unwrap() {
            32 if self.gpu == "gfx1250" => 16,
            32 => 8,
            _ if is_unified => 8,
            _ => 4,
        };
        let counts_sgprs = self.gpu.len() == "gfx900".len();
        (
            ((rsrc1 & 63) + 1) * granule,
            counts_sgprs.then_some(((rsrc1 >> 6 & 15) + 1) * 8),
            is_unified.then_some(((rsrc3 & 63) + 1) * 4),
        )
    }

    /// What must hold of every reservation and site.
    pub fn assert_sound(&self) {
        for kernel in self.kernels.keys() {
            let (vgprs, sgprs, accum_offset) = self.allocated(kernel);
            for (file, allocated) in [('v', Some(vgprs)), ('s', sgprs)] {
                let Some(range) = self.reserved(kernel, file) else { continue };
                let code = self.reached_by(kernel).into_iter().flat_map(|name| self.code_of(name));
                for each in code {
                    assert!(each.highest(file) < Some(range.start), "{kernel}: {}", each.text);
                }
                let stated = self.number(kernel, &format!("{file}gpr_count")).unwrap();
                assert!(range.end <= stated && stated <= allocated.unwrap_or(108), "{kernel}");
                if let Some(offset) = accum_offset.filter(|_| file == 'v') {
                    let agprs = self.number(kernel, "agpr_count").unwrap();
                    assert!(range.end <= offset && offset + agprs <= vgprs, "{kernel}");
                }
            }
        }
        assert_eq!(self.sites.iter().filter(|site| site.is_after).count() * 2, self.sites.len());
        for site in self.sites.iter().filter(|_| !self.code.is_empty()) {
            let at = self.code.binary_search_by_key(&site.address, |each| each.address).unwrap();
            assert_eq!(self.code[at].text, "s_nop 0");
            for (distance, earlier) in (1..=64).zip(self.code[..at].iter().rev()) {
                let holds = match earlier.name() {
                    "s_clause" => (hex(&earlier.words) & 63) + 1,
                    name => u64::from(name == "s_delay_alu" || earlier.is_getpc()),
                };
                assert!(distance > holds, "{site:x?} follows {}", earlier.text);
            }
        }
    }

    /// Each function without its sites and padding. An offset gives way to what it leads to.
    fn essence(&self) -> BTreeMap<&str, Vec<String>> {
        let sites: BTreeSet<u64> = self.sites.iter().map(|site| site.address).collect();
        let targets: BTreeSet<u64> = self.code.iter().filter_map(|each| each.target).collect();
        let kept = |name| {
            let mut kept: Vec<&Instruction> = Vec::new();
            for each in self.code_of(name) {
                // Padding stands before a label. Any other nop is there for a hazard, and must stay.
                while targets.contains(&each.address)
                    && kept.pop_if(|last| last.text == "s_nop 0").is_some()
                {}
                kept.extend((!sites.contains(&each.address)).then_some(each));
            }
            kept
        };
        let kept: BTreeMap<&str, _> =
            self.functions.keys().map(|name| (&**name, kept(name))).collect();
        let place = |target: u64| {
            let mut symbols = self.functions.iter().chain(&self.variables);
            let (name, range) = symbols.find(|(_, range)| range.contains(&target)).unwrap();
            let index =
                |code: &Vec<&Instruction>| code.partition_point(|each| each.address < target);
            (name, kept.get(&**name).map_or((target - range.start) as usize, index))
        };
        let spell = |each: &&Instruction| match each.target {
            Some(target) => {
                format!("{} {:?}", each.text.rsplit_once(' ').unwrap().0, place(target))
            }
            None if each.name() == "s_delay_alu" => each.name().into(),
            None => format!("{} {}", each.text, each.words),
        };
        kept.iter().map(|(&name, code)| (name, code.iter().map(spell).collect())).collect()
    }

    pub fn assert_differs_by_nops_from(&self, stock: &Self) {
        let (ours, theirs) = (self.essence(), stock.essence());
        assert!(!self.code.is_empty() && ours.keys().eq(theirs.keys()));
        for (name, code) in ours {
            code.iter().zip(&theirs[name]).for_each(|(a, b)| assert_eq!(a, b, "in {name}"));
            assert_eq!(code.len(), theirs[name].len(), "{name}");
        }
    }
}
