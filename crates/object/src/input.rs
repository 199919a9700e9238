//! The walk over the inputs: files, folders and bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use crate::code::Code;
use crate::container::inflate::{self, Buffers};
use crate::container::sniff::{self, Format};
use crate::container::{Blob, Context, Item, Moved, Origin, kpack};
use crate::folder::Folder;
use crate::ordered::{self, Step};
use crate::problem::{Fault, Place, Problem, ProblemKind};
use crate::{beside, mapped};

/// Up to this size, reading a file costs less than mapping it.
const MAX_READ_BYTES: u64 = 128 << 10;

/// Something to look into.
#[derive(Clone, Debug)]
pub enum Input {
    /// A file or folder.
    Path(PathBuf),
    /// The content of a file, with the name to report it under.
    Bytes(String, Bytes),
    /// The standard input of the process.
    Stdin,
}

impl Input {
    /// The name that it is reported under.
    pub fn name(&self) -> String {
        match self {
            Self::Path(path) => path.to_string_lossy().into_owned(),
            Self::Bytes(name, _) => name.clone(),
            Self::Stdin => "<stdin>".into(),
        }
    }
}

/// How to walk.
#[derive(Clone, Debug, Default)]
pub struct WalkOptions {
    /// The threads that read; with 1, none is started.
    pub threads: usize,
    /// Also look for code objects that a file keeps as plain byte arrays.
    pub search_embedded: bool,
    /// Once this is set, nothing more is opened, and a problem says so.
    pub stop: Option<Arc<AtomicBool>>,
}

impl WalkOptions {
    fn is_stopped(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.load(Ordering::Relaxed))
    }
}

/// Calls `visit`, on any thread, for each code object and listing in `inputs`. Its results and
/// the problems reach `sink` on the calling thread, in an order that depends on the inputs alone.
///
/// # Errors
/// The first error of `sink`, which ends the walk.
pub fn walk<T: Send, E>(
    inputs: &[Input],
    options: WalkOptions,
    visit: impl Fn(Code) -> T + Sync,
    mut sink: impl FnMut(Result<T, Problem>) -> Result<(), E>,
) -> Result<(), E> {
    let context = Context { buffers: Buffers::default(), search_embedded: options.search_embedded };
    let folders = inputs.iter().map(|_| OnceLock::new()).collect();
    let walker = Walker { options: &options, context, folders };
    let expand = |task| {
        let (input, items) = match task {
            _ if options.is_stopped() => return Vec::new(),
            Task::Input(index, input) => return walker.open_input(index, input),
            Task::File(place, path) => {
                (place.input, walker.open_file(&place, &path, Origin::Found))
            }
            Task::Item(Item::Code(code)) => {
                let folder = walker.folders[code.place.input].get();
                if folder.is_some_and(|folder| folder.has_original_of(&code)) {
                    return Vec::new();
                }
                return vec![Step::Output((code.place.input, Ok(visit(code))))];
            }
            Task::Item(item) => (item.place().input, item.open(&walker.context)),
        };
        steps(input, items)
    };

    // An input that gave nothing is named, since a user who points at it expects something.
    let mut silent = 0;
    let nothing_in = |index: usize| {
        let fault = match options.is_stopped() {
            true => Fault::new(ProblemKind::Unreadable, "the reading was stopped"),
            false => Fault::new(ProblemKind::NoGpuCode, "no AMD GPU code was found in it"),
        };
        Err(fault.at(&Place::new(index, &inputs[index].name())))
    };
    let roots = inputs.iter().enumerate().map(|(index, input)| Task::Input(index, input)).collect();
    ordered::run(roots, options.threads, expand, |(input, result)| {
        (std::mem::replace(&mut silent, input + 1)..input).try_for_each(|i| sink(nothing_in(i)))?;
        sink(result)
    })?;
    let unfinished = if options.is_stopped() { silent.saturating_sub(1) } else { silent };
    (unfinished..inputs.len()).try_for_each(|index| sink(nothing_in(index)))
}

enum Task<'a> {
    Input(usize, &'a Input),
    File(Place, PathBuf),
    Item(Item),
}

type Steps<'a, T> = Vec<Step<Task<'a>, (usize, Result<T, Problem>)>>;

fn steps<'a, T>(input: usize, items: Vec<Item>) -> Steps<'a, T> {
    let step = |item| match item {
        Item::Problem(problem) => Step::Output((input, Err(problem))),
        item => Step::Task(Task::Item(item)),
    };
    items.into_iter().map(step).collect()
}

/// What the tasks of a walk share.
struct Walker<'a> {
    options: &'a WalkOptions,
    context: Context,
    /// For each input that is a folder, once it has been listed.
    folders: Vec<OnceLock<Folder>>,
}

impl Walker<'_> {
    fn open_input<'a, T>(&self, index: usize, input: &Input) -> Steps<'a, T> {
        let place = Place::new(index, &input.name());
        let bytes = match input {
            Input::Path(path) if path.is_dir() => return self.open_folder(index, path),
            Input::Path(path) => return steps(index, self.open_file(&place, path, Origin::Named)),
            Input::Bytes(_, bytes) => Ok(bytes.clone()),
            Input::Stdin => inflate::read_stream(io::stdin().lock()),
        };
        let items = match bytes {
            Ok(bytes) => Blob::new(place, bytes, Origin::Named).open(&self.context),
            Err(fault) => vec![Item::Problem(fault.at(&place))],
        };
        steps(index, items)
    }

    fn open_folder<'a, T>(&self, input: usize, root: &Path) -> Steps<'a, T> {
        let mut tasks = Vec::new();
        let folder = Folder::list(root, |path, fault| {
            let place = Place::new(input, &path.to_string_lossy());
            tasks.push(match fault {
                None => Step::Task(Task::File(place, path)),
                Some(fault) => Step::Output((input, Err(fault.at(&place)))),
            });
            !self.options.is_stopped()
        });
        self.folders[input].get_or_init(|| folder);
        tasks
    }

    fn open_file(&self, place: &Place, path: &Path, origin: Origin) -> Vec<Item> {
        let is_wanted =
            |head: &[u8]| origin != Origin::Found || self.context.is_worth_reading(head, path);
        let bytes = match read_file(path, is_wanted) {
            Ok(Some(bytes)) => bytes,
            Ok(None) => return Vec::new(),
            Err(fault) => return vec![Item::Problem(fault.at(place))],
        };
        let mut items = Blob::new(place.clone(), bytes, origin).open(&self.context);
        // A link to a file of Triton's cache has its launch there.
        let is_lone_link = matches!(items[..], [Item::Code(_)])
            && path.is_symlink()
            && !path.with_extension("json").exists();
        let (home, origin) = match is_lone_link.then(|| path.canonicalize()) {
            // The twin of its target may not be part of this walk.
            Some(Ok(target)) if target.with_extension("json").exists() => (target, Origin::Named),
            _ => (path.into(), origin),
        };
        beside::attach(&mut items, &home, origin, &mut read_beside);
        let follow = |item| match item {
            Item::Moved(moved) => self.follow(&moved, path),
            item => vec![item],
        };
        match items.iter().any(|item| matches!(item, Item::Moved(_))) {
            true => items.into_iter().flat_map(follow).collect(),
            false => items,
        }
    }

    /// The code of the library at `path`, unless the walk comes to its archives by itself.
    fn follow(&self, moved: &Moved, path: &Path) -> Vec<Item> {
        let (input, archives) = (moved.place.input, moved.archives(path));
        let (mut items, mut is_found) = (Vec::new(), false);
        for archive in &archives {
            let (place, mut own) = (Place::new(input, &archive.to_string_lossy()), Vec::new());
            let opened = read_file(archive, |head| sniff::format(head) == Some(Format::Kpack))
                .and_then(|bytes| bytes.ok_or_else(|| Fault::damaged("it is no kpack archive")))
                .map(|bytes| Blob::new(place.clone(), bytes, Origin::Named))
                .and_then(|blob| kpack::open(&blob, moved.library.as_deref(), &mut own));
            own.extend(opened.err().map(|fault| Item::Problem(fault.at(&place))));
            is_found |= !own.is_empty();
            let covers =
                |folder: &Folder| archive.canonicalize().is_ok_and(|it| folder.covers(&it));
            if !self.folders[input].get().is_some_and(covers) {
                items.append(&mut own);
            }
        }
        let cause = match archives.is_empty() {
            true => "no such file is there",
            false => "none of it is in there",
        };
        items.extend((!is_found).then(|| Item::Problem(moved.problem(cause))));
        items
    }
}

fn read_beside(path: &Path, max_bytes: u64) -> Result<Option<Bytes>, Fault> {
    match path.metadata() {
        Ok(found) if found.is_file() && found.len() <= max_bytes => read_file(path, |_| true),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(None),
    }
}

/// Reads the rest of a file only if its first bytes are wanted.
fn read_file(path: &Path, is_wanted: impl FnOnce(&[u8]) -> bool) -> Result<Option<Bytes>, Fault> {
    let mut file = File::open(path)?;
    let mut head = Vec::with_capacity(sniff::HEAD_BYTES);
    file.by_ref().take(sniff::HEAD_BYTES as u64).read_to_end(&mut head)?;
    if !is_wanted(&head) {
        return Ok(None);
    }
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > MAX_READ_BYTES {
        return mapped::map(&file, &path.to_string_lossy()).map(Some);
    }
    if !metadata.is_file() {
        return inflate::read_stream(head.as_slice().chain(file)).map(Some);
    }
    file.read_to_end(&mut head)?;
    Ok(Some(head.into()))
}
