package config_test

import (
	"fmt"

	"github.com/tailrace-dev/tailrace/constructs/config"
)

func ExampleParse() {
	_, err := config.Parse("pipeline.yaml", []byte(`
steps:
  - drop: [old]
  - where: .op ==
`))
	fmt.Println(err)
	// Output: pipeline.yaml:4: steps[1].where: unexpected EOF at character 6 of ".op =="
}
