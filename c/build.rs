//! Names the shared library as programs will look for it.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libwarpmat.so.0");
}
