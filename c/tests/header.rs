//! The header is what cbindgen makes of the source.

use std::fs;

#[test]
fn the_header_is_up_to_date() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let header = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate().unwrap();
    let fresh = concat!(env!("CARGO_TARGET_TMPDIR"), "/warpmat.h");
    header.write_to_file(fresh);
    let is_same = fs::read(fresh).unwrap() == fs::read("include/warpmat.h").unwrap();
    assert!(is_same, "the header is out of date: `cp {fresh} c/include`");
}
