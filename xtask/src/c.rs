//! Packs the C library, and builds programs against the archive.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::dist::VERSION;
use crate::platform::{GLIBC, Platform};
use crate::{Project, pages, tools};

/// Packs the libraries in `built`, and gives the archive's path. It unpacks to a directory of the same name.
pub fn write_archive(project: &Project, built: &Path, directory: &Path) -> Result<PathBuf> {
    let sh = &project.sh;
    let (staging, name) = (sh.create_temp_dir()?, name());
    let (staging, prefix) = (staging.path(), staging.path().join(&name));
    for (from, to) in [
        ("c/include/warpmat.h", "include/warpmat.h"),
        ("c/package/warpmat.pc", "lib/pkgconfig/warpmat.pc"),
        ("c/package/warpmat-config.cmake", "lib/cmake/warpmat/warpmat-config.cmake"),
        ("c/package/warpmat-config-version.cmake", "lib/cmake/warpmat/warpmat-config-version.cmake"),
        ("c/examples/replace_cublas.cu", "share/warpmat/replace_cublas.cu"),
        ("LICENSE-APACHE", "share/warpmat/LICENSE-APACHE"),
        ("LICENSE-MIT", "share/warpmat/LICENSE-MIT"),
    ] {
        sh.write_file(prefix.join(to), sh.read_file(from)?.replace("@VERSION@", VERSION))?;
    }
    let shared = prefix.join("lib/libwarpmat.so.0");
    sh.copy_file(built.join("libwarpmat_c.so"), &shared)?;
    cmd!(sh, "ln -s libwarpmat.so.0 {prefix}/lib/libwarpmat.so").run()?;

    // As one object whose other symbols are local, it cannot clash with another library written in Rust.
    let (object, roots) = (staging.join("warpmat.o"), exports(project, &shared)?);
    let roots = roots.iter().map(|symbol| format!("--undefined={symbol}"));
    cmd!(sh, "ld -r -S --gc-sections --force-group-allocation {roots...} {built}/libwarpmat_c.a -o {object}")
        .quiet()
        .run()?;
    let only_ours =
        ["--wildcard", "--keep-global-symbol=warpmat_*", "--remove-section=.llvm*", "--strip-unneeded"];
    cmd!(sh, "objcopy {only_ours...} {object}").run()?;
    cmd!(sh, "ar crsD {prefix}/lib/libwarpmat.a {object}").run()?;

    let archive = directory.join(format!("{name}.tar.gz"));
    cmd!(sh, "tar -czf {archive} -C {staging} {name}").run()?;
    Ok(archive)
}

fn name() -> String {
    format!("warpmat-c-{VERSION}")
}

fn exports(Project { sh, .. }: &Project, library: &Path) -> Result<Vec<String>> {
    let table =
        if library.extension().is_some_and(|kind| kind == "a") { "--extern-only" } else { "--dynamic" };
    let symbols = cmd!(sh, "nm {table} --defined-only --just-symbols {library}").read()?;
    Ok(symbols.lines().map(str::to_owned).collect())
}

/// Links a program to each library and the oldest glibc, and runs it in a root that has only that.
pub fn check_on_old_glibc(project: &Project, archive: &Path) -> Result<()> {
    let (sh, outside) = (&project.sh, project.sh.create_temp_dir()?);
    let (outside, source) = (outside.path(), project.root.join("c/tests/every_function.c"));
    let (packaging, runner) = (tools::packaging(project)?, Platform::HOST.runner(project, &[outside])?);
    let _there = sh.push_dir(outside);
    cmd!(sh, "tar -xzf {archive} --strip-components=1").run()?;
    let target = format!("{}-linux-gnu.{GLIBC}", Platform::HOST.processor());
    for library in ["lib/libwarpmat.so", "lib/libwarpmat.a"] {
        let flags = ["-Iinclude", "-lunwind", "-Wl,-rpath,$ORIGIN/lib", "-o", "program"];
        cmd!(sh, "{packaging}/python -m ziglang cc -target {target} {source} {library} {flags...}").run()?;
        sh.cmd(&runner[0]).args(&runner[1..]).args(["./program", VERSION]).run()?;
    }
    Ok(())
}

/// Outside the checkout, runs the docs' examples, and the programs of c/tests with each library and under valgrind.
pub fn check(project: &Project, built: &Path, cmake: &Path, valgrind: &Path) -> Result<()> {
    let (sh, outside) = (&project.sh, project.sh.create_temp_dir()?);
    let (outside, prefix) = (outside.path(), outside.path().join(name()));
    let archive = write_archive(project, built, outside)?;
    check_on_old_glibc(project, &archive)?;
    cmd!(sh, "tar -xzf {archive} -C {outside}").run()?;
    cmd!(sh, "cp -r c/tests {outside}").run()?;
    let _there = sh.push_dir(outside);
    let _found =
        [("PKG_CONFIG_PATH", "lib/pkgconfig"), ("LD_LIBRARY_PATH", "lib"), ("CMAKE_PREFIX_PATH", "")]
            .map(|(variable, path)| sh.push_env(variable, prefix.join(path)));

    let (header, program) =
        (sh.read_file(prefix.join("include/warpmat.h"))?, sh.read_file("tests/every_function.c")?);
    for library in ["lib/libwarpmat.so", "lib/libwarpmat.a"] {
        for symbol in exports(project, &prefix.join(library))? {
            ensure!(symbol.starts_with("warpmat_") && header.contains(&symbol), "{library} exports {symbol}");
            ensure!(program.contains(&symbol), "no test calls {symbol}");
        }
    }

    let flags = cmd!(sh, "pkg-config --cflags --libs --static warpmat").read()?;
    let compile = |source: &str, flags: &str, program: &str| {
        let flags = flags.split_whitespace();
        cmd!(sh, "cc -std=c99 -pedantic -Wall -Wextra -Werror {source} {flags...} -o {program}").run()
    };
    let examples = pages::examples(&project.root, "c")?;
    ensure!(!examples.is_empty(), "the docs have no example in C");
    for (_, code) in examples {
        sh.write_file("example.c", code)?;
        compile("example.c", &flags, "example")?;
        cmd!(sh, "{outside}/example").run()?;
    }
    compile("tests/every_function.c", &flags, "c_shared")?;
    compile("tests/every_function.c", &flags.replace("-lwarpmat", "-l:libwarpmat.a"), "c_static")?;
    cmd!(sh, "{cmake} -S tests -B . --log-level=WARNING").run()?;
    cmd!(sh, "{cmake} --build .").run()?;
    let leaks = ["--leak-check=full", "--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"];
    for program in ["c_shared", "c_static", "with_warpmat", "with_static"].map(|name| outside.join(name)) {
        cmd!(sh, "{program} {VERSION}").run()?;
        cmd!(sh, "{valgrind} --quiet --error-exitcode=1 {leaks...} {program} {VERSION}").run()?;
    }
    Ok(())
}
