#!/usr/bin/env bash
# Runs the programs of `cargo xtask gpu-bundle`. Needs an NVIDIA driver, tar and xz.
set -u

usage() {
    cat >&2 <<END
usage: $0 [PART...] [-- ARGUMENT...]

  tests       every test program
  memcheck    the light GPU suite under compute-sanitizer's memcheck
  racecheck   the same under racecheck
  sanitizers  both
  examples    every example
  bench       the benchmark
  warpmat     the command line

The default is: tests examples. The arguments go to every program but the examples.
END
    exit 2
}

parts=()
while (($#)); do
    part=$1
    shift
    case $part in
        tests | memcheck | racecheck | examples | bench | warpmat) parts+=("$part") ;;
        sanitizers) parts+=(memcheck racecheck) ;;
        --) break ;;
        *) usage ;;
    esac
done
((${#parts[@]})) || parts=(tests examples)

bin=$(mktemp -d) || exit
trap 'rm -rf "$bin"' EXIT
tar -xJf "$(dirname "$0")/programs.tar.xz" -C "$bin" || exit
export WARPMAT_REQUIRE_GPU=1

# Goes on after a failure, and leaves standard output to the programs.
status=0
summary=
run() {
    local name=$1 start=$SECONDS verdict=ok
    shift
    echo "== $name" >&2
    "$@" || { status=$? verdict=FAILED; }
    printf -v summary '%s%-24s%5d s  %s\n' "$summary" "$name" $((SECONDS - start)) $verdict
}

for part in "${parts[@]}"; do
    case $part in
        tests) for program in "$bin"/test-*; do run "${program##*/}" "$program" "$@"; done ;;
        examples) for program in "$bin"/example-*; do run "${program##*/}" "$program"; done ;;
        memcheck | racecheck)
            skipped=(--skip ::cpu --skip ::emulator)
            # racecheck loses track of launches that come from several threads, and hangs.
            [[ $part == racecheck ]] && skipped+=(--skip load::threads)
            # Some tests run out of memory on purpose, which would count as an API error.
            WARPMAT_LIGHT=1 run "$part" compute-sanitizer --tool "$part" --error-exitcode 1 \
                --report-api-errors no \
                "$bin/test-suite" "${skipped[@]}" "$@"
            ;;
        bench) run bench "$bin/warpmat-bench" "$@" ;;
        warpmat) run warpmat "$bin/warpmat" "$@" ;;
    esac
done
printf '\n== summary\n%s' "$summary" >&2
exit $status
