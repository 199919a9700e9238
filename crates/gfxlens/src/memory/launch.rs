//! The launch under which a kernel is run.

use gfxlens_analysis::memory::{self as analysis, Content, Launch, Taint, Trial};
use gfxlens_isa::Flow;
use gfxlens_object::{Argument, Descriptor};

use super::kernel::Subject;
use super::{AssumedLaunch, MemoryOptions};
use crate::scan::SizeSource;

/// A launch with what a report says of it.
pub(super) struct Chosen<'a> {
    pub launch: Launch,
    pub record: AssumedLaunch,
    /// Which of the options' arguments the kernel has.
    pub given: Vec<usize>,
    arguments: &'a [Argument],
}

impl<'a> Chosen<'a> {
    /// `size` counts only where nothing states the workgroup's shape.
    pub fn new(
        subject: &Subject<'a>,
        descriptor: Descriptor,
        size: u32,
        options: &MemoryOptions,
    ) -> Self {
        let (kernel, arguments, function) =
            (subject.record, subject.arguments, &subject.decoded.function);
        let (shape, is_shape_known) = shape(subject, descriptor, size);
        let content = |argument: &Argument| {
            let kind = argument.value_kind.as_deref().unwrap_or_default();
            let dimension = ["_x", "_y", "_z"].iter().position(|axis| kind.ends_with(axis));
            match (kind, dimension) {
                ("global_buffer" | "GlobalBuffer", _) => Content::Buffer,
                ("dynamic_shared_pointer", _) => Content::Known(descriptor.lds_bytes.into()),
                ("hidden_dynamic_lds_size", _) => {
                    kernel.dynamic_lds_bytes.map_or(Content::Trial, |it| Content::Known(it.into()))
                }
                ("hidden_grid_dims", _) => Content::Known(3),
                (_, Some(axis)) if kind.starts_with("hidden_group_size") => {
                    Content::Known(shape[axis].into())
                }
                (_, Some(axis)) if kind.starts_with("hidden_block_count") => {
                    Content::GridSize(axis)
                }
                _ if kind.to_ascii_lowercase().starts_with("hidden") => Content::Known(0),
                _ => Content::Trial,
            }
        };
        let listed = arguments.unwrap_or_default().iter().map(|argument| analysis::Argument {
            offset_bytes: argument.offset_bytes.unwrap_or(0),
            size_bytes: argument.offset_bytes.and(argument.size_bytes).unwrap_or(0),
            content: content(argument),
        });
        let placed = options
            .arguments
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((index, it.place(arguments)?)));
        let (given, known): (Vec<_>, Vec<_>) = placed.unzip();
        let launch = Launch {
            shape,
            group_id: options.group_id,
            // A later part replaces an earlier one.
            arguments: listed.chain(known).collect(),
            setup: descriptor.setup,
            packs_workitem_ids: descriptor.workitem_id_vgprs == 1,
            has_scratch: descriptor.scratch_bytes > 0 || function.flows.contains(&Flow::Call),
            static_lds_bytes: descriptor.lds_bytes,
            dynamic_lds_bytes: kernel.dynamic_lds_bytes,
        };
        let record = AssumedLaunch {
            workgroup_shape: shape.into(),
            is_shape_known,
            group_id: options.group_id.into(),
            given_arguments: given
                .iter()
                .map(|&index| options.arguments[index].to_string())
                .collect(),
            trial_arguments: Vec::new(),
            trial_values: Trial::BOTH.iter().map(|trial| trial.argument).collect(),
            trial_loads: Trial::BOTH.iter().map(|trial| trial.load).collect(),
        };
        Self { launch, record, given, arguments: arguments.unwrap_or_default() }
    }

    /// What was only tried, in words.
    pub fn trials(&self, taint: Taint) -> Vec<String> {
        let name = |position: usize| match self
            .arguments
            .get(position)
            .and_then(|it| it.name.as_deref())
        {
            _ if position == Taint::LAST_POSITION => format!("argument {position} or a later one"),
            Some(name) => format!("argument {position} ({name})"),
            None => format!("argument {position}"),
        };
        let loaded = taint.has(Taint::TRIAL_LOAD).then(|| "a value in memory".into());
        taint.arguments().map(name).chain(loaded).collect()
    }
}

/// The workgroup's dimensions, and whether anything states them.
fn shape(subject: &Subject<'_>, descriptor: Descriptor, size: u32) -> ([u32; 3], bool) {
    let stated = match subject.record.workgroup_size_source {
        SizeSource::Required => {
            Some(subject.kernel.metadata.required_workgroup_shape.map(|it| it.max(1)))
        }
        SizeSource::Triton => Some([size, 1, 1]),
        _ => subject.launched_shape,
    };
    // A kernel with calls, or with private arrays that were moved to LDS, gets all three IDs whatever its launch.
    let has_rows = descriptor.setup.workitem_dimensions == 2;
    let lanes = descriptor.wave_size.lanes();
    let assumed = if has_rows && size.is_multiple_of(lanes) {
        [lanes, size / lanes, 1]
    } else {
        [size, 1, 1]
    };
    (stated.unwrap_or(assumed), stated.is_some())
}
