#!/usr/bin/env bash
# Runs the programs of `cargo xtask gpu-bundle`. Needs an NVIDIA driver, tar and xz.
set -u

usage() {
    cat >&2 <<END
usage: $0 [PART...] [-- ARGUMENT...]

  tests       the suite's GPU tests and every other test program, through cust
  dynamic     the suite's GPU tests, through libloading
  small-card  the same, on a GPU that acts as a T4, or as the card in WARPMAT_SMALL_CARD
  memcheck    the light GPU suite under compute-sanitizer's memcheck
  racecheck   the same under racecheck
  sanitizers  both
  examples    every example
  bench       the benchmark
  tune        the benchmark under each set of caps from \`cargo xtask tune --trials\`
  warpmat     the command line

The default is: tests dynamic small-card examples. The arguments go to every program but the examples.
For the first three parts they are filters, and those parts run together.
END
    exit 2
}

parts=()
while (($#)); do
    part=$1
    shift
    case $part in
        tests | dynamic | small-card | memcheck | racecheck | examples | bench | tune | warpmat) parts+=("$part") ;;
        sanitizers) parts+=(memcheck racecheck) ;;
        --) break ;;
        *) usage ;;
    esac
done
((${#parts[@]})) || parts=(tests dynamic small-card examples)

here=$(dirname "$0")
bin=$(mktemp -d) || exit
trap 'rm -rf "$bin"' EXIT
tar -xJf "$here/programs.tar.xz" -C "$bin" || exit
export WARPMAT_REQUIRE_GPU=1
: > "$bin/summary"

# Goes on after a failure, and leaves standard output to the programs.
run() {
    local name=$1 start=$SECONDS verdict=ok
    shift
    echo "== $name" >&2
    "$@" || verdict=FAILED
    printf '%-28s%5d s  %s\n' "$name" $((SECONDS - start)) $verdict >> "$bin/summary"
}

# Runs the tests that a file names. It prints when they end, so that runs at the same time do not mix.
run_listed() {
    local name=$1 program=$2 names
    mapfile -t names < "$3"
    ((${#names[@]})) || return 0
    run "$name" "$program" --quiet --exact "${names[@]}" > "$3.log" 2>&1
    grep -v '^$' "$3.log"
}

# Starts a program's tests in some processes, but for those of `load`, which need the whole GPU.
start_shards() {
    local name=$1 program=$2 shards=$3 list=$bin/list-$1 shard
    shift 3
    "$program" --list --format terse "$@" > "$list.all" || run "$name: listing" false
    sed -n 's/: test$//p' "$list.all" > "$list"
    grep '^load::' "$list" > "$list.alone"
    grep -v '^load::' "$list" > "$list.shared"
    split --number="l/$shards" --numeric-suffixes=1 "$list.shared" "$list.shard"
    for shard in "$list".shard??; do run_listed "$name ${shard: -2}" "$program" "$shard" & done
}

chosen() { [[ " ${parts[*]} " == *" $1 "* ]]; }
gpu_only=(--skip ::cpu --skip ::emulator)
others=()
small_card=${WARPMAT_SMALL_CARD:-1}

# Threads share a GPU better than processes do. But the small card has no cubins, and a process compiles
# one kernel at a time.
if chosen tests; then
    start_shards suite "$bin/test-suite" 1 "${gpu_only[@]}" "$@"
    for program in "$bin"/test-*; do [[ $program == */test-suite ]] || others+=("$program"); done
fi
chosen dynamic && start_shards dynamic "$bin/dynamic-test-suite" 1 "${gpu_only[@]}" "$@"
chosen small-card && WARPMAT_SMALL_CARD=$small_card start_shards small-card "$bin/dynamic-test-suite" 8 "${gpu_only[@]}" "$@"
for program in "${others[@]}"; do start_shards "${program##*/}" "$program" 1 "$@"; done
wait
chosen tests && run_listed "suite load" "$bin/test-suite" "$bin/list-suite.alone"
chosen dynamic && run_listed "dynamic load" "$bin/dynamic-test-suite" "$bin/list-dynamic.alone"
chosen small-card && WARPMAT_SMALL_CARD=$small_card run_listed "small-card load" "$bin/dynamic-test-suite" "$bin/list-small-card.alone"

tune() {
    local trials caps status=0
    mapfile -t trials < "$here/trials.txt" || return
    for caps in "${trials[@]}"; do
        echo "{\"caps\":\"$caps\"}"
        WARPMAT_REGISTER_CAPS=$caps "$bin/warpmat-bench" --json --peer warpmat "$@" || status=1
    done
    return $status
}

for part in "${parts[@]}"; do
    case $part in
        examples) for program in "$bin"/example-*; do run "${program##*/}" "$program"; done ;;
        memcheck | racecheck)
            skipped=("${gpu_only[@]}")
            # racecheck loses track of launches that come from several threads, and hangs.
            [[ $part == racecheck ]] && skipped+=(--skip load::threads)
            # Some tests run out of memory on purpose, which would count as an API error.
            WARPMAT_LIGHT=1 run "$part" compute-sanitizer --tool "$part" --error-exitcode 1 \
                --report-api-errors no \
                "$bin/test-suite" --include-ignored "${skipped[@]}" "$@"
            ;;
        bench) run bench "$bin/warpmat-bench" "$@" ;;
        tune) run tune tune "$@" ;;
        warpmat) run warpmat "$bin/warpmat" "$@" ;;
    esac
done

[[ -s $bin/summary ]] || run "no test matches" false
printf '\n== summary\n' >&2
cat "$bin/summary" >&2
! grep -q 'FAILED$' "$bin/summary"
