// Faults that only the machine code shows. The marks are as in causes.go.
package main

const size = 1000

type shape interface{ sides() int }
type square struct{ scale int }

func (s *square) sides() int { return 4 * s.scale }

//go:noinline
func slow_interface(shapes []shape) (sum int) {
	for _, each := range shapes {
		sum += each.sides() //~ indirect_call: concrete type
	}
	return
}

//go:noinline
func fixed_interface(squares []*square) (sum int) {
	for _, each := range squares {
		sum += each.sides()
	}
	return
}

//go:noinline
func slow_index(a, b, c []byte) (sum int) {
	for i := range a {
		sum += int(a[i] ^ b[i] ^ c[i]) //~ bounds_check: one length
	}
	return
}

//go:noinline
func fixed_index(a, b, c []byte) (sum int) {
	b, c = b[:len(a)], c[:len(a)]
	for i := range a {
		sum += int(a[i] ^ b[i] ^ c[i])
	}
	return
}

// In C this loop could use vectors, but Go's compiler has none to offer.
//
//go:noinline
func alike_scalar(a []byte) {
	for i := range a {
		a[i] += 3
	}
}

func main() {
	shapes, squares, bytes := make([]shape, size), make([]*square, size), make([]byte, size)
	for i := range shapes {
		squares[i] = &square{i}
		shapes[i] = squares[i]
	}
	for range 200 {
		slow_interface(shapes)
		fixed_interface(squares)
		slow_index(bytes, bytes, bytes)
		fixed_index(bytes, bytes, bytes)
		alike_scalar(bytes)
	}
}
