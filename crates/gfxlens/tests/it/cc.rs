//! `cc` as a build runs it: in a process of its own, on clang 22 or the one that `GFXLENS_CLANG` names.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::inspect::{CodeObject, LLVM_BIN, llvm};
use crate::{BINARY, Folder, Run, data, run};

pub const OPENCL: &str = "-target amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -O2";
pub const HIP: &str = "-x hip -nogpulib -nogpuinc -O2 --offload-arch=gfx90a --offload-arch=gfx1100";

/// A clang may come with settings for host code.
const NO_CONFIG: &str = "--no-default-config";

fn clang() -> String {
    std::env::var("GFXLENS_CLANG").unwrap_or_else(|_| "clang-22".into())
}

pub fn words<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    lines.iter().flat_map(|line| line.split_whitespace()).collect()
}

pub fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
    Run { code: output.status.code().unwrap() as u8, out, err }
}

/// A copy of `tests/data/cc`, and a folder for temporary files. The names of both would trip a shell.
pub struct Project {
    folder: Folder,
}

impl Project {
    const SOURCES: &str = "it's \"a\" $(project)";
    /// With a `$` here, clang's own HIP link fails.
    const TEMPORARY: &str = "it's \"a\" (tmp)";

    pub fn new() -> Self {
        let project = Self { folder: Folder::new() };
        std::fs::create_dir(project.temporary()).unwrap();
        for file in std::fs::read_dir(data("cc")).unwrap().map(Result::unwrap) {
            project.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.0.path().join(Self::SOURCES).join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        self.folder.write(&format!("{}/{name}", Self::SOURCES), bytes)
    }

    fn temporary(&self) -> PathBuf {
        self.folder.0.path().join(Self::TEMPORARY)
    }

    pub fn temporary_files(&self) -> usize {
        self.temporary().read_dir().unwrap().count()
    }

    fn files(&self) -> usize {
        self.path("").read_dir().unwrap().count()
    }

    /// A clang that lacks the linker and the bundlers finds those of LLVM 22.
    fn command(&self, program: &str) -> Command {
        let (mut command, path) = (Command::new(program), std::env::var("PATH").unwrap());
        command.current_dir(self.path("")).env("TMPDIR", self.temporary());
        command.env("PATH", format!("{LLVM_BIN}:{path}"));
        command
    }

    pub fn cc_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(BINARY);
        command.args(["cc", &clang(), NO_CONFIG]).args(args);
        command
    }

    pub fn cc(&self, args: &[&str]) -> Run {
        finish(&mut self.cc_command(args))
    }

    pub fn stock(&self, args: &[&str]) -> Run {
        finish(self.command(&clang()).arg(NO_CONFIG).args(args))
    }

    /// The reserved VGPRs and SGPRs of a kernel and whether it has sites, in each code object.
    pub fn granted(&self, name: &str, kernel: &str) -> Vec<(usize, usize, bool)> {
        let granted = |object: &CodeObject| {
            object.assert_sound();
            let count = |file| object.reserved(kernel, file).map_or(0, |range| range.len());
            (count('v'), count('s'), object.has_sites(kernel))
        };
        let objects = CodeObject::all_in(&self.read(name));
        objects.iter().filter(|object| object.kernels.contains_key(kernel)).map(granted).collect()
    }
}

#[test]
fn a_missing_or_foreign_compiler_is_named() {
    let cc = |args: &[&str]| finish(Command::new(BINARY).arg("cc").args(args));
    cc(&["no-such-clang", "-c", "k.cl"]).complains(1, &["cannot run 'no-such-clang'"]);
    cc(&["true", "-c", "k.cl"]).complains(1, &["'true' is not clang"]);
    cc(&["--amdgpu-tools-insert-nops", "-c", "k.cl"]).complains(1, &["the compiler is missing"]);
    cc(&["--amdgpu-tools-nops", "clang"]).complains(1, &["unknown argument", "insert-nops"]);
}

#[test]
#[ignore = "needs clang, and an lld of its version"]
fn with_nothing_requested_the_bytes_are_those_of_stock_clang() {
    let project = Project::new();
    let guarded = "#ifdef __AMDGPU_TOOLS_ATTRIBUTES__\n#endif\n";
    for (name, prefix) in [("plain.hip", ""), ("guarded.hip", guarded)] {
        let kernel = "#include \"minihip.h\"\n__global__ void k(int *p) { p[LANE] = 1; }\n";
        project.write(name, format!("{prefix}{kernel}"));
    }
    for line in [
        [OPENCL, "-g -c bare.cl"],
        [OPENCL, "-flto bare.cl -c"],
        [HIP, "-c plain.hip --no-offload-new-driver"],
        [HIP, "-c plain.hip -fgpu-rdc"],
        // Its jobs are replayed, so the ID that the driver hashes from its arguments must be given.
        [HIP, "-c guarded.hip -cuid=1 --no-offload-new-driver"],
        [HIP, "-c guarded.hip -cuid=1 -fgpu-rdc"],
        [HIP, "-c plain.hip --offload-new-driver"],
    ] {
        let args = words(&[line[0], line[1], "-o out.o"]);
        project.cc(&args).complains(0, &[]);
        let ours = project.read("out.o");
        project.stock(&args).complains(0, &[]);
        assert!(ours == project.read("out.o"), "{line:?}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_kernel_that_the_back_end_would_drop_is_an_error() {
    let (project, source) = (Project::new(), data("reports/wave32_on_gfx942.ll"));
    let args = words(&["-target amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -c -o out.o"]);
    let phrases = ["option 'wavefrontsize32' cannot be specified on this target", "'narrow'"];
    project.cc(&[&args[..], &[&source]].concat()).complains(1, &phrases);
    assert!(!project.path("out.o").exists());
}

#[test]
#[ignore = "needs clang"]
fn a_reservation_that_costs_a_wave_is_a_warning() {
    let project = Project::new();
    let line = "-DLIVE=60 -DWG=256 --amdgpu-tools-num-reserved-vgpr=8 -c pressure.cl";
    project.cc(&words(&[OPENCL, line])).complains(0, &["warning", "'k' from 4 to 3 waves"]);
    assert_eq!(project.cc(&words(&[OPENCL, line, "--amdgpu-tools-keep-occupancy"])).err, "");
}

#[test]
#[ignore = "needs clang"]
fn other_ways_to_compile_and_link_keep_the_requests() {
    let project = Project::new();
    for line in [
        [OPENCL, "-c flow.cl -O0 -g -gsplit-dwarf -ffunction-sections"],
        [OPENCL, "-c flow.cl -mcpu=gfx1100 -mwavefrontsize64 -mcumode"],
        [OPENCL, "-c flow.cl -mcpu=gfx942 -mllvm -amdgpu-kernarg-preload-count=8"],
        [OPENCL, "flow.cl bare.cl"],
        ["-target amdgcn-amd-amdhsa -nogpulib", "-c flow.cl"],
    ] {
        project.cc(&words(&[line[0], line[1], "-o out.o"])).complains(0, &[]);
        assert_eq!(project.granted("out.o", "walk"), [(4, 4, true)], "{line:?}");
    }
    project.cc(&words(&[OPENCL, "-c -emit-llvm flow.cl -o flow.bc"])).complains(0, &[]);
    project.cc(&words(&[OPENCL, "-c flow.bc -o later.o"])).complains(0, &[]);
    assert_eq!(project.granted("later.o", "walk"), [(4, 4, true)]);
}

#[test]
#[ignore = "needs clang"]
fn the_v2_header_of_a_mesa_kernel_records_the_ranges() {
    let project = Project::new();
    let line = "-target amdgcn-mesa-mesa3d -mcpu=gfx900 -nogpulib -O2 -c bare.cl -o out.o";
    let request = "--amdgpu-tools-num-reserved-vgpr=40 --amdgpu-tools-num-reserved-sgpr=30";
    project.cc(&words(&[line, request])).complains(0, &[]);
    let path = project.path("out.o");
    let header =
        llvm("llvm-objcopy", &["--dump-section=.text=-", path.to_str().unwrap(), "/dev/null"]);
    let half = |at: usize| u16::from_le_bytes([header[at], header[at + 1]]);
    let [rsrc1, sgprs, vgprs, first_vgpr, reserved_vgprs, first_sgpr, reserved_sgprs] =
        [48, 84, 86, 88, 90, 92, 94].map(half);
    assert_eq!((reserved_vgprs, reserved_sgprs), (40, 30));
    assert!(first_vgpr > 0 && first_vgpr + 40 <= vgprs && vgprs <= ((rsrc1 & 63) + 1) * 4);
    assert!(first_sgpr > 0 && first_sgpr + 30 <= sgprs && sgprs <= ((rsrc1 >> 6 & 15) + 1) * 8);
    let bare = line.replace("amdgcn-mesa-mesa3d", "amdgcn--");
    project.cc(&words(&[&bare, request])).complains(1, &["has no kernel descriptors"]);
}

#[test]
#[ignore = "needs clang"]
fn odd_paths_response_files_and_standard_input_work() {
    let project = Project::new();
    let (source, output) = ("a \"b\" 'c' $d;\\é.cl", "o \"p\" 'q' `r`.o");
    project.write(source, project.read("flow.cl"));
    project.cc(&[&words(&[OPENCL])[..], &["-c", source, "-o", output]].concat()).complains(0, &[]);
    assert_eq!(project.granted(output, "walk"), [(4, 4, true)]);
    let sites = run(&["scan", project.path(output).to_str().unwrap(), "--sites", "--format=json"]);
    assert!(
        sites.json()["sites"][0]["source_file"].as_str().unwrap().ends_with(source),
        "{sites:?}"
    );

    project.write("inner.rsp", "--amdgpu-tools-num-reserved-sgpr=9\r\n-o 'from file.o'");
    project.write("outer.rsp", format!("{OPENCL}\n@inner.rsp -c \"flow.cl\""));
    project.cc(&["@outer.rsp"]).complains(0, &[]);
    assert_eq!(project.granted("from file.o", "walk"), [(4, 9, true)]);

    let mut piped = project.cc_command(&words(&[OPENCL, "-x cl -c - -o piped.o"]));
    finish(piped.stdin(std::fs::File::open(project.path("flow.cl")).unwrap())).complains(0, &[]);
    assert_eq!(project.granted("piped.o", "walk"), [(4, 4, true)]);
    assert_eq!(project.temporary_files(), 0);
}

#[test]
#[ignore = "needs clang"]
fn parallel_compiles_of_one_source_do_not_collide() {
    let project = Project::new();
    let start = |count: usize| {
        let own = format!("--amdgpu-tools-num-reserved-vgpr={count} -o {count}.o");
        (count, project.cc_command(&words(&[HIP, "-c templates.hip", &own])).spawn().unwrap())
    };
    for (count, mut child) in (1..=4).map(start).collect::<Vec<_>>() {
        assert!(child.wait().unwrap().success());
        assert_eq!(project.granted(&format!("{count}.o"), "ck"), [(count, 0, true); 2]);
    }
    assert_eq!(project.temporary_files(), 0);
}

#[test]
#[ignore = "needs clang"]
fn a_failure_leaves_no_file_and_passes_on_the_status() {
    let failing = || {
        let project = Project::new();
        let linker = project.write("failing-ld", "#!/bin/sh\nexit 7\n");
        std::fs::set_permissions(linker, PermissionsExt::from_mode(0o755)).unwrap();
        project.write(
            "host.hip",
            [
                &project.read("templates.hip")[..],
                b"#ifndef __HIP_DEVICE_COMPILE__\n#error\n#endif\n",
            ]
            .concat(),
        );
        project
    };
    let project = failing();
    let files = project.files();
    for line in [
        [OPENCL, "-c bad_other.cl"],
        [OPENCL, "-c missing.cl"],
        [OPENCL, "flow.cl --ld-path=./failing-ld"],
        [HIP, "-c host.hip"],
    ] {
        let args = words(&[line[0], line[1], "-o out.o"]);
        let status = failing().stock(&args).code;
        // An earlier result must not pass for that of this compile.
        if !line[1].contains("missing") {
            project.write("out.o", "stale");
        }
        assert!(status != 0);
        project.cc(&args).complains(status, &["error"]);
        assert_eq!((project.files(), project.temporary_files()), (files, 0), "{line:?}");
    }
}

#[test]
#[ignore = "needs clang"]
fn an_interrupted_compile_leaves_no_file() {
    let project = Project::new();
    let files = project.files();
    let slow = "-DLIVE=6000 -DWG=256 -c pressure.cl -o out.o";
    for (request, signal) in
        [("--amdgpu-tools-insert-nops", 2), ("--amdgpu-tools-insert-nops", 15), ("", 15)]
    {
        let mut command = project.cc_command(&words(&[OPENCL, slow, request]));
        let child = command.stderr(Stdio::piped()).spawn().unwrap();
        // Clang opens its output, under a temporary name, when it starts to compile.
        let has_begun = || {
            let mut entries = walkdir::WalkDir::new(project.folder.path()).into_iter().flatten();
            entries.any(|entry| entry.path().extension().is_some_and(|end| end == "tmp"))
        };
        let start = Instant::now();
        while !has_begun() {
            assert!(start.elapsed() < Duration::from_secs(60));
            std::thread::sleep(Duration::from_millis(5));
        }
        // What clang leaves if the signal comes before it is ready to clean up.
        project.write("out-0123abcd.o.tmp", "");
        finish(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]))
            .complains(0, &[]);
        assert_eq!(child.wait_with_output().unwrap().status.code(), Some(128 + signal));
        assert_eq!((project.files(), project.temporary_files()), (files, 0), "{request}");
    }
}

#[test]
#[ignore = "needs clang and Debian's HIP headers"]
fn a_source_builds_against_the_real_hip_headers() {
    let project = Project::new();
    let line = "-x hip -O2 --offload-arch=gfx90a --offload-arch=gfx908 @debian-hip.rsp";
    project.cc(&words(&[line, "-c runtime.hip -o out.o"])).complains(0, &[]);
    assert_eq!(
        project.granted("out.o", "_Z9block_sumPfPK15HIP_vector_typeIfLj4EE"),
        [(8, 4, true); 2]
    );
}

#[test]
#[ignore = "needs clang, CMake and Ninja"]
fn cmake_builds_through_the_launcher() {
    let (project, build) = (Project::new(), Folder::new());
    // CMake itself cannot build under a path with quotes.
    for name in ["CMakeLists.txt", "templates.hip", "indirect.hip", "minihip.h"] {
        build.write(&format!("the sources/{name}"), project.read(name));
    }
    let cmake =
        |args: &[&str]| finish(project.command("cmake").current_dir(build.path()).args(args));
    let compiler = format!("-DCMAKE_CXX_COMPILER={}", clang());
    let launcher =
        format!("-DCMAKE_CXX_COMPILER_LAUNCHER={BINARY};cc;--amdgpu-tools-num-reserved-sgpr=4");
    let flags = format!("-DCMAKE_CXX_FLAGS={NO_CONFIG}");
    cmake(&["-GNinja", "-S", "the sources", "-B", "out", &compiler, &flags, &launcher])
        .complains(0, &[]);
    cmake(&["--build", "out"]).prints(0, &["Linking"]);
    let library = format!("{}/out/libkernels.a", build.path());
    assert_eq!(project.granted(&library, "ck"), [(6, 4, true); 2]);
    assert_eq!(project.granted(&library, "k"), [(5, 4, false); 2]);
    cmake(&["--build", "out"]).prints(0, &["no work to do"]);
    build.write("the sources/minihip.h", project.read("minihip.h"));
    cmake(&["--build", "out", "--", "-n"]).prints(0, &["templates.hip", "indirect.hip"]);
}
