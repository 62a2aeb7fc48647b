// Objects live for a while, so the collector has much to mark each time.
package main

import (
	"log"
	"os"
	"runtime/pprof"
)

type node struct{ next *node }

func main() {
	file, err := os.Create("cpu.pprof")
	if err != nil {
		log.Fatal(err)
	}
	pprof.StartCPUProfile(file)
	defer pprof.StopCPUProfile()
	recent := make([]*node, 500_000)
	for i := range 20_000_000 {
		recent[i%len(recent)] = &node{next: &node{}}
	}
}
