//! A test that needs a GPU is marked `#[ignore]`, and `WARPMAT_REQUIRE_GPU=1` runs it.

use std::env;
use std::process::Command;

// The test runner chooses what to ignore from its arguments alone, so the program starts again with one more.
// SAFETY: this runs before `main`, where the C library has already set up the arguments and the environment.
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn include_ignored_tests() {
        let is_required = env::var_os("WARPMAT_REQUIRE_GPU").is_some_and(|value| value == "1");
        if is_required && !env::args_os().any(|word| word == "--include-ignored" || word == "--ignored") {
            let mut again = Command::new(env::current_exe().unwrap());
            again.arg("--include-ignored").args(env::args_os().skip(1));
            #[cfg(unix)]
            let error = std::os::unix::process::CommandExt::exec(&mut again);
            #[cfg(not(unix))]
            let error = again.status().map(|status| std::process::exit(status.code().unwrap_or(1))).unwrap_err();
            panic!("the tests did not start again: {error}");
        }
    }
}
