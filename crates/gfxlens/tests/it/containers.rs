//! Folders, and shapes of containers that no sample has.

use rmp::encode::{write_array_len, write_map_len, write_str, write_uint};

use crate::{Folder, data, read, run, scan_json, without_place, zip_of};

#[test]
fn a_folders_unrelated_files_are_passed_over_quietly() {
    let folder = Folder::new();
    folder.write("sub dir/noyau é.bin", read("formats/v6-gfx942.co"));
    folder.write("host.so", read("formats/embedded-array.o"));
    folder.write("x86.s", ".text\nv_table: .long 0\n  mov %eax, %ebx\n");
    folder.write("dump.txt", read("formats/calls-clang22.s"));
    folder.write("data.npz", zip_of(&[("a.npy", b"\x93NUMPY")]));
    for (name, text) in
        [("a", "MZ is a prefix"), ("b", "CCOB too"), ("c", "KPAK"), ("d", "MZ\0\0"), ("e", "")]
    {
        folder.write(name, text);
    }
    let run = scan_json(folder.path(), &[]);
    assert_eq!((run.code, &*run.err, run.kernels().len()), (0, "", 3));
    assert!(
        run.kernels()[0]["file"].as_str().unwrap().ends_with(&crate::native("sub dir/noyau é.bin"))
    );
}

#[cfg(unix)]
#[test]
fn a_link_counts_only_if_it_leads_out_of_the_folder() {
    let (folder, outside) = (Folder::new(), Folder::new());
    let link = |target: &str, name: &str| {
        std::os::unix::fs::symlink(target, format!("{}/{name}", folder.path())).unwrap()
    };
    folder.write("lib.so.1.0", read("formats/agpr-gfx942.co"));
    link("lib.so.1.0", "lib.so.1");
    link(".", "loop");
    link("..", "up");
    link("missing", "broken");
    link(&outside.write("a.co", read("formats/agpr-gfx908.co")), "a");
    link("a", "a-again");
    outside.write("sub/b.co", read("formats/relocatable.o"));
    link(&format!("{}/sub", outside.path()), "sub");
    outside.write("c.co", read("formats/debug-lines.co"));
    link(outside.path(), "whole");
    let run = scan_json(folder.path(), &[]);
    assert_eq!((run.code, &*run.err, run.kernels().len()), (0, "", 4));
}

#[test]
fn a_triton_kernel_counts_once_in_a_folder_or_a_zip() {
    let files = ["amdgcn", "hsaco", "json"]
        .map(|e| (format!("h/tile_dot.{e}"), read(&format!("formats/triton/gfx942/tile_dot.{e}"))));
    let members: Vec<_> =
        files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice())).collect();
    let in_zip = scan_json(&Folder::new().write("cache.zip", zip_of(&members)), &[]).kernels();
    let in_folder = scan_json(&data("formats/triton/gfx942"), &[]).kernels();
    assert_eq!((in_folder.len(), in_folder[0]["dynamic_lds_bytes"].as_u64()), (1, Some(2048)));
    assert_eq!(without_place(in_zip), without_place(in_folder));
}

#[test]
fn a_zip_member_too_large_for_memory_reads_the_same() {
    let mut library = read("formats/libfat.so");
    library.resize(65 << 20, 0);
    let found =
        scan_json(&Folder::new().write("a.whl", zip_of(&[("lib.so", &library)])), &[]).kernels();
    assert_eq!(
        without_place(found),
        without_place(scan_json(&data("formats/libfat.so"), &[]).kernels())
    );
}

#[test]
fn version_1_bundles_with_zlib_end_where_their_stream_does() {
    let plain = read("formats/bundle.hipfb");
    let header = [&b"CCOB\x01\0\0\0"[..], &(plain.len() as u32).to_le_bytes(), &[0; 8]].concat();
    let mut encoder = flate2::write::ZlibEncoder::new(header, flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, &plain).unwrap();
    let run = scan_json(&Folder::new().write("a.hipfb", encoder.finish().unwrap().repeat(2)), &[]);
    assert_eq!(
        (run.code, run.kernels().len(), run.kernels()[11]["bundle"].as_u64()),
        (0, 12, Some(1))
    );
}

#[test]
fn a_kpack_without_compression_is_read() {
    let object = read("formats/v6-gfx942.co");
    let mut pack =
        [&b"KPAK\x01\0\0\0"[..], &(64 + object.len() as u64).to_le_bytes(), &[0; 48], &object]
            .concat();
    write_map_len(&mut pack, 3).unwrap();
    for text in ["compression_scheme", "none", "toc"] {
        write_str(&mut pack, text).unwrap();
    }
    for key in ["lib/a.so#0", "gfx942", "ordinal"] {
        write_map_len(&mut pack, 1).unwrap();
        write_str(&mut pack, key).unwrap();
    }
    write_uint(&mut pack, 0).unwrap();
    write_str(&mut pack, "blobs").unwrap();
    write_array_len(&mut pack, 1).unwrap();
    write_map_len(&mut pack, 2).unwrap();
    for (key, value) in [("offset", 64), ("size", object.len() as u64)] {
        write_str(&mut pack, key).unwrap();
        write_uint(&mut pack, value).unwrap();
    }
    let kernels = scan_json(&Folder::new().write("a.kpack", pack), &[]).kernels();
    assert_eq!((kernels.len(), kernels[0]["member"].as_str()), (3, Some("lib/a.so#0")));
}

#[test]
fn a_library_whose_code_went_to_a_kpack_says_where() {
    let mut marker = Vec::new();
    write_map_len(&mut marker, 1).unwrap();
    write_str(&mut marker, "kpack_search_paths").unwrap();
    write_array_len(&mut marker, 1).unwrap();
    write_str(&mut marker, "../.kpack/blas.kpack").unwrap();

    let mut library = read("formats/fat.dll");
    let mut overwrite = |old: &[u8], new: &[u8]| {
        let at = library.windows(old.len()).position(|window| window == old).unwrap();
        library[at..][..new.len()].copy_from_slice(new);
    };
    overwrite(b".hip_fat", b".kpackrf");
    overwrite(b"CCOB", &marker);
    run(&["scan", &Folder::new().write("a.dll", library)])
        .complains(2, &["moved to ../.kpack/blas.kpack"]);
}

#[test]
fn graphics_code_and_retired_gpus_are_named() {
    let patched = |offset: usize, byte| {
        let mut object = read("formats/v6-gfx942.co");
        object[offset] = byte;
        scan_json(&Folder::new().write("a.co", object), &[])
    };
    patched(7, 65).complains(2, &["graphics driver PAL"]);
    patched(8, 9).complains(2, &["unsupported version 11"]);
    patched(48, 0x40).complains(0, &["gfx940 is not a known GPU"]);
}
