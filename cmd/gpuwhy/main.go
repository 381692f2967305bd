// Command gpuwhy tells you why a CUDA program is slow to start, and cures it.
package main

import (
	"context"
	"os"

	"github.com/gpuwhy/gpuwhy/internal/cli"
)

func main() {
	os.Exit(cli.Main(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}
