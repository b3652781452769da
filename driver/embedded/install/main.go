// Command install makes libchdb available to the embedded engine and prints the library's path.
//
//	go run github.com/arrowhouse-go/arrowhouse/driver/embedded/install
//
// A library named by CHDB_LIB_PATH or found in a system folder is used as it is. Otherwise the npm
// client downloads the release that the driver is tested with (about 180 MB, 570 MB unpacked) into
// the user's cache folder, where the driver looks for it. The download is checked against a pinned
// hash on linux/amd64, and against the hash in the registry's metadata on other platforms.
//
// With -pinned, that release is installed even if there is another library. The driver prefers
// the other until CHDB_LIB_PATH is set to the printed path.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"

	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/install"
	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/libpath"
)

func main() {
	pinned := flag.Bool("pinned", false, "install libchdb "+libpath.Version+" even if another library is present")
	flag.Parse()

	obtain := install.Ensure
	if *pinned {
		obtain = install.Pinned
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	path, err := obtain(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(path)
}
