//! Source lines from `.file` and `.loc`, or else from the files that the assembly was written in.

use foldhash::HashMap;
use gfxlens_asm::{Program, StatementId};
use gfxlens_object::{Frame, Md5};

pub(super) struct Lines {
    files: HashMap<u32, String>,
    checksums: HashMap<String, Md5>,
    /// In the order of the listing.
    locations: Vec<Location>,
}

struct Location {
    statement: StatementId,
    file: u32,
    line: u32,
}

impl Lines {
    pub fn new(program: &Program) -> Self {
        let mut lines = Self {
            files: HashMap::default(),
            checksums: HashMap::default(),
            locations: Vec::new(),
        };
        for (at, statement) in program.statements() {
            let mut numbers =
                statement.arguments.split_ascii_whitespace().map_while(|word| word.parse().ok());
            if statement.is_directive(".loc") {
                let (file, line) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
                lines.locations.push(Location { statement: at, file, line });
            } else if statement.is_directive(".size") {
                // A location does not reach into the next function.
                lines.locations.push(Location { statement: at, file: 0, line: 0 });
            } else if let Some((number, path)) = gfxlens_asm::numbered_file(&statement) {
                lines.checksums.extend(md5(statement.arguments).map(|md5| (path.clone(), md5)));
                lines.files.insert(number, path);
            }
        }
        lines
    }

    fn location_for(&self, at: StatementId) -> Option<&Location> {
        self.locations[..self.locations.partition_point(|each| each.statement <= at)].last()
    }

    /// The last directive up to `at` that has set or ended a location.
    pub fn statement_for(&self, at: StatementId) -> Option<StatementId> {
        self.location_for(at).map(|location| location.statement)
    }

    /// The lines that an instruction was inlined into are only in the comment behind its `.loc`:
    /// `; a.h:3:1 @[ b.hip:20:5 @[ b.hip:31:2 ] ]`.
    pub fn frames(&self, program: &Program, at: StatementId) -> Vec<Frame> {
        if self.files.is_empty() && program.spans_files() {
            return written_frames(program, at);
        }
        let Some(location) = self.location_for(at).filter(|location| location.line > 0) else {
            return Vec::new();
        };
        let innermost =
            self.files.get(&location.file).map(|file| self.frame_in(file, location.line));
        let callers = program
            .places(location.statement)
            .next()
            .map_or("", |place| place.text)
            .split("@[")
            .skip(1)
            .filter_map(|caller| self.frame(caller));
        innermost.into_iter().chain(callers).filter(|frame| frame.line > 0).collect()
    }

    /// Reads `name:line` or `name:line:column`.
    fn frame(&self, text: &str) -> Option<Frame> {
        let (rest, last) =
            text.trim_matches(|c: char| c.is_whitespace() || c == ']').rsplit_once(':')?;
        let with_column = rest.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok());
        let (name, line) = with_column.unwrap_or((rest, last));
        // The comment has the name without the folder of its `.file`.
        let is_meant = |path: &&String| {
            path.strip_suffix(name).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'))
        };
        let file = self
            .files
            .iter()
            .filter(|(_, path)| is_meant(path))
            .min()
            .map_or(name, |(_, path)| path);
        Some(self.frame_in(file, line.parse().ok()?))
    }

    fn frame_in(&self, file: &str, line: u32) -> Frame {
        Frame { file: file.into(), line, md5: self.checksums.get(file).copied() }
    }
}

/// From `.file 1 "folder" "name" md5 0x0123`.
fn md5(arguments: &str) -> Option<Md5> {
    let digits = arguments.split_once(" md5 0x")?.1.split_ascii_whitespace().next()?;
    u128::from_str_radix(digits, 16).ok().filter(|&md5| md5 != 0).map(u128::to_be_bytes)
}

/// A macro is to assembly what an inlined function is to C. The `.include` that leads to a line is neither.
fn written_frames(program: &Program, at: StatementId) -> Vec<Frame> {
    let places = program.places(at).filter(|place| !place.is_include && place.round.is_none());
    // Such a line of a disassembly has no source.
    let places = places.filter(|place| !(place.is_in_listing && program.is_pasted()));
    places
        .map(|place| Frame { file: place.file.into(), line: place.line as u32, md5: None })
        .collect()
}
