//! The YAML of a metadata block, or of a code object v2 note, as one flat map per kernel.
//!
//! The parser's events are read directly: scalars stay text, so a kernel named `123` or `true`
//! keeps its name, and aliases are never expanded.

mod arguments;

use saphyr_parser::{Event, Parser};

use crate::Error;
use crate::lexer::CommentStripper;
pub use arguments::arguments;

/// What a metadata document says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    /// `amdhsa.target`.
    pub target: Option<String>,
    /// The entries of `amdhsa.kernels`, or of `Kernels` in v2. Nested maps, such as `CodeProps`,
    /// are merged in; lists of maps, such as `.args`, are left out.
    pub kernels: Vec<Vec<Entry>>,
}

/// A key of a kernel with one scalar. A list of scalars gives an entry for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The line of the value.
    pub line: usize,
    /// Such as `.vgpr_count`.
    pub key: String,
    /// The scalar, without quotes.
    pub value: String,
}

/// Reads `lines`, the first of which has the number `first_line`.
///
/// # Errors
/// If they are not YAML.
pub fn parse(lines: &[&str], first_line: usize) -> Result<Document, Error> {
    let parse_with = |tab_width| parse_yaml(&plain_yaml(lines, tab_width), first_line);
    // YAML forbids the tabs that editors indent with. With the wrong width, a kernel's keys no
    // longer line up with the one after its dash, which is a syntax error rather than a misreading.
    let other_widths: &[usize] = if lines.iter().any(|l| l.contains('\t')) { &[4, 2] } else { &[] };
    parse_with(8)
        .or_else(|error| other_widths.iter().find_map(|&width| parse_with(width).ok()).ok_or(error))
}

/// Drops the assembler's comments and expands tabs.
fn plain_yaml(lines: &[&str], tab_width: usize) -> String {
    let mut yaml = String::new();
    let mut comments = CommentStripper::with_quotes(b"\"'");
    for line in lines {
        let start = yaml.len();
        for (index, piece) in comments.strip(line).trim_end().split('\t').enumerate() {
            if index > 0 {
                yaml.extend(std::iter::repeat_n(' ', tab_width - (yaml.len() - start) % tab_width));
            }
            yaml.push_str(piece);
        }
        yaml.push('\n');
    }
    yaml
}

enum Container {
    /// With the key whose value is being read.
    Map(Option<String>),
    List,
}

fn parse_yaml(yaml: &str, first_line: usize) -> Result<Document, Error> {
    use Container::{List, Map};

    let line_of = |line_in_yaml: usize| (first_line + line_in_yaml).saturating_sub(1);
    let is_kernel_list = |key: &str| matches!(key, "amdhsa.kernels" | "Kernels");
    let mut document = Document::default();
    let mut path: Vec<Container> = Vec::new();
    for event in Parser::new_from_str(yaml) {
        let (event, span) = event.map_err(|error| {
            Error::new(line_of(error.marker().line()), format!("invalid YAML: {}", error.info()))
        })?;
        match (event, path.as_mut_slice()) {
            (Event::MappingStart(..), outer) => {
                if matches!(outer, [Map(Some(key)), List] if is_kernel_list(key)) {
                    document.kernels.push(Vec::new());
                }
                path.push(Map(None));
                continue;
            }
            (Event::SequenceStart(..), _) => {
                path.push(List);
                continue;
            }
            (Event::Scalar(text, ..), [.., Map(key @ None)]) => {
                *key = Some(text.into_owned());
                continue;
            }
            (Event::Scalar(text, ..), [Map(Some(key))]) if key == "amdhsa.target" => {
                document.target = Some(text.into_owned());
            }
            (Event::Scalar(text, ..), [Map(Some(list)), List, inner @ ..])
                if is_kernel_list(list) =>
            {
                if let [Map(Some(key))]
                | [Map(Some(key)), List]
                | [Map(_), Map(Some(key))]
                | [Map(_), Map(Some(key)), List] = inner
                    && let Some(kernel) = document.kernels.last_mut()
                {
                    let line = line_of(span.start.line());
                    kernel.push(Entry { line, key: key.clone(), value: text.into_owned() });
                }
            }
            (Event::MappingEnd | Event::SequenceEnd, _) => drop(path.pop()),
            (Event::Scalar(..) | Event::Alias(_), _) => {}
            _ => continue,
        }
        if let Some(Map(key)) = path.last_mut() {
            *key = None;
        }
    }
    Ok(document)
}
