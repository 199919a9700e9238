//! Disassembly as people paste it, translated into assembly line for line.
//!
//! The forms are those of llvm-objdump, rocgdb, Radeon GPU Analyzer and Compiler Explorer. A line of none of
//! them is left as it is, so that the reader names it.

mod demangled;

use std::borrow::Cow;

use crate::directives::is_like_mnemonic;
use crate::files::LineMarker;
use crate::lexer::{self, CommentStripper};

/// How the first line of llvm-objdump ends.
const FILE_FORMAT: &str = "file format elf64-amdgpu";

/// What a disassembler says of an instruction beside its text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Encoded {
    /// Where it stood. Lines may have been left out or added since.
    pub address: u64,
    /// Its machine code, where the text is in another syntax than LLVM's. Else empty.
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Pasted {
    /// It has the lines of the original.
    pub text: String,
    /// By line, in order.
    pub encoded: Vec<(usize, Encoded)>,
    pub markers: Vec<LineMarker>,
}

/// The tool that a header has shown the following lines to be from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Objdump,
    /// With `-D`, a section of data. It is printed as instructions, but for the kernel descriptors.
    ObjdumpData,
    Gdb,
    Analyzer,
}

struct Translator<'a> {
    pasted: Pasted,
    form: Option<Form>,
    /// The C++ names that are labels, sorted.
    labels: Vec<&'a str>,
    /// llvm-objdump counts its own labels from 0 in each function.
    function_count: usize,
    /// As rocgdb names them.
    function: &'a str,
    source_file: &'a str,
}

/// `None` if `text` is for an assembler. Its comments then count for nothing, since edits outdate them.
pub(crate) fn translate(text: &str) -> Option<Pasted> {
    let (mut labels, mut has_tool_line, mut has_address, mut has_directive) =
        (Vec::new(), false, false, false);
    for (line, code) in lines(text) {
        let Some(code) = code else { continue };
        has_tool_line |= is_tool_line(line);
        has_directive |= code.starts_with('.') && !code.starts_with(".long");
        has_address = has_address || (!has_directive && address_comment(line).is_some());
        labels.extend(demangled::label(code).filter(|_| !is_tool_line(line)));
    }
    if !has_tool_line && labels.is_empty() && (has_directive || !has_address) {
        return None;
    }
    labels.sort_unstable();
    let pasted = Pasted::default();
    let mut translator =
        Translator { pasted, form: None, labels, function_count: 0, function: "", source_file: "" };
    for (number, line) in (1..).zip(lexer::lines(text)) {
        let line = line.trim_start_matches('\u{feff}').trim_end();
        let new =
            translator.translate(line.trim_start(), number).or_else(|| translator.demangled(line));
        translator.pasted.text.extend([new.as_deref().unwrap_or(line), "\n"]);
    }
    Some(translator.pasted)
}

/// Each line, trimmed, with its code unless it is in a comment or in the metadata.
fn lines(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let (mut comments, mut is_in_metadata) = (CommentStripper::with_quotes(b"\""), false);
    lexer::lines(text).map(move |line| {
        let line = line.trim_start_matches('\u{feff}').trim();
        let code = match (!line.starts_with('#')).then(|| comments.strip(line)) {
            Some(Cow::Borrowed(code)) => code.trim_end(),
            _ => "",
        };
        if code.ends_with("_metadata") {
            is_in_metadata = code.starts_with(".amd");
        }
        (line, Some(code).filter(|code| !code.is_empty() && !is_in_metadata))
    })
}

/// Whether only a disassembler writes such a line.
fn is_tool_line(line: &str) -> bool {
    objdump_label(line).is_some()
        || gdb_instruction(line).is_some()
        || line.starts_with("Disassembly of section ")
        || line.starts_with("Dump of assembler code ")
        || line.ends_with(FILE_FORMAT)
        || line == "shader main"
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// The name in `0000000000001700 <name>:`, with or without the address.
fn objdump_label(line: &str) -> Option<&str> {
    let (address, name) = line.strip_suffix(">:")?.split_once('<')?;
    (address.is_empty() || hex(address.strip_suffix(' ')?).is_some()).then_some(name)
}

/// `code // 000000001400: DC508000 017F0002` as its code, address and words.
fn address_comment(line: &str) -> Option<(&str, u64, impl Iterator<Item = u32>)> {
    let (code, comment) = line.split_once("//")?;
    let (address, rest) = comment.trim_start().split_once(':')?;
    let word = |digits: &str| u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 8);
    let address = hex(address).filter(|_| address.len() >= 8)?;
    Some((code.trim(), address, rest.split_whitespace().map_while(word)))
}

/// `=> 0x7ffff7ee1408 <name+8>:  code  # comment` as its address, name and code. The name may be empty.
fn gdb_instruction(line: &str) -> Option<(u64, &str, &str)> {
    let rest = line.strip_prefix("=>").unwrap_or(line).trim_start().strip_prefix("0x")?;
    let (address, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_hexdigit())?);
    let (symbol, code) = match rest.trim_start().strip_prefix('<') {
        Some(rest) => {
            let end = rest.match_indices(">:").find(|(at, _)| !rest[at + 2..].starts_with(':'))?.0;
            (&rest[..end], &rest[end + 2..])
        }
        None => ("", rest.strip_prefix(':')?),
    };
    let name = symbol.rsplit_once('+').filter(|(_, offset)| offset.parse::<u64>().is_ok());
    // With /r, the machine code comes first.
    let mut code = code.split('#').next()?.trim();
    while let Some((_, rest)) =
        code.split_once(char::is_whitespace).filter(|(word, _)| hex(word).is_some())
    {
        code = rest.trim_start();
    }
    Some((hex(address)?, name.map_or(symbol, |(name, _)| name), code))
}

fn label_line(name: &str) -> String {
    format!("\"{}\":", name.replace(['"', '\\'], "'"))
}

impl<'a> Translator<'a> {
    /// `None` if the line stays.
    fn translate(&mut self, line: &'a str, number: usize) -> Option<String> {
        (self.objdump(line, number))
            .or_else(|| self.gdb(line, number))
            .or_else(|| self.analyzer(line))
            .or_else(|| self.instruction(line, number))
    }

    fn mark_source(&mut self, at: usize, file: &str, line: u32) {
        self.pasted.markers.push(LineMarker {
            at: at as u32,
            file: file.into(),
            line,
            counts_on: false,
        });
    }

    fn own_label(&self, name: &str) -> Option<String> {
        let number = name.strip_prefix('L')?.parse::<u32>().ok()?;
        Some(format!(".L{}_{number}", self.function_count))
    }

    fn objdump(&mut self, line: &str, number: usize) -> Option<String> {
        if let Some(section) = line.strip_prefix("Disassembly of section ") {
            self.form =
                Some(if section.starts_with(".text") { Form::Objdump } else { Form::ObjdumpData });
            return Some(format!(".section \"{}\"", section.trim_end_matches(':')));
        }
        if self.form == Some(Form::ObjdumpData) {
            let is_descriptor = line.starts_with(".amdhsa_") || line == ".end_amdhsa_kernel";
            return Some(if is_descriptor { line.into() } else { String::new() });
        }
        if let Some(name) = objdump_label(line) {
            self.form = Some(Form::Objdump);
            return Some(self.own_label(name).map(|own| own + ":").unwrap_or_else(|| {
                self.function_count += 1;
                let label = label_line(name);
                format!("{label} .globl {}", label.trim_end_matches(':'))
            }));
        }
        // The option -l gives `; path:line`.
        let source = line.strip_prefix("; ").and_then(|comment| comment.rsplit_once(':'));
        if let Some((file, line)) = source.filter(|_| self.form == Some(Form::Objdump))
            && let Ok(line) = line.parse()
            && file.contains(['/', '\\', '.'])
        {
            self.mark_source(number, file, line);
        }
        let is_relocation = line.split_once(':').is_some_and(|(offset, rest)| {
            hex(offset).is_some() && rest.trim_start().starts_with("R_AMDGPU_")
        });
        // The dots stand for a run of zeros.
        (line.ends_with(FILE_FORMAT) || is_relocation).then(String::new).or_else(|| {
            (line == "..." && self.form == Some(Form::Objdump)).then(|| ".org .".into())
        })
    }

    fn gdb(&mut self, line: &'a str, number: usize) -> Option<String> {
        if let Some(header) = line.strip_prefix("Dump of assembler code ") {
            self.form = Some(Form::Gdb);
            let name = header.strip_prefix("for function ").and_then(|name| name.strip_suffix(':'));
            self.function = name.unwrap_or_default();
            return Some(name.map(label_line).unwrap_or_default());
        }
        if let Some((address, name, code)) = gdb_instruction(line) {
            self.pasted.encoded.push((number, Encoded { address, bytes: Vec::new() }));
            let is_new = !name.is_empty() && std::mem::replace(&mut self.function, name) != name;
            return Some(if is_new { label_line(name) + code } else { code.into() });
        }
        if line.starts_with("(gdb)") || line.starts_with("(rocgdb)") {
            return Some(String::new());
        }
        if self.form != Some(Form::Gdb) {
            return None;
        }
        // With /s or /m, a file's name and its numbered lines stand between the instructions.
        let first = line.split_whitespace().next().unwrap_or_default();
        if let Ok(source_line) = first.parse() {
            let source_line = if self.source_file.is_empty() { 0 } else { source_line };
            self.mark_source(number, self.source_file, source_line);
        } else if line == "End of assembler dump." {
            self.form = None;
        } else if !line.starts_with("Address range ") {
            self.source_file = line.strip_suffix(':')?;
        }
        Some(String::new())
    }

    fn analyzer(&mut self, line: &str) -> Option<String> {
        let name = lexer::split_name(line).map_or("", |(name, _)| name);
        match self.form {
            _ if line == "shader main" => {
                self.form = Some(Form::Analyzer);
                Some("main:".into())
            }
            Some(Form::Analyzer) if line == "end" => {
                self.form = None;
                Some(String::new())
            }
            // Such as `asic(GFX10)` and `vgpr_count(8)`.
            Some(Form::Analyzer)
                if line[name.len()..].starts_with('(') && !is_like_mnemonic(name) =>
            {
                Some(String::new())
            }
            _ => None,
        }
    }

    fn instruction(&mut self, line: &str, number: usize) -> Option<String> {
        let Some((code, address, words)) =
            address_comment(line).filter(|found| !found.0.is_empty())
        else {
            let (mnemonic, target) =
                line.rsplit_once(' ').filter(|_| self.form == Some(Form::Objdump))?;
            return Some(format!("{mnemonic} {}", self.own_label(target)?));
        };
        let words: Vec<u32> = words.collect();
        let kept = words.iter().filter(|_| self.form == Some(Form::Analyzer));
        let bytes = kept.flat_map(|word| word.to_le_bytes()).collect();
        self.pasted.encoded.push((number, Encoded { address, bytes }));
        // llvm-objdump leaves out its own label where a symbol stands, so the offset is the surer guide.
        let (mnemonic, target) =
            code.rsplit_once(' ').filter(|_| self.form == Some(Form::Objdump))?;
        let label = self.own_label(target)?;
        Some(format!(
            "{mnemonic} {}",
            words.first().map_or(label, |word| (word & 0xffff).to_string())
        ))
    }

    fn demangled(&self, line: &str) -> Option<String> {
        if self.labels.is_empty()
            || line.trim_start().starts_with('#')
            || line.contains("/*")
            || line.contains("*/")
        {
            return None;
        }
        let code = demangled::join_suffixes(&lexer::without_comments(line));
        let trimmed = code.trim();
        if trimmed
            .split_once(": ")
            .is_some_and(|(key, _)| key.trim_start_matches(['-', ' ']).starts_with('.'))
        {
            // It is a line of the metadata, whose indentation counts.
            return Some(code);
        }
        Some(
            demangled::label(trimmed)
                .map_or_else(|| demangled::quote_names(&code, &self.labels), label_line),
        )
    }
}
