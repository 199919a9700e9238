//! One command of clang's list, and the variants of a `-cc1` command.

use std::ffi::{OsStr, OsString};
use std::path::Path;

/// What a `-cc1` job makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Object,
    Assembly,
    IrText,
    Bitcode,
    SyntaxOnly,
    Preprocess,
    Header,
}

const ACTIONS: [(Action, &str); 7] = [
    (Action::Object, "-emit-obj"),
    (Action::Assembly, "-S"),
    (Action::IrText, "-emit-llvm"),
    (Action::Bitcode, "-emit-llvm-bc"),
    (Action::SyntaxOnly, "-fsyntax-only"),
    (Action::Preprocess, "-E"),
    (Action::Header, "-emit-pch"),
];

/// Options that write a file beside the output, or serve one that does. A leading space marks one with
/// a separate value, and a star a prefix.
const SIDE_OUTPUTS: &[&str] = &[
    " -dependency-file",
    " -MT",
    "-MP",
    "-MG",
    "-sys-header-deps",
    " -serialize-diagnostic-file",
    " -opt-record-file",
    " -header-include-file",
    "-H",
    " -stack-usage-file",
    "-ftime-trace*",
    "-R*",
    "-v",
];

/// Options of the front end that would act again on IR, or that it refuses.
const FRONT_END: &[&str] = &[
    " -mlink-builtin-bitcode",
    " -mlink-bitcode-file",
    " -include",
    " -include-pch",
    " -remap-file",
    "-std=*",
    "-cl-std=*",
    "-fcuda-is-device",
];

/// LLVM 24 also has triples such as `amdgpu9.42-amd-amdhsa`.
pub(crate) fn is_amdgpu(triple: &str) -> bool {
    ["amdgcn", "amdgpu"].iter().any(|arch| triple.starts_with(arch))
}

#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub program: OsString,
    pub args: Vec<OsString>,
}

impl Job {
    pub fn new(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        Self { program: program.into(), args: args.into_iter().map(Into::into).collect() }
    }

    /// The name of its program, without a folder.
    pub fn name(&self) -> &str {
        Path::new(&self.program).file_name().and_then(OsStr::to_str).unwrap_or_default()
    }

    pub fn is(&self, mode: &str) -> bool {
        self.args.first().is_some_and(|first| first == mode)
    }

    pub fn has(&self, option: &str) -> bool {
        self.args.iter().any(|arg| arg == option)
    }

    /// What follows each `option`.
    pub fn values<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a OsStr> {
        self.args.windows(2).filter(move |pair| pair[0] == option).map(|pair| pair[1].as_os_str())
    }

    pub fn text<'a>(&'a self, option: &'a str) -> &'a str {
        self.values(option).last().and_then(OsStr::to_str).unwrap_or_default()
    }

    /// The rest of each argument that starts with `prefix`.
    pub fn joined<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        self.args.iter().filter_map(move |arg| arg.to_str()?.strip_prefix(prefix))
    }

    pub fn output(&self) -> Option<&OsStr> {
        self.values("-o").last()
    }

    /// A `-cc1` job ends in `-x LANGUAGE INPUT`.
    pub fn source(&self) -> Option<(&str, &OsStr)> {
        match self.args.as_slice() {
            [.., x, language, input] if self.is("-cc1") && x == "-x" => {
                Some((language.to_str()?, input))
            }
            _ => None,
        }
    }

    pub fn action(&self) -> Option<Action> {
        self.args
            .iter()
            .rev()
            .find_map(|arg| ACTIONS.iter().find(|(_, flag)| arg == flag))
            .map(|&(action, _)| action)
    }

    pub fn is_for_amdgpu(&self) -> bool {
        is_amdgpu(self.text("-triple"))
    }

    /// See [`SIDE_OUTPUTS`] for the patterns.
    pub fn without(&self, patterns: &[&str]) -> Self {
        let (mut args, mut rest) = (Vec::new(), self.args.iter());
        while let Some(arg) = rest.next() {
            let is_match = |pattern: &&&str| match pattern.strip_suffix('*') {
                Some(prefix) => arg.as_encoded_bytes().starts_with(prefix.as_bytes()),
                None => arg == pattern.trim_start(),
            };
            match patterns.iter().find(is_match) {
                Some(pattern) if pattern.starts_with(' ') => drop(rest.next()),
                Some(_) => {}
                None => args.push(arg.clone()),
            }
        }
        Self { program: self.program.clone(), args }
    }

    /// They go before the input of a `-cc1` job, and otherwise at the end.
    pub fn with(mut self, more: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let at = self.args.len() - if self.source().is_some() { 3 } else { 0 };
        self.args.splice(at..at, more.into_iter().map(Into::into));
        self
    }

    pub fn writing(&self, output: impl Into<OsString>) -> Self {
        self.without(&[" -o"]).with(["-o".into(), output.into()])
    }

    pub fn making(&self, action: Action, output: impl Into<OsString>) -> Self {
        let flag = ACTIONS.iter().filter(|(known, _)| *known == action).map(|&(_, flag)| flag);
        self.without(&ACTIONS.map(|(_, flag)| flag)).with(flag).writing(output)
    }

    /// For a second run, which must not repeat warnings or rewrite dependency files.
    pub fn quiet(&self) -> Self {
        self.without(SIDE_OUTPUTS).with(["-w"])
    }

    /// Takes up IR that has been optimised already.
    pub fn reading_ir(&self, path: &Path) -> Self {
        let mut job = self.quiet().without(FRONT_END).with(["-disable-llvm-passes"]);
        job.args.truncate(job.args.len().saturating_sub(2));
        job.args.extend(["ir".into(), path.into()]);
        job
    }
}
