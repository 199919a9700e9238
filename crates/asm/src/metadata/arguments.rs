//! The argument lists of a metadata block.

use saphyr_parser::{Event, Parser};

use super::{Container, Entry, plain_yaml};
use crate::Error;

/// For each kernel of [`parse`](super::parse), the entries of each of its arguments.
///
/// # Errors
/// If `lines` are not YAML.
pub fn arguments(lines: &[&str], first_line: usize) -> Result<Vec<Vec<Vec<Entry>>>, Error> {
    // As in `parse`, only the right width of tabs gives valid YAML.
    let read_with = |tab_width| read(&plain_yaml(lines, tab_width), first_line);
    let kernels = [8, 4, 2].into_iter().find_map(read_with);
    kernels.ok_or_else(|| Error::new(first_line, "the metadata is not valid YAML"))
}

fn read(yaml: &str, first_line: usize) -> Option<Vec<Vec<Vec<Entry>>>> {
    use Container::{List, Map};

    let is_in_kernels = |path: &[Container]| matches!(path, [Map(Some(key)), List, ..] if matches!(&**key, "amdhsa.kernels" | "Kernels"));
    let is_in_arguments = |path: &[Container]| {
        is_in_kernels(path)
            && matches!(&path[2..], [Map(Some(key)), List, ..] if matches!(&**key, ".args" | "Args"))
    };
    let mut kernels: Vec<Vec<Vec<Entry>>> = Vec::new();
    let mut path: Vec<Container> = Vec::new();
    for event in Parser::new_from_str(yaml) {
        let (event, span) = event.ok()?;
        match event {
            Event::MappingStart(..) => {
                match path.len() {
                    2 if is_in_kernels(&path) => kernels.push(Vec::new()),
                    4 if is_in_arguments(&path) => kernels.last_mut()?.push(Vec::new()),
                    _ => {}
                }
                path.push(Map(None));
                continue;
            }
            Event::SequenceStart(..) => {
                path.push(List);
                continue;
            }
            Event::Scalar(text, ..) => {
                if let Some(Map(key @ None)) = path.last_mut() {
                    *key = Some(text.into_owned());
                    continue;
                }
                if let ([_, _, _, _, Map(Some(key))], true) = (&*path, is_in_arguments(&path)) {
                    let line = (first_line + span.start.line()).saturating_sub(1);
                    let entry = Entry { line, key: key.clone(), value: text.into_owned() };
                    kernels.last_mut()?.last_mut()?.push(entry);
                }
            }
            Event::MappingEnd | Event::SequenceEnd => drop(path.pop()),
            Event::Alias(_) => {}
            _ => continue,
        }
        if let Some(Map(key)) = path.last_mut() {
            *key = None;
        }
    }
    Some(kernels)
}
