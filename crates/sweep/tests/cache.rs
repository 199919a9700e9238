//! The cache and the end of processes, with `sh` as the compiler.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "it is a test")]

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::time::Duration;

use gfxlens_sweep::Reuse::{Compiled, NotStored, Served};
use gfxlens_sweep::{Compiler, Reuse, Values};

struct Project(tempfile::TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn relink(&self, name: &str, target: &str) {
        let _ = fs::remove_file(self.path(name));
        symlink(target, self.path(name)).unwrap();
    }

    fn try_run(
        &self,
        script: &str,
        is_stopped: &(dyn Fn() -> bool + Sync),
    ) -> Result<(String, Reuse), String> {
        let script = format!("cd '{}'; exec >{{out}}; {script}", self.0.path().display());
        let command = ["sh", "-c", &script].map(OsString::from);
        let compiler = Compiler::new(
            &command,
            &[],
            Some(Duration::from_secs(120)),
            Some(&self.path("cache")),
        )?;
        let output = compiler.compile(&Values::default(), is_stopped)?;
        Ok((fs::read_to_string(output.path()).unwrap(), output.reuse))
    }

    fn run(&self, script: &str) -> (String, Reuse) {
        self.try_run(script, &|| false).unwrap()
    }

    /// `script` prints `1` until `change` has run, and `2` from then on.
    fn assert_follows(&self, script: &str, change: impl FnOnce(&Self)) {
        assert_eq!(
            [self.run(script), self.run(script)],
            [("1".into(), Compiled), ("1".into(), Served)]
        );
        change(self);
        assert_eq!(
            [self.run(script), self.run(script)],
            [("2".into(), Compiled), ("2".into(), Served)]
        );
    }
}

#[test]
fn a_change_that_keeps_size_and_time_is_seen() {
    Project::new(&[("a", "1")]).assert_follows("echo >>log; cat a", |project| {
        let modified = project.path("a").metadata().unwrap().modified().unwrap();
        project.write("a", "2");
        fs::File::open(project.path("a")).unwrap().set_modified(modified).unwrap();
    });
}

#[test]
fn a_new_file_that_hides_another_is_seen() {
    Project::new(&[("late/h", "1")])
        .assert_follows("cat early/h || cat late/h", |it| it.write("early/h", "2"));
}

#[test]
fn a_new_file_in_a_listed_folder_is_seen() {
    let script = "set -- src/*; printf $#";
    Project::new(&[("src/a", "")]).assert_follows(script, |it| it.write("src/b", ""));
}

#[test]
fn a_link_that_leads_elsewhere_is_seen() {
    for script in ["cat now/a", "cat $(realpath now)/a", "cd now; cat a"] {
        let project = Project::new(&[("old/a", "1"), ("new/a", "2")]);
        project.relink("now", "old");
        project.assert_follows(script, |it| it.relink("now", "new"));
    }
}

#[test]
fn a_file_is_seen_through_links_and_copies_of_the_commands_own() {
    for make in ["ln -s", "cp"] {
        let script = format!("{make} $PWD/a $TMPDIR/b; cat $TMPDIR/b");
        Project::new(&[("a", "1")]).assert_follows(&script, |it| it.write("a", "2"));
    }
    let script = "cat a >made; cat made";
    Project::new(&[("a", "1")]).assert_follows(script, |it| it.write("a", "2"));
}

#[test]
fn another_interpreter_is_seen() {
    let project = Project::new(&[("script", "#!./tool\n"), ("tool", "#!/bin/printf 1\n")]);
    for name in ["script", "tool"] {
        fs::set_permissions(project.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    project.assert_follows("./script", |it| it.write("tool", "#!/bin/printf 2\n"));
}

#[test]
fn a_damaged_entry_is_made_again() {
    let project = Project::new(&[("a", "1")]);
    project.run("cat a");
    let entry = fs::read_dir(project.path("cache")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&entry).unwrap();
    *bytes.last_mut().unwrap() = b'2';
    fs::write(entry, bytes).unwrap();
    assert_eq!(project.run("cat a"), ("1".into(), Compiled));
}

#[test]
fn a_result_whose_inputs_are_unknown_is_not_stored() {
    let project = Project::new(&[("a", "1")]);
    let _server = std::os::unix::net::UnixListener::bind(project.path("socket")).unwrap();
    let client = "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => \"socket\") or die'";
    for (script, cause) in [
        ("cat a; echo >>a", "changed while the command ran"),
        ("mkfifo pipe; echo 1 >pipe & cat pipe", "which is no file"),
        ("cat /dev/fd/3 3<a", "reads /dev/fd/3"),
        (client, "talks to a server"),
    ] {
        let reuse = project.run(script).1;
        assert!(matches!(&reuse, NotStored(why) if why.contains(cause)), "{script}: {reuse:?}");
    }
}

#[test]
fn a_stop_ends_even_a_process_that_has_left_the_group() {
    let project = Project::new(&[]);
    let sleeper = "sh -c 'echo $$ >>pids; exec sleep 600'";
    let pids = || fs::read_to_string(project.path("pids")).unwrap_or_default();
    let script = format!("{sleeper} & setsid {sleeper} & wait");
    assert_eq!(project.try_run(&script, &|| pids().lines().count() == 2), Err("stopped".into()));
    for pid in pids().lines() {
        let is_gone = || fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
        let mut looks = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        assert!(looks.any(|_| is_gone()), "{pid} is still there");
    }
}
