//! Random macro programs, expanded by gfxlens and by llvm-mc.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;

const PROGRAMS: u64 = 600;
const PARAMETERS: [&str; 3] = ["a", "bb", "c"];

struct Generator {
    rng: Rng,
    text: String,
    /// The parameter counts of the macros so far.
    macros: Vec<usize>,
    /// The parameters that the present body can name.
    names: Vec<&'static str>,
    is_altmacro: bool,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn parameter(&mut self) -> String {
        match self.rng.choice(&self.names) {
            Some(name) if self.is_altmacro && self.rng.bool() => (*name).into(),
            Some(name) => format!("\\{name}"),
            None => "7".into(),
        }
    }

    fn expression(&mut self, depth: u32) -> String {
        const OPERATORS: [&str; 16] =
            ["+", "-", "*", "&", "|", "^", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "+", "-"];
        match self.rng.u32(..if depth == 0 { 4 } else { 9 }) {
            0 => self.pick(&["0", "1", "2", "0x10", "010", "3"]).into(),
            1 => self.pick(&["x", "y", "GIVEN"]).into(),
            2 | 3 => self.parameter(),
            4 => format!("({})", self.expression(depth - 1)),
            5 => format!("{}{}", self.pick(&["-", "~", "!"]), self.expression(0)),
            6 => format!("{}{}2", self.expression(depth - 1), self.pick(&["<<", " >> ", "/", "%"])),
            _ => {
                let (left, right) = (self.expression(depth - 1), self.expression(depth - 1));
                let blanks = [self.pick(&["", " "]), self.pick(&["", " "])];
                format!("{left}{}{}{}{right}", blanks[0], self.pick(&OPERATORS), blanks[1])
            }
        }
    }

    fn arguments(&mut self, count: usize) -> String {
        let (mut text, has_keywords) = (String::new(), self.rng.u32(..6) == 0);
        for index in 0..count {
            text += if index == 0 { " " } else { self.pick(&[", ", ",", " , ", " "]) };
            if has_keywords {
                text += &format!("{}=", PARAMETERS[count - 1 - index]);
            }
            text += &match self.rng.u32(..14) {
                0 if !has_keywords => String::new(),
                1 => format!("\"{}\"", self.expression(1)),
                2 | 3 if self.is_altmacro => format!("%({})", self.expression(1)),
                4 if self.is_altmacro => self.pick(&["<1 + 2>", "<3 !> 2>"]).into(),
                _ => self.expression(1),
            };
        }
        text
    }

    fn condition(&mut self) -> String {
        match self.rng.u32(..5) {
            0 => format!("{} {}", self.pick(&[".ifb", ".ifnb"]), self.parameter()),
            1 => format!("{} {}, 1", self.pick(&[".ifc", ".ifnc"]), self.parameter()),
            2 => format!(
                "{} {}",
                self.pick(&[".ifdef", ".ifndef", ".ifnotdef"]),
                self.pick(&["x", "z"])
            ),
            _ => {
                let test = self
                    .pick(&[".if", ".IF", ".ifeq", ".ifne", ".ifgt", ".ifge", ".iflt", ".ifle"]);
                format!("{test} {}", self.expression(2))
            }
        }
    }

    fn line(&mut self, line: &str) {
        let comment = self.pick(&["", "", "", " ; it's .endm", " // \\a", "\n/* .endr\n.endif */"]);
        self.text += &format!("{line}{comment}\n");
    }

    fn block(&mut self, opener: &str, end: &str, depth: u32) {
        self.line(opener);
        (0..self.rng.u32(1..4)).for_each(|_| self.statement(depth - 1));
        self.line(end);
    }

    fn statement(&mut self, depth: u32) {
        let line = match self.rng.u32(..if depth == 0 { 7 } else { 11 }) {
            0 | 1 => format!(".quad {}", self.expression(2)),
            2 => format!(".ascii \"[{}\\()-{}]\"", self.parameter(), self.parameter()),
            3 => format!("{} {}", self.pick(&["x =", ".set y,", ".equ z,"]), self.expression(2)),
            4 | 5 if !self.macros.is_empty() => {
                let index = self.rng.usize(..self.macros.len());
                format!("m{index}{}", self.arguments(self.macros[index]))
            }
            6 if !self.names.is_empty() => self.pick(&[".quad \\@", ".quad \\+", ".exitm"]).into(),
            7 | 8 => {
                let (opener, branch) =
                    (self.condition(), format!(".elseif {}", self.expression(1)));
                self.block(&opener, &branch, depth);
                self.statement(depth - 1);
                return self.block(".else", ".endif", depth);
            }
            9 => {
                let opener = format!(".rept {}", self.rng.u32(..4));
                return self.block(&opener, ".endr", depth);
            }
            10 => {
                let name = ["p", "q", "r"][depth as usize - 1];
                let opener = match self.rng.bool() {
                    true => format!(".irp {name}, {}, {}", self.expression(1), self.expression(0)),
                    false => format!(".irpc {name}, {}", self.rng.u32(..1000)),
                };
                self.names.push(name);
                self.block(&opener, ".endr", depth);
                self.names.pop();
                return;
            }
            _ => ".quad x".into(),
        };
        self.line(&line);
    }

    fn program(seed: u64) -> String {
        let mut rng = Rng::with_seed(seed);
        let is_altmacro = rng.u32(..3) == 0;
        let text = format!("x = 1\ny = 2\n{}\n", if is_altmacro { ".altmacro" } else { "" });
        let mut generator = Self { rng, text, macros: Vec::new(), names: Vec::new(), is_altmacro };
        for index in 0..3 {
            let count = generator.rng.usize(..=PARAMETERS.len());
            let mut opener = format!(".macro m{index}");
            for (at, name) in PARAMETERS[..count].iter().enumerate() {
                let kinds = ["=4", "=4", " = 1 + 1", ":req", "", ":vararg"];
                let kind = generator.pick(&kinds[..kinds.len() - usize::from(at + 1 < count)]);
                opener += &format!("{}{name}{kind}", generator.pick(&[" ", ", "]));
            }
            generator.names = PARAMETERS[..count].into();
            generator.block(&opener, ".endm", 2);
            generator.macros.push(count);
        }
        generator.names.clear();
        (0..5).for_each(|_| generator.statement(2));
        generator.text
    }
}

/// The data that remains, as llvm-mc prints it. `Err` with the first complaint.
fn by_llvm(text: &str) -> Result<Vec<String>, String> {
    let mut command = Command::new("llvm-mc-22");
    command.args(["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "--defsym=GIVEN=5"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8(output.stderr).unwrap());
    }
    let data = |line: &str| {
        let (name, value) = line.trim().split_once('\t')?;
        matches!(name, ".quad" | ".ascii")
            .then(|| value.split(" ;").next().unwrap().trim().to_owned())
    };
    Ok(String::from_utf8(output.stdout).unwrap().lines().filter_map(data).collect())
}

fn by_gfxlens(text: &str) -> Result<Vec<String>, String> {
    let program = super::program(text)?;
    let data = program.statements().filter_map(|(at, each)| match each.name {
        ".quad" if each.arguments.is_empty() => None,
        ".quad" => Some(program.value(each.arguments, at).map(|value| value.to_string())),
        ".ascii" if each.arguments.matches(['"', '\\']).count() != 2 => {
            Some(Err("a broken string".into()))
        }
        ".ascii" => Some(Ok(each.arguments.into())),
        // The assembler refuses at once what gfxlens does when the symbol is used.
        _ => program.value(each.arguments, at).err().map(Err),
    });
    data.collect()
}

#[test]
#[ignore = "needs llvm-mc"]
fn macro_programs_expand_as_in_llvm() {
    // LLVM's vararg keeps the blanks before a comment.
    let squeeze = |data: &[String]| data.join("\n").replace(' ', "");
    let (mut compared, mut values) = (0, 0);
    for seed in 0..PROGRAMS {
        let text = Generator::program(seed);
        match (by_gfxlens(&text), by_llvm(&text)) {
            (Ok(ours), Ok(theirs)) if squeeze(&ours) == squeeze(&theirs) => {
                (compared, values) = (compared + 1, values + ours.len())
            }
            (Err(_), Err(_)) => {}
            // A vararg can put a list where one value is expected, and a name can be left for the linker.
            (Err(cause), Ok(_))
                if cause.contains("place of the vararg")
                    || cause.contains("unexpected ',")
                    || cause.ends_with("is not defined") => {}
            (ours, theirs) => panic!("seed {seed}:\n{text}\n{ours:?}\n{theirs:?}"),
        }
    }
    println!("{compared} of {PROGRAMS} programs assemble, with {values} values");
    assert!(
        compared > PROGRAMS / 3 && values > 2 * PROGRAMS as usize,
        "{compared} programs, {values} values"
    );
}
