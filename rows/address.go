package rows

import (
	"reflect"
	"unsafe"
)

// This file holds all of the package's unsafe code. A scanner is planned once
// for a Go type, and then writes to addresses of that type with no further
// checks. Only [plan] and the readers' scanner methods pair the two.

// address is where a value of a known type is.
type address struct{ pointer unsafe.Pointer }

// typeWord identifies a dynamic type, and compares in one instruction.
type typeWord unsafe.Pointer

// eface is the layout of an empty interface.
type eface struct {
	word typeWord
	data address
}

// split returns the type of v, and, if v is a pointer, where it points.
func split(v any) (typeWord, address) {
	parts := (*eface)(unsafe.Pointer(&v))
	return parts.word, parts.data
}

// join undoes split. For a type that is not a pointer, data is where the value
// is, and the value must never change again.
func join(word typeWord, data address) (v any) {
	*(*eface)(unsafe.Pointer(&v)) = eface{word, data}
	return v
}

// at returns the T at a.
func at[T any](a address) *T { return (*T)(a.pointer) }

// addressOf returns where p points.
func addressOf[T any](p *T) address { return address{unsafe.Pointer(p)} }

// plus returns the address of a field or element, which must lie inside the
// same allocation.
func (a address) plus(offset uintptr) address { return address{unsafe.Add(a.pointer, offset)} }

// firstOf returns where a pointer points, or where a slice's elements begin.
func firstOf(v reflect.Value) address { return address{v.UnsafePointer()} }

// reflector gives reflection access to values of one type.
type reflector struct{ pointerType typeWord }

func reflectorFor(t reflect.Type) reflector {
	word, _ := split(reflect.Zero(reflect.PointerTo(t)).Interface())
	return reflector{word}
}

func (r reflector) pointer(a address) any         { return join(r.pointerType, a) }
func (r reflector) value(a address) reflect.Value { return reflect.ValueOf(r.pointer(a)).Elem() }

// slabBytes bounds what one value that is kept can pin. With the header that the
// allocator puts before objects with pointers, it is 1 KiB.
const slabBytes = 1<<10 - 8

// boxer puts values into interfaces with one allocation for many. T must not
// be a pointer.
type boxer[T any] struct {
	word typeWord
	free []T
	size int
}

func (b *boxer[T]) box(v T) any {
	if len(b.free) == 0 {
		b.refill()
	}
	slot := &b.free[0]
	*slot, b.free = v, b.free[1:]
	return join(b.word, addressOf(slot))
}

// refill starts small, for the sake of results with one row.
func (b *boxer[T]) refill() {
	var zero T
	if b.word == nil {
		b.word, _ = split(zero)
	}
	b.size = min(4*b.size+1, slabBytes/int(unsafe.Sizeof(zero)))
	b.free = make([]T, b.size)
}
