// Waybill copies rows between databases and files and proves that they arrived.
package main

import (
	"os"

	"github.com/waybill-sync/waybill/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }
