// Works for two tenants, each under a label of its own. Writes labels.pprof.
package main

import (
	"context"
	"log"
	"os"
	"runtime/pprof"
	"time"
)

var sink int

//go:noinline
func serve(duration time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); {
		for i := 0; i < 100000; i++ {
			sink += i
		}
	}
}

func main() {
	file, err := os.Create("labels.pprof")
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	for i, tenant := range []string{"small", "large"} {
		pprof.Do(context.Background(), pprof.Labels("tenant", tenant), func(context.Context) {
			serve(time.Duration(1+2*i) * 300 * time.Millisecond)
		})
	}
}
