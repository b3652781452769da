// Command minimal imports the driver and nothing else. It must link statically, which an import
// of purego anywhere below the driver would prevent.
package main

import _ "github.com/arrowhouse-go/arrowhouse/driver"

func main() {}
