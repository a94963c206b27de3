package pipeline

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// LoadProps reads the config file that the CDK context key "config" names, or else defaultFile.
// That key is how cdk -c and tailrace run --config choose a file.
func LoadProps(scope constructs.Construct, defaultFile string) (*Props, error) {
	file, ok := scope.Node().TryGetContext(jsii.String(wiring.ContextConfig)).(string)
	if !ok {
		file = defaultFile
	}
	c, err := config.Load(file)
	if err != nil {
		return nil, err
	}
	return PropsFrom(scope, "Existing", c), nil
}

// Main is a CDK app's main function. It defines the app and synthesizes it. Where app.Synth would
// panic, it prints each mistake plainly, a compile error as the compiler wrote it, and exits with status 1.
func Main(define func(app awscdk.App) error) {
	// jsii prints a banner for a Node.js past its end of life, which works as well as any here.
	_ = os.Setenv("JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION", "true")
	err := synth(define)
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func synth(define func(app awscdk.App) error) (err error) {
	app := awscdk.NewApp(nil)
	if err := define(app); err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			message, _, _ := strings.Cut(fmt.Sprint(cause), "\n    at ")
			err = errors.New(strings.TrimPrefix(message, "ValidationFailedWithErrors: "))
		}
	}()
	app.Synth(nil)
	return nil
}
