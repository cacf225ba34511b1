use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tar::EntryType::{Directory, Link, Regular, Symlink};
use tar::{Builder, EntryType, Header};

use super::*;

const LAYER: ImagePart = ImagePart { is_layer: true, is_last: false, max_bytes: 1 << 20, max_entries: 100 };

/// Each entry is a kind, a name, and a link's target or a file's content.
fn archive(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut archive = Builder::new(Vec::new());
    for &(kind, name, text) in entries {
        let (mut header, content) = (Header::new_gnu(), if kind == Regular { text } else { "" });
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(if kind == Regular { "" } else { text }).unwrap();
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_mtime(1000);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

/// All that is beneath a folder, as `path`, `path=content` or `path>target`.
fn listing(top: &Path) -> Vec<String> {
    let (mut found, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(top).unwrap().display().to_string();
            found.push(match (fs::read_link(&path), fs::read_to_string(&path)) {
                (Ok(target), _) => format!("{name}>{}", target.display()),
                (_, Ok(content)) => format!("{name}={content}"),
                _ => {
                    folders.push(path);
                    name
                }
            });
        }
    }
    found.sort();
    found
}

#[test]
fn a_layer_deletes_and_replaces_only_what_lower_ones_made() {
    let home = tempfile::tempdir().unwrap();
    let lower = [
        (Directory, "./usr/", ""),
        (Regular, "usr/lib/a", "a"),
        (Symlink, "lib", "/usr/lib"),
        (Regular, "gone/deep/file", ""),
        (Regular, "opaque/old", ""),
        (Regular, "opaque/sub/old", ""),
        (Regular, "was-a-file", ""),
        (Regular, "was-a-folder/file", ""),
        (Regular, "first", "old"),
        (Link, "second", "first"),
    ];
    let upper = [
        (Regular, "lib/b", "b"),
        (Link, "lib/c", "lib/a"),
        (Regular, ".wh.gone", ""),
        (Regular, "opaque/sub/new", "new"),
        (Regular, "opaque/.wh..wh..opq", ""),
        (Directory, "was-a-file", ""),
        (Regular, "was-a-folder", "file"),
        (Regular, "first", "new"),
        (Regular, ".wh.first", ""),
    ];
    for layer in [&lower[..], &upper[..]] {
        unpack(home.path(), LAYER, &archive(layer)[..]).unwrap();
    }
    let expected = "first=new lib>/usr/lib opaque opaque/sub opaque/sub/new=new second=old usr usr/lib usr/lib/a=a \
                    usr/lib/b=b usr/lib/c=a was-a-file was-a-folder=file";
    assert_eq!(listing(home.path()).join(" "), expected);
    let metadata = |path| fs::metadata(home.path().join(path)).unwrap();
    assert_eq!(
        (metadata("usr").mtime(), metadata("first").mtime(), metadata("usr/lib/c").nlink()),
        (1000, 1000, 2)
    );
}

#[test]
fn a_bomb_ends_at_the_bound_however_it_is_made() {
    let squeezed = |plain: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    };
    let file_of = |bytes| archive(&[(Regular, "file", &"0".repeat(bytes))]);
    let outcome = |plain: &[u8]| unpack(tempfile::tempdir().unwrap().path(), LAYER, &squeezed(plain)[..]);
    assert_eq!(outcome(&file_of(1 << 19)).unwrap().entries_left, 99);

    let names: Vec<_> = (0..101).map(|number| number.to_string()).collect();
    let many: Vec<_> = names.iter().map(|name| (Regular, name.as_str(), "")).collect();
    let unnamed_folders = ["a", "b", "c"].map(|name| format!("{name}/").repeat(40) + "file");
    let deep = unnamed_folders.each_ref().map(|name| (Regular, name.as_str(), ""));
    for bomb in [file_of(2 << 20), vec![0; 2 << 20], archive(&many), archive(&deep)] {
        assert!(matches!(outcome(&bomb), Err(Flaw::TooLarge)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_layers_touch_what_is_outside(layers in prop::collection::vec(prop::collection::vec((
        prop::sample::select(vec![Regular, Directory, Symlink, Symlink, Link, EntryType::Char]),
        "([ab]/){0,2}(a|b|theirs|outside|\\.\\.|\\.wh\\.(a|theirs|outside|\\.\\.|\\.wh\\.\\.opq))",
        "(a|b|\\.\\.|\\.\\./outside|OUTSIDE)(/theirs)?",
    ), 1..5), 1..5)) {
        let root = tempfile::tempdir().unwrap();
        let (home, outside) = (root.path().join("home"), root.path().join("outside"));
        fs::create_dir(&home).and_then(|()| fs::create_dir(&outside)).unwrap();
        fs::write(outside.join("theirs"), "theirs").unwrap();
        let marks = || [&outside, &outside.join("theirs")].map(|path| {
            fs::metadata(path).map(|it| (it.mode(), it.nlink(), it.mtime())).unwrap()
        });
        let before = marks();
        for layer in layers {
            let texts: Vec<_> = layer.iter().map(|it| it.2.replace("OUTSIDE", outside.to_str().unwrap())).collect();
            let entries: Vec<_> = layer.iter().zip(&texts).map(|(it, text)| (it.0, &*it.1, &**text)).collect();
            _ = unpack(&home, LAYER, &archive(&entries)[..]);
        }
        prop_assert_eq!(listing(&outside), ["theirs=theirs"]);
        prop_assert_eq!(marks(), before);
        prop_assert_eq!(fs::read_dir(root.path()).unwrap().count(), 2);
    }
}
