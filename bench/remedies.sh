#!/usr/bin/env bash
# Times each fault of the machine-code findings against its remedy, as the best of five runs.
set -euo pipefail
. "$(dirname "$0")/common.sh"
programs=$root/tests/programs/findings

best() {
    for _ in 1 2 3 4 5; do "$@"; done | sort -n | head -n 1
}

# compare SOURCE COMPILER...: the faults about memory get data that is larger than the caches.
compare() {
    local source=$programs/$1 app=$work/remedies name size
    shift
    "$@" "$source" -o "$app"
    for name in $(grep -o 'slow_[a-z]*(' "$source" | sed 's/slow_\(.*\)(/\1/' | awk '!seen[$0]++'); do
        case $name in
            list | pointers | columns | records) size="2 1024" ;;
            *) size="200 128" ;;
        esac
        # shellcheck disable=SC2086
        echo "$(best "$app" "slow_$name" $size) $(best "$app" "fixed_$name" $size)" |
            awk -v name="$(basename "$source") $name" '{ printf "%-20s %8.1f ms %8.1f ms %6.1fx\n", name, $1 * 1000, $2 * 1000, $1 / $2 }'
    done
}

compare code.c gcc -O3
compare code.cpp g++ -O3
compare code.rs rustc --edition 2021 -O
compare sharing.c gcc -O2 -pthread
