//! The header is what cbindgen makes of the source.

#[test]
fn the_header_is_up_to_date() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let header = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate().unwrap();
    assert!(!header.write_to_file("include/warpmat.h"), "it was out of date, and has been written again");
}
