//! The walk over the inputs: files, folders and bytes.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use walkdir::WalkDir;

use crate::code::{Code, TritonLaunch, triton};
use crate::container::inflate::{self, Buffers};
use crate::container::{Blob, Context, Item, Origin, sniff};
use crate::ordered::{self, Step};
use crate::problem::{Fault, Place, Problem, ProblemKind};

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
#[derive(Clone, Copy, Debug)]
pub struct WalkOptions {
    /// The threads that read; with 1, none is started.
    pub threads: usize,
    /// Also look for code objects that a file keeps as plain byte arrays.
    pub search_embedded: bool,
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
    let expand = |task| {
        let (input, items) = match task {
            Task::Input(index, input) => return open_input(index, input, &context),
            Task::File(place, path) => {
                (place.input, open_file(&place, &path, Origin::Found, &context))
            }
            Task::Item(Item::Code(code)) => {
                return vec![Step::Output((code.place.input, Ok(visit(code))))];
            }
            Task::Item(item) => (item.place().input, item.open(&context)),
        };
        steps(input, items)
    };

    // An input that gave nothing is named, since a user who points at it expects something.
    let mut silent = 0;
    let nothing_in = |index: usize| {
        let reason = "no AMD GPU code was found in it";
        Err(Fault::new(ProblemKind::NoGpuCode, reason)
            .at(&Place::new(index, &inputs[index].name())))
    };
    let roots = inputs.iter().enumerate().map(|(index, input)| Task::Input(index, input)).collect();
    ordered::run(roots, options.threads, expand, |(input, result)| {
        (std::mem::replace(&mut silent, input + 1)..input).try_for_each(|i| sink(nothing_in(i)))?;
        sink(result)
    })?;
    (silent..inputs.len()).try_for_each(|index| sink(nothing_in(index)))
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

fn open_input<'a, T>(index: usize, input: &Input, context: &Context) -> Steps<'a, T> {
    let place = Place::new(index, &input.name());
    let bytes = match input {
        Input::Path(path) if path.is_dir() => return open_folder(index, path),
        Input::Path(path) => return steps(index, open_file(&place, path, Origin::Named, context)),
        Input::Bytes(_, bytes) => Ok(bytes.clone()),
        Input::Stdin => inflate::read_stream(io::stdin().lock()),
    };
    let items = match bytes {
        Ok(bytes) => Blob::new(place, bytes, Origin::Named).open(context),
        Err(fault) => vec![Item::Problem(fault.at(&place))],
    };
    steps(index, items)
}

fn open_folder<'a, T>(input: usize, root: &Path) -> Steps<'a, T> {
    let mut tasks = Vec::new();
    // Libraries come with two or three links to each file, which would count their kernels again.
    let mut folders: Vec<PathBuf> = root.canonicalize().into_iter().collect();
    let mut linked_files = HashSet::new();
    let mut roots = vec![root.to_owned()];
    let mut is_linked_root = false;
    while let Some(root) = roots.pop() {
        // Siblings differ in their last component only, and comparing bytes is cheaper.
        let entries =
            WalkDir::new(&root).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
        for entry in entries {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let place = Place::new(input, &error.path().unwrap_or(&root).to_string_lossy());
                    let reason = error.io_error().map_or(error.to_string(), io::Error::to_string);
                    let problem = Fault::new(ProblemKind::Unreadable, reason).at(&place);
                    tasks.push(Step::Output((input, Err(problem))));
                    continue;
                }
            };
            let mut is_file = entry.file_type().is_file();
            if entry.path_is_symlink()
                && let Ok(target) = entry.path().canonicalize()
            {
                // A link to a folder above would bring in the files of this one again.
                let is_new = !folders.iter().any(|folder| target.starts_with(folder))
                    && !folders.first().is_some_and(|top| top.starts_with(&target));
                is_file = is_new && target.is_file() && linked_files.insert(target.clone());
                if is_new && target.is_dir() {
                    roots.push(entry.path().to_owned());
                    folders.push(target);
                }
            } else if is_file && is_linked_root {
                is_file =
                    entry.path().canonicalize().is_ok_and(|target| linked_files.insert(target));
            }
            let has_twin = || {
                triton::binary_twin(entry.path())
                    .is_some_and(|twin| twin.metadata().is_ok_and(|m| m.len() > 0))
            };
            if is_file && !has_twin() {
                let place = Place::new(input, &entry.path().to_string_lossy());
                tasks.push(Step::Task(Task::File(place, entry.into_path())));
            }
        }
        is_linked_root = true;
    }
    tasks
}

fn open_file(place: &Place, path: &Path, origin: Origin, context: &Context) -> Vec<Item> {
    let bytes = match read_file(path, origin, context) {
        Ok(Some(bytes)) => bytes,
        Ok(None) => return Vec::new(),
        Err(fault) => return vec![Item::Problem(fault.at(place))],
    };
    let items = Blob::new(place.clone(), bytes, origin).open(context);
    triton::attach(items, || {
        let beside_target = || triton::json_beside(&path.canonicalize().ok()?);
        let json = triton::json_beside(path)?;
        let json = if path.is_symlink() && !json.exists() { beside_target()? } else { json };
        match std::fs::read(&json) {
            Ok(bytes) => TritonLaunch::parse(&bytes, &json, |ttir| std::fs::read(ttir).ok()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => Some(Err(Fault::from(error).within(json.display()))),
        }
    })
}

/// `None` for a file in a folder whose first bytes show it to be unrelated.
fn read_file(path: &Path, origin: Origin, context: &Context) -> Result<Option<Bytes>, Fault> {
    let mut file = File::open(path)?;
    let mut head = Vec::with_capacity(sniff::HEAD_BYTES);
    file.by_ref().take(sniff::HEAD_BYTES as u64).read_to_end(&mut head)?;
    if origin == Origin::Found && !context.is_worth_reading(&head, path) {
        return Ok(None);
    }
    let metadata = file.metadata()?;
    if metadata.is_file() && metadata.len() > MAX_READ_BYTES {
        return inflate::map(&file).map(Some);
    }
    if !metadata.is_file() {
        return inflate::read_stream(head.as_slice().chain(file)).map(Some);
    }
    file.read_to_end(&mut head)?;
    Ok(Some(head.into()))
}
