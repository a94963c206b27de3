// Command load is the Lambda function that takes lake objects into PostgreSQL.
package main

import (
	"github.com/tailrace-dev/tailrace/internal/function"
	"github.com/tailrace-dev/tailrace/internal/load"
)

func main() { function.Start(load.New) }
