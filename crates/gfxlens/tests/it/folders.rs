//! What a folder's walk passes over is named if it could have been a kernel, and only then.

use std::sync::Arc;

use gfxlens::notice::Completeness;
use rmp::encode::{write_array_len, write_map_len, write_str};
use serde_json::json;

use crate::{Folder, Run, check_json, data, read, read_text, run, scan_json, zip_of};

const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";

fn with_a_kernel() -> Folder {
    let folder = Folder::new();
    folder.write("good.s", read("folders/bare/good.s"));
    folder
}

#[track_caller]
fn assert_passed_over(path: &str, name: &str, cause: &str) {
    let scan = run(&["scan", path]);
    scan.complains(0, &[&format!("{name}: passed over: "), cause]);
    scan.prints(0, &["1 part not analysed"]);
    run(&["check", path]).prints(0, &["No error in 1 kernel. Passed over: 1 part of the input."]);
    assert_eq!(scan_json(path, &[]).json()["skipped"][0]["kind"], "passed_over");
}

#[test]
fn a_bare_listing_is_named_or_with_a_gpu_read() {
    let folder = data("folders/bare");
    assert_passed_over(&folder, "bad.s", "--gpu");
    let checked = check_json(&folder, &["--gpu", "gfx942"]);
    assert_eq!((checked.code, &*checked.err), (1, ""));
    assert!(
        checked
            .findings()
            .iter()
            .any(|each| each["file"] == crate::native(&format!("{folder}/bad.s")))
    );
    run(&["targets", &folder, "--gpu", "gfx942"]).complains(0, &["bad.s: passed over"]);
}

#[test]
fn what_stands_in_for_a_library_is_named_in_a_folder_and_in_a_zip() {
    for (name, content, cause) in [
        ("libk.so", "", "it is empty"),
        ("libk.so.1.2", LFS_POINTER, "Git LFS pointer"),
        ("k.s", LFS_POINTER, "Git LFS pointer"),
        ("k.amdgcn", "", "it is empty"),
        ("k.o", "\0\0\0\0", "zeros"),
        ("k.co", "<html>404</html>", "not what its name says"),
        ("k.co.bz2", "BZh9", "unpack it"),
        ("k.s", ".macro m\nv_mov_b32 v0, 0\n.endm\nm\n", "--gpu"),
    ] {
        let folder = with_a_kernel();
        folder.write(name, content);
        assert_passed_over(folder.path(), name, cause);
        let zip = zip_of(&[("good.s", &read("folders/bare/good.s")), (name, content.as_bytes())]);
        assert_passed_over(&folder.write("a.zip", zip), name, cause);
    }
    let folder = Folder::new();
    for name in ["libk.so", "k.hsaco"] {
        run(&["scan", &folder.write(name, LFS_POINTER)]).complains(2, &["git lfs pull"]);
    }
}

#[test]
fn what_is_no_kernel_is_not_named() {
    let folder = with_a_kernel();
    for (name, content) in [
        ("macros.inc", "v_mov_b32 v0, 0\n"),
        ("macros.s", ".macro clear r\n  v_mov_b32 v[\\r], 0\n  s_nop 0\n.endm\n"),
        ("x86.asm", "buffer_size equ 10\ns_hello db 'hi'\nglobal_b32 dd 0\n"),
        ("arm.S", "v_add_f32 v0.4s, v1.4s\nv_load v0, x1\n  fadd s0, s1, s2\n"),
        ("empty.s", ""),
        ("libc.so", "GROUP ( libc.so.6 )"),
        ("ld.so.8.bz2", "BZh9"),
        ("picture.png", LFS_POINTER),
        ("._fa.hsaco", "\0\x05\x16\x07\0\x02\0\0Mac OS X"),
        ("._libk.so", "\0\x05\x16\x07\0\x02\0\0Mac OS X"),
    ] {
        folder.write(name, content);
    }
    for options in [&[][..], &["--gpu", "gfx942"]] {
        let scan = run(&[&["scan", folder.path()], options].concat());
        scan.prints(0, &["1 kernel in 1 code object; nothing skipped"]);
        assert_eq!(scan.err, "");
    }
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_nowhere_is_named() {
    for (name, target) in [("k.hsaco", "gone"), ("libk.so", "libk.so"), ("latest", "libk.so.1")] {
        let folder = with_a_kernel();
        std::os::unix::fs::symlink(target, format!("{}/{name}", folder.path())).unwrap();
        assert_passed_over(folder.path(), name, &format!("a link to {target}"));
    }
}

#[cfg(unix)]
#[test]
fn each_of_many_linked_folders_is_read_once() {
    let (folder, outside) = (Folder::new(), Folder::new());
    for at in 0..300 {
        outside.write(&format!("{at}/k.s"), read("folders/bare/good.s"));
        for name in ["a", "b"] {
            let link = format!("{}/{name}{at}", folder.path());
            std::os::unix::fs::symlink(format!("{}/{at}", outside.path()), link).unwrap();
        }
    }
    let blob = folder.write("blob", read("folders/bare/good.s"));
    std::os::unix::fs::symlink(blob, format!("{}/k.s", folder.path())).unwrap();
    assert_eq!(scan_json(folder.path(), &[]).kernels().len(), 301);
}

#[test]
fn unrelated_json_beside_the_code_is_not_taken_for_tritons() {
    let large = format!("{{\"shared\": 1, \"events\": [{}0]}}", "0,".repeat(600_000));
    let compile_command = read_text("folders/compile-command.json");
    for json in [&*compile_command, "", "{}\n{}\n", "{\"shared\": true}", &large] {
        for (name, code) in [("k.s", "folders/bare/good.s"), ("k.hsaco", "folders/twin/k.hsaco")] {
            let folder = Folder::new();
            folder.write("k.json", json);
            let zip = zip_of(&[(name, &read(code)), ("k.json", json.as_bytes())]);
            for path in [folder.write(name, read(code)), folder.write("k.zip", zip)] {
                let scan = scan_json(&path, &[]);
                assert_eq!((scan.code, &*scan.err), (0, ""));
                assert_eq!(scan.kernels()[0]["dynamic_lds_bytes"], json!(null));
            }
        }
    }
}

#[test]
fn broken_json_is_damage_with_any_sign_of_triton() {
    let (plain, with_lines) =
        ("folders/twin/k.hsaco", "../../samples/triton-cache/2-gfx942-64x128x64");
    for (name, code, json, other) in [
        ("k.hsaco", format!("{with_lines}/fa.hsaco"), "", "other"),
        ("k.s", "../../samples/attention.amdgcn".into(), "", "other"),
        ("k.hsaco", plain.into(), "", "k.amdgcn"),
        ("k.hsaco", plain.into(), "", "__grp__k.json"),
        ("k.hsaco", plain.into(), "", "k.ttir"),
        ("k.hsaco", plain.into(), "{\"hash\": \"12", "other"),
        ("k.hsaco", plain.into(), "{\"num_warps\": 4, \"shared\": -1}", "other"),
    ] {
        let folder = Folder::new();
        folder.write("k.json", json);
        folder.write(other, "");
        scan_json(&folder.write(name, read(&code)), &[]).complains(2, &["LDS is unknown"]);
    }
}

/// A library that names itself `name` in the archives `../.kpack/blas_@GFXARCH@.kpack`.
fn stripped_library(name: &str) -> Vec<u8> {
    let mut marker = Vec::new();
    write_map_len(&mut marker, 2).unwrap();
    for text in ["kernel_name", name, "kpack_search_paths"] {
        write_str(&mut marker, text).unwrap();
    }
    write_array_len(&mut marker, 1).unwrap();
    write_str(&mut marker, "../.kpack/blas_@GFXARCH@.kpack").unwrap();
    let mut library = read("formats/fat.dll");
    for (old, new) in [(&b".hip_fat"[..], &b".kpackrf"[..]), (b"CCOB", &marker)] {
        let at = library.windows(old.len()).position(|window| window == old).unwrap();
        library[at..][..new.len()].copy_from_slice(new);
    }
    library
}

#[test]
fn a_library_is_followed_to_its_own_code_in_its_kpack_archives() {
    let folder = Folder::new();
    let library = folder.write("lib/a.dll", stripped_library("lib/libsample.so"));
    run(&["scan", &library]).complains(2, &["../.kpack/blas_*.kpack", "no such file"]);
    for name in ["blas_gfx942", "blas_other_gfx942", "fft_gfx942"] {
        folder.write(&format!(".kpack/{name}.kpack"), read("formats/sample.kpack"));
    }
    let count = |run: Run| (run.code, run.kernels().len(), run.err);
    for path in [&library, &format!("{}/lib", folder.path())] {
        assert_eq!(count(scan_json(path, &[])), (0, 6, String::new()));
    }
    let archive = format!("{}/lib/../.kpack/blas_gfx942.kpack", folder.path());
    let first = &scan_json(&library, &[]).kernels()[0];
    assert_eq!(crate::native(first["file"].as_str().unwrap()), crate::native(&archive));
    assert_eq!(first["member"], "lib/libsample.so#0");
    assert_eq!(count(scan_json(folder.path(), &[])), (0, 3 * 6, String::new()));

    let other = folder.write("lib/b.dll", stripped_library("lib/libsample"));
    run(&["scan", &other]).complains(2, &["none of it is in there"]);
    folder.write(".kpack/blas_gfx950.kpack", LFS_POINTER);
    run(&["scan", &library]).complains(2, &["blas_gfx950.kpack: it is no kpack archive"]);
}

#[test]
fn work_that_is_stopped_is_not_complete() {
    let inputs = [gfxlens::Input::path(data("formats/triton"))];
    let (mut options, stop) = (gfxlens::ScanOptions::default(), Arc::default());
    (options.read.jobs, options.read.stop) = (1.try_into().ok(), Some(Arc::clone(&stop)));
    let summary = gfxlens::scan(&inputs, &options, |_| {
        stop.store(true, std::sync::atomic::Ordering::Relaxed);
        Ok::<(), ()>(())
    });
    assert_eq!(
        summary.map(|summary| (summary.kernels_read, summary.is_complete())),
        Ok((1, false))
    );
}

#[cfg(unix)]
#[test]
fn a_file_that_is_cut_short_while_it_is_read_is_named() {
    use std::process::{Command, Stdio};

    let folder = Folder::new();
    let path = folder.write("many.hipfb", read("formats/ccob-v3.hipfb").repeat(2000));
    let mut command = Command::new(crate::BINARY);
    command.args(["scan", &path, "--format", "json", "-j", "2"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The rest of the output does not fit into the pipe, so the scan waits.
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    std::fs::write(&path, "").unwrap();
    let output = child.wait_with_output().unwrap();
    let err = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), err.lines().count()), (Some(2), 1), "{err}");
    assert!(err.starts_with(&format!("error: {path}: it was changed")), "{err}");
}
