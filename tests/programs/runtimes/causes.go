// Each function slow_X has a fault, fixed_X has the remedy applied, and alike_X only looks as if it
// had the fault. A comment on the line at fault gives the kind and words of the remedy.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
)

const size = 1000

type point struct{ x, y, z int }

var (
	last      *point
	lastValue point
	anything  any
	number    int
)

//go:noinline
func slow_return(x int) *point { return &point{x: x} } //~ allocation: return the value

//go:noinline
func fixed_return(x int) point { return point{x: x} }

func pointers(values []int) (sum int) {
	for _, value := range values {
		sum += slow_return(value).x
	}
	return
}

func copies(values []int) (sum int) {
	for _, value := range values {
		sum += fixed_return(value).x
	}
	return
}

func slow_stored(values []int) int {
	for _, value := range values {
		p := point{x: value} //~ allocation: store the value
		last = &p
	}
	return last.x
}

func fixed_stored(values []int) int {
	for _, value := range values {
		p := point{x: value}
		lastValue = p
	}
	return lastValue.x
}

func slow_boxing(values []int) int {
	for _, value := range values {
		anything = value + 1000 //~ allocation: concrete type
	}
	return 0
}

func fixed_boxing(values []int) int {
	for _, value := range values {
		number = value + 1000
	}
	return 0
}

func slow_buffer(values []int) (sum int) {
	for _, value := range values[:50] {
		buffer := make([]int, 100+value) //~ allocation: reuse
		buffer[value] = value
		sum += buffer[7]
	}
	return
}

func fixed_buffer(values []int) (sum int) {
	var kept [100 + size]int
	for _, value := range values[:50] {
		buffer := kept[:100+value]
		clear(buffer)
		buffer[value] = value
		sum += buffer[7]
	}
	return
}

func slow_growth(values []int) int {
	var all []int
	for _, value := range values {
		all = append(all, value) //~ copy: capacity
	}
	return len(all)
}

func fixed_growth(values []int) int {
	all := make([]int, 0, len(values))
	for _, value := range values {
		all = append(all, value)
	}
	return len(all)
}

var text = []byte(strings.Repeat("a line of text ", 20))

func slow_conversion(values []int) (sum int) {
	for _, value := range values[:200] {
		sum += strings.IndexByte(string(text), byte(value)) //~ copy: one type
	}
	return
}

var textAsString = string(text)

func fixed_conversion(values []int) (sum int) {
	for _, value := range values[:200] {
		sum += strings.IndexByte(textAsString, byte(value))
	}
	return
}

func slow_concatenation(values []int) int {
	all := ""
	for range values[:200] {
		all += "word " //~ copy: strings.Builder
	}
	return len(all)
}

func fixed_concatenation(values []int) int {
	var all strings.Builder
	for range values[:200] {
		all.WriteString("word ")
	}
	return all.Len()
}

func slow_builder(values []int) int {
	var all strings.Builder
	for range values[:20] {
		all.WriteString(textAsString) //~ copy: call Grow
	}
	return all.Len()
}

func fixed_builder(values []int) int {
	var all strings.Builder
	all.Grow(20 * len(textAsString))
	for range values[:20] {
		all.WriteString(textAsString)
	}
	return all.Len()
}

var file = create("written")

func slow_write(values []int) int {
	file.Seek(0, 0)
	for range values {
		file.WriteString("word ") //~ system_call: bufio.Writer
	}
	return 0
}

func fixed_write(values []int) int {
	file.Seek(0, 0)
	writer := bufio.NewWriter(file)
	for range values {
		writer.WriteString("word ")
	}
	writer.Flush()
	return 0
}

var counts, countsByIndex = map[int]int{}, make([]int, size)

func slow_lookup(values []int) int {
	for _, value := range values {
		counts[value]++ //~ hashing: slice
	}
	return 0
}

func fixed_lookup(values []int) int {
	for _, value := range values {
		countsByIndex[value]++
	}
	return 0
}

func slow_rehash(values []int) int {
	seen := map[int]int{}
	for index := range values {
		seen[index] = index //~ hashing: final size
	}
	return len(seen)
}

func fixed_rehash(values []int) int {
	seen := make(map[int]int, len(values))
	for index := range values {
		seen[index] = index
	}
	return len(seen)
}

func slow_format(values []int) (sum int) {
	for _, value := range values[:100] {
		sum += len(fmt.Sprintf("%d", value)) //~ formatting: strconv
	}
	return
}

func fixed_format(values []int) (sum int) {
	var buffer [20]byte
	for _, value := range values[:100] {
		sum += len(strconv.AppendInt(buffer[:0], int64(value), 10))
	}
	return
}

func alike_sum(values []int) (sum int) {
	for _, value := range values {
		p := &point{x: value}
		sum += p.x
	}
	return
}

var mutex sync.Mutex

func slow_lock(values []int) int {
	for _, value := range values {
		mutex.Lock() //~ lock: lock once
		number += value
		mutex.Unlock()
	}
	return 0
}

func fixed_lock(values []int) int {
	sum := 0
	for _, value := range values {
		sum += value
	}
	mutex.Lock()
	number += sum
	mutex.Unlock()
	return 0
}

func repeat(rounds int, each ...func([]int) int) {
	values := make([]int, size)
	for i := range values {
		values[i] = i * 7 % size
	}
	for _, work := range each {
		for range rounds {
			work(values)
		}
	}
}

func inGoroutines(work func([]int) int) {
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { repeat(8000, work) })
	}
	group.Wait()
}

func create(name string) *os.File {
	file, err := os.Create(name)
	if err != nil {
		log.Fatal(err)
	}
	return file
}

func main() {
	runtime.SetMutexProfileFraction(1)
	pprof.StartCPUProfile(create("cpu.pprof"))
	repeat(20000, pointers, copies, slow_stored, fixed_stored, slow_boxing, fixed_boxing)
	repeat(10000, slow_buffer, fixed_buffer, slow_concatenation, fixed_concatenation, slow_rehash, fixed_rehash)
	repeat(30000, slow_conversion, fixed_conversion, slow_lookup, fixed_lookup, slow_format, fixed_format)
	repeat(60000, slow_growth, fixed_growth, slow_builder, fixed_builder)
	repeat(300, slow_write, fixed_write)
	repeat(400000, alike_sum)
	inGoroutines(slow_lock)
	inGoroutines(fixed_lock)
	pprof.StopCPUProfile()
	runtime.GC()
	pprof.Lookup("allocs").WriteTo(create("allocs.pprof"), 0)
	pprof.Lookup("mutex").WriteTo(create("mutex.pprof"), 0)
}
