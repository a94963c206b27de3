//go:build !tailrace.test

package hook

import "github.com/tailrace-dev/tailrace/internal/lambda/records"

var serve = records.Start
