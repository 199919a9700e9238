//! Macros, conditionals, expressions, metadata and pasted disassembly. Seed it with tests/data/assembly.
#![no_main]

use std::num::NonZeroUsize;

use gfxlens::{Input, ScanOptions};
use gfxlens_asm::{Functions, Include, Includes, Program, Sections, Source};

/// Any include gives the second half of the input.
struct SecondHalf<'a>(&'a str);

impl Includes for SecondHalf<'_> {
    fn read(&self, name: &str, _: Option<&str>, _: usize) -> Result<Include, String> {
        let text = self.0.get(self.0.len() / 2..).unwrap_or_default();
        Ok(Include { path: name.into(), text: text.into() })
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut options = ScanOptions::default();
    options.read.jobs = NonZeroUsize::new(1);
    options.read.gpu = "gfx942".parse().ok();
    if !gfxlens_fuzz::may_include(text) {
        let _ = gfxlens::scan(&[Input::bytes("input", text)], &options, |_| Ok::<(), ()>(()));
    }
    let gpu = options.read.gpu.map(|id| id.gpu());
    let (includes, text) = (&SecondHalf(text), &text.into());
    let source = Source { name: "input", text, gpu, symbols: &[], includes };
    if let Ok(program) = Program::new(source) {
        Functions::new(&program, &Sections::new(&program));
        for (at, statement) in program.statements().take(10_000) {
            let _ = program.evaluate(statement.arguments, at);
        }
    }
});
