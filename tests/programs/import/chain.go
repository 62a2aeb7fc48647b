// start > level1 > level2 > level3 > action, where the compiler inlines the levels into start.
// Writes cpu.pprof and heap.pprof.
package main

import (
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte

//go:noinline
func action(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum = sum*31 + i
	}
	kept = append(kept[:len(kept)%8], make([]byte, 4096))
	return sum
}

func level3(n int) int { return action(n) }

func level2(n int) int { return level3(n) }

func level1(n int) int { return level2(n) }

//go:noinline
func start(end time.Time) (total int) {
	for time.Now().Before(end) {
		total += level1(200000)
	}
	return total
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	check(err)
	return file
}

func main() {
	check(pprof.StartCPUProfile(create("cpu.pprof")))
	start(time.Now().Add(time.Second))
	pprof.StopCPUProfile()
	runtime.GC()
	check(pprof.WriteHeapProfile(create("heap.pprof")))
}
