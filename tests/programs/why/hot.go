// A hot call to a function that is too large to inline, made from inlined code.
package main

import (
	"fmt"
	"os"
	"strconv"
)

type shape interface{ area(x uint32) uint32 }
type square struct{ side uint32 }
type strip struct{ width uint32 }

func (s *square) area(x uint32) uint32 { return x * s.side }
func (s strip) area(x uint32) uint32   { return x + s.width }

var shapes = []shape{&square{3}, strip{5}}

func big(x uint32) uint32 {
	for round := uint32(0); round < 8; round++ {
		x = (x^(x>>3))*1000003 + round
		x = (x^(x>>4))*1000005 + round
		x = (x^(x>>5))*1000007 + round
		x = (x^(x>>6))*1000009 + round
		x = (x^(x>>7))*1000011 + round
		x = (x^(x>>8))*1000013 + round
		x = (x^(x>>9))*1000015 + round
	}
	return x
}

func rotate[T uint32 | uint64](x T) T { return x<<5 | x>>27 }

func step(x uint32) uint32 { return big(x) + 1 }

//go:noinline
func forbidden(x uint32) uint32 { return x*x + 7 }

func guarded(x uint32) (result uint32) {
	defer func() { result++ }()
	return x ^ 1
}

func (s *square) grow(x uint32) uint32 {
	for round := 0; round < 2; round++ {
		x = big(x) + big(s.side)
	}
	return x
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	x := uint32(1)
	for round := 0; round < rounds; round++ {
		x = step(rotate(x))
		x = forbidden(x) + guarded(x) + shapes[round&1].area(x)
		if round%8 == 0 {
			x = (&square{x}).grow(x)
		}
	}
	fmt.Println(x)
}
