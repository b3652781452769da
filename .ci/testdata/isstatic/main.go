// Command isstatic fails if the ELF file that it is given needs a dynamic loader.
package main

import (
	"debug/elf"
	"log"
	"os"
)

func main() {
	file, err := elf.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			log.Fatalf("%s is dynamically linked", os.Args[1])
		}
	}
}
