//! The two output streams, and the exit status.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};
use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::text::{self, plural, printable};
use crate::read::IS_TRACE;
use crate::{Notice, NoticeKind, Notices};

/// Of each kind of notice, this many are printed. JSON lists them all.
const MAX_NOTICES_OF_A_KIND: usize = 10;

pub(super) const HEADING: Style = Style::new().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Fine = 0,
    No = 1,
    CannotTell = 2,
}

/// What is known of the streams. By default neither is a terminal.
#[derive(Clone, Copy, Default)]
pub(super) struct Terminal {
    pub out_color: bool,
    pub err_color: bool,
    pub out_is_terminal: bool,
    pub err_is_terminal: bool,
}

pub(super) struct Console<'a> {
    pub out: BufWriter<&'a mut dyn Write>,
    err: &'a mut dyn Write,
    terminal: Terminal,
    status: Status,
}

impl<'a> Console<'a> {
    pub fn new(out: &'a mut dyn Write, err: &'a mut dyn Write, terminal: Terminal) -> Self {
        Self { out: BufWriter::with_capacity(64 << 10, out), err, terminal, status: Status::Fine }
    }

    pub fn set_color(&mut self, choice: ColorChoice) {
        if choice != ColorChoice::Auto {
            self.terminal.out_color = choice == ColorChoice::Always;
            self.terminal.err_color = choice == ColorChoice::Always;
        }
    }

    /// A definite "no" wins over "cannot tell". A command raises its verdict before it prints, so
    /// that a closed pipe does not change the exit code.
    pub fn raise(&mut self, status: Status) {
        if self.status != Status::No && status != Status::Fine {
            self.status = status;
        }
    }

    pub fn finish(mut self, written: io::Result<()>) -> Status {
        if let Err(error) = written.and_then(|()| self.out.flush())
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            self.error(format!("cannot write the output: {error}"));
            self.raise(Status::CannotTell);
        }
        self.status
    }

    pub fn has_colored_errors(&self) -> bool {
        self.terminal.err_color
    }

    /// For what passes on another program's output.
    pub fn streams(&mut self) -> (&mut dyn Write, &mut dyn Write) {
        (&mut self.out, self.err)
    }

    /// Lets `print` write its results to standard error.
    pub fn on_standard_error(
        &mut self,
        print: impl FnOnce(&mut Console<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.out.flush()?;
        let terminal = Terminal { out_color: self.terminal.err_color, ..Terminal::default() };
        let mut unused = io::sink();
        let mut other = Console::new(self.err, &mut unused, terminal);
        print(&mut other).and_then(|()| other.out.flush())
    }

    /// `style` if standard output is coloured, and otherwise no style.
    pub fn style(&self, style: Style) -> Style {
        if self.terminal.out_color { style } else { Style::new() }
    }

    /// Prints text that is wrapped to the page. Later lines are indented by `hang`.
    pub fn paragraph(&mut self, hang: usize, text: &str) -> io::Result<()> {
        text::wrap(text, hang).iter().try_for_each(|line| writeln!(self.out, "{line}"))
    }

    pub fn heading(&mut self, text: &str) -> io::Result<()> {
        let style = self.style(HEADING);
        text::wrap(text, 0).iter().try_for_each(|line| writeln!(self.out, "{style}{line}{style:#}"))
    }

    /// Prints `tag: message`, with the tag in `style`.
    pub fn tagged(&mut self, tag: &str, style: Style, message: &str) -> io::Result<()> {
        let style = self.style(style);
        text::wrap(&format!("{tag}: {message}"), 4).iter().try_for_each(|line| {
            match line.strip_prefix(tag) {
                Some(rest) => writeln!(self.out, "{style}{tag}{style:#}{rest}"),
                None => writeln!(self.out, "{line}"),
            }
        })
    }

    pub fn blank_line(&mut self) -> io::Result<()> {
        writeln!(self.out)
    }

    /// Prints clap's help, version or complaint.
    pub fn usage(&mut self, error: &clap::Error) -> io::Result<()> {
        let message = error.render();
        if error.use_stderr() {
            self.raise(Status::CannotTell);
            // The complaint repeats the argument, which a glob can have taken from a file's name.
            message.to_string().lines().for_each(|line| self.diagnostic("", None, line));
            Ok(())
        } else if self.terminal.out_color {
            write!(self.out, "{}", message.ansi())
        } else {
            write!(self.out, "{message}")
        }
    }

    pub fn error(&mut self, message: impl Display) {
        self.diagnostic("", Some(("error: ", BAD)), message);
    }

    pub fn warning(&mut self, message: impl Display) {
        self.diagnostic("", Some(("warning: ", DOUBTFUL)), message);
    }

    /// Prints one line on standard error.
    pub fn diagnostic(
        &mut self,
        prefix: &str,
        label: Option<(&str, Style)>,
        message: impl Display,
    ) {
        let (label, style) = label.unwrap_or_default();
        let style = if self.terminal.err_color { style } else { Style::new() };
        let line = format!(
            "{}{style}{label}{style:#}{}\n",
            printable(prefix),
            printable(&message.to_string())
        );
        // Keeps the order on a shared terminal. A failure to write results shows again at the end,
        // and one to write this line has nowhere to go.
        let _ = (self.out.flush(), self.err.write_all(line.as_bytes()));
    }

    /// Prints what was skipped and the warnings. A failure among them means "cannot tell".
    pub fn notices(&mut self, notices: &Notices) {
        if notices.has_failure() {
            self.raise(Status::CannotTell);
        }
        // Libraries have such code objects as a matter of course; the results count them.
        let is_news = |notice: &&Notice| {
            !matches!(
                notice.kind,
                NoticeKind::NoKernels | NoticeKind::NoModel | NoticeKind::NotCovered
            )
        };
        let all: Vec<_> = notices.skipped.iter().chain(&notices.warnings).filter(is_news).collect();
        let mut done = HashSet::new();
        for kind in all.iter().map(|notice| notice.kind).filter(|&kind| done.insert(kind as u8)) {
            let is_error = kind.is_failure() && kind != NoticeKind::DamagedMetadata;
            let print = if is_error { Self::error } else { Self::warning };
            let of_kind = all.iter().filter(|notice| notice.kind == kind);
            of_kind
                .clone()
                .take(MAX_NOTICES_OF_A_KIND)
                .for_each(|notice| print(self, notice.to_string()));
            let more = of_kind.count().saturating_sub(MAX_NOTICES_OF_A_KIND);
            if more > 0 {
                print(
                    self,
                    format!(
                        "{} of this kind not shown; --format json lists all",
                        plural(more, "message")
                    ),
                );
            }
        }
    }

    /// Reports that no input held a kernel, with the likely cause.
    pub fn no_kernels(&mut self, notices: &Notices) {
        self.raise(Status::CannotTell);
        let of_kind =
            |kind| notices.skipped.iter().chain(&notices.warnings).find(|n| n.kind == kind);
        let empty = of_kind(NoticeKind::NoKernels);
        if let Some(bare) = empty.filter(|notice| notice.reason == gfxlens_object::NO_DESCRIPTOR) {
            self.error(format!("{bare}. `regs`, `check` and `timeline` read it"));
        } else if let Some(empty) = empty {
            self.error(format!(
                "{empty}. LLVM silently drops a kernel that asks for a wave size which its GPU lacks, such \
                 as wave32 on gfx9"
            ));
        } else if of_kind(NoticeKind::NoGpuCode).is_some_and(|notice| notice.reason != IS_TRACE) {
            self.error("no input holds a kernel. For code objects kept as byte arrays, try --search-embedded");
        } else if !notices.has_failure() {
            self.error("no input holds machine code");
        }
    }

    /// A count of kernels on standard error, if that is a terminal which `streams` results do not
    /// share.
    pub fn progress(&self, streams: bool) -> ProgressBar {
        if !self.terminal.err_is_terminal || (streams && self.terminal.out_is_terminal) {
            return ProgressBar::hidden();
        }
        let style = ProgressStyle::with_template("{spinner} {human_pos} kernels, {elapsed}");
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr_with_hz(10));
        bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
    }
}
